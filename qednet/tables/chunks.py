"""Reading a file for a trained model, in constant memory."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from qednet.model import Columns
from qednet.progress import Progress, silent
from qednet.tables.arrays import Part
from qednet.tables.labels import label_cells, typed_labels
from qednet.tables.matching import match_columns
from qednet.tables.options import ReadOptions
from qednet.tables.rows import to_rows
from qednet.tables.sources import naming, read_tables


def read_chunks(
    path: str | Path,
    columns: Columns,
    options: ReadOptions,
    labelled: bool,
    progress: Progress = silent,
    part: Part = "train",
) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
    """Numeric rows, with their labels if `labelled`. There is at least one chunk, and none is empty.

    The types of rows and labels may change from chunk to chunk; `class_indices` matches labels of any type.
    `part` chooses between X and X_test in an .npz that has both.
    """
    path = Path(path)
    with naming(path):
        for table in read_tables(path, options, columns, labelled, part):
            if table.start == 0:
                positions, label_at = match_columns(table, columns, options.label, labelled)
            labels = table.labels if labelled else None
            if labelled and label_at is not None:
                labels = typed_labels(label_cells(table, label_at), table, label_at)
            yield to_rows(table, columns, positions), labels
            progress("Reading rows", table.done)
