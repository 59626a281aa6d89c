"""The graph that every back end reads: nodes that each give one whole number, between named ports.

It has no loop, and any node may feed any other. A back end handles kinds of node, and knows nothing of a
net's layers. A node's range fixes its type: two's complement if it can be negative, and else unsigned.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self, TypeVar

import numpy as np

from qednet._support.limits import LOADED_TABLE_INPUTS
from qednet.model.fields import Field

# Past this depth a tree ends in leaves of many rules, so that no back end recurses further.
_DEEPEST_SPLIT = 64


class Role(NamedTuple):
    """The part that a node plays in the net. It only names wires and groups the account of area."""

    stem: str
    layer: str
    title: str  # with {} for the node's index


@dataclass(frozen=True, eq=False)
class _Node:
    """Nodes compare by identity, so a back end can keep what it made of each in a dict."""

    role: Role
    index: int | None  # among the nodes of its role, unless it is the only one that a net can have
    low: int  # the value never leaves low..high
    high: int

    @property
    def name(self) -> str:
        return self.role.stem if self.index is None else f"{self.role.stem}{self.index}"

    @property
    def title(self) -> str:
        return self.role.title.format(self.index)

    @property
    def signed(self) -> bool:
        return self.low < 0

    @property
    def width(self) -> int:
        return max(~self.low, self.high).bit_length() + 1 if self.signed else self.high.bit_length()

    @property
    def origin(self) -> int:
        """The lowest value of its type."""
        return -(1 << self.width - 1) if self.signed else 0


@dataclass(frozen=True, eq=False)
class Input(_Node):
    """One value on an input port."""

    port: str
    lsb: int

    @property
    def reads(self) -> tuple["Node", ...]:
        return ()


@dataclass(frozen=True, eq=False)
class Setting(Input):
    """An input that a load writes, and that then stands still."""

    value: int


class Operand(NamedTuple):
    """weight * (source >> drop). Of a signed source, the sign bit is never dropped."""

    source: "Node"
    weight: int = 1
    drop: int = 0

    @property
    def extremes(self) -> tuple[int, int]:
        ends = [self.weight * (end >> self.drop) for end in (self.source.low, self.source.high)]
        return min(ends), max(ends)


@dataclass(frozen=True, eq=False)
class Linear(_Node):
    """A function of the sum of its terms, which is called its level."""

    terms: tuple[Operand, ...]

    @property
    def reads(self) -> tuple["Node", ...]:
        return tuple(term.source for term in self.terms)

    @property
    def level_range(self) -> tuple[int, int]:
        return sum(term.extremes[0] for term in self.terms), sum(term.extremes[1] for term in self.terms)


@dataclass(frozen=True, eq=False)
class Sum(Linear):
    """level + bias"""

    bias: int

    @classmethod
    def of(cls, role: Role, index: int | None, terms: Iterable[Operand], bias: int = 0) -> Self:
        node = cls(role, index, 0, 0, tuple(terms), bias)
        low, high = node.level_range
        return replace(node, low=low + bias, high=high + bias)

    def less(self, other: "Sum") -> "Sum":
        negated = (term._replace(weight=-term.weight) for term in other.terms)
        return Sum.of(self.role, self.index, [*self.terms, *negated], self.bias - other.bias)


@dataclass(frozen=True, eq=False)
class RunningSum(Sum):
    """A sum of many words. A chip adds up to `links` of its tables in a row, and then joins those rows."""

    links: int = 1


@dataclass(frozen=True, eq=False)
class Threshold(Linear):
    """1 if the level is at least the threshold."""

    threshold: int

    @property
    def cut(self) -> tuple[int, bool]:
        """With one term: the least value of its source at which the unit turns, and whether it turns off."""
        [(_, weight, drop)] = self.terms
        least = -(-self.threshold // weight) if weight > 0 else self.threshold // weight + 1
        return least << drop, weight < 0


@dataclass(frozen=True, eq=False)
class Clip(Linear):
    """clip(level - offset, 0, high), where `high` has every bit set."""

    offset: int

    def first_level(self, code: int) -> int:
        """The least level whose code, were it not clipped, is at least this one."""
        return code + self.offset


@dataclass(frozen=True, eq=False)
class Logarithm(Linear):
    """Codes the level, which is one term of weight 1, like a float. Below 2**mantissa it is the level, or 0.

    Above, its high bits are the level's bit length less `mantissa`, and its low `mantissa` bits are those
    that follow the leading one.
    """

    mantissa: int

    def first_level(self, code: int) -> int:
        lost_bits = max(0, (code >> self.mantissa) - 1)
        return code - (lost_bits << self.mantissa) << lost_bits


@dataclass(frozen=True, eq=False)
class Equals(Linear):
    """1 if the level, which is one whole node, is this value of it."""

    value: int

    @property
    def pattern(self) -> list[int]:
        """The bits that the node must have, from the lowest."""
        return [self.value >> place & 1 for place in range(self.reads[0].width)]


@dataclass(frozen=True, eq=False)
class Table(_Node):
    """outputs[cell]. What it reads are the cell's digits, the lowest first, each in the radix `high` + 1."""

    reads: tuple["Node", ...]
    outputs: tuple[int, ...]

    @property
    def radices(self) -> list[int]:
        return [source.high + 1 for source in self.reads]

    @property
    def outputs_by_bits(self) -> np.ndarray:
        """The outputs, indexed by the digits' bits side by side. A digit past its radix acts as the last."""
        cells = np.reshape(self.outputs, self.radices, order="F")
        digits = (np.arange(1 << source.width).clip(max=source.high) for source in self.reads)
        return np.ravel(cells[np.ix_(*digits)], "F")


