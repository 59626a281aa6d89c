"""Zip archives: those that hold a table, and those that .npz and .xlsx files are."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePath, PurePosixPath
from tempfile import TemporaryDirectory
from zipfile import ZIP_STORED, ZipFile

from qednet import limits
from qednet.errors import require
from qednet.tables.formats import ZIP, format_of
from qednet.tables.matching import find_one
from qednet.tables.paths import tables_among
from qednet.tables.request import Request
from qednet.tables.table import Table, listed, quoted


def check_unpacked_size(archive: ZipFile, limit: int, remedy: str) -> None:
    """zipfile never unpacks more than a member declares, so the declared sizes are the ones to bound."""
    size = sum(member.file_size for member in archive.infolist() if member.compress_type != ZIP_STORED)
    require(
        size <= limit, f"it unpacks to {size / 2**30:,.1f} GiB, and the limit is {limit >> 30} GiB. {remedy}"
    )


def read_zip(path: Path, request: Request) -> Iterator[Table]:
    """Unpacks the table to a temporary file, since most readers need to seek."""
    with ZipFile(path) as archive, TemporaryDirectory() as folder:
        check_unpacked_size(archive, limits.MAX_UNPACKED_NPZ_BYTES, "Unpack it first.")
        members = {PurePosixPath(name): name for name in archive.namelist() if not name.endswith("/")}
        tables, others = tables_among(list(members))
        name = PurePosixPath(_choose_member(list(members), tables, request.options.table))
        others = [other for other in (*tables, *others) if other != name]
        note = f"the member {quoted(name)}" + f", and not {listed(others)}" * bool(others)
        require(not archive.getinfo(members[name]).flag_bits & 1, "it needs a password. Unpack it first.")
        copy = Path(folder, "table" + "".join(s for s in name.suffixes[-2:] if s[1:].isalnum()))
        with archive.open(members[name]) as packed, copy.open("wb") as file:
            shutil.copyfileobj(packed, file)
        format = format_of(copy, may_be_libsvm=request.options.separator is None)
        require(format is not ZIP, f"it holds another archive, {quoted(name)}. Unpack it first.")
        inner = replace(request, options=replace(request.options, table=None), files=(copy,))
        for table in format.read(copy, inner):
            yield replace(table, notes=(note, *table.notes))


def _choose_member(names: list[PurePosixPath], tables: list[PurePath], wanted: str | None) -> PurePath:
    if wanted is not None:
        is_bare = "/" not in wanted and sum(name.name == wanted for name in names) == 1
        spellings = [name.name if is_bare else str(name) for name in names]
        return names[find_one(spellings, wanted, "--table", "member")]
    require(tables, "it holds no table")
    require(
        len(tables) == 1,
        f"it holds {len(tables):,} files ({listed(tables)}). Choose one with --table, or unpack it and give "
        "the folder.",
    )
    return tables[0]
