"""What a user may say about a data file."""

from dataclasses import dataclass
from typing import Literal

from qednet.errors import QedError, require

Fill = Literal["median", "mean"] | float | None

DEFAULT_HOLDOUT = 0.2


@dataclass(frozen=True)
class ReadOptions:
    """Columns are given by name, or by number from 1. What is None is found from the file."""

    label: str | None = None
    label_file: str | None = None
    separator: str | None = None  # a space stands for any run of spaces and tabs
    decimal: str | None = None
    encoding: str = "utf-8"
    header: bool | None = None
    skip_lines: tuple[range, ...] | None = None
    sheet: str | None = None
    drop: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    fill: Fill = None

    def __post_init__(self) -> None:
        require(
            self.separator is None or (len(self.separator) == 1 and self.separator not in '"\r\n'),
            f"--separator takes one character, tab or space, not {self.separator!r}",
        )
        try:
            "a".encode(self.encoding)
        except (LookupError, ValueError):
            raise QedError(
                f"--encoding {self.encoding!r} is unknown. Usual ones are utf-8, utf-16 and cp1252."
            ) from None
