"""Seeded random front ends, in which every kind of signal reads every kind that it may."""

import numpy as np
from msgspec.structs import replace

from qednet.model import (
    Ballot,
    Columns,
    Field,
    Model,
    Net,
    SampleType,
    Term,
    Unit,
    Vote,
    oracle,
    stream_oracle,
)
from qednet.model.front_end import (
    Comparator,
    Counter,
    Delay,
    Extreme,
    Filter,
    FrontEnd,
    Hold,
    Latch,
    Leak,
    Pattern,
    Register,
    Tap,
    Trigger,
)
from tests.random_nets import dense_expert

TIMINGS = [(8, 8), (16, 16), (12, 12), (12, 4), (10, 3), (5, 9), (4, 1), (1, 1), (70, 70), (1, 3)]


GATES = [(24, 16, 0), (12, 12, 3), (9, 5, 5), (3, 1, 0), (40, 7, 1), (2, 2, 1), (70, 70, 40), (1, 1, 1)]


def random_front_end(seed, size=24, events=False):
    rng = np.random.default_rng(seed)
    window, hop, *dead = GATES[seed % len(GATES)] if events else TIMINGS[seed % len(TIMINGS)]
    channels = tuple(
        SampleType(int(rng.integers(2, 9)), bool(rng.integers(2))) for _ in range(rng.integers(1, 4))
    )
    first = len(channels)
    front_end = FrontEnd(window, hop, channels, (Comparator((Tap(0),), 1), Delay(signal=first)), (first + 1,))
    if events:
        front_end = _with_trigger(front_end, *dead, rng)
    while len(front_end.signals) < size:
        front_end = replace(front_end, signals=(*front_end.signals, _signal(front_end, rng)))
    return replace(
        front_end, features=tuple(n for n, s in front_end.numbered.items() if isinstance(s, Register))
    )


def _with_trigger(front_end, dead, rng):
    """It fires near either end of a channel's range, and a filter reads the channel less a latch of it."""
    kind, first, sign = front_end.channels[-1], len(front_end.ranges), int(rng.choice([1, -1]))
    channel, top = len(front_end.channels) - 1, max(sign * kind.lowest, sign * kind.highest)
    levels = (Comparator((Tap(channel, sign),), top - (kind.highest - kind.lowest) // n) for n in (5, 2))
    baseline = Latch(signal=channel), Filter((Tap(channel), Tap(first + 2, -1))), Counter(8, signal=first + 3)
    trigger = Trigger(first, first + int(rng.integers(2)), dead)
    return replace(front_end, signals=(*front_end.signals, *levels, *baseline), trigger=trigger)


def _signal(front_end, rng):
    def tap(of_blocks=False):
        of_kind = [
            n
            for n in range(len(front_end.ranges))
            if isinstance(front_end.numbered.get(n), Counter | Extreme | Hold) == of_blocks
            and front_end.type_of(n).width <= 14
        ]
        signal = int(rng.choice(of_kind or [0]))
        drop = int(rng.integers(front_end.type_of(signal).width)) * (rng.random() < 0.4)
        return Tap(signal, int(rng.choice([1, 1, -1, 2, -3])), drop)

    bits, source, span = sorted(front_end.bits), tap(), 1 << int(rng.integers(8))
    read = {"signal": source.signal, "drop": source.drop}
    taps = tuple(tap() for _ in range(rng.integers(1, 4)))
    match rng.integers(11 + bool(front_end.trigger)):
        case 11:
            return Latch(**read)
        case 0:
            return Filter(taps)
        case 1 | 2:
            return Comparator(taps, int(rng.integers(-3, 8)))
        case 3:
            inputs = rng.permutation(bits)[: rng.integers(1, 7)].tolist()
            return Pattern(tuple(inputs), tuple(rng.integers(2, size=1 << len(inputs)).tolist()))
        case 4:
            return Delay(**read) if rng.random() < 0.5 else Delay(signal=int(rng.choice(bits)))
        case 5:
            return Leak(int(rng.integers(1, 5)), **read)
        case 6:
            return Counter(span, **read)
        case 7:
            return Counter(span, signal=int(rng.choice(bits)))
        case 8:
            return Extreme(span, bool(rng.integers(2)), **read)
    held, left, width = tap(rng.random() < 0.7), int(rng.integers(front_end.hop)), int(rng.integers(1, 6))
    return Hold(left, width, int(rng.integers(-4, 3)), signal=held.signal, drop=held.drop)


def random_samples(front_end, length, seed=0):
    """Noise, with stretches at each end of the range, which take the counters to their limits."""
    rng = np.random.default_rng(seed)
    lowest, highest = np.array([(channel.lowest, channel.highest) for channel in front_end.channels]).T
    samples = rng.integers(lowest, highest + 1, (length, len(lowest)))
    for end in (lowest, highest):
        start = rng.integers(length + 1)
        samples[start : start + 2 * front_end.window] = end
    return samples


def random_stream_model(seed, n_classes=3, front_end=None):
    """Its net has a unit on each feature, cut at the median, so that its answers vary."""
    front_end, rng = front_end or random_front_end(seed), np.random.default_rng(seed)
    types = front_end.feature_types
    rows = stream_oracle.features(front_end, random_samples(front_end, 40 * front_end.hop + front_end.window))
    fields, units = [], []
    for i, kind in enumerate(types):
        drop = max(0, kind.width - 8)
        fields.append(Field(i, kind.width - drop, -drop, kind.lowest >> drop))
        units.append(Unit((Term(i, 1),), max(1, (int(np.median(rows[:, i])) >> drop) - fields[i].offset)))
    experts = tuple(dense_expert(rng, len(units), min(4, len(units)), 2) for _ in range(3 * n_classes))
    ballots = tuple(Ballot(i, i % n_classes) for i in range(len(experts)))
    vote = Vote(ballots, (0,) * n_classes, tuple(range(n_classes)))
    net = Net(n_classes, 2, tuple(fields), tuple(units), experts, vote, types)
    columns, background = Columns.numeric(len(front_end.channels)), -1 if front_end.trigger else None
    return Model(tuple(range(n_classes)), columns, net, front_end=front_end, background=background)


def random_event_model(seed, n_classes=3):
    """Two in three have a veto, which is their second commonest class, so that it matters."""
    model = random_stream_model(seed, n_classes, random_front_end(seed, events=True))
    rows = stream_oracle.features(model.front_end, random_samples(model.front_end, 600))
    counts = np.bincount(oracle.predict(model.net, rows), minlength=n_classes)
    return replace(model, background=int(counts.argsort()[-2])) if seed % 3 else model
