"""Holds a single net to a false-positive rate.

The rows that it learned from lay out a path of ever stricter nets, and the reserve only says how far along it
to go. A step gives up the cells of lowest odds, or else moves the planes into the positive cells. Without
such moves, one large cell with a few false positives too many would cost most of the recall.
"""

from dataclasses import replace

import numpy as np

from qednet.learn.losses.reserve import Reserve
from qednet.learn.majority import cells_of, count_cells
from qednet.learn.single.rounding import IntegerPlane
from qednet.learn.single.whitened import WhitenedRows
from qednet.model.probability import borrowed_counts

# How far the planes may move, and how near one a row must be to show which way. Both are in logits.
MOVES = np.append(0, np.geomspace(0.1, 30, 32))
NEAR = 3.0
SURVEYED_ROWS = 50_000
DROPPED_SHARE = 0.02  # of the remaining cells in one step, where they are many


def operating_point(
    layer: list[IntegerPlane], counts: np.ndarray, data: WhitenedRows, reserve: Reserve
) -> tuple[list[IntegerPlane], np.ndarray, float]:
    """The layer, each cell's class, and the odds to beat. `counts` are the learned rows by cell and class."""
    negative, positive = (counts + borrowed_counts(counts, (2,) * len(layer))).T
    odds = positive / negative
    # A cell of negatives alone would spend false positives and gain nothing.
    useful = (counts[:, 0] == 0) | (counts[:, 1] > 0)
    order = np.lexsort((-odds, ~useful))
    ranks = order.argsort()
    aimed = min(useful.sum(), _cells_nearest(reserve.aim, counts[order, 0]))

    surveyed = data.take(np.arange(min(len(data.y), SURVEYED_ROWS)))
    inward = _inward(layer, ranks < aimed, surveyed)
    layers = [
        [replace(plane, bias=plane.bias + move * way) for plane, way in zip(layer, inward, strict=True)]
        for move in MOVES
    ]
    passed = [
        count_cells(ranks[cells], surveyed.y, len(ranks), 2, surveyed.weights).cumsum(axis=0)
        for cells in _cells(layers, data, surveyed.codes)
    ]
    path = _path(passed, int(useful.sum()), int(aimed))

    # Scoring each row by the last step that it passes makes the steps nested, as an order statistic needs.
    reserved_ranks = [ranks[cells] for cells in _cells(layers, data, data.codes_of(reserve.rows))]
    last_passed = np.full(len(reserve.rows), -1)
    for step, (move, kept) in enumerate(path):
        last_passed[reserved_ranks[move] < kept] = step
    move, kept = path[int(reserve.highest_allowed(last_passed)) + 1]
    least_odds = float(odds[order[min(kept, len(order) - 1)]])
    return layers[move if kept else 0], (ranks < kept).astype(np.int64), least_odds


def _cells_nearest(fpr: float, negatives: np.ndarray) -> int:
    """How many of these cells come nearest to the rate, as a ratio. `negatives` has a count for each."""
    rates = np.append(0, negatives.cumsum()) / negatives.sum()
    enough = int(np.searchsorted(rates[:-1], fpr))
    return enough - int(rates[enough] * rates[enough - 1] > fpr**2)


def _cells(layers: list[list[IntegerPlane]], data: WhitenedRows, codes: np.ndarray) -> list[np.ndarray]:
    """The rows' cells under each of the layers, which differ only in their biases."""
    sums = np.array([plane.sums(codes) for plane in layers[0]], np.int64).reshape(-1, len(codes)).T
    return [cells_of(sums >= [plane.threshold(data) for plane in layer]) for layer in layers]


def _inward(layer: list[IntegerPlane], is_positive: np.ndarray, data: WhitenedRows) -> list[float]:
    """For each plane, the change of bias that shrinks the positive cells: up to 1 if it only bounds them."""
    [cells] = _cells([layer], data, data.codes)
    ways = []
    for unit, plane in enumerate(layer):
        margins = plane.margins(data.codes)
        near = is_positive[cells] & (np.abs(margins) < NEAR)
        at_edge = near & ~is_positive[cells ^ 1 << unit]
        parts_rows = margins.min() < 0 < margins.max()  # if not, a move would flip them all at once
        ways.append(-np.sign(margins[at_edge]).sum() / max(1, near.sum()) if parts_rows else 0.0)
    return ways


def _path(passed: list[np.ndarray], most: int, aimed: int) -> list[tuple[int, int]]:
    """Pairs of a move and a number of cells to keep, from `most` cells down to none.

    `passed[move][k]` is the weight of each class in the best k + 1 cells. The planes stay as they were
    trained until only `aimed` cells are left.
    """

    def merit(step: tuple[int, int]) -> float:
        """Negatives shed for each positive. A step that sheds most of the positives is the last resort."""
        before, after = (passed[move][kept - 1] * (kept > 0) for move, kept in (path[-1], step))
        negatives, positives = before - after
        return (negatives + 1) / (max(0, positives) + 1) * (2 * positives <= before[1])

    path = [(0, most)]
    while path[-1][1]:
        move, kept = path[-1]
        steps = [(move, kept - max(1, int(DROPPED_SHARE * kept)))]
        if kept <= aimed and move + 1 < len(passed):
            steps.append((move + 1, kept))
        path.append(max(steps, key=merit))
    return path
