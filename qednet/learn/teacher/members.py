"""The classifiers that our teacher is blended from."""

from collections.abc import Callable

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from qednet.data.splits import part_of

# Boosting grows a tree a class in each round, which for more classes costs more than it brings.
MOST_BOOSTED_CLASSES = 7
# Each round reads the whole table, so a larger one gets fewer and bolder rounds.
MOST_BOOSTED_VALUES, FEWEST_ROUNDS = 2_000_000, 14
LINEAR_PENALTIES = (0.3, 100)  # scikit-learn's C
SHALLOW_LEAVES = (2, 4, 8, 16)
N_SIMPLE = len(LINEAR_PENALTIES) + len(SHALLOW_LEAVES)
MOST_RULE_VALUES = 1_000_000
LEAST_EFFORT = 0.04


def strong_members(
    n_rows: int, n_features: int, n_classes: int, seed: int, effort: float
) -> list[BaseEstimator]:
    """Below an `effort` of 1 they are smaller, by its root, since each also has fewer rows to label."""
    size = max(effort, LEAST_EFFORT) ** 0.5
    tried = min(n_features, round(1.3 * n_features**0.5))
    forest = ExtraTreesClassifier(round(60 * size), max_features=tried, random_state=seed)
    width, step = int(np.clip(n_features, 192, 512) * size**0.5), 2e-3 / size
    perceptron = MLPClassifier((width, width // 2), alpha=0.01, learning_rate_init=step, random_state=seed)
    if n_classes > MOST_BOOSTED_CLASSES or n_rows <= 200:
        return [forest, perceptron]
    size *= min(1, MOST_BOOSTED_VALUES / (n_rows * n_features)) ** 0.5
    rounds = max(FEWEST_ROUNDS, round((200 if n_classes == 2 else 70) * size))
    boosted = HistGradientBoostingClassifier(
        max_iter=rounds,
        learning_rate=12 * size**0.5 / rounds,
        l2_regularization=1.0,
        max_features=0.4,
        early_stopping=False,
        random_state=seed,
    )
    return [forest, perceptron, boosted]


def simple_members(straightened: Callable[[np.ndarray], np.ndarray], seed: int) -> list[BaseEstimator]:
    """A linear rule reads `straightened(points)`, in which a plane of the table's own space is still flat."""
    linear = [
        make_pipeline(FunctionTransformer(straightened), StandardScaler(), LogisticRegression(C=penalty))
        for penalty in LINEAR_PENALTIES
    ]
    return linear + [DecisionTreeClassifier(max_leaf_nodes=n, random_state=seed) for n in SHALLOW_LEAVES]


def fit_member(
    member: BaseEstimator, points: np.ndarray, y: np.ndarray, weights: np.ndarray | None, effort: float
) -> None:
    """Sets what depends on the number of rows, and trains it."""
    effort = max(effort, LEAST_EFFORT)
    match member:
        case ExtraTreesClassifier():
            # Leaves hold a probability for each class, so their number is held to what memory allows.
            member.set_params(min_samples_leaf=1 + len(y) * (int(y.max()) + 1) // 2_000_000)
        case DecisionTreeClassifier():
            # A leaf of few rows would be far too sure of itself.
            member.set_params(min_samples_leaf=int(np.clip(len(y) // (4 * member.max_leaf_nodes), 1, 20)))
        case MLPClassifier():
            epochs = int(np.clip(350_000 // len(y), 10, 100) * effort**0.6 + 1)
            if hasattr(member, "coefs_"):  # what it learned from fewer rows is kept, and the step is smaller
                epochs //= 2
                member.set_params(warm_start=True, learning_rate_init=3e-4)
            member.set_params(max_iter=epochs, n_iter_no_change=2 * epochs, batch_size=min(128, len(y)))
    if isinstance(member, Pipeline | DecisionTreeClassifier):
        taken = np.arange(len(y)) < effort * MOST_RULE_VALUES // points.shape[1]
        taken[np.unique(y, return_index=True)[1]] = True
        points, y, weights = points[taken], y[taken], part_of(weights, taken)
    step = "logisticregression__" if isinstance(member, Pipeline) else ""
    member.fit(points, y, **{f"{step}sample_weight": weights})
