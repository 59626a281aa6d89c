"""The plain Q-layer: bisectors between the k-means centres of different classes, chosen greedily."""

import numpy as np

from qednet.jit import kernel
from qednet.learn.single.clusters import Clusters
from qednet.learn.single.whitened import Sample

MAX_PAIRS = 400
JUDGED_ROWS = 5_000


def bisectors(sample: Sample, clusters: Clusters, rng: np.random.Generator) -> np.ndarray:
    """Planes (candidates, features + 1), each scaled so that its margins have unit spread.

    Each pair of centres gives two: one by Euclidean distance, and one by Mahalanobis distance, which
    suits correlated features.
    """
    pairs = np.argwhere(clusters.classes[:, None] < clusters.classes)
    pairs = rng.choice(pairs, min(len(pairs), MAX_PAIRS), replace=False)
    near, far = (clusters.centres / sample.spread)[pairs.T]
    normals = np.concatenate([(far - near) * sample.spread**2, far - near])
    biases = -(normals * np.tile((near + far) / 2, (2, 1))).sum(axis=1)
    lengths = np.linalg.norm(normals, axis=1, keepdims=True)
    return (np.column_stack([normals, biases]) / lengths.clip(1e-12)).astype(np.float32)


class GreedyChoice:
    """Picks the candidate that leaves the least label entropy in the cells of the units added so far."""

    def __init__(self, sample: Sample, candidates: np.ndarray) -> None:
        self.y, self.weights = sample.y[:JUDGED_ROWS], sample.weights[:JUDGED_ROWS]
        self.sides = candidates @ sample.points[:JUDGED_ROWS].T > 0
        self.n_classes = sample.n_classes
        self.cells = np.zeros(len(self.y), np.int64)
        self.costs = np.zeros(len(candidates))
        if sample.cohesion:
            self.costs -= sample.cohesion * self._split_entropy(sample.clusters)

    def pick(self) -> int:
        groups = self.cells * self.n_classes + self.y
        entropy = self._split_entropy(self.cells) - self._split_entropy(groups)
        best = int((entropy + self.costs).argmin())
        self.costs[best] = np.inf
        return best

    def add(self, fires: np.ndarray) -> None:
        self.cells = 2 * self.cells + fires[:JUDGED_ROWS]

    def _split_entropy(self, groups: np.ndarray) -> np.ndarray:
        """For each candidate, the sum of n log n over the parts into which it cuts the groups."""
        members = np.unique(groups[:JUDGED_ROWS], return_inverse=True)[1]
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
