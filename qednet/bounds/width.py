"""How wide a Q-layer a number of rows supports. All of it is estimate, not guarantee."""

from dataclasses import dataclass
from math import ceil, exp, log

import numpy as np

from qednet._support.errors import require
from qednet._support.wording import arg
from qednet.bounds.capacity import Shape, reachable_cells
from qednet.bounds.planning import DEFAULT_DELTA, DEFAULT_EPSILON, all_plans
from qednet.bounds.ranges import MAX_COUNTED_ROWS, MAX_DENSE_WIDTH, check, check_whole

_SMOOTH_ROWS_A_CELL = 10_000


@dataclass(frozen=True)
class Occupancy:
    """The rows that it takes to fill the M cells of a Q-layer."""

    q_nodes: int
    cells: int
    rows_at_random: int  # m M
    n: int  # M ln(M / delta), which leaves a cell empty with probability at most delta
    delta: float
    hughes_limit: float
    chance_all_filled: float | None  # with the rows at hand


@dataclass(frozen=True)
class Advice:
    samples: int
    epsilon: float
    delta: float
    largest_q_nodes: dict[str, int]  # by each rule; 0 if even one unit is too many
    hughes_curve: dict[int, float]  # mean accuracy by width


def hughes_accuracy(cells: int, rows_per_class: int | None = None) -> float:
    """Hughes's mean accuracy of majority rule over random two-class problems; by default with endless rows.

    >>> round(hughes_accuracy(8, 50), 4)
    0.7161
    """
    check(cells=cells)
    if rows_per_class is None:
        return (3 * cells - 2) / (4 * cells - 2)
    check_whole("samples", rows_per_class, 0, MAX_COUNTED_ROWS)
    rows, size = rows_per_class, float(cells)
    if cells == 1:
        return 0.5
    # With S(t) = P(a cell holds t or more rows of a class), E[max of two] is 2 n / M - sum of S(t)^2.
    if rows > _SMOOTH_ROWS_A_CELL * size:
        squares = (rows + size / 2) / (2 * size - 1) - 0.5
    else:
        taken = np.arange(min(rows, ceil(40 * (1 + rows / size))), dtype=float)
        squares = float(np.sum(np.cumprod((rows - taken) / (rows + size - 1 - taken)) ** 2))
    return size / 2 * (2 * rows / size - squares + 1) / (rows + size)


def study_width(
    q_nodes: int | None,
    samples: int | None,
    features: int | None = None,
    bits: int = 4,
    classes: int = 2,
    epsilon: float | None = None,
    delta: float | None = None,
) -> tuple[Occupancy | None, Advice | None]:
    """The rows that a given width needs, and the width that given rows support."""
    require(q_nodes is not None or samples is not None, f"give {arg('q_nodes')}, {arg('samples')} or both")
    check(features=features, bits=bits, classes=classes, epsilon=epsilon, delta=delta)
    epsilon, delta = epsilon or DEFAULT_EPSILON, delta or DEFAULT_DELTA
    advice = None if samples is None else _advise(samples, features, bits, classes, epsilon, delta)
    return None if q_nodes is None else _occupancy(q_nodes, features, delta, samples), advice


def _occupancy(q_nodes: int, features: int | None, delta: float, samples: int | None = None) -> Occupancy:
    check_whole("q_nodes", q_nodes, 1, MAX_DENSE_WIDTH)
    cells = reachable_cells(q_nodes, features or q_nodes)
    chance = None
    if samples is not None:
        chance = exp(-exp(log(cells) - samples / cells)) if samples >= cells else 0.0
    rows = ceil(cells * (log(cells) - log(delta)))
    return Occupancy(q_nodes, cells, q_nodes * cells, rows, delta, hughes_accuracy(cells), chance)


def _advise(
    samples: int, features: int | None, bits: int, classes: int, epsilon: float, delta: float
) -> Advice:
    """Takes all 2^m cells as reachable. The bounds that count weights are left out without `features`."""
    check_whole("samples", samples, 1, MAX_COUNTED_ROWS)

    def rows_needed(q_nodes: int) -> dict[str, int]:
        filled = _occupancy(q_nodes, None, delta)
        plans = all_plans(Shape(q_nodes, features or 1, bits, classes), epsilon=epsilon, delta=delta)
        return {
            "one_row_a_cell": filled.cells + 1,
            "random_rows": filled.rows_at_random,
            "no_empty_cell": filled.n,
        } | {plan.bound: plan.n for plan in plans if features or plan.bound == "cluster"}

    widths = range(1, samples.bit_length() + 1)
    needs = [rows_needed(q_nodes) for q_nodes in widths]
    largest = {rule: sum(need[rule] <= samples for need in needs) for rule in needs[0]}
    curve = {q_nodes: hughes_accuracy(2**q_nodes, samples // 2) for q_nodes in widths}
    largest["hughes_peak"] = max(curve, key=curve.__getitem__)
    return Advice(samples, epsilon, delta, largest, curve)
