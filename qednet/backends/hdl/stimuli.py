"""Chooses the inputs most likely to show a difference between the hardware and the model."""

from collections.abc import Iterator

import numpy as np

from qednet.model import BossTable, Direct, Net, SampleType, WeightedSum, oracle
from qednet.model.flatten import flatten
from qednet.model.graph import Argmax, Clip, Graph, Input, Logarithm, Node, Threshold

EXHAUSTIVE_BITS = 12
REAL_ROWS = 500
RANDOM_ROWS = 100
# Caps on the rows that a search tries, and on the numbers that it holds for them.
_SEARCH_ROWS = 20_000
_SEARCH_VALUES = 4_000_000
_TRIES_AN_EDGE = 64
_EXHAUSTIVE_THRESHOLD_BITS = 13


def telling_values(net: Net, real: np.ndarray | None = None, raw: SampleType | None = None) -> np.ndarray:
    """Values of the input port: real rows, then every input if there are few, or else the telling ones.

    `real` holds values of the net's own port. With `raw`, those are codes, and the result is samples.
    """
    rng = np.random.default_rng(0)
    lows, highs = _limits(net.port_types)
    real = np.empty((0, len(lows)), np.int64) if real is None else real
    shown = _spread(real, REAL_ROWS)
    if net.input_width <= EXHAUSTIVE_BITS:
        words = np.arange(np.prod(highs - lows + 1))[:, None]
        values = (words >> np.array(net.port_lsbs, np.int64) & highs - lows) + lows
    else:
        values = _telling_codes(net, oracle.codes_at_port(net, real), rng)
        if net.samples:
            values = _telling_samples(flatten(net), net.samples, values, real, rng)
    values = np.vstack([shown, values])
    return _telling_samples(flatten(net, raw), (raw,) * len(lows), values, real[:0], rng) if raw else values


def _limits(types: tuple[SampleType, ...]) -> tuple[np.ndarray, np.ndarray]:
    return np.array([t.lowest for t in types], np.int64), np.array([t.highest for t in types], np.int64)


def _telling_samples(
    graph: Graph, types: tuple[SampleType, ...], codes: np.ndarray, real: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Noise, the limits of each type, and samples that give these codes."""
    lows, highs = _limits(types)
    noise = rng.integers(lows, highs + 1, size=(RANDOM_ROWS, len(lows)))
    rims = np.array([lows, highs, highs * 0, lows.clip(-1)])
    rims = np.take_along_axis(rims, rng.integers(len(rims), size=noise.shape), axis=0)
    bases = (real if len(real) else noise)[rng.integers(len(real) or len(noise), size=len(codes))]
    return np.vstack([noise, lows, highs, rims, _samples_for(graph, codes, bases, rng)])


def _telling_codes(net: Net, real: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    graph = flatten(net)
    top, units = np.array([code.high for code in graph.codes], np.int64), _units(net)
    places = {code: i for i, code in enumerate(graph.codes)}
    size = int(np.clip(_SEARCH_VALUES // max(1, len(top) + len(units)), RANDOM_ROWS, _SEARCH_ROWS))
    noise = rng.integers(top + 1, size=(size, len(top)))
    # Real rows lie near the class boundaries more often than noise does, so they come first.
    pool = np.vstack([_spread(real, size), noise])
    tries = int(np.clip(size // max(1, len(units)), 1, _TRIES_AN_EDGE))
    return np.vstack(
        [
            noise[:RANDOM_ROWS],
            [top * 0, top],
            *(_extremes(unit, places, pool[rng.integers(len(pool))]) for unit in units),
            _edges(net, places, pool[rng.integers(len(pool), size=(len(units), tries))]),
            _cell_visitors(net, pool),
            *_sum_extremes(net, pool),
        ]
    )


def _samples_for(graph: Graph, codes: np.ndarray, bases: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Moves the samples `bases` to the first or last that give these codes, or just past a code's range.

    Where codes share a column they cannot all be met, so each takes its turn at having the last word.
    """
    rows, nodes = bases.copy(), list(graph.codes)
    for part in np.array_split(rng.permutation(len(rows)), 8):
        for place in rng.permutation(len(nodes)):
            code, wanted = nodes[place], codes[part, place]
            if isinstance(code, Logarithm) and isinstance(level := code.reads[0], Clip):
                code, wanted = (
                    level,
                    np.array([min(code.first_level(c), level.high) for c in wanted.tolist()]),
                )
            if not (isinstance(code, Clip | Logarithm) and all(isinstance(n, Input) for n in code.reads)):
                continue  # it is left to the random rows
            (source, weight, drop), *subtracted = code.terms
            is_last = rng.integers(2, size=len(part))
            distinct, which = np.unique(wanted + is_last, return_inverse=True)
            levels = np.array([min(code.first_level(c), 2**60) for c in distinct.tolist()], np.int64)[which]
            for minus in subtracted:
                levels += rows[part, minus.source.index] >> minus.drop
            beyond = np.select([wanted == 0, wanted == code.high], [-1, 1])
            levels = (-(-levels // weight)).clip(source.low - 1 >> drop, (source.high >> drop) + 2)
            samples = (levels << drop) - is_last + beyond * (rng.random(len(part)) < 0.5)
            rows[part, source.index] = samples.clip(source.low, source.high)
    return rows


def _units(net: Net) -> list[Threshold]:
    return [node for node in flatten(net).nodes if isinstance(node, Threshold)]


def _spread(rows: np.ndarray, most: int) -> np.ndarray:
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows)), dtype=int)].astype(np.int64)


