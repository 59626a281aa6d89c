"""The weighted error rate among classes. Targets are the teacher's probabilities times the weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from qednet.learn.chunks import in_chunks
from qednet.learn.kernels.vector import as_integers, sum_by_group
from qednet.learn.losses.base import Examples, Loss, TreeCriterion, VoteCriterion
from qednet.learn.losses.softmax import SoftmaxVote
from qednet.learn.majority import count_cells, majority_rule
from qednet.learn.training_set import TrainingSet
from qednet.model import Calibration, Evidence, Net, Vote, oracle

# The exponent q of a leaf's reward, at the start of a run and at its end.
LEAF_EXPONENTS = (0.1, 0.5)
LEAST_STAKE = 1e-9  # of the heaviest class's, so that every row can be drawn


@dataclass(frozen=True, eq=False)
class ClassLoss(Loss):
    class_weights: np.ndarray

    def focused(
        self, training: TrainingSet, most: int, trains_teacher: bool, rng: np.random.Generator
    ) -> tuple[TrainingSet, np.ndarray, Loss]:
        """Class weights go into the rows' weights, by which copies are drawn.

        Within a class, a group then counts by the root of its rows, or the largest would stand for the class.
        """
        real, weights, _ = super().focused(training, most, trains_teacher, rng)
        if not trains_teacher or not np.ptp(self.class_weights):
            return real, weights, self
        stakes = np.bincount(real.y, weights) * self.class_weights
        stakes = stakes.clip(LEAST_STAKE * stakes.max())
        if real.sampling.groups is not None:
            cells = np.unique(real.sampling.groups * len(stakes) + real.y, return_inverse=True)[1]
            weights = weights / np.sqrt(np.bincount(cells, weights))[cells]
        weights = weights * (stakes / np.bincount(real.y, weights))[real.y]
        tilt = stakes / np.bincount(real.y, real.sampling.weights)
        return real, weights / weights.mean(), TiltedLoss(self.class_weights, tilt)

    def row_weights(self, y: np.ndarray) -> np.ndarray:
        return self.class_weights[y]

    def row_scores(self, y: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        return (outputs == y).astype(float)

    def tilted(self, answers: np.ndarray) -> np.ndarray:
        return answers * self.class_weights

    def targets(self, answers: np.ndarray, weights: np.ndarray) -> np.ndarray:
        targets = (self.tilted(answers) * weights[:, None]).T
        targets /= targets.sum(axis=0).mean()
        # Tiny targets would lead to denormal floats, which are slow.
        return np.where(targets < 1e-7, 0, targets).astype(np.float32, order="C")

    def score(self, targets: np.ndarray, outputs: np.ndarray) -> float:
        return float(targets[outputs, np.arange(len(outputs))].sum(dtype=float) / targets.sum(dtype=float))

    def vote_criterion(self, votes: int, wideness: float) -> VoteCriterion:
        return SoftmaxVote(len(self.class_weights), votes, wideness)

    def tree_criterion(self, targets: np.ndarray, progress: float) -> TreeCriterion:
        first, last = LEAF_EXPONENTS
        return ClassLeaves(targets, first * (last / first) ** progress)

    def best_table(self, cells: np.ndarray, targets: np.ndarray, radices: Sequence[int]) -> np.ndarray:
        counts = count_cells(cells, targets.argmax(axis=0), prod(radices), len(targets), targets.max(axis=0))
        return majority_rule(counts, radices)

    def evidence(self, net: Net, examples: Examples) -> Evidence:
        calibration = None
        if isinstance(net.decision, Vote):
            scores = in_chunks(oracle.scores, net, oracle.codes_of(net, examples.rows))
            calibration = calibrate(scores, examples.targets.T)
        return Evidence(class_weights=tuple(self.class_weights.tolist()), calibration=calibration)


@dataclass(frozen=True, eq=False)
class TiltedLoss(ClassLoss):
    """For rows whose own weights hold the class weights. A copy keeps its row's, whatever its label."""

    tilt: np.ndarray  # takes the teacher's odds to those of the weighted classes

    def row_weights(self, y: np.ndarray) -> np.ndarray:
        return np.ones(len(y))

    def tilted(self, answers: np.ndarray) -> np.ndarray:
        odds = answers * self.tilt
        return odds / odds.sum(axis=1, keepdims=True)


class ClassLeaves(TreeCriterion):
    """A row earns p**q / q, where p is its leaf's probability for the row's likeliest class."""

    def __init__(self, targets: np.ndarray, q: float) -> None:
        self.n_classes, self.q = len(targets), q
        self.labels, self.weights = targets.argmax(axis=0), targets.max(axis=0)

    def fit_leaves(self, leaves: np.ndarray, depth: int) -> None:
        """Each node's class shares are drawn toward its parent's."""
        counts = count_cells(leaves, self.labels, 2 << depth, self.n_classes, self.weights)
        levels = [counts[1 << level : 2 << level] for level in range(depth + 1)]
        for level in reversed(range(depth)):
            levels[level][:] = levels[level + 1].reshape(-1, 2, self.n_classes).sum(axis=1)
        counts[1] += 1e-6
        for level, parents in enumerate(levels[:-1]):
            levels[level + 1] += np.repeat(parents / parents.sum(axis=1, keepdims=True), 2, axis=0)
        odds = (counts + 1e-9) ** (1 / (1 - self.q))
        self.rewards = ((odds / odds.sum(axis=1, keepdims=True)) ** self.q / self.q).astype(np.float32)
        self.outputs = self.rewards.argmax(axis=1)

    def gains(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        return self.weights * (self.rewards[high, self.labels] - self.rewards[low, self.labels])

    def split_values(self, words: np.ndarray, groups: np.ndarray, n_groups: int) -> np.ndarray:
        rows, (weights, step) = np.arange(len(groups), dtype=np.int32), as_integers(self.weights)
        groups = (groups * self.n_classes + self.labels).astype(np.uint32)
        firing, totals = sum_by_group(words, rows, groups, weights, n_groups * self.n_classes)
        sides = np.array([firing, totals[:, None] - firing], np.float32)
        powers = sides.reshape(2, n_groups, self.n_classes, -1) ** np.float32(1 / (1 - self.q))
        return (powers.sum(axis=2, dtype=float) ** (1 - self.q)).sum(axis=0) * (step / self.q)


def calibrate(scores: np.ndarray, targets: np.ndarray) -> Calibration:
    """The scale and offsets whose softmax comes nearest to `targets`. Both are (rows, classes)."""
    means = scores.mean(axis=0)
    spread = (scores - means).std() + 1e-9
    standard, targets = (scores - means) / spread, targets / targets.sum(dtype=float)
    weights = targets.sum(axis=1, keepdims=True)

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        log_shares = log_softmax(parameters[0] * standard + parameters[1:], axis=1)
        excess = weights * np.exp(log_shares) - targets
        return -(targets * log_shares).sum(), np.append((excess * standard).sum(), excess.sum(axis=0))

    start = np.append(1.0, np.zeros(len(means)))
    fitted = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 100}).x
    scale = fitted[0] / spread
    return Calibration(round(float(scale), 6), tuple((fitted[1:] - scale * means).round(6).tolist()))
