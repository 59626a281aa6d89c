"""The engine against the oracle, on nets of every shape."""

import pickle
from unittest.mock import patch

import numpy as np
import pytest
from msgspec.structs import replace

from qednet.backends.engine import Engine, assembly
from qednet.backends.engine.q_layer import SLICED_CUTS
from qednet.model import Ballot, BossTable, Direct, ENode, Expert, Field, Net, Term, Unit, Vote, oracle
from tests.random_nets import SHAPES, all_codes, random_net, rows_for, sparse_expert


def random_codes(net, count=1100):
    """Two whole blocks and part of a third, with the inputs that take each sum to its extremes."""
    rng = np.random.default_rng(0)
    top = np.array([field.max_code for field in net.fields])
    codes = rng.integers(top + 1, size=(count, len(top)))
    for i, unit in enumerate(net.q_layer[: count // 2]):
        for term in unit.terms:
            codes[2 * i : 2 * i + 2, term.field] = [0, top[term.field]][:: np.sign(term.weight)]
    return codes


def assert_equals_oracle(net, codes):
    rows, engine = rows_for(net, codes), Engine(net)
    for arranged in (rows, np.asfortranarray(rows)):
        np.testing.assert_array_equal(engine.classify(arranged), oracle.classify(net, codes))
    with patch.object(assembly, "NATIVE_ROWS", 0):
        np.testing.assert_array_equal(engine.classify(rows), oracle.classify(net, codes))


def assert_equals_oracle_on_every_input(net):
    codes = all_codes(net)
    assert_equals_oracle(net, np.resize(codes, (max(600, len(codes)), codes.shape[1])))


def plain_fields(count, bits):
    return tuple(Field(i, bits, 0, 0) for i in range(count))


def bit_units(count):
    return tuple(Unit((Term(i, 1),), 1) for i in range(count))


def showing_q_bits(fields, units):
    """The class is the Q bits themselves, so no wrong bit can hide."""
    expert = Expert(tuple(range(len(units))), tuple(range(1 << len(units))))
    return Net(1 << len(units), 16, fields, tuple(units), (expert,), Direct())


@pytest.mark.quick_one_in(2)
@pytest.mark.parametrize("shape", SHAPES)
def test_every_input_of_small_nets(shape):
    for seed in range(40):
        assert_equals_oracle_on_every_input(random_net(seed, shape))


@pytest.mark.quick_one_in(2)
@pytest.mark.parametrize("shape", SHAPES)
def test_nets_with_wide_codes(shape):
    for seed in range(15):
        bits = np.random.default_rng(seed).integers(1, 17, size=seed + 1).tolist()
        net = random_net(seed, shape, field_bits=bits, n_units=20)
        assert_equals_oracle(net, random_codes(net))


@pytest.mark.quick_one_in(4)
@pytest.mark.parametrize(("bits", "drop"), [(3, 0), (4, 1), (6, 0), (7, 2), (8, 0), (8, 5), (12, 8)])
@pytest.mark.parametrize("weight", [1, -1, 3])
def test_every_cut_of_a_code_that_many_units_cut(bits, drop, weight):
    top = weight * ((1 << bits - drop) - 1)
    thresholds = np.arange(min(0, top) - 1, max(0, top) + 3)
    for together in np.resize(thresholds, (len(thresholds) // SLICED_CUTS + 1, SLICED_CUTS)):
        units = [Unit((Term(0, weight, drop),), threshold) for threshold in together.tolist()]
        assert_equals_oracle_on_every_input(showing_q_bits(plain_fields(1, bits), units))


@pytest.mark.parametrize("read_bits", [(3, 3), (5, 1), (1, 4), (2, 2, 2), (3, 1, 2), (1,) * 6])
def test_units_that_read_few_bits(read_bits):
    rng, fields = np.random.default_rng(0), tuple(Field(i, n + 1, 0, 0) for i, n in enumerate(read_bits))
    for _ in range(6):
        weights = rng.choice([-7, -3, -2, -1, 1, 2, 5], (8, len(fields)))
        thresholds = (weights * rng.integers(1 << np.array(read_bits), size=weights.shape)).sum(axis=1)
        units = [
            Unit(tuple(Term(i, weight, 1) for i, weight in enumerate(row)), threshold)
            for row, threshold in zip(weights.tolist(), thresholds.tolist(), strict=True)
        ]
        assert_equals_oracle_on_every_input(showing_q_bits(fields, units))


@pytest.mark.quick_one_in(5)
@pytest.mark.parametrize("size", [127, 128, 255, 256, 257])
def test_many_features_units_and_classes(size):
    net = random_net(size, "vote", field_bits=[3] * size, n_units=size, n_experts=3 * size, n_classes=size)
    assert_equals_oracle(net, random_codes(net))


@pytest.mark.parametrize(
    ("bits", "weights"),
    [
        (4, [9, -8]),  # a span of 255, the most that a byte holds
        (1, [128, -128]),
        (8, [129, -128]),  # 65,535
        (1, [32767, -32767, 2]),
        (16, [32767, -32767, 3]),  # 2^32 - 1
        (16, [32767, -32767, 4]),
        (16, [32767, -32767] * 2500),
    ],
)
def test_thresholds_at_the_ends_of_sums_that_fill_their_lanes(bits, weights):
    fields = plain_fields(len(weights), bits)
    terms = tuple(Term(i, weight) for i, weight in enumerate(weights))
    low, high = showing_q_bits(fields, [Unit(terms, 0)]).sum_range(Unit(terms, 0))
    net = showing_q_bits(fields, [Unit(terms, t) for t in (low, low + 1, 0, 1, high, high + 1)])
    assert_equals_oracle(net, random_codes(net, 530))


@pytest.mark.parametrize("weight", [1, -1, 3, -7])
@pytest.mark.parametrize(("bits", "drop"), [(5, 0), (8, 3), (12, 2), (12, 8), (16, 11)])
def test_single_terms_on_every_code(weight, bits, drop):
    top = weight * ((1 << bits) - 1 >> drop)
    thresholds = [end + nudge for end in (0, top // 2, top) for nudge in (-1, 0, 1)]
    net = showing_q_bits(plain_fields(1, bits), [Unit((Term(0, weight, drop),), t) for t in thresholds])
    assert_equals_oracle(net, all_codes(net))


@pytest.mark.quick_one_in(5)
@pytest.mark.parametrize("n_inputs", [0, 1, 2, 3, 6, 7, 10, 11, 16])
@pytest.mark.parametrize("n_classes", [2, 5])
def test_dense_tables_of_every_size(n_inputs, n_classes):
    rng = np.random.default_rng(n_inputs)
    outputs = tuple(rng.integers(n_classes, size=1 << n_inputs).tolist())
    expert = Expert(tuple(rng.permutation(16)[:n_inputs].tolist()), outputs)
    boss = BossTable(tuple(reversed(range(max(outputs) + 1))))
    for decision in (Direct(), boss):
        net = Net(n_classes, 2, plain_fields(16, 1), bit_units(16), (expert,), decision)
        assert_equals_oracle(net, random_codes(net))


def test_a_tree_of_300_leaves():
    net = random_net(0, "sparse", field_bits=[6] * 12, n_units=120, n_classes=7)
    net = replace(net, experts=(sparse_expert(np.random.default_rng(0), 120, 300, 7),))
    assert_equals_oracle(net, random_codes(net, 5000))


@pytest.mark.slow
def test_a_tree_deeper_than_the_recursion_limit():
    depth = 1100
    units = tuple(Unit((Term(0, 1),), i + 1) for i in range(depth))
    nodes = tuple(ENode(tuple(range(i)), (i,)) for i in range(depth))
    expert = Expert(tuple(range(depth)), tuple(i % 3 for i in range(depth + 1)), nodes)
    net = Net(3, 2, plain_fields(1, 11), units, (expert,), Direct())
    values = np.arange(2048)
    np.testing.assert_array_equal(Engine(net).classify(values[:, None] * 1.0), np.minimum(values, depth) % 3)


def test_sparse_nodes_that_are_no_tree():
    nodes = (ENode((0,), (1,)), ENode((1,), (2,)), ENode((2,), (0,)), ENode((0, 1, 2), ()))
    net = Net(6, 2, plain_fields(3, 1), bit_units(3), (Expert((0, 1, 2), (1, 2, 3, 4, 5), nodes),), Direct())
    assert_equals_oracle(net, all_codes(net))


@pytest.mark.parametrize("order", [(1, 0), (2, 0, 1), (3, 4, 0, 2, 1)])
def test_ties_go_by_the_stored_order(order):
    vote = Vote(tuple(Ballot(0, c) for c in order), (7,) * len(order), order)
    net = Net(len(order), 2, plain_fields(1, 1), bit_units(1), (Expert((0,), (0, 1)),), vote)
    assert Engine(net).classify(np.array([[0.0], [1.0]])).tolist() == [order[0]] * 2


def test_the_largest_votes_and_biases():
    experts = tuple(Expert((i,), (0, 255)) for i in range(8))
    ballots = tuple(Ballot(i, i % 3, 255 if i % 2 else -255) for i in range(8))
    for bias in [(2**31, 2**31 - 65025, -(2**31)), (-(2**31), -(2**31) + 1, -(2**31))]:
        net = Net(3, 2, plain_fields(8, 1), bit_units(8), experts, Vote(ballots, bias, (2, 1, 0)))
        assert_equals_oracle(net, all_codes(net))


@pytest.mark.parametrize(
    ("net", "answer"),
    [
        (Net(1, 1, (), (), (Expert((), (0,)),), Direct()), 0),
        (Net(2, 1, (), (Unit((), 0),), (Expert((0,), (0, 1)),), Direct()), 1),
        (Net(3, 1, (), (), (Expert((), (2,), ()),), Direct()), 2),
        (Net(3, 1, (), (), (), Vote((), (0, 5, 1), (0, 1, 2))), 1),
        (Net(3, 1, (), (), (), BossTable((2,))), 2),
    ],
)
def test_nets_that_read_nothing(net, answer):
    assert Engine(net).classify(np.ones((600, 2))).tolist() == [answer] * 600
    assert Engine(net).encode(np.ones((600, 2))).shape == (600, 0)


@pytest.mark.parametrize("shape", SHAPES)
def test_packed_bits_equal_unpacked_ones(shape):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        net = random_net(seed, shape, field_bits=rng.integers(1, 13, size=3 + 5 * seed).tolist(), n_units=16)
        fields = tuple(
            replace(f, shift=int(rng.integers(-1, f.bits + 1)), offset=-(f.column % 2)) for f in net.fields
        )
        net, rows = replace(net, fields=fields), rng.integers(2, size=(1100, len(fields)))
        answers = Engine(net).classify_packed(np.packbits(rows, axis=1))
        np.testing.assert_array_equal(answers, oracle.predict(net, rows))


@pytest.mark.parametrize("dtype", ["?", "i2", "U1", "f8", "U5", "O"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_answers_of_every_size(dtype, n_classes):
    net = showing_q_bits(plain_fields(2, 1), bit_units(2))
    net = replace(net, n_classes=n_classes, experts=(Expert((0, 1), (0, 1, n_classes - 1, 0)),))
    answers, codes = np.array([-7, 0, 5]).astype(dtype), random_codes(net, 40_000)
    for rows in (codes.astype(np.float32), codes.astype(np.float16)):
        found = Engine(net, answers).classify(rows)
        np.testing.assert_array_equal(found, answers[oracle.classify(net, codes)], strict=True)


def test_an_engine_survives_pickling():
    net = random_net(3, "vote")
    rows, engine = rows_for(net, all_codes(net)), Engine(net, answers=10 * np.arange(net.n_classes))
    engine.classify(rows)
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(engine)).classify(rows), 10 * oracle.predict(net, rows)
    )
