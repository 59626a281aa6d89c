"""The teacher for groups that differ, such as patients. The usual one would learn the groups by heart."""

import warnings
from collections.abc import Callable

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from qednet.data.splits import deal_folds
from qednet.learn.encoding.complements import spread_over_columns
from qednet.learn.sampling import drawn_by_weight, effective_size
from qednet.learn.teacher.ensemble import LEAST_SHARE, opinion
from qednet.learn.teacher.group_shifts import cancelling_pairs
from qednet.learn.teacher.members import MOST_BOOSTED_CLASSES
from qednet.learn.training_set import TrainingSet

# Rows of one class in one group are a cell. So many are drawn for each, within limits.
DRAWN_A_CELL = 200
DRAWN_ROWS, MOST_VALUES = (5_000, 20_000), 2_000_000
FOLDS, TESTED_ROWS = 4, 4_000
FINAL_ROWS = 4  # times as many as for a fold
LEAST_CHANCE = 1e-3
CONTRASTS = 160
# A member's share falls by a factor of e with each such step by which its log loss trails.
LOG_LOSS_STEP = 0.4


class GroupTeacher:
    """A blend of small models, which learn from rows that are drawn by weight and moved between groups.

    Their shares are fitted on groups that they have not seen, fold by fold. At first it has not learned from
    the fold that is `held` back.
    """

    def __init__(
        self,
        points: np.ndarray,
        real: TrainingSet,
        weights: np.ndarray,
        moved: Callable[[np.ndarray, np.ndarray, np.random.Generator], np.ndarray],
        offsets: np.ndarray,
        rows_at: Callable[[np.ndarray], np.ndarray],
        effort: float,
        rng: np.random.Generator,
    ) -> None:
        """`moved` gives some rows' points in the groups of others. `offsets` are in the table's units."""
        y, groups, scale = real.y, real.sampling.groups, float(np.clip(effort, 0.1, 1)) ** 0.5
        assert groups is not None
        # Its answers are for classes as common as among the real rows, like the usual teacher's.
        self._priors = np.bincount(y, real.sampling.weights) / np.bincount(y, weights)
        self.n_classes, self._y, self._weights, self._moved, self._rng = (
            real.n_classes,
            y,
            weights,
            moved,
            rng,
        )
        cells = np.unique(groups * self.n_classes + y, return_inverse=True)[1]
        n_cells = effective_size(np.bincount(cells, weights))
        size = min(np.clip(DRAWN_A_CELL * n_cells, *DRAWN_ROWS), MOST_VALUES / points.shape[1])
        self._size = int(size * scale)
        self._firsts = np.unique(y, return_index=True)[1]  # each class keeps a row
        folds = deal_folds(groups, FOLDS, rng)
        folds[self._firsts] = -1
        self._widened = _with_contrasts(points, offsets, rows_at, rng)
        members = _members(points.shape[1], self.n_classes, scale, int(rng.integers(2**31)))
        tested = drawn_by_weight(np.flatnonzero(folds >= 0), weights, TESTED_ROWS, rng)
        opinions = np.empty((len(members), len(tested), self.n_classes), np.float32)
        for fold in np.unique(folds[tested]):
            self.held, own = folds == fold, folds[tested] == fold
            models = self._trained(members, np.flatnonzero(~self.held), self._size)
            opinions[:, own] = self._opinions(models, points[tested[own]])
        # Each is judged alone. In a blend's log loss, one that is sure and wrong on new groups would hide.
        truth = np.arange(len(tested)), y[tested]
        shares = softmax([np.log(own[truth] + LEAST_CHANCE).mean() / LOG_LOSS_STEP for own in opinions])
        kept = np.flatnonzero(shares > LEAST_SHARE)
        self.models, self.shares = [models[i] for i in kept], shares[kept] / shares[kept].sum()

    def _trained(self, members: list[BaseEstimator], known: np.ndarray, size: int) -> list[BaseEstimator]:
        drawn = np.append(self._firsts, drawn_by_weight(known, self._weights, size, self._rng))
        points = self._widened(self._moved(drawn, known, self._rng))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return [clone(member).fit(points, self._y[drawn]) for member in members]

    def _opinions(self, models: list[BaseEstimator], points: np.ndarray) -> list[np.ndarray]:
        points = self._widened(points)
        return [opinion(model, points, self.n_classes) for model in models]

    def learn_the_rest(self) -> None:
        self.models = self._trained(self.models, np.arange(len(self._y)), FINAL_ROWS * self._size)

    def probabilities(self, points: np.ndarray) -> np.ndarray:
        """(rows, classes)."""
        opinions = self._opinions(self.models, points)
        odds = (np.tensordot(self.shares, opinions, 1) + LEAST_CHANCE / self.n_classes) * self._priors
        return (odds / odds.sum(axis=1, keepdims=True)).astype(np.float32)


def _with_contrasts(
    points: np.ndarray,
    offsets: np.ndarray,
    rows_at: Callable[[np.ndarray], np.ndarray],
    rng: np.random.Generator,
) -> Callable[[np.ndarray], np.ndarray]:
    """Adds the differences in which the groups' offsets cancel. Shallow trees could not form them."""
    pairs = spread_over_columns(cancelling_pairs(offsets), CONTRASTS, rng)
    first, second = np.array(pairs, np.intp).reshape(-1, 2).T
    ratios = offsets[:, first].std(axis=0) / offsets[:, second].std(axis=0)

    def contrasts(points: np.ndarray) -> np.ndarray:
        rows = rows_at(points)
        return rows[:, first] - ratios * rows[:, second]

    usual = contrasts(points[:TESTED_ROWS])
    middles = np.median(usual, axis=0)
    scales = np.abs(usual - middles).mean(axis=0) + 1e-30
    return lambda points: np.hstack(
        [points, np.arcsinh((contrasts(points) - middles) / scales)], dtype=np.float32
    )


def _members(n_features: int, n_classes: int, scale: float, seed: int) -> list[BaseEstimator]:
    tried = min(n_features, round(1.3 * n_features**0.5))
    boosted = HistGradientBoostingClassifier(
        max_iter=round(40 * scale),
        learning_rate=0.16 / scale,
        max_depth=2,
        max_features=0.2,
        max_bins=63,
        early_stopping=False,
        random_state=seed,
    )
    return [
        ExtraTreesClassifier(30, max_features=tried, min_samples_leaf=0.004, random_state=seed),
        MLPClassifier((96, 48), alpha=0.01, learning_rate_init=3e-3, max_iter=12, random_state=seed),
        LogisticRegression(C=0.005, max_iter=40),
        *[boosted] * (n_classes <= MOST_BOOSTED_CLASSES),
    ]
