"""The range check of a reloadable detector, in which a load can put each limit anywhere."""

from dataclasses import dataclass

from msgspec.structs import replace

from qednet._support import limits
from qednet.learn.anomaly.ranges import RangeCheck
from qednet.learn.encoding.views import slice_of
from qednet.model import Ballot, Expert, Field, Net, SampleType, Term, Unit, Vote
from qednet.model.net import Room

_FAN_IN = limits.LOADED_TABLE_INPUTS


@dataclass(frozen=True)
class LoadedRangeCheck(RangeCheck):
    """Every column has two cuts on its top bits. Advisers gather them, and the last experts gather those."""

    @classmethod
    def wired_for(cls, check: RangeCheck, types: tuple[SampleType, ...]) -> "LoadedRangeCheck":
        """With at least twice the resolution that the check needs now, and all that its tables then hold."""
        shifts, fields = {field.column: field.shift for field in check.fields}, []
        for column, kind in enumerate(types):
            needed = kind.width - kind.point + shifts[column] + 1 if column in shifts else _FAN_IN
            tables = -(-max(1, needed - 1) // (_FAN_IN - 1))
            fields.append(slice_of(column, kind, min(1 + tables * (_FAN_IN - 1), limits.MAX_INPUT_BITS)))
        return cls.on(tuple(fields), check)

    @classmethod
    def on(cls, slices: tuple[Field, ...], check: RangeCheck) -> "LoadedRangeCheck":
        """The check's limits, rounded outward to the steps of these slices."""
        cuts: list[tuple[int | None, int | None]] = [(None, None)] * len(slices)
        for field, (low, high) in zip(check.fields, check.cuts, strict=True):
            own = slices[field.column]
            up, down = max(0, own.shift - field.shift), max(0, field.shift - own.shift)
            low = None if low is None else (low + field.offset << up >> down) - own.offset
            high = None if high is None else -(-(high + field.offset) << up >> down) - own.offset
            low, high = (cut if cut and 0 < cut <= own.max_code else None for cut in (low, high))
            cuts[field.column] = low, high
        return cls(slices, tuple(cuts))

    def around(self, net: Net) -> Net:
        """Each of its experts outweighs all the learned ones."""
        vote, first = net.decision, len(net.q_layer)
        assert isinstance(vote, Vote) and not net.advisers
        units, passing = list(net.q_layer), list[int | None]()
        for field, cuts in enumerate(self.cuts, len(net.fields)):
            units += [Unit((Term(field, 1),), cut or 1) for cut in cuts]
            passing += [cut and value for cut, value in zip(cuts, (1, 0), strict=True)]
        bits = (len(net.experts) + 1).bit_length()
        weight_bits = min(bits, limits.MAX_VOTE.bit_length() - 1)
        advisers = _failures(first, passing, 1)
        experts = _failures(len(units), [0] * len(advisers), 1 << bits - weight_bits)
        ballots = (Ballot(len(net.experts) + i, 1, 1 << weight_bits) for i in range(len(experts)))
        output_bits = (1,) * len(net.experts) + (1 + bits - weight_bits,) * len(experts)
        return replace(
            net,
            fields=net.fields + self.fields,
            q_layer=tuple(units),
            advisers=advisers,
            experts=net.experts + experts,
            decision=replace(vote, ballots=(*vote.ballots, *ballots)),
            reloadable=Room(output_bits, (-1, 0), (bits, 0)),
        )


def _failures(first: int, passing: list[int | None], output: int) -> tuple[Expert, ...]:
    """Tables over the bits from `first` on. Each gives `output` unless its bits are as wanted, or None."""
    tables = []
    for start in range(0, len(passing), _FAN_IN):
        wanted = list(enumerate(passing[start : start + _FAN_IN]))
        fails = (any(v not in (None, cell >> i & 1) for i, v in wanted) for cell in range(1 << len(wanted)))
        tables.append(Expert(tuple(first + start + i for i, _ in wanted), tuple(output * f for f in fails)))
    return tuple(tables)


def without_check(net: Net) -> tuple[Net, tuple[Field, ...]]:
    """The learned part of a reloadable detector, and the slices that its check reads."""
    assert isinstance(net.decision, Vote) and net.reloadable
    ballots, columns = tuple(b for b in net.decision.ballots if b.weight == 1), len(net.samples)
    learned = replace(
        net,
        fields=net.fields[:-columns],
        q_layer=net.q_layer[: -2 * columns],
        advisers=(),
        experts=net.experts[: len(ballots)],
        decision=replace(net.decision, ballots=ballots),
        reloadable=replace(net.reloadable, output_bits=(1,) * len(ballots)),
    )
    return learned, net.fields[-columns:]
