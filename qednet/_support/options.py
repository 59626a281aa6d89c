"""Declares an option once: its default, the values that it takes, its flag and its help.

An `Options` checks its values when it is made. An option that belongs to no such set is a lone `Option`.
`cli.options` makes flags of both, and `wording.arg` names them in messages.
"""

import math
from collections.abc import Callable
from dataclasses import Field, dataclass, field, replace
from numbers import Integral, Real
from typing import Any, ClassVar, Literal

from qednet._support.errors import QedError
from qednet._support.wording import SPELLINGS, arg, dashed

# The heading that `--help` puts first, for the few options that most users need.
MAIN = "Main options"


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
    low: float
    high: float = math.inf
    ends: Literal["()", "[)", "[]"] = "()"  # a square bracket allows its end

    @property
    def allowed(self) -> str:  # type: ignore[override]
        start = "above" if self.ends == "()" else "from"
        stop = {"()": "and below", "[)": "to below", "[]": "to"}[self.ends]
        return f"a number {start} {self.low:g}" + f" {stop} {self.high:g}" * (self.high < math.inf)

    def parse(self, text: str) -> float:
        return float(text)

    def plain(self, value: Any) -> float | None:
        number = float(value) if isinstance(value, Real) else math.nan
        is_end = (number == self.low and "[" in self.ends) or (number == self.high and "]" in self.ends)
        return number if is_end or self.low < number < self.high else None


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
class Option:
    name: str
    default: Any
    values: Values
    help: str
    flags: tuple[str, ...] = ()  # as click takes them; by default the name with dashes
    metavar: str | None = None
    heading: str = MAIN  # in `--help`
    argument: str | None = None  # what Python calls it, if not by its name

    def __post_init__(self) -> None:
        object.__setattr__(self, "flags", self.flags or (dashed(self.name),))
        SPELLINGS[self.name] = self.flags[0], self.argument or self.name

    def __str__(self) -> str:
        """A switch that is on by default can only have been given as off."""
        return arg(self.name, False if self.default is True else None)

    def checked(self, value: Any) -> Any:
        """The value in Python's own types."""
        if value is None and self.default is None:
            return None
        if (plain := self.values.plain(value)) is None:
            raise QedError(f"{arg(self.name)} must be {self.values.allowed}, not {value!r}")
        return plain

    def as_field(self, **changes: Any) -> Any:
        """For a second `Options` that takes it."""
        return field(default=self.default, metadata=vars(replace(self, **changes)))


def option(default: Any, values: Values, help: str, *flags: str, **details: str) -> Any:
    """A field of an `Options`. `details` are an `Option`'s `metavar`, `heading` and `argument`."""
    return field(default=default, metadata={"values": values, "help": help, "flags": flags, **details})


@dataclass(frozen=True)
class Options:
    """`class Stream(Options, heading="Streams")` gives that heading to each option that has none."""

    declared: ClassVar[dict[str, Option]] = {}

    def __init_subclass__(cls, heading: str = MAIN) -> None:
        cls.declared = cls.declared | {
            name: Option(**{"name": name, "default": member.default, "heading": heading, **member.metadata})
            for name, member in vars(cls).items()
            if isinstance(member, Field)
        }

    def __post_init__(self) -> None:
        for name, declared in self.declared.items():
            object.__setattr__(self, name, declared.checked(getattr(self, name)))

    def given(self, *names: str) -> list[Option]:
        """Those of these options that are not at their defaults."""
        return [self.declared[name] for name in names if getattr(self, name) != self.declared[name].default]
