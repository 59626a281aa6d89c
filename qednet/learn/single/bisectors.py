"""The plain Q-layer: bisectors between the k-means centres of different classes, chosen greedily."""

import numpy as np

from qednet._support.jit import kernel
from qednet.learn.single.clusters import Clusters
from qednet.learn.single.whitened import WhitenedRows

MAX_PAIRS = 400
SCORED_ROWS = 5_000


def bisectors(data: WhitenedRows, clusters: Clusters, rng: np.random.Generator) -> np.ndarray:
    """Planes (candidates, features + 1), each scaled so that its margins have unit spread.

    Each pair of centres gives two: one by Euclidean distance, and one by Mahalanobis distance, which
    suits correlated features.
    """
    pairs = np.argwhere(clusters.classes[:, None] < clusters.classes)
    pairs = rng.choice(pairs, min(len(pairs), MAX_PAIRS), replace=False)
    near, far = (clusters.centres / data.spread)[pairs.T]
    normals = np.concatenate([(far - near) * data.spread**2, far - near])
    biases = -(normals * np.tile((near + far) / 2, (2, 1))).sum(axis=1)
    lengths = np.linalg.norm(normals, axis=1, keepdims=True)
    return (np.column_stack([normals, biases]) / lengths.clip(1e-12)).astype(np.float32)


class GreedyChoice:
    """Picks the candidate that leaves the least label entropy in the cells of the units added so far."""

    def __init__(self, data: WhitenedRows, candidates: np.ndarray) -> None:
        self.y, self.weights = data.y[:SCORED_ROWS], data.weights[:SCORED_ROWS]
        self.sides = candidates @ data.points[:SCORED_ROWS].T > 0
        self.n_classes = data.n_classes
        self.cells = np.zeros(len(self.y), np.int64)
        self.costs = np.zeros(len(candidates))
        if data.cohesion:
            self.costs -= data.cohesion * self._split_entropy(data.clusters)

    def pick(self) -> int:
        groups = self.cells * self.n_classes + self.y
        entropy = self._split_entropy(self.cells) - self._split_entropy(groups)
        best = int((entropy + self.costs).argmin())
        self.costs[best] = np.inf
        return best

    def add(self, fires: np.ndarray) -> None:
        self.cells = 2 * self.cells + fires[:SCORED_ROWS]

    def _split_entropy(self, groups: np.ndarray) -> np.ndarray:
        """For each candidate, the sum of n log n over the parts into which it cuts the groups."""
        members = np.unique(groups[:SCORED_ROWS], return_inverse=True)[1]
        return _sum_n_log_n(self.sides, members, self.weights)


@kernel
def _sum_n_log_n(sides: np.ndarray, members: np.ndarray, weights: np.ndarray) -> np.ndarray:
    sums = np.zeros(len(sides))
    parts = np.empty(2 * members.max() + 2, np.float32)
    for candidate in range(len(sides)):
        parts[:] = 0
        for row in range(len(members)):
            parts[2 * members[row] + sides[candidate, row]] += weights[row]
        for size in parts:
            if size > 0:
                sums[candidate] += size * np.log(size)
    return sums
