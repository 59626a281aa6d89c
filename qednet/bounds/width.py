"""How wide a Q-layer a number of rows supports. All of it is estimate, not guarantee."""

from dataclasses import dataclass, replace
from math import ceil, exp, log

import numpy as np

from qednet.bounds.capacity import Shape, reachable_cells
from qednet.bounds.planning import Goal, all_plans
from qednet.bounds.ranges import MAX_COUNTED_ROWS, MAX_DENSE_WIDTH, check, check_whole

ASSUMPTION = (
    "occupancy takes all cells as equally likely; Hughes's accuracy is a mean over all two-class problems, "
    "with half of the rows in each class"
)
_SMOOTH_ROWS_A_CELL = 10_000


@dataclass(frozen=True)
class Occupancy:
    """The rows that it takes to fill the cells of a Q-layer."""

    q_nodes: int
    cells: int
    rows_at_random: int  # m 2^m
    n: int  # M ln(M / delta): a cell is left empty with probability at most delta
    hughes_limit: float


@dataclass(frozen=True)
class WidthAdvice:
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


def occupancy(q_nodes: int, features: int | None, delta: float) -> Occupancy:
    check_whole("q_nodes", q_nodes, 1, MAX_DENSE_WIDTH)
    check(features=features, delta=delta)
    cells = reachable_cells(q_nodes, features or q_nodes)
    rows = ceil(cells * (log(cells) - log(delta)))
    return Occupancy(q_nodes, cells, q_nodes * cells, rows, hughes_accuracy(cells))


def chance_all_filled(cells: int, samples: int) -> float:
    """exp(-exp(-a)), where there are M (ln M + a) rows."""
    return exp(-exp(log(cells) - samples / cells)) if samples >= cells else 0.0


def advise_width(samples: int, features: int | None, bits: int, classes: int, goal: Goal) -> WidthAdvice:
    """The bounds that count weights need `features`. `goal` holds the precision and confidence to meet."""
    check_whole("samples", samples, 1, MAX_COUNTED_ROWS)
    shape = Shape(1, 1 if features is None else features, bits, classes)

    def rows_needed(q_nodes: int) -> dict[str, int]:
        plans = all_plans(replace(shape, q_nodes=q_nodes), None, goal)
        filled = occupancy(q_nodes, None, plans[0].delta)
        rules = {
            "one_row_a_cell": filled.cells + 1,
            "random_rows": filled.rows_at_random,
            "no_empty_cell": filled.n,
        }
        return rules | {plan.bound: plan.n for plan in plans if features or plan.bound == "cluster"}

    widths = range(1, samples.bit_length() + 1)
    needs = [rows_needed(q_nodes) for q_nodes in widths]
    largest = {rule: sum(need[rule] <= samples for need in needs) for rule in needs[0]}
    curve = {q_nodes: hughes_accuracy(2**q_nodes, samples // 2) for q_nodes in widths}
    return WidthAdvice(largest | {"hughes_peak": max(curve, key=curve.__getitem__)}, curve)
