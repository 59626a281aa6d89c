"""The files that make up a table, and what their names say about their rows."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from qednet._support.errors import QedError, listed, quoted, require, warn
from qednet.data.block import tidy_text
from qednet.data.formats import split_name
from qednet.data.options import Paths, Source, is_pattern

# Hidden files, the marks that Spark, Dask, macOS, Windows and Excel leave beside data, and the usual notes.
_NO_DATA = re.compile(
    r"(\.|~\$|_(started|committed)_).*|_(success|(common_|spark_)?metadata|temporary|delta_log)|__macosx"
    r"|__pycache__|(readme|licen[cs]e)\.(txt|md|rst|pdf|html)|(?-i:README|LICEN[CS]E)|thumbs\.db|desktop\.ini",
    re.I,
)
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,17}")


@dataclass(frozen=True)
class File:
    path: Path
    partition: Sequence[tuple[str, str]] = ()  # the columns that its folders state, as in year=2024/


def find_files(source: Source, but: Source | None = None) -> list[File]:
    """In the order given; in a folder or for a pattern by name, with part.2 before part.10.

    The files of `but` are left out unless they are all, so the test rows may lie among the training rows.
    """
    files = []
    for path in Paths.of(source):
        matches = list(map(Path, glob.glob(str(path), recursive=True))) if is_pattern(path) else []
        for match in sorted(matches, key=_natural_order) or [path]:
            files += _files_in(match) if match.is_dir() else [File(match)]
    apart = {os.path.realpath(file.path) for file in find_files(but)} if but else set()
    return [file for file in files if os.path.realpath(file.path) not in apart] or files


def _files_in(folder: Path) -> list[File]:
    tables, others = tables_among(sorted(_names_below(folder), key=_natural_order))
    require(tables, f"{folder}: it is a folder with no table in it")
    if others:
        warn(f"{folder}: left out {listed(others)}, in no format that qednet reads")
    return [
        File(folder / name, [_key_and_value(p) for p in name.parts[:-1] if "=" in p[1:]]) for name in tables
    ]


def _names_below(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise QedError(f"cannot read {error.filename}: {error.strerror}")

    seen = set()  # a link may lead back to a folder, whose rows must not count twice
    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        is_design = {"manifest.json", "rtl"} <= {*files, *folders}  # as `qed build .` leaves among the data
        if is_design or os.path.realpath(parent) in seen:
            folders.clear()
            continue
        seen.add(os.path.realpath(parent))
        if not folders and not files and Path(parent) != folder:
            warn(f"{parent}: it is an empty folder, and gives no rows")
        folders[:] = sorted(name for name in folders if not _NO_DATA.fullmatch(name))
        yield from (Path(parent, name).relative_to(folder) for name in files)


def tables_among(names: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """Of the files in a folder or an archive, those to read, and those that a user may miss."""
    names = [name for name in names if not any(map(_NO_DATA.fullmatch, name.parts))]
    formats = {name: split_name(name)[1] for name in names}
    tables = [name for name, format in formats.items() if format and format.reader]
    tables = tables or [name for name, format in formats.items() if format is None] or names
    return tables, sorted(set(names) - set(tables))


def _natural_order(name: Path) -> list[tuple[str, str]]:
    return [(re.sub("[0-9]+", lambda digits: digits[0].zfill(32), part), part) for part in name.parts]


def _key_and_value(part: str) -> tuple[str, str]:
    key, value = part.split("=", 1)
    return tidy_text(unquote(key)), "" if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)


def part_of_name(path: Path, pattern: str, flag: str) -> str:
    """What stands in the place of {} at the end of a path, with or without its extension."""
    pattern = {"file": "{}", "folder": "{}/*"}.get(pattern, pattern)
    pieces = {"{}": "([^/]+?)", "*": "[^/]*"}
    expression = "".join(pieces.get(piece, re.escape(piece)) for piece in re.split(r"(\{\}|\*)", pattern))
    whole = Path(os.path.abspath(path))
    for name in (split_name(whole)[0], whole.name):
        found = re.search(f"/{expression}$", f"{whole.parent.as_posix()}/{name}")
        if found and (part := tidy_text(found[1])):
            return part
    raise QedError(f"its name does not fit {flag} {quoted(pattern)}")


def typed_names(labels: list[str]) -> np.ndarray:
    """Numbers, if all are plain whole numbers."""
    return np.array(list(map(int, labels)) if all(map(_WHOLE.fullmatch, labels)) else labels)
