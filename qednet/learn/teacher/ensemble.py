"""A strong, large classifier. It labels the synthetic rows that the small one learns from."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning

from qednet.data.splits import deal_folds, part_of
from qednet.learn.sampling import Sampling
from qednet.learn.teacher.members import Draft, Trainer, Weights, simple_trainers, strong_trainers

HELD_SHARE = 0.15
LEAST_SHARE = 0.05
# A simple rule is no use as a minor voice: the net gains from it only where the truth is about as simple.
RULE_SHARES = (0.6, 0.85, 1.0)
# While it is in doubt whether one should lead, further folds are tested, up to this many rows in all.
FOLDS, MOST_TESTED_ROWS, CLEAR_ERRORS = 5, 1_000, 2.0


@dataclass
class Member:
    share: float
    train: Trainer
    model: BaseEstimator


class _Blend(NamedTuple):
    shares: np.ndarray  # of the strong members
    power: float
    rule: int  # the best of the simple ones
    rule_share: float  # 0 unless it lowers the log loss
    is_clear: bool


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
    ) -> None:
        self.n_classes, self._seed = n_classes, int(rng.integers(2**31))
        self._points, self._y, self._weights = points, y, sampling.weights
        may_test = ~np.isin(np.arange(len(y)), np.unique(y, return_index=True)[1])  # each class keeps a row
        self.held = sampling.validation_mask(len(y), HELD_SHARE, rng) & may_test
        strong = strong_trainers(len(y), n_classes)
        trainers = strong + simple_trainers(straightened)
        models = self._trained(trainers, ~self.held)
        best = _Blend(np.full(len(strong), 1 / len(strong)), 1.0, 0, 0.0, is_clear=True)
        if self.held.any():
            tested, opinions = np.flatnonzero(self.held), self._opinions(models, self.held)
            folds = deal_folds(np.arange(len(y)) if sampling.groups is None else sampling.groups, FOLDS, rng)
            further = [fold for n in range(FOLDS) if (fold := (folds == n) & may_test & ~self.held).any()]
            while True:
                best = _best_blend(opinions, len(strong), y[tested], part_of(self._weights, tested))
                if best.is_clear or len(tested) >= MOST_TESTED_ROWS or not further:
                    break
                fold = further.pop()
                more = self._opinions(self._trained(trainers, ~self.held & ~fold), fold)
                tested, opinions = np.append(tested, np.flatnonzero(fold)), np.hstack([opinions, more])
        members = map(Member, best.shares, strong, models)
        self.members, self.power = [member for member in members if member.share > LEAST_SHARE], best.power
        rule = len(strong) + best.rule
        self.rule = Member(best.rule_share, trainers[rule], models[rule]) if best.rule_share else None

    def _trained(
        self, trainers: list[Trainer], chosen: np.ndarray | slice, draft: Draft = None
    ) -> list[BaseEstimator]:
        examples = self._points[chosen], self._y[chosen], part_of(self._weights, chosen)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return [train(*examples, self._seed, draft) for train in trainers]

    def learn_the_rest(self) -> None:
        """Trains the members again, on the held rows too. It then lets the rows go."""
        for member in filter(None, [*self.members, self.rule]):
            [member.model] = self._trained([member.train], slice(None), member.model)
        del self._points

    def _opinions(self, models: list[BaseEstimator], chosen: np.ndarray) -> np.ndarray:
        return np.array([self._opinion(model, self._points[chosen]) for model in models])

    def _opinion(self, model: BaseEstimator, points: np.ndarray) -> np.ndarray:
        opinion = np.zeros((len(points), self.n_classes), np.float32)
        opinion[:, model.classes_] = model.predict_proba(points)
        return opinion

    def probabilities(self, points: np.ndarray) -> np.ndarray:
        """(rows, classes)."""
        blend = sum(member.share * self._opinion(member.model, points) for member in self.members)
        blend = _sharpened(np.asarray(blend), self.power).astype(np.float32)
        if rule := self.rule:
            blend += np.float32(rule.share) * (_sharpened(self._opinion(rule.model, points), 1) - blend)
        return blend


def _sharpened(blend: np.ndarray, power: float) -> np.ndarray:
    odds = (blend + 1e-3 / blend.shape[1]) ** power
    return odds / odds.sum(axis=1, keepdims=True)


def _weigh(opinions: np.ndarray, y: np.ndarray, weights: Weights) -> tuple[np.ndarray, float]:
    """The members' shares and the power on their blend that give the least log loss."""

    def loss(blend: np.ndarray, power: float) -> float:
        logs = np.log(_sharpened(blend, power)[np.arange(len(y)), y])
        # The second term holds the power near 1 when few rows are tested.
        return -(logs.sum() if weights is None else logs @ weights) + (power - 1) ** 2

    grid = np.indices((6,) * len(opinions)).reshape(len(opinions), -1).T
    blends = grid[grid.sum(axis=1) == 5] / 5
    fits = [
        minimize_scalar(
            partial(loss, np.tensordot(shares, opinions, 1)), bounds=(0.7, 3), options={"xatol": 0.05}
        )
        for shares in blends
    ]
    # Average over the blends by their likelihood, tempered, since the best of them is partly luck.
    losses = np.array([fit.fun for fit in fits])
    belief = np.exp((losses.min() - losses) / 3)
    belief /= belief.sum()
    return belief @ blends, float(belief @ [fit.x for fit in fits])


def _best_blend(opinions: np.ndarray, n_strong: int, y: np.ndarray, weights: Weights) -> _Blend:
    """From the `opinions` (members, rows, classes) of the strong members, and then of the simple ones."""
    shares, power = _weigh(opinions[:n_strong], y, weights)
    truth = np.arange(len(y)), y
    blend = _sharpened(np.tensordot(shares, opinions[:n_strong], 1), power)[truth]
    rules = [_sharpened(opinion, 1)[truth] for opinion in opinions[n_strong:]]

    def gains(rule: int, share: float) -> np.ndarray:
        """In each row's log likelihood."""
        return np.log1p(share * (rules[rule] / blend - 1)) * (1 if weights is None else weights)

    rule, share = max(product(range(len(rules)), RULE_SHARES), key=lambda choice: gains(*choice).sum())
    best = gains(rule, share)
    is_clear = abs(best.sum()) >= CLEAR_ERRORS * np.sqrt(len(y) * best.var())
    return _Blend(shares, power, rule, share * bool(best.sum() > 0), bool(is_clear))
