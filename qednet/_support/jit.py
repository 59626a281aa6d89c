"""The one way in which loops are compiled, and kept on disk for the next process.

Numba's own cache watches only a kernel's file, and goes stale when a callee or a constant elsewhere changes.
Here the compiled code is filed under a digest of that file and of all that it imports from its package.
"""

import hashlib
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache, NullCache
from numba.core.ccallback import CFunc

_OPTIONS: dict[str, Any] = {"error_model": "numpy"}
_IMPORT = re.compile(r"^from (\S+) import (\([^)]*\)|.*)", re.MULTILINE)


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compiles on first call, and runs without the GIL."""
    compiled = numba.njit(function, nogil=True, **_OPTIONS, **options)
    compiled._cache = _DiskCache(function)  # type: ignore[attr-defined]
    return compiled


def borrowing_kernel(function: Callable[..., Any]) -> Any:
    """A kernel that can make no array, and so counts no references. Counting costs more than a short loop."""
    return kernel(function, _nrt=False)


def helper(function: Callable[..., Any]) -> Any:
    """A part of a kernel. It is inlined before typing, which spares a round of code generation."""
    return numba.njit(function, inline="always")


def callback(function: Callable[..., Any], signature: Any) -> CFunc:
    """Compiles at once, to a C function that kernels can call by its `address`."""
    compiled = CFunc(function, (signature.args, signature.return_type), {}, dict(_OPTIONS))
    compiled._cache = _DiskCache(function)  # type: ignore[attr-defined]
    compiled.compile()
    return compiled


@cache
def _text(module: ModuleType) -> str:
    return Path(module.__file__ or "").read_text("utf-8")


@cache
def _imported_by(first: ModuleType) -> list[ModuleType]:
    """The module, and those of its package that it takes names from, directly or not."""
    package, modules = first.__name__.partition(".")[0], [first]
    for module in modules:
        for origin, names in _IMPORT.findall(_text(module)):
            for name in re.findall(r"\w+", names) if origin.partition(".")[0] == package else ():
                other = sys.modules.get(f"{origin}.{name}") or sys.modules[origin]
                if other not in modules:
                    modules.append(other)
    return modules


def _spelled(kind: Any) -> tuple[Any, ...]:
    """An argument's type. The name of a named tuple's leaves out its fields."""
    return str(kind), getattr(kind, "fields", None), *map(_spelled, getattr(kind, "types", ()))


class _DiskCache(NullCache):
    """Where no folder can be written, each process compiles for itself."""

    def __init__(self, function: Any) -> None:
        self._function = function
        # Read now, as they were imported, since they may be edited before the first call.
        modules = _imported_by(sys.modules[function.__module__])
        self._sources = {Path(m.__file__ or ""): _text(m) for m in modules}
        self._entries: dict[Any, FunctionCache] = {}

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(RuntimeError, OSError):
            arguments = [_spelled(kind) for kind in getattr(signature, "args", signature)]
            build = arguments, _OPTIONS, np.__version__, context.codegen().magic_tuple()
            digest = hashlib.sha256("\0".join([repr(build), *self._sources.values()]).encode()).hexdigest()
            # Numba names its files after the function. With a name for each digest, no two processes ever
            # write different code to one file.
            function = self._function
            namesake = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
            namesake.__qualname__ = f"{function.__name__}.{digest[:16]}"
            entry = self._entries[signature] = FunctionCache(namesake)
            return entry.load_overload(signature, context)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if entry := self._entries.pop(signature, None):
            with suppress(OSError):
                self._remove_older(Path(entry.cache_path), max(p.stat().st_mtime for p in self._sources))
            with suppress(OSError):
                entry.save_overload(signature, compiled)

    def _remove_older(self, folder: Path, last_edit: float) -> None:
        module = Path(self._function.__code__.co_filename).stem
        for path in folder.glob(f"{module}.{self._function.__name__}.*.nb[ic]"):
            if path.stat().st_mtime < last_edit:
                path.unlink()
