from math import exp, log

import numpy as np
import pytest
from scipy.stats import betabinom

from qednet.bounds import cluster_bound, hughes_accuracy, union_bound, vc_bound, vc_dimension
from qednet.bounds.width import study_width


def test_reference_values():
    occupancy, _ = study_width(5, None, delta=1)
    assert (occupancy.cells, occupancy.rows_at_random, occupancy.n) == (32, 160, 111)
    assert round(hughes_accuracy(32), 3) == 0.746
    assert round(hughes_accuracy(8, 50), 4) == 0.7161
    assert max(range(1, 65), key=lambda cells: hughes_accuracy(cells, 50)) == 8
    assert study_width(None, 100)[1].largest_q_nodes["hughes_peak"] == 3


@pytest.mark.parametrize("cells, rows", [(2, 1), (8, 50), (1024, 300), (4, 5000), (2, 30_000), (5, 60_000)])
def test_hughes_curve_equals_its_definition(cells, rows):
    below = np.cumsum(betabinom.pmf(np.arange(rows), rows, 1, cells - 1))
    expected = cells / 2 * (np.sum(1 - below**2) + 1) / (rows + cells)
    assert hughes_accuracy(cells, rows) == pytest.approx(expected, abs=1e-7)


def test_hughes_curve_equals_a_simulation():
    rng = np.random.default_rng(0)
    sources = rng.dirichlet(np.ones(8), (2, 20_000))
    counts = rng.multinomial(50, sources)
    assert np.where(counts[0] >= counts[1], *sources).sum(axis=1).mean() / 2 == pytest.approx(
        0.7161, abs=0.002
    )


def test_hughes_curve_runs_from_chance_to_its_limit():
    assert hughes_accuracy(32, 0) == hughes_accuracy(1, 9) == pytest.approx(hughes_accuracy(2**64, 50)) == 0.5
    assert hughes_accuracy(32, 10**12) == pytest.approx(hughes_accuracy(32))


def test_the_chance_of_no_empty_cell_equals_a_simulation():
    rows = round(256 * (log(256) + 1))
    chance = study_width(8, rows)[0].chance_all_filled
    filled = np.random.default_rng(0).multinomial(rows, [1 / 256] * 256, 2000).all(axis=1).mean()
    assert chance == pytest.approx(exp(-exp(-1)), abs=1e-3)
    assert chance == pytest.approx(filled, abs=0.03)


def test_the_advised_width_is_the_largest_that_the_rows_pay_for():
    rows = 20_000_000
    needs = {
        "one_row_a_cell": lambda m: 2**m + 1,
        "random_rows": lambda m: m * 2**m,
        "no_empty_cell": lambda m: 2**m * log(2**m / 0.05),
        "vc": lambda m: vc_bound(vc_dimension(m, 10)).n,
        "union": lambda m: union_bound(m, 10, 4).n,
        "cluster": lambda m: cluster_bound(2 ** (m - 1)).n,
    }
    largest = study_width(None, rows, features=10)[1].largest_q_nodes
    for rule, need in needs.items():
        assert need(largest[rule]) <= rows < need(largest[rule] + 1), rule
