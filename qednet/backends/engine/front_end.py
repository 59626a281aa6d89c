"""Runs a front end on a recording of any length, a piece at a time, with its bits packed over time."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from qednet.backends.engine.front_end_kernel import CHUNK, WORDS, Op, run_front_end
from qednet.model import SampleType
from qednet.model.front_end import (
    Comparator,
    Counter,
    Delay,
    Extreme,
    Filter,
    FrontEnd,
    Hold,
    Latch,
    Leak,
    Pattern,
    Signal,
    reads,
)
from qednet.model.oracle import refuse_missing

_PIECE_VALUES = 2**17  # that go in, or come out, at a time
_NO_STARTS = np.zeros(0, np.int64)


class FrontEndRunner:
    """Holds the state of one recording, so it serves one thread."""

    def __init__(self, front_end: FrontEnd, every_sample: bool = False) -> None:
        """With `every_sample`, each gives a row, of which only delays, leaks and latches mean anything."""
        # The trigger is one more signal, after the others.
        self.front_end, self._tables, count = front_end, _tables(front_end), len(front_end.ranges) + 1
        self._values = np.zeros((count, CHUNK + 1), _number_type(front_end))
        self._bits = np.zeros((count + 1, WORDS), np.uint64)
        self._state = np.zeros(count, np.int64)
        self._first_due, self._spacing = (
            -1 if front_end.trigger else front_end.window - 1,
            front_end.least_spacing,
        )
        if every_sample:
            self._first_due, self._spacing, self._tables = 0, 1, (np.ones(1, np.int64), *self._tables[1:])
        self._due = self._first_due

    def reset(self, lead: int = 0) -> None:
        """Starts a new recording. Training lets `lead` samples pass before the first window."""
        self._state[:], self._due = 0, self._first_due + lead

    def feed(self, samples: np.ndarray, starts: Sequence[int] = ()) -> tuple[np.ndarray, np.ndarray]:
        """The rows of the windows that end among these next samples (time, channels), and where each ends.

        A new recording begins at each of `starts`, which are places among them, in order.
        """
        front_end, edges = self.front_end, [0, *starts, len(samples)]
        # The kernel checks no index.
        assert samples.shape[1:] == (len(front_end.channels),) and edges == sorted(edges)
        most = len(samples) // self._spacing + len(edges)
        rows, lasts = np.empty((most, len(front_end.features)), np.int64), np.empty(most, np.int64)
        timing, memory = (
            (np.array(edges), self._due, self._first_due),
            (self._values, self._bits, self._state),
        )
        by_channel = np.require(samples.T, self._values.dtype, ["C", "A", "W"])
        count, due = run_front_end(by_channel, *timing, *self._tables, *memory, rows, lasts)
        self._due = due - len(samples)
        return rows[:count].copy(), lasts[:count].copy()

    def feed_rows(
        self, rows: np.ndarray, starts: np.ndarray = _NO_STARTS
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The same for numeric rows, in pieces of a fixed size, of which there is at least one."""
        front_end = self.front_end
        length = _PIECE_VALUES // max(
            len(front_end.channels), len(front_end.features) // min(front_end.window, front_end.least_spacing)
        )
        for first in range(0, max(len(rows), 1), length):
            inside = starts[slice(*starts.searchsorted((first, first + length)))] - first
            samples = samples_of(front_end.channels, rows[first : first + length])
            found, lasts = self.feed(samples, inside.tolist())
            yield found, first + lasts


def samples_of(types: tuple[SampleType, ...], rows: np.ndarray) -> np.ndarray:
    """Numeric rows (time, channels) as the chip receives them, in a type that also holds their filters."""
    samples = np.empty(rows.shape, np.int32 if max(kind.width for kind in types) <= 24 else np.int64, "F")
    for start in range(0, len(rows), _PIECE_VALUES):
        piece = slice(start, start + _PIECE_VALUES)
        for channel, kind in enumerate(types):
            values = rows[piece, channel]
            if kind.point:
                # Doubling is exact, and whatever float64 rounds or cannot hold lies beyond every type.
                with np.errstate(over="ignore"):
                    values = np.multiply(values, 2.0**kind.point, dtype=np.float64)
            if values.dtype.kind == "f":
                refuse_missing(values := np.floor(values), channel)
            if values.min().item() < kind.lowest or values.max().item() > kind.highest:
                values = values.astype(np.float64).clip(kind.lowest, kind.highest)
            samples[piece, channel] = values
    return samples


