"""What training must know of how its rows were drawn: their groups, their order in time and their weights."""

from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from qednet._support.errors import require
from qednet.data.splits import part_of, set_aside

MAX_WEIGHT = 1e100
TIME_SPANS = 20


@dataclass(frozen=True)
class Sampling:
    groups: np.ndarray | None = None  # whole numbers from 0
    weights: np.ndarray | None = None
    ordered: bool = False

    def take(self, chosen: np.ndarray) -> "Sampling":
        return replace(self, groups=part_of(self.groups, chosen), weights=part_of(self.weights, chosen))

    def for_trainer(self, n_rows: int) -> "Sampling":
        """A trainer shuffles its rows, so spans of time become groups. Weights get a mean of 1."""
        groups, weights = self.groups, self.weights
        if groups is None and self.ordered:
            groups = np.arange(n_rows) * TIME_SPANS // n_rows
        return Sampling(groups, None if weights is None or not np.ptp(weights) else weights / weights.mean())

    def weigh(self, picked: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """`weights`, which are for the `picked` rows, times those rows' own."""
        return weights if self.weights is None else weights * self.weights[picked]

    def set_aside(self, n_rows: int, share: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Masks of the rows that are kept and of those set aside, for rows in the order of the table."""
        return set_aside(n_rows, share, rng, self.groups, self.ordered)

    def validation_mask(self, n_rows: int, share: float, rng: np.random.Generator) -> np.ndarray:
        """A mask of about this share of the rows, on which to test what is learned from the others."""
        if self.groups is not None:
            kept, aside = set_aside(n_rows, share, rng, self.groups)
            if kept.any():
                return aside
        return rng.random(n_rows) < share


PLAIN = Sampling()


def drawn_by_weight(rows: np.ndarray, weights: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """From these indices of `weights`, with replacement."""
    return rng.choice(rows, size, p=weights[rows] / weights[rows].sum())


def effective_size(weights: np.ndarray) -> float:
    """The number of rows of equal weight that would tell as much."""
    return float(weights.sum() ** 2 / np.square(weights).sum())


def check_sampling(n_rows: int, groups: object, weights: object, ordered: bool) -> Sampling:
    """From what a caller gave."""
    numbers = checked = None
    if groups is not None:
        names = np.asarray(groups)
        require(names.shape == (n_rows,), f"there must be one group a row, not groups of shape {names.shape}")
        require(not any(name is None or name != name for name in names.tolist()), "a row's group is missing")
        numbers = np.unique(names.astype(str) if names.dtype == object else names, return_inverse=True)[1]
    if weights is not None:
        checked = np.asarray(weights)
        if checked.dtype == object and all(isinstance(weight, Real) for weight in checked.flat):
            checked = checked.astype(np.float64)
        require(checked.dtype.kind in "biuf", f"sample weights must be real numbers, not {checked.dtype}")
        require(
            checked.shape == (n_rows,), f"there must be one sample weight a row, not shape {checked.shape}"
        )
        checked = checked.astype(np.float64)
        require(
            ((checked >= 0) & (checked < MAX_WEIGHT)).all(),
            f"sample weights must be from 0 to below {MAX_WEIGHT:g}, and none may be missing",
        )
        require(checked.any(), "every sample weight is zero. Give some rows a weight above zero.")
    return Sampling(numbers, checked, ordered)
