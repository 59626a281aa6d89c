"""The range check, which makes an anomaly of a value far outside its column's normal range.

A learned net cannot be trusted to: its codes saturate, and it reads only some columns. So each column gets a
coarse code of its own with a cut on either side, and one expert that reads them all outvotes the rest.
"""

from dataclasses import dataclass
from math import ceil, floor, frexp, isfinite, ldexp

import numpy as np
from msgspec.structs import replace

from qednet._support import limits
from qednet.model import Ballot, ENode, Expert, Field, Net, SampleType, Term, Unit, Vote, oracle

# A limit lies at least this share of the range's width beyond its end, and at most twice that and a half.
LEAST_CLEARANCE = 0.25
# Of the false-positive rate, what the limits of varying columns may take, and those of constant ones.
RATE_SHARE = 0.1
_FOLDS, _FINER_BITS = 8, 4


@dataclass(frozen=True)
class RangeCheck:
    """A row passes if each field's code is at least its `low`, and below its `high`. None is no limit."""

    fields: tuple[Field, ...]
    cuts: tuple[tuple[int | None, int | None], ...]

    @classmethod
    def of(
        cls,
        rows: np.ndarray,
        types: tuple[SampleType, ...],
        groups: np.ndarray | None,
        rate: float,
        columns: list[int] | None = None,
    ) -> "RangeCheck":
        """From normal rows. Few enough new ones fail it for a false-positive rate of `rate`."""
        columns = list(range(rows.shape[1])) if columns is None else columns
        folds = (
            np.arange(len(rows)) if groups is None else np.unique(groups, return_inverse=True)[1]
        ) % _FOLDS

        def values_of(column: int) -> np.ndarray:
            values = oracle.sample_column(rows, types, column) if types else rows[:, column]
            return values.astype(np.float64)

        # Long tails and rare values show in how far each fold's rows overshoot the range of the others.
        overshoots = np.zeros((2, len(rows)))  # in varying columns, and in constant ones
        for values in map(values_of, columns if folds.any() else ()):
            is_whole = _is_whole(values)
            for fold in np.unique(folds):
                low, high, width = _range(values[folds != fold], is_whole)
                own, worst = values[folds == fold], overshoots[int(low == high)]
                with np.errstate(invalid="ignore", over="ignore"):
                    beyond = np.fmax(low - own, own - high) / width
                worst[folds == fold] = np.fmax(worst[folds == fold], np.where(np.isinf(beyond), 0, beyond))
        clearances = np.quantile(overshoots, 1 - RATE_SHARE * rate, axis=1, method="higher")

        found = []
        for column in columns:
            low, high, width = _range(values := values_of(column), _is_whole(values))
            overshoot = float(clearances[int(low == high)]) * width
            found.append(_limits(column, low, high, width, overshoot, types[column] if types else None))
        kept = [entry for entry in found if entry]
        return cls(tuple(field for field, _ in kept), tuple(cuts for _, cuts in kept))

    def around(self, net: Net) -> Net:
        """The vote with one more expert, its last. A row that fails has a margin above all that pass."""
        vote, first = net.decision, len(net.q_layer)
        assert isinstance(vote, Vote) and not net.advisers
        if not self.fields:
            return net
        units = list(net.q_layer)
        sides: tuple[list[int], list[int]] = [], []
        for field, cuts in enumerate(self.cuts, len(net.fields)):
            for side, cut in zip(sides, cuts, strict=True):
                if cut is not None:
                    side.append(len(units))
                    units.append(Unit((Term(field, 1),), cut))
        least, most = net.margin_range
        bits = (most - least + 1).bit_length()
        weight_bits = min(bits, limits.MAX_VOTE.bit_length() - 1)
        within = ENode(tuple(sides[0]), tuple(sides[1]))
        expert = Expert(tuple(range(first, len(units))), (0, 1 << bits - weight_bits), (within,))
        ballots = (*vote.ballots, Ballot(len(net.experts), 1, 1 << weight_bits))
        return replace(
            net,
            fields=net.fields + self.fields,
            q_layer=tuple(units),
            experts=(*net.experts, expert),
            decision=replace(vote, ballots=ballots),
        )


def _is_whole(values: np.ndarray) -> bool:
    return bool((values == np.floor(values)).all())


def _range(values: np.ndarray, is_whole: bool) -> tuple[float, float, float]:
    """Its ends, and the width of its finite part. A constant has that of a small step."""
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)
    width = high - low or (1 if is_whole else abs(low) / 1024)
    return float(values.min()), float(values.max()), max(width, ldexp(abs(low), -40))


def _limits(
    column: int, least: float, most: float, width: float, overshoot: float, sample: SampleType | None
) -> tuple[Field, tuple[int | None, int | None]] | None:
    """The roundest cuts that are clear of the range, since those read the fewest bits, and their code.

    With a type, the numbers are in samples. New normal values may lie `overshoot` beyond either end.
    """
    near = max(overshoot, LEAST_CLEARANCE * width)
    if not (far := 2 * near + width / 2) < 2.0**limits.MAX_SHIFT / 8:
        return None
    spans = [(least - far, least - near), (most + near, most + far)]
    drop = max(frexp(far - near)[1] - 1, -limits.MAX_SHIFT)  # each span holds a multiple of this step
    drops = range(drop + 3, drop - 1, -1)
    if sample:
        # A value beyond the type arrives as its end, so a finer code may put a cut in what room there is.
        bottom = max(least - near, (least - overshoot + sample.lowest) / 2)
        top = min(most + near, (most + overshoot + sample.highest) / 2)
        spans = [
            (max(least - far, sample.lowest) + 1, ceil(bottom)),
            (floor(top) + 1, min(most + far, sample.highest)),
        ]
        drops = range(min(drop + 3, sample.width - 1), max(0, drop - _FINER_BITS) - 1, -1)
    found = [_roundest(*span, drops) for span in spans]
    if not any(found):
        return None
    drop = min(own for _, own in filter(None, found))
    low, high = (cut[0] << cut[1] - drop if cut else None for cut in found)
    cuts = [cut for cut in (low, high) if cut is not None]
    offset, bits = min(cuts) - 1, (max(cuts) - min(cuts) + 1).bit_length()
    if sample:
        offset = min(offset, (sample.highest >> drop) - (1 << bits) + 1)
    field = Field(column, bits, (sample.point if sample else 0) - drop, offset)
    return field, (None if low is None else low - offset, None if high is None else high - offset)


def _roundest(first: float, last: float, drops: range) -> tuple[int, int] | None:
    """A number from `first` to `last`, as a multiple of two to the first of these powers that has one."""
    for drop in drops if isfinite(first) else ():
        if ldexp(multiple := ceil(ldexp(first, -drop)), drop) <= last:
            return multiple, drop
    return None
