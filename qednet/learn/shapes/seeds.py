"""First guesses at oblique units: sparse bisectors of k-means centres, and edges and spots of an image."""

import warnings

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from qednet.learn.grid import Grid
from qednet.learn.kernels.units import UNIT_LENGTH, UnitRules, quantize
from qednet.model import Field

SEEDS = 200
CLUSTERS_A_CLASS = 3
ROWS_A_CLASS = 400
SHORTLIST = 24
NEIGHBOUR_SEEDS = 600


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


def neighbour_seeds(
    fields: tuple[Field, ...], grid: Grid, rules: UnitRules, rng: np.random.Generator
) -> np.ndarray:
    """Sums and differences of columns that lie side by side, each small enough for one LUT."""
    feature_of = {field.column: feature for feature, field in enumerate(fields) if field.is_plain}
    seeds = []
    for column in rng.choice(list(feature_of), NEIGHBOUR_SEEDS * bool(feature_of)).tolist():
        near = [other for other in grid.neighbours(column) if other in feature_of]
        columns = [column, *rng.permutation(near)[: rng.integers(1, max(2, rules.cell.inputs - 1))].tolist()]
        if len(columns) > 1:
            features = np.array([feature_of[column] for column in columns])
            kept = rules.code_bits[features].clip(max=max(1, rules.cell.inputs // len(features)))
            signs = rng.choice([-1.0, 1.0], len(features)) if rng.random() < 0.5 else np.ones(len(features))
            seeds.append(quantize(features, signs, kept.astype(np.int64), rules, 1, True))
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