@dataclass(frozen=True, eq=False)
class LoadedTable(Table):
    """A table that a load writes. Only a chip's graph has one, and its cell is made of single bits."""

    bits: tuple[tuple["Node", int], ...]  # each a node less its origin, and a place in that
    first: int  # the number of its first shift register

    @cached_property
    def truths(self) -> list[int]:
        """What its shift registers hold: those of the lowest output bit first, and of the lowest cells."""
        size = 1 << LOADED_TABLE_INPUTS
        blocks = [self.outputs[start : start + size] for start in range(0, len(self.outputs), size)]
        return [
            sum((output >> place & 1) << cell for cell, output in enumerate(block))
            for place in range(self.width)
            for block in blocks
        ]


class Rule(NamedTuple):
    wants: dict["Node", bool]  # the value of each one-bit node that it reads
    output: int


class Branch(NamedTuple):
    question: "Node"
    low: "RuleTree"
    high: "RuleTree"


# A leaf holds the rules that can still match, less what the path to it has settled.
RuleTree = Branch | list[Rule]


@dataclass(frozen=True, eq=False)
class SparseTable(_Node):
    """The output of the rule that matches, or else the last output. No two rules can match together."""

    reads: tuple["Node", ...]
    outputs: tuple[int, ...]
    wants: tuple[dict["Node", bool], ...]

    @property
    def default(self) -> int:
        return self.outputs[-1]

    @property
    def rules(self) -> list[Rule]:
        return list(map(Rule, self.wants, self.outputs))

    @cached_property
    def tree(self) -> RuleTree:
        """The same rules, split for as long as all that are left read one bit."""
        return _split([Rule(dict(wants), output) for wants, output in self.rules], 0)


@dataclass(frozen=True, eq=False)
class Argmax(_Node):
    """The place of the highest value that it reads; among equals, of the first in `tie_order`."""

    reads: tuple["Node", ...]
    tie_order: tuple[int, ...]


Node = Input | Sum | Threshold | Clip | Logarithm | Equals | Table | SparseTable | Argmax
AnyTable = TypeVar("AnyTable", bound=Table | SparseTable)


class Output(NamedTuple):
    """A port. It holds each value less `offset` in `width` bits, with the first in the low bits."""

    values: tuple[Node, ...]
    width: int
    offset: int = 0

    @classmethod
    def spanning(cls, values: Sequence[Node]) -> "Output":
        """The narrowest that holds them all as unsigned numbers."""
        low, high = min(value.low for value in values), max(value.high for value in values)
        return cls(tuple(values), max(1, (high - low).bit_length()), low)


@dataclass(frozen=True, eq=False)
class Graph:
    inputs: dict[str, int]  # the width of each port
    nodes: tuple[Node, ...]  # each after all that it reads
    outputs: dict[str, Output]
    # The node that holds each field's code. Software encodes rows by the field, and starts from these.
    codes: dict[Node, Field]

    @property
    def y(self) -> Node:
        return self.outputs["y"].values[0]

    def cone(self, ends: Iterable[Node], stop_at_codes: bool = False) -> list[Node]:
        """These nodes and all that they depend on, in order."""
        needed = set(ends)
        for node in reversed(self.nodes):
            if node in needed and not (stop_at_codes and node in self.codes):
                needed.update(node.reads)
        return [node for node in self.nodes if node in needed]


def layers(nodes: Iterable[Node], kind: Callable[[Node], Hashable] = type) -> list[list[Node]]:
    """Groups nodes of one kind that read only earlier groups, so that a back end can share their work."""
    groups: list[list[Node]] = []
    group_of: dict[Node, int] = {}
    latest: dict[Hashable, int] = {}
    for node in nodes:
        if latest.get(kind(node), -1) <= max((group_of.get(source, -1) for source in node.reads), default=-1):
            latest[kind(node)] = len(groups)
            groups.append([])
        group_of[node] = latest[kind(node)]
        groups[group_of[node]].append(node)
    return groups


def as_sum(node: Node) -> Sum:
    """For a reader that needs only part of a sum, such as its sign, and so takes the terms themselves."""
    return node if isinstance(node, Sum) else Sum.of(node.role, node.index, [Operand(node)])


def with_outputs(table: AnyTable, outputs: Sequence[int]) -> AnyTable:
    return replace(table, high=max(outputs), outputs=tuple(outputs))  # type: ignore[return-value]


def _split(rules: list[Rule], depth: int) -> RuleTree:
    """Asks for the bit that parts the rules most evenly, and takes it out of what they want."""
    common = set.intersection(*(set(rule.wants) for rule in rules)) if rules else set()
    if not common or depth == _DEEPEST_SPLIT:
        return rules
    question = min(
        common,
        key=lambda bit: (abs(sum(2 * rule.wants[bit] - 1 for rule in rules)), bit.index or 0, bit.role),
    )
    sides: tuple[list[Rule], list[Rule]] = ([], [])
    for rule in rules:
        sides[rule.wants.pop(question)].append(rule)
    return Branch(question, *(_split(side, depth + 1) for side in sides))
