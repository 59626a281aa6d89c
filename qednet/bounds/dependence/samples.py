"""Signs that a table's rows are samples of a signal, which one at a time say little."""

import numpy as np

from qednet._support.errors import warn
from qednet._support.wording import arg
from qednet.bounds.fingerprint import classes_only
from qednet.data.timeline import starts_of

_EXAMINED, _MOST_CHANNELS, _FEW_CHANNELS = 20_000, 64, 2
_SHORTEST_RUN, _LONG_RUN, _FEWEST_ROWS = 16, 128, 200  # a run is of rows with one label
_LAGS, _CONTRAST = (1, 2, 3, 4), 1.5


def doubt_samples(rows: np.ndarray, y: np.ndarray) -> None:
    y = classes_only(y)
    runs = len(starts_of(y))
    if rows.shape[1] > _MOST_CHANNELS or len(rows) < max(_FEWEST_ROWS, _SHORTEST_RUN * runs):
        return
    # A sorted table has one run a class. In a signal, how far a value moves depends on the lag.
    returns = runs > 2 * (y.max() + 1) and len(rows) >= _LONG_RUN * runs and rows.shape[1] <= _FEW_CHANNELS
    head = np.nan_to_num(rows[:_EXAMINED].astype(np.float64), posinf=0, neginf=0).clip(-1e100, 1e100)
    moves = np.array([np.quantile(abs(head[lag:] - head[:-lag]), 0.7, axis=0) for lag in _LAGS])
    signals = (moves.max(axis=0) > _CONTRAST * moves.min(axis=0)) & (moves.min(axis=0) > 0)
    unsorted = np.mean(head[1:] < head[:-1], axis=0)
    signals &= (unsorted > 0.05) & (np.mean(head[1:] > head[:-1], axis=0) > 0.05)
    if returns or 2 * signals.sum() >= rows.shape[1]:
        warn(
            "the rows look like samples of a signal, and the net will judge each one alone. To learn from "
            f"runs of samples, give {arg('window')} and {arg('input_type')}."
        )
