"""Seeded random reloadable nets."""

from itertools import count

import numpy as np
from msgspec.structs import replace

from qednet.model import Ballot, Expert, Vote, oracle
from qednet.model.scrambled import scrambled
from qednet.model.wiring import offset_range, with_room
from tests.random_front_ends import random_event_model, random_stream_model
from tests.random_nets import as_model, random_net, random_number_net, random_typed_net


def _within_range(net):
    ranges = (offset_range(net, field) if net.samples else [field.offset] for field in net.fields)
    return tuple(
        replace(field, offset=min(max(field.offset, offsets[0]), offsets[-1]))
        for field, offsets in zip(net.fields, ranges, strict=True)
    )


def random_values(net, rows):
    rng = np.random.default_rng(0)
    return np.column_stack([rng.integers(t.lowest, t.highest + 1, rows) for t in net.port_types])


def reloadable_net(seed, **options):
    """A vote with advisers, on units and fields of every kind. Its answers vary, as do its retrained ones."""
    for draw in count(1000 * seed):
        model = as_model(_any_net(draw, **options))
        nets, values = (
            (scrambled(model, n).net if n >= 0 else model.net for n in (-1, 0, 1)),
            random_values(model.net, 200),
        )
        if all(np.bincount(oracle.classify(n, oracle.codes_at_port(n, values))).max() < 170 for n in nets):
            return model.net


def _any_net(seed, target="xilinx", typed=True, n_classes=None):
    rng = np.random.default_rng([seed, 13])
    sizes = {"n_units": 8, "n_classes": n_classes}
    net = random_typed_net(seed, "vote", target, 16, **sizes) if typed else random_net(seed, "vote", **sizes)

    def table(readable, radix):
        inputs = rng.permutation(readable)[: rng.choice([1, 2, 3, 4, 5, 5, 6])].tolist()
        return Expert(tuple(inputs), tuple(rng.integers(radix, size=1 << len(inputs)).tolist()))

    classes = net.n_classes
    ballots = tuple(Ballot(i, i % classes, int(rng.choice([1, 1, 2, -1]))) for i in range(6))
    net = replace(
        net,
        target=target,
        fields=_within_range(net),
        advisers=(table(8, 2), table(8 + seed // 1000 % 2, 2)),
        experts=tuple(table(10, int(rng.choice([2, 2, 4]))) for _ in ballots),
        decision=Vote(ballots, tuple(rng.integers(-1, 2, classes).tolist()), net.decision.tie_order),
    )
    return with_room(net, tuple(rng.integers(3, size=classes).tolist()))


def reloadable_number(seed, target="xilinx"):
    net = random_number_net(seed, target, most_tables=4)
    return as_model(with_room(replace(net, fields=_within_range(net)), 5))


def reloadable_stream(seed, target="xilinx", events=False):
    model = random_event_model(seed) if events else random_stream_model(seed)
    net = with_room(replace(model.net, target=target), 1)
    return replace(model, net=net, front_end=replace(model.front_end, reloadable=True))


def retrained(model, seed=1):
    return replace(scrambled(model, seed), first=model)
