"""A net as ordered nodes, each of which gives one whole number. Every back end reads this, and not the model.

Only the oracle and the Occam code read the model itself, so that they check this flattening too.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Generic, NamedTuple, TypeVar, assert_never

from qednet.model import BossTable, Direct, Expert, Field, Net, SampleType, Unit, Vote

# Past this depth a tree ends in leaves of many rules, so that no back end recurses further.
_DEEPEST_SPLIT = 64


@dataclass(frozen=True, eq=False)
class _Node:
    """Nodes compare by identity, so a back end can keep what it made of each in a dict."""

    role: str  # the part that it plays in the net, such as "q" or "expert"
    index: int | None  # among the nodes of its role, unless it is the only one that a net can have
    low: int  # the value never leaves low..high
    high: int

    @property
    def name(self) -> str:
        return self.role if self.index is None else f"{self.role}{self.index}"

    @property
    def width(self) -> int:
        """The bits that its value takes, counted up from `low`."""
        return (self.high - self.low).bit_length()


@dataclass(frozen=True, eq=False)
class Input(_Node):
    """One value of the input port, or the port `threshold`. It is two's complement if `low` is negative."""

    lsb: int  # in its port


Source = TypeVar("Source", bound=_Node, covariant=True)


class Operand(NamedTuple, Generic[Source]):
    """weight * (source >> drop)"""

    source: Source
    weight: int
    drop: int = 0

    @property
    def extremes(self) -> tuple[int, int]:
        ends = [self.weight * (end >> self.drop) for end in (self.source.low, self.source.high)]
        return min(ends), max(ends)


@dataclass(frozen=True, eq=False)
class Window(_Node):
    """clip(level - offset, 0, high). The level is source >> drop, less minus >> minus_drop."""

    source: Input
    drop: int
    offset: int
    minus: Input | None = None
    minus_drop: int = 0

    def first_level(self, code: int) -> int:
        """The least level whose code, were it not clipped, is at least this one."""
        return code + self.offset


@dataclass(frozen=True, eq=False)
class Logarithm(_Node):
    """Codes the level source >> drop like a float. Below 2**mantissa the code is the level, or 0.

    Above, its high bits are the level's bit length less `mantissa`, and its low `mantissa` bits are those
    that follow the leading one.
    """

    source: Input
    drop: int
    mantissa: int

    def first_level(self, code: int) -> int:
        lost_bits = max(0, (code >> self.mantissa) - 1)
        return code - (lost_bits << self.mantissa) << lost_bits


Code = Input | Window | Logarithm


@dataclass(frozen=True, eq=False)
class Threshold(_Node):
    """1 if the sum of the terms is at least the threshold."""

    terms: tuple[Operand[Code], ...]
    threshold: int


@dataclass(frozen=True, eq=False)
class Table(_Node):
    """outputs[cell]. The inputs are the cell's digits, the lowest first, each in the radix `high` + 1."""

    inputs: tuple["Node", ...]
    outputs: tuple[int, ...]

    @property
    def radices(self) -> list[int]:
        return [source.high + 1 for source in self.inputs]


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
    """The output of the rule that matches, or else the default. No two rules can match together."""

    inputs: tuple["Node", ...]
    rules: tuple[Rule, ...]
    default: int
    tree: RuleTree  # the same rules, split for as long as all that are left read one bit


@dataclass(frozen=True, eq=False)
class Sum(_Node):
    terms: tuple[Operand["Node"], ...]
    bias: int


@dataclass(frozen=True, eq=False)
class Argmax(_Node):
    """The place of the highest score; among equals, of the one that comes first in `tie_order`."""

    scores: tuple[Sum, ...]
    tie_order: tuple[int, ...]


Node = Code | Threshold | Table | SparseTable | Sum | Argmax


@dataclass(frozen=True, eq=False)
class Graph:
    port: str  # the input port's name
    input_width: int
    nodes: tuple[Node, ...]  # each after all that it reads
    # The node that holds each field's code. Software encodes rows by the field, and starts from these.
    codes: dict[Code, Field]
    y: Node
    n_classes: int
    threshold: Input | None = None  # the port that moves the operating point

    @property
    def output_width(self) -> int:
        return max(1, (self.n_classes - 1).bit_length())

    @property
    def scores(self) -> tuple[Sum, ...]:
        """One for each class. With none, the score is 1 for the chosen class and 0 for the others."""
        return self.y.scores if isinstance(self.y, Argmax) else ()

    @property
    def threshold_width(self) -> int:
        return self.threshold.width if self.threshold else 0

    @cached_property
    def thresholds(self) -> list[Threshold]:
        return [node for node in self.nodes if isinstance(node, Threshold)]


def sum_range(terms: tuple[Operand, ...]) -> tuple[int, int]:
    """Limits that the sum of the terms never leaves."""
    return sum(term.extremes[0] for term in terms), sum(term.extremes[1] for term in terms)


@lru_cache(maxsize=4)
def flatten(net: Net) -> Graph:
    """The net as its chip computes it. With the port, class 0 scores the threshold and class 1 the margin."""
    graph = flatten_fixed(net)
    if (port := net.threshold_type) is None:
        return graph
    threshold = Input("threshold", None, port.lowest, port.highest, 0)
    graded = margin_nodes(graph, net.grades)
    margin = graded[-1]
    assert isinstance(margin, Sum)
    bar = _sum(0, [Operand(threshold, 1)], 0)
    y = Argmax("argmax", None, 0, 1, (bar, margin), (0, 1))
    return replace(graph, nodes=(threshold, *graded, bar, y), y=y, threshold=threshold)


