"""A second fingerprint of the training rows, which still knows them after they have been rounded.

Each row is put in a cell of the coarsest grid that keeps nearly all training rows apart. Rounding seldom
moves a row out of so large a cell, while a new row seldom lands in one that is taken.
"""

import numpy as np
from scipy.special import bdtrc

from qednet._support.errors import QedError
from qednet.bounds.fingerprint import Sketch, classes_only, exact_words, row_keys

_STORED_HASHES = 1_024
_MOST_COLUMNS = 16
_SAMPLE_ROWS = 4_096
_MOST_HALVINGS = 16
_CROWDED_SHARE = 0.03
# Rounded values fall on round numbers, so the walls of the cells must not.
_WALL = 2**0.5 - 1
_MOST_STEPS, _MOST_SHIFT = 2.0**52, 1_000


class CoarseCheck:
    """Counts new rows by their cells, to set them beside those of a `coarse_fingerprint`."""

    def __init__(self, fingerprint: str, n_columns: int) -> None:
        grid, _, sketch = fingerprint.partition(";")
        try:
            self._columns, self._shifts = np.array([pair.split("^") for pair in grid.split(",")], np.int32).T
            if not 0 <= self._columns.min() <= self._columns.max() < n_columns:
                raise ValueError
        except (ValueError, OverflowError):
            raise QedError("the model's coarse fingerprint is damaged. Build the model again.") from None
        self._trained, self._offered = Sketch.loads(sketch), Sketch()

    def add(self, rows: np.ndarray, y: np.ndarray) -> None:
        self._offered.add_keys(_cell_keys(rows[:, self._columns], y, self._shifts))

    def copying_p_value(self) -> float:
        """Of the cells that hold just two rows, chance gives one from each file in at most half.

        That is so whatever the files' sizes, and even if they come from different sources.
        """
        trained, offered = self._trained.counts_beside(self._offered)
        pairs = trained[trained + offered == 2]
        return float(bdtrc(np.sum(pairs == 1) - 1, len(pairs), 0.5))


def coarse_fingerprint(rows: np.ndarray, y: np.ndarray) -> str | None:
    """None for rows that rounding leaves as they are, and for rows that no grid keeps apart."""
    if rows.dtype.kind != "f":
        return None
    picked = np.random.default_rng(0).choice(len(y), min(len(y), _SAMPLE_ROWS), replace=False)
    picked = picked[np.unique(row_keys(rows[picked], y[picked]), return_index=True)[1]]
    sample = np.clip(rows[picked].astype(np.float64), -1e300, 1e300)
    low, high = np.quantile(sample, [0.1, 0.9], axis=0)
    # Rounding to some decimals harms the widest columns least.
    columns = np.argsort(low - high, kind="stable")[:_MOST_COLUMNS]
    columns = np.sort(columns[(high > low)[columns]])
    sample = sample[:, columns]
    if np.array_equal(sample, np.floor(sample)):
        return None
    widest = -np.frexp((high - low)[columns])[1]
    for halvings in range(_MOST_HALVINGS):
        shifts = (widest + halvings).clip(-_MOST_SHIFT, _MOST_SHIFT)
        crowded = 1 - len(np.unique(_cell_keys(sample, y[picked], shifts))) / len(picked)
        # Crowding grows in step with the rows, of which the sample is only a part.
        if crowded * max(1, len(y) / _SAMPLE_ROWS) <= _CROWDED_SHARE:
            grid = ",".join(f"{column}^{shift}" for column, shift in zip(columns, shifts, strict=True))
            sketch = Sketch(_STORED_HASHES).add_keys(_cell_keys(rows[:, columns], y, shifts))
            return f"{grid};{sketch.dumps()}"
    return None


def _cell_keys(values: np.ndarray, y: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    def cells(block: np.ndarray) -> np.ndarray:  # each 2**-shift wide
        steps = np.floor(np.ldexp(block.astype(np.float64), shifts) + _WALL)
        return exact_words(steps.clip(-_MOST_STEPS, _MOST_STEPS))

    with np.errstate(over="ignore", under="ignore"):
        return row_keys(values, classes_only(y), cells)
