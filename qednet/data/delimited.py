"""CSV, TSV and whitespace-separated text; and from their records, or a sheet's, to blocks."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from qednet._support import limits
from qednet._support.errors import QedError, listed, quoted, warn
from qednet.data.block import Block, NoRows, Origin, Record, Request, tidy_text
from qednet.data.cells import Written
from qednet.data.formats import open_lines
from qednet.data.header import Layout, find_layout, usual_width
from qednet.data.notation import find_decimal, is_number

_SEPARATORS = "\t;|, "  # in the order that settles a tie
_ANY_SEPARATOR = re.compile(f"[{_SEPARATORS}]")
_TAB_OR_QUOTED = re.compile(r'\t|("[^"]*")')
_SEPARATOR_NAMES = {" ": "spaces", "\t": "tabs", ";": "semicolons", "|": "bars"}
HEAD_RECORDS, _HEAD_CELLS, _HEAD_CHARACTERS = 1_000, 200_000, 2**17  # the layout is judged from this much


class Typed(str):
    """A number that a sheet stores as one, spelt with a point whatever the notation of the text cells."""


def read_delimited(path: Path, request: Request) -> Iterator[Block]:
    with open_lines(path, request.options) as (lines, done):
        head, filled, size = [], 0, 0
        for line in lines:
            head.append(line)
            filled, size = filled + bool(line.strip()), size + len(line)
            if filled == HEAD_RECORDS or size > (_HEAD_CHARACTERS if filled >= 8 else limits.MAX_LINE_LENGTH):
                break
        separator = request.options.separator or max(_SEPARATORS, key=lambda mark: _merit(head, mark))
        has_quotes = all(line.startswith('"') for line in head[len(head) // 2 :] if line.strip())
        yield from blocks_of(_records(chain(head, lines), separator), request, separator, done, has_quotes)


def _records(lines: Iterable[str], separator: str) -> Iterator[Record]:
    if separator == " ":
        lines = (_TAB_OR_QUOTED.sub(lambda found: found[1] or " ", line).strip() + "\n" for line in lines)
    # The empty line at the end comes back as an empty record, unless an open quote swallows it.
    reader = csv.reader(chain(lines, ["\n"]), delimiter=separator, skipinitialspace=True)
    line, record = 1, None
    try:
        for cells in reader:
            if record:
                yield record
            if separator == " " and cells[:1] == ["#"]:  # a comment mark is no cell of its own
                cells[:2] = [" ".join(cells[:2])]
            record = (line, cells)
            line = reader.line_num + 1
    except csv.Error:
        most = csv.field_size_limit()
        raise QedError(f"line {line} has a cell of over {most:,} characters. Is a quote left open?") from None
    if record and record[1]:
        raise QedError(f"line {record[0]} opens a quote that is never closed. Close it, or remove it.")


def _merit(head: list[str], separator: str) -> float:
    """High if the separator cuts the lines into equally many cells, and those cells are whole values."""
    rows: list[list[str]] = []
    with suppress(QedError):  # the head may end inside a quote; a real fault is reported later
        rows.extend(cells for _, cells in _records(head, separator) if not _is_blank(cells))
    if not rows or (width := usual_width(rows)) == 1:
        return 0.5 if separator == "," else 0
    later = rows[len(rows) // 2 :]
    even = [cells for cells in later if len(cells) == width]
    sample = [text for cells in even[-50:] for cell in cells if (text := cell.strip())]
    evenness = len(even) / len(later) + sum(len(cells) == width for cells in rows) / len(rows)
    return 1.5 * evenness + sum(map(_wholeness, sample)) / len(sample)


def _wholeness(cell: str) -> float:
    """A number speaks for the cut; a quote, or a number beside other text, speaks against it."""
    if is_number(cell):
        return 1
    return -0.5 if '"' in cell or any(map(is_number, _ANY_SEPARATOR.split(cell))) else 0


def _is_blank(cells: list[str]) -> bool:
    return not (cells and cells[0].strip()) and not "".join(cells).strip()


def blocks_of(
    records: Iterator[Record], request: Request, separator: str | None, done: Callable, has_quotes: bool
) -> Iterator[Block]:
    """`separator` is None for a sheet, whose records leave out the empty cells at their ends."""
    options, in_sheet = request.options, separator is None
    blanks: deque[tuple[int, int]] = deque()
    head = _read_head(records := _without_blanks(records, blanks, request), request)
    if in_sheet:
        longest = max(len(cells) for _, cells in head)
        head = [(line, cells + [""] * (longest - len(cells))) for line, cells in head]
    layout = find_layout(head, options, request.expected, has_quotes)
    body = head[layout.title + layout.has_header :]
    width, top = layout.positions[-1] + 1, head[layout.title][0]
    sample = (cells[i] for _, cells in body for i in layout.positions if i < len(cells))
    decimal = options.decimal or find_decimal((c for c in sample if not isinstance(c, Typed)), separator)
    findings = {
        f"separated by {_SEPARATOR_NAMES.get(separator or '')}": separator in _SEPARATOR_NAMES,
        "decimal commas": decimal == ",",
        f"a title above line {top}": layout.title,
        "a header that only numbers the columns" if layout.has_header else "no header": layout.names is None,
        "an unnamed first column of row names, left out": layout.row_names is not None,
    }
    notes = tuple(note for note, holds in findings.items() if holds)
    origin: Origin = "sheet" if in_sheet else "text"
    # Above the first row, a sheet has a margin and a title has its spacing.
    top *= bool(layout.has_header or layout.title or in_sheet)
    records = _with_blanks(chain(body, records), blanks, request, top, width, in_sheet)
    for start, lines, rows in request.batched(records, width):
        if in_sheet and decimal == ",":
            rows = tuple([c.replace(".", ",") if isinstance(c, Typed) else c for c in row] for row in rows)
        columns = _split_columns(lines, rows, layout, in_sheet)
        cells = [Written(strings, decimal, grouped=options.decimal is not None) for strings in columns]
        yield Block(cells, len(rows), layout.names, origin, start, lines, done(), notes, index=layout.index)


def _without_blanks(records: Iterable[Record], blanks: deque, request: Request) -> Iterator[Record]:
    """Beside labels, rows of empty cells are only spacing. Else `blanks` gets each one's line and width."""
    for line, cells in records:
        if not _is_blank(cells):
            yield line, cells
        elif not request.labelled and not request.options.skips(line):
            blanks.append((line, len(cells)))


