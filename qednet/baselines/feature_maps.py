"""Fixed maps into more features, in which a linear rule bends (section 4.2.1)."""

import warnings
from math import comb
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures, StandardScaler

from qednet._support import limits
from qednet._support.errors import require
from qednet.baselines.controls import given_or

ROWS_A_CENTRE = 200


def fit_feature_map(
    rows: np.ndarray, kind: str | None, degree: int, n_centres: int, radius: Any, rng: np.random.Generator
) -> Pipeline | None:
    """Both maps read standardized rows, so a radius is in standard deviations."""
    if kind is None:
        return None
    width = comb(rows.shape[1] + degree, degree) - 1 if kind == "polynomial" else min(n_centres, len(rows))
    require(
        width <= limits.MAX_MAPPED_FEATURES and width * len(rows) <= limits.MAX_MAPPED_VALUES,
        f"the {kind} map would give {width:,} features on {len(rows):,} rows, past the limit of "
        f"{limits.MAX_MAPPED_FEATURES:,} features or {limits.MAX_MAPPED_VALUES:,} values in all; "
        "use a smaller map, or fewer features or rows",
    )
    if kind == "polynomial":
        return make_pipeline(StandardScaler(), PolynomialFeatures(degree, include_bias=False)).fit(rows)
    centres, spread = place_centres(StandardScaler().fit_transform(rows), width, rng)
    gamma = 1 / (2 * given_or(radius, 2 * spread) ** 2)
    kernels = FunctionTransformer(rbf_kernel, kw_args={"Y": centres, "gamma": gamma})
    return make_pipeline(StandardScaler(), kernels).fit(rows)


def place_centres(rows: np.ndarray, n_centres: int, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """k-means centres, repeated if the rows are too few, and the RMS distance from a row to its centre."""
    sample = rows[rng.permutation(len(rows))[: ROWS_A_CENTRE * n_centres]]
    kmeans = KMeans(min(n_centres, len(sample)), n_init=1, max_iter=30, random_state=rng.integers(2**31))
    # It warns of fewer distinct rows than centres, which does no harm here.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        kmeans.fit(sample)
    spread = (kmeans.inertia_ / len(sample)) ** 0.5
    # With a centre on every row, the distances say nothing of the scale, and that of the scaled rows serves.
    return np.resize(kmeans.cluster_centers_, (n_centres, rows.shape[1])), spread if spread > 1e-6 else 1.0
