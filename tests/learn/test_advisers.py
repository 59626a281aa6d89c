import numpy as np
import pytest
from sklearn.datasets import make_blobs

from qednet.learn.shapes import soft_vote
from qednet.learn.shapes.budget import Budget
from qednet.learn.shapes.candidates import CommitteeShape, candidate_shapes
from qednet.learn.shapes.distillation import Examples
from qednet.model import oracle
from qednet.targets import FPGAS
from tests.learn.pools import pool_of

CLASSES = 8
BUDGET = Budget(FPGAS["ice40"], 150)
ADVISED = CommitteeShape(1, is_advised=True)


@pytest.fixture(scope="module")
def pool():
    """Each class is six blobs, which is more than an expert of four inputs can tell from the rest."""
    rows, blobs = make_blobs(1_200, 5, centers=6 * CLASSES, random_state=0)
    return pool_of(rows, blobs % CLASSES, BUDGET, 0.05, np.random.default_rng(0))


def trained(pool, shape, passes):
    learner = shape.learner(pool, BUDGET, np.random.default_rng(0))
    learner.run(passes, lambda: None)
    return learner


def test_advisers_make_one_vote_a_class_go_further(pool):
    plain, advised = (trained(pool, s, 30).settle(lambda net: net) for s in (CommitteeShape(1), ADVISED))
    assert advised.advisers and BUDGET.target.size(advised) <= BUDGET.luts
    assert 1 - pool.judge(advised) < 0.75 * (1 - pool.judge(plain))


def refitted(pool, progress):
    learner = trained(pool, CommitteeShape(2, is_advised=True), 12)
    learner.contest = None
    learner.refit_readers(progress)
    first = learner.market.first_paid
    for slot in np.flatnonzero(learner.readers()[first:]) + first:
        learner.refit_unit(slot, learner.market.rules, 0.0)
    assert learner.net().advisers
    return learner


def test_the_keys_follow_each_change_to_a_unit_or_an_adviser(pool):
    learner = refitted(pool, 1.0)
    net, contest = learner.net(), learner.contest
    codes = pool.codes_for(net, Examples(contest.codes, contest.targets))
    assert np.array_equal(contest.keys.argmax(axis=0), oracle.classify(net, codes))
    assert np.array_equal(contest.keys.max(axis=0), contest.top)


def test_the_softmax_follows_each_change_to_a_unit_or_an_adviser(pool):
    learner = refitted(pool, 0.4)
    net, batch = learner.net(), learner.batch
    scores = oracle.scores(net, pool.codes_for(net, Examples(batch.codes, batch.targets)))
    votes = np.log(batch.root.T) / np.log(batch.vote)
    leads = (votes - scores) - (votes - scores)[:, :1]
    assert np.ptp(leads, axis=0).max() < 0.01  # the same offset on every row
    kept = batch.mass.copy(), batch.reward.copy()
    soft_vote.total_up(batch)
    np.testing.assert_allclose(kept, (batch.mass, batch.reward), rtol=1e-3, atol=1e-6)


@pytest.mark.parametrize(("n_classes", "luts", "votes"), [(26, 128, [1]), (26, 256, [3]), (26, 2_048, [])])
def test_advisers_are_tried_where_votes_are_few(n_classes, luts, votes):
    shapes = candidate_shapes(n_classes, 16, Budget(FPGAS["xilinx"], luts, from_pins=True))
    assert [shape.votes for shape in shapes if getattr(shape, "is_advised", False)] == votes
