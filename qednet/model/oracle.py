"""The plain interpreter that defines what a net computes. Everything else must equal it bit for bit."""

import numpy as np

from qednet._support.errors import QedError
from qednet.model.fields import Field
from qednet.model.net import BossTable, Direct, Expert, Net, Vote, WeightedSum
from qednet.model.samples import SampleType


def refuse_missing(values: np.ndarray, column: int) -> None:
    if (missing := np.isnan(values)).any():
        raise QedError(f"row {missing.argmax() + 1}, column {column + 1} is missing (NaN)")


def _floored(values: np.ndarray, shift: int, lowest: int, highest: int, column: int) -> np.ndarray:
    """clip(floor(values * 2**shift), lowest, highest), exactly."""
    if values.dtype.kind in "iu" and values.size and max(-int(values.min()), int(values.max())) > 2**53:
        exact = values.astype(object)
        return np.clip(exact << shift if shift >= 0 else exact >> -shift, lowest, highest).astype(np.int64)
    reals = values.astype(np.float64)
    refuse_missing(reals, column)
    with np.errstate(over="ignore", under="ignore"):
        scaled = np.floor(np.ldexp(reals, shift))
    # A tiny negative value can underflow to zero, but its floor is still -1.
    scaled[(reals < 0) & (scaled == 0)] = -1
    return scaled.clip(-1.5 * 2**62, 1.5 * 2**62).astype(np.int64).clip(lowest, highest)


def encode_column(values: np.ndarray, field: Field) -> np.ndarray:
    """The exact codes of one column of numbers, in a field that is no difference."""
    assert field.minus is None
    floored = _floored(values, field.shift, field.offset, field.offset + field.max_level, field.column)
    return _code_of_level(floored, field)


def _code_of_level(level: np.ndarray, field: Field) -> np.ndarray:
    level = (level - field.offset).clip(0, field.max_level)
    if field.mantissa is None:
        return level
    dropped = (np.frexp(level)[1].astype(np.int64) - field.mantissa - 1).clip(0)
    return (dropped << field.mantissa) + (level >> dropped)


def sample_column(rows: np.ndarray, types: tuple[SampleType, ...], column: int) -> np.ndarray:
    """One column of numeric rows, as the chip receives it."""
    sample = types[column]
    return _floored(rows[:, column], sample.point, sample.lowest, sample.highest, column)


def _code_of_samples(field: Field, types: tuple[SampleType, ...], samples: list[np.ndarray]) -> np.ndarray:
    """`samples` holds those of each of the field's columns."""
    level, *others = (s >> types[c].point - field.shift for s, c in zip(samples, field.columns, strict=True))
    return _code_of_level(level - sum(others), field)


def encode(fields: tuple[Field, ...], rows: np.ndarray, types: tuple[SampleType, ...] = ()) -> np.ndarray:
    """Codes (rows, fields) of numeric rows (rows, columns). Only differences need `types`."""
    codes = np.empty((len(rows), len(fields)), np.int64, order="F")
    for i, field in enumerate(fields):
        if types:
            codes[:, i] = _code_of_samples(
                field, types, [sample_column(rows, types, c) for c in field.columns]
            )
        else:
            codes[:, i] = encode_column(rows[:, field.column], field)
    return codes


def codes_of(net: Net, rows: np.ndarray) -> np.ndarray:
    """The net's codes (rows, fields) of numeric rows."""
    return encode(net.fields, rows, net.samples)


def port_values(net: Net, rows: np.ndarray) -> np.ndarray:
    """What the input port holds (rows, values) for numeric rows: samples, or else codes."""
    if not net.samples:
        return encode(net.fields, rows)
    return np.column_stack([sample_column(rows, net.samples, c) for c in range(len(net.samples))])


def codes_at_port(net: Net, values: np.ndarray) -> np.ndarray:
    """The codes (rows, fields) that these values of the input port give."""
    if not net.samples:
        return values
    codes = np.empty((len(values), len(net.fields)), np.int64, order="F")
    for i, field in enumerate(net.fields):
        codes[:, i] = _code_of_samples(field, net.samples, [values[:, c] for c in field.columns])
    return codes


def pack(net: Net, values: np.ndarray) -> list[int]:
    """The input port as one number, for each row of its values."""
    words = np.zeros(len(values), object)
    for i, (value, lsb) in enumerate(zip(net.port_types, net.port_lsbs, strict=True)):
        words += values[:, i].astype(object) % (1 << value.width) << lsb
    return words.tolist()


