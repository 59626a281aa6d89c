"""libsvm and SVMlight files: a label, then index:value for each feature that is not 0."""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_svmlight_file

from qednet.errors import QedError, QedWarning, require
from qednet.model import Columns
from qednet.tables.formats import LIBSVM, format_of
from qednet.tables.labels import whole_if_possible
from qednet.tables.lines import open_lines
from qednet.tables.options import ReadOptions
from qednet.tables.request import Request
from qednet.tables.sources import naming
from qednet.tables.table import Numbers, Table, block_length, check_training_size, check_width, quoted

# A column is named after its index, so it is found again whichever indices another file uses.
_NAME = re.compile(r"feature:([0-9]{1,9})")
_BLOCK_CHARACTERS = 2**21


@dataclass(frozen=True)
class _Block:
    matrix: Any  # sparse, with each value in the column of its index
    labels: np.ndarray
    queries: np.ndarray
    lines: np.ndarray
    done: float


def read_libsvm(path: Path, request: Request) -> Iterator[Table]:
    indices, named = _columns(request)
    names = [f"feature:{index}" for index in indices] if named else None
    by_query, start = request.options.group == "qid", 0
    length = block_length(len(indices), request.expected)
    for block in _blocks(path, request.options):
        require(
            not by_query or len(block.queries) == len(block.labels), "--group qid needs a qid on each line"
        )
        if named and request.expected and request.expected.count == len(indices):
            _doubt_new_indices(block, indices, path)
        block.matrix.resize(len(block.labels), indices[-1] + 1)
        matrix = block.matrix[:, indices]
        for first in range(0, len(block.labels), length):
            rows = slice(first, first + length)
            labels = whole_if_possible(block.labels[rows])
            yield Table(
                matrix[rows].toarray(),
                len(labels),
                names,
                "features",
                start,
                block.lines[rows],
                labels,
                block.done,
                notes=("libsvm",),
                sparse=bool(matrix.data.all()),
                groups=Numbers(block.queries[rows]) if by_query else None,
            )
            start += len(labels)


def _doubt_new_indices(block: _Block, known: list[int], path: Path) -> None:
    """A feature that was always 0 in training does no harm, but a file that counts otherwise shifts all."""
    new = np.setdiff1d(block.matrix.indices, known)
    if len(new):
        warnings.warn(
            f"{path} has the index {new[0]}, which training never saw and the model ignores. The model's "
            f"indices run from {known[0]} to {known[-1]}: check that this file counts in the same way",
            QedWarning,
            stacklevel=2,
        )


def _columns(request: Request) -> tuple[list[int], bool]:
    """The indices to read, and whether they are matched by name."""
    expected, stated = request.expected, request.options.first_index
    if expected is not None:
        known = [*expected.inputs, *filter(None, (expected.group, expected.weight))]
        matches = [_NAME.fullmatch(column.name) for column in known]
        if all(matches):
            return sorted({int(match[1]) for match in matches if match}), True
    stamps = tuple((path, path.stat().st_mtime_ns, path.stat().st_size) for path in request.files)
    lowest, highest, length = _extent(stamps, request.options)
    require(stated is None or stated <= lowest, "it has the index 0, so --first-index 1 is wrong")
    if expected is not None:
        return _columns_by_position(expected, lowest, highest, stated), False
    first = min(lowest, 1) if stated is None else stated
    check_width(highest + 1 - first)
    check_training_size(length, highest + 1 - first)
    return list(range(first, max(first, highest) + 1)), True


def _columns_by_position(expected: Columns, lowest: int, highest: int, first: int | None) -> list[int]:
    """For a model that was trained on another format."""
    count = len({column.index for column in expected.inputs})
    require(
        count == expected.count - bool(expected.group) - bool(expected.weight),
        "the model leaves columns out, and a libsvm file does not tell whether it has them. "
        "Give the rows in the format that the model was trained on.",
    )
    if first is None:
        require(
            lowest == 0 or highest >= count,
            f"it uses neither the index 0 nor {count}, so it may count the model's {count:,} features from "
            "0 or from 1. Say which with --first-index.",
        )
        first = min(lowest, 1)
    require(highest < first + count, f"it has the index {highest}, but the model takes {count:,} features")
    return list(range(first, first + count))


@lru_cache(1)  # every file of a table asks; the stamps tell when one has changed
def _extent(stamps: tuple[tuple[Path, int, int], ...], options: ReadOptions) -> tuple[int, int, int]:
    """The lowest index or else 1, the highest index, and the number of rows."""
    lowest, highest, length = 1, 0, 0
    for path, *_ in stamps:
        with naming(path) if len(stamps) > 1 else nullcontext():
            for block in _blocks(path, options) if len(stamps) == 1 or format_of(path) is LIBSVM else ():
                indices = block.matrix.indices
                lowest, highest = int(indices.min(initial=lowest)), int(indices.max(initial=highest))
                length += len(block.labels)
    return lowest, highest, length


def _blocks(path: Path, options: ReadOptions) -> Iterator[_Block]:
    with open_lines(path, options) as (lines, done):
        kept, size = [], 0
        for number, line in enumerate(lines, 1):
            if data := line.partition("#")[0].strip():
                kept.append((number, data))
                size += len(data)
            if size > _BLOCK_CHARACTERS:
                yield _parsed(kept, done())
                kept, size = [], 0
        if kept:
            yield _parsed(kept, done())


def _parsed(lines: Sequence[tuple[int, str]], done: float) -> _Block:
    numbers, texts = zip(*lines, strict=True)
    try:
        file = io.BytesIO("\n".join(texts).encode())
        matrix, labels, queries = load_svmlight_file(file, zero_based=True, query_id=True)
        require(np.isfinite(labels).all(), "a label is not finite")
    except (ValueError, OverflowError, IndexError):
        if len(lines) > 1:  # the library does not say which line is at fault
            _parsed(lines[: len(lines) // 2], done)
            _parsed(lines[len(lines) // 2 :], done)
        raise QedError(
            f"line {numbers[0]} ({quoted(texts[0])}) is not in the libsvm format: one number as the label, "
            f"then index:value pairs with rising indices. Mend it, or ignore it (--skip-lines {numbers[0]})."
        ) from None
    return _Block(matrix, labels, queries, np.array(numbers), done)
