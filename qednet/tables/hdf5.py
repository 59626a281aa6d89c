"""HDF5 files: plain ones, those of pandas, and MATLAB's of version 7.3."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from qednet.errors import QedError, require
from qednet.tables import matlab
from qednet.tables.arrays import Array, SlicedArray
from qednet.tables.containers import Container, read_container
from qednet.tables.hdf5_dataset import readable
from qednet.tables.matching import find_one
from qednet.tables.pandas_hdf import read_frame, text_of
from qednet.tables.request import Request
from qednet.tables.table import Table, listed

_MATLAB_PLAIN = re.compile(r"double|single|logical|u?int[0-9]+|char|cell")


def read_hdf5(path: Path, request: Request) -> Iterator[Table]:
    with _open(path) as file:
        nodes = _nodes(file)
        frames = [name for name, node in nodes.items() if "pandas_type" in node.attrs]
        if frames := [name for name in frames if not any(name.startswith(f"{top}/") for top in frames)]:
            wanted = request.options.table
            require(
                wanted is not None or len(frames) == 1,
                f"it has {len(frames)} DataFrames ({listed(frames)}). Choose one with --table.",
            )
            chosen = 0 if wanted is None else find_one(frames, wanted.strip("/"), "--table", "DataFrame")
            yield from read_frame(nodes[frames[chosen]], request)
            return
        datasets = {name: node for name, node in nodes.items() if isinstance(node, h5py.Dataset)}
        arrays: Container = {name: partial(_array, node, name) for name, node in datasets.items()}
        yield from read_container(arrays, request, "Save the rows as the dataset X, and their labels as y")


def _open(path: Path) -> Any:
    """By its name, since HDF5 crashes on a virtual dataset in a file object."""
    path.open("rb").close()  # for Python's own error, which names the cause
    return h5py.File(path)


def _nodes(file: Any) -> dict[str, Any]:
    """Every group and dataset. Links, which may lead to other files, are not followed."""
    nodes: dict[str, Any] = {}
    file.visititems(nodes.__setitem__)
    return nodes


def _array(dataset: Any, name: str) -> Array:
    return SlicedArray(readable(dataset), name)


def read_matlab_73(path: Path, request: Request) -> Iterator[Table]:
    with _open(path) as file:
        arrays: Container = {}
        for name, node in _nodes(file).items():
            kind = text_of(node.attrs.get("MATLAB_class", "struct"))
            if kind != "struct" and not name.startswith("#"):  # such groups hold the cells of cell arrays
                arrays[name] = partial(_matlab_array, node, name, kind)
        yield from matlab.read_variables(arrays, request)


def _matlab_array(node: Any, name: str, kind: str) -> Array:
    """MATLAB stores an array by columns, so HDF5 shows its axes in reverse."""
    if not _MATLAB_PLAIN.fullmatch(kind):
        raise QedError(f"{name} is {matlab.OBJECT_REMEDY}.")
    require("MATLAB_empty" not in node.attrs, f"{name} is empty")
    if "MATLAB_sparse" in node.attrs:
        from scipy.sparse import csc_array

        values, rows = (node[key][:] if key in node else np.empty(0, np.int64) for key in ("data", "ir"))
        starts = node["jc"][:]
        matrix = csc_array((values, rows, starts), (int(node.attrs["MATLAB_sparse"]), len(starts) - 1))
        matrix.check_format()
        return SlicedArray(matrix.tocsr(), name)
    if kind == "char":
        return SlicedArray(np.array(_matlab_texts(node)), name)
    if kind == "cell":
        cells = [_matlab_cell(node.file[reference]) for reference in node[:].flat]
        return SlicedArray(matlab.cell_texts(cells, name).reshape(node.shape).T, name)
    return SlicedArray(node, name, reverse=True)


def _matlab_cell(node: Any) -> list[Any]:
    if "MATLAB_empty" in node.attrs:
        return []
    if not isinstance(node, h5py.Dataset):
        return [node]
    return _matlab_texts(node) if text_of(node.attrs["MATLAB_class"]) == "char" else node[:].ravel().tolist()


def _matlab_texts(node: Any) -> list[str]:
    return [row.astype("<u2").tobytes().decode("utf-16-le").rstrip() for row in node[:].T]
