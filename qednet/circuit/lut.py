"""Lowers a net to a fabric's LUTs and carry chains: the `lut` style."""

from functools import lru_cache
from typing import assert_never

from qednet.circuit.argmax import first_largest
from qednet.circuit.builder import Builder, Number, Role, padded
from qednet.circuit.counters import at_least, positive, total, weighted
from qednet.circuit.experts import lower_sparse_table, lower_table
from qednet.circuit.finish import finish
from qednet.circuit.functions import FALSE, Function, negate, wire
from qednet.circuit.netlist import Netlist
from qednet.circuit.q_layer import lower_q_layer
from qednet.circuit.scores import ScoreFormat, score_format
from qednet.fabric import Fabric
from qednet.graph import Argmax, Input, Logarithm, Node, SparseTable, Sum, Table, Threshold, Window, flatten
from qednet.model import Net


def lower_lut(net: Net, fabric: Fabric, scores: bool = False) -> Netlist:
    return _lower(net, fabric, scores)


# A build lowers one net for its Verilog, its report and its summary.
@lru_cache(maxsize=2)
def _lower(net: Net, fabric: Fabric, scores: bool) -> Netlist:
    graph = flatten(net)
    builder = Builder(graph.input_width + graph.threshold_width, fabric)
    # The units are lowered together, with the codes that they read, since they share logic.
    q_bits = lower_q_layer(builder, graph.thresholds)
    values: dict[Node, Number] = {}  # each counted up from its node's `low`
    class_scores: list[Number] = []
    for node in graph.nodes:
        match node:
            case Input() if node is graph.threshold:
                *low_bits, sign = (wire(graph.input_width + i) for i in range(node.width))
                values[node] = [*low_bits, negate(sign)]
            case Input() | Window() | Logarithm() | Sum():
                pass  # its readers build as much of it as they need
            case Threshold():
                values[node] = [q_bits[node]]
            case Table():
                builder.role = _table_role(node)
                values[node] = [builder.share(bit) for bit in lower_table(builder, node, values)]
            case SparseTable():
                builder.role = _table_role(node)
                values[node] = [builder.share(bit) for bit in lower_sparse_table(builder, node, values)]
            case Argmax():
                brought_out = score_format(net) if scores else None
                values[node], class_scores = _vote(builder, node, values, graph.output_width, brought_out)
            case _:
                assert_never(node)
    y = padded(values[graph.y], graph.output_width)
    if scores and not graph.scores:
        builder.role = Role("one_hot", "scores", "1 for the chosen class")
        class_scores = [[_equals(builder, y, c)] for c in range(graph.n_classes)]
    builder.role = Role("result", "decision")
    return finish(builder, y, class_scores, graph.threshold_width)


def _table_role(table: Table | SparseTable) -> Role:
    if table.role == "boss":
        return Role(table.name, "decision", "the class for each combination of the experts' outputs")
    return Role(table.name, "experts", f"{table.role} {table.index}, on {len(table.inputs)} Q bits")


def _equals(builder: Builder, number: Number, value: int) -> Function:
    return negate(builder.any_of(negate(bit) if value >> i & 1 else bit for i, bit in enumerate(number)))


def _vote(
    builder: Builder, argmax: Argmax, values: dict[Node, Number], y_width: int, scores: ScoreFormat | None
) -> tuple[Number, list[Number]]:
    """The winner, and the scores if they are to be brought out."""
    votes = [
        [pair for term in score.terms for pair in weighted(values[term.source], term.weight)]
        for score in argmax.scores
    ]
    biases = [s.bias + sum(term.weight * term.source.low for term in s.terms) for s in argmax.scores]
    tie_order = argmax.tie_order
    if len(votes) == 2 and not scores:
        builder.role = Role("margin", "votes", "whether the votes for class 1 outweigh those for class 0")
        needed = biases[0] - biases[1] + (tie_order[0] == 0)
        return [at_least(builder, votes[1] + [(bit, -weight) for bit, weight in votes[0]], needed)], []

    sums = [positive(terms) for terms in votes]
    floors = [offset + bias for (_, offset), bias in zip(sums, biases, strict=True)]
    origin, width = scores or (min(floors), 0)
    totals = []
    for score, (terms, _), floor in zip(argmax.scores, sums, floors, strict=True):
        builder.role = Role(score.name, "votes", f"the score of class {score.index}, less {origin}")
        # A floor below the origin is never reached; with the sum taken modulo its width, it can wrap.
        number = total(builder, terms, (floor - origin) % (1 << width) if scores else floor - origin)
        totals.append(padded(number, width) if scores else number or [FALSE])

    builder.role = Role("argmax", "decision", "the class of highest score; ties go by the tie order")
    ranked = [totals[target] for target in tie_order]
    return first_largest(builder, ranked, tie_order, y_width), totals if scores else []
