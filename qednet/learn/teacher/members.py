"""The classifiers that our teacher is blended from."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from qednet.data.splits import part_of

# Boosting grows a tree a class in each round, which for more classes costs more than it brings.
MOST_BOOSTED_CLASSES = 7
LINEAR_PENALTIES = (0.3, 100)  # scikit-learn's C
SHALLOW_LEAVES = (2, 4, 8, 16)
MOST_RULE_VALUES = 1_000_000

Weights = np.ndarray | None
Draft: TypeAlias = BaseEstimator | None  # the same member, as trained on fewer rows
Trainer = Callable[[np.ndarray, np.ndarray, Weights, int, Draft], BaseEstimator]


def strong_trainers(n_rows: int, n_classes: int) -> list[Trainer]:
    may_boost = n_classes <= MOST_BOOSTED_CLASSES and n_rows > 200
    return [_extra_trees, _perceptron, _boosted_trees] if may_boost else [_extra_trees, _perceptron]


def simple_trainers(straightened: Callable[[np.ndarray], np.ndarray]) -> list[Trainer]:
    """A linear rule reads `straightened(points)`, in which a plane of the table's own space is still flat."""
    linear = (partial(_linear_rule, penalty, straightened) for penalty in LINEAR_PENALTIES)
    return [*linear, *(partial(_shallow_tree, leaves) for leaves in SHALLOW_LEAVES)]


def _enough_for_a_rule(
    points: np.ndarray, y: np.ndarray, weights: Weights
) -> tuple[np.ndarray, np.ndarray, Weights]:
    taken = np.arange(len(y)) < MOST_RULE_VALUES // points.shape[1]
    taken[np.unique(y, return_index=True)[1]] = True
    return points[taken], y[taken], part_of(weights, taken)


def _linear_rule(
    penalty: float,
    straightened: Callable[[np.ndarray], np.ndarray],
    points: np.ndarray,
    y: np.ndarray,
    weights: Weights,
    seed: int,
    draft: Draft,
) -> BaseEstimator:
    points, y, weights = _enough_for_a_rule(points, y, weights)
    rule = make_pipeline(FunctionTransformer(straightened), StandardScaler(), LogisticRegression(C=penalty))
    return rule.fit(points, y, logisticregression__sample_weight=weights)


def _shallow_tree(
    leaves: int, points: np.ndarray, y: np.ndarray, weights: Weights, seed: int, draft: Draft
) -> BaseEstimator:
    # A leaf of few rows would be far too sure of itself.
    leaf_rows = int(np.clip(len(y) // (4 * leaves), 1, 20))
    tree = DecisionTreeClassifier(max_leaf_nodes=leaves, min_samples_leaf=leaf_rows, random_state=seed)
    return tree.fit(*_enough_for_a_rule(points, y, weights))


def _extra_trees(
    points: np.ndarray, y: np.ndarray, weights: Weights, seed: int, draft: Draft
) -> BaseEstimator:
    # Leaves hold a probability for each class, so their number is held to what memory allows.
    leaf_rows = 1 + len(y) * (int(y.max()) + 1) // 2_000_000
    features = min(points.shape[1], round(1.3 * points.shape[1] ** 0.5))
    trees = ExtraTreesClassifier(60, min_samples_leaf=leaf_rows, max_features=features, random_state=seed)
    return trees.fit(points, y, weights)


def _boosted_trees(
    points: np.ndarray, y: np.ndarray, weights: Weights, seed: int, draft: Draft
) -> BaseEstimator:
    rounds = 200 if y.max() == 1 else 70
    trees = HistGradientBoostingClassifier(
        max_iter=rounds,
        learning_rate=12 / rounds,
        l2_regularization=1.0,
        max_features=0.4,
        early_stopping=False,
        random_state=seed,
    )
    return trees.fit(points, y, weights)


def _perceptron(
    points: np.ndarray, y: np.ndarray, weights: Weights, seed: int, draft: Draft
) -> BaseEstimator:
    """A draft is not thrown away: it goes on over all rows, with a smaller step."""
    epochs = int(np.clip(350_000 // len(y), 10, 100))
    width = int(np.clip(points.shape[1], 192, 512))
    net = draft or MLPClassifier((width, width // 2), alpha=0.01, learning_rate_init=2e-3, random_state=seed)
    if draft is not None:
        epochs = epochs // 2
        net.set_params(warm_start=True, learning_rate_init=3e-4)
    return net.set_params(max_iter=epochs, n_iter_no_change=2 * epochs, batch_size=min(128, len(y))).fit(
        points, y, weights
    )
