"""What a front end can tell its net: the sum or an extreme of a signal, over a stretch of the window."""

from enum import Enum
from typing import NamedTuple

import numpy as np

from qednet.learn.streams.catalog import Catalog
from qednet.model.front_end import Counter, Extreme, Filter, Hold, Leak, Tap

FINEST_PARTS = 8  # of a window
MOST_HOPS_BACK = 16
HOLD_BITS = 4
HELD_HEIGHT_BITS = 8  # of a pulse, whose shape lies in the ratios of such heights
HELD_QUANTILES = (0.02, 0.97)
HELD_NUMBER_BITS, HELD_NUMBER_QUANTILES = 7, (0, 1)  # a squared error is made at the ends of a range
# A leaky count of a bit adds this much for it, or rounding would stop the leak.
LEAKY_STEP = 32


class Reduction(Enum):
    SUM = np.add
    HIGHEST = np.maximum
    LOWEST = np.minimum


class Statistic(NamedTuple):
    reduction: Reduction
    signal: int
    drop: int = 0


class Stretch(NamedTuple):
    """A block of `length` samples, which has `end` more after it in the window."""

    span: int
    end: int
    length: int
    is_leaky: bool = False  # then the samples count less by a factor of e for each `span` of their age


def stretches_of(window: int, hop: int) -> list[Stretch]:
    longest, stretches = min(window, hop), []
    span = top = 1 << (longest - 1).bit_length()
    while span and (span == top or span * FINEST_PARTS >= window):
        for back in range(min(max(1, window // hop), MOST_HOPS_BACK)):
            stretches += [
                Stretch(span, back * hop + end, min(span, longest - end)) for end in range(0, longest, span)
            ]
        span //= 2
    if window >= max(2 * hop, FINEST_PARTS):
        # Its blocks cannot cover such a window, unless every one of them is held.
        span = 1 << window.bit_length() - 2
        stretches.append(Stretch(span, 0, 4 * span, is_leaky=True))
    return stretches


def holds_for(stretch: Stretch, hop: int) -> int:
    return -(-stretch.end // hop)


def hold_bits(catalog: Catalog, statistic: Statistic) -> int:
    if catalog.is_for_number:
        return HELD_NUMBER_BITS
    return HELD_HEIGHT_BITS if catalog.trigger and catalog.width(statistic.signal) > 1 else HOLD_BITS


def register_for(catalog: Catalog, statistic: Statistic, stretch: Stretch, values: np.ndarray) -> int:
    """The register that has this statistic when a window ends. `values` are some that it takes."""
    (reduction, signal, drop), hop, most = statistic, catalog.hop, hold_bits(catalog, statistic)
    if stretch.is_leaky:
        if catalog.width(signal) == 1:
            signal = catalog.add(Filter((Tap(signal, LEAKY_STEP),)))
        return catalog.add(Leak(stretch.span.bit_length() - 1, signal=signal, drop=drop))
    # A register shows a block at the sample after it, but a single sample can be held as it comes.
    age = stretch.end
    if stretch.span > 1:
        read = {"signal": signal, "drop": drop}
        register = (
            Counter(stretch.span, **read)
            if reduction is Reduction.SUM
            else Extreme(stretch.span, reduction is Reduction.LOWEST, **read)
        )
        signal, drop, age = catalog.add(register), 0, age - 1
        if age < 0:
            return signal
    quantiles = HELD_NUMBER_QUANTILES if catalog.is_for_number else HELD_QUANTILES
    low, high = (int(end) for end in np.quantile(values, quantiles))
    for coarser in range(catalog.width(signal) - drop):
        # An offset with few bits set costs no adder.
        offset = 0 if 0 <= low <= high // 2 else low >> coarser + most - 2 << most - 2
        if (high >> coarser) - offset < 1 << most:
            break
    bits = min(most, max(1, ((catalog.ranges[signal][1] >> drop + coarser) - offset).bit_length()))
    signal = catalog.add(Hold(age % hop, bits, offset, signal=signal, drop=drop + coarser))
    for _ in range(age // hop):
        signal = catalog.add(Hold(hop - 1, bits, signal=signal))
    return signal
