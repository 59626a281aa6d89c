"""The default encoder: a fixed-point window for each column."""

import math
from fractions import Fraction

import numpy as np

from qednet._support import limits
from qednet.learn.chunks import row_chunks
from qednet.learn.infinity import within_finite_range
from qednet.model import Field, oracle

SAMPLE_ROWS = 8_192
# Saturating a share s of the rows costs CLIP_PRICE * sqrt(s) bits of resolution: one bit at 1%.
CLIP_PRICE = 10.0
MARGIN_BITS = 8  # a code may grow to this many for its margins, and past them gets coarser
# Values span decades if their 99th percentile is this far above their 10th.
LONG_TAIL = 128
MOST_MANTISSA = 7
MOST_OCTAVES = limits.MAX_LEVEL_BITS - MOST_MANTISSA


def fit_fields(rows: np.ndarray, input_bits: int) -> tuple[Field, ...]:
    """One field for each column. Whole numbers that fit `input_bits` pass unchanged."""
    rows = within_finite_range(rows)
    if rows.dtype.kind == "b":
        rows = rows.view(np.uint8)
    lows, highs = rows.min(axis=0), rows.max(axis=0)
    whole = np.ones(rows.shape[1], bool)
    if rows.dtype.kind == "f":
        for chunk in row_chunks(rows):
            whole &= (rows[chunk] == np.floor(rows[chunk])).all(axis=0)
    picked = np.random.default_rng(0).choice(len(rows), min(len(rows), SAMPLE_ROWS), replace=False)
    fields = []
    for column, (low, high) in enumerate(zip(lows, highs, strict=True)):
        exact = _exact_field(column, int(low), int(high), input_bits) if whole[column] else None
        values = np.append(rows[picked, column], [low, high])
        fields.append(exact or _best_window(column, values, bool(whole[column]), input_bits))
    return tuple(fields)


def logarithm_for(column: int, values: np.ndarray, bits: int) -> Field | None:
    """The finest logarithm that holds these values. None unless they span decades, and few are negative."""
    positive = values[(values > 0) & np.isfinite(values)].astype(np.float64)
    if not len(positive) or np.mean(values < 0) > 0.01:
        return None
    least, low, high, most = np.quantile(positive, [0.002, 0.1, 0.99, 0.999], method="nearest")
    if high / LONG_TAIL < low:
        return None
    top = math.frexp(most)[1]
    octaves = min(top - math.frexp(least)[1] + 1, MOST_OCTAVES)
    mantissa = min(bits - octaves.bit_length(), MOST_MANTISSA)
    shift = mantissa + octaves - top
    if mantissa < 0 or abs(shift) > limits.MAX_SHIFT:
        return None
    return Field(column, mantissa + octaves.bit_length(), shift, 0, mantissa=mantissa)


def finer(field: Field, bits: int) -> Field:
    """The field whose code is this one's, followed by that many more bits."""
    mantissa = None if field.mantissa is None else field.mantissa + bits
    return Field(
        field.column, field.bits + bits, field.shift + bits, field.offset << bits, field.minus, mantissa
    )


def _exact_field(column: int, low: int, high: int, input_bits: int) -> Field | None:
    offset = 0 if low >= 0 and high < 1 << input_bits else low
    bits = max(1, (high - offset).bit_length())
    return Field(column, bits, 0, offset) if bits <= input_bits and abs(offset) <= limits.MAX_OFFSET else None


def _best_window(column: int, values: np.ndarray, whole: bool, bits: int) -> Field:
    """The window that best trades resolution in the bulk against saturation in the tails."""
    distinct, counts = np.unique(values, return_counts=True)
    if distinct.dtype.kind == "f":
        distinct = distinct.astype(np.float64)
    shares = counts / len(values)
    # Resolution past this many bits is worth less than any tail. With very few bits there are no tails.
    enough = max(6.0, 0.75 * bits)
    clip_price = CLIP_PRICE * np.clip((bits - 2) / 6, 0, 1)
    size = 1 << bits
    best, best_merit = Field(column, 1, 0, 0), -math.inf
    for shift in _candidate_shifts(distinct, whole, bits):
        levels = _scaled(distinct, shift)
        offset = _fullest_window(levels, shares, size)
        codes = levels.clip(offset, offset + size - 1) - offset
        code_shares = np.bincount(np.unique(codes, return_inverse=True)[1], shares)
        entropy = -(code_shares * np.log2(code_shares)).sum()
        clipped = shares[codes + offset != levels].sum()
        # Entropy past `enough` still breaks ties, toward the finest window that holds every row.
        merit = min(entropy, enough) - clip_price * math.sqrt(clipped) + 1e-6 * entropy
        if merit > best_merit + 1e-12:
            best, best_merit = Field(column, bits, shift, offset), merit
    return best


def _candidate_shifts(distinct: np.ndarray, whole: bool, bits: int) -> list[int]:
    """Shifts near those that fit all values, then ever less of the tails, finest first."""
    shifts = set()
    for trim in {0, *(len(distinct) >> np.arange(2, 14)).tolist(), (len(distinct) - 1) // 3}:
        low, high = Fraction(distinct[trim].item()), Fraction(distinct[-1 - trim].item())
        if high > low:
            fitting = bits - _ceil_log2(high - low)
            finest = min(0 if whole else limits.MAX_SHIFT, 61 - _ceil_log2(max(-low, high)))
            shifts |= {max(-limits.MAX_SHIFT, min(fitting + step, finest)) for step in (-1, 0, 1)}
    return sorted(shifts, reverse=True)


def _ceil_log2(value: Fraction) -> int:
    """Of a positive number whose denominator is a power of two."""
    return (value.numerator - 1).bit_length() - (value.denominator.bit_length() - 1)


def _scaled(values: np.ndarray, shift: int) -> np.ndarray:
    """floor(values * 2**shift), held within the range that an offset can have."""
    bound = limits.MAX_OFFSET - 2**20
    if values.dtype.kind in "iu":
        return (values.astype(object) >> -shift).clip(-bound, bound).astype(np.int64)
    with np.errstate(over="ignore", under="ignore"):
        return np.floor(np.ldexp(values, shift)).clip(-bound, bound).astype(np.int64)


def _fullest_window(levels: np.ndarray, shares: np.ndarray, size: int) -> int:
    """The offset whose `size` levels hold most rows, with the slack shared between its ends."""
    below = np.append(0, shares.cumsum())
    ends = np.searchsorted(levels, levels + size)
    first = int((below[ends] - below[:-1]).argmax())
    low, high = int(levels[first]), int(levels[ends[first] - 1])
    if low >= 0 and high < size:
        return 0
    return low - (size - 1 - (high - low)) // 2


def with_margins(field: Field, values: np.ndarray) -> Field:
    """A code that reaches half the span of these values past each end. Counts still start at 0."""
    if field.bits == 1 or not field.is_plain:
        return field
    low, high = np.quantile(oracle.encode_column(values, field), [0.005, 0.995]).astype(int).tolist()
    margin = (high - low) // 2 + 1
    low, high = field.offset + low - margin, field.offset + high + margin
    if field.shift == 0 and field.offset >= 0:
        low = max(low, 0)
    bits = max((high - low).bit_length(), field.bits)
    drop = min(max(0, bits - max(field.bits, MARGIN_BITS)), field.shift + limits.MAX_SHIFT)
    return Field(field.column, bits - drop, field.shift - drop, low >> drop)
