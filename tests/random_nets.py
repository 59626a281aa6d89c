"""Seeded random nets of every shape, small enough to try on every input."""

import itertools

import numpy as np
from msgspec.structs import replace

from qednet.model import (
    Ballot,
    BossTable,
    Calibration,
    Columns,
    Direct,
    ENode,
    Evidence,
    Expert,
    Field,
    Model,
    Net,
    SampleType,
    Term,
    Unit,
    Vote,
    WeightedSum,
    oracle,
)
from qednet.model.fields import logarithm_bits
from qednet.model.net import max_weight
from qednet.model.probability import class_table

SHAPES = ("dense", "sparse", "vote", "table", "advised")


def random_unit(rng, fields, weight_bits, most_terms):
    chosen = rng.permutation(len(fields))[: rng.integers(1, most_terms + 1)]
    terms = tuple(
        Term(
            int(i),
            int(rng.choice([-1, 1]) * rng.integers(1, max_weight(weight_bits) + 1)),
            int(rng.integers(fields[i].bits)) if rng.random() < 0.3 else 0,
        )
        for i in sorted(chosen)
    )
    extremes = [t.weight * (fields[t.field].max_code >> t.drop) for t in terms]
    low, high = sum(min(0, e) for e in extremes), sum(max(0, e) for e in extremes)
    if rng.random() < 0.1:
        return Unit(terms, int(rng.choice([low - 1, low, low + 1, high, high + 1])))
    return Unit(terms, int(rng.integers(low, high + 1) + rng.integers(low, high + 1)) // 2)


def dense_expert(rng, n_units, most_inputs, radix):
    inputs = rng.permutation(n_units)[: rng.integers(most_inputs // 2, most_inputs + 1)].tolist()
    return Expert(tuple(inputs), tuple(rng.integers(radix, size=1 << len(inputs)).tolist()))


def sparse_expert(rng, n_units, splits, radix):
    leaves = [ENode((), ())]
    for _ in range(splits):
        leaf = leaves[rng.integers(len(leaves))]
        if free := [u for u in range(n_units) if u not in leaf.high + leaf.low]:
            unit = int(rng.choice(free))
            leaves.remove(leaf)
            leaves += [ENode((*leaf.high, unit), leaf.low), ENode(leaf.high, (*leaf.low, unit))]
    nodes = tuple(leaf for leaf in leaves if rng.random() < 0.85)
    inputs = sorted({unit for node in nodes for unit in node.high + node.low})
    return Expert(tuple(inputs), tuple(rng.integers(radix, size=len(nodes) + 1).tolist()), nodes)


def random_net(seed, shape, field_bits=None, n_units=None, n_experts=None, n_classes=None):
    """By default the port x has at most 12 bits."""
    rng = np.random.default_rng([seed, SHAPES.index(shape)])
    field_bits = field_bits or rng.integers(1, 5, size=rng.integers(1, 4)).tolist()
    fields = tuple(
        Field(i, bits, int(rng.integers(-2, 3)), int(rng.integers(-9, 9)))
        for i, bits in enumerate(field_bits)
    )
    n_classes = n_classes or int(rng.choice([2, 2, 3, 5, 7]))
    n_units = n_units or int(rng.integers(1, 10))
    weight_bits = int(rng.choice([1, 2, 4, 4, 8]))
    q_layer = tuple(random_unit(rng, fields, weight_bits, min(len(fields), 5)) for _ in range(n_units))

    advisers = ()
    if shape == "advised":
        # With an odd seed, advisers read one another, and the first unit is one bit of a code.
        advisers = tuple(dense_expert(rng, n_units + seed % 2 * i, 6, 2) for i in range(rng.integers(2, 9)))
        if seed % 2 and weight_bits > 2:
            q_layer = (Unit.of_bit(0, seed // 2 % fields[0].bits, fields[0].bits), *q_layer[1:])
        shape = "table" if seed % 3 == 2 else "vote"

    def member(radix):
        if rng.random() < 0.2:
            return sparse_expert(rng, n_units + len(advisers), 6, radix)
        return dense_expert(rng, n_units + len(advisers), 6, radix)

    if shape == "dense":
        experts, decision = (dense_expert(rng, n_units, 8, n_classes),), Direct()
    elif shape == "sparse":
        experts, decision = (sparse_expert(rng, n_units, 3 * n_units, n_classes),), Direct()
    elif shape == "table":
        experts = tuple(member(int(rng.integers(2, 5))) for _ in range(n_experts or rng.integers(2, 5)))
        cells = int(np.prod([max(expert.outputs) + 1 for expert in experts]))
        decision = BossTable(tuple(rng.integers(n_classes, size=cells).tolist()))
    else:
        experts = tuple(
            member(int(rng.choice([2, 2, 4, 7]))) for _ in range(n_experts or rng.integers(1, 14))
        )
        ballots = tuple(
            Ballot(i, int(target), int(rng.choice([1, 1, 1, 2, 3, -1])))
            for i in range(len(experts))
            for target in rng.permutation(n_classes)[: rng.choice([1, 1, 2])]
        )
        bias = tuple(rng.integers(-3, 4, size=n_classes).tolist())
        decision = Vote(ballots, bias, tuple(rng.permutation(n_classes).tolist()))
    return Net(n_classes, weight_bits, fields, q_layer, experts, decision, advisers=advisers)


def random_type(rng, most_bits=32):
    width = int(rng.choice([w for w in (1, 2, 3, 5, 8, 8, 12, 12, 16, 27, 32) if w <= most_bits]))
    return SampleType(width, bool(rng.integers(2)), int(rng.choice([0, 0, 3, 10])))


def random_typed_field(rng, types):
    """A slice, a window, a difference or a logarithm, with its offset anywhere or on a power of two."""
    column, kind = int(rng.integers(len(types))), rng.choice(["slice", "window", "minus", "log"])
    sample = types[column]
    drop = int(rng.integers(sample.width)) if rng.random() < 0.5 else 0
    shift, low, high = sample.point - drop, sample.lowest >> drop, sample.highest >> drop
    if kind == "log" and high:
        mantissa = int(rng.integers(min(4, high.bit_length())))
        return Field(column, logarithm_bits(high.bit_length(), mantissa), shift, 0, mantissa=mantissa)
    if kind == "slice":
        bits = int(rng.integers(1, min(8, sample.width) + 1))
        return Field(column, bits, sample.point - sample.width + bits, sample.lowest >> sample.width - bits)
    bits = int(rng.integers(1, min(9, sample.width - drop) + 1))
    step = 1 << int(rng.choice([0, bits - 1, bits]))
    others = [i for i, t in enumerate(types) if i != column and 0 <= t.point - shift < t.width]
    if kind == "minus" and others:
        offset = int(rng.choice([-(1 << bits - 1), 1 - (1 << bits - 1), rng.integers(-high - 9, high + 9)]))
        return Field(column, bits, shift, offset, minus=int(rng.choice(others)))
    return Field(column, bits, shift, low + int(rng.integers(high - low + 2 - (1 << bits))) // step * step)


def random_typed_net(seed, shape, target="xilinx", most_bits=32, **sizes):
    """A net with input types, on up to four columns of which some may be unread."""
    rng = np.random.default_rng([seed, 7])
    types = tuple(random_type(rng, most_bits) for _ in range(rng.integers(1, 5)))
    types = (types[0],) * len(types) if rng.random() < 0.5 else types
    fields = tuple(random_typed_field(rng, types) for _ in range(rng.integers(1, 6)))
    net = random_net(seed, shape, [field.bits for field in fields], **sizes)
    return replace(net, fields=fields, samples=types, target=target)


def rows_for_samples(net, samples):
    return np.ldexp(samples.astype(float), [-sample.point for sample in net.samples])


def as_model(net):
    width = len(net.samples) or max(f.column for f in net.fields) + 1
    return Model(tuple(range(net.n_classes)), Columns.numeric(width), net)


def with_counts(model, seed=0):
    """The model with random evidence, which grades its probabilities and may disagree with its classes."""
    rng, net = np.random.default_rng(seed), model.net
    if isinstance(net.decision, Vote):
        offsets = tuple(rng.normal(size=net.n_classes).tolist())
        return replace(model, evidence=Evidence(calibration=Calibration(0.4, offsets)))
    classes = np.array(class_table(net))
    counts = rng.integers(12, size=(len(classes), net.n_classes))
    counts[np.arange(len(classes)), classes] += 8
    return replace(model, evidence=Evidence(cell_counts=tuple(map(tuple, counts.tolist()))))


def all_codes(net):
    return np.array(list(itertools.product(*(range(f.max_code + 1) for f in net.fields))), np.int64)


def rows_for(net, codes):
    """Numeric rows that encode to these codes."""
    rows = np.zeros((len(codes), max(f.column for f in net.fields) + 1))
    for i, field in enumerate(net.fields):
        rows[:, field.column] = np.ldexp(codes[:, i] + float(field.offset), -field.shift)
    return rows


def sized_net(seed, target):
    """A net of 50 to 1,000 of the target's LUTs. Twelve seeds give each kind, with and without types."""
    kind, is_typed = (*SHAPES, "planes")[seed % 6], seed // 6 % 2
    rng = np.random.default_rng([seed, 11])
    while True:
        draw, scale = int(rng.integers(1 << 30)), int(10 * 20 ** rng.random())
        shape = "vote" if kind == "planes" else kind
        sizes = {"n_units": 2 + scale // (1 + 3 * (kind == "planes"))}
        if shape in ("vote", "advised") and draw % 3 != 2:
            sizes["n_experts"] = scale
        if is_typed:
            net = random_typed_net(draw, shape, most_bits=16, **sizes)
        else:
            net = random_net(draw, shape, rng.integers(1, 7, size=rng.integers(2, 16)).tolist(), **sizes)
        # Learned units are mostly cuts and small sums, or else planes over all the fields.
        terms = len(net.fields) if kind == "planes" else min(len(net.fields), 2)
        units = tuple(random_unit(rng, net.fields, net.weight_bits, terms) for _ in net.q_layer)
        net = target.adopt(replace(net, q_layer=units))
        if 50 <= target.size(net) <= 1_000:
            return net


def random_correlated_sum(seed):
    """Many tables and terms on four columns, so that some bits of its adders happen to equal units."""
    rng = np.random.default_rng(seed)
    width = int(rng.choice([8, 12]))
    fields = tuple(Field(i, bits, bits - width, 0) for i, bits in enumerate(rng.integers(3, 9, 4).tolist()))
    q_layer = []
    for i, field in enumerate(fields):
        for top in range(1, min(field.bits, 5)):
            cuts = rng.permutation(np.arange(1, 1 << top, 2))[:3].tolist()
            q_layer += [Unit(terms=(Term(i, 1, field.bits - top),), threshold=cut) for cut in cuts]
        q_layer += [Unit.of_bit(i, place, field.bits) for place in range(field.bits - 1)]
    experts = []
    for _ in range(rng.integers(10, 40)):
        inputs = sorted(rng.choice(len(q_layer), int(rng.integers(2, 6)), replace=False).tolist())
        outputs = rng.integers(rng.choice([2, 4, 13, 200]), size=1 << len(inputs))
        experts.append(Expert(tuple(inputs), tuple(outputs.tolist())))
    terms = tuple(
        Term(i, int(rng.choice([-1, 1])) << int(rng.integers(7)), int(rng.integers(fields[i].bits - 1)))
        for i in rng.integers(4, size=rng.integers(1, 6)).tolist()
    )
    weights = tuple(rng.choice([1, 1, 2, 4, 8, -1], len(experts)).tolist())
    rule = WeightedSum(SampleType(12), weights, terms, 500, seed % 2, int(rng.choice([1, 3, 16])))
    return Net(0, 8, fields, tuple(q_layer), tuple(experts), rule, (SampleType(width),) * 4, "xilinx")


def random_number_net(seed, target="xilinx", typed=True, most_tables=12):
    """A net that gives a number. Its sum may lie within its type, straddle either end, or dwarf it."""
    rng = np.random.default_rng([seed, 13])
    base = random_typed_net(seed, "advised", target) if typed else random_net(seed, "advised")
    fields = base.fields
    places = [
        (i, int(rng.integers(field.bits)), field.bits) for i, field in enumerate(fields) for _ in range(2)
    ]
    q_layer = (*base.q_layer, *(Unit.of_bit(*place) for place in places))
    advisers = tuple(dense_expert(rng, len(q_layer), 6, 2) for _ in range(rng.integers(4)))
    experts = tuple(
        dense_expert(rng, len(q_layer) + len(advisers), 6, int(rng.choice([2, 4, 13, 200])))
        for _ in range(rng.integers(most_tables + 1))
    )
    kind = SampleType((1, 32, 5, 8, 12, 16, 31)[seed % 7], seed % 2 == 1, int(rng.choice([0, 3, 40])))
    fraction = int(rng.choice([0, 0, 1, 4]))
    scale = 1 << max(0, kind.width + fraction - int(rng.choice([4, 9, 12, 16])))

    def weight():
        return scale * int(rng.choice([1, 1, 1, 2, 4, 8, -1, -2, 3]))

    terms = tuple(Term(field, weight(), drop) for field, drop, _ in places if rng.random() < 0.5)
    weights, links = tuple(weight() for _ in experts), int(rng.choice([1, 3, 16]))
    rule = WeightedSum(kind, weights, terms, 0, fraction, links)
    net = Net(0, 8, fields, q_layer, experts, rule, base.samples, target, advisers=advisers)
    codes = rng.integers([field.max_code + 1 for field in fields], size=(64, len(fields)))
    centre = int(rng.choice([kind.lowest, kind.highest, (kind.lowest + kind.highest) // 2]))
    bias = (centre << fraction) - int(np.median(oracle.weighted_sums(net, codes)))
    return replace(net, decision=replace(rule, bias=bias))
