"""How a message names an option: by its flag on the command line, and by its argument in Python."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager

# By an option's name, its flag and its argument. Each declaration enters its own.
SPELLINGS: dict[str, tuple[str, str]] = {}

# One entry for each command that is running. It is no context variable, since threads would not inherit that.
_commands: list[None] = []


@contextmanager
def command_line() -> Iterator[None]:
    """Within it, messages name flags."""
    _commands.append(None)
    try:
        yield
    finally:
        _commands.pop()


def dashed(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def arg(name: str, value: object = None) -> str:
    """An option as the user would type it: `--bus-width 8` or `bus_width=8`.

    Call it where the message is made. At import it is not yet known who will read it.
    """
    flag, argument = SPELLINGS.get(name, (dashed(name), name))
    if not _commands:
        return argument if value is None else f"{argument}={value!r}"
    if value is None or isinstance(value, bool):
        return flag.split("/")[-1 if value is False else 0]
    return f"{flag} {shlex.quote(str(value))}"


def flag_hint(name: str, value: object = None) -> str:
    """Such as " (--drop id)", to follow a remedy that takes no argument in Python, where it is empty."""
    return f" ({arg(name, value)})" if _commands else ""


def for_numbers() -> str:
    """The remedy for a label that is a number, where classes were expected."""
    return "To predict a number, " + ("give --output-type, such as auto" if _commands else "use QEDRegressor")
