"""Declares an option once: its default, the values that it takes, its flag and its help.

An `Options` checks its values when it is made. `cli.options.flags_of` gives a command its flags.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any

from qednet._support.errors import QedError


class Values:
    """What an option takes: by default, any text."""

    allowed = "text"

    def parse(self, text: str) -> Any:
        """The value that a flag's text stands for. Raises ValueError if there is none."""
        return text

    def plain(self, value: Any) -> Any:
        """The value in Python's own types, or None if it is not allowed."""
        return value


@dataclass(frozen=True)
class Whole(Values):
    least: int
    most: float = math.inf
    word: str | None = None  # such as "auto", which is taken in place of a number

    @property
    def allowed(self) -> str:  # type: ignore[override]
        span = f"of at least {self.least}" if self.most == math.inf else f"from {self.least} to {self.most}"
        return f"a whole number {span}" + (f", or {self.word}" if self.word else "")

    def parse(self, text: str) -> int | str:
        return text.lower() if text.lower() == self.word else int(text)

    def plain(self, value: Any) -> int | str | None:
        if isinstance(value, Integral) and not isinstance(value, bool):
            return int(value) if self.least <= int(value) <= self.most else None
        return self.word if isinstance(value, str) and value == self.word else None


@dataclass(frozen=True)
class Between(Values):
    above: float
    below: float = math.inf

    @property
    def allowed(self) -> str:  # type: ignore[override]
        return f"a number above {self.above:g}" + f" and below {self.below:g}" * (self.below < math.inf)

    def parse(self, text: str) -> float:
        return float(text)

    def plain(self, value: Any) -> float | None:
        return float(value) if isinstance(value, Real) and self.above < float(value) < self.below else None


class Choice(Values):
    def __init__(self, *words: str) -> None:
        self.words, self.allowed = words, " or ".join(words)

    def plain(self, value: Any) -> str | None:
        return str(value) if value in self.words else None


class Switch(Values):
    """A flag without a value."""

    allowed = "True or False"

    def plain(self, value: Any) -> bool | None:
        return bool(value) if value in (True, False) else None


class Several(Values):
    """Texts, from a flag that may be repeated."""


class Parsed(Values):
    """A value with a notation of its own. Whatever uses it checks it, since that takes the data."""

    def __init__(self, parse: Callable[[str], Any], allowed: str) -> None:
        self._parse, self.allowed = parse, allowed

    def parse(self, text: str) -> Any:
        return self._parse(text)


@dataclass(frozen=True)
class Declaration:
    name: str
    default: Any
    values: Values
    help: str
    flags: tuple[str, ...]  # as click takes them
    metavar: str | None

    def __str__(self) -> str:
        """How a message names the option, to Python's callers and the command line's alike."""
        return f"{self.name} ({self.flags[0]})"


def checked(name: str, values: Values, value: Any) -> Any:
    """An argument that is no field of an `Options`, in Python's own types. It may be None."""
    return None if value is None else _plain(name, values, value)


def _plain(name: object, values: Values, value: Any) -> Any:
    if (plain := values.plain(value)) is None:
        raise QedError(f"{name} must be {values.allowed}, not {value!r}")
    return plain


def option(default: Any, values: Values, help: str, *flags: str, metavar: str | None = None) -> Any:
    """A field of an `Options`. Its flag is its name with dashes, unless others are given."""
    return field(
        default=default, metadata={"values": values, "help": help, "flags": flags, "metavar": metavar}
    )


@dataclass(frozen=True)
class Options:
    @classmethod
    def declared(cls) -> dict[str, Declaration]:
        def flags(name: str, given: tuple[str, ...]) -> tuple[str, ...]:
            return given or (f"--{name.replace('_', '-')}",)

        return {
            f.name: Declaration(
                f.name, f.default, **{**f.metadata, "flags": flags(f.name, f.metadata["flags"])}
            )
            for f in fields(cls)
            if f.metadata
        }

    def __post_init__(self) -> None:
        for name, declared in self.declared().items():
            value = getattr(self, name)
            if value is None and declared.default is None:
                continue
            object.__setattr__(self, name, _plain(declared, declared.values, value))

    def given(self, *names: str) -> list[Declaration]:
        """Those of these options that are not at their defaults."""
        declared = self.declared()
        return [declared[name] for name in names if getattr(self, name) != declared[name].default]
