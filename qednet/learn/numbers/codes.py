"""The codes that a net which gives a number may read. They cover all of the training range."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from qednet.learn.encoding import views
from qednet.learn.encoding.fields import fit_fields
from qednet.learn.encoding.sample_levels import SampleLevels
from qednet.learn.shapes.encoders import MAX_CODE_BITS, priced_encoder
from qednet.model import Field, SampleType, oracle
from qednet.model.samples import CodeType
from qednet.targets import Target

# A code is too coarse if the middle 98% of the rows span fewer bits of it than this.
_LEAST_BULK_BITS = 6
# A window starts on one of 2**5 steps, so that its unread low bits can be left off.
_OFFSET_BITS = 5
RELOADABLE_MARGIN = 0.25  # of a column's range, at each end of its window


class Codes(NamedTuple):
    """A plain field for each column, and then any logarithms and differences."""

    fields: tuple[Field, ...]
    types: tuple[SampleType, ...]
    bit_prices: np.ndarray  # (fields,): about the LUTs that make one bit of each
    n_plain: int

    def of(self, rows: np.ndarray) -> np.ndarray:
        """(fields, rows)"""
        return oracle.encode(self.fields, rows, self.types).T.astype(np.uint16)

    def widened(self, rows: np.ndarray) -> np.ndarray:
        """The rows, with a column more for each logarithm and difference."""
        return np.hstack([rows, oracle.encode(self.fields[self.n_plain :], rows, self.types)])


def choose_codes(rows: np.ndarray, types: tuple[SampleType, ...], most_bits: int, target: Target) -> Codes:
    """`rows` are finite."""
    if not types:
        fields = tuple(replace(_covering(rows[:, [c]], most_bits), column=c) for c in range(rows.shape[1]))
        return Codes(fields, (), np.zeros(len(fields)), len(fields))
    margin = RELOADABLE_MARGIN * target.is_reloadable
    plain = [_of_samples(rows, types, column, most_bits, margin) for column in range(len(types))]
    space = SampleLevels(rows, types)
    derived = [field for field in space.plain_fields(min(most_bits, MAX_CODE_BITS)) if not field.is_plain]
    fields = (*plain, *derived)
    is_made = [not field.is_plain or len(field.levels(types)) > 1 << field.bits for field in fields]
    luts = priced_encoder(fields, types, target).code_luts[:, -1] * is_made
    return Codes(fields, types, luts / [min(field.bits, MAX_CODE_BITS) for field in fields], len(plain))


def _covering(column: np.ndarray, most_bits: int) -> Field:
    """With squared errors the far rows count most, so only a wild outlier is clipped."""
    low, high = float(column.min()), float(column.max())
    [usual] = fit_fields(column, most_bits)
    is_whole = not (column % 1).any()
    if low == high or (is_whole and high - low < 1 << most_bits):
        return usual
    bulk = np.ptp(np.quantile(column, [0.01, 0.99]))
    if 0 < bulk < (high / 2 - low / 2) * 2.0 ** (_LEAST_BULK_BITS + 1 - max(most_bits, 12)):
        return usual
    margin, largest = high / 16 - low / 16, np.finfo(float).max
    ends = np.array([max(low - margin, -largest), min(high + margin, largest), low / 3 + high / 1.5])
    [field] = fit_fields(np.floor(ends[:, None]) if is_whole else ends[:, None], most_bits)
    coarse = max(0, field.bits - _OFFSET_BITS)
    return replace(field, offset=field.offset >> coarse << coarse)


def _of_samples(
    rows: np.ndarray, types: tuple[SampleType, ...], column: int, most_bits: int, margin: float
) -> Field:
    """The free slice, unless that loses most of what the samples hold."""
    sample, values = types[column], oracle.sample_column(rows, types, column)
    room = int(margin * np.ptp(values))
    low, high = sample.clip(int(values.min()) - room), sample.clip(int(values.max()) + room)
    whole = views.slice_of(column, sample, most_bits)
    if (
        whole.bits == sample.width
        or isinstance(sample, CodeType)
        or high - low >> sample.width - whole.bits >> most_bits * 2 // 3
    ):
        return whole
    return views.window_over(column, sample, low, high, most_bits)
