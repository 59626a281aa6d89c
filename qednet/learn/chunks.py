"""Passes over a table that may be too large to copy."""

from collections.abc import Callable, Iterator

import numpy as np

from qednet.model import Net

CHUNK_VALUES = 2**22
CHUNK_ROWS = 2**15


def row_chunks(rows: np.ndarray, values_a_row: int | None = None) -> Iterator[slice]:
    step = max(1, min(CHUNK_ROWS, CHUNK_VALUES // (values_a_row or rows.shape[1])))
    return (slice(start, start + step) for start in range(0, len(rows), step))


def in_chunks(stage: Callable[[Net, np.ndarray], np.ndarray], net: Net, codes: np.ndarray) -> np.ndarray:
    """A stage of the oracle, which holds eight bytes for each row and node, over many rows."""
    nodes = len(net.fields) + len(net.q_layer) + len(net.tables) + net.n_classes
    return np.concatenate([stage(net, codes[chunk]) for chunk in row_chunks(codes, nodes)])
