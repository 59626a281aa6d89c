"""Whole numbers on bit planes: each signal holds one bit of the number, for every row."""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from itertools import zip_longest

from qednet.backends.engine.instructions import ONE, ZERO, Signal
from qednet.backends.engine.program import Number, ProgramBuilder


class Total:
    """A sum of weighted numbers, whose constant part is kept apart."""

    def __init__(self, builder: ProgramBuilder, terms: Iterable[tuple[Number, int]], bias: int = 0) -> None:
        self._builder = builder
        self._columns: dict[int, deque[Signal]] = defaultdict(deque)
        self.constant = bias
        for (bits, offset), weight in terms:
            self.constant += weight * offset
            self._add(bits, weight)

    def number(self, offset: int | None = None) -> Number:
        """Adds it up, once. With an offset that the sum never goes under, the bits count from there."""
        if offset is not None:
            reach = sum(len(column) << place for place, column in self._columns.items())
            surplus = self.constant - offset
            width = max(0, reach + surplus).bit_length()
            self._add([ONE], surplus % (1 << width))
            return Number(self._bits()[:width], offset)
        return Number(self._bits(), self.constant)

    def _add(self, bits: Sequence[Signal], weight: int) -> None:
        for place, signal in enumerate(bits):
            if weight < 0:  # -b = (not b) - 1
                signal = self._builder.invert(signal)
                self.constant += weight << place
            for weight_bit in range(abs(weight).bit_length()):
                if abs(weight) >> weight_bit & 1 and signal != ZERO:
                    self._columns[place + weight_bit].append(signal)

    def _bits(self) -> list[Signal]:
        bits: list[Signal] = []
        while len(bits) <= max(self._columns, default=-1):
            column = self._columns[len(bits)]
            while len(column) > 1:
                total, carry = self._builder.add(*(column.popleft() if column else ZERO for _ in range(3)))
                column.append(total)
                self._columns[len(bits) + 1].append(carry)
            bits.append(column[0] if column else ZERO)
        return bits


def constant(value: int, width: int) -> list[Signal]:
    return [ONE if value >> place & 1 else ZERO for place in range(width)]


def padded(bits: Sequence[Signal], width: int) -> list[Signal]:
    return [*bits, *[ZERO] * width][:width]


def choose(
    builder: ProgramBuilder, select: Signal, low: Sequence[Signal], high: Sequence[Signal]
) -> list[Signal]:
    return [builder.mux(select, *pair) for pair in zip_longest(low, high, fillvalue=ZERO)]


def exceeds(builder: ProgramBuilder, first: Sequence[Signal], second: Sequence[Signal]) -> Signal:
    carry = ZERO
    for own, other in zip_longest(first, second, fillvalue=ZERO):
        _, carry = builder.add(own, builder.invert(other), carry)
    return carry


def at_least(builder: ProgramBuilder, number: Number, threshold: int) -> Signal:
    below = threshold - 1 - number.offset
    return ONE if below < 0 else exceeds(builder, number.bits, constant(below, below.bit_length()))


def first_largest(builder: ProgramBuilder, scores: Sequence[Number], order: Sequence[int]) -> list[Signal]:
    """The place of the highest score; among equals, of the first in this order. All have one offset."""
    # A tournament, whose matches the CPU can overlap.
    entrants = [(constant(place, (len(scores) - 1).bit_length()), scores[place].bits) for place in order]
    while len(entrants) > 1:
        winners = []
        for (place, score), (rival_place, rival) in zip(entrants[::2], entrants[1::2], strict=False):
            beaten = exceeds(builder, rival, score)
            winners.append(
                (choose(builder, beaten, place, rival_place), choose(builder, beaten, score, rival))
            )
        entrants = winners + entrants[2 * len(winners) :]
    return entrants[0][0]
