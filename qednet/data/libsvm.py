"""libsvm and SVMlight files: a label, then index:value for each feature that is not 0."""

import io
import re
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_svmlight_file

from qednet._support.errors import QedError, quoted, require, warn
from qednet.data.block import Block, Numbers, Request, whole_if_possible
from qednet.data.formats import LIBSVM, format_of, open_lines
from qednet.data.options import ReadOptions
from qednet.data.sources import naming

# A column is named after its index, so it is found again whichever indices another file uses.
_NAME = re.compile(r"feature:([0-9]{1,9})")
_PIECE_CHARACTERS = 2**21


def read_libsvm(path: Path, request: Request) -> Iterator[Block]:
    indices, named = _columns(request)
    names = [f"feature:{index}" for index in indices] if named else None
    by_query, start, step = request.options.group == "qid", 0, request.block_length(len(indices))
    takes_all = named and request.expected and request.expected.count == len(indices)
    for matrix, labels, queries, lines, done in _pieces(path, request.options):
        require(not by_query or len(queries) == len(labels), "--group qid needs a qid on each line")
        # A feature that was always 0 in training does no harm, but a file that counts otherwise shifts all.
        if takes_all and len(new := np.setdiff1d(matrix.indices, indices)):
            warn(
                f"{path} has the index {new[0]}, which training never saw and the model ignores. The model's "
                f"indices run from {indices[0]} to {indices[-1]}: check that this file counts in the same way"
            )
        matrix.resize(len(labels), indices[-1] + 1)
        matrix, sparse = matrix[:, indices], bool(matrix.data.all())
        for rows in (slice(first, first + step) for first in range(0, len(labels), step)):
            y, groups = whole_if_possible(labels[rows]), Numbers(queries[rows]) if by_query else None
            block = Block(matrix[rows].toarray(), len(y), names, "features", start, lines[rows], done)
            yield replace(block, notes=("libsvm",), labels=y, groups=groups, sparse=sparse)
            start += len(y)


def _columns(request: Request) -> tuple[list[int], bool]:
    """The indices to read, and whether they are matched by name."""
    expected, stated = request.expected, request.options.first_index
    if expected is not None:
        known = [*expected.inputs, *filter(None, (expected.group, expected.weight))]
        if all(matches := [_NAME.fullmatch(column.name) for column in known]):
            return sorted({int(match[1]) for match in matches if match}), True
    stamps = tuple((path, path.stat().st_mtime_ns, path.stat().st_size) for path in request.files)
    lowest, highest, length = _extent(stamps, request.options)
    require(stated is None or stated <= lowest, "it has the index 0, so --first-index 1 is wrong")
    first = lowest if stated is None else stated
    if expected is None:
        request.check_size(length, highest + 1 - first)
        return list(range(first, max(first, highest) + 1)), True
    count = len({column.index for column in expected.inputs})  # the model was trained on another format
    require(
        count == expected.count - bool(expected.group) - bool(expected.weight),
        "the model leaves columns out, and a libsvm file does not tell whether it has them. "
        "Give the rows in the format that the model was trained on.",
    )
    require(
        stated is not None or lowest == 0 or highest >= count,
        f"it uses neither the index 0 nor {count}, so it may count from 0 or from 1. Give --first-index.",
    )
    require(highest < first + count, f"it has the index {highest}, but the model takes {count:,} features")
    return list(range(first, first + count)), False


@lru_cache(1)  # every file of a table asks; the stamps tell when one has changed
def _extent(stamps: tuple[tuple[Path, int, int], ...], options: ReadOptions) -> tuple[int, int, int]:
    """The lowest index or else 1, the highest index, and the number of rows."""
    lowest, highest, length = 1, 0, 0
    for path, *_ in stamps:
        with naming(path) if len(stamps) > 1 else nullcontext():
            for matrix, *_ in _pieces(path, options) if format_of(path, options) is LIBSVM else ():
                lowest, highest = matrix.indices.min(initial=lowest), matrix.indices.max(initial=highest)
                length += matrix.shape[0]
    return int(lowest), int(highest), length


def _pieces(path: Path, options: ReadOptions) -> Iterator[tuple[Any, ...]]:
    """A sparse matrix with each value in the column of its index; labels; queries; lines; the share read."""
    with open_lines(path, options) as (lines, done):
        kept, size = [], 0
        for number, line in enumerate(lines, 1):
            if data := line.partition("#")[0].strip():
                kept.append((number, data))
                size += len(data)
            if size > _PIECE_CHARACTERS:
                yield *_parsed(kept), done()
                kept, size = [], 0
        if kept:
            yield *_parsed(kept), done()


def _parsed(lines: list[tuple[int, str]]) -> tuple[Any, ...]:
    numbers, texts = zip(*lines, strict=True)
    with suppress(ValueError, OverflowError, IndexError):
        found = load_svmlight_file(io.BytesIO("\n".join(texts).encode()), zero_based=True, query_id=True)
        if np.isfinite(found[1]).all():
            return *found, np.array(numbers)
    if len(lines) > 1:  # the library does not say which line is at fault
        _parsed(lines[: len(lines) // 2])
        _parsed(lines[len(lines) // 2 :])
    raise QedError(
        f"line {numbers[0]} ({quoted(texts[0])}) is not in the libsvm format: one number as the label, "
        f"then index:value pairs with rising indices. Mend it, or ignore it (--skip-lines {numbers[0]})."
    )
