"""The filters and comparators on offer, and new patterns to try, which are mostly changes to good ones."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from qednet._support import limits
from qednet.learn.streams.catalog import Catalog
from qednet.model.front_end import Comparator, Filter, Latch, Leak, Pattern, Tap, reads

LONGEST_LAG = 32
PATTERN_INPUTS = 4  # one LUT on every target
LONGEST_LEAK = 5  # as a shift
FEW_CHANNELS = 2
CUT_QUANTILES = (0.003, 0.02, 0.06, 0.15, 0.3, 0.5, 0.7, 0.85, 0.94, 0.98, 0.997)
WIDEST_FILTERED = 24
# Tables of two bits. The XOR of a sign with its own past is an autocorrelation, so it comes up most.
_JOINS = [(0, 1, 1, 0)] * 3 + [(0, 0, 0, 1), (0, 1, 1, 1), (0, 1, 0, 0), (0, 0, 1, 0)]


Choice = TypeVar("Choice")


def filters_of(catalog: Catalog) -> list[Tap]:
    """Each channel, its differences from its past, and its low and high bands. None needs a multiplier."""
    taps, are_few = [], len(catalog.channels) <= FEW_CHANNELS
    if catalog.trigger:
        return rises_of(catalog) + changes_of(catalog, 1 << LONGEST_LEAK)
    for channel, kind in enumerate(catalog.channels):
        taps.append(Tap(channel))
        if not 1 < kind.width <= WIDEST_FILTERED:
            continue
        for lag, sign in [(1, -1), (2, -1), (1, 1)] if are_few else [(1, -1)]:
            taps.append(Tap(catalog.add(Filter((Tap(channel), Tap(catalog.delayed(channel, lag), sign))))))
        for shift in (1, 2, 3, LONGEST_LEAK) if are_few else (2, LONGEST_LEAK - 1):
            leak = catalog.add(Leak(shift, signal=channel))
            taps += [Tap(leak, 1, shift), Tap(catalog.add(Filter((Tap(channel), Tap(leak, -1, shift)))))]
    return taps


def changes_of(catalog: Catalog, slowest: int) -> list[Tap]:
    """Filters that no pedestal moves: differences, high bands, and bands of up to `slowest` samples."""
    return [tap for channel in range(len(catalog.channels)) for tap in _changes(catalog, channel, slowest)]


def _changes(catalog: Catalog, channel: int, slowest: int) -> list[Tap]:
    width, are_few = catalog.channels[channel].width, len(catalog.channels) <= FEW_CHANNELS
    if not 1 < width <= WIDEST_FILTERED:
        return [Tap(channel)]

    def mean(shift: int, weight: int) -> Tap:
        return Tap(catalog.add(Leak(shift, signal=channel)), weight, shift)

    longest = min(max(LONGEST_LEAK, slowest.bit_length() - 1), limits.MAX_RAW_WIDTH - width)
    own = Tap(channel)
    pairs = [(own, Tap(catalog.delayed(channel, lag), -1)) for lag in ((1, 2) if are_few else (1,))]
    pairs += [(own, mean(shift, -1)) for shift in ((1, 2, 3, LONGEST_LEAK) if are_few else (2, LONGEST_LEAK))]
    pairs += [(mean(shift - 2, 1), mean(shift, -1)) for shift in range(longest, 2, -2)]
    return [Tap(catalog.add(Filter(pair))) for pair in pairs]


def rises_of(catalog: Catalog) -> list[Tap]:
    """Each channel less a baseline that is latched as the trigger fires.

    A sample late, it shows the one that fired, and keeps a second pulse out of the gate that this cuts short.
    """
    taps = []
    for channel, kind in enumerate(catalog.channels):
        if not 1 < kind.width <= WIDEST_FILTERED:
            taps.append(Tap(channel))
            continue
        last = catalog.delayed(channel, 1)
        baselines = [Latch(signal=last), Latch(signal=catalog.add(Leak(2, signal=channel)), drop=2)]
        if len(catalog.channels) <= FEW_CHANNELS:
            baselines.append(Latch(signal=catalog.delayed(channel, 2)))
        taps += [Tap(catalog.add(Filter((Tap(last), Tap(catalog.add(latch), -1))))) for latch in baselines]
    return taps


def comparators_on(catalog: Catalog, tap: Tap, values: np.ndarray) -> list[int]:
    """At quantiles of the tap's values, rounded so that they read few bits. The middle one is first."""
    quantiles = np.quantile(values, CUT_QUANTILES)
    steps = 2 ** np.floor(np.log2(np.maximum(np.gradient(quantiles), 1)))
    cuts = np.rint(quantiles / steps) * steps
    middle = 0 if quantiles[3] < 0 <= quantiles[-4] else cuts[len(cuts) // 2]
    # A rare event lies beyond every quantile.
    tails = [(quantiles[end] + extreme) / 2 for end, extreme in ((0, values.min()), (-1, values.max()))]
    cuts = np.r_[middle, cuts, np.rint(tails / steps[[0, -1]]) * steps[[0, -1]]]
    cuts = cuts.clip(values.min() + 1, max(values.max(), values.min() + 1)).astype(np.int64)
    return [
        catalog.add(Comparator((Tap(tap.signal),), cut << tap.drop)) for cut in dict.fromkeys(cuts.tolist())
    ]


def _is_rise(catalog: Catalog, tap: Tap) -> bool:
    return any(isinstance(catalog.signals.get(read), Latch) for read in reads(catalog.signals[tap.signal]))


class Proposer:
    def __init__(self, catalog: Catalog, comparators: dict[Tap, list[int]], rng: np.random.Generator) -> None:
        self.catalog, self.comparators, self.rng = catalog, comparators, rng
        self.siblings = {number: group for group in comparators.values() for number in group}
        self._raw = [
            tap for tap in comparators if tap.signal < len(catalog.channels) or _is_rise(catalog, tap)
        ]
        self._longest_lag = min(LONGEST_LAG, max(1, catalog.window - 1))

    def bit(self, good: Sequence[int], paid: Sequence[int]) -> int:
        """A new bit to count, given some that are good, and the comparators that are paid for."""
        rng, catalog, chance = self.rng, self.catalog, self.rng.random()
        if chance < 0.12:
            return self._comparator(paid)
        if chance < 0.45 or not good:
            bit = self._comparator(paid)
            past = catalog.delayed(bit if rng.random() < 0.6 else self._comparator(paid), self._lag())
            return self._pattern([bit, past], self._any(_JOINS).__getitem__)
        parent = self._any(good)
        pattern = catalog.signals[parent]
        inputs, outputs = (
            (list(pattern.inputs), pattern.outputs) if isinstance(pattern, Pattern) else ([parent], (0, 1))
        )
        if chance < 0.75 and len(inputs) < PATTERN_INPUTS:
            added = catalog.delayed(self._comparator(paid), self._lag() * (rng.random() < 0.6))
            join, cells = self._any(_JOINS), len(outputs)
            return self._pattern(
                [*inputs, added], lambda cell: join[outputs[cell % cells] + 2 * (cell // cells)]
            )
        if len(inputs) > 1 and rng.random() < 0.2:
            flipped = rng.integers(len(outputs))
            return self._pattern(inputs, lambda cell: outputs[cell] ^ int(cell == flipped))
        place = rng.integers(len(inputs))
        comparator, lag = catalog.undelayed(inputs[place])
        if rng.random() < 0.5:
            lag = int(np.clip(lag + self._any((-2, -1, 1, 2)), 0, self._longest_lag))
        else:
            comparator = self._any(self.siblings[comparator])
        inputs[place] = catalog.delayed(comparator, lag)
        return self._pattern(inputs, outputs.__getitem__)

    def filter(self) -> Tap:
        return self._any(self._raw if self.rng.random() < 0.4 else list(self.comparators))

    def _comparator(self, paid: Sequence[int]) -> int:
        if paid and self.rng.random() < 0.6:
            comparator = self._any(paid)
            return comparator if self.rng.random() < 0.6 else self._any(self.siblings[comparator])
        comparators = self.comparators[self.filter()]
        return comparators[0] if self.rng.random() < 0.3 else self._any(comparators)

    def _pattern(self, inputs: list[int], output_of: Callable[[int], int]) -> int:
        """It reads each bit once, none that makes no difference, and none later than it needs to."""
        bits = sorted(set(inputs))
        cells = np.indices((2,) * len(bits))
        table = np.vectorize(output_of)(sum(cells[bits.index(bit)] << i for i, bit in enumerate(inputs)))
        matters = [bool(np.diff(table, axis=axis).any()) for axis in range(len(bits))]
        table = table[tuple(slice(None) if is_read else 0 for is_read in matters)]
        read = [self.catalog.undelayed(bit) for bit, is_read in zip(bits, matters, strict=True) if is_read]
        if len(read) < 2:
            return (read or [self.catalog.undelayed(inputs[0])])[0][0]
        least = min(lag for _, lag in read)
        moved = tuple(self.catalog.delayed(comparator, lag - least) for comparator, lag in read)
        return self.catalog.add(Pattern(moved, tuple(table.ravel("F").tolist())))

    def _lag(self) -> int:
        return int((self._longest_lag + 1) ** self.rng.random())

    def _any(self, choices: Sequence[Choice]) -> Choice:
        return choices[int(self.rng.integers(len(choices)))]
