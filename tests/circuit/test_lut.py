import numpy as np
import pytest
from msgspec.structs import replace

from qednet.circuit.netlist import Add
from qednet.model import Ballot, Direct, ENode, Expert, Field, Net, Term, Unit, Vote, oracle
from qednet.model.flatten import chip_graph
from qednet.targets.xilinx import XILINX
from tests.netlist_values import evaluate
from tests.random_nets import SHAPES, all_codes, random_net


def assert_equals_oracle(net, codes):
    expected = oracle.classify(net, codes)
    netlist = XILINX.lower(chip_graph(net))
    assert np.array_equal(evaluate(netlist, net, codes)[0], expected)
    for node in netlist.nodes:
        adds = isinstance(node, Add)
        functions, room = (node.b, XILINX.chain.addend_inputs) if adds else (node.outputs, XILINX.lut_inputs)
        assert all(len(logic.inputs) <= room for logic in functions)
    y, scores = evaluate(XILINX.lower(chip_graph(net, True)), net, codes)
    assert np.array_equal(y, expected)
    assert np.array_equal(scores + chip_graph(net, True).outputs["scores"].offset, oracle.scores(net, codes))


def random_codes(net, rows=3000):
    rng = np.random.default_rng(0)
    top = np.array([field.max_code for field in net.fields])
    return np.vstack(
        [rng.integers(top + 1, size=(rows, len(top))), top * rng.integers(2, size=(rows, len(top)))]
    )


def one_unit(field_bits, terms, threshold):
    fields = tuple(Field(i, bits, 0, 0) for i, bits in enumerate(field_bits))
    return Net(2, 8, fields, (Unit(tuple(terms), threshold),), (Expert((0,), (0, 1)),), Direct())


def popcount_vote(voters, bias):
    fields = tuple(Field(i, 1, 0, 0) for i in range(voters))
    q_layer = tuple(Unit((Term(i, 1),), 1) for i in range(voters))
    experts = tuple(Expert((i,), (0, 1)) for i in range(voters))
    return Net(
        2, 2, fields, q_layer, experts, Vote(tuple(Ballot(i, 1) for i in range(voters)), (bias, 0), (0, 1))
    )


@pytest.mark.quick_one_in(3)
@pytest.mark.parametrize("first", [0, 20, 40])
@pytest.mark.parametrize("shape", SHAPES)
def test_small_nets_on_every_input(shape, first):
    for seed in range(first, first + 20):
        net = random_net(seed, shape)
        assert_equals_oracle(net, all_codes(net))


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
def test_larger_nets(shape):
    for seed in range(6):
        experts = {"vote": 20 + 25 * seed}.get(shape)
        net = random_net(seed, shape, [8, 6, 3, 16, 1, 5, 12, 8], 30, experts, [2, 3, 10, 26, 2, 5][seed])
        assert_equals_oracle(net, random_codes(net))


@pytest.mark.quick_one_in(4)
@pytest.mark.parametrize("weight_bits", [1, 4, 9, 16])
def test_dense_units_that_share_partial_sums(weight_bits):
    rng = np.random.default_rng(weight_bits)
    fields = tuple(Field(i, int(bits), 0, 0) for i, bits in enumerate(rng.integers(1, 10, size=24)))
    largest = max(1, 2 ** (weight_bits - 1) - 1)
    weights = rng.integers(1, largest + 1, size=(6, 24)) * rng.choice([-1, 1], size=(6, 24))
    weights[0], weights[1] = abs(weights[0]), -abs(weights[1])
    middles = weights @ [field.max_code for field in fields] // 2
    q_layer = tuple(
        Unit(tuple(Term(i, w) for i, w in enumerate(row)), middle)
        for row, middle in zip(weights.tolist(), middles.tolist(), strict=True)
    )
    net = Net(64, weight_bits, fields, q_layer, (Expert(tuple(range(6)), tuple(range(64))),), Direct())
    assert_equals_oracle(net, random_codes(net))


@pytest.mark.parametrize("tie_order", [(0, 1), (1, 0)])
def test_a_tie_of_two_classes_goes_by_the_order(tie_order):
    net = popcount_vote(4, 2)
    net = replace(net, decision=replace(net.decision, tie_order=tie_order))
    assert_equals_oracle(net, all_codes(net))


def test_every_threshold_of_a_small_sum():
    for threshold in range(-66, 95):
        net = one_unit([4, 4, 3], [Term(0, 5), Term(1, -4), Term(2, 2)], threshold)
        assert_equals_oracle(net, all_codes(net))


@pytest.mark.quick_one_in(5)
@pytest.mark.parametrize("voters", [*range(1, 30), 64, 127, 257])
def test_counters_reach_every_total(voters):
    net = popcount_vote(voters, voters // 2)
    rng = np.random.default_rng(voters)
    codes = np.array(
        [rng.permutation(voters) < ones for ones in range(voters + 1) for _ in range(8)], np.int64
    )
    assert_equals_oracle(net, codes)


def test_sparse_nodes_that_form_no_tree():
    fields = tuple(Field(i, 1, 0, 0) for i in range(3))
    q_layer = tuple(Unit((Term(i, 1),), 1) for i in range(3))
    nodes = (ENode((0,), (1,)), ENode((1,), (2,)), ENode((2,), (0,)))
    net = Net(4, 2, fields, q_layer, (Expert((0, 1, 2), (0, 1, 3, 2), nodes),), Direct())
    assert_equals_oracle(net, all_codes(net))


@pytest.mark.parametrize(
    ("bits", "threshold", "luts"), [(8, 128, 0), (8, 0, 0), (8, 256, 0), (6, 17, 1), (8, 68, 1), (8, 69, 2)]
)
def test_price_of_one_threshold(bits, threshold, luts):
    assert XILINX.size(one_unit([bits], [Term(0, 1)], threshold)) == luts


def test_a_vote_costs_well_under_a_lut_to_count():
    assert XILINX.size(popcount_vote(100, 50)) <= 62
