"""How a column reaches the chip."""

import re

from qednet._support import limits
from qednet._support.errors import QedError, require
from qednet.model.part import Part


class SampleType(Part, frozen=True):
    """A value arrives as the whole number floor(value * 2**point), saturated to `width` bits."""

    width: int
    signed: bool = False  # two's complement
    point: int = 0  # bits after the binary point

    def __post_init__(self) -> None:
        require(1 <= self.width <= limits.MAX_RAW_WIDTH, f"a sample has 1 to {limits.MAX_RAW_WIDTH} bits")
        require(0 <= self.point <= limits.MAX_POINT, f"a sample has at most {limits.MAX_POINT} fraction bits")

    @classmethod
    def named(cls, name: str) -> "SampleType":
        if not (found := re.fullmatch(r"([us])([0-9]{1,3})(?:\.([0-9]{1,3}))?", name.strip().lower())):
            raise QedError(
                f"{name!r} is not an input type. Give one such as u8 (unsigned), s12 (two's complement) or "
                "s16.10 (16 bits, 10 of them after the point), or auto."
            )
        return cls(int(found[2]), found[1] == "s", int(found[3] or 0))

    def __str__(self) -> str:
        return f"{'us'[self.signed]}{self.width}" + f".{self.point}" * (self.point > 0)

    @property
    def lowest(self) -> int:
        return -(1 << (self.width - 1)) if self.signed else 0

    @property
    def highest(self) -> int:
        return self.lowest + (1 << self.width) - 1

    def clip(self, sample: int) -> int:
        return min(max(sample, self.lowest), self.highest)


class CodeType(SampleType, frozen=True):
    """In training, a value that is a code already. A net may read only its top bits."""
