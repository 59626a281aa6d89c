"""Front ends at the limits of their numbers, which the random ones stay far from."""

from qednet.model import Ballot, Columns, Expert, Field, Model, Net, SampleType, Term, Unit, Vote
from qednet.model.front_end import Comparator, Counter, Delay, Extreme, Filter, FrontEnd, Hold, Leak, Tap

# Each takes some register, or some sum on the way to one, just past 8, 16 or 32 bits.
WIDE_TYPES = ["u8,s8", "u15,s15", "u16,s16", "s17,u3", "u31,s31", "u32,s32", "s32,s32"]


def wide_stream_model(types):
    channels, signals = tuple(map(SampleType.named, types.split(","))), []

    def add(signal):
        signals.append(signal)
        return len(channels) + len(signals) - 1

    for c, kind in enumerate(channels):
        room = {"signal": c, "drop": max(0, kind.width - 30)}
        add(Delay(signal=c))
        add(Leak(2, **room))
        add(Hold(1, 16, -(2**32), signal=add(Counter(4, **room))))
        add(Hold(0, 16, kind.highest - 2**15, signal=add(Extreme(8, bool(c), signal=c))))
        add(Hold(2, 16 - c, kind.lowest, signal=c))
        add(Delay(signal=add(Filter((Tap(c, -1, room["drop"]), Tap(c, 3, room["drop"] + 1))))))
        for weight, threshold in ((256, 1), (-256, kind.lowest), (1, 2**50), (1, -(2**50))):
            add(Counter(8, signal=add(Comparator((Tap(c, weight), Tap(1 - c, -1)), threshold))))
    features = tuple(
        n for n, s in enumerate(signals, len(channels)) if not isinstance(s, Filter | Comparator)
    )
    front_end = FrontEnd(7, 5, channels, tuple(signals), features)
    # The fields show the top and the bottom of each register, so that the codes tell any fault in one.
    fields = tuple(
        field
        for i, kind in enumerate(front_end.feature_types)
        for drop in [max(0, kind.width - 16)]
        for field in (
            Field(i, kind.width - drop, -drop, kind.lowest >> drop),
            Field(i, min(4, kind.width), 0, kind.lowest),
        )
    )
    units = tuple(Unit((Term(i, 1),), 1 + field.max_code // 2) for i, field in enumerate(fields))
    experts = tuple(Expert((i,), (0, 1)) for i in range(len(units)))
    vote = Vote(tuple(Ballot(i, i % 2) for i in range(len(units))), (0, 0), (0, 1))
    net = Net(2, 2, fields, units, experts, vote, front_end.feature_types)
    return Model((0, 1), Columns.numeric(len(channels)), net, front_end=front_end)