def q_sums(net: Net, codes: np.ndarray) -> np.ndarray:
    """The weighted sums (rows, units)."""
    sums = np.zeros((len(codes), len(net.q_layer)), np.int64, order="F")
    for i, unit in enumerate(net.q_layer):
        for term in unit.terms:
            sums[:, i] += term.weight * (codes[:, term.field].astype(np.int64) >> term.drop)
    return sums


def q_bits(net: Net, codes: np.ndarray) -> np.ndarray:
    return q_sums(net, codes) >= np.array([unit.threshold for unit in net.q_layer], np.int64)


def fired_node(expert: Expert, bits: np.ndarray) -> np.ndarray:
    """For each row of Q bits, the index into the expert's outputs."""
    if expert.nodes is None:
        return bits[:, list(expert.inputs)] @ (1 << np.arange(len(expert.inputs)))
    fired = np.full(len(bits), len(expert.nodes))
    for j, node in enumerate(expert.nodes):
        fired[bits[:, list(node.high)].all(axis=1) & ~bits[:, list(node.low)].any(axis=1)] = j
    return fired


def advised_bits(net: Net, codes: np.ndarray) -> np.ndarray:
    """What experts read: the Q bits, and then the output of each adviser."""
    bits = np.zeros((len(codes), len(net.q_layer) + len(net.advisers)), bool, order="F")
    bits[:, : len(net.q_layer)] = q_bits(net, codes)
    for bit, adviser in enumerate(net.advisers, len(net.q_layer)):
        bits[:, bit] = np.take(adviser.outputs, fired_node(adviser, bits))
    return bits


def expert_outputs(net: Net, codes: np.ndarray) -> np.ndarray:
    """The outputs (rows, experts)."""
    bits = advised_bits(net, codes)
    outputs = np.empty((len(codes), len(net.experts)), np.int64, order="F")
    for i, expert in enumerate(net.experts):
        outputs[:, i] = np.take(expert.outputs, fired_node(expert, bits))
    return outputs


def deciding_cells(net: Net, codes: np.ndarray) -> np.ndarray:
    """Each row's place in the table that names its class. A vote has no such table."""
    if isinstance(net.decision, Direct):
        return fired_node(net.experts[0], q_bits(net, codes))
    assert isinstance(net.decision, BossTable)
    return expert_outputs(net, codes) @ np.cumprod([1, *net.radices])[:-1]


def scores(net: Net, codes: np.ndarray) -> np.ndarray:
    """Class scores (rows, classes): summed votes, or else 1 for the chosen class and 0 for the others."""
    if not isinstance(net.decision, Vote):
        return np.eye(net.n_classes, dtype=np.int64)[classify(net, codes)]
    outputs = expert_outputs(net, codes)
    totals = np.tile(np.array(net.decision.bias, np.int64), (len(codes), 1))
    for ballot in net.decision.ballots:
        totals[:, ballot.target] += ballot.weight * outputs[:, ballot.expert]
    return totals


def margins(net: Net, codes: np.ndarray) -> np.ndarray:
    """The margin of each row, for a two-class vote or a net with grades. Class 1 wins where it is above 0."""
    if not isinstance(net.decision, Vote):
        return np.take(net.grades, deciding_cells(net, codes))
    totals = scores(net, codes)
    return totals[:, 1] - totals[:, 0] + (net.decision.tie_order[0] == 1)


def weighted_sums(net: Net, codes: np.ndarray) -> np.ndarray:
    """For a net that gives a number, each row's sum before it is shifted and saturated."""
    rule = net.decision
    assert isinstance(rule, WeightedSum)
    total = rule.bias + expert_outputs(net, codes) @ np.array(rule.weights, np.int64)
    for term in rule.terms:
        total += term.weight * (codes[:, term.field].astype(np.int64) >> term.drop)
    return total


def classify(net: Net, codes: np.ndarray) -> np.ndarray:
    """y for each row of codes: the index of its class, or its number in steps of the output type."""
    rule = net.decision
    if isinstance(rule, WeightedSum):
        return (weighted_sums(net, codes) >> rule.fraction).clip(rule.type.lowest, rule.type.highest)
    if isinstance(rule, Vote):
        order = np.array(rule.tie_order)
        return order[scores(net, codes)[:, order].argmax(axis=1)]
    table = net.experts[0].outputs if isinstance(rule, Direct) else rule.classes
    return np.take(table, deciding_cells(net, codes))


def predict(net: Net, rows: np.ndarray) -> np.ndarray:
    """y for each numeric row."""
    return classify(net, codes_of(net, rows))
