"""Per-class k-means, in standardized space."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from qednet.learn.chunks import row_chunks
from qednet.learn.single.whitened import WhitenedRows
from qednet.model import ClusterCount, Net, oracle

ROWS_A_CLUSTER = 200


@dataclass(frozen=True)
class Clusters:
    per_class: int
    centres: np.ndarray  # (clusters, features), standardized
    classes: np.ndarray  # (clusters,)

    def assign(self, data: WhitenedRows, codes: np.ndarray, y: np.ndarray) -> np.ndarray:
        """For each row of the kept features' codes, the nearest cluster of its own class."""
        standardized = data.points_of(codes)[:, :-1] * data.spread
        members = np.zeros(len(y), np.int64)
        for label in np.unique(y):
            own, rows = np.flatnonzero(self.classes == label), y == label
            centres = self.centres[own]
            closeness = standardized[rows] @ centres.T - (centres**2).sum(axis=1) / 2
            members[rows] = own[closeness.argmax(axis=1)]
        return members


def cluster_classes(data: WhitenedRows, per_class: int, rng: np.random.Generator) -> Clusters:
    """Up to `per_class` clusters for each class; fewer where a class has fewer rows."""
    centres, classes = [], []
    for label in np.unique(data.y):
        rows = np.flatnonzero(data.y == label)[: ROWS_A_CLUSTER * max(per_class, 5)]
        kmeans = KMeans(min(per_class, len(rows)), n_init=1, max_iter=30, random_state=rng.integers(2**31))
        # It warns of fewer distinct rows than clusters; the empty clusters are left out below.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            used = np.unique(kmeans.fit_predict(data.standardized(rows)))
        centres.append(kmeans.cluster_centers_[used])
        classes.append(np.full(len(used), label))
    return Clusters(per_class, np.concatenate(centres), np.concatenate(classes))


def count_splits(
    clusters: Clusters, data: WhitenedRows, net: Net, rows: np.ndarray, y: np.ndarray
) -> ClusterCount:
    """A cluster is split if the net does not give all its training rows the same class."""
    given = np.zeros((len(clusters.classes), net.n_classes), bool)
    for chunk in row_chunks(rows):
        codes = oracle.codes_of(net, rows[chunk])
        given[clusters.assign(data, codes[:, data.kept], y[chunk]), oracle.classify(net, codes)] = True
    return ClusterCount(clusters.per_class, len(given), int((given.sum(axis=1) > 1).sum()))
