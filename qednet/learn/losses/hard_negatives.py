"""Finds, among more negative rows than can be learned from, those that a detector will err on."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq
from sklearn.ensemble import HistGradientBoostingClassifier

from qednet.learn.chunks import row_chunks
from qednet.learn.training_set import TrainingSet

ROUNDS = 2
# The hardest negatives, up to this multiple of the rate, are all as likely to be drawn.
EVEN_RATES = 10

Screen = Callable[[np.ndarray], np.ndarray]  # how much each row looks like a positive


def mine(
    training: TrainingSet, most: int, rate: float, rng: np.random.Generator
) -> tuple[np.ndarray, Screen | None]:
    """About `most` rows in random order, and the screen that chose the negatives, if one had to.

    Each round, small boosted trees learn from the rows drawn so far, and rank every negative anew.
    """
    rows, y = training.rows, training.y
    negatives, positives = np.flatnonzero(y == 0), np.flatnonzero(y == 1)
    positives = rng.permutation(positives)[: max(most // 2, most - len(negatives), 1)]
    quota = max(1, most - len(positives))
    drawn, models = rng.permutation(negatives)[:quota], []

    def margins(model: HistGradientBoostingClassifier, rows: np.ndarray) -> np.ndarray:
        return np.concatenate([model.decision_function(rows[chunk]) for chunk in row_chunks(rows)])

    if len(negatives) > quota and EVEN_RATES * rate < 1:
        chances, hardness = _chances(len(negatives), quota, rate), np.zeros(len(negatives))
        for _ in range(ROUNDS):
            learned, model = np.append(drawn, positives), _small_trees(rng)
            models.append(model.fit(rows[learned], y[learned]))
            hardness += margins(model, rows)[negatives]
            # Rows that the screen cannot tell apart are ranked at random, and not in the table's order.
            ranked = negatives[np.argsort(1e-6 * rng.random(len(negatives)) - hardness)]
            drawn = ranked[rng.random(len(negatives)) < chances]
    picked = rng.permutation(np.append(drawn, positives))
    return picked, (
        lambda rows: np.sum([margins(model, rows) for model in models], axis=0)
    ) if models else None


def _chances(count: int, quota: int, rate: float) -> np.ndarray:
    """By rank. Past the hardest, each decade of rank gets as many draws, so some easy rows stay."""
    ranks = np.arange(1.0, count + 1).clip(EVEN_RATES * rate * count)
    scale = brentq(lambda scale: np.minimum(1, scale / ranks).sum() - quota, 0, count, rtol=0.01)
    return np.minimum(1, scale / ranks)


def _small_trees(rng: np.random.Generator) -> HistGradientBoostingClassifier:
    return HistGradientBoostingClassifier(
        max_iter=20,
        learning_rate=0.3,
        max_leaf_nodes=12,
        l2_regularization=1.0,
        early_stopping=False,
        class_weight="balanced",
        random_state=rng.integers(2**31),
    )
