"""Compiles the kernels, and keeps them on disk where it can."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

# Inlined before typing, which spares a round of code generation for each helper.
helper: Callable[[Callable], Any] = numba.njit(inline="always")

_KERNEL_SOURCES = ("layout.py", "vectors.py", "planes.py", "reals.py", "encode_kernel.py", "interpreter.py")


def compile_kernel(decorator: Callable, function: Callable, signature: Any, **options: Any) -> Any:
    """Applies `numba.njit` or `numba.cfunc`."""
    # Numba notices a change only in the kernel's own file, but it names the cache after the function.
    sources = b"".join(Path(__file__).with_name(name).read_bytes() for name in _KERNEL_SOURCES)
    function.__qualname__ = f"{function.__name__}_{hashlib.sha256(sources).hexdigest()[:12]}"
    try:
        return decorator(signature, cache=True, error_model="numpy", **options)(function)
    except (RuntimeError, OSError):  # no cache folder can be written
        return decorator(signature, error_model="numpy", **options)(function)
