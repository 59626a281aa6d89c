"""First guesses at oblique units: sparse bisectors between k-means centres of different classes."""

import warnings

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from qednet.learn.budget.units import UNIT_LENGTH, UnitRules, quantize

SEEDS = 200
CLUSTERS_A_CLASS = 3
ROWS_A_CLASS = 400
SHORTLIST = 24


def oblique_seeds(codes: np.ndarray, y: np.ndarray, rules: UnitRules, rng: np.random.Generator) -> np.ndarray:
    """Units without thresholds. `codes` is (features, rows), in random order."""
    clusters, classes = [], []
    for label in np.unique(y):
        points = codes[:, np.flatnonzero(y == label)[:ROWS_A_CLASS]].T / (1 << rules.code_bits)
        kmeans = KMeans(min(CLUSTERS_A_CLASS, len(points)), n_init=1, random_state=rng.integers(2**31))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            members = kmeans.fit_predict(points)
        clusters += [points[members == member] for member in np.unique(members)]
        classes += [label] * len(np.unique(members))
    centres = np.array([cluster.mean(axis=0) for cluster in clusters])
    seeds = []
    for first in rng.integers(len(clusters), size=SEEDS):
        others = np.flatnonzero(np.array(classes) != classes[first])
        nearest = others[np.argsort(((centres[others] - centres[first]) ** 2).sum(axis=1), kind="stable")[:4]]
        if len(nearest):
            features, normal = _sparse_bisector(
                clusters[first], clusters[rng.choice(nearest)], int(rng.integers(2, 5))
            )
            if len(features) > 1:
                # A term keeps one bit less for each halving of its weight, so that all steps are alike.
                kept = np.rint(rng.integers(3, 6) + np.log2(abs(normal) / abs(normal).max()))
                kept = kept.clip(1, rules.code_bits[features]).astype(np.int64)
                seeds.append(quantize(features, normal, kept, rules, 1, True))
    return np.array(seeds, np.int32).reshape(-1, UNIT_LENGTH)


def _sparse_bisector(one: np.ndarray, other: np.ndarray, terms: int) -> tuple[np.ndarray, np.ndarray]:
    """Fisher's direction on a few features, each picked for what it adds to the Mahalanobis distance."""
    gap = one.mean(axis=0) - other.mean(axis=0)
    spread = np.concatenate([one - one.mean(axis=0), other - other.mean(axis=0)])
    shortlist = np.argsort(-(gap**2) / (spread.var(axis=0) + 1e-3), kind="stable")[:SHORTLIST]
    gap, spread = gap[shortlist], spread[:, shortlist]
    covariance = spread.T @ spread / len(spread) + 1e-3 * np.eye(len(shortlist))
    unexplained, residual, chosen = gap.copy(), covariance.copy(), []
    for _ in range(terms):
        merit = unexplained**2 / residual.diagonal().clip(1e-9)
        if merit[best := int(merit.argmax())] < 1e-6:
            break
        chosen.append(best)
        regression = residual[best] / residual[best, best]
        unexplained -= regression * unexplained[best]
        residual -= np.outer(regression, residual[best])
    normal = np.linalg.solve(covariance[np.ix_(chosen, chosen)], gap[chosen])
    return shortlist[chosen][normal != 0], normal[normal != 0]