def _extremes(unit: Threshold, places: dict[Node, int], base: np.ndarray) -> np.ndarray:
    """The rows of least and of greatest sum."""
    rows = np.array([base, base])
    for term in unit.terms:
        top = term.source.high
        rows[:, places[term.source]] = (0, top) if term.weight > 0 else (top, 0)
    return rows


def _edges(net: Net, places: dict[Node, int], bases: np.ndarray) -> np.ndarray:
    """For each unit, rows with sums of t - 1, t and t + 1, or as near as can be found.

    Each of `bases` (units, tries, fields) is a place to start. The best of the tries is one where the step
    from t - 1 to t changes the class, so that a fault in the unit shows at the port.
    """
    units, tries, n_fields = bases.shape
    rows = np.stack([bases] * 3, axis=2)
    misses = np.zeros((units, tries), np.int64)
    for i, unit in enumerate(_units(net)):
        for j, side in enumerate((-1, 1, 1)):
            misses[i] += _steer(unit, places, rows[i, :, j], unit.threshold - 1 + j, side)
    classes = oracle.classify(net, rows[:, :, :2].reshape(-1, n_fields)).reshape(units, tries, 2)
    best = np.argmin(2 * misses + (classes[..., 0] == classes[..., 1]), axis=1)
    return rows[np.arange(units), best].reshape(-1, n_fields)


def _steer(unit: Threshold, places: dict[Node, int], rows: np.ndarray, target: int, side: int) -> np.ndarray:
    """Moves the rows' sums to the target, erring above it if `side` is 1. Returns by how much each misses."""
    gap = np.full(len(rows), target)
    for term in unit.terms:
        gap -= term.weight * (rows[:, places[term.source]] >> term.drop)
    for term in sorted(unit.terms, key=lambda term: -abs(term.weight)):
        wanted = -side * np.sign(term.weight) * (-side * gap // abs(term.weight))
        value = rows[:, places[term.source]] >> term.drop
        step = (value + wanted).clip(0, term.source.high >> term.drop) - value
        rows[:, places[term.source]] += step << term.drop
        gap -= term.weight * step
    return abs(gap)


def _cell_visitors(net: Net, pool: np.ndarray) -> np.ndarray:
    """Rows of the pool that between them reach each cell that it reaches, and each extreme of a score."""
    graph, chosen = flatten(net), [np.empty(0, np.int64)]
    if isinstance(graph.y, Argmax):
        scores = oracle.scores(net, pool)
        chosen += [scores.argmin(axis=0), scores.argmax(axis=0)]
        # One expert's vote shows at the port only in a close race, so the closest come first.
        order = np.argsort(np.ptp(np.sort(scores)[:, -2:], axis=1), kind="stable")
    else:
        order = np.arange(len(pool))
    bits = oracle.advised_bits(net, pool[order])
    cells = [oracle.fired_node(expert, bits) for expert in net.tables]
    if isinstance(net.decision, Direct | BossTable):
        cells.append(oracle.deciding_cells(net, pool))
    chosen += [order[np.unique(cell, return_index=True)[1]] for cell in cells]
    return pool[np.unique(np.concatenate(chosen))]


def _sum_extremes(net: Net, pool: np.ndarray) -> Iterator[np.ndarray]:
    """Rows of the pool whose sums are the least, the greatest, and on each side of where y saturates."""
    if isinstance(rule := net.decision, WeightedSum):
        sums = oracle.weighted_sums(net, pool)
        order = np.argsort(sums, kind="stable")
        ends = np.searchsorted(sums[order] >> rule.fraction, [rule.type.lowest, rule.type.highest + 1])
        yield pool[np.take(order, [0, len(order), *ends, *ends - 1], mode="clip")]


def telling_thresholds(rows: np.ndarray, margins: np.ndarray, port: SampleType) -> np.ndarray:
    """Adds the column `threshold`: each row on both sides of its own margin, then every value of the port.

    Each value meets the rows whose margins are nearest to it. Of a very wide port, only a spread is taken.
    """
    values = np.arange(port.lowest, port.highest + 1, 1 << max(0, port.width - _EXHAUSTIVE_THRESHOLD_BITS))
    order = np.argsort(margins, kind="stable")
    above = np.searchsorted(margins[order], values, side="right")
    nearest = np.take(order, np.column_stack([above - 1, above]).ravel(), mode="clip")
    thresholds = np.append(np.column_stack([margins - 1, margins]), values.repeat(2))
    return np.column_stack([rows[np.append(np.arange(len(rows)).repeat(2), nearest)], thresholds])
