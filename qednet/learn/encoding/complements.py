"""A forest spreads its favour over near twins. A budget that holds only a few needs ones that differ."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import chain

import numpy as np
from scipy.special import xlogy
from sklearn.tree import DecisionTreeClassifier

ROWS, LEAVES, BINS = 12_000, 24, 12
MOST_TRIED_COLUMNS = 96  # at a node of the tree

Pair = tuple[int, int]  # of columns


def spread_over_columns(pairs: Sequence[Pair], most: int, rng: np.random.Generator) -> list[Pair]:
    """Pairs of columns that have few others are the likeliest to stay."""
    counts = Counter(chain(*pairs))
    return sorted(pairs, key=lambda pair: rng.random() * min(counts[pair[0]], counts[pair[1]]))[:most]


def complements(
    samples: np.ndarray, pairs: Sequence[Pair], y: np.ndarray, weights: np.ndarray, count: int
) -> list[Pair]:
    """Each pair's difference in turn tells most within the leaves of a small tree on those before it.

    The tree also reads the plain columns, which are far cheaper, so that none is bought for what they tell.
    """
    samples, weights, y = samples[:ROWS], weights[:ROWS], np.unique(y[:ROWS], return_inverse=True)[1]
    n_classes = y.max() + 1

    def difference(pair: Pair) -> np.ndarray:
        return samples[:, pair[0]] - samples[:, pair[1]]

    binned = {pair: _binned(difference(pair)) for pair in pairs}

    def entropy(leaves: np.ndarray, pair: Pair) -> float:
        cells = (leaves * BINS + binned[pair]) * n_classes + y
        counts = np.bincount(cells, weights, 2 * LEAVES * BINS * n_classes).reshape(-1, n_classes)
        return float(xlogy(counts.sum(axis=1), counts.sum(axis=1)).sum() - xlogy(counts, counts).sum())

    chosen: list[Pair] = []
    tree = DecisionTreeClassifier(
        criterion="entropy", max_features=MOST_TRIED_COLUMNS, max_leaf_nodes=LEAVES, random_state=0
    )
    for _ in range(min(count, len(binned))):
        columns = np.column_stack([samples, *map(difference, chosen)])
        leaves = tree.fit(columns, y, weights).apply(columns)
        chosen.append(min((pair for pair in pairs if pair not in chosen), key=partial(entropy, leaves)))
    return chosen


def _binned(values: np.ndarray) -> np.ndarray:
    return np.searchsorted(np.quantile(values, np.arange(1, BINS) / BINS), values).astype(np.uint8)
