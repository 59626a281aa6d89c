"""Excel workbooks."""

import warnings
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl

from qednet._support import limits
from qednet._support.errors import QedError, listed, require
from qednet.data.block import Block, Record, Request
from qednet.data.delimited import HEAD_RECORDS, Typed, blocks_of
from qednet.data.formats import open_zip
from qednet.data.matching import find_one

_EXCEL_ROWS = 2**20


def read_workbook(path: Path, request: Request) -> Iterator[Block]:
    options, limit = request.options, limits.MAX_UNPACKED_XLSX_BYTES
    warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, which we do not read
    with (
        open_zip(path, limit, "Save the table as CSV or Parquet."),
        path.open("rb") as file,
        closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book,
    ):
        records = _records(_choose_sheet(book.worksheets, options.sheet or options.table))
        yield from blocks_of((r for r in records if not options.skips(r[0])), request, None, lambda: 0, False)


def _choose_sheet(sheets: list[Any], wanted: str | None) -> Any:
    if wanted is not None:
        return sheets[find_one([sheet.title for sheet in sheets], wanted, "--sheet", "sheet")]
    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    tables = [sheet for sheet in visible if _holds_table(sheet)] or visible[:1]
    if len(tables) != 1:
        titles = listed([sheet.title for sheet in tables])
        raise QedError(f"it has a table on {len(tables)} sheets ({titles}). Choose one with --sheet.")
    return tables[0]


def _holds_table(sheet: Any) -> bool:
    return sum(sum(map(bool, cells)) > 1 for _, cells in islice(_records(sheet), HEAD_RECORDS)) > 1


def _records(sheet: Any) -> Iterator[Record]:
    sheet.reset_dimensions()  # some programs state them wrongly, and openpyxl would cut the table to fit
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        require(number <= _EXCEL_ROWS, "it has more rows than a sheet can hold")
        yield number, ["" if v is None else Typed(v) if isinstance(v, float) else str(v) for v in values]
