import numpy as np
import pytest
from sklearn.datasets import load_wine, make_blobs, make_moons
from threadpoolctl import threadpool_limits

from qednet._support import limits
from qednet._support.errors import QedError, QedWarning
from qednet.learn.fit import fit_model
from qednet.learn.settings import Settings
from qednet.learn.single import whitened as sample
from qednet.model import oracle, storage
from qednet.model.probability import probabilities

MOONS, SIDES = make_moons(4400, noise=0.15, random_state=0)
X, Y = MOONS[:400], SIDES[:400]


def fit(rows=X, labels=Y, **settings):
    return fit_model(rows, labels, Settings(**settings))


def accuracy(model, rows=MOONS[400:], y=SIDES[400:]):
    return (oracle.predict(model.net, rows) == y).mean()


@pytest.mark.parametrize("bits", [1, 2, 4, 16])
def test_every_weight_width_learns_a_curved_boundary(bits):
    model = fit(bits=bits)
    assert model.net.weight_bits == bits
    assert accuracy(model) > 0.96


def test_one_bit_weights_are_dense_and_a_given_width_is_kept():
    model = fit(*load_wine(return_X_y=True), bits=1, q_nodes=4)
    assert [[abs(term.weight) for term in unit.terms] for unit in model.net.q_layer] == [[1] * 13] * 4


@pytest.mark.parametrize("refine", [True, False])
def test_evidence_counts_every_row_though_the_search_samples(refine, monkeypatch):
    monkeypatch.setattr(sample, "MAX_ROWS", 300)
    labels = np.where(np.arange(len(SIDES)) < 3, 2, SIDES)
    rows = MOONS + 5 * (labels == 2)[:, None]
    model = fit(rows, labels, refine=refine)
    confusion = np.zeros((3, 3), int)
    np.add.at(confusion, (labels, oracle.predict(model.net, rows)), 1)
    assert np.array_equal(model.evidence.training, confusion)
    assert confusion.trace() == np.max(model.evidence.cell_counts, axis=1).sum() > 0.93 * len(rows)


def test_the_seed_alone_fixes_the_model():
    with threadpool_limits(2):
        first = storage.dumps(fit(seed=1))
    assert first == storage.dumps(fit(np.asfortranarray(X), seed=1)) != storage.dumps(fit(seed=2))


def test_awkward_columns_do_no_harm():
    rng, n = np.random.default_rng(0), len(MOONS)
    spike = np.arange(n) == 7
    rows = np.column_stack(
        [MOONS * [1e-9, 1e9], np.ones(n), spike, rng.standard_cauchy(n), np.eye(3)[rng.integers(3, size=n)]]
    )
    rows[3, 0] = 1e30
    assert accuracy(fit(rows[:800], SIDES[:800]), rows[800:], SIDES[800:]) > 0.95


def test_few_noisy_rows_do_not_overfit():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(3300, 10))
    signal = rows.sum(axis=1)
    y = signal + 2 * rng.normal(size=len(rows)) > 0
    assert accuracy(fit(rows[:300], y[:300]), rows[300:], signal[300:] > 0) > 0.9


def test_of_too_many_features_the_telling_ones_are_read(monkeypatch):
    monkeypatch.setattr(limits, "MAX_SEARCHED_FEATURES", 2)
    rows = np.column_stack([np.random.default_rng(0).normal(size=(len(X), 20)), X])
    assert {term.field for unit in fit(rows).net.q_layer for term in unit.terms} == {20, 21}


@pytest.mark.parametrize("refine", [True, False])
@pytest.mark.parametrize(("n_features", "n_classes"), [(2, 2), (6, 3)])
def test_separate_blobs_are_not_split(refine, n_features, n_classes):
    lattice = 14 * np.array(list(np.ndindex((3,) * n_features)))
    centres = np.random.default_rng(0).permutation(lattice)[: 3 * n_classes]
    rows, blob = make_blobs(600, centers=centres, random_state=0)
    model = fit(rows, blob % n_classes, clusters=3, refine=refine)
    clusters = model.evidence.clusters
    assert (clusters.per_class, clusters.total, clusters.split) == (3, 3 * n_classes, 0)
    assert accuracy(model, rows, blob % n_classes) == 1


def test_clusters_that_overlap_are_reported_as_split():
    assert fit(*make_moons(400, noise=0.4, random_state=0), clusters=1).evidence.clusters.split == 2


def test_class_weights_move_the_decision_and_probabilities_follow_it():
    rows, y = make_moons(500, noise=0.5, random_state=0)
    shares = []
    for weight in (0.1, 1, 10):
        model = fit(rows, y, class_weight={1: weight})
        codes = oracle.encode(model.net.fields, MOONS * 3)
        chances = probabilities(model, codes)
        assert np.allclose(chances.sum(axis=1), 1)
        assert np.array_equal(chances.argmax(axis=1), oracle.classify(model.net, codes))
        shares.append(oracle.predict(model.net, rows).mean())
    assert shares[0] + 0.1 < shares[1] < shares[2] - 0.1


@pytest.mark.parametrize("pair", [(-1, 1), ("10", "2"), (False, True), (0.5, 2.5)])
def test_labels_keep_their_type(pair):
    classes = fit(labels=np.array(pair, object)[Y], refine=False).classes
    assert classes == pair and type(classes[0]) is type(pair[0])


def test_rows_that_cannot_be_told_apart_give_the_larger_class():
    with pytest.warns(QedWarning, match="every feature is constant"):
        assert fit(np.ones((5, 2)), [0, 1, 1, 1, 0]).evidence.training == ((0, 2), (0, 3))
    assert np.trace(fit(np.array([[0], [0], [1], [1]]), [0, 1, 0, 1]).evidence.training) == 2


def test_a_width_that_the_rows_cannot_fill_is_built_with_a_warning():
    with pytest.warns(QedWarning, match="20 rows cannot fill the 64 cells"):
        assert len(fit(X[:20], Y[:20], q_nodes=6).net.q_layer) == 6


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"q_nodes": 10**9}, "at most 16"),
        ({"q_nodes": 2.5}, "whole number"),
        ({"bits": 17}, "from 1 to 16"),
        ({"seed": -1}, "at least 0"),
        ({"luts": 100, "q_nodes": 3}, "chooses the shape itself"),
        ({"luts": 100, "refine": False}, "chooses the shape itself"),
        ({"luts": 100, "clusters": 2}, "chooses the shape itself"),
        ({"effort": 2}, "give luts"),
        ({"clusters": 5000}, "at most 2,048"),
        ({"max_fpr": 1.5}, "below 1"),
        ({"max_fpr": 0.1, "labels": np.arange(400) % 3}, "needs two classes"),
        ({"class_weight": {"cat": 2}}, "do not hold"),
        ({"class_weight": {0: -1}}, "from 0"),
        ({"labels": np.zeros(400)}, "only one class"),
        ({"labels": Y[1:]}, "400 rows but 399 labels"),
        ({"labels": np.where(Y, np.nan, 1)}, "label is missing"),
        ({"rows": np.where(X[4, 1] == X, np.nan, X)}, "row 5, column 'x1' is missing"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(QedError, match=message):
        fit(**arguments)
