"""Finding the columns that a flag or a model asks for."""

import re
from collections import defaultdict
from collections.abc import Sequence

from qednet.errors import QedError, require
from qednet.model import Columns
from qednet.tables.table import Table, listed, quoted, tidy_text


class _Names:
    """Looks a name up as it is spelt, and failing that, whatever its letter case."""

    def __init__(self, names: Sequence[str]) -> None:
        self._exact, self._loose = defaultdict(list), defaultdict(list)
        for position, name in enumerate(map(tidy_text, names)):
            self._exact[name].append(position)
            self._loose[name.casefold()].append(position)

    def find(self, name: str) -> int | None:
        name = tidy_text(name)
        found = self._exact.get(name) or self._loose.get(name.casefold(), [])
        if len(found) > 1:
            raise QedError(
                f"columns {found[0] + 1} and {found[1] + 1} are both named {quoted(name)}. Rename one."
            )
        return found[0] if found else None


def find_one(names: Sequence[str], wanted: str, flag: str, noun: str = "column") -> int:
    """By name, or else by number: 1 is the first, and -1 the last."""
    if (position := _Names(names).find(wanted)) is not None:
        return position
    if re.fullmatch(r"-?[0-9]{1,9}", wanted) and 1 <= abs(number := int(wanted)) <= len(names):
        return number - 1 if number > 0 else len(names) + number
    known = f"one of {listed(names)}, or " if any(names) else ""
    raise QedError(f"it has no {noun} {quoted(wanted)}. Give {flag} {known}a number from 1 to {len(names)}.")


def find_several(names: Sequence[str], wanted: Sequence[str], flag: str) -> set[int]:
    """Each entry of `wanted` is one column, or several with commas between them."""
    index = _Names(names)
    parts = [
        part for entry in wanted for part in ([entry] if index.find(entry) is not None else entry.split(","))
    ]
    return {find_one(names, part.strip(), flag) for part in parts}


def find_label(table: Table, wanted: str) -> int:
    return find_one(table.names or [""] * table.width, wanted, "--label")


def match_columns(
    table: Table, columns: Columns, label: str | None = None, labelled: bool = False
) -> tuple[dict[int, int], int | None]:
    """Where the table has each column that the model reads, by `Column.index`; and where it has the label."""
    apart = table.labels is not None or table.origin == "npz"
    label_at = find_label(table, label) if label is not None and not apart else None
    if columns.named and table.names:
        positions = _match_by_name(table.names, columns)
        if labelled and not apart and label_at is None:
            label_at = _label_by_name(table.names, columns, set(positions.values()))
        return positions, label_at

    # An array from NumPy is all features, unless there is reason to expect a label in it.
    may_hold_label = not apart and table.origin != "python"
    if table.origin == "npy":
        may_hold_label &= labelled or columns.label is not None
    if label_at is None and may_hold_label and table.width == columns.count + 1:
        label_at = columns.label_position
    others = [position for position in range(table.width) if position != label_at]
    read = sorted({column.index for column in columns.inputs})
    if len(others) not in (columns.count, len(read)):
        besides = "" if label_at is None else " besides the label"
        raise QedError(
            f"it has {len(others):,} columns{besides}, but the model takes {columns.count:,} features. "
            "Give the columns that it was trained on, in the same order."
        )
    require(
        not labelled or apart or label_at is not None,
        f"it has the model's features but no labels. Add them as column {columns.label_position + 1}"
        + (", or give --label-file." if table.origin == "npy" else "."),
    )
    if len(others) == columns.count:
        return {index: others[index] for index in read}, label_at
    return dict(zip(read, others, strict=True)), label_at


def _match_by_name(names: Sequence[str], columns: Columns) -> dict[int, int]:
    index, wanted = _Names(names), {column.index: column.name for column in columns.inputs}
    found = {i: position for i, name in wanted.items() if (position := index.find(name)) is not None}
    # Of two columns that differ only in letter case, one may not stand in for the other.
    owners = {found[i]: i for i in sorted(found, key=lambda i: names[found[i]] == wanted[i])}
    absent = [name for i, name in wanted.items() if owners.get(found.get(i, -1)) != i]
    require(
        not absent,
        f"it lacks {listed(absent)}, which the model reads. Its columns are {listed(names)}. "
        "Name them as they were named in training.",
    )
    return found


def _label_by_name(names: Sequence[str], columns: Columns, features: set[int]) -> int:
    if columns.label is not None and (position := _Names(names).find(columns.label)) is not None:
        return position
    others = [position for position in range(len(names)) if position not in features]
    require(
        columns.label is None and len(others) == 1,
        f"it has no column {quoted(columns.label) if columns.label else 'of labels'}. Name one with --label.",
    )
    return others[0]
