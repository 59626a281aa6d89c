"""The recall of class 1 at a false-positive rate."""

from collections.abc import Callable
from dataclasses import dataclass
from math import floor

import numpy as np
from msgspec.structs import replace

from qednet.learn.chunks import in_chunks
from qednet.learn.losses.base import Examples, Loss
from qednet.learn.losses.classes import ClassLoss
from qednet.learn.losses.reserve import Reserve
from qednet.model import Expert, Net, Vote, oracle

NEGATIVE_WEIGHTS = (0.02, 50)  # the least and the most, where a positive row weighs 1


@dataclass(frozen=True, eq=False)
class RecallLoss(ClassLoss):
    """Class weights put the boundary near the rate, and reserved negatives then set the threshold."""

    reserve: Reserve
    needs_vote = True

    def aimed(self, teacher: Callable[[np.ndarray], np.ndarray]) -> Loss:
        chances = teacher(self.reserve.rows)
        odds = self.reserve.highest_allowed(chances[:, 1] / chances[:, 0])
        return RecallLoss(np.array([np.clip(odds, *NEGATIVE_WEIGHTS), 1.0]), self.reserve)

    def finished(self, net: Net, examples: Examples) -> Net:
        """One vote more or less can halve the rate, so one expert serves as a fraction of a vote.

        Its cells are ranked, and a row scores the others' votes plus its cell's rank. The whole part of the
        threshold on that score becomes the bias, and the fraction says which cells vote.
        """
        assert isinstance(net.decision, Vote)
        if not net.experts:
            return replace(net, decision=Vote((), (0, 0), (0, 1)))
        chosen, fractions = _ranked_cells(net, examples)
        others, cells = _votes_apart_from(chosen, net, self.reserve.rows)
        threshold = self.reserve.highest_allowed(others + fractions[cells])
        votes_yes = fractions > threshold % 1
        experts = list(net.experts)
        experts[chosen] = Expert(experts[chosen].inputs, tuple(votes_yes.astype(int).tolist()))
        vote = Vote(net.decision.ballots, (floor(threshold), 0), (0, 1))
        return replace(net, experts=tuple(experts), decision=vote)


def _ranked_cells(net: Net, examples: Examples) -> tuple[int, np.ndarray]:
    """The expert with the most cells, and a fraction below 1 for each that rises with its odds."""
    chosen = max(range(len(net.experts)), key=lambda expert: len(net.experts[expert].inputs))
    outputs = np.array(net.experts[chosen].outputs)
    if net.gate_limits:
        return chosen, outputs / 2  # another table might not be one threshold gate
    others, cells = _votes_apart_from(chosen, net, examples.rows)
    positive, weights = examples.targets[1], examples.targets.sum(axis=0)
    chances = (np.bincount(others, positive) / np.bincount(others, weights).clip(1e-9))[others]
    # One Newton step on each cell's log odds, from those that the other votes give.
    slopes = np.bincount(cells, positive - weights * chances, len(outputs))
    curvatures = np.bincount(cells, weights * chances * (1 - chances), len(outputs))
    log_odds = (slopes + outputs - 0.5) / (curvatures + 1)
    return chosen, log_odds.argsort(kind="stable").argsort() / len(outputs)


def _votes_apart_from(expert: int, net: Net, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the votes of the other experts, and this one's cell. Every expert votes for class 1."""
    bits = in_chunks(oracle.advised_bits, net, oracle.codes_of(net, rows))
    votes = np.zeros(len(rows), np.int64)
    for other in net.experts[:expert] + net.experts[expert + 1 :]:
        votes += np.take(other.outputs, oracle.fired_node(other, bits))
    return votes, oracle.fired_node(net.experts[expert], bits)
