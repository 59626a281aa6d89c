"""Noise on the inputs (section 4.6.4)."""

import numpy as np

from qednet.learn.noise import class_neighbours, neighbour_noise


class Jitter:
    """Draws noisy copies of some rows: spherical, or along the ways to each row's nearest of its class."""

    def __init__(self, rows: np.ndarray, y: np.ndarray, spread: float, n_neighbours: int) -> None:
        self.rows, self.spread = rows, spread
        self.neighbours = class_neighbours(rows, y, n_neighbours) if spread and n_neighbours else None

    def __call__(self, rng: np.random.Generator) -> np.ndarray:
        if not self.spread:
            return self.rows
        if self.neighbours is None:
            return self.rows + rng.normal(0, self.spread, self.rows.shape)
        return neighbour_noise(self.rows, self.neighbours, np.arange(len(self.rows)), self.spread, rng)
