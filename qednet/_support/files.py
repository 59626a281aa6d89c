"""Writing output so that a failure or an interruption leaves earlier output whole.

Nothing here asks whose a file is. `ownership` does that.
"""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from qednet._support.errors import QedError, require
from qednet._support.signals import orderly_ending


def write_file(path: str | Path, content: str | bytes) -> None:
    """Replaces one file in a single step."""
    path = Path(path)
    if path.is_char_device() or path.is_fifo():  # such as /dev/stdout, which must not be replaced
        path.write_bytes(as_bytes(content))
    else:
        path = path.resolve()
        write_files(path.parent, {path.name: content})


def write_files(folder: str | Path, files: Mapping[str, str | bytes], remove: Iterable[str] = ()) -> None:
    """Removes and writes all of the files or none. Their names are paths relative to `folder`."""
    folder = Path(folder)
    try:
        for name in files:
            require(
                not (folder / name).is_dir(), f"{folder / name} is a folder. Move it, or write elsewhere."
            )
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with orderly_ending(), _scratch_in(folder) as scratch:
            staged = {folder / name: scratch / str(number) for number, name in enumerate(files)}
            for path, content in zip(staged.values(), files.values(), strict=True):
                path.write_bytes(as_bytes(content))
            _swap_in(
                staged, {folder / name: scratch / f"{number}.gone" for number, name in enumerate(remove)}
            )
    except OSError as error:
        raise QedError(f"cannot write to {folder}: {error.strerror}. Earlier output is as it was.") from None


def as_bytes(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content


@contextmanager
def _scratch_in(folder: Path) -> Iterator[Path]:
    """Not from `tempfile`, whose folders are private: on Windows, a file made in one stays so when moved."""
    scratch = folder / f".qednet-{secrets.token_hex(8)}"
    try:
        scratch.mkdir()
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _swap_in(staged: dict[Path, Path], discarded: dict[Path, Path]) -> None:
    """Moves each discarded file away and each staged one in. Undoes it all on a failure or interruption."""
    backups = {target: path.with_suffix(".old") for target, path in staged.items() if target.exists()}
    for target, backup in backups.items():
        shutil.copy2(target, backup)  # not moved, so that the target exists at every moment
    try:
        # These go first because, where case is ignored, an old name may be that of a new file.
        for target, path in discarded.items():
            os.replace(target, path)
        for target, path in staged.items():
            os.replace(path, target)
    except BaseException:
        for target in (target for target, path in staged.items() if not path.exists()):
            if target in backups:
                os.replace(backups[target], target)
            else:
                target.unlink()
        for target, path in discarded.items():
            if path.exists():
                os.replace(path, target)
        raise
