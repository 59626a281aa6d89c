"""Refits a committee on its fixed wiring, by the criterion that the search would use."""

import numpy as np
from msgspec.structs import replace

from qednet._support.progress import Progress
from qednet.learn.kernels.experts import Shifts
from qednet.learn.kernels.vector import importance_sample
from qednet.learn.losses.base import Loss
from qednet.learn.refit.wired import Changes, WiredNet
from qednet.model import Net, Vote

BATCH_ROWS = (20_000, 60_000)  # at the start of a run, and at its end
_IMPORTANCE_EVERY = 4


class WiredCommittee(WiredNet):
    def __init__(self, net: Net, loss: Loss, rng: np.random.Generator) -> None:
        super().__init__(net, rng)
        assert isinstance(net.decision, Vote) and net.reloadable
        self.vote, self.room, self.bias = net.decision, net.reloadable, np.array(net.decision.bias)
        for node, expert in enumerate(net.experts, self.first_expert):
            self.tables[node] = np.array(expert.outputs, np.uint8)
        self.votes_for = {self.first_expert + ballot.expert: ballot.target for ballot in self.vote.ballots}
        votes = np.bincount(list(self.votes_for.values()) or [0]).max()
        self.criterion = loss.vote_criterion(int(votes), 0.0)
        self.criterion.hold(self.vote.tie_order)

    def run(self, codes: np.ndarray, targets: np.ndarray, passes: int, progress: Progress) -> Net:
        """`codes` is (fields, rows), and `targets` (classes, rows)."""
        for step, done in enumerate(np.linspace(0, 1, passes)):
            progress("Refitting", done)
            if step % _IMPORTANCE_EVERY == 0:
                importance = self.criterion.importance(self._scores(codes), targets)
            size = int(BATCH_ROWS[0] * (BATCH_ROWS[1] / BATCH_ROWS[0]) ** done**2)
            rows, weights = importance_sample(importance, size, self.rng.random())
            scores = self._scores(codes.take(rows, axis=1))
            self.criterion = self.criterion.on_batch(scores, targets.take(rows, axis=1) * weights, done)
            self._refit_biases(len(rows))
            self.refit_bits(range(len(self.units), len(self.values)))
            self.refit_bits(range(len(self.units)))
        return self.net(replace(self.vote, bias=tuple(self.bias.tolist())))

    def gains(self, changes: Changes, n_rows: int) -> np.ndarray:
        return self.criterion.gains(self._shifts(changes, n_rows))

    def follow(self, changes: Changes, n_rows: int) -> None:
        self.criterion.shift(self._shifts(changes, n_rows))

    def _scores(self, codes: np.ndarray) -> np.ndarray:
        self.evaluate(codes)
        lead = (self.bias - min(self.room.lowest_bias)).astype(np.int16)
        scores = np.repeat(lead[:, None], codes.shape[1], axis=1)
        for node, target in self.votes_for.items():
            scores[target] += self.values[node]
        return scores

    def _shifts(self, changes: Changes, n_rows: int) -> Shifts:
        experts = [node for node in changes if node in self.votes_for]
        classes, places = np.unique([self.votes_for[node] for node in experts], return_inverse=True)
        votes = np.zeros((len(classes), n_rows), np.int16)
        for node, place in zip(experts, places, strict=True):
            votes[place] += (changes[node] - self.values[node]).view(np.int8)
        return Shifts(classes.astype(np.int64), votes)

    def _refit_biases(self, n_rows: int) -> None:
        for target, (lowest, bits) in enumerate(zip(self.room.lowest_bias, self.room.bias_bits, strict=True)):
            for step in (1, -1):
                shifts, allowed = Shifts(np.array([target]), np.full((1, n_rows), step, np.int16)), 1 << bits
                while (
                    0 <= self.bias[target] + step - lowest < allowed
                    and self.criterion.gains(shifts).sum() > 0
                ):
                    self.criterion.shift(shifts)
                    self.bias[target] += step
