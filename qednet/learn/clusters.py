"""Per-class k-means, in standardized space."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from qednet.learn.sample import Sample

ROWS_A_CLUSTER = 200


@dataclass(frozen=True)
class Clusters:
    centres: np.ndarray  # (clusters, features), standardized
    classes: np.ndarray  # (clusters,)

    def assign(self, standardized: np.ndarray, y: np.ndarray) -> np.ndarray:
        """For each row, the nearest cluster of its own class."""
        members = np.zeros(len(y), np.int64)
        for label in np.unique(y):
            own, rows = np.flatnonzero(self.classes == label), y == label
            centres = self.centres[own]
            closeness = standardized[rows] @ centres.T - (centres**2).sum(axis=1) / 2
            members[rows] = own[closeness.argmax(axis=1)]
        return members


def cluster_classes(sample: Sample, per_class: int, rng: np.random.Generator) -> Clusters:
    """Up to `per_class` clusters for each class; fewer where a class has fewer rows."""
    centres, classes = [], []
    for label in np.unique(sample.y):
        rows = np.flatnonzero(sample.y == label)[: ROWS_A_CLUSTER * max(per_class, 5)]
        kmeans = KMeans(min(per_class, len(rows)), n_init=1, max_iter=30, random_state=rng.integers(2**31))
        # It warns of fewer distinct rows than clusters; the empty clusters are left out below.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            used = np.unique(kmeans.fit_predict(sample.points[rows, :-1] * sample.spread))
        centres.append(kmeans.cluster_centers_[used])
        classes.append(np.full(len(used), label))
    return Clusters(np.concatenate(centres), np.concatenate(classes))
