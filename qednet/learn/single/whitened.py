"""The rows that the search for a Q-layer sees, in coordinates where gradient steps work well."""

import warnings
from dataclasses import dataclass, replace

import numpy as np

from qednet import limits
from qednet.errors import QedWarning
from qednet.learn.chunks import row_chunks
from qednet.learn.sampling import PLAIN, Sampling
from qednet.model import Field, SampleType, oracle
from qednet.splits import part_of

MAX_ROWS = 200_000
MAX_VALUES = 48_000_000
RIDGE = 0.01
LEAST_SPREAD = 1 / 16  # of a feature's range


@dataclass(frozen=True)
class Sample:
    """Shuffled rows. A hyperplane is a vector of coefficients on `points`, whose last column is 1."""

    fields: np.ndarray  # (features,) the fields that the search may read
    code_bits: np.ndarray  # (features,)
    means: np.ndarray  # (features,) of the codes
    scales: np.ndarray  # (features,) what standardizing divides the codes by
    basis: np.ndarray  # (features, features): points = (codes - means) @ basis
    spread: np.ndarray  # (features,): points * spread are the standardized codes, rotated
    n_classes: int
    real_rows: int  # the rows that are not jittered copies
    codes: np.ndarray  # (rows, features)
    points: np.ndarray  # (rows, features + 1)
    y: np.ndarray
    weights: np.ndarray  # (rows,) with mean 1
    clusters: np.ndarray  # (rows,) each row's cluster
    groups: np.ndarray | None = None  # (rows,) no split may part the rows of one
    cohesion: float = 0.0  # the loss of a row that a plane parts from the rest of its cluster

    def standardized(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return self.points[rows, :-1] * self.spread

    def points_of(self, codes: np.ndarray) -> np.ndarray:
        return _points(codes, self.means, self.basis)

    def take(self, rows: np.ndarray) -> "Sample":
        y = self.y[rows]
        return replace(
            self,
            real_rows=len(y),
            codes=self.codes[rows],
            points=self.points[rows],
            y=y,
            weights=self.weights[rows],
            clusters=self.clusters[rows],
            groups=part_of(self.groups, rows),
        )


def draw_sample(
    rows: np.ndarray,
    y: np.ndarray,
    class_weights: np.ndarray,
    fields: tuple[Field, ...],
    rng: np.random.Generator,
    types: tuple[SampleType, ...] = (),
    sampling: Sampling = PLAIN,
) -> Sample:
    picked, weights = pick_rows(y, min(MAX_ROWS, MAX_VALUES // len(fields)), rng)
    y, weights = y[picked], sampling.weigh(picked, weights) * class_weights[y[picked]]
    codes = np.empty((len(picked), len(fields)), np.uint16)
    for chunk in row_chunks(codes):
        codes[chunk] = oracle.encode(fields, rows[picked[chunk]], types)
    kept = informative_features(codes, y)
    codes = codes.take(kept, axis=1)
    means, scales = codes.mean(axis=0).astype(np.float32), _scales(codes)
    axes, spread = _principal_axes((codes - means) / scales)
    basis = axes / spread / scales[:, None]
    return Sample(
        fields=kept,
        code_bits=np.array([field.bits for field in fields])[kept],
        means=means,
        scales=scales,
        basis=basis,
        spread=spread.astype(np.float32),
        n_classes=len(class_weights),
        real_rows=len(y),
        codes=codes,
        points=_points(codes, means, basis),
        y=y,
        weights=(weights / weights.mean()).astype(np.float32),
        clusters=np.zeros(len(y), np.int64),
        groups=part_of(sampling.groups, picked),
    )


def pick_rows(y: np.ndarray, most: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """About `most` rows in random order, and how many rows each stands for. Rare classes are kept whole."""
    sizes = np.bincount(y)
    quota = np.maximum(sizes * (most / len(y)), most / (4 * len(sizes)) + 20)
    chance = np.minimum(1, quota / sizes)
    picked = rng.permutation(np.flatnonzero(rng.random(len(y)) < chance[y]))
    return picked, 1 / chance[y[picked]]


def informative_features(codes: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The features that vary; of very many, those whose class means differ most."""
    varying = np.flatnonzero(codes.min(axis=0) < codes.max(axis=0))
    if not len(varying):
        message = "every feature is constant, so the model gives the same class to all rows"
        warnings.warn(message, QedWarning, stacklevel=2)
    if len(varying) <= limits.MAX_SEARCHED_FEATURES:
        return varying
    mean = codes.mean(axis=0)
    between = np.zeros(len(mean))
    for label in np.unique(y):
        between += np.sum(y == label) * (codes[y == label].mean(axis=0) - mean) ** 2
    merit = between[varying] / _scales(codes)[varying] ** 2
    return np.sort(varying[np.argsort(-merit, kind="stable")[: limits.MAX_SEARCHED_FEATURES]])


def _scales(codes: np.ndarray) -> np.ndarray:
    """Standard deviations with a floor, or a nearly constant feature would take the whole weight range."""
    return np.hypot(codes.std(axis=0), LEAST_SPREAD * np.ptp(codes, axis=0)).astype(np.float32)


def _principal_axes(standardized: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The axes, and the spread along each. Few rows estimate small spreads poorly, so those are raised."""
    n_rows, n_features = standardized.shape
    variances, axes = np.linalg.eigh((standardized.T @ standardized).astype(np.float64) / n_rows)
    return axes, np.sqrt(variances.clip(0) + RIDGE + n_features / n_rows)


def _points(codes: np.ndarray, means: np.ndarray, basis: np.ndarray) -> np.ndarray:
    points = np.ones((len(codes), len(means) + 1), np.float32)
    points[:, :-1] = (codes.astype(np.float32) - means) @ basis.astype(np.float32)
    return points
