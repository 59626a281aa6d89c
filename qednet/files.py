"""Writing output so that a failure or an interruption leaves earlier output whole."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from qednet.errors import QedError, require


def write_file(path: str | Path, content: str | bytes) -> None:
    """Replaces one file in a single step."""
    path = Path(path)
    if path.is_char_device() or path.is_fifo():  # such as /dev/stdout, which must not be replaced
        path.write_bytes(_as_bytes(content))
    else:
        path = path.resolve()
        write_files(path.parent, {path.name: content})


def write_files(folder: str | Path, files: Mapping[str, str | bytes]) -> None:
    """Writes all of the files or none. Their names are paths relative to `folder`."""
    folder = Path(folder)
    try:
        for name in files:
            require(
                not (folder / name).is_dir(), f"{folder / name} is a folder. Move it, or write elsewhere."
            )
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".qednet-", dir=folder) as scratch:
            staged = {folder / name: Path(scratch, str(number)) for number, name in enumerate(files)}
            for path, content in zip(staged.values(), files.values(), strict=True):
                path.write_bytes(_as_bytes(content))
            _swap_in(staged)
    except OSError as error:
        raise QedError(f"cannot write to {folder}: {error.strerror}. Earlier output is as it was.") from None


def _swap_in(staged: dict[Path, Path]) -> None:
    """Moves each staged file onto its target, and undoes it all if one move fails or is interrupted."""
    backups = {target: path.with_suffix(".old") for target, path in staged.items() if target.exists()}
    for target, backup in backups.items():
        shutil.copy2(target, backup)  # not moved, so that the target exists at every moment
    try:
        for target, path in staged.items():
            os.replace(path, target)
    except BaseException:
        for target in (target for target, path in staged.items() if not path.exists()):
            if target in backups:
                os.replace(backups[target], target)
            else:
                target.unlink()
        raise


def _as_bytes(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content
