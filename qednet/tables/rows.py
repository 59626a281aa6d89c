"""From a table to the numeric rows that a model reads."""

import warnings
from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from qednet.errors import QedError, QedWarning
from qednet.model import Column, Columns
from qednet.tables.notation import advice_on
from qednet.tables.table import Table, plain_numbers, quoted


def to_rows(table: Table, columns: Columns, positions: Mapping[int, int]) -> np.ndarray:
    """`positions` gives the place in the table of each `Column.index`."""
    return filled(rows_with_gaps(table, columns, positions), columns)


def rows_with_gaps(table: Table, columns: Columns, positions: Mapping[int, int]) -> np.ndarray:
    """Rows with NaN where a number is missing and its column has a fill."""
    inputs = columns.inputs
    if isinstance(table.cells, np.ndarray) and all(column.category is None for column in inputs):
        rows = _select(table.cells, [positions[column.index] for column in inputs])
    else:
        rows = _stack(_input_values(table, columns, positions), table.length)
    if has_gaps(rows):
        gaps = np.isnan(rows) & [column.fill is None for column in inputs]
        if gaps.any():
            row, i = divmod(int(gaps.argmax()), len(inputs))
            raise _missing(table, row, positions[inputs[i].index])
    return rows


def has_gaps(rows: np.ndarray) -> bool:
    return rows.dtype.kind == "f" and rows.size > 0 and bool(np.isnan(rows.min()))


def gaps_of(rows: np.ndarray) -> np.ndarray | None:
    return np.isnan(rows) if has_gaps(rows) else None


def filled(rows: np.ndarray, columns: Columns) -> np.ndarray:
    if all(column.fill is None for column in columns.inputs) or not has_gaps(rows):
        return rows
    # In float64, so that a fill is the same number whatever the type of the rows.
    return np.where(np.isnan(rows), np.array([column.fill or 0.0 for column in columns.inputs]), rows)


def _select(matrix: np.ndarray, positions: list[int]) -> np.ndarray:
    if positions == list(range(len(positions))):
        return matrix[:, : len(positions)]
    return matrix[:, positions]


def _input_values(table: Table, columns: Columns, positions: Mapping[int, int]) -> list[np.ndarray]:
    values: dict[Column, np.ndarray] = {}
    one_hot = defaultdict(list)
    for column in columns.inputs:
        if column.category is None:
            values[column] = _numbers(table, positions[column.index])
        else:
            one_hot[column.index].append(column)
    for index, bits in one_hot.items():
        codes = _category_codes(table, positions[index], bits)
        values.update((bit, (codes == code).view(np.uint8)) for code, bit in enumerate(bits))
    return [values[column] for column in columns.inputs]


def _numbers(table: Table, position: int) -> np.ndarray:
    cells = table.column(position)
    values, words = cells.numbers()
    if words is None:
        return values
    from qednet.tables.cells import numbers_among

    text = cells.text()
    if cells is text and (numbers := numbers_among(text)) is not None:  # categories that are all numbers
        return numbers
    row = int(words.argmax())
    raise QedError(
        f"{table.place(row, position)}: {quoted(text[row])} is not a number, as the model needs. "
        f"{advice_on(text[row], table)}."
    )


def _category_codes(table: Table, position: int, bits: list[Column]) -> np.ndarray:
    text = table.column(position).text()
    empty = text.codes < 0
    if bits[0].fill is None and empty.any():
        raise _missing(table, int(empty.argmax()), position)
    codes = text.codes_in([str(bit.category) for bit in bits])
    if (unseen := (codes < 0) & ~empty).any():
        warnings.warn(
            f"column {table.flag_value(position)} holds text that training never saw, such as "
            f"{quoted(text[int(unseen.argmax())])}; such a cell sets none of the column's bits",
            QedWarning,
            stacklevel=2,
        )
    return codes


def _missing(table: Table, row: int, position: int) -> QedError:
    remedy = "impute it first" if table.origin == "python" else "build with --fill-missing median"
    return QedError(
        f"{table.place(row, position)}: the value is missing (empty or NaN). Fill it in, or {remedy}."
    )


def _stack(values: list[np.ndarray], length: int) -> np.ndarray:
    dtype = np.result_type(*{column.dtype for column in values})
    if dtype.kind == "f" and any(_beyond_floats(column) for column in values):
        if all(_fits_int64(column) for column in values):
            dtype = np.dtype(np.int64)
        else:
            message = "integers beyond 2^53 are rounded to floats, because other columns hold fractions"
            warnings.warn(message, QedWarning, stacklevel=2)
    rows = np.empty((length, len(values)), dtype)
    step = max(1024, 2**17 // len(values))  # a strip of rows at a time, so that the writes stay in cache
    for start in range(0, length, step):
        for i, column in enumerate(values):
            rows[start : start + step, i] = column[start : start + step]
    return plain_numbers(rows)


def _beyond_floats(column: np.ndarray) -> bool:
    return (
        column.dtype.kind in "iu" and column.size > 0 and max(-int(column.min()), int(column.max())) > 2**53
    )


def _fits_int64(column: np.ndarray) -> bool:
    return column.dtype.kind == "i" or bool(((column == np.floor(column)) & (np.abs(column) < 2**63)).all())
