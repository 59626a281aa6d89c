"""A digest of all that a kernel is compiled from."""

import dis
import hashlib
import sys
from collections.abc import Iterator
from enum import Enum
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.typing.templates import builtin_registry

# Their code is taken to change only with their versions.
_LIBRARIES = {"numba", "numpy", "llvmlite", *sys.stdlib_module_names}


class Reach:
    """A digest of some values, of all that their code names in turn, and of the files that hold that code."""

    def __init__(self, *values: Any) -> None:
        self.files: set[Path] = set()
        self._hash = hashlib.sha256()
        self._seen: dict[int, Any] = {}
        self._add((np.__version__, *values))
        for path in sorted(self.files):
            self._hash.update(path.read_bytes())
        self.digest = self._hash.hexdigest()[:16]

    def _add(self, value: Any) -> None:
        self._hash.update(type(value).__name__.encode())
        for part in self._parts(value):
            if isinstance(part, str):
                self._hash.update(repr(part).encode())
            else:
                self._add(part)

    def _parts(self, value: Any) -> list[Any]:
        match value:
            case np.ndarray():
                return [str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
            case Enum():
                return [value.value]
            case tuple() | list():
                return [len(value), *value, *getattr(value, "_fields", ())]
            case dict():
                return list(value.items())
            case set() | frozenset():
                return sorted(map(repr, value))
            case CodeType():  # as it was imported, since its file may have been edited since
                return [value.co_code, value.co_names, value.co_consts]
            case None | int() | float() | complex() | bytes() | np.generic() | np.dtype() | range():
                return [repr(value)]
        if id(value) in self._seen:
            return [list(self._seen).index(id(value))]
        self._seen[id(value)] = value
        match value:
            case ModuleType():
                return [value.__name__]
            case FunctionType() | type() if value.__module__.partition(".")[0] in _LIBRARIES:
                return [value.__module__, value.__qualname__]
            case FunctionType():
                self.files.add(Path(value.__code__.co_filename))
                cells = [cell.cell_contents for cell in value.__closure__ or ()]
                return [value.__code__, value.__defaults__, *cells, *_named_by(value), *_overloads_of(value)]
            case type():
                self.files.add(Path(sys.modules[value.__module__].__file__ or __file__))
                members = [member for name, member in vars(value).items() if _is_plain_member(name, member)]
                return [*getattr(value, "_fields", ()), *members, *value.__bases__]
            case numba.types.Type():
                return [
                    str(value),
                    type(value),
                    getattr(value, "instance_class", None),
                    getattr(value, "types", ()),
                ]
        if hasattr(value, "__wrapped__"):  # a kernel, a helper or an intrinsic
            return [value.__wrapped__, getattr(value, "targetoptions", None)]
        text = repr(value)
        return [type(value), getattr(value, "__dict__", None) if " at 0x" in text else text]


def _is_plain_member(name: str, member: Any) -> bool:
    is_written = isinstance(member, FunctionType) and not member.__code__.co_filename.startswith("<")
    return is_written or not (name.startswith("_") or hasattr(member, "__get__"))


def _named_by(function: FunctionType) -> Iterator[Any]:
    """The globals that a function reads. For `module.name`, it is the value of that name."""
    for first, *attributes in _dotted_names(function.__code__):
        value = function.__globals__.get(first)
        for attribute in attributes:
            if isinstance(value, ModuleType):
                value = getattr(value, attribute, None)
        yield value


@cache
def _dotted_names(code: CodeType) -> list[list[str]]:
    names: list[list[str]] = []
    dotted: list[str] = []
    for instruction in dis.get_instructions(code):
        if instruction.opname == "LOAD_GLOBAL":
            names.append(dotted := [instruction.argval])
        elif instruction.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            dotted.append(instruction.argval)
        elif instruction.opname != "EXTENDED_ARG":
            dotted = []
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return names + [name for constant in inner for name in _dotted_names(constant)]


def _overloads_of(function: FunctionType) -> list[Any]:
    """What `numba.extending.overload` compiles in its place."""
    kinds = [kind for key, kind in builtin_registry.globals if key is function]
    return [getattr(template, "_overload_func", None) for kind in kinds for template in kind.templates]
