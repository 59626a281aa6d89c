"""The encoder for whole-number samples, as `--raw-width` builds it."""

from typing import NamedTuple

from qednet.model import Field


class SampleFormat(NamedTuple):
    width: int
    signed: bool

    @property
    def lowest(self) -> int:
        return -(1 << (self.width - 1)) if self.signed else 0

    @property
    def highest(self) -> int:
        return self.lowest + (1 << self.width) - 1

    def clip(self, sample: int) -> int:
        return min(max(sample, self.lowest), self.highest)

    def span(self, field: Field) -> int:
        """How far the field's code moves between the lowest sample and the highest."""
        low, high = (
            min(max(_scaled(sample, field.shift) - field.offset, 0), field.max_code)
            for sample in (self.lowest, self.highest)
        )
        return high - low


def fitting_format(width: int, fields: tuple[Field, ...]) -> SampleFormat:
    """Unsigned, unless two's complement reaches more of the fields' codes."""
    formats = (SampleFormat(width, signed=False), SampleFormat(width, signed=True))
    return max(formats, key=lambda samples: sum(map(samples.span, fields)))


def first_sample(field: Field, code: int) -> int:
    """The least whole number whose code, before clipping, is at least this one."""
    return -_scaled(-(code + field.offset), -field.shift)


class FieldCell(NamedTuple):
    """The parameters of hdl_templates/field.v. Each is cut down to what samples of this width can tell."""

    right: int
    left: int
    low: int
    high: int
    offset: int


def field_cell(field: Field, samples: SampleFormat) -> FieldCell:
    right, left = max(0, -field.shift), max(0, field.shift)
    least, greatest = samples.lowest >> right, samples.highest >> right
    low = -_scaled(-field.offset, -left)
    high = _scaled(field.offset + field.max_code, -left)
    return FieldCell(
        right=min(right, samples.width),
        left=min(left, field.bits),
        low=min(max(low, least), greatest + 1),
        high=min(max(high, least - 1), greatest),
        offset=field.offset & field.max_code,
    )


def _scaled(value: int, shift: int) -> int:
    """floor(value * 2**shift)"""
    return value << shift if shift >= 0 else value >> -shift
