"""From a block to the numeric rows that a model reads."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from qednet._support.errors import QedError, quoted, warn
from qednet.data.block import Block, Text, plain_numbers
from qednet.data.notation import advice_on
from qednet.model import Column, Columns


def rows_with_gaps(block: Block, columns: Columns, positions: Mapping[int, int]) -> np.ndarray:
    """With NaN where a fill belongs. `positions` gives the place in the block of each `Column.index`."""
    inputs, places = columns.inputs, [positions[column.index] for column in columns.inputs]
    if isinstance(block.cells, np.ndarray) and all(column.category is None for column in inputs):
        rows = block.cells[:, slice(len(places)) if places == list(range(len(places))) else places]
    else:
        sources = defaultdict(list)
        values: dict[Column, np.ndarray] = {}
        for column, at in zip(inputs, places, strict=True):
            sources[at].append(column)
        for at, own in sources.items():
            found = [numbers_in(block, at)] if own[0].category is None else _bits(block, at, own)
            values.update(zip(own, found, strict=True))
        rows = _stack([values[column] for column in inputs], block.length)
    if has_gaps(rows) and (gaps := np.isnan(rows) & [column.fill is None for column in inputs]).any():
        row, i = divmod(int(gaps.argmax()), len(inputs))
        raise _missing(block, row, places[i])
    return rows


def has_gaps(rows: np.ndarray) -> bool:
    return rows.dtype.kind == "f" and rows.size > 0 and bool(np.isnan(rows.min()))


def filled(rows: np.ndarray, columns: Columns) -> np.ndarray:
    if all(column.fill is None for column in columns.inputs) or not has_gaps(rows):
        return rows
    # In float64, so that a fill is the same number whatever the type of the rows.
    return np.where(np.isnan(rows), np.array([column.fill or 0.0 for column in columns.inputs]), rows)


def numbers_in(block: Block, at: int) -> np.ndarray:
    values, words = (cells := block.column(at)).numbers()
    if words is not None and isinstance(cells, Text):  # categories may all be numbers
        from qednet.data.cells import Written

        values, words = Written.spelt([*cells.values, ""]).numbers()
        values, words = values[cells.codes], None if words is None else words[cells.codes]
    if words is None:
        return values
    word = cells.text()[row := int(words.argmax())]
    fault = f"{block.place(row, at)}: {quoted(word)} is not a number, as the model needs"
    raise QedError(f"{fault}. {advice_on(word, block)}.")


def _bits(block: Block, at: int, inputs: list[Column]) -> list[np.ndarray]:
    text = block.column(at).text()
    if inputs[0].fill is None and (text.codes < 0).any():
        raise _missing(block, int(text.codes.argmin()), at)
    codes = text.codes_in([str(column.category) for column in inputs])
    if (unseen := (codes < 0) & (text.codes >= 0)).any():
        doubt = f"holds text that training never saw, such as {quoted(text[int(unseen.argmax())])}"
        warn(f"column {block.flag_value(at)} {doubt}; such a cell sets none of the column's bits")
    return [(codes == code).view(np.uint8) for code in range(len(inputs))]


def _missing(block: Block, row: int, at: int) -> QedError:
    remedy = "impute it first" if block.origin == "python" else "build with --fill-missing median"
    return QedError(f"{block.place(row, at)}: the value is missing (empty or NaN). Fill it in, or {remedy}.")


def exact_type(pieces: list[np.ndarray]) -> np.dtype:
    """For joining them, so that whole floats do not round the integers beyond 2^53."""
    dtype, integers = np.result_type(*{p.dtype for p in pieces}), (p for p in pieces if p.dtype.kind in "iu")
    if dtype.kind != "f" or all(
        max(-int(p.min(initial=0)), int(p.max(initial=0))) <= 2**53 for p in integers
    ):
        return dtype
    if all(p.dtype.kind == "i" or ((p == np.floor(p)) & (np.abs(p) < 2**63)).all() for p in pieces):
        return np.dtype(np.int64)
    warn("integers beyond 2^53 are rounded to floats, because other cells hold fractions")
    return dtype


def _stack(values: list[np.ndarray], length: int) -> np.ndarray:
    rows = np.empty((length, len(values)), exact_type(values))
    step = max(1024, 2**17 // len(values))  # a strip of rows at a time, so that the writes stay in cache
    for start in range(0, length, step):
        for i, column in enumerate(values):
            rows[start : start + step, i] = column[start : start + step]
    return plain_numbers(rows)
