"""A design's folder on disk."""

import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import msgspec

from qednet._support.errors import QedError, require, warn
from qednet._support.files import write_files
from qednet._support.ownership import DIGESTS, Ownership, digests, is_model_file, opens_with
from qednet._support.wording import flag_hint
from qednet.backends.hdl.names import legal_name
from qednet.backends.hdl.options import HardwareOptions
from qednet.backends.hdl.ports import Ports
from qednet.model.storage import loads, read_model

MANIFEST, MODEL, REPORT = "manifest.json", "model.json", "report.html"


class _Manifest(msgspec.Struct):
    """The keys that qednet reads back."""

    options: HardwareOptions
    digest: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{64}\Z")] | None = None


class _Contents(msgspec.Struct):
    """What a manifest says of its folder. The first two keys only tell it from another program's."""

    top: str
    input_width: int
    recorded: dict[str, str] = msgspec.field(name=DIGESTS)
    build_folder: bool = False


def check_folder(folder: Path, names: Iterable[str]) -> None:
    """Refuses, before any long work, a folder that cannot take a design with these among its files."""
    _require_writable(folder)
    names, earlier = list(names), _read_contents(folder)
    if earlier is None and _has_damaged_manifest(folder):
        return  # only the new files can tell, by being the same
    if earlier and any(name.startswith("rtl/") and name in earlier.recorded for name in names):
        # A design of the same name writes its cells and its bench again.
        names += [name for name in earlier.recorded if name.startswith(("rtl/", "sim/"))]
    _ownership(folder, earlier).require_free(dict.fromkeys(names))


def write_design(folder: Path, files: Mapping[str, str | bytes], build_folder: bool = False) -> None:
    """Replaces the design in a folder, and no file of anyone else's.

    `files` holds the manifest, and may hold any others. Each is recorded in the manifest, and goes with the
    next design, so that the folder never describes two models. A build folder stays one when its model is
    exported in place.
    """
    _require_writable(folder)
    earlier = _read_contents(folder)
    ownership = _ownership(folder, earlier)
    files = dict(files)
    manifest = json.loads(files.pop(MANIFEST))
    if _holds_model(folder, files.get(MODEL)):
        if not ownership.is_ours(MODEL):  # the source of an export, however it is laid out
            files[MODEL] = (folder / MODEL).read_bytes()
        if earlier and REPORT not in files and ownership.is_ours(REPORT) and _has_options(folder, manifest):
            files[REPORT] = (folder / REPORT).read_bytes()
    written = ownership.to_write(files)
    ownership.require_free([MANIFEST])
    record = {"build_folder": build_folder, DIGESTS: digests(files)}
    # The manifest goes last, so that it never speaks for a file that is not there yet.
    written[MANIFEST] = json.dumps(manifest | record, indent=2) + "\n"

    left = [
        name for name in (earlier.recorded if earlier else ()) if name not in files and _is_in(folder, name)
    ]
    stale = [name for name in left if name != MANIFEST and ownership.is_ours(name)]
    write_files(folder, written, remove=stale)
    if REPORT in stale:
        warn(f"removed {folder / REPORT}, which was of the earlier design")
    for name in (name for name in left if name not in (*stale, REPORT)):
        warn(f"{folder / name} is no part of the new design, but is kept because someone changed it")


def is_export(folder: Path) -> bool:
    """Whether it holds an export and was never a build's, so that it is there to be handed on."""
    contents = _read_contents(folder)
    if contents is None or contents.build_folder or REPORT in contents.recorded:
        return False
    return any(name.endswith(".core") for name in contents.recorded)


def _require_writable(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    require(nearest.is_dir(), f"{nearest} is a file. Give a folder{flag_hint('folder')}.")
    require(
        os.access(nearest, os.W_OK), f"{nearest} is not writable. Give another folder{flag_hint('folder')}."
    )


def _ownership(folder: Path, earlier: _Contents | None) -> Ownership:
    is_design = earlier is not None or _has_damaged_manifest(folder)

    def is_marked(name: str, content: bytes) -> bool:
        # Outside a design, a model is one that someone saved to keep.
        return is_design and (name == MANIFEST or (name == MODEL and is_model_file(content)))

    return Ownership(folder, is_marked, earlier.recorded if earlier else {})


def _read_contents(folder: Path) -> _Contents | None:
    with suppress(OSError, msgspec.DecodeError, ValueError):
        return msgspec.json.decode((folder / MANIFEST).read_text(encoding="utf-8-sig"), type=_Contents)
    return None


def _has_damaged_manifest(folder: Path) -> bool:
    """Whether one that was cut short lies beside a model."""
    with suppress(OSError, QedError):
        text = (folder / MANIFEST).read_bytes()
        return (
            opens_with(text, b'{"top":') and text.count(b"{") > text.count(b"}") and bool(read_model(folder))
        )
    return False


def _holds_model(folder: Path, text: str | bytes | None) -> bool:
    with suppress(QedError):
        return text is not None and read_model(folder / MODEL) == loads(text)
    return False


def _has_options(folder: Path, manifest: dict) -> bool:
    with suppress(QedError):
        return read_options(folder) == msgspec.convert(manifest, _Manifest).options
    return False


def _is_in(folder: Path, name: str) -> bool:
    return (folder / name).is_file() and (folder / name).parent.resolve().is_relative_to(folder.resolve())


def read_options(folder: Path) -> HardwareOptions:
    return _read_manifest(folder).options


def read_ports(folder: Path) -> Ports:
    manifest = _read_manifest(folder)
    return Ports(read_model(folder / MODEL), manifest.options, manifest.digest)


def design_name(model_path: Path, has_optional_port: bool, language: str, is_reloadable: bool) -> str:
    """The name that a saved model was built under, or else its file's, made legal in this language."""
    name = model_path.stem
    if model_path.is_dir() or model_path.name == MODEL:
        with suppress(QedError):
            name = read_options(model_path if model_path.is_dir() else model_path.parent).name
    return legal_name(name, has_optional_port, language, is_reloadable)


def _read_manifest(folder: Path) -> _Manifest:
    path = folder / MANIFEST
    try:
        return msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=_Manifest)
    except OSError as error:
        cause = error.strerror
    except (msgspec.DecodeError, ValueError) as error:
        cause = str(error)
    raise QedError(f"cannot read {path}: {cause}. Give a folder that `qed build` or `qed export` wrote.")
