"""What a check saw in the rows."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    seen: str
    remedy: str
    strong: bool  # whether it voids a guarantee that assumes independent rows
    of_copies: bool = False
    column: str | None = None
