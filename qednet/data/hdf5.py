"""HDF5 files: plain ones, those of pandas, and MATLAB's of version 7.3."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from scipy.sparse import csc_array

from qednet._support.errors import QedError, listed, require
from qednet.data import matlab
from qednet.data.arrays import Array
from qednet.data.block import Block, Request
from qednet.data.containers import Container, read_container
from qednet.data.matching import find_one
from qednet.data.pandas_hdf import read_frame, text_of


def read_hdf5(path: Path, request: Request) -> Iterator[Block]:
    with _open(path) as nodes:
        frames = [name for name, node in nodes.items() if "pandas_type" in node.attrs]
        if frames := [name for name in frames if not any(name.startswith(f"{top}/") for top in frames)]:
            wanted, several = request.options.table, f"{len(frames)} DataFrames ({listed(frames)})"
            require(wanted is not None or len(frames) == 1, f"it has {several}. Choose one with --table.")
            chosen = 0 if wanted is None else find_one(frames, wanted.strip("/"), "--table", "DataFrame")
            yield from read_frame(nodes[frames[chosen]], _readable, request)
            return
        names = [name for name, node in nodes.items() if isinstance(node, h5py.Dataset)]
        arrays: Container = {n: partial(lambda name: Array(_readable(nodes[name]), name), n) for n in names}
        yield from read_container(arrays, request, "Save the rows as the dataset X, and their labels as y")


@contextmanager
def _open(path: Path) -> Iterator[dict[str, Any]]:
    """Every group and dataset. Links, which may lead to other files, are not followed."""
    path.open("rb").close()  # for Python's own error, which names the cause
    nodes: dict[str, Any] = {}
    with h5py.File(path) as file:  # by its name, since a virtual dataset in a file object crashes HDF5
        file.visititems(nodes.__setitem__)
        yield nodes


def _readable(dataset: Any) -> Any:
    """The dataset, or a stand-in that is sliced as it is."""
    properties = dataset.id.get_create_plist()
    name, own = dataset.name.lstrip("/"), Path(dataset.file.filename)
    for code, _, _, title in map(properties.get_filter, range(properties.get_nfilters())):
        with suppress(ModuleNotFoundError):
            import hdf5plugin  # noqa: F401 (it registers its filters)
        require(
            h5py.h5z.filter_avail(code),
            f"{name} needs {title.decode(errors='replace')!r} (HDF5 filter {code}), which h5py lacks. "
            "Save it with gzip compression; or for Blosc, bzip2, LZ4 or Zstandard, pip install hdf5plugin.",
        )
    # HDF5 gives a fill value, and no error, for the rows of a source that is not there.
    for source in dataset.virtual_sources() if dataset.is_virtual else ():
        try:
            with h5py.File(own if source.file_name == "." else own.parent / source.file_name) as file:
                _readable(file[source.dset_name])
        except (OSError, KeyError):
            fault = f"its source {source.dset_name!r} in {source.file_name!r} cannot be read"
            raise QedError(f"{name} is a virtual dataset, and {fault}. Put that file back.") from None
    return _WithBooleans(dataset) if dataset.id.get_type().detect_class(h5py.h5t.BITFIELD) else dataset


class _WithBooleans:
    """PyTables writes a boolean as a field of one bit, which HDF5 converts to no other type."""

    def __init__(self, dataset: Any) -> None:
        self._id, self._type, self.shape = dataset.id, dataset.id.get_type(), dataset.shape
        is_plain = self._type.get_class() == h5py.h5t.BITFIELD and dataset.dtype.itemsize == 1
        self._stored, self.dtype = dataset.dtype, np.dtype(bool) if is_plain else dataset.dtype

    def __getitem__(self, key: slice | tuple[slice, ...]) -> np.ndarray:
        slices = key if isinstance(key, tuple) else (key, *[slice(None)] * (len(self.shape) - 1))
        spans = [range(length)[part] for length, part in zip(self.shape, slices, strict=True)]
        values, space = np.empty(tuple(map(len, spans)), self._stored), self._id.get_space()
        space.select_hyperslab(tuple(span.start for span in spans), values.shape)
        self._id.read(h5py.h5s.create_simple(values.shape), space, values, self._type)
        return values.astype(self.dtype, copy=False)


def read_matlab_73(path: Path, request: Request) -> Iterator[Block]:
    with _open(path) as nodes:
        arrays: Container = {}
        for name, node in nodes.items():
            kind = text_of(node.attrs.get("MATLAB_class", "struct"))
            if kind != "struct" and not name.startswith("#"):  # such groups hold the cells of cell arrays
                arrays[name] = partial(_matlab_array, node, name, kind)
        yield from matlab.read_variables(arrays, request)


def _matlab_array(node: Any, name: str, kind: str) -> Array:
    """MATLAB stores an array by columns, so HDF5 shows its axes in reverse."""
    is_plain = re.fullmatch("double|single|logical|u?int[0-9]+|char|cell", kind)
    require(is_plain, f"{name} is {matlab.OBJECT_REMEDY}.")
    require("MATLAB_empty" not in node.attrs, f"{name} is empty")
    if "MATLAB_sparse" in node.attrs:
        values, rows = (node[key][:] if key in node else np.empty(0, np.int64) for key in ("data", "ir"))
        starts = node["jc"][:]
        matrix = csc_array((values, rows, starts), (int(node.attrs["MATLAB_sparse"]), len(starts) - 1))
        matrix.check_format()
        return Array(matrix.tocsr(), name)
    if kind == "char":
        return Array(np.array(_matlab_texts(node)), name)
    if kind == "cell":
        cells = [_matlab_cell(node.file[reference]) for reference in node[:].flat]
        return Array(matlab.cell_texts(cells, name).reshape(node.shape).T, name)
    return Array(node, name, reverse=True)


def _matlab_cell(node: Any) -> list[Any]:
    if "MATLAB_empty" in node.attrs or not isinstance(node, h5py.Dataset):
        return [] if "MATLAB_empty" in node.attrs else [node]
    return _matlab_texts(node) if text_of(node.attrs["MATLAB_class"]) == "char" else node[:].ravel().tolist()


def _matlab_texts(node: Any) -> list[str]:
    return [row.astype("<u2").tobytes().decode("utf-16-le").rstrip() for row in node[:].T]
