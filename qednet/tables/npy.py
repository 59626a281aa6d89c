"""One array in NumPy's format, read a few rows at a time.

Plain reads keep memory constant. A memory map would not: every page touched stays resident.
"""

import io
import shutil
from contextlib import ExitStack
from math import prod
from tempfile import TemporaryFile
from typing import IO, cast

import numpy as np
from numpy.lib import format as npy

from qednet.errors import require

_READ_BYTES = 2**22
_MAX_ROW_BYTES = 2**26


class StoredArray:
    def __init__(self, file: IO[bytes], size: int, name: str, cleanup: ExitStack) -> None:
        """`size` is the length of the file, and `name` is what messages call the array."""
        version = npy.read_magic(file)
        read_header = npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0
        self.shape, fortran_order, self.dtype = read_header(file)
        self.name = name
        require(
            not self.dtype.hasobject,
            f"{name} holds pickled Python objects, which could run code if they were loaded. "
            "Save it again after .astype(float) or .astype(str).",
        )
        require(self.shape, f"{name} is a single value, not an array of rows")
        require(min(self.shape) > 0 and self.dtype.itemsize, f"{name} is empty: its shape is {self.shape}")
        require(
            prod(self.shape) * self.dtype.itemsize <= size - file.tell(),
            f"{name} is cut short: the file is too small for its shape {self.shape}. Save or copy it again.",
        )
        require(self.row_bytes <= _MAX_ROW_BYTES, f"a row of {name} is over {_MAX_ROW_BYTES >> 20} MiB")
        self._by_column = fortran_order and self.width > 1
        if self._by_column and not isinstance(file, io.BufferedReader):
            # Its rows are scattered, and each seek in an archive would unpack the member from the start.
            spool = cleanup.enter_context(TemporaryFile())  # noqa: SIM115
            shutil.copyfileobj(file, spool)
            spool.seek(0)
            file = spool
        self._file, self._origin, self._next_row = cast(io.BufferedIOBase, file), file.tell(), 0

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def width(self) -> int:
        """Values in a row. An image counts as its pixels, line by line."""
        return prod(self.shape[1:])

    @property
    def row_bytes(self) -> int:
        return self.width * self.dtype.itemsize

    def reshape_vector(self, shape: tuple[int, ...]) -> None:
        """For an array with one long axis, whose values lie in the same order whichever axis that is."""
        self.shape, self._by_column = shape, False

    def read(self, most: int) -> np.ndarray:
        """The next rows, as a matrix."""
        first, count = self._next_row, min(most, len(self) - self._next_row)
        self._next_row += count
        if not self._by_column:
            return self._read_into(np.empty((count, self.width), self.dtype))
        columns = np.empty((self.width, count), self.dtype)
        for i, column in enumerate(columns):
            self._file.seek(self._origin + (i * len(self) + first) * self.dtype.itemsize)
            self._read_into(column)
        return columns.reshape(*self.shape[:0:-1], count).T.reshape(count, self.width)

    def _read_into(self, values: np.ndarray) -> np.ndarray:
        buffer = values.reshape(-1).view(np.uint8).data
        for start in range(0, len(buffer), _READ_BYTES):  # in pieces, since zipfile copies what it reads
            piece = buffer[start : start + _READ_BYTES]
            require(self._file.readinto(piece) == len(piece), f"{self.name} is cut short")
        return values
