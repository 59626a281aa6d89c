"""DataFrames and arrays given from Python."""

from dataclasses import replace
from typing import Any

import numpy as np

from qednet._support.errors import QedError, require
from qednet.data.arrays import cells_of_array, column_of_array
from qednet.data.block import Block, Cells, Request, Text
from qednet.data.doubts import doubt_infinity
from qednet.data.features import Feature, inputs_of
from qednet.data.matching import match_columns
from qednet.data.options import ReadOptions
from qednet.data.rows import filled, rows_with_gaps
from qednet.model import Columns


def columns_of(frame: Any) -> Columns:
    """The columns to train on. Text and categorical columns become one-hot bits."""
    block = _block_of(frame)
    Request(ReadOptions()).check_size(1, block.width)
    if block.length and not isinstance(block.cells, np.ndarray):
        block = replace(block, cells=[Feature(block, at).add(block).finish() for at in range(block.width)])
    doubt_infinity(block, range(block.width))
    if isinstance(block.cells, np.ndarray) or not block.length:
        return Columns.numeric(block.width, block.names)
    names = block.names or [f"x{i}" for i in range(block.width)]
    inputs = inputs_of(block, names, {i: i for i in range(block.width)}, fill=None)
    return Columns(inputs, block.width, named=block.names is not None)


def rows_of(frame: Any, columns: Columns, options: ReadOptions | None = None) -> np.ndarray:
    """Numeric rows. Columns match by name if both sides have names, and otherwise by position."""
    block = _block_of(frame)
    return filled(rows_with_gaps(block, columns, match_columns(block, columns, options)[0]), columns)


def _block_of(frame: Any) -> Block:
    if hasattr(frame, "iloc") and frame.ndim == 2:
        # As in scikit-learn, only strings are names: pandas numbers the columns of a frame that has none.
        names = list(frame.columns) if all(isinstance(name, str) for name in frame.columns) else None
        dtypes = set(frame.dtypes)
        if len(dtypes) == 1 and isinstance(dtype := dtypes.pop(), np.dtype) and dtype.kind in "biuf":
            return Block(cells_of_array(frame.to_numpy(), "X"), len(frame), names)
        return Block([_cells_of_series(series) for _, series in frame.items()], len(frame), names)
    if hasattr(frame, "collect_schema") and not hasattr(frame, "shape"):
        raise QedError("X is a LazyFrame. Call .collect().")
    if hasattr(frame, "__arrow_c_stream__") and hasattr(frame, "columns"):  # Polars and Arrow
        import pyarrow as pa

        from qednet.data.cells import cells_of

        if hasattr(frame, "cast") and hasattr(frame, "dtypes"):  # Arrow lacks the widest integers of Polars
            wide = [name for name, kind in frame.schema.items() if str(kind).endswith("Int128")]
            frame = frame.cast(dict.fromkeys(wide, str))
        arrow = pa.table(frame)
        cells = [cells_of(arrow[i].combine_chunks(), name) for i, name in enumerate(arrow.column_names)]
        return Block(cells, len(arrow), arrow.column_names)
    if np.ma.is_masked(frame):  # asarray would drop the mask, and show the values that it hides
        frame = frame.astype(np.float64 if frame.dtype.kind in "biuf" else object).filled(np.nan)
    array = frame.toarray() if hasattr(frame, "toarray") else np.asarray(frame)
    fields = array.dtype.names
    require(
        array.ndim >= 2 or (fields and array.ndim == 1),
        f"X has shape {array.shape}, but must have one row a sample. Reshape your data with "
        "X.reshape(1, -1) if it is one sample, or X.reshape(-1, 1) if it is one feature.",
    )
    matrix = array.reshape(len(array), int(np.prod(array.shape[1:])))
    return Block(cells_of_array(matrix, "X"), len(array), fields)


def _cells_of_series(series: Any) -> Cells:
    import pyarrow as pa

    from qednet.data.cells import cells_of

    name = str(series.name)
    series = series.sparse.to_dense() if hasattr(series, "sparse") else series
    if hasattr(series, "cat") and series.cat.categories.dtype.kind == "O":  # as of pandas.cut, or mixed
        return Text.tidied(list(map(str, series.cat.categories)), series.cat.codes.to_numpy())
    if series.dtype == object:
        return column_of_array(series.to_numpy(na_value=None, copy=True), name)
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "biufc":
        return column_of_array(series.to_numpy(), name)
    return cells_of(pa.chunked_array(pa.array(series)).combine_chunks(), name)
