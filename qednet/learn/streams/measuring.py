"""Training windows, kept as the bits of every comparator, so that any pattern can be counted on them."""

from typing import Protocol

import numpy as np

from qednet._support.jit import helper, kernel
from qednet._support.progress import Progress
from qednet.backends.engine.front_end_kernel import ones_between
from qednet.learn.streams.candidates import comparators_on, filters_of, rises_of
from qednet.learn.streams.catalog import Catalog
from qednet.learn.streams.statistics import FINEST_PARTS, Reduction, Statistic, Stretch, stretches_of
from qednet.learn.streams.windows import Drawn
from qednet.model import SampleType
from qednet.model.front_end import Comparator, Delay, Filter, Latch, Leak, Pattern, Tap

MOST_WINDOWS, FEWEST_WINDOWS = 6_000, 300
MOST_BITS = 3_000_000_000
_BATCH_SAMPLES = 500_000
# A sum keeps steps of about this share of its signal's spread.
_SUMMED_STEP = 1 / 8
_WIDEST_SUMMED = 16  # bits, so that the sum of the longest window fits in a sample


class Source(Protocol):
    """Of windows, each with `lead` samples before it."""

    types: tuple[SampleType, ...]
    window: int
    hop: int
    lead: int

    def pick(self, count: int, rng: np.random.Generator) -> np.ndarray: ...

    def weights(self, picked: np.ndarray, /) -> np.ndarray: ...

    def draw(self, picked: np.ndarray, rng: np.random.Generator) -> Drawn: ...


class LabelledSource(Source, Protocol):
    def labels(self, picked: np.ndarray, /) -> np.ndarray: ...


