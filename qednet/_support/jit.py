"""The one way in which loops are compiled, and kept on disk for the next process.

Numba's own cache watches only a kernel's file, and goes stale when a callee or a constant elsewhere changes.
Here the compiled code is filed under a digest of all that the kernel reaches, taken at its first call.
"""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
from numba.core.caching import FunctionCache, NullCache
from numba.core.ccallback import CFunc

from qednet._support.reach import Reach

_OPTIONS: dict[str, Any] = {"error_model": "numpy"}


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


class _DiskCache(NullCache):
    """Where no folder can be written, each process compiles for itself."""

    def __init__(self, function: Any) -> None:
        self._function = function
        self._entries: dict[Any, tuple[FunctionCache, set[Path]]] = {}

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(RuntimeError, OSError):
            arguments = getattr(signature, "args", signature)
            reach = Reach(self._function, arguments, _OPTIONS, context.codegen().magic_tuple())
            # Numba names its files after the function. With a name for each digest, no two processes ever
            # write different code to one file.
            function = self._function
            namesake = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
            namesake.__qualname__ = f"{function.__name__}.{reach.digest}"
            entry = FunctionCache(namesake)
            self._entries[signature] = entry, reach.files
            return entry.load_overload(signature, context)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if signature in self._entries:
            entry, sources = self._entries.pop(signature)
            with suppress(OSError):
                self._remove_older(Path(entry.cache_path), max(path.stat().st_mtime for path in sources))
            with suppress(OSError):
                entry.save_overload(signature, compiled)

    def _remove_older(self, folder: Path, last_edit: float) -> None:
        module = Path(self._function.__code__.co_filename).stem
        for path in folder.glob(f"{module}.{self._function.__name__}.*.nb[ic]"):
            if path.stat().st_mtime < last_edit:
                path.unlink()
