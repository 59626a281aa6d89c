"""Joining the blocks of all the files of a table, for training."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from qednet.errors import QedError, require
from qednet.progress import Progress
from qednet.tables.features import Feature, join_numbers
from qednet.tables.groups_and_weights import GroupsAndWeights
from qednet.tables.labels import label_cells, typed_labels
from qednet.tables.sources import naming
from qednet.tables.table import Numbers, Table, Text, check_training_size, listed


def gather(
    first: Table,
    later: Iterable[Table],
    positions: Iterable[int],
    text: Collection[int],
    label_at: int | None,
    sampling: GroupsAndWeights,
    progress: Progress,
) -> tuple[Table, list[Path]]:
    """All blocks as one table, and the files that have test rows as well.

    The table has its labels apart, and each of its features is either `Numbers` or `Text`.
    """
    is_matrix = isinstance(first.cells, np.ndarray) and not text
    features = {} if is_matrix else {at: Feature(first, at, at in text) for at in sorted(positions)}
    matrices, label_arrays, label_pieces, lines, files, tested, length = [], [], [], [], [], [], 0
    notes: dict[str, None] = {}
    for table in chain([first], later):
        with naming(table.path):
            table = _in_order_of(first, table)
            if table.start == 0:
                files.append((length, table.path))
                notes |= dict.fromkeys(table.notes)
                tested += [table.path] if table.has_test_rows and table.path else []
            length += table.length
            check_training_size(length, table.width)
            if label_at is not None:
                label_pieces.append(label_cells(table, label_at))
            elif table.labels is not None:
                label_arrays.append(table.labels)
            if is_matrix:
                matrices.append(np.asarray(table.cells))
            for feature in features.values():
                feature.add(table)
            sampling.add(table)
        if table.lines is not None:
            lines.append(table.lines)
        progress("Reading rows", table.done)

    whole = replace(
        first,
        cells=join_numbers(matrices) if is_matrix else first.cells,
        length=length,
        notes=tuple(notes),
        lines=np.concatenate(lines) if lines else None,
        files=tuple(files) if len(files) > 1 else (),
    )
    if label_at is None:
        whole = replace(whole, labels=_join_label_arrays(label_arrays))
    else:
        whole = replace(whole, labels=typed_labels(_join_labels(label_pieces), whole, label_at))
    if not is_matrix:
        unread = Numbers(np.empty(0))
        whole = replace(
            whole, cells=[features[i].finish() if i in features else unread for i in range(first.width)]
        )
    return whole, tested


def _in_order_of(first: Table, table: Table) -> Table:
    """The files of one table have the same columns, but may order them differently."""
    require(
        _kind(table) == _kind(first), f"it holds its table in another form than {first.path}. Save all alike."
    )
    if first.names is None or table.names is None:
        require(
            first.names is table.names,
            f"only one of it and {first.path} seems to have a header. Give all files one, or none.",
        )
        require(
            table.width == first.width, f"it has {table.width} columns, but {first.path} has {first.width}"
        )
        return table
    if list(table.names) == list(first.names):
        return table
    wanted, given = ([name.casefold() for name in names] for names in (first.names, table.names))
    if sorted(wanted) != sorted(given) or len(set(given)) < len(given):
        odd = [
            name
            for name in (*first.names, *table.names)
            if (name.casefold() in wanted) != (name.casefold() in given)
        ]
        raise QedError(
            f"its columns are not those of {first.path}: they differ in {listed(odd) or 'repeated names'}. "
            "Give all files the same columns."
        )
    order = list(map({name: position for position, name in enumerate(given)}.__getitem__, wanted))
    cells = table.cells[:, order] if isinstance(table.cells, np.ndarray) else [table.cells[i] for i in order]
    return replace(table, cells=cells, names=first.names)


def _kind(table: Table) -> tuple[bool, ...]:
    return isinstance(table.cells, np.ndarray), table.labels is None, table.lines is None


def _join_labels(pieces: list[Numbers | Text]) -> Numbers | Text:
    numbers = [piece.values for piece in pieces if isinstance(piece, Numbers)]
    if len(numbers) == len(pieces):
        return Numbers(np.concatenate(numbers))
    return Text.joined([piece.text() for piece in pieces])


def _join_label_arrays(pieces: list[np.ndarray]) -> np.ndarray:
    require(
        len({piece.dtype.kind == "U" for piece in pieces}) == 1,
        "some files have numbers as labels, and others text. Save all alike.",
    )
    return np.concatenate(pieces)
