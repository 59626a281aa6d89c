"""Reading each file of a table in turn, and turning whatever goes wrong into a message that names it."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from qednet._support import limits
from qednet._support.errors import QedError, listed, quoted, require, warn
from qednet.data.block import Block, NoRows, Numbers, Request, Text
from qednet.data.formats import NPY, PARQUET, ROOT, ZIP, format_of, open_zip
from qednet.data.labels import UNLABELLED, as_numbers
from qednet.data.matching import find_one, holds_label
from qednet.data.paths import File, part_of_name, tables_among, typed_names
from qednet.data.series import from_ucr, is_ucr


class _NamedError(QedError):
    """Its message already names its file."""


@contextmanager
def naming(name: object) -> Iterator[None]:
    """Puts a file's name before each message that has none yet."""
    try:
        yield
    except QedError as error:
        raise error if isinstance(error, _NamedError) else _NamedError(f"{name}: {error}") from None


def read_blocks(files: list[File], request: Request) -> Iterator[Block]:
    """At least one block of rows. Each file's first block has `start` 0."""
    options, request = request.options, replace(request, files=tuple(file.path for file in files))
    require(not options.label_file or len(files) == 1, "--label-file labels the rows of one file only")
    for misplaced in () if request.window else options.given("recording", "time", "intervals"):
        raise QedError(f"{misplaced} is for samples in time, and a model that is built with --window")
    label_from, group_from = (options.label_from, options.group_from) if request.labelled else (None, None)
    names = []
    for file in files if label_from != "tree" else ():  # a tree's reader gives its labels
        with naming(file.path):
            names += [part_of_name(file.path, label_from, "--label-from")] if label_from else []
    labels, block, is_unlabelled = typed_names(names), None, False
    has_groups = options.group or (request.expected and request.expected.group)
    is_apart = request.independent or request.window  # a stream's recordings are kept whole anyway
    for number, file in enumerate(files):
        with naming(file.path):
            for block in _read_file(file.path, request):
                if names:
                    block = replace(block, labels=np.full(block.length, labels[number], labels.dtype))
                if request.anomaly and block.start == 0:
                    is_unlabelled = not holds_label(block, request)
                if request.anomaly and is_unlabelled:
                    block = replace(block, labels=np.full(block.length, UNLABELLED))
                if request.numeric and block.labels is not None and block.labels.dtype != np.float64:
                    block = replace(block, labels=as_numbers(block.labels, lambda _: "by its name"))
                if group_from not in (None, "file"):
                    block = _grouped(block, part_of_name(file.path, str(group_from), "--group-from"))
                # Rows that take their label from a file share whatever else sets that file apart.
                elif group_from or (label_from and not (block.groups or has_groups or is_apart)):
                    tree = f":{np.asarray(block.labels)[0]}" if not (names or group_from) else ""
                    block = _grouped(block, f"{os.path.abspath(file.path)}{tree}")
                done = (number + block.done) / len(files)
                yield replace(_with_partition(block, file), path=file.path, done=done)
    require(block, "it has no rows of data")


def _grouped(block: Block, name: str) -> Block:
    return replace(block, groups=Text([name], np.zeros(block.length, np.int32)))


def _with_partition(block: Block, file: File) -> Block:
    """Adds the columns that a partitioned data set keeps in the names of its folders."""
    if not block.names or not (absent := {k: v for k, v in file.partition if k not in block.names}):
        return block
    cells, first = list(map(block.column, range(block.width))), np.zeros(block.length, np.int32)
    for value in absent.values():
        typed = typed_names([value])
        cells.append(Numbers(typed[first]) if typed.dtype.kind == "i" else Text.tidied([value], first))
    return replace(block, cells=cells, names=[*block.names, *absent], ordered=False)


def _read_file(path: Path, request: Request) -> Iterator[Block]:
    options, format, block = request.options, format_of(path, request.options), None
    require(not options.label_file or format is NPY, "--label-file goes only with an .npy file of rows")
    require(options.label_from != "tree" or format is ROOT, "--label-from tree needs a ROOT file")
    try:
        for block in format.read(path, request):
            yield from_ucr(block, request.numeric) if is_ucr(block, path, request) else block
        if block is None:
            raise NoRows("it has no rows of data")
    except NoRows as error:
        if len(request.files) == 1:
            raise
        if format is not PARQUET or options.label_from:  # Dask and Spark often write empty parts
            warn(f"{path}: {error}")
    except (QedError, Warning):
        raise
    except MemoryError:
        raise QedError("it does not fit in memory. Use fewer rows.") from None
    except Exception as error:  # each library meets a damaged file with exceptions of many types
        if isinstance(error, OSError) and error.filename:
            name = "it" if Path(error.filename) == path else error.filename
            raise QedError(f"cannot read {name}: {error.strerror}") from None
        fault = f"it is damaged, or is no {format.name} file ({quoted(error)})"
        raise QedError(f"{fault}. Save it again, with the extension of its format.") from error


def read_zip(path: Path, request: Request) -> Iterator[Block]:
    """Unpacks the table to a temporary file, since most readers need to seek."""
    limit = limits.MAX_UNPACKED_NPZ_BYTES
    with open_zip(path, limit, "Unpack it first.") as archive, TemporaryDirectory() as folder:
        members = {Path(name): name for name in archive.namelist() if not name.endswith("/")}
        tables, others = tables_among(list(members))
        if (wanted := request.options.table) is not None:
            is_bare = sum(name.name == wanted for name in members) == 1
            spellings = [name.name if is_bare else name.as_posix() for name in members]
            tables, others = [list(members)[find_one(spellings, wanted, "--table", "member")]], []
        require(tables, "it holds no table")
        remedy = "Choose one with --table, or unpack it and give the folder."
        require(len(tables) == 1, f"it holds {len(tables):,} files ({listed(tables)}). {remedy}")
        [name] = tables
        require(not archive.getinfo(members[name]).flag_bits & 1, "it needs a password. Unpack it first.")
        copy = Path(folder, "table" + "".join(s for s in name.suffixes[-2:] if s[1:].isalnum()))
        with archive.open(members[name]) as packed, copy.open("wb") as file:
            shutil.copyfileobj(packed, file)
        format = format_of(copy, request.options)
        require(format is not ZIP, f"it holds another archive, {quoted(name)}. Unpack it first.")
        note = f"the member {quoted(name)}" + f", and not {listed(others)}" * bool(others)
        inner = replace(request, options=replace(request.options, table=None), files=(copy,))
        yield from (replace(block, notes=(note, *block.notes)) for block in format.read(copy, inner))
