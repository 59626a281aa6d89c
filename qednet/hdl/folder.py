"""A design's folder on disk."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from qednet.errors import QedError, require
from qednet.files import write_files
from qednet.hdl.names import legal_name
from qednet.hdl.options import HardwareOptions
from qednet.hdl.ports import Ports
from qednet.model.storage import read_model

# What a design's folder may hold besides the files that its manifest lists.
_UNLISTED = ("manifest.json", "model.json", "report.html")


class _Manifest(msgspec.Struct):
    """The keys that qednet reads back."""

    options: HardwareOptions
    files: list[str]


def check_folder(folder: Path, names: Iterable[str]) -> None:
    """Refuses a folder that cannot take these files, or in which they would replace someone else's."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    require(nearest.is_dir(), f"{nearest} is a file. Give a folder with -o.")
    require(os.access(nearest, os.W_OK), f"{nearest} is not writable. Give another folder with -o.")
    if others := _not_ours(folder, [name for name in names if (folder / name).exists()]):
        raise QedError(
            f"{folder / others[0]} is not from qednet, and would be overwritten. Give another folder with -o."
        )


def _not_ours(folder: Path, names: list[str]) -> list[str]:
    with suppress(QedError):
        # Where case is ignored, a new name may be that of an earlier file.
        ours = {name.lower() for name in (*_read_manifest(folder).files, *_UNLISTED)}
        return [name for name in names if name.lower() not in ours]
    with suppress(QedError):
        read_model(folder)  # which marks an earlier design, though its manifest is damaged
        return []
    return names


def write_design(folder: Path, files: Mapping[str, str | bytes]) -> None:
    """Writes the files, and removes those of an earlier design there, so that rtl/*.v is one design."""
    check_folder(folder, files)
    earlier: list[str] = []
    with suppress(QedError):
        earlier = _read_manifest(folder).files
    write_files(folder, files)
    written = [folder / name for name in files]
    for path in (folder / name for name in earlier if name not in files):
        inside = path.parent.resolve().is_relative_to(folder.resolve())
        # Where case is ignored, the old name may be that of a new file.
        if inside and path.is_file() and not any(map(path.samefile, written)):
            path.unlink()


def read_options(folder: Path) -> HardwareOptions:
    return _read_manifest(folder).options


def read_ports(folder: Path) -> Ports:
    options = read_options(folder)
    return Ports(read_model(folder / "model.json"), options)


def design_name(model_path: Path) -> str:
    """The name that a saved model was built under, or else one made from its file's."""
    if model_path.is_dir() or model_path.name == "model.json":
        with suppress(QedError):
            return read_options(model_path if model_path.is_dir() else model_path.parent).name
    return legal_name(model_path.stem)


def read_rtl(folder: Path) -> dict[str, bytes]:
    """The Verilog as it now stands, edits and all, by relative path."""
    paths = sorted((folder / "rtl").glob("[!.]*.v"))
    require(paths, f"{folder / 'rtl'} holds no Verilog. Write it again with `qed export`.")
    for path in paths:
        # These names go into the tools' scripts.
        require(
            re.fullmatch(r"[\w.-]+", path.name),
            f"{path} has a name that the tools cannot take. Remove it, or use only letters, digits and _.",
        )
    return {f"rtl/{path.name}": path.read_bytes() for path in paths}


def _read_manifest(folder: Path) -> _Manifest:
    path = folder / "manifest.json"
    try:
        return msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=_Manifest)
    except OSError as error:
        cause = error.strerror
    except (msgspec.DecodeError, ValueError) as error:
        cause = str(error)
    raise QedError(f"cannot read {path}: {cause}. Give a folder that `qed build` or `qed export` wrote.")
