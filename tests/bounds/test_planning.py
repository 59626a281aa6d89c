import doctest
import itertools
from functools import partial
from math import isfinite, log, log2

import numpy as np
import pytest

from qednet.bounds import binomial, cluster_bound, planning, union_bound, vc_bound, vc_dimension, width
from qednet.bounds.capacity import Shape, committee, reachable_cells, shape_of
from qednet.bounds.planning import all_plans
from qednet.model import Ballot, Expert, Field, Net, Term, Unit, Vote
from tests.random_nets import SHAPES, random_net

FINE = {"epsilon": 0.1, "delta": 1}
BOUNDS = [partial(vc_bound, 50), partial(union_bound, 5, 10, 4), partial(cluster_bound, 16, classes=3)]


def test_reference_values():
    assert vc_bound(50, **FINE).n == 919_261
    assert vc_bound(50, **FINE).n_approx == 902_078
    assert union_bound(5, 10, 1, **FINE).n == 12_339
    for bits in (2, 4, 16):
        assert union_bound(5, 10, bits, **FINE).n == pytest.approx(4713.4 + 7624.6 * bits, abs=1.5)
    assert [cluster_bound(c, **FINE).n for c in (10, 16, 55)] == [5823, 9150, 30_776]


@pytest.mark.parametrize("module", [binomial, planning, width])
def test_the_docstrings_examples_hold(module):
    result = doctest.testmod(module)
    assert result.attempted and not result.failed


@pytest.mark.parametrize("bound", BOUNDS)
def test_any_two_give_the_third(bound):
    rows = bound(epsilon=0.07, delta=0.01).n
    assert bound(samples=rows, epsilon=0.07).delta <= 0.01 < bound(samples=rows - 1, epsilon=0.07).delta
    assert bound(samples=rows, delta=0.01).epsilon <= 0.07 < bound(samples=rows - 1, delta=0.01).epsilon


@pytest.mark.parametrize("bound", BOUNDS)
@pytest.mark.parametrize("rows", [1, 20, 50])
def test_too_few_rows_are_called_vacuous(bound, rows):
    assert bound(samples=rows, epsilon=0.5).vacuous
    assert bound(samples=rows, delta=0.5).vacuous
    assert not bound(samples=10**9, delta=0.5).vacuous


@pytest.mark.parametrize("shape", [Shape(64, 10**6, 16, 2), Shape(512, 10**12, 64, 10**6)])
@pytest.mark.parametrize(
    "goal",
    [(None, 1e-6, 0.05), (None, 1e-12, 1e-300), (10**200, 1, None), (10**200, None, None), (1, None, None)],
)
def test_extreme_arguments_do_not_overflow(shape, goal):
    for plan in all_plans(shape, samples=goal[0], epsilon=goal[1], delta=goal[2]):
        assert all(map(isfinite, (plan.n, plan.epsilon, plan.delta, plan.log10_delta)))


def test_a_very_wide_net_is_dominated_by_its_cells():
    assert union_bound(64, 10**6, 4, epsilon=1e-6).n == pytest.approx(2**64 * log(2) * 2e12, rel=1e-9)


def test_more_classes_cost_only_in_the_table():
    extra = union_bound(5, 10, 4, classes=8).n - union_bound(5, 10, 4).n
    assert extra == pytest.approx(32 * log(4) * 200, abs=1)
    assert cluster_bound(10, classes=4, **FINE).n == pytest.approx((2 + 80 * 2) * log(2) * 200, abs=1)


@pytest.mark.parametrize("q_nodes, features, classes", [(1, 1, 2), (5, 10, 2), (8, 2, 5)])
def test_the_vc_dimension_is_where_sauers_count_falls_behind(q_nodes, features, classes):
    def log_growth(rows):
        units = q_nodes * (features + 1) * log2(np.e * rows / (features + 1))
        return reachable_cells(q_nodes, features) * log2(classes) + units

    dimension = vc_dimension(q_nodes, features, classes)
    assert log_growth(dimension) >= dimension and log_growth(dimension + 1) < dimension + 1


def test_lines_in_the_plane_make_as_many_cells_as_counted():
    angles = np.arange(5) * 2 * np.pi / 5
    points = np.random.default_rng(0).uniform(-9, 9, (20_000, 2))
    assert (
        len(np.unique(points @ [np.cos(angles), np.sin(angles)] >= 1, axis=0)) == reachable_cells(5, 2) == 16
    )
    assert reachable_cells(5, 10) == 32


def test_the_committee_count_covers_every_small_committee():
    patterns = np.array(list(itertools.product([0, 1], repeat=3)))
    experts = [
        np.outer(np.array(table)[patterns[:, unit]], np.eye(2)[target])
        for unit, table, target in itertools.product(range(3), itertools.product([0, 1], repeat=2), range(2))
    ]
    maps = {
        tuple((first + second + np.array([0, bias])).argmax(axis=1))
        for first, second in itertools.combinations_with_replacement(experts, 2)
        for bias in np.arange(-4, 4, 0.5)
    }
    bits = committee(3, 2, experts=2, expert_inputs=1, vote_bits=1).bits
    assert log2(len(maps)) <= bits == pytest.approx(2 * log2(24) + 2 * log2(4) + 1)


def test_an_adviser_is_counted_as_a_table_and_as_one_more_input_to_choose():
    fields = tuple(Field(column, 1, 0, 0) for column in range(3))
    units = tuple(Unit((Term(field, 1),), 1) for field in range(3))
    vote, table = Vote((Ballot(0, 1),), (0, 0), (0, 1)), (0, 1, 1, 0)
    plain = Net(2, 1, fields, units, (Expert((0, 1), table),), vote)
    advised = Net(2, 1, fields, units, (Expert((0, 3), table),), vote, advisers=(Expert((1, 2), table),))
    # Two tables of four cells, each on two of four bits, in place of one on two of three.
    more = 2 * (log2(6) + 4) - (log2(3) + 4)
    assert shape_of(advised).net_bits - shape_of(plain).net_bits == pytest.approx(more)


@pytest.mark.parametrize("shape", SHAPES)
def test_every_kind_of_net_has_its_three_sizes(shape):
    for seed in range(20):
        plans = all_plans(shape_of(random_net(seed, shape)))
        assert plans[0].n > plans[1].n > 0 and plans[2].n > 0
