"""Reading each file of a table in turn, and turning whatever goes wrong into a message that names it."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from qednet.errors import QedError, QedWarning, require
from qednet.tables.formats import NPY, PARQUET, ROOT, Format, format_of
from qednet.tables.paths import File, group_from_name, label_from_name, repeated, typed_names, with_partition
from qednet.tables.request import NoRows, Request
from qednet.tables.table import Table, quoted


class _NamedError(QedError):
    """Its message already names its file."""


@contextmanager
def naming(name: object) -> Iterator[None]:
    """Puts a file's name before each message that has none yet."""
    try:
        yield
    except _NamedError:
        raise
    except QedError as error:
        raise _NamedError(f"{name}: {error}") from None


def read_tables(files: list[File], request: Request) -> Iterator[Table]:
    """At least one block of rows. Each file's first block has `start` 0."""
    options = request.options
    request = replace(request, files=tuple(file.path for file in files))
    require(
        not options.label_file or len(files) == 1, "--label-file labels the rows of one file, not several"
    )
    by_name = request.labelled and options.label_from != "tree"  # a tree's reader gives its labels
    labels = _labels(files, options.label_from) if options.label_from and by_name else None
    # Rows that take their label from a file share whatever else sets that file apart.
    has_groups = options.group or (request.expected and request.expected.group)
    by_file = request.labelled and options.label_from and not (has_groups or request.independent)
    is_empty = True
    for number, file in enumerate(files):
        with naming(file.path):
            for table in _read_file(file.path, request):
                is_empty = False
                table = with_partition(table, file)
                if labels is not None:
                    table = replace(table, labels=np.full(table.length, labels[number], labels.dtype))
                if options.group_from and request.labelled:
                    table = replace(
                        table, groups=repeated(group_from_name(file.path, options.group_from), table)
                    )
                elif by_file and table.groups is None:
                    assert table.labels is not None
                    tree = f":{table.labels[0]}" * (options.label_from == "tree")
                    table = replace(table, groups=repeated(group_from_name(file.path, "file") + tree, table))
                yield replace(table, path=file.path, done=(number + table.done) / len(files))
    require(not is_empty, "it has no rows of data")


def _labels(files: list[File], pattern: str) -> np.ndarray:
    names = []
    for file in files:
        with naming(file.path):
            names.append(label_from_name(file.path, pattern))
    return typed_names(names)


def _read_file(path: Path, request: Request) -> Iterator[Table]:
    format = format_of(path, may_be_libsvm=request.options.separator is None)
    require(
        not request.options.label_file or format is NPY, "--label-file goes only with an .npy file of rows"
    )
    require(request.options.label_from != "tree" or format is ROOT, "--label-from tree needs a ROOT file")
    try:
        is_empty = True
        with _refusing_damage(path, format):
            for table in format.read(path, request):
                is_empty = False
                yield table
        if is_empty:
            raise NoRows("it has no rows of data")
    except NoRows as error:
        if len(request.files) == 1:
            raise
        if (
            format is not PARQUET or request.options.label_from
        ):  # Dask and Spark write empty parts as a matter of course
            warnings.warn(f"{path}: {error}", QedWarning, stacklevel=2)


@contextmanager
def _refusing_damage(path: Path, format: Format) -> Iterator[None]:
    """Each library meets a damaged file with exceptions of many types."""
    try:
        yield
    except (QedError, Warning):
        raise
    except MemoryError:
        raise QedError("it does not fit in memory. Use fewer rows.") from None
    except Exception as error:
        if isinstance(error, OSError) and error.filename:
            other = "" if Path(error.filename) == path else f" {error.filename}"
            raise QedError(f"cannot read{other or ' it'}: {error.strerror}") from None
        raise QedError(
            f"it is damaged, or is no {format.name} file ({quoted(error)}). "
            "Save it again, with the extension of its format."
        ) from error
