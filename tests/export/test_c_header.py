import itertools

import numpy as np
import pytest
from msgspec.structs import replace

from qednet.model import (
    Ballot,
    Column,
    Columns,
    Direct,
    ENode,
    Expert,
    Field,
    Model,
    Net,
    SampleType,
    Term,
    Unit,
    Vote,
    oracle,
)
from qednet.model.fields import logarithm_bits
from qednet.model.margin import with_threshold_port
from qednet.predictor import Predictor
from tests.c_programs import CHECKED, Program, run_c
from tests.random_nets import (
    SHAPES,
    all_codes,
    as_model,
    random_net,
    random_typed_field,
    random_typed_net,
    rows_for,
    rows_for_samples,
    with_counts,
)

PUT_CODES = "for (int i = 0; i < NET_CODES; i++) PUT(codes[i])"
PUT_SCORES = """net_score_t scores[NET_CLASSES]; net_scores(codes, scores);
    for (int i = 0; i < NET_CLASSES; i++) PUT(scores[i])"""


def encoder_of(fields, types=()):
    return as_model(Net(2, 4, tuple(fields), (), (Expert((), (1,)),), Direct(), types))


def port_bytes(net, values):
    return [list(word.to_bytes((net.input_width + 7) // 8, "little")) for word in oracle.pack(net, values)]


def odd_nets():
    """Each with rows: empty layers, sums and scores past 32 bits, and E nodes that no one bit tells apart."""
    byte, wide = (Field(0, 8, 0, 0),), tuple(Field(i, 16, 0, 0) for i in range(257))
    for net in (
        Net(2, 4, (), (), (Expert((), (1,)),), Direct()),
        Net(1, 4, byte, (Unit((), 0),), (Expert((), (0,), ()),), Direct()),
        Net(3, 4, byte, (), (), Vote((), (0, 2**31, -(2**31)), (0, 1, 2))),
        Net(2, 4, byte, (), (Expert((), (255,)),), Vote((Ballot(0, 1, -255),), (2**31, -(2**31)), (1, 0))),
    ):
        yield net, np.zeros((1, 1))
    most, rows = 257 * (2**15 - 1) * (2**16 - 1), [[65535.0] * 257, [65534.0] + [1e30] * 256, [0.0] * 257]
    units = [Unit(tuple(Term(i, 2**15 - 1) for i in range(257)), most)]
    units += [Unit(tuple(Term(i, 1 - 2**15) for i in range(257)), t) for t in (1 - most, -(2**50), 2**50)]
    yield Net(16, 16, wide, tuple(units), (Expert((0, 1, 2, 3), tuple(range(16))),), Direct()), np.array(rows)
    pinwheel = Expert((0, 1, 2), (1, 2, 3, 0), (ENode((0,), (1,)), ENode((1,), (2,)), ENode((2,), (0,))))
    bits, cuts = tuple(Field(i, 1, 0, 0) for i in range(3)), tuple(Unit((Term(i, 1),), 1) for i in range(3))
    net = Net(4, 4, bits, cuts, (pinwheel,), Direct())
    yield net, all_codes(net)


def test_classes_and_scores_equal_the_oracle_on_every_input(tmp_path):
    nets = [random_net(seed, shape) for shape in SHAPES for seed in range(4)]
    nets.append(random_net(0, "dense", n_units=8, n_classes=257))
    program = Program()
    for net, rows in [*((net, rows_for(net, all_codes(net))) for net in nets), *odd_nets()]:
        model = Model(tuple(range(net.n_classes)), Columns.numeric(rows.shape[1]), net)
        expected = np.column_stack(
            [oracle.predict(net, rows), oracle.scores(net, oracle.codes_of(net, rows))]
        )
        statements = f"PUT(net_predict(row)) net_encode(row, codes); {PUT_SCORES}"
        program.expect(model, "double", rows, statements, expected)
    program.check(tmp_path)


@pytest.mark.slow
def test_the_margin_is_decision_functions_and_every_threshold_is_the_ports(tmp_path):
    program = Program()
    for shape, seed in itertools.product(SHAPES, range(2)):
        model = with_counts(as_model(random_net(seed, shape, [3, 3], n_classes=2)), seed)
        ported, codes = with_threshold_port(model), all_codes(model.net)
        rows, port = rows_for(model.net, codes), ported.net.threshold_type
        above = oracle.margins(ported.net, codes)[:, None] > np.arange(port.lowest, port.highest + 1)
        program.expect(
            ported if seed else model,
            "float",
            rows,
            f"""net_encode_float(row, codes); PUT(net_margin(codes)) PUT(NET_MARGIN_MIN) PUT(NET_MARGIN_MAX)
            for (int t = {port.lowest}; t <= {port.highest}; t++) PUT(net_classify_at(codes, t))""",
            np.column_stack(
                [Predictor(model).decision_function(rows), [ported.net.margin_range] * 64, above]
            ),
        )
    program.check(tmp_path)


@pytest.mark.slow
def test_a_table_of_65536_cells(tmp_path):
    rng = np.random.default_rng(0)
    bits, cuts = tuple(Field(i, 1, 0, 0) for i in range(16)), tuple(Unit((Term(i, 1),), 1) for i in range(16))
    expert = Expert(tuple(range(16)), tuple(rng.integers(2, size=2**16).tolist()))
    model, rows = (
        with_counts(as_model(Net(2, 4, bits, cuts, (expert,), Direct()))),
        rng.integers(2, size=(99, 16)),
    )
    rows[0] = 1
    margins, program = Predictor(model).decision_function(rows), Program()
    statements = "net_encode_integers(row, codes); PUT(net_classify(codes)) PUT(net_margin(codes))"
    program.expect(model, "int64_t", rows, statements, np.column_stack([margins > 0, margins]))
    program.check(tmp_path)


def neighbours(values, dtype):
    with np.errstate(over="ignore"):
        values = np.append(values, [np.inf, -np.inf, np.finfo(dtype).tiny, -0.0]).astype(dtype)
        return np.concatenate([values, *(np.nextafter(values, dtype(way)) for way in (-np.inf, np.inf))])


@pytest.mark.quick_one_in(2)
@pytest.mark.parametrize(
    "offsets", [(-(2**62), -9, 0, 2**53 + 1, 2**62), (2**16 - 2**30, -9, 0, 2**30 - 2**16)]
)
def test_each_encoder_is_exact_at_every_edge(tmp_path, offsets):
    shifts = [-960, -100, -70, -50, -2, 0, 3, 140, 960]
    model = encoder_of(Field(i, *s) for i, s in enumerate(itertools.product([1, 7, 16], shifts, offsets)))
    net, program = model.net, Program()
    steps = np.array([-9, -8, -1, 0, 1, 5, 118, 119, 2**16, 2**30, 2**31, 2**53, 2**53 + 2, *offsets], float)
    edges = np.concatenate([np.ldexp(steps, -shift) for shift in shifts])
    wholes = [int(step) + d for step in steps for d in (-1, 0, 1)] + [2**63 - 1, -(2**63), -36, -37, 475, 476]
    for kind, encode, values in [
        ("double", "encode", neighbours(edges, np.float64)),
        ("float", "encode_float", neighbours(edges, np.float32)),
        ("int64_t", "encode_integers", wholes),
    ]:
        rows = np.repeat(np.array(values)[:, None], len(net.fields), axis=1)
        statements = f"""uint8_t x[NET_X_BYTES]; net_{encode}(row, codes); net_pack(codes, x);
            for (int i = 0; i < NET_X_BYTES; i++) PUT(x[i])"""
        program.expect(model, kind, rows, statements, port_bytes(net, oracle.codes_of(net, rows)))
    program.check(tmp_path)


@pytest.mark.quick_one_in(8)
@pytest.mark.parametrize(
    ("names", "held"),
    [
        ("u1 u5 u8", "u8"),
        ("s1 s8.3 u7", "s8"),
        ("u16 u16 u12.10", "u16"),
        ("s16 s16 u8", "s16"),
        ("u16 s12 s27.10", "s32"),
        ("s32 s32 u31", "s32"),
        ("u32 u32 u27", "u32"),
        ("u32 s32 s12", "u32"),
    ],
)
def test_samples_give_every_kind_of_code_and_saturate_to_their_types(tmp_path, names, held):
    rng, types, held = (
        np.random.default_rng(0),
        tuple(map(SampleType.named, names.split())),
        SampleType.named(held),
    )
    fields = [random_typed_field(rng, types) for _ in range(60)]
    first, second = types[:2]
    for offset in (-(2**33), first.lowest - second.highest - 9, first.highest - second.lowest - 9, 2**33):
        fields.append(Field(0, 16, 0, offset, minus=1))
    if first.width == 16:
        fields.append(Field(0, logarithm_bits(first.highest.bit_length(), 14), 0, 0, mantissa=14))
    model, columns = encoder_of(fields, types), []
    for sample in types:
        holder = SampleType(32, True) if sample.signed and not held.signed else held
        near = [end + step for end in (0, sample.lowest, sample.highest) for step in (-2, -1, 0, 1, 2)]
        ends = rng.choice([*map(holder.clip, near), holder.lowest, holder.highest], 600)
        inside = rng.integers(sample.lowest, sample.highest + 1, 400) >> rng.integers(sample.width, size=400)
        columns.append([*ends, *inside])
    samples, net, program = np.array(columns).T, model.net, Program()
    rows = rows_for_samples(net, samples)
    program.expect(
        model,
        "net_sample_t",
        samples,
        f"""uint8_t port[NET_SAMPLES_BYTES]; net_pack_samples(row, port); PUT((int)sizeof *row)
        for (int i = 0; i < NET_SAMPLES_BYTES; i++) PUT(port[i])
        net_encode_samples(row, codes); {PUT_CODES}""",
        np.column_stack(
            [
                [held.width // 8] * 1000,
                port_bytes(net, oracle.port_values(net, rows)),
                oracle.codes_of(net, rows),
            ]
        ),
    )
    for kind, encode, values in [
        ("double", "encode", np.nextafter(rows, -np.inf)),
        ("float", "encode_float", rows.astype(np.float32)),
        ("int64_t", "encode_integers", samples),
    ]:
        expected = oracle.codes_of(net, values)
        program.expect(model, kind, values, f"net_{encode}(row, codes); {PUT_CODES}", expected)
    program.check(tmp_path)


@pytest.mark.quick_one_in(3)
@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        ("cc", "-std=c99 -O2 -ffast-math -Wdouble-promotion"),
        ("c++", "-std=c++11 -O2 -x c++"),
        ("cc", CHECKED + "".join(f" -DM{i}_SAVE_RAM=1" for i in range(4))),
    ],
)
def test_a_missing_value_takes_its_fill_or_is_refused_however_it_is_compiled(tmp_path, compiler, flags):
    rng, program = np.random.default_rng(0), Program()
    nets = [random_net(1, shape, [4, 3, 4], n_units=9, n_classes=2) for shape in ("vote", "sparse")]
    nets += [random_typed_net(9, "table", n_units=9), random_typed_net(14, "dense", n_units=9)]
    for net in nets:
        model = as_model(net)
        width, read = model.columns.count, sorted({c for field in net.fields for c in field.columns})
        inputs = (replace(c, fill=0.1 if i == read[0] else None) for i, c in enumerate(model.columns.inputs))
        model = replace(model, columns=Columns(tuple(inputs), width))
        rows = (rng.normal(size=(300, width)) * 4.0 ** rng.integers(-2, 9, (300, 1))).astype(np.float32)
        is_missing = rng.random(rows.shape) < 0.2
        expected = oracle.predict(net, np.where(is_missing, 0.1, rows.astype(float)))
        expected[is_missing[:, read[1:]].any(axis=1)] = -1
        assert len(set(expected) - {-1}) > 1
        rows[is_missing] = rng.choice([np.nan, -np.nan], is_missing.sum())
        for kind, suffix in (("double", ""), ("float", "_float")):
            statements = f"PUT(net_predict{suffix}(row)) PUT(net_encode{suffix}(row, codes))"
            program.expect(model, kind, rows, statements, np.column_stack([expected, expected.clip(max=0)]))
    program.check(tmp_path, compiler=compiler, flags=flags)


def test_text_stays_text(tmp_path):
    labels = ("*/ #error", 'a"b\\', "two\nlines", "größe??/", "%s1")
    columns = Columns((Column("*/ x /*\n#error ??/", 0), Column("ends in \\", 1)), 2, named=True)
    net = Net(5, 4, (Field(0, 8, 0, 0),), (Unit((Term(0, 1),), 128),), (Expert((0,), (3, 4)),), Direct())
    body = 'for (int i = -1; i <= M0_CLASSES; i++) printf("%s|", m0_label(i) ? m0_label(i) : "none");'
    printed = run_c(tmp_path, [Model(labels, columns, net)], body).decode()
    assert printed.split("|") == ["none", *labels, "none", ""]
