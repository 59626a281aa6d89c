"""Runs a front end on a recording of any length, a piece at a time, with its bits packed over time."""

from itertools import pairwise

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
    Leak,
    Pattern,
    Signal,
    reads,
)
from qednet.model.oracle import sample_column

_PIECE = 2**16


class FrontEndRunner:
    """Holds the state of one recording, so it serves one thread."""

    def __init__(self, front_end: FrontEnd) -> None:
        self.front_end = front_end
        count = len(front_end.ranges)
        as_numbers = {n for s in front_end.signals if not _takes_bits(front_end, s) for n in reads(s)}
        ops: list[tuple[int, ...]] = []
        block_ops: list[tuple[int, ...]] = []
        for number, signal in front_end.numbered.items():
            is_of_blocks = isinstance(signal, Counter | Extreme | Hold)
            (block_ops if is_of_blocks else ops).extend(_ops(front_end, number, signal))
            if number in front_end.bits and number in as_numbers:
                ops.append((Op.UNPACK, number, number, 0))
        # Last first, so that a hold reads a register before that takes the sample.
        self._ops, self._block_ops = _table(ops), _table(block_ops[::-1])
        self._features = np.array([(f, _place(front_end, f)) for f in front_end.features], np.int64)
        self._runs = _runs(front_end)
        self._values = np.zeros((count, CHUNK + 1), _number_type(front_end))
        self._bits = np.zeros((count + 1, WORDS), np.uint64)
        self._state = np.zeros(count, np.int64)
        self.taken = 0

    def reset(self, lead: int = 0) -> None:
        """Starts a new recording. Training lets `lead` samples pass before the first window."""
        self._state[:], self.taken = 0, -lead

    def feed(self, samples: np.ndarray) -> np.ndarray:
        """The rows (answers, features) of the windows that end among these next samples (time, channels)."""
        front_end, before = self.front_end, self.taken
        self.taken += len(samples)
        rows = np.empty(
            (front_end.answers(self.taken) - front_end.answers(before), len(self._features)), np.int64
        )
        samples = np.ascontiguousarray(samples, self._values.dtype)
        run_front_end(
            samples,
            front_end.window - 1 - before,
            self._runs,
            self._ops,
            self._block_ops,
            self._features,
            self._values,
            self._bits,
            self._state,
            rows,
        )
        return rows


def samples_of(types: tuple[SampleType, ...], rows: np.ndarray) -> np.ndarray:
    """Numeric rows (time, channels) as the chip receives them, in a type that also holds their filters."""
    samples = np.empty(rows.shape, np.int32 if max(kind.width for kind in types) <= 24 else np.int64)
    for start in range(0, len(rows), _PIECE):
        for channel in range(len(types)):
            samples[start : start + _PIECE, channel] = sample_column(
                rows[start : start + _PIECE], types, channel
            )
    return samples


def window_rows(front_end: FrontEnd, rows: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The net's row for each window of the recordings between these edges, and its last sample's place."""
    runner, found, places = FrontEndRunner(front_end), [], []
    for start, stop in pairwise(edges.tolist()):
        runner.reset()
        for first in range(start, stop, _PIECE):
            found.append(runner.feed(samples_of(front_end.channels, rows[first : min(first + _PIECE, stop)])))
        places.append(np.arange(start + front_end.window - 1, stop, front_end.hop))
    return np.vstack(found), np.concatenate(places)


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
        case Leak():
            return [(Op.LEAK, *head, signal.shift)]
        case Counter():
            return [(Op.COUNT if of_bits else Op.TOTAL, *head, signal.span, _shortest(front_end))]
        case Extreme():
            return [(Op.LOWEST if signal.lowest else Op.HIGHEST, *head, signal.span, _shortest(front_end))]
        case Hold():
            op = Op.HOLD_STATE if _place(front_end, signal.signal) == 2 else Op.HOLD
            return [(op, *head, signal.left, signal.offset, (1 << signal.bits) - 1)]


def _shortest(front_end: FrontEnd) -> int:
    return min(front_end.window, front_end.hop)


def _table(ops: list[tuple[int, ...]]) -> np.ndarray:
    table = np.zeros((len(ops), max(map(len, ops), default=0)), np.int64)
    for row, op in zip(table, ops, strict=True):
        row[: len(op)] = op
    return table


def _runs(front_end: FrontEnd) -> np.ndarray:
    """For each place in a hop, as samples left, how many pass before a block starts or a hold takes one."""
    left = np.arange(front_end.hop)
    is_event = left >= _shortest(front_end) - 1
    for signal in front_end.signals:
        if isinstance(signal, Counter | Extreme):
            is_event[signal.span - 1 :: signal.span] = True
        elif isinstance(signal, Hold):
            is_event[signal.left] = True
    below = np.maximum.accumulate(np.where(is_event, left, -1))
    return left - np.r_[-1, below[:-1]]


def _number_type(front_end: FrontEnd) -> type:
    sizes = [max(-low, high) for low, high in front_end.ranges]
    sums = [s.taps for s in front_end.signals if isinstance(s, Filter | Comparator)]
    largest = max([*sizes, *(sum(abs(tap.weight) * sizes[tap.signal] for tap in taps) for taps in sums)])
    return np.int32 if largest < 2**31 else np.int64
