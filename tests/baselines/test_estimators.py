"""The baselines as scikit-learn estimators."""

import doctest

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

from qednet import QedError, baselines
from qednet.baselines import LVQ, MLP, SLP, Boss, RBFNetwork
from tests.baselines.sources import gaussian_classes

# Short runs take the same code as the defaults in a fraction of the time.
EXPERTS = [SLP(max_iter=5), SLP(max_iter=1), LVQ(max_iter=1, centres=2)]
QUICK = [
    SLP(max_iter=30),
    SLP(max_iter=10, feature_map="polynomial"),
    SLP(max_iter=10, feature_map="radial", centres=10),
    MLP(max_iter=8),
    RBFNetwork(max_iter=3, centres=3),
    LVQ(max_iter=3, centres=3),
    *(Boss(EXPERTS, rule, noise_copies=2) for rule in ("vote", "weighted", "multinomial")),
]
NAMES = ["slp", "polynomial", "radial", "mlp", "rbf", "lvq", "vote", "weighted", "multinomial"]
every_estimator = pytest.mark.parametrize("estimator", QUICK, ids=NAMES)


@pytest.mark.slow
@pytest.mark.parametrize(
    "estimator",
    [SLP(), *QUICK[1:3], MLP(), RBFNetwork(), LVQ(), *QUICK[6:]],
    ids=NAMES,
)
def test_check_estimator(estimator):
    check_estimator(estimator, on_skip=None)
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@every_estimator
def test_the_scale_of_a_feature_and_a_constant_column_change_nothing(estimator):
    X, y = gaussian_classes()
    odd = np.column_stack([X * [1e-9, 1e9, 1, 1, 1], np.full(len(y), 0.1)])
    plain = np.column_stack([X, np.zeros(len(y))])
    first, second = (clone(estimator).set_params(random_state=0).fit(r, y).predict(r) for r in (plain, odd))
    assert (first == second).all() and np.mean(first == y) > 0.75


@every_estimator
def test_values_too_large_to_square_are_refused(estimator):
    with pytest.raises(QedError, match="rescale it"):
        clone(estimator).fit([[1], [-1e200]], [0, 1])


@every_estimator
def test_rows_that_are_all_alike_give_a_class(estimator):
    rows = np.ones((9, 2))
    assert set(clone(estimator).fit(rows, ["b"] * 7 + ["a"] * 2).predict(rows)) in ({"a"}, {"b"})


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [(SLP(), LogisticRegression()), (MLP(random_state=0), MLPClassifier((32,), random_state=0))],
    ids=["SLP", "MLP"],
)
def test_defaults_are_within_a_point_of_scikit_learn(ours, theirs):
    gaps = []
    for load in (load_breast_cancer, load_digits, load_wine):
        X, X_test, y, y_test = train_test_split(*load(return_X_y=True), test_size=0.4, random_state=1)
        reference = make_pipeline(StandardScaler(), theirs).fit(X, y)
        gaps.append(reference.score(X_test, y_test) - ours.fit(X, y).score(X_test, y_test))
    assert np.mean(gaps) < 0.01


def test_published_weights_give_the_decisions_for_many_classes():
    X, y = load_wine(return_X_y=True)
    slp, mlp = SLP().fit(X, y), MLP(max_iter=5, scaling="whiten").fit(X, y)
    assert_allclose(slp.decision_function(X), X @ slp.coef_.T + slp.intercept_)
    hidden = np.tanh(X @ mlp.coefs_[0] + mlp.intercepts_[0])
    assert_allclose(mlp.decision_function(X), hidden @ mlp.coefs_[1] + mlp.intercepts_[1])
    assert (slp.n_parameters_, mlp.n_parameters_) == (3 * 14, 14 * 32 + 33 * 3)


@pytest.mark.parametrize("module", ["boss", "gaussian", "perceptron", "slp"])
def test_docstring_examples(module):
    failed, attempted = doctest.testmod(getattr(baselines, module))
    assert attempted and not failed
