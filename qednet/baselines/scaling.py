"""The change of coordinates that training works in. Each kind centres the rows, which is condition E1."""

import numpy as np
from sklearn.preprocessing import StandardScaler

from qednet.baselines.controls import given_or

# With this many rows a feature, automatic shrinkage goes halfway from whitening to standardizing.
ROWS_A_FEATURE = 10


class Scaling:
    """((row - centre) / spread) @ rotation. `kind` is "centre", "standardize", or "whiten", which rotates.

    Whitening draws the correlation matrix toward the identity by `shrinkage`, since few rows place its small
    eigenvalues badly.
    """

    def __init__(self, rows: np.ndarray, kind: str, shrinkage: float | str) -> None:
        standard, (n_rows, n_features) = StandardScaler().fit(rows), rows.shape
        self.centre = standard.mean_
        self.spread = np.ones(n_features) if kind == "centre" else standard.scale_
        self.rotation: np.ndarray | None = None
        if kind == "whiten":
            share = given_or(shrinkage, 1 / (1 + n_rows / (ROWS_A_FEATURE * n_features)))
            _, singular_values, axes = np.linalg.svd(self(rows), full_matrices=False)
            variances = (1 - share) * singular_values**2 / n_rows + share
            # Along an axis where the rows do not vary there is only rounding error to magnify.
            self.rotation = axes.T * np.where(variances > 1e-12, variances, np.inf) ** -0.5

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
