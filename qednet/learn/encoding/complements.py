"""A forest spreads its favour over near twins. A budget that holds only a few needs ones that differ."""

from collections.abc import Sequence

import numpy as np
from scipy.special import xlogy
from sklearn.tree import DecisionTreeClassifier

ROWS, LEAVES, BINS = 12_000, 24, 12

Pair = tuple[int, int]  # of columns


def complements(
    samples: np.ndarray, pairs: Sequence[Pair], y: np.ndarray, weights: np.ndarray, count: int
) -> list[Pair]:
    """Each pair's difference in turn tells most within the leaves of a small tree on those before it."""
    samples, weights, y = samples[:ROWS], weights[:ROWS], np.unique(y[:ROWS], return_inverse=True)[1]
    leaves, n_classes = np.zeros(len(y), int), y.max() + 1

    def difference(pair: Pair) -> np.ndarray:
        return samples[:, pair[0]] - samples[:, pair[1]]

    binned = {pair: _binned(difference(pair)) for pair in pairs}

    def entropy(pair: Pair) -> float:
        cells = (leaves * BINS + binned[pair]) * n_classes + y
        counts = np.bincount(cells, weights, 2 * LEAVES * BINS * n_classes).reshape(-1, n_classes)
        return float(xlogy(counts.sum(axis=1), counts.sum(axis=1)).sum() - xlogy(counts, counts).sum())

    chosen: list[Pair] = []
    for _ in range(min(count, len(binned))):
        chosen.append(min((pair for pair in pairs if pair not in chosen), key=entropy))
        columns = np.column_stack([difference(pair) for pair in chosen])
        tree = DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=LEAVES, random_state=0)
        leaves = tree.fit(columns, y, weights).apply(columns)
    return chosen


def _binned(values: np.ndarray) -> np.ndarray:
    return np.searchsorted(np.quantile(values, np.arange(1, BINS) / BINS), values).astype(np.uint8)
