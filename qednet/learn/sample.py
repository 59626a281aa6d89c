"""The rows that the search for a Q-layer sees, in coordinates where gradient steps work well."""

from dataclasses import dataclass

import numpy as np

from qednet import limits
from qednet.learn.chunks import row_chunks
from qednet.model import Field, oracle

MAX_ROWS = 200_000
MAX_VALUES = 48_000_000
# A feature counts as spreading over at least this share of its range. Without a floor, standardizing
# would let one that is nearly constant take the whole range of the weights.
LEAST_SPREAD = 1 / 16
RIDGE = 0.01


@dataclass(frozen=True)
class Sample:
    """Shuffled rows. A hyperplane is a vector of coefficients on `points`, whose last column is 1."""

    fields: np.ndarray  # (features,) the fields that the search may read
    code_bits: np.ndarray  # (features,)
    codes: np.ndarray  # (rows, features)
    y: np.ndarray
    n_classes: int
    weights: np.ndarray  # (rows,) with mean 1
    origins: np.ndarray  # (rows,) where each row stands in the table
    points: np.ndarray  # (rows, features + 1): whitened codes, and the constant
    basis: np.ndarray  # (features, features): points = (codes - their mean) @ basis
    spread: np.ndarray  # (features,): points * spread are the standardized codes, rotated

    @property
    def standardized(self) -> np.ndarray:
        return self.points[:, :-1] * self.spread


def draw_sample(
    rows: np.ndarray,
    y: np.ndarray,
    class_weights: np.ndarray,
    fields: tuple[Field, ...],
    rng: np.random.Generator,
) -> Sample:
    origins, weights = _pick_rows(y, min(MAX_ROWS, MAX_VALUES // len(fields)), rng)
    y, weights = y[origins], weights * class_weights[y[origins]]
    codes = np.empty((len(origins), len(fields)), np.uint16)
    for chunk in row_chunks(codes):
        codes[chunk] = oracle.encode(fields, rows[origins[chunk]])
    kept = _informative_features(codes, y)
    codes = codes.take(kept, axis=1)
    points, basis, spread = _whiten(codes)
    code_bits = np.array([field.bits for field in fields])[kept]
    weights = (weights / weights.mean()).astype(np.float32)
    return Sample(kept, code_bits, codes, y, len(class_weights), weights, origins, points, basis, spread)


def _pick_rows(y: np.ndarray, most: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """About `most` rows in random order, and how many rows each stands for. Rare classes are kept whole."""
    sizes = np.bincount(y)
    quota = np.maximum(sizes * (most / len(y)), most / (4 * len(sizes)) + 1)
    chance = np.minimum(1, quota / sizes.clip(1))
    picked = rng.permutation(np.flatnonzero(rng.random(len(y)) < chance[y]))
    return picked, 1 / chance[y[picked]]


def _informative_features(codes: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The features that vary; of very many, those whose class means differ most."""
    varying = np.flatnonzero(codes.min(axis=0) < codes.max(axis=0))
    if len(varying) <= limits.MAX_SEARCHED_FEATURES:
        return varying
    mean = codes.mean(axis=0)
    between = sum(np.sum(y == c) * (codes[y == c].mean(axis=0) - mean) ** 2 for c in np.unique(y))
    merit = (between / _scales(codes).clip(1e-9) ** 2)[varying]
    return np.sort(varying[np.argsort(-merit, kind="stable")[: limits.MAX_SEARCHED_FEATURES]])


def _scales(codes: np.ndarray) -> np.ndarray:
    return np.hypot(codes.std(axis=0, dtype=np.float32), LEAST_SPREAD * np.ptp(codes, axis=0))


def _whiten(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    n_rows, n_features = codes.shape
    scales = _scales(codes)
    standardized = (codes - codes.mean(axis=0).astype(np.float32)) / scales.astype(np.float32)
    variances, axes = np.linalg.eigh((standardized.T @ standardized).astype(np.float64) / n_rows)
    # Few rows give poor estimates of the small variances, so whiten less.
    spread = np.sqrt(variances.clip(0) + RIDGE + n_features / n_rows)
    points = np.ones((n_rows, n_features + 1), np.float32)
    points[:, :-1] = standardized @ (axes / spread).astype(np.float32)
    return points, axes / spread / scales[:, None], spread.astype(np.float32)
