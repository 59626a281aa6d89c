"""From the records of a text file or a sheet to blocks of columns."""

from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Literal

import numpy as np
import pyarrow as pa

from qednet.errors import QedError, require
from qednet.model import Columns
from qednet.tables.cells import Written
from qednet.tables.header import Layout, Record, find_layout
from qednet.tables.notation import find_decimal
from qednet.tables.options import ReadOptions
from qednet.tables.table import Table, block_length, check_width, listed, quoted, tidy_text

# The layout is judged from this much of the file.
HEAD_RECORDS = 1_000
_HEAD_CELLS = 200_000
_SEPARATOR_NAMES = {" ": "spaces", "\t": "tabs", ";": "semicolons", "|": "bars"}


def is_blank(cells: list[str]) -> bool:
    return not (cells and cells[0].strip()) and not "".join(cells).strip()


def tables_of(
    records: Iterator[Record],
    options: ReadOptions,
    expected: Columns | None,
    separator: str | None,
    done: Callable[[], float],
) -> Iterator[Table]:
    """`separator` is None for a sheet, whose records leave out the empty cells at their ends."""
    origin: Literal["sheet", "text"] = "sheet" if separator is None else "text"
    records = (record for record in records if not is_blank(record[1]))
    head = _read_head(records)
    if origin == "sheet":
        longest = max(len(cells) for _, cells in head)
        head = [(line, cells + [""] * (longest - len(cells))) for line, cells in head]
    layout = find_layout(head, options, expected)
    body = head[layout.first_row :]
    sample = (cells[i] for _, cells in body for i in layout.positions if i < len(cells))
    decimal = options.decimal or find_decimal(sample, separator)
    notes = _describe(head, layout, separator, decimal)

    records, start = chain(body, records), 0
    length = block_length(layout.positions[-1] + 1, expected)
    while block := list(islice(records, length)):
        lines = np.array([line for line, _ in block])
        columns = _split_columns(block, layout, origin == "sheet")
        cells = [Written(strings, decimal, grouped=options.decimal is not None) for strings in columns]
        yield Table(cells, len(block), layout.names, origin, start, lines, done=done(), notes=notes)
        start += len(block)


def _read_head(records: Iterator[Record]) -> list[Record]:
    head, size = [], 0
    for line, cells in records:
        check_width(sum(map(bool, cells)))
        head.append((line, [tidy_text(cell) for cell in cells]))
        size += len(cells)
        if len(head) == HEAD_RECORDS or (size > _HEAD_CELLS and len(head) >= 8):
            break
    require(head, "it is empty")
    return head


def _split_columns(block: list[Record], layout: Layout, pad: bool) -> list[pa.Array]:
    width = layout.positions[-1] + 1
    rows = [cells if len(cells) == width else _fitted((line, cells), width, pad) for line, cells in block]
    flat = pa.array(list(chain.from_iterable(rows)), pa.string())
    starts = np.arange(len(rows)) * width
    for gap in sorted(set(range(width)) - {*layout.positions, layout.row_names}):
        for line, cells in zip((line for line, _ in block), rows, strict=True):
            if cells[gap].strip():
                raise QedError(
                    f"line {line} has {quoted(cells[gap])} in a nameless column that was empty so far. "
                    "Name the column, or clear the cell."
                )
    by_column = flat.take(np.add.outer(layout.positions, starts).ravel())
    return [by_column.slice(i * len(rows), len(rows)) for i in range(len(layout.positions))]


def _fitted(record: Record, width: int, pad: bool) -> list[str]:
    line, cells = record
    if (len(cells) < width and not pad) or not is_blank(cells[width:]):
        raise QedError(
            f"line {line} has {len(cells)} cell{'s' * (len(cells) > 1)} ({listed(cells)}), "
            f"but the table has {width} columns. "
            f"Mend the line, name the separator (--separator), or ignore the line (--skip-lines {line})."
        )
    return cells[:width] + [""] * (width - len(cells))


def _describe(head: list[Record], layout: Layout, separator: str | None, decimal: str) -> tuple[str, ...]:
    notes = []
    if separator in _SEPARATOR_NAMES:
        notes.append(f"separated by {_SEPARATOR_NAMES[separator]}")
    if decimal == ",":
        notes.append("decimal commas")
    if layout.title:
        notes.append(f"a title above line {head[layout.title][0]}")
    if layout.names is None:
        notes.append("no header")
    if layout.row_names is not None:
        notes.append("an unnamed first column of row names, left out")
    return tuple(notes)


def is_skipped(line: int, options: ReadOptions) -> bool:
    return any(line in span for span in options.skip_lines or ())
