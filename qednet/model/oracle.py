"""The plain interpreter that defines what a net computes. Everything else must equal it bit for bit."""

import numpy as np

from qednet.errors import QedError
from qednet.model.net import BossTable, Direct, Expert, Field, Net, Vote


def encode_column(values: np.ndarray, field: Field) -> np.ndarray:
    """The exact codes of one column of numbers."""
    if values.dtype.kind in "iu" and values.size and max(-int(values.min()), int(values.max())) > 2**53:
        exact = values.astype(object)
        scaled = exact << field.shift if field.shift >= 0 else exact >> -field.shift
        return np.clip(scaled - field.offset, 0, field.max_code).astype(np.int64)
    reals = values.astype(np.float64)
    if (missing := np.isnan(reals)).any():
        raise QedError(f"row {missing.argmax() + 1}, column {field.column + 1} is missing (NaN)")
    with np.errstate(over="ignore", under="ignore"):
        scaled = np.floor(np.ldexp(reals, field.shift))
    # A tiny negative value can underflow to zero, but its floor is still -1.
    scaled[(reals < 0) & (scaled == 0)] = -1
    whole = scaled.clip(-1.5 * 2**62, 1.5 * 2**62).astype(np.int64)
    return whole.clip(field.offset, field.offset + field.max_code) - field.offset


def encode(fields: tuple[Field, ...], rows: np.ndarray) -> np.ndarray:
    """Codes (rows, fields) of numeric rows (rows, columns)."""
    codes = np.empty((len(rows), len(fields)), np.int64, order="F")
    for i, field in enumerate(fields):
        codes[:, i] = encode_column(rows[:, field.column], field)
    return codes


def pack(net: Net, codes: np.ndarray) -> list[int]:
    """The value of the port x for each row of codes."""
    words = np.zeros(len(codes), object)
    for i, lsb in enumerate(net.field_lsbs):
        words += codes[:, i].astype(object) << lsb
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


def expert_outputs(net: Net, codes: np.ndarray) -> np.ndarray:
    """The outputs (rows, experts)."""
    bits = q_bits(net, codes)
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


def classify(net: Net, codes: np.ndarray) -> np.ndarray:
    """The class index of each row of codes."""
    rule = net.decision
    if isinstance(rule, Vote):
        order = np.array(rule.tie_order)
        return order[scores(net, codes)[:, order].argmax(axis=1)]
    table = net.experts[0].outputs if isinstance(rule, Direct) else rule.classes
    return np.take(table, deciding_cells(net, codes))


def predict(net: Net, rows: np.ndarray) -> np.ndarray:
    """The class index of each numeric row."""
    return classify(net, encode(net.fields, rows))