def window_rows(front_end: FrontEnd, rows: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The net's row for each window of the recordings between these edges, and its last sample's place."""
    pieces = FrontEndRunner(front_end).feed_rows(rows[edges[0] : edges[-1]], edges[1:-1] - edges[0])
    found, lasts = map(np.concatenate, zip(*pieces, strict=True))
    return found, edges[0] + lasts


@lru_cache(8)
def _tables(front_end: FrontEnd) -> tuple[np.ndarray, ...]:
    """The kernel's runs, operations on each sample, operations on blocks, and features."""
    as_numbers = {n for s in front_end.signals if not _takes_bits(front_end, s) for n in reads(s)}
    ops: list[tuple[int, ...]] = []
    block_ops: list[tuple[int, ...]] = []
    for number, signal in front_end.numbered.items():
        is_of_blocks = isinstance(signal, Counter | Extreme | Hold)
        (block_ops if is_of_blocks else ops).extend(_ops(front_end, number, signal))
        if number in front_end.bits and number in as_numbers:
            ops.append((Op.UNPACK, number, number, 0))
        if (trigger := front_end.trigger) and number == trigger.last_read:
            ops.append((Op.TRIGGER, len(front_end.ranges), trigger.signal, 0, trigger.sustain, trigger.dead))
    features = np.array([(f, _place(front_end, f)) for f in front_end.features], np.int64)
    # Last first, so that a hold reads a register before that takes the sample.
    return _runs(front_end), _table(ops), _table(block_ops[::-1]), features


def _takes_bits(front_end: FrontEnd, signal: Signal) -> bool:
    return isinstance(signal, Pattern) or (
        isinstance(signal, Delay | Counter) and signal.signal in front_end.bits
    )


def _place(front_end: FrontEnd, number: int) -> int:
    """Where the kernel keeps a signal: 0 among the values, 1 among the bits, and 2 in the state alone."""
    if isinstance(front_end.numbered.get(number), Counter | Extreme | Hold):
        return 2
    return int(number in front_end.bits)


def _ops(front_end: FrontEnd, number: int, signal: Signal) -> list[tuple[int, ...]]:
    """Each is an operation, its target, its source, the bits that it drops of that, and its own numbers."""
    match signal:
        case Comparator(taps=[tap]) if tap.weight == 1 and not tap.drop:
            low, high = front_end.ranges[tap.signal]
            return [(Op.COMPARE, number, tap.signal, 0, min(max(signal.threshold, low), high + 1))]
        case Filter() | Comparator():
            ops: list[tuple[int, ...]] = [
                (Op.ADD if i else Op.SET, number, tap.signal, tap.drop, tap.weight)
                for i, tap in enumerate(signal.taps)
            ]
            if isinstance(signal, Comparator):
                ops.append((Op.COMPARE, number, number, 0, signal.threshold))
            return ops
        case Pattern(inputs, outputs):
            truth = np.uint64(sum(output << cell for cell, output in enumerate(outputs))).view(np.int64)
            return [(Op.PATTERN, number, len(inputs), 0, int(truth), *inputs)]
    head, of_bits = (number, signal.signal, signal.drop), signal.signal in front_end.bits
    match signal:
        case Delay():
            return [(Op.DELAY_BIT if of_bits else Op.DELAY, *head)]
        case Latch():
            return [(Op.LATCH, *head)]
        case Leak():
            return [(Op.LEAK, *head, signal.shift)]
        case Counter():
            return [(Op.COUNT if of_bits else Op.TOTAL, *head, signal.span, front_end.longest_block)]
        case Extreme():
            return [(Op.LOWEST if signal.lowest else Op.HIGHEST, *head, signal.span, front_end.longest_block)]
        case Hold():
            op = Op.HOLD_STATE if _place(front_end, signal.signal) == 2 else Op.HOLD
            return [(op, *head, signal.left, signal.offset, (1 << signal.bits) - 1)]


def _table(ops: list[tuple[int, ...]]) -> np.ndarray:
    table = np.zeros((len(ops), max(map(len, ops), default=0)), np.int64)
    for row, op in zip(table, ops, strict=True):
        row[: len(op)] = op
    return table


def _runs(front_end: FrontEnd) -> np.ndarray:
    """For each place in a hop, as samples left, how many pass before a block starts or a hold takes one."""
    left = np.arange(front_end.hop)
    is_event = left >= front_end.longest_block - 1
    for signal in front_end.signals:
        if isinstance(signal, Counter | Extreme):
            is_event[signal.span - 1 :: signal.span] = True
        elif isinstance(signal, Hold):
            is_event[signal.left] = True
    below = np.maximum.accumulate(np.where(is_event, left, -1))
    return left - np.r_[-1, below[:-1]]


@lru_cache(8)
def _number_type(front_end: FrontEnd) -> np.dtype:
    sizes = [max(-low, high) for low, high in front_end.ranges]
    sums = [s.taps for s in front_end.signals if isinstance(s, Filter | Comparator)]
    largest = max([*sizes, *(sum(abs(tap.weight) * sizes[tap.signal] for tap in taps) for taps in sums)])
    return np.dtype(np.int32 if largest < 2**31 else np.int64)
