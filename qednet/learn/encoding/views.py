"""The codes that a chip can make of its samples cheaply: slices, windows, differences and logarithms."""

from qednet.model import Field, SampleType
from qednet.model.fields import logarithm_bits

_MOST_MANTISSA_BITS = 3


def slice_of(column: int, sample: SampleType, most_bits: int) -> Field:
    """The sample's top bits, which cost nothing."""
    bits = min(most_bits, sample.width)
    drop = sample.width - bits
    return Field(column, bits, sample.point - drop, sample.lowest >> drop)


def window_over(column: int, sample: SampleType, low: int, high: int, most_bits: int) -> Field:
    """The finest code that tells the samples low..high apart. Its offset is coarse, so it needs no adder."""
    span_bits, start = _aligned_span(low, high)
    if span_bits >= sample.width:
        return slice_of(column, sample, most_bits)
    start = min(max(start, sample.lowest), sample.highest + 1 - (1 << span_bits))
    drop = max(0, span_bits - most_bits)
    return Field(column, span_bits - drop, sample.point - drop, start >> drop)


def difference_over(
    column: int, minus: int, sample: SampleType, low: int, high: int, most_bits: int
) -> Field:
    """The same for the difference of two columns of one type."""
    span_bits, start = _aligned_span(low, high)
    drop = min(max(0, span_bits - most_bits), sample.width - 1)
    # The 1 is what a subtractor without a carry leaves over.
    return Field(column, min(span_bits, most_bits), sample.point - drop, (start >> drop) + 1, minus=minus)


def logarithm_of(column: int, sample: SampleType, most_bits: int) -> Field | None:
    """With as much mantissa as there is room for; None if even the exponent does not fit."""
    magnitude_bits = sample.highest.bit_length()
    for mantissa in reversed(range(min(_MOST_MANTISSA_BITS + 1, magnitude_bits))):
        if (bits := logarithm_bits(magnitude_bits, mantissa)) <= most_bits:
            return Field(column, bits, sample.point, 0, mantissa=mantissa)
    return None


def _aligned_span(low: int, high: int) -> tuple[int, int]:
    """The bits and the start of the least span that holds low..high, and starts on a quarter of itself.

    The coarser the start, the fewer bits the offset touches.
    """
    bits = max(1, (high - low).bit_length())
    while True:
        for step in (max(0, bits - finer) for finer in range(3)):
            if high < (start := low >> step << step) + (1 << bits):
                return bits, start
        bits += 1