class MeasuredWindows:
    def __init__(
        self,
        source: Source,
        catalog: Catalog,
        share: float,
        rng: np.random.Generator,
        progress: Progress,
        of_heights: bool = False,
    ) -> None:
        """`share` is of the most windows that it would hold. `of_heights` keeps to a gate's rises."""
        self.of_heights = of_heights
        self.catalog, self.stretches = catalog, stretches_of(source.window, source.hop)
        length = source.lead + source.window
        batch = max(1, _BATCH_SAMPLES // (length * len(source.types)))
        studied = Signals(catalog, source.draw(source.pick(max(64, 4 * batch), rng), rng).samples)
        self.comparators: dict[Tap, list[int]] = {}
        self._drops: dict[Tap, int] = {}
        for tap in rises_of(catalog) if of_heights else filters_of(catalog):
            values = studied.of(tap)[:, source.lead :].ravel()
            values = values[:: 1 + len(values) // 200_000]
            self.comparators[tap] = [] if of_heights else comparators_on(catalog, tap, values)
            step = _SUMMED_STEP * values.std()
            if of_heights:  # pulses range widely, and the smallest are the hardest
                step = min(step, np.median(np.abs(np.diff(studied.of(tap)[:, : source.lead]))) / 2)
            drop, width = int(np.log2(max(1, step))), catalog.width(tap.signal) - tap.drop
            self._drops[tap] = min(max(drop, width - _WIDEST_SUMMED), width - 1)
        del studied
        numbers = [number for group in self.comparators.values() for number in group]
        count = np.clip(MOST_BITS // (length * max(1, len(numbers))), FEWEST_WINDOWS, MOST_WINDOWS)
        self.runs = source.pick(max(FEWEST_WINDOWS, int(share * count)), rng)
        self._edges, self._weights, self._covers = _segments(self.stretches, length)
        self.full_counts = self._weights @ np.diff(self._edges).astype(np.float32)[:, None]
        self._bits = {number: np.zeros((len(self.runs), length // 64 + 1), np.uint64) for number in numbers}
        self._reduced = {
            self.statistic(reduction, tap): np.empty((len(self._edges) - 1, len(self.runs)), np.float32)
            for tap in self.comparators
            for reduction in Reduction
        }
        for start in range(0, len(self.runs), batch):
            progress("Drawing windows", start / len(self.runs))
            part = slice(start, start + batch)
            self._measure(Signals(catalog, source.draw(self.runs[part], rng).samples), part)

    def statistic(self, reduction: Reduction, tap: Tap) -> Statistic:
        return Statistic(reduction, tap.signal, tap.drop + self._drops[tap])

    @property
    def statistics(self) -> list[Statistic]:
        """Those of the filters."""
        return list(self._reduced)

    def is_of_bit(self, statistic: Statistic) -> bool:
        return statistic not in self._reduced

    def _measure(self, signals: "Signals", part: slice) -> None:
        for tap, comparators in self.comparators.items():
            values = signals.of(tap)
            for number in comparators:
                comparator = self.catalog.signals[number]
                assert isinstance(comparator, Comparator)
                packed = np.packbits(values >= comparator.threshold >> tap.drop, axis=1, bitorder="little")
                self._bits[number].view(np.uint8)[part, : packed.shape[1]] = packed
            values = values >> self._drops[tap]
            for reduction in Reduction:
                reduced = reduction.value.reduceat(values, self._edges[:-1], axis=1)
                self._reduced[self.statistic(reduction, tap)][:, part] = reduced.T

    def values(self, statistic: Statistic) -> np.ndarray:
        """(stretches, windows). An extreme over a leaky stretch, which no register could hold, is 0."""
        if self.is_of_bit(statistic):
            return self._weights @ _count(self._pattern(statistic.signal), self._edges)
        reduced = self._reduced[statistic]
        if statistic.reduction is Reduction.SUM:
            return self._weights @ reduced
        extreme = statistic.reduction.value.reduce
        return np.array(
            [extreme(reduced[cover]) if cover.any() else 0 * reduced[0] for cover in self._covers]
        )

    def _pattern(self, number: int) -> np.ndarray:
        pattern = self.catalog.signals[number]
        if not isinstance(pattern, Pattern):
            return self._bits[number]
        reads = [self.catalog.undelayed(bit) for bit in pattern.inputs]
        bits = [self._bits[comparator] for comparator, _ in reads]
        padded = (*bits, *bits[:1] * (4 - len(bits)))
        lags = np.array([lag for _, lag in reads] + [0] * (4 - len(bits)), np.uint64)
        table = -np.resize(pattern.outputs, 16).astype(np.int64)
        return _looked_up(*(words.ravel() for words in padded), lags, table.view(np.uint64)).reshape(
            bits[0].shape
        )


class Signals:
    """The filters' values (windows, time) on some windows."""

    def __init__(self, catalog: Catalog, samples: np.ndarray) -> None:
        self._catalog = catalog
        self._values = dict(enumerate(np.ascontiguousarray(samples.transpose(2, 0, 1))))

    def of(self, tap: Tap) -> np.ndarray:
        if tap.signal not in self._values:
            match signal := self._catalog.signals[tap.signal]:
                case Filter():
                    self._values[tap.signal] = sum(map(self.of, signal.taps[1:]), self.of(signal.taps[0]))
                case Delay():
                    self._values[tap.signal] = np.pad(self.of(Tap(signal.signal))[:, :-1], ((0, 0), (1, 0)))
                case Latch():  # of a gate, which each window ends with
                    values = self.of(Tap(signal.signal, 1, signal.drop))
                    self._values[tap.signal] = values[:, [-1 - self._catalog.hop]]
                case Leak():
                    self._values[tap.signal] = _leaked(
                        self.of(Tap(signal.signal)).T.copy(), signal.shift
                    ).T.copy()
        values = self._values[tap.signal]
        return values if (tap.weight, tap.drop) == (1, 0) else tap.weight * (values >> tap.drop)


def _segments(stretches: list[Stretch], length: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Cuts windows of this length, lead and all, into segments that no stretch divides.

    Returns their edges, the weight (stretches, segments) of each in a sum, and which ones an extreme covers.
    """
    ages = {0}
    for stretch in stretches:
        oldest = stretch.end + stretch.length
        ages |= {stretch.end, oldest - 1, oldest}
        if stretch.is_leaky:
            ages.update(range(0, oldest, -(-oldest // (2 * FINEST_PARTS))))
    edges = length - np.array(sorted(ages, reverse=True))
    youngest, oldest = length - edges[1:], length - edges[:-1]
    weights, covers = [], []
    for span, end, size, is_leaky in stretches:
        cover = (youngest >= end) & (oldest <= end + size)
        covers.append(cover & (not is_leaky))
        is_counted = cover & ((oldest < end + size) | (span == 1))
        weights.append(np.exp(-(youngest + oldest) / (2 * span)) if is_leaky else is_counted)
    return edges, np.array(weights, np.float32), np.array(covers)


@kernel
def _leaked(values: np.ndarray, shift: int) -> np.ndarray:
    """A leaky integrator on each column of (time, windows)."""
    levels = np.zeros_like(values)
    for time in range(len(values) - 1):
        value, level, following = values[time], levels[time], levels[time + 1]
        for i in range(len(value)):
            following[i] = level[i] + value[i] - (level[i] >> shift)
    return levels


@kernel
def _looked_up(
    a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray, lags: np.ndarray, table: np.ndarray
) -> np.ndarray:
    """A table of four delayed bits. Each entry of `table` is a whole word of its output."""
    words = np.zeros_like(a)
    for i in range(len(a) - 1):
        low, high = _delayed(a, i, lags[0]), _delayed(b, i, lags[1])
        third = _delayed(c, i, lags[2])
        words[i + 1] = _choice(
            _delayed(d, i, lags[3]),
            _choice(third, _quarter(table, 0, low, high), _quarter(table, 4, low, high)),
            _choice(third, _quarter(table, 8, low, high), _quarter(table, 12, low, high)),
        )
    return words


@helper
def _delayed(words: np.ndarray, before: int, lag: np.uint64) -> np.uint64:
    return words[before + 1] << lag | words[before] >> np.uint64(1) >> np.uint64(63) - lag


@helper
def _choice(select: np.uint64, low: np.uint64, high: np.uint64) -> np.uint64:
    return low ^ select & (low ^ high)


@helper
def _quarter(table: np.ndarray, first: int, low: np.uint64, high: np.uint64) -> np.uint64:
    return _choice(
        high, _choice(low, table[first], table[first + 1]), _choice(low, table[first + 2], table[first + 3])
    )


@kernel
def _count(bits: np.ndarray, edges: np.ndarray) -> np.ndarray:
    counts = np.empty((len(edges) - 1, len(bits)), np.float32)
    for window in range(len(bits)):
        for segment in range(len(counts)):
            counts[segment, window] = ones_between(bits[window], edges[segment], edges[segment + 1])
    return counts
