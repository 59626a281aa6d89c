"""The change of coordinates that training works in. Each kind centres the rows, which is condition E1."""

from dataclasses import dataclass

import numpy as np
from sklearn.preprocessing import StandardScaler

# With this many rows a feature, automatic shrinkage goes halfway from whitening to standardizing.
ROWS_A_FEATURE = 10


@dataclass(frozen=True)
class Scaling:
    """((row - centre) / spread) @ rotation, where only whitening has a rotation."""

    centre: np.ndarray
    spread: np.ndarray
    rotation: np.ndarray | None = None

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        scaled = (rows - self.centre) / self.spread
        return scaled if self.rotation is None else scaled @ self.rotation

    def fold(self, matrix: np.ndarray, bias: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The layer that gives on raw rows what this one gives on scaled rows."""
        raw = (matrix if self.rotation is None else self.rotation @ matrix) / self.spread[:, None]
        return raw, bias - self.centre @ raw

    def unfold(self, matrix: np.ndarray, bias: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The inverse of `fold`."""
        scaled = matrix * self.spread[:, None]
        if self.rotation is not None:
            scaled = np.linalg.pinv(self.rotation) @ scaled
        return scaled, bias + self.centre @ matrix


def fit_scaling(rows: np.ndarray, kind: str, shrinkage: float | str = "auto") -> Scaling:
    """`kind` is "centre", "standardize" or "whiten".

    Whitening draws the correlation matrix toward the identity by `shrinkage`, since few rows place its small
    eigenvalues badly.
    """
    standard = StandardScaler().fit(rows)
    if kind == "centre":
        return Scaling(standard.mean_, np.ones_like(standard.mean_))
    scaling = Scaling(standard.mean_, standard.scale_)
    if kind == "standardize":
        return scaling
    n_rows, n_features = rows.shape
    share = 1 / (1 + n_rows / (ROWS_A_FEATURE * n_features)) if isinstance(shrinkage, str) else shrinkage
    _, singular_values, axes = np.linalg.svd(scaling(rows), full_matrices=False)
    variances = (1 - share) * singular_values**2 / n_rows + share
    # Along an axis where the rows do not vary there is only rounding error to magnify.
    gains = np.where(variances > 1e-12, variances, np.inf) ** -0.5
    return Scaling(scaling.centre, scaling.spread, axes.T * gains)
