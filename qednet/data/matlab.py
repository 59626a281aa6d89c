"""MATLAB files up to version 7. Those of version 7.3 are HDF5 files."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io.matlab import MatlabOpaque, loadmat

from qednet._support.errors import QedError, require
from qednet.data.arrays import Array
from qednet.data.block import Block, Numbers, Request, whole_if_possible
from qednet.data.containers import Container, read_container

OBJECT_REMEDY = (
    "a MATLAB object, such as a table, a string or a categorical, which only MATLAB can read. "
    "Save a table with writetable, and convert the others with cellstr or double"
)


def read_matlab(path: Path, request: Request) -> Iterator[Block]:
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # of what we do not read
        variables = loadmat(file)
    arrays: Container = {}
    for name, value in variables.items():
        if isinstance(value, MatlabOpaque) and name == "None":  # SciPy files an object under this name
            name = value[0][0].decode()
        if not name.startswith("__"):
            _collect(name, value, arrays)
    yield from read_variables(arrays, request)


def read_variables(arrays: Container, request: Request) -> Iterator[Block]:
    """In MATLAB every number is a double unless one insists, so the label 2.0 is the label 2."""
    for block in read_container(arrays, request, "Save it with save('data.mat', 'X', 'y')"):
        if block.labels is not None and not request.numeric:
            block = replace(block, labels=whole_if_possible(block.labels))
        elif not isinstance(block.cells, np.ndarray):
            cells = [
                Numbers(whole_if_possible(c.values)) if isinstance(c, Numbers) else c for c in block.cells
            ]
            block = replace(block, cells=cells)
        yield block


def _collect(name: str, value: Any, arrays: Container) -> None:
    if type(value) is np.ndarray and value.dtype.names and value.size == 1:  # a struct
        for field in value.dtype.names:
            _collect(f"{name}/{field}", value[field].item(), arrays)
    else:
        arrays[name] = partial(_array, name, value)


def _array(name: str, value: Any) -> Array:
    if isinstance(value, np.ndarray) and type(value) is not np.ndarray:
        raise QedError(f"{name} is {OBJECT_REMEDY}.")
    if not isinstance(value, np.ndarray):  # sparse
        return Array(value.tocsr(), name)
    require(not value.dtype.names, f"{name} is an array of structs. Save each field as an array.")
    if value.dtype == object:
        value = cell_texts([cell.ravel().tolist() for cell in value.flat], name).reshape(value.shape)
    return Array(np.strings.rstrip(value) if value.dtype.kind == "U" else value, name)


def cell_texts(cells: list[list[Any]], name: str) -> np.ndarray:
    """A cell array, in which each cell holds one text or one number, or nothing."""
    if not all(len(cell) <= 1 and all(isinstance(v, str | int | float) for v in cell) for cell in cells):
        raise QedError(f"{name} is a cell array of arrays. Join them into one matrix, with a sample a row.")
    values = [cell[0] if cell else "" for cell in cells]
    return np.array([str(value).removesuffix(".0" * isinstance(value, float)) for value in values])
