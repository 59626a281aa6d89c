"""Arrays in files, read a block of rows at a time."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from qednet._support import limits
from qednet._support.errors import QedError, require
from qednet.data.block import Block, Cells, Numbers, Origin, Request, plain_numbers
from qednet.data.labels import labels_of_array
from qednet.data.options import ReadOptions
from qednet.data.series import unrolled


class Array:
    """A NumPy array, a sparse matrix or an HDF5 dataset. With `reverse`, its axes are taken in reverse."""

    may_turn = True  # whether `turn` takes more than a vector

    def __init__(self, source: Any, name: str, reverse: bool = False) -> None:
        self._source, self.name, self.dtype = source, name, source.dtype
        self._axes = list(range(len(source.shape or ())))[:: -1 if reverse else 1]
        self.shape = tuple(source.shape[axis] for axis in self._axes)
        require(self.shape, f"{name} is a single value, not an array of rows")
        require(min(self.shape) > 0 and self.dtype.itemsize, f"{name} is empty: its shape is {self.shape}")
        self.size, self.is_sparse, self.is_turned = prod(self.shape), hasattr(source, "toarray"), False
        self.is_vector = self.size == max(self.shape) and not self.dtype.names

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def width(self) -> int:
        """Values in a row. An image counts as its pixels, line by line."""
        return self.size // len(self)

    def turn(self) -> None:
        """Makes the last axis that of the rows. A plain vector becomes one row."""
        if len(self.shape) == 1:
            self._source, self._axes = self._source[:][:, None], [0, 1]
        self._axes, self.is_turned = [self._axes[-1], *self._axes[:-1]], True
        self.shape = tuple(self._source.shape[axis] for axis in self._axes)

    def read(self, rows: slice) -> np.ndarray:
        """As a matrix."""
        key = tuple(rows if axis == self._axes[0] else slice(None) for axis in sorted(self._axes))
        block = self._source[key].toarray() if self.is_sparse else self._source[key]
        return np.ascontiguousarray(block.transpose(self._axes)).reshape(-1, self.width)

    def cells(self, rows: slice, options: ReadOptions) -> Cells:
        """Of a vector."""
        return column_of_array(decoded(self.read(rows), options)[:, 0], self.name)


def blocks_of_arrays(
    rows: Array,
    labels: Array | None,
    origin: Origin,
    request: Request,
    vectors: Mapping[str, Array] = {},
    names: list[str] | None = None,
) -> Iterator[Block]:
    """`vectors` may hold the groups, the sample_weight and the recording."""
    options, expected, fields = request.options, request.expected, rows.dtype.names
    window, are_recordings = request.window, bool(request.window) and len(rows.shape) == 3
    if window and are_recordings and rows.shape[2] < window <= rows.shape[1]:
        fault = f"{rows.name} has shape {rows.shape}, and its last axis is shorter than the window"
        raise QedError(f"{fault}. Give (recordings, channels, time), as from .transpose(0, 2, 1).")
    is_one_channel = window and rows.shape == (1, rows.size) and rows.size > max(window, limits.MAX_CHANNELS)
    if is_one_channel or (expected and not fields and rows.shape == (expected.count,)):
        rows.turn()
    beside = [*filter(None, [labels]), *vectors.values()]
    for array in beside:
        if len(array) != len(rows) == array.shape[-1] and (array.may_turn or array.is_vector):
            array.turn()
        if array is labels and len(array) != len(rows):
            fault = f"{rows.name} has {len(rows):,} rows but {array.name} has {len(array):,} labels"
            raise QedError(f"{fault}. Give one label a row.")
        if array is not labels and (len(array), array.width) != (len(rows), 1):
            fault = f"must hold one value for each of the {len(rows):,} rows of {rows.name}"
            raise QedError(f"{array.name} has shape {array.shape}, but {fault}")
    width = len(fields) if fields else rows.width
    count = rows.shape[1] if are_recordings else width
    if names and len(names) != count:
        raise QedError(f"it has {len(names):,} feature_names for {count:,} columns")

    def read(span: slice) -> Block:
        cells = cells_of_array(decoded(rows.read(span), options), rows.name)
        apart = {role: array.cells(span, options) for role, array in vectors.items()}
        y = None
        if labels:
            y = labels_of_array(decoded(labels.read(span), options), labels.name, span.start, request)
        block = Block(cells, span.stop - span.start, fields or names, origin, labels=y, sparse=rows.is_sparse)
        block = replace(block, groups=apart.get("groups"), weights=apart.get("sample_weight"))
        if not are_recordings:
            return replace(block, recordings=apart.get("recording"))
        require(isinstance(cells, np.ndarray), f"{rows.name} must hold numbers")
        block = unrolled(replace(block, start=span.start), np.asarray(cells).reshape(-1, *rows.shape[1:]))
        return replace(block, names=names)

    row_bytes = sum(array.width * array.dtype.itemsize for array in (rows, *beside))
    # Training takes all rows, and one block spares a copy.
    step = request.block_length(max(width, row_bytes // 8)) if expected or window else len(rows)
    return request.sliced(read, len(rows), count, step)


def decoded(values: np.ndarray, options: ReadOptions) -> np.ndarray:
    if values.dtype == object and all(isinstance(value, bytes) for value in values.flat):  # text in HDF5
        values = values.astype(bytes)
    if names := values.dtype.names:
        fields = {name: decoded(values[name], options) for name in names}
        types = [(name, field.dtype, field.shape[values.ndim :]) for name, field in fields.items()]
        return np.rec.fromarrays(list(fields.values()), np.dtype(types), values.shape).view(np.ndarray)
    if values.dtype.kind == "U":  # NumPy takes any 32 bits for a character, and Python then fails on them
        points = np.ascontiguousarray(values).view(values.dtype.byteorder + "u4")
        if ((points > 0x10FFFF) | (points >> 11 == 0xD800 >> 11)).any():
            raise QedError("its text is not valid Unicode. Save it again.")
    return np.strings.decode(values, options.encoding) if values.dtype.kind == "S" else values


def cells_of_array(matrix: np.ndarray, name: str) -> np.ndarray | list[Cells]:
    if matrix.dtype.names:
        require(matrix.shape[1] == 1, f"{name} has named fields, so it must have one dimension")
        return [column_of_array(matrix[field][:, 0], field) for field in matrix.dtype.names]
    if matrix.dtype.kind in "biuf":
        return plain_numbers(matrix)
    return [column_of_array(column, name) for column in matrix.T]


def column_of_array(values: np.ndarray, name: str) -> Cells:
    if values.ndim != 1 or values.dtype.kind not in "biufUSO":
        raise QedError(f"{name} holds {values.dtype} values, and qednet reads only real numbers and text")
    if values.dtype.kind in "biuf":
        return Numbers(values)
    from qednet.data.cells import Written

    if values.dtype == object:
        return Written.spelt([None if v is None or v != v else str(v) for v in values])
    return Written.spelt(values.tolist())
