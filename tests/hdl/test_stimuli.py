import numpy as np
import pytest

from qednet.backends.hdl.stimuli import telling_values
from qednet.model import Direct, Expert, Field, Net, Term, Unit, oracle
from tests.random_nets import SHAPES, random_net


def oblique_net(seed):
    rng = np.random.default_rng(seed)
    q_layer = []
    for _ in range(6):
        weights = (rng.choice([-1, 1], 8) * rng.integers(1, 8, 8)).tolist()
        q_layer.append(Unit(tuple(Term(i, w) for i, w in enumerate(weights)), 128 * sum(weights)))
    expert = Expert(tuple(range(6)), tuple(rng.integers(3, size=64).tolist()))
    return Net(3, 4, tuple(Field(i, 8, 0, 0) for i in range(8)), tuple(q_layer), (expert,), Direct())


@pytest.mark.parametrize("seed", range(5))
def test_holds_real_rows_and_the_edges_and_extremes_of_each_sum(seed):
    net = oblique_net(seed)
    real = np.random.default_rng(1).integers(256, size=(50, 8), dtype=np.uint8)
    codes = telling_values(net, real)
    np.testing.assert_array_equal(codes[:50], real)
    for unit, sums in zip(net.q_layer, oracle.q_sums(net, codes).T, strict=True):
        assert {*net.sum_range(unit), unit.threshold - 1, unit.threshold, unit.threshold + 1} <= set(sums)


@pytest.mark.parametrize("seed", range(5))
def test_a_threshold_that_is_off_by_one_shows_at_the_port(seed):
    net = oblique_net(seed)
    codes = telling_values(net)
    for i, unit in enumerate(net.q_layer):
        for error in (-1, 1):
            q_layer = (*net.q_layer[:i], Unit(unit.terms, unit.threshold + error), *net.q_layer[i + 1 :])
            faulty = Net(3, 4, net.fields, q_layer, net.experts, Direct())
            assert (oracle.classify(faulty, codes) != oracle.classify(net, codes)).any()


def test_visits_the_cells_that_inputs_can_reach():
    net = oblique_net(0)
    others = np.random.default_rng(9).integers(256, size=(2000, 8))
    assert set(oracle.deciding_cells(net, others)) <= set(oracle.deciding_cells(net, telling_values(net)))


@pytest.mark.parametrize("shape", SHAPES)
def test_codes_stay_within_their_fields(shape):
    for seed in range(5):
        net = random_net(seed, shape, field_bits=[16, 1, 7])
        codes = telling_values(net)
        assert codes.min() == 0 and codes.max(axis=0).tolist() == [2**16 - 1, 1, 127]
