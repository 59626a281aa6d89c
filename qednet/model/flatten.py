"""Makes the graph of a net. The oracle and the proof read the net itself, so that they check this too."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import assert_never

from qednet.model.fields import Field
from qednet.model.graph import (
    Argmax,
    Clip,
    Equals,
    Graph,
    Input,
    Logarithm,
    Node,
    Operand,
    Output,
    Role,
    RunningSum,
    SparseTable,
    Sum,
    Table,
    Threshold,
    as_sum,
    with_outputs,
)
from qednet.model.loadable import SETTINGS, Slots
from qednet.model.net import BossTable, Direct, Expert, Net, Vote, WeightedSum
from qednet.model.samples import SampleType
from qednet.model.wiring import UnitKind, coded_fields, is_slice, kind_of

SAMPLE = Role("sample", "encoder", "sample {}")
FIELD = Role("field", "encoder", "the code of field {}")
LEVEL = Role("level", "encoder", "the level of field {}")
Q_NODE = Role("q", "Q-layer", "Q node {}")
ADVISER = Role("adviser", "experts", "adviser {}")
EXPERT = Role("expert", "experts", "expert {}")
BOSS = Role("boss", "decision", "the boss")
SCORE = Role("score", "votes", "the score of class {}")
ONE_HOT = Role("score", "scores", "the score of class {}")
ARGMAX = Role("argmax", "decision", "the class of highest score")
BIAS = Role("bias", "votes", "bias {}")
TOTAL = Role("total", "sum", "the sum")
SATURATED = Role("saturated", "saturation", "the sum within its type")
NUMBER = Role("number", "saturation", "the number")
THRESHOLD = Role("threshold", "decision", "the threshold")


# A build reads one net's graph for its engine, its Verilog and its report.
@lru_cache(maxsize=4)
def flatten(net: Net, raw: SampleType | None = None) -> Graph:
    """From the port x to y, at the operating point that the net was trained for.

    With `raw`, the port holds a sample of that type for each field, in place of its code.
    """
    types = (raw,) * len(net.fields) if raw else net.port_types
    inputs: list[Node] = []
    width = 0
    for i, value in enumerate(types):
        inputs.append(
            Input(SAMPLE if raw or net.samples else FIELD, i, value.lowest, value.highest, "x", width)
        )
        width += value.width
    codes = inputs
    if raw:
        codes = [_raw_code(i, field, inputs[i]) for i, field in enumerate(net.fields)]
    elif net.samples:
        codes = [_code(i, field, inputs, net.samples) for i, field in enumerate(net.fields)]
    levels = [source for code in codes for source in code.reads]
    bits: list[Node] = []
    for i, unit in enumerate(net.q_layer):
        terms = tuple(Operand(codes[term.field], term.weight, term.drop) for term in unit.terms)
        bits.append(Threshold(Q_NODE, i, 0, 1, terms, unit.threshold))
    for i, adviser in enumerate(net.advisers):
        bits.append(replace(_table(ADVISER, i, adviser, bits), high=1))
    experts: list[Node] = [_table(EXPERT, i, expert, bits) for i, expert in enumerate(net.experts)]
    nodes = tuple(
        dict.fromkeys(
            [*inputs, *levels, *codes, *bits, *experts, *_decision(net, net.decision, codes, experts)]
        )
    )
    return Graph(
        {"x": width or (raw.width if raw else 1)},  # a port cannot be empty
        nodes,
        {"y": Output(nodes[-1:], net.output_width)},
        dict(zip(codes, net.fields, strict=True)),
    )


@lru_cache(maxsize=4)
def loadable_graph(net: Net) -> Graph:
    """As `flatten`, but its shape and its ranges follow from the wiring alone."""
    graph, room = flatten(net), net.reloadable
    assert room
    slots = Slots([node for node in graph.nodes if isinstance(node, Input) or node in graph.codes])
    fixed, codes = list(graph.codes), list(graph.codes)
    for number in coded_fields(net):
        if isinstance(code := codes[number], Clip) and not is_slice(net, net.fields[number]):
            codes[number] = slots.window(code)
    bits: list[Node] = []
    for i, unit in enumerate(net.q_layer):
        terms = tuple(Operand(codes[term.field], term.weight, term.drop) for term in unit.terms)
        node, kind = Threshold(Q_NODE, i, 0, 1, terms, unit.threshold), kind_of(net, unit)
        if kind is UnitKind.CUT:
            code = fixed[unit.terms[0].field]
            assert isinstance(code, Clip | Logarithm)
            bits.append(slots.cut(node, code))
        else:
            bits.append(slots.add(node) if kind is UnitKind.WIRE else slots.unit(node))

    def loaded(role: Role, index: int, expert: Expert, width: int) -> Node:
        table = _table(role, index, expert, bits)
        return slots.table(table, [(bit, 0) for bit in table.reads], expert.outputs, width)

    for i, adviser in enumerate(net.advisers):
        bits.append(loaded(ADVISER, i, adviser, 1))
    experts = [loaded(EXPERT, i, expert, room.output_bits[i]) for i, expert in enumerate(net.experts)]
    for i, (bias, lowest) in enumerate(zip(net.biases, room.lowest_bias, strict=True)):
        experts.append(slots.setting(BIAS, i, room.bias_bits[i], bias - lowest))
    nodes = (*slots.nodes, *_decision(net, net.as_wired[0], codes, experts))
    inputs = graph.inputs | {SETTINGS: slots.setting_bits}
    return Graph(inputs, nodes, {"y": Output(nodes[-1:], net.output_width)}, graph.codes)


@lru_cache(maxsize=4)
def chip_graph(net: Net, scores: bool = False, raw: SampleType | None = None) -> Graph:
    """The net as its chip computes it: with the port `threshold` if it has one, and `scores` if asked."""
    graph = loadable_graph(net) if net.reloadable else flatten(net, raw)
    if port := net.threshold_type:
        graph = _with_threshold(with_margin(graph, net.grades), port)
    if not scores:
        return graph
    if isinstance(graph.y, Argmax):
        return replace(graph, outputs=graph.outputs | {"scores": Output.spanning(graph.y.reads)})
    chosen = [Equals(ONE_HOT, c, 0, 1, (Operand(graph.y),), c) for c in range(graph.y.high + 1)]
    never = [Sum.of(ONE_HOT, c, []) for c in range(len(chosen), net.n_classes)]
    return _with_output(graph, "scores", Output((*chosen, *never), 1), *chosen, *never)


def with_margin(graph: Graph, grades: Sequence[int]) -> Graph:
    """Adds the output `margin` to a graph of two classes. Without a vote, `grades` holds each cell's."""
    added: list[Node] = []
    if isinstance(last := graph.y, Argmax):
        lead = as_sum(last.reads[1]).less(as_sum(last.reads[0]))
        margin = Sum.of(SCORE, 1, lead.terms, lead.bias + last.tie_order[0])
    else:
        assert isinstance(last, Table | SparseTable)
        lowest = min(grades)
        added.append(with_outputs(last, [grade - lowest for grade in grades]))
        margin = Sum.of(SCORE, 1, [Operand(added[0])], lowest)
    return _with_output(graph, "margin", Output.spanning([margin]), *added, margin)