# A build reads one net's graph for its engine, its Verilog and its report.
@lru_cache(maxsize=4)
def flatten_fixed(net: Net) -> Graph:
    """The net at the operating point that it was trained for, with no port to move it."""
    kind = "sample" if net.samples else "field"
    inputs = [
        Input(kind, i, value.lowest, value.highest, lsb)
        for i, (value, lsb) in enumerate(zip(net.port_types, net.port_lsbs, strict=True))
    ]
    encoders = [_encoder(i, field, inputs, net.samples) for i, field in enumerate(net.fields) if net.samples]
    codes: list[Code] = [*(encoders if net.samples else inputs)]
    q_bits = [_threshold(i, unit, codes) for i, unit in enumerate(net.q_layer)]
    advisers = [
        Table("adviser", i, 0, 1, tuple(q_bits[unit] for unit in adviser.inputs), adviser.outputs)
        for i, adviser in enumerate(net.advisers)
    ]
    bits: list[Node] = [*q_bits, *advisers]
    experts = [_expert(i, expert, bits) for i, expert in enumerate(net.experts)]
    nodes = (*inputs, *encoders, *bits, *experts, *_decision(net, experts))
    fields = dict(zip(codes, net.fields, strict=True))
    return Graph(net.port, net.input_width, nodes, fields, nodes[-1], net.n_classes)


def margin_nodes(graph: Graph, grades: Sequence[int]) -> tuple[Node, ...]:
    """The nodes of a fixed two-class graph, with those that decide swapped for a Sum that is the margin."""
    last = graph.y
    if isinstance(last, Argmax):
        against, favour = last.scores
        terms = [*favour.terms, *(term._replace(weight=-term.weight) for term in against.terms)]
        margin = _sum(1, terms, favour.bias - against.bias + last.tie_order[0])
        return *(node for node in graph.nodes[:-1] if node not in last.scores), margin
    assert isinstance(last, Table | SparseTable)
    lowest = min(grades)
    table = with_outputs(last, [grade - lowest for grade in grades])
    return *graph.nodes[:-1], table, _sum(1, [Operand(table, 1)], lowest)


def with_outputs(table: Table | SparseTable, outputs: Sequence[int]) -> Table | SparseTable:
    """The same table with other outputs: one for each cell, or else for each rule and then the default."""
    if isinstance(table, Table):
        return replace(table, high=max(outputs), outputs=tuple(outputs))
    return _sparse_table(table.index, table.inputs, [rule.wants for rule in table.rules], outputs)


def _encoder(index: int, field: Field, inputs: list[Input], types: tuple[SampleType, ...]) -> Code:
    head = "field", index, 0, field.max_code, inputs[field.column], types[field.column].point - field.shift
    if field.mantissa is not None:
        return Logarithm(*head, field.mantissa)
    if field.minus is None:
        return Window(*head, field.offset)
    return Window(*head, field.offset, inputs[field.minus], types[field.minus].point - field.shift)


def _threshold(index: int, unit: Unit, codes: list[Code]) -> Threshold:
    terms = tuple(Operand(codes[term.field], term.weight, term.drop) for term in unit.terms)
    return Threshold("q", index, 0, 1, terms, unit.threshold)


def _expert(index: int, expert: Expert, bits: list[Node]) -> Node:
    inputs = tuple(bits[unit] for unit in expert.inputs)
    if expert.nodes is None:
        return Table("expert", index, 0, max(expert.outputs), inputs, expert.outputs)
    wants: list[dict[Node, bool]] = [
        {bits[unit]: unit in node.high for unit in node.high + node.low} for node in expert.nodes
    ]
    return _sparse_table(index, inputs, wants, expert.outputs)


def _sparse_table(
    index: int | None, inputs: tuple[Node, ...], wants: list[dict[Node, bool]], outputs: Sequence[int]
) -> SparseTable:
    rules = tuple(map(Rule, wants, outputs))
    tree = _split([Rule(dict(rule.wants), rule.output) for rule in rules], 0)
    return SparseTable("expert", index, 0, max(outputs), inputs, rules, outputs[-1], tree)


def _split(rules: list[Rule], depth: int) -> RuleTree:
    """Asks for the bit that parts the rules most evenly, and takes it out of what they want."""
    common = set.intersection(*(set(rule.wants) for rule in rules)) if rules else set()
    if not common or depth == _DEEPEST_SPLIT:
        return rules
    question = min(
        common, key=lambda bit: (abs(sum(2 * rule.wants[bit] - 1 for rule in rules)), bit.index, bit.role)
    )
    sides: tuple[list[Rule], list[Rule]] = ([], [])
    for rule in rules:
        sides[rule.wants.pop(question)].append(rule)
    return Branch(question, *(_split(side, depth + 1) for side in sides))


def _sum(target: int, terms: Sequence[Operand], bias: int) -> Sum:
    low, high = sum_range(tuple(terms))
    return Sum("score", target, low + bias, high + bias, tuple(terms), bias)


def _decision(net: Net, experts: list[Node]) -> list[Node]:
    """The nodes after the experts. The last gives the class."""
    match rule := net.decision:
        case Direct():
            return []
        case BossTable():
            return [Table("boss", None, 0, net.n_classes - 1, tuple(experts), rule.classes)]
        case Vote():
            votes: list[list[Operand]] = [[] for _ in rule.bias]
            for ballot in rule.ballots:
                votes[ballot.target].append(Operand(experts[ballot.expert], ballot.weight))
            scores = [_sum(target, terms, rule.bias[target]) for target, terms in enumerate(votes)]
            return [*scores, Argmax("argmax", None, 0, net.n_classes - 1, tuple(scores), rule.tie_order)]
        case _:
            assert_never(rule)
