"""Signs that rows are not independent draws, which every guarantee on single rows assumes."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from qednet._support.errors import listed, warn
from qednet._support.wording import arg, flag_hint
from qednet.bounds.dependence.columns import TableColumn, find_group, leaks, table_columns
from qednet.bounds.dependence.copies import find_copies
from qednet.bounds.dependence.finding import Finding
from qednet.bounds.dependence.neighbours import centred_ranks, find_alike_neighbours
from qednet.bounds.fingerprint import row_keys
from qednet.model import Columns

IN_TIME_ORDER = "the rows are in time order"
MOST_ROWS = 8_000
_STRETCHES = 40
_MOST_COMPARED = 64  # columns
_MOST_NAMED = 2
_BANDS = 4  # of a number, which stand in for classes


def find_dependence(
    rows: np.ndarray,
    y: np.ndarray,
    columns: Columns,
    dropped: Mapping[str, np.ndarray] | None = None,
    groups: np.ndarray | None = None,
) -> list[Finding]:
    """All that is seen, the strong findings first.

    `y` holds class indices, or else floats for a label that is a number.
    `dropped` holds a code for each row's value in columns that are no features. If `groups` are independent,
    then so are rows that each come from a different one, so those are examined.
    """
    picked = slice(None) if groups is None else _middle_rows(groups)
    rows, y = rows[picked], y[picked]
    copies = find_copies(rows, y)
    sample = _sample(rows, y, copies is not None)
    rows, y = rows[sample], y[sample]
    compared = _most_varied(rows)
    neighbours = rows[:, compared], y
    if y.dtype.kind == "f":
        # The file may be sorted by the number, or it may drift, as any column may.
        neighbours = np.column_stack(neighbours), np.zeros(len(y), np.int64)
        y = np.searchsorted(np.quantile(y, np.arange(1, _BANDS) / _BANDS), y)
    classes = np.unique(y, return_inverse=True)[1]
    ranks = centred_ranks(rows[:, compared], classes)
    candidates = [
        *table_columns(np.asfortranarray(rows), columns),
        *(TableColumn(name, codes[picked][sample], True, []) for name, codes in (dropped or {}).items()),
    ]
    by_column = (find_group(column, ranks, classes, compared) for column in candidates)
    found = [copies, *by_column, find_alike_neighbours(*neighbours)]
    findings = sorted(filter(None, found), key=lambda finding: not finding.strong)
    if groups is None:
        return findings
    return [
        replace(finding, seen=f"taking one row of each group, {finding.seen}", of_copies=False)
        for finding in findings
    ]


def find_leaks(rows: np.ndarray, y: np.ndarray, columns: Columns, has_copies: bool = False) -> list[Finding]:
    if len({column.index for column in columns.inputs}) == 1:
        return []
    sample = _sample(rows, y, has_copies)
    remedy = "If it will be unknown when the model is used, leave it out"
    findings = []
    for name in (column.name for column in table_columns(rows, columns) if leaks(column, y, sample)):
        seen = f"column {name!r} alone gives the label of every row"
        findings.append(Finding(seen, remedy + flag_hint("drop", name), strong=False, column=name))
    return findings


def doubt_of(findings: list[Finding]) -> str | None:
    """Why no guarantee can rest on the rows, if none can."""
    return next((finding.seen for finding in findings if finding.strong), None)


def warn_of(findings: list[Finding], rows_name: str = "", certified: bool = True) -> None:
    """`certified` is whether the certificate rests on these rows. Columns past a few share a line."""
    by_column = [finding for finding in findings if finding.column is not None]
    further = by_column[_MOST_NAMED:]
    withheld = f" No guarantee is given, unless {arg('independent', True)} vouches for the rows."
    messages = [
        f"{finding.seen}. {finding.remedy}." + withheld * (finding.strong and certified)
        for finding in findings
        if finding not in further
    ]
    if further:
        names = listed([finding.column for finding in further])
        messages.append(f"what is said of column {by_column[0].column!r} also holds for {names}.")
    for message in messages:
        warn(f"in the {rows_name}, " * bool(rows_name) + message)


def _middle_rows(groups: np.ndarray) -> np.ndarray:
    """Of each group, in table order. Not the first, since recordings often start alike."""
    sizes = np.unique(groups, return_counts=True)[1]
    return np.sort(np.argsort(groups, kind="stable")[sizes.cumsum() - 1 - sizes // 2])


def _sample(rows: np.ndarray, y: np.ndarray, has_copies: bool) -> np.ndarray:
    """At most MOST_ROWS, in unbroken stretches from all over the table. Copies would pass for any fault."""
    usable = np.sort(np.unique(row_keys(rows, y), return_index=True)[1]) if has_copies else np.arange(len(y))
    if len(usable) <= MOST_ROWS:
        return usable
    length = MOST_ROWS // _STRETCHES
    starts = np.linspace(0, len(usable) - length, _STRETCHES).astype(np.int64)
    return usable[(starts[:, None] + np.arange(length)).ravel()]


def _most_varied(rows: np.ndarray) -> np.ndarray:
    """Of many columns, those that differ most often between rows, in table order."""
    half = len(rows) // 2
    variety = np.count_nonzero(rows[:half] != rows[half : 2 * half], axis=0)
    return np.sort(np.argsort(-variety, kind="stable")[:_MOST_COMPARED])
