"""Builds a program for the interpreter from gates. It folds constants, shares repeats and reuses planes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qednet.engine import layout
from qednet.engine.layout import ONE_PLANE, VECTOR_BYTES, ZERO_PLANE


@dataclass(frozen=True, order=True, slots=True)
class Signal:
    """One bit of every row in a block. It is given a plane when the program is assembled."""

    number: int


ZERO, ONE = Signal(ZERO_PLANE), Signal(ONE_PLANE)


class ByteTerm(NamedTuple):
    """weight * (byte >> shift & mask), for the code byte at `offset`."""

    offset: int
    shift: int
    mask: int
    weight: int
    largest: int  # of the bits that it reads


class _Instruction(NamedTuple):
    results: Sequence[Signal]
    words: Sequence[Signal | int]


def _long(value: int) -> list[int]:
    return np.array([value], np.int64).view(np.int32).tolist()


class ProgramBuilder:
    def __init__(self) -> None:
        self._instructions: list[_Instruction] = []
        self._gates: dict[tuple[Signal | int, ...], list[Signal]] = {}
        self._n_signals = 2

    def _new_signals(self, count: int) -> list[Signal]:
        self._n_signals += count
        return [Signal(number) for number in range(self._n_signals - count, self._n_signals)]

    def _gate(self, operation: int, n_results: int, *inputs: Signal) -> list[Signal]:
        if (key := (operation, *inputs)) not in self._gates:
            self._gates[key] = results = self._new_signals(n_results)
            self._instructions.append(_Instruction(results, (operation, *results, *inputs)))
        return self._gates[key]

    def mux(self, select: Signal, low: Signal, high: Signal) -> Signal:
        if select == ZERO or low == high:
            return low
        if select == ONE:
            return high
        return select if (low, high) == (ZERO, ONE) else self._gate(layout.MUX, 1, select, low, high)[0]

    def invert(self, signal: Signal) -> Signal:
        return self.mux(signal, ONE, ZERO)

    def either(self, first: Signal, second: Signal) -> Signal:
        return first if second == ZERO else self.mux(first, second, ONE)

    def mux16(self, selects: Sequence[Signal], choices: Sequence[Signal]) -> Signal:
        return choices[0] if len(set(choices)) == 1 else self._gate(layout.MUX16, 1, *selects, *choices)[0]

    def add(self, first: Signal, second: Signal, third: Signal) -> tuple[Signal, Signal]:
        """The sum and the carry of three bits."""
        first, second, third = sorted((first, second, third))
        if first == second:
            return third, first
        if second == third:
            return first, second
        total, carry = self._gate(layout.ADD, 2, first, second, third)
        return total, carry

    def compare(self, terms: Sequence[ByteTerm], tests: Sequence[tuple[int, bool]]) -> list[Signal]:
        """For each test (threshold, inverted), whether the sum of the terms reaches the threshold."""
        least = sum(min(0, term.weight * term.largest) for term in terms)
        span = sum(abs(term.weight * term.largest) for term in terms)
        widths = {layout.SUM8: 8, layout.SUM16: 16, layout.SUM32: 32, layout.SUM64: 64}
        operation = next(operation for operation, bits in widths.items() if span < 1 << bits)
        open_tests = sorted({test for test in tests if 0 < test[0] - least <= span})
        results = dict(zip(open_tests, self._new_signals(len(open_tests)), strict=True))
        words: list[Signal | int] = [operation, len(terms), len(results), *_long(-least)]
        words += [word for term in terms for word in term[:4]]
        for (threshold, inverted), result in results.items():
            words += [result, -inverted, *_long(threshold - least)]
        self._instructions.append(_Instruction(list(results.values()), words))
        return [results.get(test, ONE if (test[0] <= least) != test[1] else ZERO) for test in tests]

    def finish(self, index: Sequence[Signal], table: np.ndarray) -> np.ndarray:
        """The program that writes table[index] for each row."""
        needed, instructions = {ZERO, ONE}, []
        for results, words in reversed([*self._instructions, ((), (layout.LOOKUP, len(index), *index))]):
            if not instructions or not needed.isdisjoint(results):
                last_seen = {word for word in words if isinstance(word, Signal)} - needed
                needed |= last_seen
                instructions.append((results, words, last_seen))

        planes, free, program = {ZERO: ZERO_PLANE, ONE: ONE_PLANE}, [], []
        n_planes = len(planes)
        for results, words, last_seen in reversed(instructions):
            for result in results:
                if not free:
                    free.append(n_planes)
                    n_planes += 1
                planes[result] = free.pop()
            program += [planes[word] * VECTOR_BYTES if isinstance(word, Signal) else word for word in words]
            free += sorted(planes[signal] for signal in last_seen)
        head = np.array([n_planes * VECTOR_BYTES, *program], np.int32)
        return np.concatenate([head, table.astype(np.int64).view(np.int32)])
