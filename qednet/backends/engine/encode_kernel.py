"""The loop over blocks: it encodes each into code bytes, then hands it to the interpreter.

Contiguous rows are encoded in tiles. Eight rows at a time are taken as one long row, so that any number of
columns fills whole vectors; 16 columns of 64 long rows are then transposed, and row r falls in group r % 8.
Other layouts, and the last rows, are encoded column by column.
"""

from functools import cache
from typing import Any

import numba
import numpy as np
from numba import int64, types

from qednet._support.jit import helper, kernel
from qednet.backends.engine.interpreter import PLANE, WORDS
from qednet.backends.engine.layout import (
    ANSWER_SIZE,
    BLOCK_ROWS,
    COLUMN_PLACES,
    GROUPS,
    ONE_PLANE,
    PLANE_BYTES,
    TILE,
    TILE_PLACES,
    VECTOR_BYTES,
    ZERO_PLANE,
)
from qednet.backends.engine.reals import (
    any_nan,
    bit_patterns,
    clamp,
    floor,
    load_constants,
    load_reals,
    low_words,
    transpose,
)
from qednet.backends.engine.vectors import call, copy_value, fetch_ahead, load, prefetch, splat, store

SPARE_BYTES = TILE * VECTOR_BYTES
# A step is a row of 64-bit words: the column that it reads, the offset that it writes, then vectors.
STEP_HEADER_BYTES = 16
PREFETCH_BYTES = 2**17  # the most that may be fetched ahead without crowding the second-level cache


@helper
def _encode(
    rows: Any, step: int, source: int, spacing: int, count: int, target: int, spans: int, ahead: int
) -> bool:
    """Encodes 4 * count vectors of values into `count` vectors of bytes. Tells whether it met a NaN.

    It prefetches `ahead` bytes past each load, unless that is 0.
    """
    constants = step + STEP_HEADER_BYTES
    scale, low = load_constants(constants, 0, rows), load_constants(constants, 1, rows)
    high, lift = load_constants(constants, 2, rows), load_constants(constants, 3, rows)
    shift = bit_patterns(load_constants(constants, 4, rows))
    seen, is_two_lines = splat(0, shift), TILE * rows.itemsize > VECTOR_BYTES
    for quad in range(count):
        packed = splat(0, WORDS)
        fetch_ahead(spans)
        if is_two_lines:
            fetch_ahead(spans)
        for _ in range(4):
            if ahead:
                prefetch(source + ahead)
                if is_two_lines:
                    prefetch(source + ahead + VECTOR_BYTES)
            whole = bit_patterns(clamp(floor(load_reals(source, rows) * scale), low, high) + lift)
            packed = (packed >> 8) | (low_words(whole >> shift) << 24)
            seen = seen | whole
            source += spacing
        store(target + quad * VECTOR_BYTES, packed)
    return any_nan(seen)


@kernel
def _run(
    interpreter: int,
    steps: Any,
    n_tiles: int,
    width: int,
    depth: int,
    rows: Any,
    program: Any,
    out: Any,
    out_step: int,
) -> bool:
    """Tells whether it met a NaN, which may have been in a column that the net does not read."""
    (n_rows, n_columns), (row_step, column_step), size = rows.shape, rows.strides, rows.itemsize
    group_step = width * depth * VECTOR_BYTES
    memory = np.empty(2 * VECTOR_BYTES + SPARE_BYTES + GROUPS * group_step + program[PLANE_BYTES], np.uint8)
    memory[0] = False
    spans = (int64(memory.ctypes.data) + VECTOR_BYTES) & -VECTOR_BYTES
    spare = spans + VECTOR_BYTES
    codes = spare + SPARE_BYTES
    planes = codes + GROUPS * group_step
    store(planes + ZERO_PLANE * VECTOR_BYTES, splat(0, PLANE))
    store(planes + ONE_PLANE * VECTOR_BYTES, splat(-1, PLANE))
    # Tiles read the gaps between rows too, and there is no gap after the last row.
    tiled_rows = n_rows - (width > n_columns) if n_tiles and column_step == size else 0

    for start in range(0, n_rows, BLOCK_ROWS):
        count = min(BLOCK_ROWS, n_rows - start)
        block = int64(rows.ctypes.data) + start * row_step
        results = int64(out.ctypes.data) + program[ANSWER_SIZE] * start
        is_tiled = start + BLOCK_ROWS <= tiled_rows
        fetched = BLOCK_ROWS * row_step if is_tiled and BLOCK_ROWS * row_step <= PREFETCH_BYTES else 0
        for i, address in enumerate(
            (block + fetched, block + 2 * fetched, results, results + program[ANSWER_SIZE] * count)
        ):
            store(spans + 8 * i, address)
        if is_tiled:
            places, ahead = int64(TILE_PLACES.ctypes.data), 0 if fetched else 4 * VECTOR_BYTES
            for tile in range(n_tiles):
                step = int64(steps.ctypes.data) + tile * steps.strides[0]
                source = block + steps[tile, 0] * size
                memory[0] |= _encode(rows, step, source, GROUPS * row_step, TILE, spare, spans, ahead)
                transpose(spare, codes + steps[tile, 1], depth * VECTOR_BYTES)
        else:
            places = int64(COLUMN_PLACES.ctypes.data)
            for i in range(n_tiles, len(steps)):
                step = int64(steps.ctypes.data) + i * steps.strides[0]
                for group in range((count + VECTOR_BYTES - 1) // VECTOR_BYTES):
                    source = block + steps[i, 0] * column_step + group * VECTOR_BYTES * row_step
                    present = min(VECTOR_BYTES, count - group * VECTOR_BYTES)
                    if row_step != size or present < VECTOR_BYTES:
                        for vector in range(size):
                            store(spare + vector * VECTOR_BYTES, splat(0, PLANE))
                        for row in range(present):
                            copy_value(source + row * row_step, spare + row * size, rows)
                        source = spare
                    target = codes + steps[i, 1] + group * group_step
                    memory[0] |= _encode(rows, step, source, TILE * size, 1, target, spans, BLOCK_ROWS * size)
        at = int64(program.ctypes.data)
        call(interpreter, at, codes, group_step, planes, spare, spans, places, count, results, out_step)
        for line in range(load(spans, int64), block + 2 * fetched, VECTOR_BYTES):
            prefetch(line)
    # Numba frees an array after its last use by name, so the answer is kept in this one.
    return memory[0] != 0


@cache
def kernel_for(dtype: np.dtype) -> Any:
    """The compiled loop for rows of this type. It does not check the types of its arguments."""
    rows = types.Array(numba.from_dtype(dtype), 2, "A", readonly=True, aligned=False)
    arguments = int64, int64[:, ::1], int64, int64, int64, rows, types.int32[::1], types.uint8[::1], int64
    return _run.compile(arguments)
