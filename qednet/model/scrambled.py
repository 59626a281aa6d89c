"""Another model on the same wiring, with every loadable number drawn at random. Benches load one."""

import numpy as np
from msgspec.structs import replace

from qednet.model.evidence import Evidence
from qednet.model.fields import Field
from qednet.model.front_end import Comparator, FrontEnd, Signal
from qednet.model.net import Expert, Net, Unit, max_weight
from qednet.model.record import Model
from qednet.model.wiring import UnitKind, kind_of, offset_range


def scrambled(model: Model, seed: int = 0) -> Model:
    rng = np.random.default_rng(seed)
    front_end = model.front_end and _front_end(model.front_end, rng)
    return replace(model, net=_net(model.net, rng), front_end=front_end, evidence=Evidence(), first=None)


def _between(low: int, high: int, rng: np.random.Generator) -> int:
    """Mostly near the middle, where a threshold parts the most rows."""
    return int(rng.integers(low, high + 2, size=2).sum()) // 2


def _net(net: Net, rng: np.random.Generator) -> Net:
    room = net.reloadable
    assert room

    def unit(old: Unit) -> Unit:
        kind, most = kind_of(net, old), max_weight(net.weight_bits)
        if kind is UnitKind.WIRE:
            return old
        if kind is not UnitKind.SUM:
            weights = rng.choice([-1, 1], len(old.terms)) * rng.integers(1, most + 1, len(old.terms))
            terms = (replace(t, weight=w) for t, w in zip(old.terms, weights.tolist(), strict=True))
            old = Unit(tuple(terms), 0)
        return Unit(old.terms, _between(*net.sum_range(old), rng))

    def table(old: Expert, bits: int) -> Expert:
        return Expert(old.inputs, tuple(rng.integers(1 << bits, size=len(old.outputs)).tolist()))

    def field(old: Field) -> Field:
        """Its window stays near the samples that the old one covers."""
        offsets, offset = offset_range(net, old), old.offset + _between(-old.max_code, old.max_code, rng)
        return replace(old, offset=min(max(offset, offsets[0]), offsets[-1]))

    biases = tuple((room.lowest_bias + rng.integers(1 << np.array(room.bias_bits))).tolist())
    return replace(
        net,
        fields=tuple(map(field, net.fields)) if net.samples else net.fields,
        q_layer=tuple(map(unit, net.q_layer)),
        advisers=tuple(table(adviser, 1) for adviser in net.advisers),
        experts=tuple(map(table, net.experts, room.output_bits)),
        decision=replace(net.decision, bias=biases[0] if net.output_type else biases),
    )


def _front_end(front_end: FrontEnd, rng: np.random.Generator) -> FrontEnd:
    def signal(old: Signal) -> Signal:
        if not isinstance(old, Comparator):
            return old
        ends = [[t.weight * (end >> t.drop) for end in front_end.ranges[t.signal]] for t in old.taps]
        return replace(old, threshold=_between(sum(map(min, ends)), sum(map(max, ends)), rng))

    return replace(front_end, signals=tuple(map(signal, front_end.signals)))
