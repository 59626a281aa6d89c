"""A committee's criterion by the argmax itself, ties included, which a softmax shares out.

Each class has a whole-number key on each row: its score in the high bits, and its rank among ties in the low
ones. The largest key wins, and a change gains what the rows that it hands to another class are worth.
"""

import numpy as np

from qednet._support.jit import kernel
from qednet.learn.kernels.experts import Shifts
from qednet.learn.kernels.vector import nonzero
from qednet.learn.losses.base import VoteCriterion
from qednet.model import Ballot, Vote

# Keeps the gains, and so the price of a LUT, on the scale of the softmax that came before.
_TARGET_SCALE = np.float32(2)


def vote_rule(ballots: tuple[Ballot, ...], offsets: np.ndarray) -> Vote:
    """The offsets' whole parts become the bias, and their fractions the order of ties, which is free."""
    # Only differences matter, so count from the origin that leaves the least bias to add in hardware.
    shifted = offsets - offsets[:, None] + 1e-9
    whole = np.floor(shifted)
    bias = (whole - whole.min(axis=1, keepdims=True)).astype(int)
    best = bias.sum(axis=1).argmin()
    order = np.argsort(whole[best] - shifted[best], kind="stable")
    return Vote(ballots, tuple(bias[best].tolist()), tuple(order.tolist()))


class ArgmaxVote(VoteCriterion):
    def __init__(self, softmax: VoteCriterion) -> None:
        """Goes on from where the softmax ended."""
        self.softmax, self.classes = softmax, softmax.classes
        rule = softmax.decision((), np.zeros(1))
        self.bias = np.array(rule.bias)
        self.ranked = np.array(rule.tie_order[::-1])  # the classes, from the one that loses every tie
        self.vote = 1 << (len(self.bias) - 1).bit_length()  # what a vote adds to a key: more than any rank

    def importance(self, scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return self.softmax.importance(scores, targets)

    def on_batch(self, scores: np.ndarray, targets: np.ndarray, progress: float) -> VoteCriterion:
        # A class that trails by more than all its votes loses at any distance, so keys stay small.
        lead = (self.bias - max(0, self.bias.max() - np.bincount(self.classes).max() - 1)).clip(0)
        start = (lead * self.vote + self.ranked.argsort()).astype(np.int16)
        self.keys, self.targets = scores * np.int16(self.vote) + start[:, None], targets * _TARGET_SCALE
        for target in range(0 if self.softmax.is_held else len(self.keys)):
            self._refit_rank(target)
        self.top = self.keys.max(axis=0)
        return self

    def _refit_rank(self, target: int) -> None:
        """Moves one class to its best place in the order of ties."""
        old_ranks, others = self.ranked.argsort(), self.ranked[self.ranked != target]
        ties = _tie_gains(self.keys, self.targets, self.ranked, self.vote, target)
        gains = np.append(0, ties[others].cumsum())
        if gains.max() > gains[old_ranks[target]]:
            self.ranked = np.insert(others, gains.argmax(), target)
            self.keys += (self.ranked.argsort() - old_ranks).astype(np.int16)[:, None]

    def vote_values(self, score: int, reach: int) -> np.ndarray:
        return _vote_values(self.keys, self.targets, self.ranked, self.vote, score, reach)

    def gains(self, shifts: Shifts) -> np.ndarray:
        return _gains(self.keys, self.targets, self.ranked, self.vote, self.top, shifts)

    def shift(self, shifts: Shifts) -> None:
        self.keys[shifts.classes] += shifts.votes * np.int16(self.vote)
        self.top = self.keys.max(axis=0)

    def decision(self, ballots: tuple[Ballot, ...], fixed_votes: np.ndarray) -> Vote:
        return vote_rule(ballots, self.bias + fixed_votes + self.ranked.argsort() / len(self.ranked))


@kernel
def _rival_keys(keys: np.ndarray, own: int) -> np.ndarray:
    rival = np.zeros_like(keys[0])
    for other in range(len(keys)):
        theirs = keys[other]
        for row in range(len(rival) * (other != own)):
            rival[row] = max(rival[row], theirs[row])
    return rival


@kernel
def _tie_gains(keys: np.ndarray, targets: np.ndarray, ranked: np.ndarray, vote: int, own: int) -> np.ndarray:
    """For each class, the gain if `own` wins the rows on which the two tie for first."""
    rival, gains = _rival_keys(keys, own), np.zeros(len(keys))
    for row in nonzero(keys[own] ^ rival < vote):
        other = ranked[rival[row] & vote - 1]
        gains[other] += targets[own, row] - targets[other, row]
    return gains


@kernel
def _vote_values(
    keys: np.ndarray, targets: np.ndarray, ranked: np.ndarray, vote: int, own: int, reach: int
) -> np.ndarray:
    rival, values = _rival_keys(keys, own), np.zeros((2 * reach, keys.shape[1]), np.float32)
    lead, own_keys = np.empty_like(rival), keys[own]
    for row in range(len(rival)):
        gap = rival[row] - own_keys[row] + reach * vote
        lead[row] = gap if 0 < gap < 2 * reach * vote else 0
    for row in nonzero(lead):
        stake = targets[own, row] - targets[ranked[rival[row] & vote - 1], row]
        values[np.uint32(lead[row]) // np.uint32(vote), row] = stake
    return values


@kernel
def _gains(
    keys: np.ndarray, targets: np.ndarray, ranked: np.ndarray, vote: int, old_top: np.ndarray, shifts: Shifts
) -> np.ndarray:
    top, step, place = np.zeros_like(old_top), np.int16(vote), 0
    for target in range(len(keys)):
        own = keys[target]
        if place < len(shifts.classes) and shifts.classes[place] == target:
            votes, place = shifts.votes[place], place + 1
            for row in range(len(top)):
                top[row] = max(top[row], np.int16(own[row] + step * votes[row]))
        else:
            for row in range(len(top)):
                top[row] = max(top[row], own[row])
    gains = np.zeros(len(top), np.float32)
    for row in nonzero((top ^ old_top) & np.int16(vote - 1)):
        new, old = ranked[top[row] & vote - 1], ranked[old_top[row] & vote - 1]
        gains[row] = targets[new, row] - targets[old, row]
    return gains