def _with_output(graph: Graph, name: str, output: Output, *added: Node) -> Graph:
    return replace(graph, nodes=graph.nodes + added, outputs=graph.outputs | {name: output})


def _with_threshold(graph: Graph, port: SampleType) -> Graph:
    """Class 0 scores the threshold, and class 1 the margin."""
    threshold = Input(THRESHOLD, None, port.lowest, port.highest, "threshold", 0)
    bar, [margin] = Sum.of(SCORE, 0, [Operand(threshold)]), graph.outputs["margin"].values
    y = Argmax(ARGMAX, None, 0, 1, (bar, margin), (0, 1))
    nodes = threshold, *graph.cone([*graph.codes, margin]), bar, y
    return Graph(graph.inputs | {"threshold": port.width}, nodes, {"y": Output((y,), 1)}, graph.codes)


def _code(index: int, field: Field, inputs: list[Node], types: tuple[SampleType, ...]) -> Node:
    terms = tuple(
        Operand(inputs[column], weight, types[column].point - field.shift)
        for column, weight in zip(field.columns, (1, -1), strict=False)
    )
    if field.mantissa is None:
        return Clip(FIELD, index, 0, field.max_code, terms, field.offset)
    return Logarithm(FIELD, index, 0, field.max_code, terms, field.mantissa)


