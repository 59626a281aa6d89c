"""Weighted sums of literals, and the plainest gates that add them up."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from qednet.verify.proof.logic import FALSE, GATE_INPUTS, MAJORITY, PARITY, TRUE, Logic, Word

Terms = list[tuple[int, int]]  # (literal, weight)


class Linear(NamedTuple):
    """low + the sum of the terms. Their weights are positive, and no node comes twice."""

    terms: Terms
    low: int

    @classmethod
    def of(cls, terms: Iterable[tuple[int, int]], offset: int = 0) -> "Linear":
        weights: defaultdict[int, int] = defaultdict(int)
        for literal, weight in terms:
            weights[literal >> 1] += -weight if literal & 1 else weight
            offset += weight * (literal & 1)
        weights.pop(0, None)
        positive = [(2 * node + (weight < 0), abs(weight)) for node, weight in weights.items() if weight]
        return cls(positive, offset + sum(min(0, weight) for weight in weights.values()))

    @property
    def high(self) -> int:
        return self.low + sum(weight for _, weight in self.terms)

    @property
    def literals(self) -> Word:
        return [literal for literal, _ in self.terms]

    def plus(self, offset: int) -> "Linear":
        return Linear(self.terms, self.low + offset)

    def minus(self, other: "Linear") -> "Linear":
        return Linear.of(self.terms + [(literal, -w) for literal, w in other.terms], self.low - other.low)

    def lightest_first(self) -> Word:
        """The order in which a sum has least to remember."""
        return [literal for literal, _ in sorted(self.terms, key=lambda term: term[1])]


def weighted(word: Word, weight: int = 1, signed: bool = False) -> Terms:
    terms = [(literal, weight << i) for i, literal in enumerate(word)]
    return [*terms[:-1], (word[-1], -terms[-1][1])] if signed else terms


def binary(logic: Logic, total: Linear, width: int) -> Word:
    """The sum modulo 2**width. Each column is counted by a running parity, whose carries join the next."""
    word: Word = []
    carries: Word = []
    terms = sorted([(TRUE, total.low % (1 << width)), *total.terms], key=lambda term: term[1])
    for place in range(width):
        column = carries + [literal for literal, weight in terms if weight >> place & 1]
        parity, *rest = column + [FALSE] * (1 - len(column) % 2)
        carries = []
        for pair in zip(rest[::2], rest[1::2], strict=True):
            carries.append(logic.gate(MAJORITY, (parity, *pair)))
            parity = logic.gate(PARITY, (parity, *pair))
        word.append(parity)
    return word


def not_negative(logic: Logic, total: Linear) -> int:
    """Whether the sum is at least 0."""
    if total.low >= 0 or total.high < 0:
        return TRUE if total.low >= 0 else FALSE
    if len(total.terms) <= GATE_INPUTS:
        sums = [total.low]
        for _, weight in total.terms:
            sums += [value + weight for value in sums]
        return logic.look_up([int(value >= 0) for value in sums], total.literals)
    width = (total.high - total.low).bit_length()
    return binary(logic, total.plus(1 << width), width + 1)[-1]
