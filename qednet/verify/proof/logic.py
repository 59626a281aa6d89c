"""The gates in which a design and its reference meet.

A literal is twice a node's number, plus 1 for its inverse. Node 0 is the constant 0, and a node reads only
nodes of lower numbers.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from qednet.verify.proof import tables

FALSE, TRUE = 0, 1
GATE_INPUTS = 6
MAJORITY, PARITY = 0b1110_1000, 0b1001_0110

Word = list[int]  # literals, the lowest bit first
Patterns = dict[int, int]  # for each node, its value in many trials, one a bit


class FullAdder(NamedTuple):
    """Literals such that the three operands add up to total + 2 * carry."""

    operands: tuple[int, int, int]
    total: int
    carry: int


class Cone(NamedTuple):
    gates: list[int]  # each after those that it reads
    leaves: list[int]


class Logic:
    def __init__(self) -> None:
        self.fanins: list[tuple[int, ...]] = [()]  # nodes; a free variable has none
        self.truths = [0]
        self.full_adders: dict[int, FullAdder] = {}  # by the nodes of both outputs
        self.adders: dict[int, Word] = {}  # the whole sum and last carry, by each node among them
        self._known: dict[tuple, int] = {}
        self._sums: dict[tuple, Word] = {}

    def variable(self) -> int:
        return self._node((), 0)

    def gate(self, truth: int, inputs: Sequence[int], shared: bool = True) -> int:
        """A function of up to six literals. Unless `shared`, it gets a node even if an equal one exists."""
        nodes = sorted({literal >> 1 for literal in inputs} - {0})
        sources = tuple(2 * nodes.index(s >> 1) + 2 + (s & 1) if s > TRUE else s for s in inputs)
        truth, kept = tables.rewired(truth, sources, len(nodes))
        inverted = truth & 1
        if len(kept) < 2:
            return (2 * nodes[kept[0]] if kept else FALSE) ^ inverted
        key = tuple(nodes[i] for i in kept), truth ^ tables.ones(len(kept)) * inverted
        if not shared:
            return self._node(*key) ^ inverted
        if key not in self._known:
            self._known[key] = self._node(*key)
        return self._known[key] ^ inverted

    def _node(self, fanins: tuple[int, ...], truth: int) -> int:
        self.fanins.append(fanins)
        self.truths.append(truth)
        return 2 * len(self.fanins) - 2

    def merge(self, literal: int, earlier: int) -> None:
        """Makes a gate a copy of an earlier literal, which it has been proved to equal."""
        node, earlier = literal >> 1, earlier ^ literal & 1
        assert earlier >> 1 < node and self.fanins[node]
        self.fanins[node], self.truths[node] = (earlier >> 1,), 0b01 if earlier & 1 else 0b10

    def xor(self, a: int, b: int) -> int:
        return self.gate(0b0110, (a, b))

    def mux(self, select: int, low: int, high: int) -> int:
        return self.gate(0b1100_1010, (low, high, select))

    def all_of(self, literals: Iterable[int]) -> int:
        level = list(literals)
        while len(level) > 1:
            groups = (level[i : i + GATE_INPUTS] for i in range(0, len(level), GATE_INPUTS))
            level = [self.gate(1 << (1 << len(group)) - 1, group) for group in groups]
        return level[0] if level else TRUE

    def any_of(self, literals: Iterable[int]) -> int:
        return self.all_of(literal ^ 1 for literal in literals) ^ 1

    def differ(self, a: Word, b: Word) -> int:
        return self.any_of(self.xor(*pair) for pair in zip(a, b, strict=True))

    def exceeds(self, a: Word, b: Word, if_equal: int = FALSE) -> int:
        """Whether a > b, both unsigned."""
        for mine, theirs in zip(a, b, strict=True):
            if_equal = self.gate(MAJORITY, (mine, theirs ^ 1, if_equal))
        return if_equal

    def look_up(self, entries: Word, index: Word) -> int:
        """entries[index]"""
        if max(entries) <= TRUE:
            low, index = index[:GATE_INPUTS], index[GATE_INPUTS:]
            blocks = (entries[i : i + (1 << len(low))] for i in range(0, len(entries), 1 << len(low)))
            entries = [self.gate(sum(bit << i for i, bit in enumerate(block)), low) for block in blocks]
        for select in index:
            entries = [self.mux(select, *pair) for pair in zip(entries[::2], entries[1::2], strict=True)]
        return entries[0]

    def add(self, a: Word, b: Word, carry: int = FALSE) -> Word:
        """a + b + carry, modulo their width, as an adder that the algebra can see."""
        key = (*a, *b, carry)
        if key not in self._sums:
            first, word = len(self.fanins), []
            for operands in zip(a, b, strict=True):
                inputs, fresh = (*operands, carry), len(self.fanins)
                # Each has nodes of its own, so that a node is never the output of two.
                carry, total = self.gate(MAJORITY, inputs, False), self.gate(PARITY, inputs, False)
                if total >> 1 >= fresh and carry >> 1 >= fresh:
                    adder = FullAdder(inputs, total, carry)
                    self.full_adders |= {total >> 1: adder, carry >> 1: adder}
                word.append(total)
            whole = [*word, carry]
            self.adders |= {literal >> 1: whole for literal in whole if literal >> 1 >= first}
            self._sums[key] = word
        return self._sums[key]

    def cone(self, roots: Iterable[int], stops: Collection[int] = ()) -> Cone:
        """All that these literals read, down to the variables and the nodes in `stops`."""
        pending, seen, gates, leaves = [root >> 1 for root in roots], {0}, [], []
        while pending:
            if (node := pending.pop()) in seen:
                continue
            seen.add(node)
            if self.fanins[node] and node not in stops:
                gates.append(node)
                pending += self.fanins[node]
            else:
                leaves.append(node)
        return Cone(sorted(gates), sorted(leaves))

    def simulate(self, gates: Iterable[int], leaves: Patterns, trials: int) -> Patterns:
        """The values of the gates, beside those of the leaves."""
        values, everywhere = leaves | {0: 0}, (1 << trials) - 1
        for node in gates:
            inputs, results = [values[fanin] for fanin in self.fanins[node]], [0, everywhere]
            for select, low, high in tables.multiplexers(self.truths[node], len(inputs)):
                results.append(results[low] ^ inputs[select] & (results[low] ^ results[high]))
            values[node] = results[-1]
        return values


def constant(value: int, width: int) -> Word:
    return [value >> i & 1 for i in range(width)]


def inverse(word: Word) -> Word:
    return [literal ^ 1 for literal in word]
