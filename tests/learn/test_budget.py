import numpy as np
import pytest
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import rbf_kernel

from qednet import QEDClassifier
from qednet._support.errors import QedError, QedWarning
from qednet.learn.fit import fit_model
from qednet.learn.settings import Settings
from qednet.model import oracle, storage
from qednet.targets.xilinx import XILINX

MOONS, SIDES = make_moons(4400, noise=0.15, random_state=0)
BLOBS, KINDS = make_blobs(2400, 4, centers=6, cluster_std=1.5, random_state=2)


def fit(rows, labels, luts, **settings):
    model = fit_model(rows, labels, Settings(luts=luts, effort=0.1, **settings))
    assert XILINX.size(model.net) <= luts
    assert storage.loads(storage.dumps(model)) == model
    return model


def accuracy(model, rows, y):
    return (oracle.predict(model.net, rows) == y).mean()


@pytest.mark.slow
@pytest.mark.parametrize(("luts", "least"), [(1, 0.75), (5, 0.88), (40, 0.96)])
def test_two_classes_fit_their_budget(luts, least):
    assert accuracy(fit(MOONS[:400], SIDES[:400], luts), MOONS[400:], SIDES[400:]) > least


@pytest.mark.parametrize(
    ("luts", "least"),
    [(3, 0.5), pytest.param(12, 0.8, marks=pytest.mark.slow), pytest.param(90, 0.9, marks=pytest.mark.slow)],
)
def test_many_classes_fit_their_budget(luts, least):
    assert accuracy(fit(BLOBS[:400], KINDS[:400], luts), BLOBS[400:], KINDS[400:]) > least


def test_a_budget_too_small_for_the_index_is_refused():
    with pytest.raises(QedError, match=r"too small for any model.*Give at least 3"):
        fit(BLOBS, KINDS, 2)


@pytest.mark.slow
def test_the_threads_do_not_change_the_model():
    assert fit(BLOBS[:200], KINDS[:200], 60, n_jobs=1) == fit(BLOBS[:200], KINDS[:200], 60, n_jobs=3)


@pytest.mark.slow
def test_weights_and_codes_keep_to_their_widths():
    net = fit(MOONS[:300], SIDES[:300], 30, bits=1, input_bits=4).net
    assert {abs(term.weight) for unit in net.q_layer for term in unit.terms} == {1}
    assert max(field.bits for field in net.fields) <= 4


@pytest.mark.slow
def test_columns_that_tell_nothing_are_not_read():
    rows = np.column_stack([np.full(400, 7.0), MOONS[:400] * [1e-9, 1e12], np.zeros(400)])
    model = fit(rows, SIDES[:400], 30)
    assert [field.column for field in model.net.fields] == [1, 2]
    assert accuracy(model, rows, SIDES[:400]) > 0.95


@pytest.mark.slow
def test_a_wide_table_is_learned():
    rows, kinds = make_blobs(900, 200, centers=3, cluster_std=8, random_state=0)
    assert accuracy(fit(rows[:300], kinds[:300], 60), rows[300:], kinds[300:]) > 0.9


@pytest.mark.slow
def test_a_row_for_each_class_is_enough():
    rows = np.array([[0, 0], [9, 0], [0, 9]])
    assert accuracy(fit(rows, np.arange(3), 20), rows, np.arange(3)) == 1


@pytest.mark.slow
def test_rows_that_cannot_be_told_apart_give_the_larger_class():
    with pytest.warns(QedWarning, match="every feature is constant"):
        assert fit(np.ones((9, 2)), [0, 0] + [1] * 7, 20).evidence.training == ((0, 2), (0, 7))


@pytest.mark.slow
@pytest.mark.parametrize("max_fpr", [0.03, 0.4])
def test_max_fpr_holds_on_new_rows_with_nearly_the_best_recall(max_fpr):
    # Enough rows that the luck of the reserved ones moves the rate by about a sixth.
    rows, y = make_moons(40_000, noise=0.4, random_state=0)
    says = oracle.predict(fit(rows[:10_000], y[:10_000], 60, max_fpr=max_fpr).net, rows[10_000:])
    rows, is_positive = rows[10_000:], y[10_000:] == 1
    assert max_fpr / 2 < says[~is_positive].mean() < max_fpr * 1.1 + 0.01
    arcs, sides = make_moons(200)
    density = rbf_kernel(rows, arcs, gamma=1 / (2 * 0.4**2))
    chance = density @ sides / density.sum(axis=1)
    best_recall = (chance[is_positive] > np.quantile(chance[~is_positive], 1 - max_fpr)).mean()
    assert says[is_positive].mean() > 0.85 * best_recall


@pytest.mark.slow
def test_class_weights_move_the_decision():
    rows, y = make_moons(400, noise=0.5, random_state=0)
    low, high = (oracle.predict(fit(rows, y, 30, class_weight={1: w}).net, rows).mean() for w in (0.15, 6))
    assert low < 0.4 < 0.6 < high


@pytest.mark.slow
@pytest.mark.parametrize(
    "log_odds",
    [lambda a, b, c: 2 * a - b + c / 2, lambda a, b, c: 2 * np.abs(a) - b + c / 2 - 1.6],
    ids=["flat", "bent"],
)
def test_probabilities_are_near_the_true_ones(log_odds):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(12_000, 3))
    truth = 1 / (1 + np.exp(-log_odds(*rows.T)))
    y = rng.random(len(rows)) < truth
    losses = []
    for seed in range(4):
        model = QEDClassifier(luts=80, effort=0.1, random_state=seed).fit(rows[:2000], y[:2000])
        chances = model.predict_proba(rows[2000:])
        assert np.array_equal(chances.argmax(axis=1), model.predict(rows[2000:]))
        losses.append(log_loss(y[2000:], chances))
    assert np.mean(losses) < log_loss(y[2000:], truth[2000:]) + 0.04
