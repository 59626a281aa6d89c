"""NumPy's .npy and .npz files. Plain reads keep memory constant, where a memory map's pages stay resident."""

import io
import shutil
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.lib import format as npy

from qednet._support import limits
from qednet._support.errors import QedError, require
from qednet.data.arrays import Array, blocks_of_arrays
from qednet.data.block import Block, Request
from qednet.data.containers import Container, read_container
from qednet.data.formats import open_zip

_READ_BYTES, _MAX_ROW_MIB = 2**22, 64


def read_npy(path: Path, request: Request) -> Iterator[Block]:
    def stored(path: Path, name: str) -> Array:
        return _Stored(path.open("rb"), path.stat().st_size, name, cleanup)

    with ExitStack() as cleanup:
        rows, file = stored(path, "the array"), request.options.label_file
        yield from blocks_of_arrays(rows, stored(Path(file), file) if file else None, "npy", request)


def read_npz(path: Path, request: Request) -> Iterator[Block]:
    def stored(member: Any) -> Array:
        return _Stored(archive.open(member), member.file_size, member.filename[:-4], cleanup)

    remedy = "Save it with numpy.savez, uncompressed."
    with open_zip(path, limits.MAX_UNPACKED_NPZ_BYTES, remedy) as archive, ExitStack() as cleanup:
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        arrays: Container = {member.filename[:-4]: partial(stored, member) for member in members}
        remedy = f"Save it with numpy.savez(path, X=rows{', y=labels' * request.labelled})"
        yield from read_container(arrays, request, remedy)


class _Stored(Array):
    may_turn = False

    def __init__(self, file: Any, size: int, name: str, cleanup: ExitStack) -> None:
        """`size` is the length of the file."""
        version = npy.read_magic(cleanup.enter_context(file))
        shape, fortran, dtype = (
            npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0
        )(file)
        if dtype.hasobject:
            fault = f"{name} holds pickled Python objects, which could run code if they were loaded"
            raise QedError(f"{fault}. Save it again after .astype(float) or .astype(str).")
        super().__init__(SimpleNamespace(shape=shape, dtype=dtype), name)
        is_whole = self.size * dtype.itemsize <= size - file.tell()
        require(is_whole, f"{name} is cut short: the file is too small for its shape {shape}. Copy it again.")
        row_mib = self.width * dtype.itemsize / 2**20
        require(row_mib <= _MAX_ROW_MIB, f"a row of {name} is over {_MAX_ROW_MIB} MiB")
        self._by_column, self._file, self._origin = fortran and self.width > 1, file, file.tell()
        if self._by_column and not isinstance(file, io.BufferedReader):
            # Its rows are scattered, and each seek in an archive would unpack the member from the start.
            self._file, self._origin = cleanup.enter_context(TemporaryFile()), 0  # noqa: SIM115
            shutil.copyfileobj(file, self._file)

    def turn(self) -> None:
        """Only for a vector, whose values lie in the same order whichever axis is the long one."""
        self.shape, self._by_column = (self.size, 1) if len(self.shape) > 1 else (1, self.size), False

    def read(self, rows: slice) -> np.ndarray:
        count = rows.stop - rows.start
        if not self._by_column:
            return self._read_into(np.empty((count, self.width), self.dtype), rows.start * self.width)
        columns = np.empty((self.width, count), self.dtype)
        for i, column in enumerate(columns):
            self._read_into(column, i * len(self) + rows.start)
        return columns.reshape(*self.shape[:0:-1], count).T.reshape(count, self.width)

    def _read_into(self, values: np.ndarray, first: int) -> np.ndarray:
        if (offset := self._origin + first * self.dtype.itemsize) != self._file.tell():
            self._file.seek(offset)
        buffer = values.reshape(-1).view(np.uint8).data
        for start in range(0, len(buffer), _READ_BYTES):  # in pieces, since zipfile copies what it reads
            piece = buffer[start : start + _READ_BYTES]
            require(self._file.readinto(piece) == len(piece), f"{self.name} is cut short")
        return values
