"""Reading a file for a trained model, in constant memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from qednet._support.progress import Progress, silent
from qednet.data.block import Part, Request
from qednet.data.groups_and_weights import GroupNumbers, check_alike, weights_of
from qednet.data.indicators import with_one_label
from qednet.data.labels import labels_in
from qednet.data.matching import match_columns
from qednet.data.options import Paths, ReadOptions, Source
from qednet.data.paths import find_files
from qednet.data.rows import filled, rows_with_gaps
from qednet.data.sources import naming, read_blocks
from qednet.model import Columns


@dataclass(frozen=True)
class Chunk:
    rows: np.ndarray
    labels: np.ndarray  # their type may change from chunk to chunk; `class_indices` matches any
    groups: np.ndarray | None = None  # a number from 0 for each group, the same in every chunk
    weights: np.ndarray | None = None
    tested: Path | None = None  # its file, if that also holds test rows


def read_chunks(
    path: Source,
    columns: Columns,
    options: ReadOptions,
    labelled: bool,
    progress: Progress = silent,
    part: Part = "train",
) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
    """Numeric rows, with their labels if `labelled`."""
    for chunk in read_labelled_chunks(path, Request(options, columns, labelled, part), None, progress):
        yield chunk.rows, chunk.labels if labelled else None


def read_labelled_chunks(
    path: Source,
    request: Request,
    numbers: GroupNumbers | None,
    progress: Progress = silent,
    but: Source | None = None,
) -> Iterator[Chunk]:
    """At least one chunk, and none that is empty. Given `numbers` for the groups, it reads them and weights.

    They come from the columns that the options name, or else from the file's arrays, or else from the columns
    that the model was built with, if the file has them.
    """
    columns, files = request.expected, find_files(path, but)
    kinds: set[tuple[bool, bool]] = set()
    assert columns
    with naming(Paths.of(path)):
        for block in read_blocks(files, request):
            with naming(block.path):
                if not request.numeric:
                    block = with_one_label(block, columns, request.options.label, request.labelled)
                if block.start == 0:
                    positions, roles = match_columns(block, columns, request.options, request.labelled)
                rows = filled(rows_with_gaps(block, columns, positions), columns)
                labels, groups, weights = np.empty(0) if block.labels is None else block.labels, None, None
                if numbers is not None:
                    groups, weights = numbers.of(block, roles.group), weights_of(block, roles.weight)
                if request.labelled and roles.label is not None:
                    labels = labels_in(block, roles.label, request.numeric)
                check_alike(kinds := kinds | {(groups is None, weights is None)})
            yield Chunk(rows, labels, groups, weights, block.path if block.has_test_rows else None)
            progress("Reading rows", block.done)
