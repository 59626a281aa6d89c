"""Lowers a graph to LUTs and carry chains: the `lut` style."""

from functools import lru_cache
from typing import assert_never

from qednet.circuit.argmax import first_largest
from qednet.circuit.builder import Builder, Role
from qednet.circuit.cells import Cells
from qednet.circuit.counters import at_least
from qednet.circuit.experts import lower_loaded_table, lower_sparse_table, lower_table
from qednet.circuit.finish import finish
from qednet.circuit.functions import FALSE, Number, negate
from qednet.circuit.netlist import Netlist
from qednet.circuit.q_layer import lower_thresholds
from qednet.circuit.values import Values
from qednet.model.graph import (
    Argmax,
    Clip,
    Equals,
    Graph,
    Input,
    LoadedTable,
    Logarithm,
    Node,
    SparseTable,
    Sum,
    Table,
    Threshold,
    as_sum,
    layers,
)


# A build lowers one net for its Verilog, its report and its summary.
@lru_cache(maxsize=2)
def lower_lut(graph: Graph, cells: Cells) -> Netlist:
    builder = Builder(graph.inputs, cells)
    values = Values(builder)
    for layer in layers(graph.nodes):
        lower_thresholds(values, [node for node in layer if isinstance(node, Threshold)])
        for node in layer:
            _lower(values, graph, node)
    outputs = {
        name: [values.word(node, output.offset, output.width) for node in output.values]
        for name, output in graph.outputs.items()
    }
    builder.role = Role("result", "decision")
    return finish(builder, outputs)


def _lower(values: Values, graph: Graph, node: Node) -> None:
    builder = values.builder
    match node:
        case Input() | Clip() | Logarithm() | Sum():
            pass  # its readers build as much of it as they need
        case Threshold():
            pass  # those of a layer are lowered together, since they share logic
        case LoadedTable():
            builder.role = Role(node.name, node.role.layer, node.title)
            values.built[node] = [builder.share(bit) for bit in lower_loaded_table(values, node)]
        case Table() | SparseTable():
            inputs = sum(source.width for source in node.reads)
            builder.role = Role(node.name, node.role.layer, f"{node.title}, on {inputs} Q bits")
            bits = lower_table(values, node) if isinstance(node, Table) else lower_sparse_table(values, node)
            values.built[node] = [builder.share(bit) for bit in bits]
        case Equals():
            builder.role = Role(node.name, node.role.layer, node.title)
            bits, origin = values.of(node.reads[0])
            differs = (negate(bit) if node.value - origin >> i & 1 else bit for i, bit in enumerate(bits))
            values.built[node] = [negate(builder.any_of(differs))]
        case Argmax():
            values.built[node] = _argmax(values, graph, node)
        case _:
            assert_never(node)


def _argmax(values: Values, graph: Graph, node: Argmax) -> Number:
    builder, scores = values.builder, node.reads
    # Scores that are brought out are built whole anyway, and are compared as they are.
    if output := next((output for output in graph.outputs.values() if output.values == scores), None):
        totals = [values.word(score, output.offset, output.width) for score in scores]
    elif len(scores) == 2:
        lead = as_sum(scores[1]).less(as_sum(scores[0]))
        terms, origin = values.terms(lead.terms)
        builder.role = Role("margin", "votes", "whether the votes for class 1 outweigh those for class 0")
        return [at_least(builder, terms, (node.tie_order[0] == 0) - lead.bias - origin)]
    else:
        sums = [values.positive_terms(score) for score in scores]
        origin = min(floor for _, floor in sums)
        totals = [
            values.total(score, terms, floor - origin, origin) or [FALSE]
            for score, (terms, floor) in zip(scores, sums, strict=True)
        ]
    builder.role = Role(node.name, node.role.layer, f"{node.title}; ties go by the tie order")
    totals = [totals[place] for place in node.tie_order]
    return first_largest(builder, totals, node.tie_order, max(1, node.width))[: node.width]
