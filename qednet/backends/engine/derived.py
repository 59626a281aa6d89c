"""Encodes for nets with differences or logarithms, which the vector kernel cannot make."""

from collections.abc import Callable

import numpy as np

from qednet._support.jit import kernel
from qednet.backends.engine.encoding import is_exact
from qednet.model import Field, SampleType

_NONE = -1


def code_maker(
    fields: tuple[Field, ...], types: tuple[SampleType, ...]
) -> Callable[[np.ndarray], np.ndarray]:
    """A function from rows to codes (rows, fields) in float32. A missing value gives NaN."""
    # Without types a column has one field, and is read as a sample that just holds that field's levels.
    samples = dict(enumerate((t.point, t.lowest, t.highest) for t in types)) or dict(map(_sample_for, fields))
    points, *ends = np.array([samples.get(c, (0, 0, 0)) for c in range(max(samples) + 1)], np.float64).T
    scales, points = np.column_stack([np.exp2(points), *ends]), points.astype(np.int64)
    columns = np.array([(f.column, _NONE if f.minus is None else f.minus) for f in fields])
    shapes = np.array(
        [(f.shift, f.offset, f.max_code, _NONE if f.mantissa is None else f.mantissa) for f in fields]
    )

    def codes_of(rows: np.ndarray) -> np.ndarray:
        by_column = np.ascontiguousarray(rows.T[: columns.max() + 1], np.float64)
        return _derive(by_column, scales, points, columns, shapes).T

    return codes_of


def is_derivable(field: Field, dtype: np.dtype) -> bool:
    """Whether float64 gives this field's exact codes, without input types, for rows of this type."""
    if field.is_plain:
        return is_exact(field, np.dtype(np.float64))
    return dtype.kind == "f" or field.level_bits - min(field.shift, 0) <= np.finfo(np.float64).nmant


def _sample_for(field: Field) -> tuple[int, tuple[int, int, int]]:
    drop = max(-field.shift, 0)
    return field.column, (field.shift + drop, field.offset << drop, field.offset + field.max_level << drop)


@kernel
def _add_levels(levels: np.ndarray, values: np.ndarray, scale: np.ndarray, drop: int, sign: int) -> None:
    factor, lowest, highest, step = scale[0], scale[1], scale[2], 0.5**drop
    for row in range(len(levels)):
        sample = np.floor(values[row] * factor)
        # Written so that a NaN passes through.
        sample = lowest if sample < lowest else highest if sample > highest else sample
        levels[row] += sign * np.floor(sample * step)


@kernel
def _derive(
    values: np.ndarray, scales: np.ndarray, points: np.ndarray, columns: np.ndarray, shapes: np.ndarray
) -> np.ndarray:
    codes, levels = np.empty((len(columns), values.shape[1]), np.float32), np.empty(values.shape[1])
    level_bits = levels.view(np.int64)
    for field in range(len(columns)):
        shift, offset, max_code, mantissa = shapes[field]
        levels[:] = -offset
        for place in range(2):
            column = columns[field, place]
            if column != _NONE:
                _add_levels(levels, values[column], scales[column], points[column] - shift, 1 - 2 * place)
        own = codes[field]
        if mantissa == _NONE:
            for row in range(len(own)):
                level = levels[row]
                own[row] = 0 if level < 0 else max_code if level > max_code else level
        else:
            # A float64 is itself an exponent and a mantissa, so the code is its top bits.
            smallest, lost_bits, origin = 2.0**mantissa, 52 - mantissa, 1022 + mantissa << mantissa
            for row in range(len(own)):
                level = levels[row]
                code = np.float64((level_bits[row] >> lost_bits) - origin)
                own[row] = code if level >= smallest else 0 if level < 0 else level
    return codes
