"""A forest spreads its favour over near twins. A budget that holds only a few needs ones that differ."""

import numpy as np
from scipy.special import xlogy
from sklearn.tree import DecisionTreeClassifier

ROWS, LEAVES, BINS = 12_000, 24, 12


def complements(columns: np.ndarray, y: np.ndarray, weights: np.ndarray, count: int) -> list[int]:
    """Each column in turn is the one that tells most within the leaves of a small tree on those before it."""
    columns, weights, y = columns[:ROWS], weights[:ROWS], np.unique(y[:ROWS], return_inverse=True)[1]
    edges = np.quantile(columns, np.arange(1, BINS) / BINS, axis=0)
    binned = [np.searchsorted(own, column) for own, column in zip(edges.T, columns.T, strict=True)]
    leaves, n_classes = np.zeros(len(y), int), y.max() + 1

    def entropy(column: int) -> float:
        cells = (leaves * BINS + binned[column]) * n_classes + y
        counts = np.bincount(cells, weights, 2 * LEAVES * BINS * n_classes).reshape(-1, n_classes)
        return float(xlogy(counts.sum(axis=1), counts.sum(axis=1)).sum() - xlogy(counts, counts).sum())

    chosen: list[int] = []
    for _ in range(min(count, len(binned))):
        chosen.append(min((column for column in range(len(binned)) if column not in chosen), key=entropy))
        tree = DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=LEAVES, random_state=0)
        leaves = tree.fit(columns[:, chosen], y, weights).apply(columns[:, chosen])
    return chosen
