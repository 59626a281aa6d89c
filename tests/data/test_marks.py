import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from qednet.data.marks import answered_marks, are_marks
from qednet.data.recordings import Recordings
from qednet.model import Columns


def test_an_answer_takes_the_earliest_free_mark_within_the_window():
    marks, answers = np.array([10, 11, 50, 90]), np.array([9, 12, 13, 14, 55, 96])
    assert answered_marks(marks, answers, 5).tolist() == [-1, 0, 1, -1, 2, -1]


@pytest.mark.parametrize("seed", range(5))
def test_no_pairing_finds_more(seed):
    rng = np.random.default_rng(seed)
    marks, answers = (np.flatnonzero(rng.random(300) < 0.2) for _ in range(2))
    paired, delays = answered_marks(marks, answers, 6), answers[:, None] - marks
    best = maximum_bipartite_matching(csr_array((delays >= 0) & (delays <= 6)))
    assert len({*paired.tolist()} - {-1}) == np.sum(paired >= 0) == np.sum(best >= 0)


@pytest.mark.parametrize(
    ("labels", "marks"),
    [("0100110020", [1, 4, 5, 8]), ("0111022211", [1, 5, 8]), ("1100011000", [0, 5]), ("0000", [])],
)
def test_neighbours_are_two_events_unless_labels_span_events(labels, marks):
    y = np.array(list(map(int, labels)))
    places = np.flatnonzero(y)
    assert places[are_marks(places, y[places])].tolist() == marks


@pytest.mark.parametrize(("classes", "is_cut"), [((1, 2), True), ((1,) * 8, False)])
def test_training_keeps_every_class_and_shares_no_sample(classes, is_cut):
    y = np.concatenate([np.tile(np.r_[np.zeros(49, int), label], 20) for label in classes])
    edges, units = np.arange(len(classes) + 1) * 1000, np.arange(len(classes))
    data = Recordings(
        np.arange(len(y))[:, None], np.arange(3), y, edges, units, False, Columns.numeric(1), background=0
    )
    split = data.split(0.25, 30, np.random.default_rng(0))
    assert split.test.is_cut == bool(split.test_doubt) == is_cut
    assert {*split.y[split.marks()]} == {*split.test.y[split.test.marks()]} == {*classes}
    assert not np.isin(split.test.samples, split.samples).any()
