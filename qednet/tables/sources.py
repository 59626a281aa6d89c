"""Choosing a file's reader, and turning whatever goes wrong in it into a message."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from qednet.errors import QedError, require
from qednet.model import Columns
from qednet.tables import arrays
from qednet.tables.options import ReadOptions
from qednet.tables.table import Table, quoted

_FORMATS = {
    ".npy": "npy",
    ".npz": "npz",
    ".parquet": "Parquet",
    ".pq": "Parquet",
    ".xlsx": "xlsx",
    ".xlsm": "xlsx",
}
_UNREAD = ".xls .xlsb .ods .numbers .json .jsonl .pkl .pickle .joblib .h5 .hdf5 .mat .feather .zip .bz2 .xz"


def format_of(path: Path) -> str:
    return _FORMATS.get(path.suffix.lower(), "text")


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Puts the file's name before each message."""
    try:
        yield
    except QedError as error:
        raise QedError(f"{path}: {error}") from None


@contextmanager
def refusing_damage(path: Path) -> Iterator[None]:
    """zipfile, zlib, NumPy, Arrow and openpyxl each meet a damaged file with exceptions of many types."""
    try:
        yield
    except QedError:
        raise
    except MemoryError:
        raise QedError("it does not fit in memory. Use fewer rows.") from None
    except Exception as error:
        if isinstance(error, OSError) and error.filename:
            other = "" if Path(error.filename) == path else f" {error.filename}"
            raise QedError(f"cannot read{other or ' it'}: {error.strerror}") from None
        raise QedError(
            f"it is damaged, or is no {format_of(path)} file ({quoted(error)}). "
            "Save it again, with the extension of its format."
        ) from error


def read_tables(
    path: Path, options: ReadOptions, expected: Columns | None, labelled: bool, part: arrays.Part = "train"
) -> Iterator[Table]:
    """At least one block of rows. `expected` is None when they are read for training."""
    require(
        path.suffix.lower() not in _UNREAD.split(),
        f"qednet does not read {path.suffix} files. Save the table as CSV, xlsx, Parquet or .npz.",
    )
    kind = format_of(path)
    require(options.label_file is None or kind == "npy", "--label-file goes only with an .npy file of rows")
    # Imported by need, so that NumPy files do not wait for Arrow or openpyxl.
    if kind == "npz":
        tables = arrays.read_npz(path, options, expected, labelled, part)
    elif kind == "npy":
        tables = arrays.read_npy(path, options, expected)
    elif kind == "Parquet":
        from qednet.tables.parquet import read_parquet

        tables = read_parquet(path, options, expected)
    elif kind == "xlsx":
        from qednet.tables.workbook import read_workbook

        tables = read_workbook(path, options, expected)
    else:
        from qednet.tables.delimited import read_delimited

        tables = read_delimited(path, options, expected)
    empty = True
    with refusing_damage(path):
        for table in tables:
            empty = False
            yield table
    require(not empty, "it has no rows of data")
