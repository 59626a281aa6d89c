"""A strong, large classifier. It labels the synthetic rows that the small one learns from."""

import warnings
from collections.abc import Callable
from itertools import product

import numpy as np
from scipy.optimize import minimize_scalar
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning

from qednet.data.splits import deal_folds, part_of
from qednet.learn.sampling import Sampling
from qednet.learn.teacher.members import N_SIMPLE, fit_member, simple_members, strong_members

HELD_SHARE = 0.15
LEAST_SHARE = 0.05
# A simple rule is no use as a minor voice: the net gains from it only where the truth is about as simple.
RULE_SHARES = (0.6, 0.85, 1.0)
# While it is in doubt whether one should lead, further folds are tested, up to this many rows in all.
FOLDS, MOST_TESTED_ROWS, CLEAR_ERRORS = 5, 1_000, 2.0


class Teacher:
    """A blend of extra trees, a perceptron and boosted trees, which may give way to a simple rule.

    At first it has not learned from the rows that are `held` back, and has only weighed its members on them.
    """

    def __init__(
        self,
        points: np.ndarray,
        y: np.ndarray,
        n_classes: int,
        rng: np.random.Generator,
        sampling: Sampling,
        straightened: Callable[[np.ndarray], np.ndarray],
        effort: float,
    ) -> None:
        self.n_classes, seed = n_classes, int(rng.integers(2**31))
        self._points, self._y, self._weights, self._effort = points, y, sampling.weights, min(1, effort)
        may_test = ~np.isin(np.arange(len(y)), np.unique(y, return_index=True)[1])  # each class keeps a row
        self.held = sampling.validation_mask(len(y), HELD_SHARE, rng) & may_test

        def trained(chosen: np.ndarray) -> list[BaseEstimator]:
            strong = strong_members(len(y), points.shape[1], n_classes, seed, self._effort)
            return self._trained(strong + simple_members(straightened, seed), chosen)

        models = trained(~self.held)
        n_strong = len(models) - N_SIMPLE
        shares, self.power, rule, self.rule_share = np.full(n_strong, 1 / n_strong), 1.0, 0, 0.0
        if self.held.any():
            tested, opinions = np.flatnonzero(self.held), self._opinions(models, self.held)
            folds = deal_folds(np.arange(len(y)) if sampling.groups is None else sampling.groups, FOLDS, rng)
            further = [fold for n in range(FOLDS) if (fold := (folds == n) & may_test & ~self.held).any()]
            while True:
                truth, weights = y[tested], part_of(self._weights, tested)
                shares, self.power = _weigh(opinions[:n_strong], truth, weights)
                blend = _sharpened(np.tensordot(shares, opinions[:n_strong], 1), self.power)
                rule, self.rule_share, is_clear = _best_rule(blend, opinions[n_strong:], truth, weights)
                if is_clear or len(tested) >= MOST_TESTED_ROWS * self._effort**0.5 or not further:
                    break
                fold = further.pop()
                more = self._opinions(trained(~self.held & ~fold), fold)
                tested, opinions = np.append(tested, np.flatnonzero(fold)), np.hstack([opinions, more])
        self.shares = {models[i]: share for i, share in enumerate(shares) if share > LEAST_SHARE}
        self.rule = models[n_strong + rule]

    def _trained(self, models: list[BaseEstimator], chosen: np.ndarray | slice) -> list[BaseEstimator]:
        examples = self._points[chosen], self._y[chosen], part_of(self._weights, chosen)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            for model in models:
                fit_member(model, *examples, self._effort)
        return models

    def learn_the_rest(self) -> None:
        """Trains the members again, on the held rows too. It then lets the rows go."""
        self._trained([*self.shares, self.rule] if self.rule_share else [*self.shares], slice(None))
        del self._points

    def _opinions(self, models: list[BaseEstimator], chosen: np.ndarray) -> np.ndarray:
        return np.array([opinion(model, self._points[chosen], self.n_classes) for model in models])

    def probabilities(self, points: np.ndarray) -> np.ndarray:
        """(rows, classes)."""
        blend = sum(share * opinion(model, points, self.n_classes) for model, share in self.shares.items())
        blend = _sharpened(np.asarray(blend), self.power).astype(np.float32)
        if self.rule_share:
            blend += np.float32(self.rule_share) * (
                _sharpened(opinion(self.rule, points, self.n_classes), 1) - blend
            )
        return blend


def opinion(model: BaseEstimator, points: np.ndarray, n_classes: int) -> np.ndarray:
    """Probabilities (rows, classes), of a model that may not have seen them all."""
    chances = np.zeros((len(points), n_classes), np.float32)
    chances[:, model.classes_] = model.predict_proba(points)
    return chances


def _sharpened(blend: np.ndarray, power: float) -> np.ndarray:
    odds = (blend + 1e-3 / blend.shape[1]) ** power
    return odds / odds.sum(axis=1, keepdims=True)


def _weigh(opinions: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> tuple[np.ndarray, float]:
    """The members' shares and the power on their blend that give the least log loss."""

    def loss(power: float, blend: np.ndarray) -> float:
        logs = np.log(_sharpened(blend, power)[np.arange(len(y)), y])
        # The second term holds the power near 1 when few rows are tested.
        return -(logs.sum() if weights is None else logs @ weights) + (power - 1) ** 2

    grid = np.indices((6,) * len(opinions)).reshape(len(opinions), -1).T
    blends = grid[grid.sum(axis=1) == 5] / 5
    mixed = (np.tensordot(shares, opinions, 1) for shares in blends)
    fits = [minimize_scalar(loss, bounds=(0.7, 3), args=(blend,), options={"xatol": 0.05}) for blend in mixed]
    # Average over the blends by their likelihood, tempered, since the best of them is partly luck.
    losses = np.array([fit.fun for fit in fits])
    belief = np.exp((losses.min() - losses) / 3)
    belief /= belief.sum()
    return belief @ blends, float(belief @ [fit.x for fit in fits])


def _best_rule(
    blend: np.ndarray, opinions: np.ndarray, y: np.ndarray, weights: np.ndarray | None
) -> tuple[int, float, bool]:
    """The best simple member, its share (0 unless it lowers the log loss), and whether that is clear."""
    truth = np.arange(len(y)), y
    leads = [_sharpened(own, 1)[truth] / blend[truth] - 1 for own in opinions]
    gains = {  # in each row's log likelihood
        (rule, share): np.log1p(share * leads[rule]) * (1 if weights is None else weights)
        for rule, share in product(range(len(leads)), RULE_SHARES)
    }
    (rule, share), best = max(gains.items(), key=lambda item: item[1].sum())
    is_clear = abs(best.sum()) >= CLEAR_ERRORS * np.sqrt(len(y) * best.var())
    return rule, share * bool(best.sum() > 0), bool(is_clear)
