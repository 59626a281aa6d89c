"""Reading a file for a trained model, in constant memory."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from qednet.errors import require
from qednet.model import Columns
from qednet.progress import Progress, silent
from qednet.tables.groups_and_weights import GroupNumbers, weights_of
from qednet.tables.indicators import with_one_label
from qednet.tables.labels import label_cells, typed_labels
from qednet.tables.matching import Roles, match_columns
from qednet.tables.options import Paths, ReadOptions, Source
from qednet.tables.paths import find_files
from qednet.tables.request import Part, Request
from qednet.tables.rows import to_rows
from qednet.tables.sources import naming, read_tables
from qednet.tables.table import Table


@dataclass(frozen=True)
class Chunk:
    rows: np.ndarray
    labels: np.ndarray
    groups: np.ndarray | None  # a number from 0 for each group, the same in every chunk
    weights: np.ndarray | None


def read_chunks(
    path: Source,
    columns: Columns,
    options: ReadOptions,
    labelled: bool,
    progress: Progress = silent,
    part: Part = "train",
) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
    """Numeric rows, with their labels if `labelled`. There is at least one chunk, and none is empty.

    The types of rows and labels may change from chunk to chunk; `class_indices` matches labels of any type.
    `part` chooses between X and X_test in a file that has both.
    """
    for table, rows, roles in _matched(path, Request(options, columns, labelled, part), columns, progress):
        with naming(table.path):
            labels = _labels(table, roles) if labelled else None
        yield rows, labels


def read_labelled_chunks(
    path: Source,
    columns: Columns,
    options: ReadOptions,
    progress: Progress = silent,
    part: Part = "train",
    group_numbers: GroupNumbers | None = None,
    independent: bool = False,
) -> Iterator[Chunk]:
    """As `read_chunks`, with groups and weights.

    They come from the columns that `options` names, or else from the file's arrays, or else from the columns
    that the model was built with, if the file has them. `group_numbers` collects the names of the groups.
    """
    numbers = GroupNumbers() if group_numbers is None else group_numbers
    kinds = set()
    request = Request(options, columns, True, part, independent)
    for table, rows, roles in _matched(path, request, columns, progress):
        with naming(table.path):
            groups, weights = numbers.of(table, roles.group), weights_of(table, roles.weight)
            kinds.add((groups is None, weights is None))
            require(
                len(kinds) == 1, "only some of the files have groups or sample weights. Give all or none."
            )
            chunk = Chunk(rows, _labels(table, roles), groups, weights)
        yield chunk


def _matched(
    source: Source, request: Request, columns: Columns, progress: Progress
) -> Iterator[tuple[Table, np.ndarray, Roles]]:
    files = find_files(source)
    with naming(Paths.of(source)):
        for table in read_tables(files, request):
            with naming(table.path):
                table = with_one_label(table, columns, request.options.label, request.labelled)
                if table.start == 0:
                    positions, roles = match_columns(table, columns, request.options, request.labelled)
                rows = to_rows(table, columns, positions)
            yield table, rows, roles
            progress("Reading rows", table.done)


def _labels(table: Table, roles: Roles) -> np.ndarray:
    if roles.label is not None:
        return typed_labels(label_cells(table, roles.label), table, roles.label)
    assert table.labels is not None
    return table.labels
