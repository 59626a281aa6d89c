"""Passes over a table that may be too large to copy."""

from collections.abc import Iterator

import numpy as np

CHUNK_VALUES = 2**22
CHUNK_ROWS = 2**15


def row_chunks(rows: np.ndarray) -> Iterator[slice]:
    step = max(1, min(CHUNK_ROWS, CHUNK_VALUES // rows.shape[1]))
    return (slice(start, start + step) for start in range(0, len(rows), step))
