"""Arrays in files, read a block of rows at a time."""

from collections.abc import Iterator, Sequence
from math import prod
from typing import Any

import numpy as np

from qednet.errors import require
from qednet.tables.labels import labels_of_array
from qednet.tables.options import ReadOptions
from qednet.tables.request import Part as Part
from qednet.tables.request import Request
from qednet.tables.table import (
    Cells,
    Numbers,
    Origin,
    Table,
    block_length,
    check_training_size,
    check_width,
    plain_numbers,
)


class Array:
    name: str  # what messages call it
    shape: tuple[int, ...]
    dtype: np.dtype
    may_turn = False  # whether `turn` takes more than a vector
    is_turned = is_sparse = False

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def width(self) -> int:
        """Values in a row. An image counts as its pixels, line by line."""
        return prod(self.shape[1:])

    @property
    def row_bytes(self) -> int:
        return self.width * self.dtype.itemsize

    @property
    def is_vector(self) -> bool:
        return self.size == max(self.shape) and not self.dtype.names

    def check_shape(self) -> None:
        require(self.shape, f"{self.name} is a single value, not an array of rows")
        require(
            min(self.shape) > 0 and self.dtype.itemsize, f"{self.name} is empty: its shape is {self.shape}"
        )

    def turn(self) -> None:
        """Makes the last axis that of the rows. A plain vector becomes one row."""
        raise NotImplementedError

    def read(self, most: int) -> np.ndarray:
        """The next rows, as a matrix."""
        raise NotImplementedError


class SlicedArray(Array):
    """A NumPy array, a sparse matrix or an HDF5 dataset. With `reverse`, its axes are taken in reverse."""

    may_turn = True

    def __init__(self, source: Any, name: str, reverse: bool = False) -> None:
        self._source, self.name, self.dtype, self._next_row = source, name, source.dtype, 0
        self.is_sparse = hasattr(source, "toarray")
        self._axes = list(range(len(source.shape or ())))[:: -1 if reverse else 1]
        self.shape = tuple(source.shape[axis] for axis in self._axes)
        self.check_shape()

    def turn(self) -> None:
        if len(self.shape) == 1:
            self._source, self._axes = self._source[:][:, None], [0, 1]
        self._axes, self.is_turned = [self._axes[-1], *self._axes[:-1]], True
        self.shape = tuple(self._source.shape[axis] for axis in self._axes)

    def read(self, most: int) -> np.ndarray:
        rows = slice(self._next_row, min(self._next_row + most, len(self)))
        self._next_row = rows.stop
        block = self._source[
            tuple(rows if axis == self._axes[0] else slice(None) for axis in sorted(self._axes))
        ]
        block = block.toarray() if self.is_sparse else block
        return np.ascontiguousarray(block.transpose(self._axes)).reshape(-1, self.width)


class ColumnArrays(Array):
    """Vectors of one length, as the fields of one array."""

    def __init__(self, columns: Sequence[Array]) -> None:
        for column in columns:
            if len(column) < column.size:
                column.turn()
        self._columns, self.name, self.shape = columns, "the table", (len(columns[0]),)
        self.dtype = np.dtype([(column.name, column.dtype) for column in columns])

    def read(self, most: int) -> np.ndarray:
        return np.rec.fromarrays([column.read(most) for column in self._columns], self.dtype).view(np.ndarray)


def tables_of_arrays(
    rows: Array, labels: Array | None, names: list[str] | None, origin: Origin, request: Request
) -> Iterator[Table]:
    options, expected, fields = request.options, request.expected, rows.dtype.names
    if expected and not fields and rows.shape == (expected.count,):
        rows.turn()
    if labels and len(labels) != len(rows) == labels.shape[-1] and (labels.may_turn or labels.is_vector):
        labels.turn()
    width = len(fields) if fields else rows.width
    check_width(width)
    if labels:
        require(
            len(labels) == len(rows),
            f"{rows.name} has {len(rows):,} rows but {labels.name} has {len(labels):,} labels. "
            "Give one label a row.",
        )
    if names:
        require(len(names) == width, f"it has {len(names):,} feature_names for {width:,} columns")
    if expected is None:  # training takes all rows, and one block spares a copy
        check_training_size(len(rows), width)
    row_bytes = rows.row_bytes + (labels.row_bytes if labels else 0)
    length = block_length(max(width, row_bytes // 8), expected) if expected else len(rows)
    for start in range(0, len(rows), length):
        block = rows.read(length)
        yield Table(
            cells_of_array(decoded(block, options), rows.name),
            len(block),
            fields or names,
            origin,
            start,
            labels=labels_of_array(decoded(labels.read(length), options), labels.name, start)
            if labels
            else None,
            done=(start + len(block)) / len(rows),
            sparse=rows.is_sparse,
        )


def decoded(values: np.ndarray, options: ReadOptions) -> np.ndarray:
    if values.dtype == object and all(isinstance(value, bytes) for value in values.flat):  # text in HDF5
        values = values.astype(bytes)
    if names := values.dtype.names:
        fields = [decoded(values[name], options) for name in names]
        types = [
            (name, field.dtype, field.shape[values.ndim :]) for name, field in zip(names, fields, strict=True)
        ]
        return np.rec.fromarrays(fields, np.dtype(types), values.shape).view(np.ndarray)
    if values.dtype.kind == "U":  # NumPy takes any 32 bits for a character, and Python then fails on them
        points = np.ascontiguousarray(values).view(values.dtype.byteorder + "u4")
        require(
            not ((points > 0x10FFFF) | (points >> 11 == 0xD800 >> 11)).any(),
            "its text is not valid Unicode. Save it again.",
        )
    return np.strings.decode(values, options.encoding) if values.dtype.kind == "S" else values


def cells_of_array(matrix: np.ndarray, name: str) -> np.ndarray | list[Cells]:
    if matrix.dtype.kind in "biuf":
        return plain_numbers(matrix)
    if matrix.dtype.names:
        require(matrix.shape[1] == 1, f"{name} has named fields, so it must have one dimension")
        return [column_of_array(matrix[field][:, 0], field) for field in matrix.dtype.names]
    return [column_of_array(column, name) for column in matrix.T]


def column_of_array(values: np.ndarray, name: str) -> Cells:
    require(
        values.ndim == 1 and values.dtype.kind in "biufUSO",
        f"{name} holds {values.dtype} values, and qednet reads only real numbers and text",
    )
    if values.dtype.kind in "biuf":
        return Numbers(values)

    import pyarrow as pa

    from qednet.tables.cells import Written

    if values.dtype.kind == "O":
        return Written(pa.array([None if v is None or v != v else str(v) for v in values], pa.string()))
    return Written(pa.array(values.tolist(), pa.string()))
