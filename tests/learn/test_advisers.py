import numpy as np
import pytest
from sklearn.datasets import make_blobs

from qednet.learn.shapes.budget import Budget
from qednet.learn.shapes.candidates import CommitteeShape, candidate_shapes
from qednet.model import oracle
from qednet.targets import FPGAS
from tests.learn.distilled import distilled, refitted

CLASSES = 8
BUDGET = Budget(FPGAS["ice40"], 150)
ADVISED = CommitteeShape(1, is_advised=True)


@pytest.fixture(scope="module")
def data():
    """Each class is six blobs, which is more than an expert of four inputs can tell from the rest."""
    rows, blobs = make_blobs(1_200, 5, centers=6 * CLASSES, random_state=0)
    return distilled(rows, blobs % CLASSES, BUDGET, 0.05, np.random.default_rng(0))


def trained(data, shape, passes):
    learner = shape.learner(data, BUDGET, np.random.default_rng(0))
    learner.run(passes)
    return learner


@pytest.mark.slow
def test_advisers_make_one_vote_a_class_go_further(data):
    plain, advised = (trained(data, s, 30).settle() for s in (CommitteeShape(1), ADVISED))
    assert advised.advisers and BUDGET.target.size(advised) <= BUDGET.luts
    assert 1 - data.score(advised) < 0.75 * (1 - data.score(plain))


def test_the_keys_follow_each_change_to_a_unit_or_an_adviser(data):
    learner = trained(data, CommitteeShape(2, is_advised=True), 12)
    net, codes = refitted(learner, 1.0)
    assert net.advisers
    assert np.array_equal(learner.criterion.keys.argmax(axis=0), oracle.classify(net, codes))
    assert np.array_equal(learner.criterion.keys.max(axis=0), learner.criterion.top)


def test_the_softmax_follows_each_change_to_a_unit_or_an_adviser(data):
    learner = trained(data, CommitteeShape(2, is_advised=True), 12)
    learner.criterion = learner.criterion.softmax
    net, codes = refitted(learner, 0.4)
    assert net.advisers
    totals = learner.criterion.totals
    offsets = np.log(totals.root.T) / np.log(totals.vote) - oracle.scores(net, codes)
    assert np.ptp(offsets - offsets[:, :1], axis=0).max() < 0.01  # the same on every row
    np.testing.assert_allclose(totals.mass, (totals.root**8).sum(axis=0), rtol=1e-3, atol=1e-6)
    np.testing.assert_allclose(
        totals.reward, (totals.targets * totals.root).sum(axis=0), rtol=1e-3, atol=1e-6
    )


@pytest.mark.parametrize(("n_classes", "luts", "votes"), [(26, 128, [1]), (26, 256, [3]), (26, 2_048, [])])
def test_advisers_are_tried_where_votes_are_few(n_classes, luts, votes):
    shapes = candidate_shapes(n_classes, 16, Budget(FPGAS["xilinx"], luts, from_pins=True))
    assert [shape.size for shape in shapes if getattr(shape, "is_advised", False)] == votes
