"""Builds a program for the interpreter from gates. It folds constants and shares repeats."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qednet.backends.engine import layout
from qednet.backends.engine.assembly import Program
from qednet.backends.engine.instructions import ONE, ZERO, Instruction, Signal, Words, long_words


class Number(NamedTuple):
    """The unsigned number of these bits, from the lowest, plus the offset."""

    bits: list[Signal]
    offset: int


class ByteTerm(NamedTuple):
    """weight * (byte >> shift & mask), for the code byte at `offset`."""

    offset: int
    shift: int
    mask: int
    weight: int
    largest: int  # of the bits that it reads


def sum_range(terms: Sequence[ByteTerm]) -> tuple[int, int]:
    """The least and the most that the terms can add up to."""
    extremes = [term.weight * term.largest for term in terms]
    return sum(min(0, extreme) for extreme in extremes), sum(max(0, extreme) for extreme in extremes)


def is_plain_byte(terms: Sequence[ByteTerm]) -> bool:
    """Whether their sum is one code byte as it stands."""
    return [(term.shift, term.mask, term.weight) for term in terms] == [(0, 255, 1)]


class ProgramBuilder:
    def __init__(self) -> None:
        self._instructions: list[Instruction] = []
        self._gates: dict[tuple[int, tuple[Signal | int, ...]], list[Signal]] = {}
        self._n_signals = 2

    def _new_signals(self, n: int) -> list[Signal]:
        self._n_signals += n
        return [Signal(number) for number in range(self._n_signals - n, self._n_signals)]

    def _gate(self, operation: int, n_results: int, *inputs: Signal | int) -> list[Signal]:
        if (key := (operation, inputs)) not in self._gates:
            self._gates[key] = results = self._new_signals(n_results)
            self._instructions.append(Instruction(operation, results, [*results, *inputs]))
        return self._gates[key]

    def bits_of(self, offset: int) -> list[Signal]:
        """The bits of a code byte, from the lowest."""
        return self._gate(layout.SLICE, 8, offset)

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

    def tables(
        self, pair: Sequence[Signal], tables: Sequence[tuple[Sequence[Signal], bytes]]
    ) -> list[Signal]:
        """Functions of six inputs. Each has 4 selects, which choose among 16 truth tables of the pair."""
        results = self._new_signals(len(tables))
        words: Words = [*pair, len(tables)]
        for result, (selects, truths) in zip(results, tables, strict=True):
            scaled = np.frombuffer(truths, np.uint8) * layout.TRUTH_SCALE
            words += [result, *selects, *scaled.view(np.int32).tolist()]
        self._instructions.append(Instruction(layout.TABLES, results, words))
        return results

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
        least, most = sum_range(terms)
        span = most - least
        widths = {layout.SUM8: 8, layout.SUM16: 16, layout.SUM32: 32, layout.SUM64: 64}
        operation = next(operation for operation, bits in widths.items() if span < 1 << bits)
        if is_plain_byte(terms):
            operation = layout.COMPARE
        open_tests = sorted({test for test in tests if 0 < test[0] - least <= span})
        results = dict(zip(open_tests, self._new_signals(len(open_tests)), strict=True))
        words: Words = [len(terms), len(results), *long_words(-least)]
        words += [word for term in terms for word in term[:4]]
        for (threshold, inverted), result in results.items():
            words += [result, -inverted, *long_words(threshold - least)]
        self._instructions.append(Instruction(operation, list(results.values()), words))
        return [results.get(test, ONE if (test[0] <= least) != test[1] else ZERO) for test in tests]

    def finish(self, index: Sequence[Signal], table: np.ndarray) -> Program:
        """The program that writes table[index] for each row."""
        longs = table.view(f"i{table.itemsize}").astype(np.int64)
        return Program(self._instructions, [layout.LOOKUP, len(index), *index], table.itemsize, longs)

    def finish_numbers(self, numbers: Sequence[Number], dtype: np.dtype) -> Program:
        """The program that writes each of the numbers, as an output of its own."""
        ending: Words = [layout.NUMBERS, len(numbers)]
        for bits, offset in numbers:
            bits = bits[: 8 * dtype.itemsize]  # the sum wraps, so higher bits cannot matter
            ending += [len(bits), *long_words(offset), *bits]
        return Program(self._instructions, ending, dtype.itemsize)