def _with_blanks(
    records: Iterable[Record], blanks: deque, request: Request, top: int, width: int, in_sheet: bool
) -> Iterator[Record]:
    """Each row to classify needs its answer. An empty line is no row, unless a row has only one cell."""
    has_fills = request.expected and all(column.fill is not None for column in request.expected.inputs)
    for record in records:
        while blanks and blanks[0][0] < record[0]:
            line, count = blanks.popleft()
            if line > top and (count > 1 or width == 1 or in_sheet):
                if not has_fills:
                    fault = f"{'row' if in_sheet else 'line'} {line} has only empty cells, yet needs a label"
                    raise QedError(f"{fault}. Ignore it (--skip-lines {line}), or build with --fill-missing.")
                yield line, [""] * width
        yield record
    # A spreadsheet leaves such rows below its data, where they shift no label.
    if last := [line for line, count in blanks if count >= min(width, 2) and not in_sheet]:
        outcome = "Each gets a label, from the fills" if has_fills else "The table ends above it"
        remedy = f"If they are no data, remove them or ignore them (--skip-lines {last[0]}-{last[-1]})"
        warn(f"from line {last[0]} on, the rows have only empty cells. {outcome}. {remedy}.")
        yield from ((line, [""] * width) for line in last if has_fills)


def _read_head(records: Iterator[Record], request: Request) -> list[Record]:
    head, size = [], 0
    for line, cells in records:
        request.check_size(0, sum(map(bool, cells)))
        head.append((line, [cell if isinstance(cell, Typed) else tidy_text(cell) for cell in cells]))
        if len(head) == HEAD_RECORDS or ((size := size + len(cells)) > _HEAD_CELLS and len(head) >= 8):
            break
    if not head:
        raise NoRows("it is empty")
    return head


def _split_columns(lines: np.ndarray, rows: tuple, layout: Layout, pad: bool) -> list[pa.Array]:
    width = layout.positions[-1] + 1
    fitted = [r if len(r) == width else _fitted(lines[i], r, width, pad) for i, r in enumerate(rows)]
    for gap in sorted(set(range(width)) - {*layout.positions, layout.row_names}):
        for line, cells in zip(lines, fitted, strict=True):
            if cells[gap].strip():
                fault = f"line {line} has {quoted(cells[gap])} in a nameless column that was empty so far"
                raise QedError(f"{fault}. Name the column, or clear the cell.")
    flat = pa.array(list(chain.from_iterable(fitted)), pa.string())
    by_column = flat.take(np.add.outer(layout.positions, np.arange(len(rows)) * width).ravel())
    return [by_column.slice(i * len(rows), len(rows)) for i in range(len(layout.positions))]


def _fitted(line: int, cells: list[str], width: int, pad: bool) -> list[str]:
    if (len(cells) < width and not pad) or not _is_blank(cells[width:]):
        has = f"line {line} has {len(cells)} cell{'s' * (len(cells) > 1)} ({listed(cells)})"
        remedy = f"Mend the line, name the separator (--separator), or ignore the line (--skip-lines {line})"
        raise QedError(f"{has}, but the table has {width} columns. {remedy}.")
    return cells[:width] + [""] * (width - len(cells))
