"""The DataFrames that `to_hdf` writes into an HDF5 file, in its formats "fixed" and "table".

pandas pickles their text and their column names, so `read_hdf` would run whatever a file holds. Here a
pickle only yields its plain values.
"""

import io
import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from qednet.errors import require
from qednet.tables.arrays import column_of_array, decoded
from qednet.tables.hdf5_dataset import readable
from qednet.tables.options import ReadOptions
from qednet.tables.request import Request
from qednet.tables.table import (
    Cells,
    Table,
    Text,
    Unusable,
    block_length,
    check_training_size,
    check_width,
    tidy_text,
)

_OTHER_LAYOUT = (
    "it has a pandas layout that qednet does not read. Load it with pandas.read_hdf, and save it with "
    "to_parquet."
)
_DATES = ("date", "time", "period")


@dataclass(frozen=True)
class _Block:
    """pandas keeps the columns of one type together."""

    names: list[str]
    read: Callable[[slice], np.ndarray] | None  # None if they are no numbers or text
    categories: list[str] | None = None  # for which the values are codes

    def cells(self, rows: slice) -> dict[str, Cells]:
        if self.read is None:
            return {name: Unusable(name, "date or object") for name in self.names}
        columns = zip(self.names, self.read(rows).reshape(-1, len(self.names)).T, strict=True)
        if self.categories is not None:
            return {name: _categorical(self.categories, codes) for name, codes in columns}
        return {name: column_of_array(values, name) for name, values in columns}


def read_frame(group: Any, request: Request) -> Iterator[Table]:
    layout, options = text_of(group.attrs["pandas_type"]), request.options
    levels: list[str] = []
    if layout == "frame_table":
        total = len(group["table"])
        names = _names(_unpickled(group.attrs["non_index_axes"])[0][1])
        blocks = [_table_block(group, field, options) for field in _unpickled(group.attrs["values_cols"])]
        if text_of(group.attrs["table_type"]) == "appendable_multiframe":
            levels = _names(_unpickled(group.attrs["levels"]))
    else:
        require(layout == "frame" and "axis0" in group, _OTHER_LAYOUT)
        names = _fixed_names(group["axis0"], options)
        total = len(group["axis1" if "axis1" in group else "axis1_label0"])
        blocks = [_fixed_block(group, number, options) for number in range(group.attrs["nblocks"])]
    check_width(len(names))
    require(len(set(names)) == len(names), "two of its columns have the same name. Rename one.")
    if request.expected is None:
        check_training_size(total, len(names))
    index, length = tuple(map(names.index, levels)), block_length(len(names), request.expected)
    for start in range(0, total, length):
        stop = min(start + length, total)
        cells = {name: column for block in blocks for name, column in block.cells(slice(start, stop)).items()}
        columns = [cells[name] for name in names]
        yield Table(columns, stop - start, names, "typed", start, done=stop / total, index=index)


def text_of(attribute: Any) -> str:
    return attribute.decode() if isinstance(attribute, bytes) else str(attribute)


def _fixed_names(dataset: Any, options: ReadOptions) -> list[str]:
    return _names(
        _objects(dataset) if dataset.dtype == object else decoded(readable(dataset)[:], options).tolist()
    )


def _fixed_block(group: Any, number: int, options: ReadOptions) -> _Block:
    names, dataset = _fixed_names(group[f"block{number}_items"], options), group[f"block{number}_values"]
    if text_of(dataset.attrs.get("value_type")).startswith(_DATES):
        return _Block(names, None)
    require("shape" not in dataset.attrs, "it has no rows of data")  # pandas notes the shape of an empty one
    if dataset.dtype == object:
        values = _objects(dataset)
        if not all(isinstance(value, str | int | float | None) for value in values):
            return _Block(names, None)
        return _Block(names, np.array(values, object).reshape(-1, len(names)).__getitem__)
    return _Block(names, readable(dataset).__getitem__)


def _table_block(group: Any, field: str, options: ReadOptions) -> _Block:
    table, stored = group["table"], readable(group["table"])
    names, kind = _names(_unpickled(table.attrs[f"{field}_kind"])), text_of(table.attrs[f"{field}_dtype"])
    if kind.startswith(_DATES):
        return _Block(names, None)
    gap = text_of(table.attrs.get(f"{field}_nan_rep", group.attrs.get("nan_rep")))

    def read(rows: slice) -> np.ndarray:
        values = decoded(stored[rows][field], options)
        if values.dtype.kind == "U":
            return np.where(values == gap, "", values)
        return values.astype(bool) if kind == "bool" else values

    if text_of(table.attrs.get(f"{field}_meta")) != "category":
        return _Block(names, read)
    categories = decoded(readable(group[f"meta/{field}/meta/table"])[:]["values"], options)
    return _Block(names, read, list(map(str, categories.tolist())))


def _categorical(categories: list[str], codes: np.ndarray) -> Text:
    used, codes = np.unique(codes, return_inverse=True)
    return Text.tidied([categories[code] if code >= 0 else "" for code in used], codes)


def _names(values: list[Any]) -> list[str]:
    require(all(isinstance(value, str | int | float) for value in values), _OTHER_LAYOUT)
    return [tidy_text(str(value)) for value in values]


class _Inert:
    """Stands for any object in a pickle, and keeps what would have been put into it."""

    state: Any = None

    def __init__(self, *_: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        """Imports nothing, so a pickle has nothing to call. NA is pandas' missing value."""
        return None if name == "NA" else _Inert


def _unpickled(data: Any) -> Any:
    return _PlainUnpickler(io.BytesIO(data)).load()


def _objects(dataset: Any) -> list[Any]:
    """The items of a pickled NumPy array, which come last in its state."""
    return _unpickled(readable(dataset)[0].tobytes()).state[-1]
