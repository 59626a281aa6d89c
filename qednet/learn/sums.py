"""Running sums by key, in memory that grows with the keys and not with the rows."""

import numpy as np


class Sums:
    """For each whole-number key that occurs, in rising order, a row of sums."""

    def __init__(self, width: int) -> None:
        self.keys, self.sums = np.empty(0, np.int64), np.empty((0, width))

    def add(self, keys: np.ndarray, *columns: np.ndarray) -> None:
        merged = np.union1d(self.keys, keys)
        places = np.searchsorted(merged, keys)
        sums = np.column_stack([np.bincount(places, column, len(merged)) for column in columns]).astype(float)
        sums[np.searchsorted(merged, self.keys)] += self.sums
        self.keys, self.sums = merged, sums

    def add_sides(self, keys: np.ndarray, sides: np.ndarray, weights: np.ndarray | None) -> None:
        """Adds each row's weight to the first of two sums, or with a side of 1 to the second."""
        weight = 1.0 if weights is None else weights
        self.add(keys, (sides == 0) * weight, (sides == 1) * weight)
