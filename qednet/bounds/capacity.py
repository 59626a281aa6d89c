"""How many nets a shape allows. docs/internals/derivations.md derives each count."""

from collections.abc import Callable
from dataclasses import dataclass
from math import comb, e, lgamma, log, log2
from typing import NamedTuple

from qednet._support.errors import QedError, require
from qednet.bounds.ranges import MAX_DENSE_WIDTH, check, check_whole
from qednet.model import BossTable, Direct, Net
from qednet.model.flatten import flatten
from qednet.model.graph import Argmax, Input, SparseTable, Sum, Table, Threshold


class Tables(NamedTuple):
    """What lies above the Q-layer, for anything but one dense E-layer."""

    bits: float  # log2 of how many maps from Q bits to a class it can be
    cells: int


@dataclass(frozen=True)
class Shape:
    q_nodes: int
    features: int
    bits: int
    classes: int
    tables: Tables | None = None

    def __post_init__(self) -> None:
        check(features=self.features, bits=self.bits, classes=self.classes)
        if self.tables is None:
            check_whole("q_nodes", self.q_nodes, 1, MAX_DENSE_WIDTH)

    @property
    def cells(self) -> int:
        return self.tables.cells if self.tables else 2**self.q_nodes

    @property
    def net_bits(self) -> float:
        """log2 of the number of nets whose weights and thresholds have `bits` bits."""
        tables = self.tables.bits if self.tables else self.cells * log2(self.classes)
        return tables + self.bits * self.q_nodes * (self.features + 1)

    @property
    def vc_dim(self) -> int:
        """An upper limit, for real weights: the most rows whose 2^n patterns Sauer's count can cover."""
        if self.tables:
            tables = self.tables.bits
        else:
            tables = reachable_cells(self.q_nodes, self.features) * log2(self.classes)
        unit_dim = self.features + 1

        def too_many(rows: int) -> bool:
            return rows > tables + self.q_nodes * unit_dim * log2(e * rows / unit_dim)

        return least_whole(too_many, unit_dim) - 1


def reachable_cells(q_nodes: int, features: int) -> int:
    """The most cells that `q_nodes` hyperplanes cut a space of `features` dimensions into."""
    return sum(comb(q_nodes, i) for i in range(min(q_nodes, features) + 1))


def committee(q_nodes: int, classes: int, experts: int, expert_inputs: int, vote_bits: int) -> Tables:
    """Dense experts that each vote for one class."""
    check(q_nodes=q_nodes, classes=classes, experts=experts, expert_inputs=expert_inputs, vote_bits=vote_bits)
    inputs = min(expert_inputs, q_nodes)
    each = _dense_bits(q_nodes, inputs, 2**vote_bits) + log2(classes)
    return Tables(experts * each + _bias_bits(classes, experts * (2**vote_bits - 1)), experts * 2**inputs)


def shape_of(net: Net) -> Shape:
    """The family of nets as large as this one. An empty part counts as the smallest there is."""
    require(not net.output_type, "these bounds count classifiers, and this model gives a number")
    graph = flatten(net)
    q_nodes, features = max(1, len(net.q_layer)), max(1, len(graph.codes))
    classes, last = max(2, net.n_classes), graph.y
    if isinstance(last, Table) and isinstance(net.decision, Direct) and len(last.reads) == q_nodes:
        return Shape(q_nodes, features, net.weight_bits, classes)
    tables, cells, readable = 0.0, 0, q_nodes + len(net.advisers)
    # One bit of a code is no half-space, so each is also counted as a choice among units and bits.
    bits = max(1, sum(field.bits for field in net.fields))
    tables += sum(log2(q_nodes * bits) for unit in net.q_layer if unit.code_bit)
    encoder = set(graph.cone(graph.codes))
    for node in graph.nodes:
        values = classes if node is last else node.high + 1
        match node:
            case _ if isinstance(node, Input) or node in encoder:
                pass
            case Threshold() if all(source in graph.codes for source in node.reads):
                pass  # a shape takes the codes as its features, and counts the Q-layer itself
            case Table() if node is last and isinstance(net.decision, BossTable):
                tables += len(node.outputs) * log2(classes)
            case Table():
                tables += _dense_bits(readable, len(node.reads), values)
                cells += len(node.outputs)
            case SparseTable():
                tests = sum(len(rule.wants) for rule in node.rules)
                tables += tests * log2(2 * readable) + (len(node.rules) + 1) * log2(values)
                cells += len(node.rules) + 1
            case Sum():
                tables += sum(log2(classes * 2 * abs(term.weight)) for term in node.terms)
            case Argmax():
                tables += _bias_bits(classes, sum(score.high - score.low for score in node.reads))
            case _:
                raise QedError(f"no count of nets covers {node.title}")
    return Shape(q_nodes, features, net.weight_bits, classes, Tables(tables, max(1, cells)))


def _dense_bits(q_nodes: int, inputs: int, values: int) -> float:
    return log2(comb(q_nodes, inputs)) + 2**inputs * log2(values)


def _bias_bits(classes: int, vote_span: int) -> float:
    """Biases and tie order. A class that starts further behind than all the votes together never wins."""
    return classes * log2(vote_span + 2) + lgamma(classes + 1) / log(2)


def least_whole(holds: Callable[[int], bool], start: int) -> int:
    """The least whole number from `start` at which `holds`, given that it holds from there on."""
    low = high = start
    while not holds(high):
        low, high = high + 1, 2 * high + 1
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if holds(middle) else (middle + 1, high)
    return high
