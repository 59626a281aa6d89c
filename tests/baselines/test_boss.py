import itertools

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from qednet import QedError
from qednet.baselines import MLP, Boss
from tests.baselines.sources import gaussian_classes

# Table 4.4 of Raudys: the rows of each class in each bin, and the two rules as printed.
BINS = np.array(list(itertools.product([1, 2, 3], repeat=3)))
COUNTS = np.array(
    [
        [76, 5, 8, 14, 3, 0, 3, 2, 3, 7, 1, 0, 7, 8, 3, 1, 0, 2, 7, 3, 1, 5, 3, 2, 5, 2, 9],
        [9, 7, 5, 7, 16, 1, 2, 1, 2, 3, 3, 3, 10, 66, 9, 2, 1, 3, 1, 1, 5, 4, 13, 7, 1, 4, 4],
        [4, 4, 0, 5, 1, 1, 8, 7, 11, 7, 1, 0, 2, 0, 1, 3, 3, 15, 0, 1, 1, 0, 2, 6, 8, 9, 100],
    ]
)
PRINTED_MULTINOMIAL = np.array(list("121122333122223333112122333"), int)
PRINTED_VOTING = np.array(list("111121113222222223133323333"), int)


class Reader(ClassifierMixin, BaseEstimator):
    """An expert whose answer is written in one column."""

    def __init__(self, column=0):
        self.column = column

    def fit(self, X, y):
        self.classes_ = np.unique(self.predict(X))
        return self

    def predict(self, X):
        return X[:, self.column].astype(int)


def readers(X, y, **settings):
    return Boss([Reader(i) for i in range(X.shape[1])], input_noise=0, **settings).fit(X, y)


def bins_that_differ(first, second):
    return set(np.flatnonzero(first != second) + 1)


def test_table_4_4():
    X, y = np.tile(BINS, (3, 1)).repeat(COUNTS.ravel(), axis=0), np.repeat([1, 2, 3], COUNTS.sum(axis=1))
    multinomial, voting = readers(X, y), readers(X, y, rule="vote")
    assert round(100 * (1 - multinomial.score(X, y)), 1) == 25.6
    assert round(100 * (1 - voting.score(X, y)), 1) == 30.5

    # The printed voting row has a slip in bin 10, where two experts say 1. With it, voting errs on 31.2%.
    assert bins_that_differ(voting.predict(BINS), PRINTED_VOTING) == {10}
    assert round(100 * (1 - COUNTS[PRINTED_VOTING - 1, np.arange(27)].sum() / len(y)), 1) == 31.2
    assert len(bins_that_differ(multinomial.predict(BINS), PRINTED_VOTING)) == 11
    # The printed multinomial row contradicts its own counts in bin 15. Bin 10 is a tie.
    assert bins_that_differ(multinomial.predict(BINS), PRINTED_MULTINOMIAL) - {10} == {15}


def test_weights_see_through_experts_that_err_together():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=3000)
    poor, good = (np.where(rng.random(3000) < skill, y, rng.integers(3, size=3000)) for skill in (0.5, 0.85))
    X = np.column_stack([poor, poor, good])
    weighted = readers(X, y, rule="weighted")
    assert weighted.weights_[2] > weighted.weights_[:2].sum()
    assert weighted.score(X, y) == np.mean(good == y) > readers(X, y, rule="vote").score(X, y) + 0.15


def test_experts_may_have_classes_of_their_own_under_the_table_alone():
    X = np.array(list(itertools.product([10, 20], [5, 6, 7])))
    y = np.array(["a", "b", "c", "c", "a", "b"])
    boss = readers(X, y)
    assert boss.table_.tolist() == [["a", "b", "c"], ["c", "a", "b"]] and boss.score(X, y) == 1
    with pytest.raises(QedError, match="cannot vote"):
        readers(X, y, rule="vote")


def test_an_empty_bin_follows_its_neighbours():
    X = np.array([[0, 0], [0, 1], [0, 1], [1, 0], [1, 0], [2, 2], *[[0, 0]] * 9])
    assert readers(X, [0, 1, 1, 1, 1, 0, *[0] * 9]).predict([[1, 1]]) == 1


@pytest.mark.parametrize("rule", ["weighted", "multinomial"])
@pytest.mark.parametrize(
    "remedy",
    [{"input_noise": 1.0, "noise_neighbours": 0}, {"input_noise": 0, "validation_fraction": 0.5}],
    ids=str,
)
def test_noise_or_fresh_rows_expose_an_expert_that_boasts(rule, remedy):
    X, y = gaussian_classes((2000, 2000), distance=1.5, correlated=False)
    experts, train = [KNeighborsClassifier(1), LogisticRegression()], np.arange(4000) % 10 == 0
    deceived, wise = (
        Boss(experts, rule, random_state=0, **settings).fit(X[train], y[train]).score(X[~train], y[~train])
        for settings in ({"input_noise": 0}, remedy)
    )
    assert wise > deceived + 0.04


def test_experts_are_cloned_and_seeded_apart_and_frozen_ones_are_kept():
    X, y = gaussian_classes()
    frozen = DecisionTreeClassifier().fit(X[::2], y[::2])
    tree = frozen.tree_
    mlp = make_pipeline(StandardScaler(), MLP(max_iter=2))
    boss = Boss([mlp, mlp, MLP(max_iter=2, random_state=5), FrozenEstimator(frozen)], random_state=0).fit(
        X, y
    )
    first, second, seeded, kept = boss.experts_
    assert first[-1].random_state != second[-1].random_state and seeded.random_state == 5
    assert kept.tree_ is tree and not hasattr(mlp[-1], "classes_")


def test_too_many_bins_are_refused():
    with pytest.raises(QedError, match="131,072 bins"):
        readers(np.eye(17), np.arange(17) % 2)
