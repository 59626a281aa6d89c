"""What qednet raises when the fault is in its input and not in itself."""

import warnings
from collections.abc import Callable, Sequence


class QedError(ValueError):
    """A mistake that the user can mend. The message names the cause and the remedy."""


class CheckFailed(QedError):
    """A design failed a simulation, a proof or its clock. `result` is what the check found."""

    def __init__(self, lines: str | list[str], result: object = None) -> None:
        super().__init__(lines if isinstance(lines, str) else "\n".join(lines))
        self.result = result


class QedWarning(UserWarning):
    """Something that the user should know, though the work goes on."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise QedError(message)


def warn(message: str) -> None:
    warnings.warn(message, QedWarning, stacklevel=2)


def quoted(text: object) -> str:
    """A user's text, made short and safe for a message."""
    text = str(text)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(texts: Sequence[object], show: Callable[[object], str] = quoted) -> str:
    more = f" and {len(texts) - 8:,} more" if len(texts) > 8 else ""
    return ", ".join(map(show, texts[:8])) + more


def counted(count: int, noun: str, plural: str = "s") -> str:
    return f"{count:,} {noun}{plural * (count != 1)}"
