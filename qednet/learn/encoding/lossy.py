"""Notices a column whose codes hide what its values tell of the class, and mends it if a window can."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from msgspec.structs import replace
from scipy.special import xlogy

from qednet._support import limits
from qednet._support.errors import warn
from qednet._support.wording import arg
from qednet.learn.encoding.fields import fit_fields, logarithm_for
from qednet.model import Columns, Field, oracle

_ROWS = 8_192
_MOST_BINS = 32
# The share of the labels' entropy that must be lost.
_LEAST_LOSS = 0.15
_MOST_MENDED = 16
# Descent cannot place a plane finely, so a window is rated by the top bits of its codes.
_RATED_BITS = 5
# A window is tried over the values between each two of these quantiles.
_ENDS = (0, 0.02, 0.1, 0.25, 0.4, 0.5, 0.6, 0.75, 0.9, 0.98, 1)


def telling_fields(rows: np.ndarray, y: np.ndarray, input_bits: int) -> tuple[Field, ...]:
    """The default fields. One that hides the class gives way to the window that shows the most of it."""
    fields, picked = list(fit_fields(rows, input_bits)), _picked(y)
    for place in _lossy(fields, rows, y, _RATED_BITS)[:_MOST_MENDED]:
        values = rows[picked, fields[place].column]
        ranked = np.sort(values)
        ends = [round(share * (len(ranked) - 1)) for share in _ENDS]
        windows = [
            replace(fit_fields(ranked[low : high + 1, None], input_bits)[0], column=fields[place].column)
            for low, high in combinations(ends, 2)
        ]
        hidden = [_hidden_by(field, values, y[picked], _RATED_BITS) for field in (fields[place], *windows)]
        fields[place] = (fields[place], *windows)[int(np.argmin(hidden))]
    return tuple(fields)


def with_logarithms(
    fields: tuple[Field, ...], rows: np.ndarray, y: np.ndarray
) -> tuple[tuple[Field, ...], bool]:
    """A logarithm for each column that spans decades, and whether the field of any such hides the class."""
    picked = _picked(y)
    logarithms = [logarithm_for(f.column, rows[picked, f.column], f.bits) for f in fields]
    replaced = [field for field, logarithm in zip(fields, logarithms, strict=True) if logarithm]
    mended = tuple(logarithm or field for field, logarithm in zip(fields, logarithms, strict=True))
    return mended, bool(_lossy(replaced, rows, y, limits.MAX_INPUT_BITS))


def warn_of_lossy_fields(
    fields: tuple[Field, ...], rows: np.ndarray, y: np.ndarray, columns: Columns
) -> None:
    if lossy := _lossy(fields, rows, y, limits.MAX_INPUT_BITS):
        worst, others = columns.inputs[fields[lossy[0]].column].name, len(lossy) - 1
        warn(
            f"the encoding of column {worst!r}{f', and of {others:,} more,' if others else ''} loses "
            "information: values that tell the classes apart get the same code, as happens when they span "
            f"many decades. Take a logarithm in the table, or if none is negative, give {arg('input_type')}, "
            "under which any net can take one."
        )


def _picked(y: np.ndarray) -> np.ndarray:
    return np.random.default_rng(0).choice(len(y), min(len(y), _ROWS), replace=False)


def _lossy(fields: Sequence[Field], rows: np.ndarray, y: np.ndarray, bits: int) -> list[int]:
    """The places of the fields that do far worse than codes at the column's quantiles, the worst first."""
    picked = _picked(y)
    y = y[picked]
    whole = _uncertainty(np.zeros(len(y), np.int64), y)
    losses = {}
    for place, field in enumerate(fields):
        values, bins = rows[picked, field.column], min(_MOST_BINS, field.max_code + 1)
        edges = np.sort(values)[np.arange(1, bins) * len(y) // bins]
        coded = _hidden_by(field, values, y, bits)
        # Even bins of noise seem to explain about half a nat for each count that they fit.
        loss = coded - _uncertainty(np.searchsorted(edges, values, "right"), y) - bins * y.max()
        if loss > _LEAST_LOSS * whole:
            losses[place] = loss
    return sorted(losses, key=lambda place: -losses[place])


def _hidden_by(field: Field, values: np.ndarray, y: np.ndarray, top_bits: int) -> float:
    return _uncertainty(oracle.encode_column(values, field) >> max(0, field.bits - top_bits), y)


def _uncertainty(codes: np.ndarray, y: np.ndarray) -> float:
    """The entropy of the labels given the codes, in nats, summed over the rows."""
    joint = np.unique(codes * (y.max() + 1) + y, return_counts=True)[1]
    alone = np.unique(codes, return_counts=True)[1]
    return float(xlogy(alone, alone).sum() - xlogy(joint, joint).sum())
