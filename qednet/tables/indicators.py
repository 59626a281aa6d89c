"""A label that is spread over several columns of 0 and 1, one for each class."""

import csv
import io
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from qednet.errors import QedError, require, warn
from qednet.model import Columns
from qednet.tables.labels import class_indices
from qednet.tables.matching import Names, find_one
from qednet.tables.table import Numbers, Table, listed

_FEWEST_ROWS = 10  # fewer may be one-hot by chance


def _split_name(label: str | None) -> list[str]:
    return next(csv.reader([(label or "").replace("\n", " ")], skipinitialspace=True), [])


def named_indicators(table: Table, label: str | None) -> list[int]:
    """The columns, if --label names several."""
    names, parts = table.names or [""] * table.width, _split_name(label)
    if label is None or len(parts) < 2 or table.labels is not None or Names(names).find(label) is not None:
        return []
    return sorted({find_one(names, part, "--label") for part in parts})


def find_indicators(table: Table, label_at: int, features: Collection[int], is_sure: bool) -> list[int]:
    """The label and the features next to it, if each row of the whole table has a single 1 among them.

    `is_sure` says that the user means this one column, so that the others only draw a warning.
    """
    assert table.labels is not None
    count = class_indices([0, 1], table.labels)
    if table.length < _FEWEST_ROWS or count.min() < 0:
        return []
    found = [label_at]
    for step in (-1, 1):
        at = label_at + step
        while at in features and not count.all():
            bits = table.column(at).numbers()[0]
            if not ((bits == 0) | ((bits == 1) & (count == 0))).all():
                break
            count, found, at = count + bits, sorted([*found, at]), at + step
    if not 1 < len(found) <= len(features):
        return []
    if count.all() and not is_sure:
        return found
    names = [table.names[at] if table.names else str(at + 1) for at in found]
    if (count.all() and len(found) > 2) or len({name.rpartition("_")[0] or name for name in names}) == 1:
        warn(
            f"the columns {listed(names)} look like indicators of one label, yet only "
            f"{table.flag_value(label_at)} is the label. The others give it away; leave them out with --drop"
        )
    return []


def _labels_of(table: Table, positions: Sequence[int], classes: Sequence[str] | None) -> np.ndarray:
    """Each row's class: the name of its column, or with no names its number from 0."""
    bits = np.column_stack([table.column(at).numbers()[0] for at in positions])
    if (wrong := ((bits == 1).sum(axis=1) != 1) | (np.count_nonzero(bits, axis=1) != 1)).any():
        raise QedError(
            f"{table.place(int(wrong.argmax()), positions[0])}: the label's {len(positions)} columns must "
            "hold a single 1 among 0s."
        )
    return np.array(classes or range(len(positions)))[bits.argmax(axis=1)]


def merge_indicators(table: Table, positions: list[int], label_at: int) -> tuple[Table, str]:
    """For training: the table with their classes as its labels, and what `Columns.label` calls them."""
    cells = [table.column(at) for at in range(table.width)]
    cells[label_at] = Numbers(class_indices([0, 1], table.labels))
    names = [table.names[at] if table.names else str(at + 1) for at in positions]
    labels = _labels_of(replace(table, cells=cells), positions, table.names and names)
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(names)
    note = f"{len(names)} one-hot columns as one label"
    return replace(table, labels=labels, notes=(*table.notes, note)), line.getvalue()


def with_one_label(table: Table, columns: Columns, label: str | None, labelled: bool) -> Table:
    """For a trained model: the table with its indicators, if it has any, as labels that are held apart."""
    parts, names = _split_name(columns.label), table.names
    positions = named_indicators(table, label)
    if not positions and label is None and len(parts) > 1 and table.labels is None:
        if names and columns.named:
            index = Names(names)
            positions = [at for part in parts if (at := index.find(part)) is not None]
            positions, names = positions * (len(positions) == len(parts)), None
        elif table.width - len(table.index) == columns.count + len(parts):
            first = len(table.index) + columns.label_position
            positions, names = list(range(first, first + len(parts))), None
    if not positions:
        return table
    classes = [names[at] for at in positions] if names else parts
    require(not columns.named or len(classes) == len(positions), "its indicators need a header to name them")
    kept = [at for at in range(table.width) if at not in positions]
    return replace(
        table,
        cells=[table.column(at) for at in kept],
        names=table.names and [table.names[at] for at in kept],
        index=tuple(map(kept.index, table.index)),
        origin="features",
        labels=_labels_of(table, positions, classes if columns.named else None) if labelled else None,
    )
