"""The rows that the search for a Q-layer sees, in coordinates where gradient steps work well."""

from dataclasses import dataclass, replace

import numpy as np

from qednet.data.splits import part_of
from qednet.learn.chunks import row_chunks
from qednet.learn.majority import cells_of, count_cells, majority_rule
from qednet.learn.training_set import MAX_VALUES, TrainingSet, feature_scales, informative_features
from qednet.model import Field, SampleType, oracle

MAX_ROWS = 200_000
RIDGE = 0.01


@dataclass(frozen=True)
class WhitenedRows:
    """Shuffled rows. A hyperplane is a vector of coefficients on `points`, whose last column is 1."""

    fields: tuple[Field, ...]
    types: tuple[SampleType, ...]
    kept: np.ndarray  # (features,) the fields that a plane may read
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

    def codes_of(self, rows: np.ndarray) -> np.ndarray:
        """Codes (rows, features) of rows in the table's units."""
        return oracle.encode(self.fields, rows, self.types).astype(np.uint16).take(self.kept, axis=1)

    def points_of(self, codes: np.ndarray) -> np.ndarray:
        return _points(codes, self.means, self.basis)

    def cell_counts(self, fires: np.ndarray) -> np.ndarray:
        """The weight of each class in each cell, given the rows' Q bits (rows, units)."""
        return count_cells(cells_of(fires), self.y, 1 << fires.shape[1], self.n_classes, self.weights)

    def majority(self, fires: np.ndarray) -> np.ndarray:
        return majority_rule(self.cell_counts(fires), (2,) * fires.shape[1])

    def take(self, rows: np.ndarray) -> "WhitenedRows":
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


def whiten(
    training: TrainingSet, class_weights: np.ndarray, fields: tuple[Field, ...], rng: np.random.Generator
) -> WhitenedRows:
    picked, weights = training.pick(min(MAX_ROWS, MAX_VALUES // len(fields)), rng)
    y, weights = training.y[picked], weights * class_weights[training.y[picked]]
    codes = np.empty((len(picked), len(fields)), np.uint16)
    for chunk in row_chunks(codes):
        codes[chunk] = oracle.encode(fields, training.rows[picked[chunk]], training.types)
    kept = informative_features(codes, y)
    codes = codes.take(kept, axis=1)
    means, scales = codes.mean(axis=0).astype(np.float32), feature_scales(codes)
    axes, spread = _principal_axes((codes - means) / scales)
    basis = axes / spread / scales[:, None]
    return WhitenedRows(
        fields=fields,
        types=training.types,
        kept=kept,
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
        groups=part_of(training.sampling.groups, picked),
    )


def _principal_axes(standardized: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The axes, and the spread along each. Few rows estimate small spreads poorly, so those are raised."""
    n_rows, n_features = standardized.shape
    variances, axes = np.linalg.eigh((standardized.T @ standardized).astype(np.float64) / n_rows)
    return axes, np.sqrt(variances.clip(0) + RIDGE + n_features / n_rows)


def _points(codes: np.ndarray, means: np.ndarray, basis: np.ndarray) -> np.ndarray:
    points = np.ones((len(codes), len(means) + 1), np.float32)
    points[:, :-1] = (codes.astype(np.float32) - means) @ basis.astype(np.float32)
    return points
