"""Which files qednet wrote. Only those may be replaced or removed.

A name proves nothing, so a file is known by its content: by the digest that its folder's record holds, or
else by a mark that its kind of file carries.
"""

import hashlib
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from qednet._support.errors import QedError
from qednet._support.files import as_bytes
from qednet._support.wording import flag_hint

# The key under which a folder's record, such as manifest.json, holds the digest of each file.
DIGESTS = "sha256"


@dataclass(frozen=True)
class Ownership:
    """Of the files in one folder, which are named by their relative paths."""

    folder: Path
    is_marked: Callable[[str, bytes], bool]  # given a file's name and content
    recorded: Mapping[str, str] = field(default_factory=dict)
    remedy: str = field(default_factory=lambda: f"give another folder{flag_hint('folder')}")

    def is_ours(self, name: str) -> bool:
        path = self.folder / name
        if path.is_symlink() or not path.is_file():
            return False
        content = path.read_bytes()
        return self._digest_of(name) == digest(content) or self.is_marked(name, content)

    def is_free(self, name: str) -> bool:
        return not os.path.lexists(self.folder / name) or self.is_ours(name)

    def require_free(self, names: Iterable[str]) -> None:
        if taken := [name for name in names if not self.is_free(name)]:
            cause = "has changed since qednet wrote it" if self._digest_of(taken[0]) else "is not from qednet"
            others = f" So would {', '.join(taken[1:])}." if taken[1:] else ""
            raise QedError(
                f"{self.folder / taken[0]} {cause}, and would be overwritten.{others} "
                f"Move {'them' if others else 'it'} away, or {self.remedy}."
            )

    def to_write(self, files: Mapping[str, str | bytes]) -> dict[str, str | bytes]:
        """The files, less any of someone else's that already has its content. Any other such is an error."""
        others = {name for name in files if not self.is_free(name)}
        self.require_free(name for name in files if name in others and not self._holds(name, files[name]))
        return {name: content for name, content in files.items() if name not in others}

    def _holds(self, name: str, content: str | bytes) -> bool:
        return (self.folder / name).is_file() and digest((self.folder / name).read_bytes()) == digest(content)

    def _digest_of(self, name: str) -> str | None:
        # Where case is ignored, a new name may be that of an earlier file.
        alike = (value for known, value in self.recorded.items() if known.lower() == name.lower())
        return self.recorded.get(name) or next(alike, None)


def digest(content: str | bytes) -> str:
    """Line ends do not count, since Git changes them in a checkout on Windows."""
    return hashlib.sha256(as_bytes(content).replace(b"\r\n", b"\n")).hexdigest()


def digests(files: Mapping[str, str | bytes]) -> dict[str, str]:
    return {name: digest(files[name]) for name in sorted(files)}


def opens_with(content: bytes, opening: bytes) -> bool:
    """Whether JSON opens so, but for white space, or was cut short within that opening."""
    return opening.startswith(b"".join(content[:256].split())[: len(opening)])


def is_model_file(content: bytes) -> bool:
    """Whole or damaged."""
    return opens_with(content, b'{"format":"qednet-model"')
