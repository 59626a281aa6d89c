"""The DataFrames that `to_hdf` writes into an HDF5 file, in its formats "fixed" and "table".

pandas pickles their text and their column names, so `read_hdf` would run whatever a file holds. Here a
pickle only yields its plain values.
"""

import io
import pickle
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from qednet._support.errors import require
from qednet.data.arrays import column_of_array, decoded
from qednet.data.block import Block, Cells, Request, Text, Unusable, tidy_text
from qednet.data.options import ReadOptions

_OTHER_LAYOUT = "it has a pandas layout that qednet does not read. Load it with read_hdf, and use to_parquet."
_DATES = ("date", "time", "period")

# pandas keeps the columns of one type together: their names; what reads their rows, unless they are no
# numbers or text; and the categories for which the values are codes.
_Part = tuple[list[str], Callable[[slice], np.ndarray] | None, list[str] | None]


def read_frame(group: Any, readable: Callable, request: Request) -> Iterator[Block]:
    """`readable` makes a dataset fit to be sliced."""
    layout, options, attrs, index = text_of(group.attrs["pandas_type"]), request.options, group.attrs, []
    if layout == "frame_table":
        total, names = len(group["table"]), _names(_unpickled(attrs["non_index_axes"])[0][1])
        parts = [_table_part(group, field, readable, options) for field in _unpickled(attrs["values_cols"])]
        if text_of(attrs["table_type"]) == "appendable_multiframe":
            index = [names.index(level) for level in _names(_unpickled(attrs["levels"]))]
    else:
        require(layout == "frame" and "axis0" in group, _OTHER_LAYOUT)
        names = _names(_items(readable(group["axis0"]), options))
        total = len(group["axis1" if "axis1" in group else "axis1_label0"])
        parts = [_fixed_part(group, f"block{n}", readable, options) for n in range(attrs["nblocks"])]
    require(len(set(names)) == len(names), "two of its columns have the same name. Rename one.")

    def read(rows: slice) -> Block:
        cells: dict[str, Cells] = {name: Unusable(name, "date or object") for name in names}
        for own, values, known in parts:
            for name, column in zip(own, values(rows).reshape(-1, len(own)).T, strict=True) if values else ():
                cells[name] = column_of_array(column, name) if known is None else Text.tidied(known, column)
        return Block(list(cells.values()), rows.stop - rows.start, names, "typed", index=tuple(index))

    return request.sliced(read, total, len(names))


def text_of(attribute: Any) -> str:
    return attribute.decode() if isinstance(attribute, bytes) else str(attribute)


def _items(dataset: Any, options: ReadOptions) -> list[Any]:
    """Those of a pickled NumPy array come last in its state."""
    if dataset.dtype == object:
        return _unpickled(dataset[0].tobytes()).state[-1]
    return decoded(dataset[:], options).tolist()


def _fixed_part(group: Any, name: str, readable: Callable, options: ReadOptions) -> _Part:
    names, dataset = _names(_items(readable(group[f"{name}_items"]), options)), group[f"{name}_values"]
    if text_of(dataset.attrs.get("value_type")).startswith(_DATES):
        return names, None, None
    require("shape" not in dataset.attrs, "it has no rows of data")  # pandas notes the shape of an empty one
    if dataset.dtype != object:
        return names, readable(dataset).__getitem__, None
    values = _items(readable(dataset), options)
    are_plain = all(isinstance(value, str | int | float | None) for value in values)
    return names, np.array(values, object).reshape(-1, len(names)).__getitem__ if are_plain else None, None


def _table_part(group: Any, field: str, readable: Callable, options: ReadOptions) -> _Part:
    attrs, stored, categories = group["table"].attrs, readable(group["table"]), None
    kind = text_of(attrs[f"{field}_dtype"])
    gap = text_of(attrs.get(f"{field}_nan_rep", group.attrs.get("nan_rep")))

    def read(rows: slice) -> np.ndarray:
        values = decoded(stored[rows][field], options)
        if values.dtype.kind == "U":
            return np.where(values == gap, "", values)
        return values.astype(bool) if kind == "bool" else values

    if text_of(attrs.get(f"{field}_meta")) == "category":
        meta = readable(group[f"meta/{field}/meta/table"])
        categories = list(map(str, decoded(meta[:]["values"], options)))
    return _names(_unpickled(attrs[f"{field}_kind"])), None if kind.startswith(_DATES) else read, categories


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
