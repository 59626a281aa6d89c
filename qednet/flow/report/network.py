"""Lays out a picture of the net. A large net is shown by a connected part of it."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from qednet._support.errors import counted
from qednet.flow.report.features import field_name
from qednet.model import BossTable, Direct, Model, Net, Vote, WeightedSum

MOST_NODES = 12  # in one layer
_MOST_EXPERTS = 6  # few, so that the units that they read fit too
_ROW_HEIGHT = 28
_TOP = 62

# From a node of one layer to a node of the next, with its weight.
Link = tuple[int, int, int]


class Layer(NamedTuple):
    title: str
    subtitle: str
    labels: dict[int, str]  # of the nodes that are shown
    total: int


class Wire(NamedTuple):
    layer: int  # that it leaves
    to: int
    start: float
    end: float
    strength: float  # -1 to 1


class Diagram(NamedTuple):
    layers: list[Layer]
    heights: list[dict[int, float]]
    wires: list[Wire]
    height: int


def draw_network(model: Model) -> Diagram:
    net = model.net
    middle, reads, gives = _e_layer(model) if isinstance(net.decision, Direct) else _experts(net)
    units = _sources(reads, len(net.q_layer))
    weights = [(term.field, unit, term.weight) for unit in units for term in net.q_layer[unit].terms]
    terms = net.decision.terms if isinstance(net.decision, WeightedSum) else ()
    # Of a field's terms, the largest gives the sign of their sum.
    signs = {
        t.field: 1 if t.weight > 0 else -1 for t in sorted(terms, key=lambda t: abs(t.weight) / 2**t.drop)
    }
    direct = [(field, 0, sign) for field, sign in signs.items()]
    fields = _sources([*weights, *((field, -1, sign) for field, _, sign in direct)], len(net.fields))
    classes = _sources([(target, node, weight) for node, target, weight in gives], net.n_classes)
    names = {i: field_name(model, net.fields[i]) for i in fields}
    labels = {c: str(model.classes[c]) for c in classes} or {0: f"y: {net.output_type}"}
    rule = {
        Direct: "one class a cell",
        Vote: "highest sum of votes",
        BossTable: "by a boss table",
        WeightedSum: "a saturating sum",
    }
    layers = [
        Layer("Inputs", counted(len(net.fields), "feature"), names, len(net.fields)),
        Layer("Q-layer", counted(len(net.q_layer), "unit"), {u: f"q{u}" for u in units}, len(net.q_layer)),
        middle,
        Layer("Decision", rule[type(net.decision)], labels, net.n_classes),
    ]
    span = max(len(layer.labels) for layer in layers) * _ROW_HEIGHT
    heights = [
        {n: _TOP + span * (i + 0.5) / len(at.labels) for i, n in enumerate(at.labels)} for at in layers
    ]
    wires = [
        wire for i, links in enumerate((weights, reads, gives)) for wire in _wires(i, i + 1, links, heights)
    ]
    wires += _wires(0, len(layers) - 1, direct, heights)
    return Diagram(layers, heights, wires, _TOP + span + 26)


def _e_layer(model: Model) -> tuple[Layer, list[Link], list[Link]]:
    expert, counts = model.net.experts[0], model.evidence.cell_counts
    rows = np.sum(counts, axis=1) if counts else np.zeros(len(expert.outputs))
    cells = np.argsort(-rows, kind="stable")[:MOST_NODES].tolist()
    cells.sort(key=expert.outputs.__getitem__)
    labels, reads = {}, []
    for cell in cells:
        labels[cell] = f"cell {cell}"
        if expert.nodes is None:
            reads += [(unit, cell, 1 if cell >> i & 1 else -1) for i, unit in enumerate(expert.inputs)]
        elif cell == len(expert.nodes):
            labels[cell] = "default"
        else:
            node = expert.nodes[cell]
            reads += [(unit, cell, 1) for unit in node.high] + [(unit, cell, -1) for unit in node.low]
    layer = Layer("E-layer", counted(len(expert.outputs), "cell"), labels, len(expert.outputs))
    return layer, reads, [(cell, expert.outputs[cell], 1) for cell in cells]


def _experts(net: Net) -> tuple[Layer, list[Link], list[Link]]:
    # Evenly spaced, since neighbours tend to vote for the same class.
    shown = range(0, len(net.experts), len(net.experts) // _MOST_EXPERTS or 1)[:_MOST_EXPERTS]
    labels = {i: f"expert {i}" for i in shown}
    reads = [(unit, i, 1) for i in shown for unit in net.units_read_by(net.experts[i])]
    if isinstance(net.decision, Vote):
        gives = [(b.expert, b.target, b.weight) for b in net.decision.ballots if b.expert in shown]
    elif isinstance(net.decision, WeightedSum):
        gives = [(i, 0, 1 if net.decision.weights[i] > 0 else -1) for i in shown]
    else:
        gives = [(i, target, 1) for i in shown for target in range(net.n_classes)]
    advisers = f", {counted(len(net.advisers), 'adviser')}" if net.advisers else ""
    subtitle = counted(len(net.experts), "table") + advisers
    return Layer("Experts", subtitle, labels, len(net.experts)), reads, gives


def _sources(links: list[Link], total: int) -> list[int]:
    """Which of `total` nodes to show. Those at the far ends take turns to pick their heaviest link."""
    if total <= MOST_NODES:
        return list(range(total))
    picks: Counter[int] = Counter()
    turns = []
    for source, reader, _ in sorted(links, key=lambda link: -abs(link[2])):
        turns.append((picks[reader], source))
        picks[reader] += 1
    return sorted(list(dict.fromkeys(source for _, source in sorted(turns)))[:MOST_NODES])


def _wires(layer: int, to: int, links: list[Link], heights: list[dict[int, float]]) -> list[Wire]:
    starts, ends = heights[layer], heights[to]
    shown = [(start, end, weight) for start, end, weight in links if start in starts and end in ends]
    # Each node has a scale of its own, so one with large weights must not fade the others' wires.
    largest = {end: abs(weight) for _, end, weight in sorted(shown, key=lambda link: abs(link[2]))}
    return [Wire(layer, to, starts[start], ends[end], weight / largest[end]) for start, end, weight in shown]
