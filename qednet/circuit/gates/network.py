"""A growing network of gates, each within the limits and in its least weights."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from qednet.circuit.gates.margins import bears_mismatch
from qednet.circuit.gates.weights import Weighing, lightened
from qednet.model import GateLimits

# Twice a signal's number, plus 1 for its complement, which is free: the reader negates its weight.
Literal = int
FALSE, TRUE = 0, 1
Terms = list[tuple[Literal, int]]  # each with its weight
Word = list[Literal]  # lowest bit first
_LARGEST_SUM = 2**62


class Owner(NamedTuple):
    """The part of the net that a gate is made for."""

    name: str
    layer: str
    title: str
    is_voter: bool = False  # whether a slip of its gates can be outvoted


class Gate(NamedTuple):
    signals: tuple[int, ...]
    weighing: Weighing
    owner: Owner


def weighted(word: Word, weight: int = 1) -> Terms:
    return [(bit, weight << place) for place, bit in enumerate(word)]


def all_positive(terms: Terms) -> tuple[Terms, int]:
    """The same sum as positive weights on distinct signals, and a constant."""
    weights: Counter[int] = Counter()
    constant = 0
    for literal, weight in terms:
        weights[literal >> 1] += -weight if literal & 1 else weight
        constant += weight * (literal & 1)
    live = sorted((signal, weight) for signal, weight in weights.items() if signal and weight)
    constant += sum(min(0, weight) for _, weight in live)
    return [(2 * signal + (weight < 0), abs(weight)) for signal, weight in live], constant


class Network:
    """Signal 0 is the constant 0, the inputs come next, and then the gates. Unread gates cost nothing."""

    def __init__(self, limits: GateLimits, n_inputs: int) -> None:
        self.limits, self.n_inputs = limits, n_inputs
        self.owner = Owner("net", "net", "the net")  # of the gates that are made from now on
        self.gates: dict[int, Gate] = {}
        self._made: dict[tuple[tuple[int, ...], Weighing], Literal] = {}

    def input(self, place: int) -> Literal:
        return 2 * (1 + place)

    def gate(self, terms: Terms, threshold: int) -> Literal | None:
        """Whether the sum is at least the threshold; None if that takes more than one gate."""
        terms, constant = all_positive(terms)
        threshold -= constant
        total = sum(weight for _, weight in terms)
        if not 0 < threshold <= total:
            return int(threshold <= 0)
        if len(terms) > self.limits.fan_in or total >= _LARGEST_SUM:
            return None
        terms.sort(key=lambda term: -term[1])
        least = lightened(Weighing(tuple(weight for _, weight in terms), threshold), self.limits.max_weight)
        if least is None:
            return None
        read = sorted((bit, weight) for (bit, _), weight in zip(terms, least.weights, strict=True) if weight)
        if len(read) == 1:
            return read[0][0]
        weighing = Weighing(
            tuple(-weight if bit & 1 else weight for bit, weight in read),
            least.threshold - sum(weight for bit, weight in read if bit & 1),
        )
        if not bears_mismatch(weighing, self.limits, self.owner.is_voter):
            return None
        signals = tuple(bit >> 1 for bit, _ in read)
        if (signals, weighing) not in self._made:
            literal = self._made[signals, weighing] = 2 * self.add(Gate(signals, weighing, self.owner))
            self._made[signals, negated(weighing)] = literal ^ 1
        return self._made[signals, weighing]

    def add(self, gate: Gate) -> int:
        signal = 1 + self.n_inputs + len(self.gates)
        self.gates[signal] = gate
        return signal

    def cone(self, outputs: Iterable[Literal], since: int = 0) -> list[int]:
        """The gates that these depend on, in order, leaving out the first `since` that were made."""
        found: set[int] = set()
        pending = [literal >> 1 for literal in outputs]
        while pending:
            if (signal := pending.pop()) > self.n_inputs + since and signal not in found:
                found.add(signal)
                pending += self.gates[signal].signals
        return sorted(found)

    def cheapest(self, ways: Iterable[Word]) -> Word:
        """Of one word, built in each way as it is asked for, the one that took the fewest new gates."""
        since = len(self.gates)
        return min(ways, key=lambda word: len(self.cone(word, since)))

    def first_of(self, cases: Sequence[tuple[Literal, bool]], default: Literal) -> Literal:
        """The value beside the first literal that holds, as a chain of gates that each take all they can."""
        result, terms, threshold = default, [(default, 1)], 1
        for literal, value in reversed(cases):
            grown = _overruled(terms, threshold, literal, value)
            if (gate := self.gate(*grown)) is None:
                grown = _overruled([(result, 1)], 1, literal, value)
                gate = self.gate(*grown)
            assert gate is not None, "any limits allow an AND or an OR of two"
            result, (terms, threshold) = gate, grown
        return result

    def any_of(self, literals: Iterable[Literal]) -> Literal:
        """A tree of ORs, of which only the first may have inputs to spare."""
        queue = [literal for literal in dict.fromkeys(literals) if literal != FALSE] or [FALSE]
        while len(queue) > 1:
            size = 2 + (len(queue) - 2) % (self.limits.fan_in - 1)
            while (gate := self.gate([(literal, 1) for literal in queue[:size]], 1)) is None:
                size -= 1
            queue = [*queue[size:], gate]
        return queue[0]

    def all_of(self, literals: Iterable[Literal]) -> Literal:
        return self.any_of(literal ^ 1 for literal in literals) ^ 1

    def choice(self, select: Literal, low: Literal, high: Literal) -> Literal:
        if low == high:
            return low
        if low in (FALSE, TRUE):
            return self.first_of([(select ^ 1, low == TRUE)], high)
        return self.first_of([(self.all_of([select, high]), True), (select, False)], low)


def negated(weighing: Weighing) -> Weighing:
    return Weighing(tuple(-weight for weight in weighing.weights), 1 - weighing.threshold)


def _overruled(terms: Terms, threshold: int, literal: Literal, value: bool) -> tuple[Terms, int]:
    """The sum with one more term, just heavy enough to force the result to `value`."""
    terms, constant = all_positive(terms)
    threshold -= constant
    weight = max(0, threshold) if value else min(0, threshold - 1 - sum(weight for _, weight in terms))
    return [*terms, (literal, weight)], threshold
