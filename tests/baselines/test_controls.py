"""Each complexity control of Raudys 4.5 and 4.6 does what the chapter says, on the SLP and the MLP."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

from qednet import QedError
from qednet.baselines import LVQ, MLP, SLP, Boss
from qednet.baselines.jitter import Jitter
from tests.baselines.sources import direction, gaussian_classes, mean_difference, pooled_covariance, ring

small_mlp = partial(MLP, hidden_units=6, max_iter=40, random_state=0)
both = pytest.mark.parametrize("make", [partial(SLP, random_state=0), small_mlp], ids=["SLP", "MLP"])


def output_norm(model):
    return np.linalg.norm(model.coef_ if isinstance(model, SLP) else model.coefs_[1])


@both
@pytest.mark.parametrize(
    "control", [{"weight_decay": 0.05}, {"target": 0.5}, {"input_noise": 1.0}, {"weight_noise": 1.0}], ids=str
)
def test_regularizers_keep_the_sums_small(make, control):
    X, y = gaussian_classes(distance=5)
    make = partial(make, weight_decay=0, step_growth=1)
    free, held = make().fit(X, y), make(**control).fit(X, y)
    assert np.abs(held.decision_function(X)).mean() < 0.9 * np.abs(free.decision_function(X)).mean()
    assert held.score(X, y) > 0.9


@both
def test_target_noise_moves_the_weights_and_keeps_the_rule(make):
    X, y = gaussian_classes(distance=5)
    quiet, noisy = (make(cost="squares", target_noise=spread).fit(X, y) for spread in (0, 0.5))
    assert not np.allclose(quiet.decision_function(X), noisy.decision_function(X), atol=0.05)
    assert noisy.score(X, y) > 0.95


@pytest.mark.parametrize(
    ("control", "within"), [({"weight_decay": 0.49}, 1e-6), ({"input_noise": 0.7}, 0.03)]
)
def test_decay_and_spherical_noise_both_give_the_ridge_estimate(control, within):
    X, y = gaussian_classes()
    slp = SLP.classic(activation="linear", max_iter=2000, random_state=0, **control).fit(X, y)
    ridge = direction(np.linalg.solve(pooled_covariance(X, y) + 0.49 * np.eye(5), mean_difference(X, y)))
    assert_allclose(direction(slp.coef_), ridge, atol=within)
    assert (
        np.abs(direction(np.linalg.solve(pooled_covariance(X, y), mean_difference(X, y))) - ridge).max() > 0.1
    )


@both
def test_antiregularization_sets_the_size_of_the_output_weights(make):
    X, y = gaussian_classes(distance=1)
    model = make(scaling="centre", antiregularization=0.02, weight_norm=6, max_iter=150).fit(X, y)
    assert output_norm(model) == pytest.approx(6, rel=0.05)
    assert output_norm(make(scaling="centre", max_iter=10).fit(X, y)) < 3


def contaminated(n_rows, seed):
    """Example 10: two thin classes, and a tenth of the rows scattered across them."""
    rng, y = np.random.default_rng(seed), np.arange(n_rows) % 2
    X = rng.multivariate_normal([0, 0], [[0.04, 0.0196], [0.0196, 0.01]], n_rows)
    X += np.outer(2 * y - 1, [0.03, -0.023])
    stray = rng.random(n_rows) < 0.1
    X[stray] = rng.multivariate_normal([0, 0], [[1, -0.7], [-0.7, 1]], stray.sum())
    return X, y


def test_antiregularization_can_find_the_rule_that_stray_rows_hide():
    make = partial(SLP.classic, learning_step=0.5, max_iter=500)
    plain, pushed = (
        [
            make(antiregularization=a).fit(*contaminated(200, s)).score(*contaminated(2000, 99))
            for s in range(4)
        ]
        for a in (0, 0.02)
    )
    assert max(plain) < 0.6 and max(pushed) > 0.88


def test_directed_noise_stays_in_the_plane_of_each_class():
    y = np.arange(200) % 2
    rows = np.column_stack([np.random.default_rng(0).normal(size=(200, 2)), 0.01 * y])
    directed, spherical = (Jitter(rows, y, 0.5, k)(np.random.default_rng(0)) - rows for k in (3, 0))
    assert not directed[:, 2].any() and directed[:, :2].std() > 0.05
    assert_allclose(spherical.std(axis=0), 0.5, rtol=0.15)


@both
def test_directed_noise_copes_with_a_class_of_one_row(make):
    X, y = gaussian_classes((30, 1), distance=9)
    assert make(input_noise=0.5, noise_neighbours=4).fit(X, y).score(X, y) == 1


@both
def test_early_stopping_keeps_the_weights_of_least_validation_error(make):
    X, y = gaussian_classes((530, 530), n_features=40, distance=2.5, correlated=False)
    train = np.arange(len(y)) % 530 < 30
    given = {"X_val": X[~train], "y_val": y[~train]}
    stopped = make(early_stopping=True, patience=5, weight_decay=0).fit(X[train], y[train], **given)
    unstopped = make(weight_decay=0).fit(X[train], y[train], **given)
    errors = stopped.history_.validation_error
    assert 1 - stopped.score(X[~train], y[~train]) == pytest.approx(errors.min())
    assert stopped.n_iter_ == stopped.best_iteration_ + 5 < unstopped.n_iter_
    assert_allclose(errors, unstopped.history_.validation_error[: stopped.n_iter_])


@both
def test_early_stopping_finds_its_own_validation_rows(make):
    X, y = gaussian_classes((40, 40), distance=1)
    errors = make(early_stopping=True, validation_fraction=0.25).fit(X, y).history_.validation_error
    assert errors.any() and np.allclose(errors * 20, (errors * 20).round())
    with pytest.raises(QedError, match="no rows are left for validation"):
        make(early_stopping=True).fit(X[38:42], y[38:42])


@pytest.mark.parametrize("scaling", ["centre", "standardize", "whiten"])
def test_training_resumes_from_given_weights(scaling):
    X, y = ring(200, n_idle=1)
    X = X * [1, 30, 0.1] + 5
    still = {"scaling": scaling, "max_iter": 1, "learning_step": 1e-12}
    slp = SLP(**still).fit(X, y, coef_init=[1, 0.1, -2], intercept_init=0.5)
    assert_allclose(slp.decision_function(X), X @ [1, 0.1, -2] + 0.5, atol=1e-6)
    first = small_mlp().fit(X, y)
    second = small_mlp(**still).fit(X, y, coefs_init=first.coefs_, intercepts_init=first.intercepts_)
    assert_allclose(second.decision_function(X), first.decision_function(X), atol=1e-6)


def test_initial_spread_bounds_the_starting_weights():
    X, y = gaussian_classes(n_features=200)
    slp = SLP.classic(initial_spread=0.3, max_iter=1, learning_step=1e-12, random_state=0).fit(X, y)
    assert 0.28 < np.abs(slp.coef_).max() <= 0.3


@both
def test_the_step_grows_by_its_factor(make):
    model = make(learning_step=1e-4, step_growth=1.05, max_iter=20).fit(*gaussian_classes())
    assert_allclose(model.history_.step, 1e-4 * 1.05 ** np.arange(20))


def test_a_step_too_large_is_halved_and_the_cost_never_rises():
    history = SLP.classic(activation="linear", learning_step=64).fit(*gaussian_classes()).history_
    assert history.step[0] < 1 and (np.diff(history.cost) <= 0).all()


@pytest.mark.parametrize("batch_size", [None, 16])
def test_the_hidden_layer_has_a_step_of_its_own(batch_size):
    X, y = ring(100)
    start = small_mlp(max_iter=1, learning_step=1e-14).fit(X, y)
    moved = [
        small_mlp(max_iter=1, batch_size=batch_size, learning_step=1e-6, hidden_step=step).fit(X, y)
        for step in (0, 1e-6, 3e-6)
    ]
    hidden, output = ([np.linalg.norm(m.coefs_[i] - start.coefs_[i]) for m in moved] for i in (0, 1))
    assert_allclose(np.divide(hidden, hidden[1]), [0, 1, 3], atol=1e-3)
    assert_allclose(output, output[1], rtol=1e-3)


def test_sigmoid_scale_multiplies_the_first_layer_alone():
    X, y = ring(100)
    plain, scaled = (small_mlp(sigmoid_scale=scale).fit(X, y) for scale in (1, 0.5))
    hidden = np.tanh(0.5 * (X @ plain.coefs_[0] + plain.intercepts_[0]))
    assert_allclose(scaled.decision_function(X), (hidden @ plain.coefs_[1] + plain.intercepts_[1])[:, 0])
    assert_allclose(SLP(sigmoid_scale=0.5).fit(X, y).coef_, SLP().fit(X, y).coef_ / 2)


def test_automatic_sigmoid_scale_is_the_best_on_the_validation_rows():
    (X, y), validation = ring(40), ring(1000, seed=1)
    make = partial(small_mlp, hidden_units=10, weight_decay=0, initial_spread=3, max_iter=300)
    plain, chosen = (make(sigmoid_scale=scale).fit(X, y, *validation) for scale in (1, "auto"))
    assert chosen.sigmoid_scale_ < 1 and chosen.score(*validation) > plain.score(*validation)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (SLP(max_iter=0), "max_iter must be a whole number of at least 1, not 0"),
        (SLP(learning_step=np.nan), "learning_step must be a number above 0 or 'auto'"),
        (SLP(scaling="white"), "scaling must be centre or standardize or whiten"),
        (SLP(cost="entropy", activation="linear"), "needs cost='squares'"),
        (MLP(target=1.2), "needs cost='squares'"),
        (MLP(hidden_units=(8, 8)), "hidden_units must be a whole number"),
        (MLP(initial_spread=0), "cannot start from zero weights"),
        (MLP(input_noise=-1), "input_noise must be a number from 0"),
        (LVQ(learning_step=1e6, max_iter=2), "training diverged"),
        (Boss(rule="majority"), "rule must be vote or"),
        (Boss([]), "at least one expert"),
    ],
    ids=str,
)
def test_bad_settings_are_named(estimator, message):
    with pytest.raises(QedError, match=message):
        estimator.fit(*gaussian_classes())


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"X_val": np.zeros((2, 5))}, "both X_val and y_val"),
        ({"X_val": np.zeros((2, 5)), "y_val": [0, 7]}, "a class that y does not"),
        ({"coef_init": [1, 2]}, "shaped like those of a model"),
        ({"intercept_init": 1}, "needs coef_init"),
    ],
)
def test_bad_arguments_of_fit_are_named(given, message):
    with pytest.raises(QedError, match=message):
        SLP().fit(*gaussian_classes(), **given)