def _raw_code(index: int, field: Field, sample: Node) -> Node:
    """The field's shift and offset may be huge, so they are cut down to what such samples can tell apart."""
    left, kept = max(0, field.shift), min(max(0, field.shift), field.level_bits)
    term = Operand(sample, 1 << kept, min(max(0, -field.shift), sample.width - sample.signed))
    first = (field.offset >> left) + 1  # the least sample whose code is above 0
    offset = (first << kept) - min((first << left) - field.offset, 1 << kept)
    low, high = term.extremes
    level = Clip(FIELD, index, 0, field.max_level, (term,), min(max(offset, low - field.max_level), high))
    if field.mantissa is None:
        return level
    return Logarithm(FIELD, index, 0, field.max_code, (Operand(replace(level, role=LEVEL)),), field.mantissa)


def _table(role: Role, index: int, expert: Expert, bits: list[Node]) -> Table | SparseTable:
    head = role, index, 0, max(expert.outputs), tuple(bits[unit] for unit in expert.inputs), expert.outputs
    if expert.nodes is None:
        return Table(*head)
    wants = ({bits[unit]: unit in node.high for unit in node.high + node.low} for node in expert.nodes)
    return SparseTable(*head, tuple(wants))


def _number(rule: WeightedSum, codes: list[Node], experts: list[Node]) -> list[Node]:
    terms = [Operand(codes[term.field], term.weight, term.drop) for term in rule.terms]
    total = RunningSum.of(TOTAL, None, [*terms, *map(Operand, experts, rule.weights)], rule.bias)
    # A sum that stays far from 0 is added up without its pedestal, so that its adders are short.
    span = max((total.high - total.low).bit_length(), rule.fraction)
    base = total.low >> span << span if total.width > span + 1 else 0
    total = replace(RunningSum.of(TOTAL, None, total.terms, rule.bias - base), links=rule.links)
    whole, kind = Operand(total, 1, min(rule.fraction, total.width - total.signed)), rule.type
    number = Sum.of(NUMBER, None, [whole], base >> rule.fraction)
    if kind.lowest <= number.low and number.high <= kind.highest:
        return [total, number]
    saturated = Clip(SATURATED, None, 0, kind.highest - kind.lowest, (whole,), kind.lowest - number.bias)
    return [total, saturated, Sum.of(NUMBER, None, [Operand(saturated)], kind.lowest)]


def _decision(
    net: Net, rule: Direct | Vote | BossTable | WeightedSum, codes: list[Node], experts: list[Node]
) -> list[Node]:
    """The nodes after the experts. The last gives y."""
    match rule:
        case Direct():
            return []
        case BossTable():
            return [Table(BOSS, None, 0, net.n_classes - 1, tuple(experts), rule.classes)]
        case Vote():
            votes: list[list[Operand]] = [[] for _ in rule.bias]
            for ballot in rule.ballots:
                votes[ballot.target].append(Operand(experts[ballot.expert], ballot.weight))
            scores = tuple(Sum.of(SCORE, c, terms, rule.bias[c]) for c, terms in enumerate(votes))
            return [*scores, Argmax(ARGMAX, None, 0, net.n_classes - 1, scores, rule.tie_order)]
        case WeightedSum():
            return _number(rule, codes, experts)
        case _:
            assert_never(rule)
