"""From counts of rows in cells to a class for each cell: the D-layer, and the multinomial boss."""

from collections.abc import Sequence

import numpy as np

from qednet._support.progress import Progress
from qednet.data.splits import part_of
from qednet.learn.chunks import row_chunks
from qednet.learn.training_set import TrainingSet
from qednet.model import Net, oracle
from qednet.model.probability import class_table, sums_by_distance


def cells_of(fires: np.ndarray) -> np.ndarray:
    """The cell of each row of Q bits, whose first bit is the lowest."""
    return fires @ (1 << np.arange(fires.shape[1]))


def count_cells(
    cells: np.ndarray, y: np.ndarray, n_cells: int, n_classes: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """The number of rows, or their total weight, by cell and then by class."""
    return np.bincount(cells * n_classes + y, weights, n_cells * n_classes).reshape(n_cells, n_classes)


def tally_cells(net: Net, training: TrainingSet, progress: Progress) -> np.ndarray:
    """The numeric rows, or their weight, by the cell that decides their class and then by their label."""
    rows, y, weights = training.rows, training.y, training.sampling.weights
    counts = np.zeros((len(class_table(net)), net.n_classes), np.int64 if weights is None else np.float64)
    for chunk in row_chunks(rows):
        cells = oracle.deciding_cells(net, oracle.codes_of(net, rows[chunk]))
        counts += count_cells(cells, y[chunk], len(counts), net.n_classes, part_of(weights, chunk))
        progress("Counting the cells", min(1, chunk.stop / len(rows)))
    return counts


def majority_rule(counts: np.ndarray, radices: Sequence[int]) -> np.ndarray:
    """The class of largest count in each cell. Counts may be weighted; see `sums_by_distance` for `radices`.

    An empty or tied cell is settled by the cells at Hamming distance 1, then 2 and so on, then by the
    largest class, then by the lowest class index.
    """
    running = np.ones(counts.shape, bool)
    for evidence in (*sums_by_distance(counts, radices, len(radices)), counts.sum(axis=0)):
        entered = np.where(running, evidence, -np.inf)
        best = entered.max(axis=1, keepdims=True)
        running = entered >= best - 1e-12 * np.abs(best)  # weighted counts carry rounding error
    return running.argmax(axis=1)
