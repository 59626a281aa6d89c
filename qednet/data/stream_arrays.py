"""Recordings given from Python, as aeon and sktime hold them: each is an array of (channels, time)."""

from typing import Any, NamedTuple

import numpy as np

from qednet._support.errors import QedError, require
from qednet.model import Columns

_SHAPES = "an array of (recordings, channels, time), or a list of arrays of (channels, time)"


class Recordings(NamedTuple):
    """All of them, end to end."""

    rows: np.ndarray  # (time, channels)
    lengths: np.ndarray

    @property
    def edges(self) -> np.ndarray:
        return np.r_[0, self.lengths.cumsum()]


def are_recordings(X: Any) -> bool:
    """Whether X has one more dimension than a table."""
    if isinstance(X, list | tuple) or (isinstance(X, np.ndarray) and X.ndim == 1):
        first = X[0] if len(X) else None
        if isinstance(first, list | tuple):  # whose channels may differ in length
            return len(first) > 0 and np.ndim(first[0]) == 1
        return getattr(first, "ndim", None) == 2
    return getattr(X, "ndim", None) == 3


def recordings_of(X: Any, window: int | None = None, columns: Columns | None = None) -> Recordings:
    """Each must last a window, and all must have the same channels: those in `columns`, if given."""
    n_channels = len(columns.inputs) if columns else None
    require(
        are_recordings(X),
        f"a stream's model takes recordings, not a table: {_SHAPES}. Give X.T[None] for one recording of "
        "(time, channels), or X[:, None] for a recording of one channel in each row.",
    )
    if getattr(X, "ndim", None) == 3:
        whole = _numbers(X)
        require(whole.size, f"X has shape {whole.shape}, so it holds no samples")
        _check_shapes([whole.shape[1:]], window, n_channels)
        rows = whole.transpose(1, 0, 2).reshape(whole.shape[1], -1).T
        lengths = np.full(len(whole), whole.shape[2])
    else:
        parts = [_numbers(part) for part in X]
        _check_shapes([part.shape for part in parts], window, n_channels)
        rows, lengths = np.concatenate(parts, axis=1).T, np.array([part.shape[1] for part in parts])
    rows, gap = _filled(rows, columns)
    found = Recordings(rows, lengths)
    if gap:
        at = int(found.edges.searchsorted(gap[0], "right")) - 1
        place = f"X[{at}][{gap[1]}, {gap[0] - found.edges[at]}]"
        raise QedError(f"{place} is missing (NaN). Fill the gap, or cut the recording there.")
    return found


def piece_of(samples: Any, columns: Columns) -> np.ndarray:
    """Rows (time, channels) of a part of a recording. A flat array is one channel's, or one instant's."""
    given, n_channels = _numbers(samples), len(columns.inputs)
    piece = given if given.ndim > 1 else given.reshape((1, -1) if n_channels == 1 else (-1, 1))
    require(
        piece.ndim == 2 and len(piece) == n_channels,
        f"the samples have shape {given.shape}, but must be of (channels, time), and the model has "
        f"{n_channels} channel{'s' * (n_channels > 1)}.{_if_swapped(given.shape[-1:] == (n_channels,))}",
    )
    rows, gap = _filled(piece.T, columns)
    if gap:
        raise QedError(f"samples[{gap[1]}, {gap[0]}] is missing (NaN). Fill the gap, or reset the stream.")
    return rows


def labels_of(y: Any, lengths: np.ndarray) -> tuple[np.ndarray, bool]:
    """A flat array, and whether it has a label for each sample, or else one for each recording."""
    require(hasattr(y, "__len__"), f"y must have a label for each recording or each sample, but is {y!r}")
    require(len(y) == len(lengths), f"there are {len(lengths):,} recordings, but y has {len(y):,} entries")
    y = y if isinstance(y, list | tuple) else np.asarray(y)
    shapes = [np.shape(labels) for labels in y]
    if set(shapes) in ({()}, {(1,)}):
        return np.ravel(y), False
    for at, (shape, length) in enumerate(zip(shapes, lengths.tolist(), strict=True)):
        require(shape == (length,), f"X[{at}] has {length:,} samples, but y[{at}] has shape {shape}")
    return np.concatenate(list(y)), True


def _numbers(given: Any) -> np.ndarray:
    try:
        # asarray would drop a mask, and show the values that it hides.
        array = given.astype(np.float64).filled(np.nan) if np.ma.is_masked(given) else np.asarray(given)
        array = array.astype(np.float64) if array.dtype == object else array
    except (TypeError, ValueError):
        raise QedError("a recording must hold numbers alone, and as many in each channel") from None
    require(array.dtype.kind in "biuf", f"samples must be real numbers, not {array.dtype}")
    return array


def _check_shapes(shapes: list[tuple[int, ...]], window: int | None, n_channels: int | None) -> None:
    for at, shape in enumerate(shapes):
        require(len(shape) == 2 and all(shape), f"X[{at}] has shape {shape}, but X must be {_SHAPES}")
        channels, length = shape
        if channels != (n_channels or shapes[0][0]):
            other, wanted = ("the model", n_channels) if n_channels else ("X[0]", shapes[0][0])
            swapped = _if_swapped(length == (n_channels or shapes[0][1]))
            raise QedError(f"X[{at}] has {channels:,} channels, but {other} has {wanted:,}.{swapped}")
        if window and length < window:
            remedy = _if_swapped(channels >= window and not n_channels) or " Leave it out."
            raise QedError(f"X[{at}] has {length:,} samples, fewer than the window of {window:,}.{remedy}")
    channels, longest = shapes[0][0], max(length for _, length in shapes)
    require(
        window or channels <= longest,
        f"the recordings have {channels:,} channels, and at most {longest:,} samples.{_if_swapped(True)} "
        "If they are not, give window.",
    )


def _if_swapped(seems_so: bool) -> str:
    return " Channels and time seem to be swapped: time is the last axis." * seems_so


def _filled(rows: np.ndarray, columns: Columns | None) -> tuple[np.ndarray, list[int]]:
    """With the model's fills for what is missing; and the time and channel of the first gap that is left."""
    if not (rows.dtype.kind == "f" and rows.size and np.isnan(rows.min())):
        return rows, []
    if columns:
        rows = np.where(np.isnan(rows), np.array([column.fill for column in columns.inputs], float), rows)
    return rows, np.argwhere(np.isnan(rows))[:1].ravel().tolist()
