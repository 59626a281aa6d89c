"""The SLP against the statistical classifiers that Raudys derives from it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import NearestCentroid
from sklearn.svm import SVC

from qednet import QedError
from qednet.baselines import SLP, gaussian_error
from tests.baselines.sources import direction, gaussian_classes, mean_difference, pooled_covariance, ring


def margin(X, y, coef, intercept):
    return np.min((2 * y - 1) * (X @ np.ravel(coef) + intercept)) / np.linalg.norm(coef)


def test_first_step_is_the_euclidean_classifier():
    X, y = gaussian_classes()
    slp = SLP.classic(max_iter=1, learning_step=0.01).fit(X, y)
    assert_allclose(slp.coef_[0], 0.01 * mean_difference(X, y))  # eq. 4.7
    others, _ = gaussian_classes((500, 500), seed=0)
    assert (slp.predict(others) == NearestCentroid().fit(X, y).predict(others)).all()


def test_with_unequal_classes_e3_keeps_the_direction_and_a_zero_bias():
    X, y = gaussian_classes((70, 20))
    slp = SLP.classic(max_iter=1).fit(X, y)
    assert_allclose(direction(slp.coef_), direction(mean_difference(X, y)))
    assert_allclose(slp.decision_function([X.mean(axis=0)]), 0, atol=1e-12)
    without_e3 = SLP.classic(max_iter=1, balance_targets=False).fit(X, y)
    assert without_e3.decision_function([X.mean(axis=0)]) < -0.05


def test_linear_unit_follows_equation_4_8():
    X, y = gaussian_classes()
    step, scatter = 0.02, np.cov(X.T, bias=True)
    slp = SLP.classic(activation="linear", learning_step=step, max_iter=60).fit(X, y)
    end = np.linalg.solve(scatter, mean_difference(X, y)) / 2
    # The printed equation takes the gradient's factor 2 into the step.
    shrink = np.eye(5) - 2 * step * scatter
    assert_allclose(
        slp.coef_path_[:, 0], [end - np.linalg.matrix_power(shrink, t) @ end for t in range(1, 61)]
    )


def test_early_iterations_are_regularized_discriminant_analysis():
    X, y = gaussian_classes()
    step, t = 0.001, 40
    slp = SLP.classic(activation="linear", learning_step=step, max_iter=t).fit(X, y)
    ridge = 2 / ((t - 1) * 2 * step)  # eq. 4.9
    regularized = direction(
        np.linalg.solve(pooled_covariance(X, y) + ridge * np.eye(5), mean_difference(X, y))
    )
    from_euclidean = np.linalg.norm(direction(mean_difference(X, y)) - regularized)
    assert np.linalg.norm(direction(slp.coef_) - regularized) < from_euclidean / 10


def test_linear_unit_ends_at_fisher():
    X, y = gaussian_classes()
    slp = SLP.classic(activation="linear", max_iter=5000).fit(X, y)
    fisher = LinearDiscriminantAnalysis().fit(X, y)
    assert_allclose(direction(slp.decision_function(X)), direction(fisher.decision_function(X)), atol=1e-6)
    assert slp.n_iter_ < 5000


def test_with_few_rows_it_ends_at_pseudo_fisher_on_the_total_scatter():
    X, y = gaussian_classes((6, 6), n_features=30)
    slp = SLP.classic(activation="linear", max_iter=5000).fit(X, y)
    expected = np.linalg.pinv(np.cov(X.T, bias=True), rtol=1e-10) @ mean_difference(X, y) / 2
    assert_allclose(slp.coef_[0], expected, atol=1e-6)
    assert "pseudo-Fisher" in slp.milestones(X, y)


def test_after_whitening_the_first_step_is_fisher():
    X, y = gaussian_classes()
    slp = SLP.classic(scaling="whiten", shrinkage=0, max_iter=1).fit(X, y)
    assert_allclose(direction(slp.coef_), direction(LinearDiscriminantAnalysis().fit(X, y).coef_))


@pytest.mark.slow
def test_errors_of_the_euclidean_and_fisher_rules_in_section_4_5_1():
    y, means = np.repeat([0, 1], 30), np.outer([-1, 1], np.eye(50)[0] * 4.65 / 2)
    errors = []
    for seed in range(150):
        X = means[y] + np.random.default_rng(seed).normal(size=(60, 50))
        rules = [SLP.classic(max_iter=1, scaling=s, shrinkage=0).fit(X, y) for s in ("centre", "whiten")]
        errors.append([gaussian_error(r.coef_[0], r.intercept_[0], means, np.eye(50)) for r in rules])
    euclidean, fisher = np.mean(errors, axis=0)
    assert euclidean == pytest.approx(0.016, abs=0.001)
    assert fisher == pytest.approx(0.200, abs=0.015)


def test_gaussian_error_equals_a_count_of_errors():
    means, covariance = np.array([[0, 1], [1.5, 0]]), np.array([[2, 0.9], [0.9, 1]])
    coefs, intercepts = np.array([[1, 0], [1, -2], [-1, 0.5], [0, 0]]), np.array([-0.2, 0.3, 0, 1])
    y = np.arange(400_000) % 2
    X = means[y] + np.random.default_rng(0).multivariate_normal([0, 0], covariance, len(y))
    counted = ((X @ coefs.T + intercepts > 0) != y[:, None]).mean(axis=0)
    assert_allclose(gaussian_error(coefs, intercepts, means, covariance), counted, atol=0.003)


@pytest.mark.parametrize(
    ("n_features", "sizes", "distance"),
    [(2, (30, 30), 6), (5, (50, 20), 6), (20, (30, 30), 4), (100, (50, 50), 2)],
)
def test_growing_step_comes_within_5_percent_of_the_widest_margin(n_features, sizes, distance):
    X, y = gaussian_classes(sizes, n_features, distance)
    svm = SVC(kernel="linear", C=1e8, tol=1e-6).fit(X, y)
    widest = margin(X, y, svm.coef_, svm.intercept_)
    growing, constant = (
        SLP.classic(balance_targets=False, step_growth=growth, max_iter=3000).fit(X, y) for growth in (1.1, 1)
    )
    assert 0.95 * widest <= margin(X, y, growing.coef_, growing.intercept_) <= 1.001 * widest
    assert np.linalg.norm(growing.coef_) > 2 * np.linalg.norm(constant.coef_)


def test_saturation_makes_it_robust_to_stray_rows():
    X, y = gaussian_classes((100, 100), n_features=2, distance=4, correlated=False)
    X[:8] += [15, 5]
    linear, saturating = (SLP.classic(activation=a, step_growth=1.1).fit(X, y) for a in ("linear", "tanh"))
    assert saturating.score(X[8:], y[8:]) > 0.96 > 0.92 > linear.score(X[8:], y[8:])


def test_milestones_come_in_the_order_of_the_theory():
    X, y = gaussian_classes((30, 30), n_features=3, distance=4.5)
    slp = SLP.classic(learning_step=0.002, step_growth=1.02, max_iter=1000).fit(X, y)
    found = slp.milestones(X, y)
    assert (
        ", ".join(found) == "Euclidean, regularized, Fisher, robust, minimum empirical error, maximum margin"
    )
    assert list(found.values()) == sorted(found.values())
    assert slp.history_.training_error[found["minimum empirical error"]] == 0
    assert "robust" not in SLP.classic(target=0.5).fit(X, y).milestones(X, y)


def test_path_and_history_describe_the_fit():
    X, y = gaussian_classes()
    slp = SLP(max_iter=12).fit(X, y)
    sums = slp.coef_path_[:, 0] @ X.T + slp.intercept_path_
    assert_allclose(sums[-1], slp.decision_function(X))
    assert_allclose(slp.history_.training_error, ((sums > 0) != y).mean(axis=1))
    assert_allclose(slp.history_.cost, np.square(np.tanh(sums) - (2 * y - 1)).mean(axis=1))


@pytest.mark.parametrize("feature_map", ["polynomial", "radial"])
def test_feature_maps_bend_the_boundary(feature_map):
    slp = SLP(feature_map=feature_map, centres=25, random_state=0).fit(*ring(400))
    assert slp.score(*ring(1000, seed=1)) > 0.95 > 0.7 > SLP().fit(*ring(400)).score(*ring(1000, seed=1))
    assert slp.coef_.shape == (1, 5 if feature_map == "polynomial" else 25)


def test_a_map_past_the_limit_is_refused():
    with pytest.raises(QedError, match="polynomial map would give 5,150 features"):
        SLP(feature_map="polynomial").fit(*gaussian_classes(n_features=100))
