"""What the samples of a table are like, and coordinates in which their rows can be compared and jittered."""

import numpy as np

from qednet.learn.encoding import views
from qednet.model import Field, SampleType, oracle
from qednet.model.samples import CodeType

_STUDIED_ROWS = 8_192
# Channels share an offset if their difference spreads less than this share of what each does.
COMMON_SPREAD = 0.3
_LEAST_SPREAD = 4
# A count spans decades if its 99th percentile is this far above its lower quartile, and past a byte.
_LONG_TAIL, _LEAST_LONG = 48, 512
# A logarithmic level moves by this much when its count doubles, so that rounding it loses nothing of use.
_STEPS_AN_OCTAVE = 1024
_CLIPPED_SHARE = 0.002


class SampleLevels:
    """A level is a sample, its logarithm where it spans decades, or its excess over an offset that it shares.

    Each shared offset is one more level, after those of the columns.
    """

    def __init__(self, rows: np.ndarray, types: tuple[SampleType, ...]) -> None:
        self.types = types
        picked = np.random.default_rng(0).choice(len(rows), min(len(rows), _STUDIED_ROWS), replace=False)
        self.studied = np.column_stack(
            [oracle.sample_column(rows[picked], types, c) for c in range(len(types))]
        )
        self.long_tailed = [column for column, values in enumerate(self.studied.T) if _spans_decades(values)]
        self.groups = self._sharing_offsets()

    def _sharing_offsets(self) -> list[list[int]]:
        free = np.setdiff1d(np.flatnonzero(self.studied.std(axis=0) >= _LEAST_SPREAD), self.long_tailed)
        if len(free) < 2:
            return []
        values = self.studied[:, free]
        covariance = np.cov(values.clip(*np.quantile(values, [0.005, 0.995], axis=0)), rowvar=False)
        variance, kinds = covariance.diagonal(), np.array([str(self.types[column]) for column in free])
        apart = variance[:, None] + variance - 2 * covariance
        close = (apart < COMMON_SPREAD**2 * np.minimum.outer(variance, variance)) & (kinds[:, None] == kinds)
        groups = []
        while (partners := close.sum(axis=1)).max() > 1:
            members = close[partners.argmax()].copy()
            groups.append(free[members].tolist())
            close[members], close[:, members] = False, False
        return groups

    def of(self, rows: np.ndarray) -> np.ndarray:
        """Levels (rows, levels), in a float that holds them exactly."""
        exact = np.float32 if max(sample.width for sample in self.types) < 24 else np.float64
        levels = np.empty((len(rows), len(self.types) + len(self.groups)), exact)
        for column in range(len(self.types)):
            levels[:, column] = oracle.sample_column(rows, self.types, column)
        levels[:, self.long_tailed] = np.rint(
            _STEPS_AN_OCTAVE * np.log2(1 + levels[:, self.long_tailed].clip(0))
        )
        for place, group in enumerate(self.groups, len(self.types)):
            levels[:, place] = np.rint(levels[:, group].mean(axis=1))
            levels[:, group] -= levels[:, place, None]
        return levels

    def samples_at(self, levels: np.ndarray) -> np.ndarray:
        """The inverse: samples (rows, columns)."""
        samples = levels[:, : len(self.types)].astype(np.float64, order="F")
        samples[:, self.long_tailed] = np.rint(np.exp2(samples[:, self.long_tailed] / _STEPS_AN_OCTAVE) - 1)
        for place, group in enumerate(self.groups, len(self.types)):
            samples[:, group] += levels[:, place, None]
        lowest, highest = np.array([(sample.lowest, sample.highest) for sample in self.types]).T
        return samples.astype(np.int64).clip(lowest, highest)

    def moved(self, rows: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """Rows in the table's units that have these levels, whichever rows they came from."""
        return np.ldexp(self.samples_at(levels), [-sample.point for sample in self.types])

    def codes_of(self, fields: tuple[Field, ...], samples: np.ndarray) -> np.ndarray:
        """Codes (rows, fields)."""
        return oracle.encode(fields, np.ldexp(samples, [-sample.point for sample in self.types]), self.types)

    def difference(self, column: int, minus: int, most_bits: int) -> Field:
        low, high = _bulk(self.studied[:, column] - self.studied[:, minus])
        return views.difference_over(column, minus, self.types[column], low, high, most_bits)

    def plain_fields(self, most_bits: int) -> tuple[Field, ...]:
        """One field for each column, chosen without the labels, for a net that has no budget to keep."""
        reference = {column: group[0] for group in self.groups for column in group[1:]}
        fields = []
        for column, sample in enumerate(self.types):
            field = views.window_over(column, sample, *_bulk(self.studied[:, column]), most_bits)
            if sample.width <= most_bits or isinstance(sample, CodeType):
                field = views.slice_of(column, sample, most_bits)
            elif column in reference:
                field = self.difference(column, reference[column], most_bits)
            elif column in self.long_tailed:
                field = views.logarithm_of(column, sample, most_bits) or field
            fields.append(field)
        return tuple(fields)


def _spans_decades(values: np.ndarray) -> bool:
    positive = values[values > 0]
    if not len(positive) or np.mean(values < 0) > 0.01:
        return False
    low, high = np.quantile(positive, [0.25, 0.99])
    return bool(high >= max(_LONG_TAIL * low, _LEAST_LONG))


def _bulk(values: np.ndarray) -> tuple[int, int]:
    low, high = np.quantile(values, [_CLIPPED_SHARE, 1 - _CLIPPED_SHARE], method="nearest")
    return (int(low), int(high)) if low < high else (int(values.min()), int(values.max()))
