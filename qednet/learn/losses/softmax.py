"""A committee's criterion by the softmax of its scores.

It is the sum over rows and classes of target * p**q / q, where p is the softmax and q = 2**-roots. That runs
from the log likelihood (small q) to the expected accuracy (q = 1). Each row and class keeps `root`, the q-th
power of the softmax's numerator, so that a vote is a multiplication and no step needs exp or log.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qednet._support.jit import helper, kernel
from qednet.learn.kernels.experts import Shifts
from qednet.learn.kernels.vector import nonzero
from qednet.learn.losses.argmax import ArgmaxVote, vote_rule
from qednet.learn.losses.base import VoteCriterion
from qednet.model import Ballot, Vote

# Until here the criterion is near the log likelihood, and from here on nearer the accuracy.
# Over a wide table the accuracy is too easy to overfit, so its part shrinks to nothing.
LIKELIHOOD_UNTIL = 0.6
# With so few votes a class, many rows are ties, and the run ends on the argmax itself.
FEW_VOTES, ARGMAX_FROM = 5, 0.55
# The share of the best sharpness that is used. Soft votes leave the experts room to improve.
CAUTION = 0.93
# These keep float32 clear of denormals, which are slow, and of overflow.
_LEAST_LOGIT, _SHARPEST = -50.0, 16.0
_CANCELLATION = 1e-15
_SHARPNESS_ROWS = 8_192
_BLOCK_ROWS = 1_024


class _Totals(NamedTuple):
    targets: np.ndarray  # (classes, rows)
    root: np.ndarray  # (classes, rows)
    # These two are float64, so that the share of one class can be taken out again without loss.
    mass: np.ndarray  # (rows,) the sum over classes of root**(1/q)
    reward: np.ndarray  # (rows,) the sum over classes of target * root
    utility: np.ndarray  # (rows,) reward / mass**q, which is the criterion
    roots: int
    vote: float  # the factor by which one vote multiplies root


class SoftmaxVote(VoteCriterion):
    """The logit of a class is sharpness * (its votes + its offset)."""

    totals: _Totals | None = None

    def __init__(self, n_classes: int, votes: int, wideness: float) -> None:
        self.votes, self.wideness = votes, wideness
        # Two classes need only one score. With more, a class without one would be at a loss.
        self.classes = np.arange(int(n_classes == 2), n_classes).repeat(votes)
        self.offsets = -np.bincount(self.classes) / 2
        self.sharpness = 1.2 / np.sqrt(votes)

    def hold(self, tie_order: Sequence[int]) -> None:
        self.offsets, self.is_held = -np.argsort(tie_order) / len(tie_order), True

    def _logits(self, scores: np.ndarray) -> np.ndarray:
        logits = (scores + self.offsets.astype(np.float32)[:, None]) * np.float32(self.sharpness)
        logits -= logits.max(axis=0)
        return np.maximum(logits, _LEAST_LOGIT, out=logits)

    def importance(self, scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """A row matters as far as the committee, made less sure of itself, would get it wrong."""
        odds = np.exp(0.5 * self._logits(scores))
        return 1.01 * targets.sum(axis=0) - (targets * odds).sum(axis=0) / odds.sum(axis=0)

    def on_batch(self, scores: np.ndarray, targets: np.ndarray, progress: float) -> VoteCriterion:
        if self.votes <= FEW_VOTES and progress >= ARGMAX_FROM:
            return ArgmaxVote(self).on_batch(scores, targets, progress)
        roots = 3 if progress * (1 - self.wideness) < LIKELIHOOD_UNTIL else 1
        if self.totals:
            if not self.is_held:
                self._refit_offsets(self.totals)
            self._refit_sharpness(scores[:, :_SHARPNESS_ROWS], targets[:, :_SHARPNESS_ROWS], 0.5**roots)
        root, targets = np.exp(self._logits(scores) * np.float32(0.5**roots)), targets * np.float32(2**roots)
        mass, reward, utility = np.zeros(len(root.T)), np.zeros(len(root.T)), np.empty_like(root[0])
        vote = float(np.exp(self.sharpness * 0.5**roots))
        self.totals = _Totals(targets, root, mass, reward, utility, roots, vote)
        _total_up(self.totals)
        return self

    def _refit_offsets(self, totals: _Totals) -> None:
        """One damped Newton step."""
        shares = totals.root.copy()
        for _ in range(totals.roots):
            shares *= shares
        shares /= totals.mass.astype(np.float32)
        norm = (totals.mass ** -(0.5**totals.roots)).astype(np.float32)
        expected = shares @ totals.utility
        slope = (totals.targets * totals.root) @ norm - expected
        curvature = (expected - (shares * shares) @ totals.utility).clip(1e-6)
        self.offsets += np.clip(0.5 * slope / (self.sharpness * curvature), -0.25, 0.25)

    def _refit_sharpness(self, scores: np.ndarray, targets: np.ndarray, q: float) -> None:
        """Half of the step to the top of a parabola through three trials."""
        logits = self._logits(scores)

        def utility(scale: float) -> float:
            reward = (targets * np.exp(logits * (scale * q))).sum(axis=0)
            return float((reward / np.exp(logits * scale).sum(axis=0) ** q).sum(dtype=float))

        low, middle, high = (utility(1.2**step / CAUTION) for step in (-1, 0, 1))
        steps = np.clip((high - low) / max(2 * (2 * middle - low - high), 1e-9), -2, 2)
        sharpest = _SHARPEST / np.sqrt(self.votes)
        self.sharpness = float(np.clip(self.sharpness * 1.2 ** (steps / 2), sharpest / 80, sharpest))

    def vote_values(self, score: int, reach: int) -> np.ndarray:
        return _vote_values(self.totals, score, reach)

    def gains(self, shifts: Shifts) -> np.ndarray:
        return _gains(self.totals, shifts)

    def shift(self, shifts: Shifts) -> None:
        _shift(self.totals, shifts)

    def decision(self, ballots: tuple[Ballot, ...], fixed_votes: np.ndarray) -> Vote:
        return vote_rule(ballots, self.offsets + fixed_votes)


@helper
def _mass(root: float, roots: int) -> float:
    """`roots` is 1 or 3."""
    square = root * root
    return (square * square) * (square * square) if roots > 1 else square


@helper
def _utility(reward: float, mass: float, roots: int) -> float:
    half = np.sqrt(np.float32(mass))
    return np.float32(reward) / (np.sqrt(np.sqrt(half)) if roots > 1 else half)


@kernel
def _total_up(totals: _Totals) -> None:
    all_targets, all_root, mass, reward, utility, roots, _ = totals
    for target in range(len(all_root)):
        root, targets = all_root[target], all_targets[target]
        for row in range(len(mass)):
            mass[row] += _mass(root[row], roots)
            reward[row] += targets[row] * root[row]
    for row in range(len(mass)):
        utility[row] = _utility(reward[row], mass[row], roots)


@kernel
def _vote_values(totals: _Totals, target: int, reach: int) -> np.ndarray:
    root, targets, roots = totals.root[target], totals.targets[target], totals.roots
    all_mass, all_reward, mass, reward = totals.mass, totals.reward, np.empty_like(root), np.empty_like(root)
    for row in range(len(root)):
        mass[row] = max(all_mass[row] - _mass(root[row], roots), _CANCELLATION * all_mass[row])
        reward[row] = all_reward[row] - targets[row] * root[row]
    utilities = np.empty((2 * reach + 1, len(root)), np.float32)
    for step in range(len(utilities)):
        utility, factor = utilities[step], np.float32(totals.vote ** (step - reach))
        for row in range(len(root)):
            own = root[row] * factor
            utility[row] = _utility(reward[row] + targets[row] * own, mass[row] + _mass(own, roots), roots)
    for step in range(2 * reach):
        lower, upper = utilities[step], utilities[step + 1]
        for row in range(len(root)):
            lower[row] = upper[row] - lower[row]
    return utilities[:-1]


@kernel
def _gains(totals: _Totals, shifts: Shifts) -> np.ndarray:
    """Works in blocks of rows, which stay in the first-level cache."""
    roots, up, down, same = totals.roots, np.float32(totals.vote), np.float32(1 / totals.vote), np.float32(1)
    all_gains = np.empty_like(totals.utility)
    for start in range(0, len(all_gains), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        gains, old_mass, utility = all_gains[block], totals.mass[block], totals.utility[block]
        mass, reward = old_mass.copy(), totals.reward[block].copy()
        for place, target in enumerate(shifts.classes):
            root, targets = totals.root[target][block], totals.targets[target][block]
            moved, votes, most = root.copy(), shifts.votes[place][block], np.int16(0)
            for row in range(len(root)):
                most = max(most, np.int16(abs(votes[row])))
            for step in range(most):
                for row in range(len(root)):
                    moved[row] *= up if votes[row] > step else (down if votes[row] < -step else same)
            for row in range(len(root)):
                mass[row] = mass[row] - _mass(root[row], roots) + _mass(moved[row], roots)
                reward[row] = reward[row] - targets[row] * root[row] + targets[row] * moved[row]
        for row in range(len(gains)):
            gains[row] = _utility(reward[row], max(mass[row], _CANCELLATION * old_mass[row]), roots)
            gains[row] -= utility[row]
    return all_gains


@kernel
def _shift(totals: _Totals, shifts: Shifts) -> None:
    all_targets, all_root, mass, reward, utility, roots, vote = totals
    factors = np.float32(1 / vote), np.float32(vote)
    for place, target in enumerate(shifts.classes):
        root, targets, votes = all_root[target], all_targets[target], shifts.votes[place]
        for row in nonzero(votes):
            before = root[row]
            for _ in range(abs(votes[row])):
                root[row] *= factors[int(votes[row] > 0)]
            others = max(mass[row] - _mass(before, roots), _CANCELLATION * mass[row])
            mass[row] = others + _mass(root[row], roots)
            reward[row] = reward[row] - targets[row] * before + targets[row] * root[row]
            utility[row] = _utility(reward[row], mass[row], roots)
