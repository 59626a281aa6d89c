import dataclasses

import numpy as np
import pytest
from msgspec.structs import replace
from sklearn.datasets import make_blobs

from qednet.learn.kernels.bit_slices import BLOCK
from qednet.learn.rewiring.flips import STEPS, flip_gains
from qednet.learn.rewiring.network import Network
from qednet.learn.rewiring.rewirer import MOST_LEVELS, Rewirer, rewired
from qednet.learn.shapes.budget import Budget
from qednet.learn.shapes.candidates import CommitteeShape, Schedule
from qednet.model import Ballot, Expert, Term, Unit, oracle
from qednet.targets import FPGAS
from tests.learn.distilled import distilled

CLASSES = 5


@pytest.fixture(scope="module", params=[("xilinx", 50), ("ice40", 90)], ids=lambda param: param[0])
def searched(request):
    """Each class is five blobs, which is more than such a budget can tell apart."""
    target, luts = request.param
    budget, rng = Budget(FPGAS[target], luts), np.random.default_rng(0)
    rows, blobs = make_blobs(1_000, 5, centers=5 * CLASSES, cluster_std=2, random_state=0)
    data = distilled(rows, blobs % CLASSES, budget, 0.05, rng)
    return (
        CommitteeShape(2, is_advised=True).trained(data, budget, Schedule(10, lambda: None), rng),
        data,
        budget,
    )


def test_a_net_as_tables_gives_the_same_scores(searched):
    net, data, _ = searched
    tables, rows = Network(net, data, np.random.default_rng(0)).net(), data.scoring.rows
    assert len(tables.advisers) > len(net.advisers)
    assert np.array_equal(*(oracle.scores(n, oracle.codes_of(n, rows)) for n in (net, tables)))


def test_two_units_that_are_one_bit_share_a_slot(searched):
    net, data, _ = searched
    bits = net.fields[0].bits
    twins = Unit.of_bit(0, bits - 1, bits), Unit((Term(0, 1),), 1 << bits - 1)
    vote = replace(net.decision, ballots=(Ballot(0, 1),))
    net = replace(net, q_layer=twins, advisers=(), experts=(Expert((0, 1), (0, 0, 1, 1)),), decision=vote)
    tables = Network(net, data, np.random.default_rng(0)).net()
    assert (tables.q_layer, tables.experts) == (twins[:1], (Expert((0,), (0, 1)),))


def test_the_gains_of_a_flip_add_up_to_what_the_oracle_finds(searched):
    net, data, budget = searched
    # Targets that bytes hold exactly, in rows of unequal weight.
    rng, totals = np.random.default_rng(0), data.targets.sum(axis=0, dtype=float)
    whole = rng.multinomial(STEPS, (data.targets / totals).T).T
    data = dataclasses.replace(data, targets=(whole / STEPS * rng.random(len(totals))).astype(np.float32))
    rewirer = Rewirer(net, data, budget, np.random.default_rng(0))
    network, blocks = rewirer.network, np.arange(2)
    order = network.order(rewirer.is_live)
    chosen = order[:: len(order) // 6].copy()
    words = np.zeros((len(chosen), network.first_expert // 64, 3 * BLOCK), np.uint64)
    gains = np.zeros((len(chosen), 3 * BLOCK), np.float32)
    reading = network.sources, rewirer.stakes._replace(least=0.0)
    flip_gains(
        network.tables, order, network.head, np.zeros(1, np.float32), *reading, chosen, blocks, words, gains
    )

    def earned(slot, table):
        before, network.tables.tables[slot] = network.tables.tables[slot], table
        fixed, network.tables.tables[slot] = network.net(), before
        said = oracle.classify(fixed, data.codes_for(fixed)[: 2 * BLOCK])
        return data.targets[said, np.arange(2 * BLOCK)].mean()

    expected = [earned(slot, 2**64 - 1) - earned(slot, 0) for slot in chosen]
    assert np.abs(expected).max() > 0.01
    np.testing.assert_allclose(gains.sum(axis=1), expected, atol=1e-5)


def test_rewiring_gains_within_the_budget_and_the_levels(searched):
    net, data, budget = searched
    better = rewired(net, data, budget, Schedule(20, lambda: None), np.random.default_rng(0))
    assert budget.luts_of(better) <= budget.luts
    assert len(better.adviser_layers) < MOST_LEVELS
    assert data.ceiling - data.score(better) < 0.95 * (data.ceiling - data.score(net))


def test_rewiring_gives_up_tables_to_meet_a_smaller_budget(searched):
    net, data, budget = searched
    smaller = Budget(budget.target, budget.luts_of(net) - 4)
    found = rewired(net, data, smaller, Schedule(4, lambda: None), np.random.default_rng(0))
    assert smaller.luts_of(found) <= smaller.luts
