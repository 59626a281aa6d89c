"""Chooses the inputs most likely to show a difference between the hardware and the model."""

import numpy as np

from qednet.hdl.samples import SampleFormat, first_sample
from qednet.model import Direct, Net, Unit, Vote, oracle

EXHAUSTIVE_BITS = 12
REAL_ROWS = 500
RANDOM_ROWS = 100
# Caps on the rows that a search tries, and on the numbers that it holds for them.
_SEARCH_ROWS = 20_000
_SEARCH_VALUES = 4_000_000
_TRIES_AN_EDGE = 64


def telling_codes(net: Net, real: np.ndarray | None = None) -> np.ndarray:
    """Codes (rows, fields): real rows, then every input if there are few, or else the telling ones."""
    rng = np.random.default_rng(0)
    top = np.array([field.max_code for field in net.fields], np.int64)
    real = np.empty((0, len(top)), np.int64) if real is None else real
    shown = _spread(real, REAL_ROWS)
    if net.input_width <= EXHAUSTIVE_BITS:
        words = np.arange(np.prod(top + 1))[:, None]
        return np.vstack([shown, words >> np.array(net.field_lsbs, np.int64) & top])
    size = int(np.clip(_SEARCH_VALUES // (len(top) + len(net.q_layer)), RANDOM_ROWS, _SEARCH_ROWS))
    noise = rng.integers(top + 1, size=(size, len(top)))
    # Real rows lie near the class boundaries more often than noise does, so they come first.
    pool = np.vstack([_spread(real, size), noise])
    tries = int(np.clip(size // max(1, len(net.q_layer)), 1, _TRIES_AN_EDGE))
    return np.vstack(
        [
            shown,
            noise[:RANDOM_ROWS],
            [top * 0, top],
            *(_extremes(net, unit, pool[rng.integers(len(pool))]) for unit in net.q_layer),
            _edges(net, pool[rng.integers(len(pool), size=(len(net.q_layer), tries))]),
            _cell_visitors(net, pool),
        ]
    )


def _spread(rows: np.ndarray, most: int) -> np.ndarray:
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows)), dtype=int)].astype(np.int64)


def _extremes(net: Net, unit: Unit, base: np.ndarray) -> np.ndarray:
    """The rows of least and of greatest sum."""
    rows = np.array([base, base])
    for term in unit.terms:
        top = net.fields[term.field].max_code
        rows[:, term.field] = (0, top) if term.weight > 0 else (top, 0)
    return rows


def _edges(net: Net, bases: np.ndarray) -> np.ndarray:
    """For each unit, rows with sums of t - 1, t and t + 1, or as near as can be found.

    Each of `bases` (units, tries, fields) is a place to start. The best of the tries is one where the step
    from t - 1 to t changes the class, so that a fault in the unit shows at the port.
    """
    units, tries, n_fields = bases.shape
    rows = np.stack([bases] * 3, axis=2)
    misses = np.zeros((units, tries), np.int64)
    for i, unit in enumerate(net.q_layer):
        for j, side in enumerate((-1, 1, 1)):
            misses[i] += _steer(net, unit, rows[i, :, j], unit.threshold - 1 + j, side)
    classes = oracle.classify(net, rows[:, :, :2].reshape(-1, n_fields)).reshape(units, tries, 2)
    best = np.argmin(2 * misses + (classes[..., 0] == classes[..., 1]), axis=1)
    return rows[np.arange(units), best].reshape(-1, n_fields)


def _steer(net: Net, unit: Unit, rows: np.ndarray, target: int, side: int) -> np.ndarray:
    """Moves the rows' sums to the target, erring above it if `side` is 1. Returns by how much each misses."""
    gap = np.full(len(rows), target)
    for term in unit.terms:
        gap -= term.weight * (rows[:, term.field] >> term.drop)
    for term in sorted(unit.terms, key=lambda term: -abs(term.weight)):
        wanted = -side * np.sign(term.weight) * (-side * gap // abs(term.weight))
        value = rows[:, term.field] >> term.drop
        step = (value + wanted).clip(0, net.fields[term.field].max_code >> term.drop) - value
        rows[:, term.field] += step << term.drop
        gap -= term.weight * step
    return abs(gap)


def _cell_visitors(net: Net, pool: np.ndarray) -> np.ndarray:
    """Rows of the pool that between them reach each cell that it reaches, and each extreme of a score."""
    chosen = []
    if isinstance(net.decision, Vote):
        scores = oracle.scores(net, pool)
        chosen += [scores.argmin(axis=0), scores.argmax(axis=0)]
        # One expert's vote shows at the port only in a close race, so the closest come first.
        order = np.argsort(np.ptp(np.sort(scores)[:, -2:], axis=1), kind="stable")
    else:
        order = np.arange(len(pool))
    bits = oracle.q_bits(net, pool[order])
    cells = [oracle.fired_node(expert, bits) for expert in net.experts]
    if not isinstance(net.decision, Vote | Direct):
        cells.append(oracle.deciding_cells(net, pool))
    chosen += [order[np.unique(cell, return_index=True)[1]] for cell in cells]
    return pool[np.unique(np.concatenate(chosen))]


def telling_samples(net: Net, codes: np.ndarray, samples: SampleFormat) -> np.ndarray:
    """Samples (rows, fields) that give these codes where any can, and others around each field's limits."""
    rng = np.random.default_rng(0)
    rows = np.empty((len(codes) + RANDOM_ROWS, len(net.fields)), np.int64)
    for i, field in enumerate(net.fields):
        distinct, which = np.unique(codes[:, i], return_inverse=True)
        first = np.array([samples.clip(first_sample(field, code)) for code in distinct.tolist()])
        last = np.array([samples.clip(first_sample(field, code + 1) - 1) for code in distinct.tolist()])
        rows[: len(codes), i] = np.where(rng.random(len(codes)) < 0.5, first[which], last[which])
        limits = [first_sample(field, code) + d for code in (0, field.max_code + 1) for d in (-1, 0)]
        rim = [samples.clip(sample) for sample in (*limits, samples.lowest, samples.highest, -1, 0)]
        rows[len(codes) :, i] = rng.permutation(np.resize(rim, RANDOM_ROWS))
    return rows
