"""From the records of a text file or a sheet to blocks of columns."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice

import numpy as np
import pyarrow as pa

from qednet.errors import QedError, warn
from qednet.tables.cells import Written
from qednet.tables.header import Layout, Record, find_layout
from qednet.tables.lines import is_skipped
from qednet.tables.notation import find_decimal
from qednet.tables.request import NoRows, Request
from qednet.tables.table import Origin, Table, block_length, check_width, listed, quoted, tidy_text

# The layout is judged from this much of the file.
HEAD_RECORDS = 1_000
_HEAD_CELLS = 200_000
_SEPARATOR_NAMES = {" ": "spaces", "\t": "tabs", ";": "semicolons", "|": "bars"}


class Typed(str):
    """A number that a sheet stores as one, spelt with a point whatever the notation of the text cells."""


def is_blank(cells: list[str]) -> bool:
    return not (cells and cells[0].strip()) and not "".join(cells).strip()


def tables_of(
    records: Iterator[Record],
    request: Request,
    separator: str | None,
    done: Callable[[], float],
    opens_with_quotes: bool = False,
) -> Iterator[Table]:
    """`separator` is None for a sheet, whose records leave out the empty cells at their ends."""
    options, expected = request.options, request.expected
    origin: Origin = "sheet" if separator is None else "text"
    blanks = _Blanks(request, origin)
    records = blanks.taken_from(records)
    head = _read_head(records)
    if origin == "sheet":
        longest = max(len(cells) for _, cells in head)
        head = [(line, cells + [""] * (longest - len(cells))) for line, cells in head]
    layout = find_layout(head, options, expected, opens_with_quotes)
    body = head[layout.first_row :]
    sample = (cells[i] for _, cells in body for i in layout.positions if i < len(cells))
    decimal = options.decimal or find_decimal((c for c in sample if not isinstance(c, Typed)), separator)
    notes = _describe(head, layout, separator, decimal)

    records, start = blanks.put_back(chain(body, records), head, layout), 0
    if origin == "sheet" and decimal == ",":
        records = (
            (line, [cell.replace(".", ",") if isinstance(cell, Typed) else cell for cell in cells])
            for line, cells in records
        )
    length = block_length(layout.positions[-1] + 1, expected)
    while block := list(islice(records, length)):
        lines = np.array([line for line, _ in block])
        columns = _split_columns(block, layout, origin == "sheet")
        cells = [Written(strings, decimal, grouped=options.decimal is not None) for strings in columns]
        yield Table(
            cells,
            len(block),
            layout.names,
            origin,
            start,
            lines,
            done=done(),
            notes=notes,
            index=layout.index,
        )
        start += len(block)


class _Blanks:
    """Rows of empty cells. Beside labels they are only spacing, but each row to classify needs its answer."""

    def __init__(self, request: Request, origin: Origin) -> None:
        self._request, self._in_sheet = request, origin == "sheet"
        self._has_fills = (
            all(c.fill is not None for c in request.expected.inputs) if request.expected else False
        )
        self._waiting: deque[tuple[int, int]] = deque()  # each one's line, and its number of cells

    def taken_from(self, records: Iterable[Record]) -> Iterator[Record]:
        for line, cells in records:
            if not is_blank(cells):
                yield line, cells
            elif not self._request.labelled and not is_skipped(line, self._request.options):
                self._waiting.append((line, len(cells)))

    def put_back(self, rows: Iterable[Record], head: list[Record], layout: Layout) -> Iterator[Record]:
        width = layout.positions[-1] + 1
        if layout.has_header:
            top = head[layout.title][0]
        else:  # above the first row, a sheet has a margin and a title has its spacing
            top = head[layout.title][0] if layout.title or self._in_sheet else 0
        for record in rows:
            while self._waiting and self._waiting[0][0] < record[0]:
                line, count = self._waiting.popleft()
                # An empty line has no cells, unless a row has only one.
                if line > top and (count > 1 or width == 1 or self._in_sheet):
                    if not self._has_fills:
                        raise QedError(self._about(line))
                    yield line, [""] * width
            yield record
        last = [] if self._in_sheet else [line for line, count in self._waiting if count >= min(width, 2)]
        if last:  # a spreadsheet leaves such rows, and they shift no label
            outcome = "Each gets a label, from the fills" if self._has_fills else "The table ends above it"
            warn(
                f"from line {last[0]} on, the rows have only empty cells. {outcome}. If they are no data, "
                f"remove them or ignore them (--skip-lines {last[0]}-{last[-1]})."
            )
            yield from ((line, [""] * width) for line in last if self._has_fills)

    def _about(self, line: int) -> str:
        return (
            f"{'row' if self._in_sheet else 'line'} {line} has only empty cells, and the model has no fills "
            f"for them. The labels below would shift without it. Remove it, ignore it (--skip-lines {line}), "
            "or build with --fill-missing."
        )


def _read_head(records: Iterator[Record]) -> list[Record]:
    head, size = [], 0
    for line, cells in records:
        check_width(sum(map(bool, cells)))
        head.append((line, [cell if isinstance(cell, Typed) else tidy_text(cell) for cell in cells]))
        size += len(cells)
        if len(head) == HEAD_RECORDS or (size > _HEAD_CELLS and len(head) >= 8):
            break
    if not head:
        raise NoRows("it is empty")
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
        notes.append("a header that only numbers the columns" if layout.has_header else "no header")
    if layout.row_names is not None:
        notes.append("an unnamed first column of row names, left out")
    return tuple(notes)
