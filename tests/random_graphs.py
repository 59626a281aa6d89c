"""Seeded random graphs, in which any kind of node feeds any other, and what each node's value is."""

from dataclasses import replace

import numpy as np

from qednet.model.fields import logarithm_bits
from qednet.model.flatten import flatten
from qednet.model.graph import (
    Argmax,
    Clip,
    Equals,
    Input,
    Logarithm,
    Operand,
    Output,
    Role,
    SparseTable,
    Sum,
    Table,
    Threshold,
)

ROLE = Role("n", "anything", "node {}")
KINDS = (Sum, Sum, Threshold, Clip, Logarithm, Equals, Table, SparseTable, Argmax)


def random_node(rng, kind, index, nodes):
    """None if no earlier node suits this kind."""

    def some(most, suits=lambda node: 0 < node.width <= 10):
        found = [node for node in nodes[-10:] if suits(node)]
        return tuple(found[i] for i in rng.permutation(len(found))[: rng.integers(1, most + 1)])

    def between(low, high):
        return int(rng.integers(low, high + 1))

    weights = [-3, -2, -1, 1, 1, 2, 5]
    terms = tuple(Operand(n, int(rng.choice(weights)), between(0, n.width - 1) // 2) for n in some(3))
    level = Sum.of(ROLE, index, terms)
    if kind is Sum:
        return Sum.of(ROLE, index, terms, between(-9, 9))
    if kind is Threshold:
        return Threshold(ROLE, index, 0, 1, terms, between(level.low, level.high))
    if kind is Clip:
        return Clip(ROLE, index, 0, 2 ** between(1, 4) - 1, terms, between(level.low - 2, level.high) // 2)
    if kind is Argmax and len(reads := some(4)) > 1:
        return Argmax(ROLE, index, 0, len(reads) - 1, reads, tuple(rng.permutation(len(reads)).tolist()))
    if kind is Equals and terms:
        source = terms[0].source
        return Equals(ROLE, index, 0, 1, (Operand(source),), between(source.low, source.high))
    if (
        kind is Logarithm
        and terms
        and (bits := terms[0].source.width - terms[0].source.signed - terms[0].drop)
    ):
        mantissa = between(0, bits - 1)
        high = 2 ** logarithm_bits(bits, mantissa) - 1
        return Logarithm(ROLE, index, 0, high, (terms[0]._replace(weight=1),), mantissa)
    if kind is Table and (reads := some(3, lambda node: not node.signed and node.high < 8)):
        outputs = rng.integers(5, size=np.prod([node.high + 1 for node in reads])).tolist()
        return Table(ROLE, index, 0, max(outputs), reads, tuple(outputs))
    if kind is SparseTable and (reads := some(3, lambda node: not node.signed and node.high == 1)):
        wants = tuple({bit: bit is last for bit in reads[: i + 1]} for i, last in enumerate(reads))
        outputs = rng.integers(4, size=len(wants) + 1).tolist()
        return SparseTable(ROLE, index, 0, max(outputs), reads, tuple(outputs), wants)
    return None


def random_graph(net, seed, size=24):
    """It has the net's port and codes. The output `y` is the argmax of the last nodes, which are `scores`."""
    rng, graph = np.random.default_rng(seed), flatten(net)
    nodes = list(graph.codes)
    while len(nodes) < size:
        nodes += filter(None, [random_node(rng, KINDS[rng.integers(len(KINDS))], len(nodes), nodes)])
    last = tuple(nodes[-net.n_classes :])
    y = Argmax(ROLE, size, 0, len(last) - 1, last, tuple(range(len(last))))
    outputs = {"y": Output((y,), net.output_width), "scores": Output.spanning(last)}
    return replace(graph, nodes=(*graph.nodes[: len(net.samples)], *nodes, y), outputs=outputs)


def values_of(graph, inputs):
    """Each node's value, for rows of values on the input port."""
    values, zero = {}, np.zeros(len(inputs), np.int64)
    for node in graph.nodes:
        level = sum((w * (values[source] >> drop) for source, w, drop in getattr(node, "terms", ())), zero)
        match node:
            case Input():
                value = inputs[:, node.index]
            case Sum():
                value = level + node.bias
            case Threshold():
                value = level >= node.threshold
            case Equals():
                value = level == node.value
            case Clip():
                value = (level - node.offset).clip(0, node.high)
            case Logarithm():
                value = np.searchsorted([node.first_level(c + 1) for c in range(node.high)], level, "right")
            case Table():
                cells = np.ravel_multi_index([values[n] for n in node.reads], node.radices, order="F")
                value = np.take(node.outputs, cells)
            case SparseTable():
                fired = [np.all([values[n] == high for n, high in w.items()], axis=0) for w in node.wants]
                value = np.select(fired, node.outputs[:-1], node.default)
            case Argmax():
                value = np.take(node.tie_order, np.argmax([values[node.reads[i]] for i in node.tie_order], 0))
        values[node] = value.astype(np.int64)
        assert node.low <= value.min() and value.max() <= node.high
    return values
