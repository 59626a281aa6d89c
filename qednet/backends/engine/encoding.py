"""Turns fields into the constants with which the kernel encodes them exactly, in floating point.

For a shift of 0 or more, the kernel floors x * 2^shift. For a negative shift it floors x itself and drops
bits afterwards, since a tiny negative x would underflow to zero. It clamps that whole number to the field's
range, then adds a `lift` that leaves the distance from the range's start in the low bits of the mantissa.
"""

from collections import Counter

import numpy as np

from qednet.backends.engine.layout import GROUPS, TILE, VECTOR_BYTES
from qednet.model import Field


def bytes_in(field: Field) -> int:
    return -(-field.bits // 8)


def place_codes(fields: tuple[Field, ...]) -> tuple[list[int], int]:
    """Where each field's code starts among the code bytes of its column, and how many each column has."""
    used: Counter[int] = Counter()
    firsts = []
    for field in fields:
        firsts.append(used[field.column])
        used[field.column] += bytes_in(field)
    return firsts, max(used.values(), default=1)


def byte_offset(column: int, byte: int, depth: int) -> int:
    """Where one byte of a column's code lies in a group."""
    return (column * depth + byte) * VECTOR_BYTES


def arithmetic_for(dtype: np.dtype) -> np.dtype:
    """Integers that float32 rounds lie beyond any range that `is_exact`, so they saturate all the same."""
    return np.dtype(np.float64 if dtype == np.float64 else np.float32)


def is_exact(field: Field, dtype: np.dtype) -> bool:
    """Whether the field's range fits the mantissa, and its scale the exponent, for rows of this type."""
    real, dropped = np.finfo(arithmetic_for(dtype)), max(-field.shift, 0)
    return (
        field.shift < real.maxexp
        and dropped + 8 * bytes_in(field) <= real.nmant
        and max(-field.offset, field.offset + field.max_code) << dropped <= 1 << real.nmant
    )


def plan_encoding(
    fields: tuple[Field, ...], dtype: np.dtype, row_width: int | None
) -> tuple[np.ndarray, int, int, int]:
    """The steps that encode a block, how many of them are tiles, and the codes' width and depth.

    Tiles come first, if rows lie `row_width` values apart. Then there is a step for each code byte.
    """
    arithmetic, (starts, depth) = arithmetic_for(dtype), place_codes(fields)
    width = row_width or max((field.column + 1 for field in fields), default=1)
    mantissa = np.finfo(arithmetic).nmant
    reals = np.zeros((depth, width, 4), arithmetic)
    reals[..., 0] = 1  # even in unread columns, since infinity times zero is NaN
    shifts = np.zeros((depth, width, 1), f"u{arithmetic.itemsize}")
    read = np.zeros((depth, width), bool)
    for field, start in zip(fields, starts, strict=True):
        dropped, places = max(-field.shift, 0), np.s_[start : start + bytes_in(field), field.column]
        low, high = field.offset << dropped, (field.offset + field.max_code) << dropped
        reals[places] = 2.0 ** max(field.shift, 0), low, high, (1 << mantissa) - low
        shifts[places][:, 0] = dropped + 8 * np.arange(bytes_in(field))
        read[places] = True
    constants = np.concatenate([reals, shifts.view(arithmetic)], axis=2)

    def steps(byte: np.ndarray, first: np.ndarray, lane_columns: np.ndarray) -> np.ndarray:
        vectors = np.ascontiguousarray(constants[byte[:, None], lane_columns].transpose(0, 2, 1))
        words = vectors.reshape(len(first), 5 * TILE).view(np.int64)
        return np.column_stack([first, (first * depth + byte) * VECTOR_BYTES, words])

    byte, column = read.nonzero()
    by_column = steps(byte, column, column[:, None].repeat(TILE, axis=1))
    if row_width is None:
        return by_column, 0, width, depth
    # The last tile overlaps the one before it rather than overhang the long row.
    firsts = np.minimum(np.arange(0, GROUPS * width, TILE), GROUPS * width - TILE)
    lane_columns = (firsts[:, None] + np.arange(TILE)) % width
    tile, byte = np.nonzero(read[:, lane_columns].any(axis=2).T)
    tiles = steps(byte, firsts[tile], lane_columns[tile])
    return np.concatenate([tiles, by_column]), len(tiles), width, depth
