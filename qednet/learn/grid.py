"""Columns that form an image, or a window of a signal."""

import re
from dataclasses import dataclass
from itertools import product
from math import prod

import numpy as np

from qednet._support.errors import require
from qednet._support.wording import arg

_MOST_AXES = 3
_LEAST_SHIFTED_LENGTH = 5  # a shorter axis holds channels, such as colours


@dataclass(frozen=True)
class Grid:
    """The table's first columns, in C order. Any others are plain features."""

    shape: tuple[int, ...]

    @property
    def steps(self) -> list[tuple[int, ...]]:
        """The ways to move by one place."""
        reach = [(-1, 0, 1) if length >= _LEAST_SHIFTED_LENGTH else (0,) for length in self.shape]
        return [step for step in product(*reach) if any(step)]

    def _columns_after(self, step: tuple[int, ...]) -> np.ndarray:
        """For each place, the column that lies a step away. At an edge it is the edge's own."""
        places = np.indices(self.shape).reshape(len(self.shape), -1) + np.array(step)[:, None]
        return np.ravel_multi_index(tuple(places), self.shape, mode="clip")

    def neighbours(self, column: int) -> list[int]:
        if column >= prod(self.shape):
            return []
        places = (np.unravel_index(column, self.shape) + np.array(self.steps)).T
        return sorted(set(np.ravel_multi_index(tuple(places), self.shape, mode="clip").tolist()) - {column})

    def shifted(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Each row, moved by one place in a random direction."""
        moved, ways = rows.copy(), rng.integers(len(self.steps), size=len(rows))
        for way, step in enumerate(self.steps):
            moved[ways == way, : prod(self.shape)] = rows[ways == way][:, self._columns_after(step)]
        return moved


def grid_of(shape: object, n_columns: int) -> Grid | None:
    """From "28x28", (28, 28) or 64."""
    if shape is None:
        return None
    text = "x".join(map(str, shape)) if isinstance(shape, tuple | list) else str(shape)
    lengths = re.split(r"\s*[x,\N{MULTIPLICATION SIGN}]\s*", text.strip().lower())
    require(
        len(lengths) <= _MOST_AXES and all(re.fullmatch("[1-9][0-9]{0,8}", length) for length in lengths),
        f"{arg('shape')} takes 1 to {_MOST_AXES} lengths, such as 64, 28x28 or 32x32x3, not {shape!r}",
    )
    grid = Grid(tuple(map(int, lengths)))
    require(
        prod(grid.shape) <= n_columns,
        f"{arg('shape')} {text} takes {prod(grid.shape):,} columns, but there are {n_columns:,} features",
    )
    require(
        grid.steps,
        f"{arg('shape')} {text} is too small to shift; some length must be {_LEAST_SHIFTED_LENGTH} or more",
    )
    return grid
