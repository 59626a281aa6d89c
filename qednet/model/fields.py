"""The encoder: how a row's numbers become the codes that the Q-layer reads."""

from qednet._support import limits
from qednet._support.errors import require
from qednet.model.part import Part
from qednet.model.samples import SampleType


class Field(Part, frozen=True):
    """One code: clip(floor(value * 2**shift) - offset, 0, 2**bits - 1).

    With `minus`, which needs input types, that column is scaled and floored likewise, and subtracted before
    the offset. With `mantissa` it is a logarithm: the floored value is clipped to `level_bits`, and coded
    like a float, as its exponent and then that many bits from below its leading one.
    """

    column: int  # in the numeric rows
    bits: int
    shift: int
    offset: int
    minus: int | None = None
    mantissa: int | None = None

    def __post_init__(self) -> None:
        require(min(self.columns) >= 0, "a field's column is negative")
        require(1 <= self.bits <= limits.MAX_INPUT_BITS, f"a field has 1 to {limits.MAX_INPUT_BITS} bits")
        require(abs(self.shift) <= limits.MAX_SHIFT, f"a field's shift is beyond {limits.MAX_SHIFT}")
        require(abs(self.offset) <= limits.MAX_OFFSET, "a field's offset is beyond 2^62")
        require(self.minus != self.column, "a field subtracts its own column")
        if self.mantissa is not None:
            require(self.minus is None and self.offset == 0, "a logarithm has no offset and no difference")
            require(0 <= self.mantissa < self.bits, "a logarithm's mantissa does not fit its bits")

    @property
    def max_code(self) -> int:
        return (1 << self.bits) - 1

    @property
    def level_bits(self) -> int:
        """The width of the level: the clipped value, which is the code or which a logarithm reads."""
        if self.mantissa is None:
            return self.bits
        return min(limits.MAX_LEVEL_BITS, (self.max_code >> self.mantissa) + self.mantissa)

    @property
    def max_level(self) -> int:
        return (1 << self.level_bits) - 1

    @property
    def columns(self) -> tuple[int, ...]:
        return (self.column,) if self.minus is None else (self.column, self.minus)

    @property
    def is_plain(self) -> bool:
        return self.minus is None and self.mantissa is None

    def levels(self, types: tuple[SampleType, ...]) -> range:
        """All that the floored value, or the difference, can be."""
        (low, high), *minus = (
            [end >> types[column].point - self.shift for end in (types[column].lowest, types[column].highest)]
            for column in self.columns
        )
        return range(low - minus[0][1], high - minus[0][0] + 1) if minus else range(low, high + 1)

    def check_against(self, types: tuple[SampleType, ...]) -> None:
        """Refuses a field that does not follow from the bits of such samples."""
        require(max(self.columns) < len(types), "a field reads a column that has no input type")
        drops = [types[column].point - self.shift for column in self.columns]
        require(
            all(0 <= drop < types[column].width for drop, column in zip(drops, self.columns, strict=True)),
            "a field reads bits that its sample lacks",
        )
        sample = types[self.column]
        if self.mantissa is not None:
            magnitude_bits = (sample.highest >> drops[0]).bit_length()
            require(self.mantissa < magnitude_bits, "a logarithm's mantissa does not fit its sample")
            require(self.bits == logarithm_bits(magnitude_bits, self.mantissa), "a logarithm has wrong bits")
        elif self.minus is None:
            # So a value beyond its type gives the same code, whether or not it is saturated first.
            require(
                sample.lowest >> drops[0] <= self.offset <= (sample.highest >> drops[0]) - self.max_code,
                "a field's range is beyond that of its input type",
            )
        else:
            require(abs(self.offset) <= 2 ** (limits.MAX_RAW_WIDTH + 1), "a difference's offset is too large")


def logarithm_bits(magnitude_bits: int, mantissa: int) -> int:
    """The width of the logarithmic code of a number of that many bits."""
    return (magnitude_bits - mantissa).bit_length() + mantissa
