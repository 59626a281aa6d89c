"""The recall of class 1 at a false-positive rate."""

import dataclasses
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from math import floor
from typing import Any

import numpy as np
from msgspec.structs import replace

from qednet.backends.engine import Engine
from qednet.learn.chunks import in_chunks
from qednet.learn.losses.base import Examples, Loss
from qednet.learn.losses.classes import ClassLoss
from qednet.learn.losses.hard_negatives import EVEN_RATES, Screen, mine
from qednet.learn.losses.reserve import Reserve
from qednet.learn.training_set import TrainingSet
from qednet.model import Expert, Net, Vote, oracle

NEGATIVE_WEIGHTS = (0.02, 1_000)  # the least and the most, where a positive row weighs 1
# Of a large reserve, the teacher reads only the rows that the screen ranks highest.
AIMING_ROWS = 20_000
ORACLE_ROWS = 50_000


@dataclass(frozen=True, eq=False)
class RecallLoss(ClassLoss):
    """Class weights put the boundary near the rate, and reserved negatives then set the threshold."""

    reserve: Reserve
    screen: Screen | None = None
    negatives_a_positive: float = 1.0  # among the real rows that are learned from
    needs_vote = True

    def focused(
        self, training: TrainingSet, most: int, trains_teacher: bool, rng: np.random.Generator
    ) -> tuple[TrainingSet, np.ndarray, Loss]:
        """No weight makes up for the easy negatives that are left out, as they lie far from the boundary."""
        picked, screen = mine(training, most, self.reserve.aim, rng)
        real, weights = training.take(picked), training.sampling.weigh(picked, np.ones(len(picked)))
        negatives, positives = np.bincount(real.y, weights, 2).clip(1e-9)
        return (
            real,
            weights,
            dataclasses.replace(self, screen=screen, negatives_a_positive=negatives / positives),
        )

    def aimed(self, teacher: Callable[[np.ndarray], np.ndarray]) -> Loss:
        rows = self.reserve.rows
        read, odds = np.arange(len(rows)), np.zeros(len(rows))
        if self.screen:
            read = np.argsort(-self.screen(rows))[
                : max(AIMING_ROWS, int(EVEN_RATES * self.reserve.aim * len(rows)))
            ]
        chances = teacher(rows[read])
        odds[read] = chances[:, 1] / chances[:, 0]
        weight = np.clip(self.reserve.highest_allowed(odds), *NEGATIVE_WEIGHTS)
        return dataclasses.replace(self, class_weights=np.array([weight, 1.0]))

    def _in_recall(self, accuracy: Any) -> Any:
        """The recall less the price of the false positives. At a low rate, any net's accuracy is nearly 1."""
        return 1 - (1 - accuracy) * (1 + self.class_weights[0] * self.negatives_a_positive)

    def row_scores(self, y: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        return self._in_recall(super().row_scores(y, outputs))

    def score(self, targets: np.ndarray, outputs: np.ndarray) -> float:
        return float(self._in_recall(super().score(targets, outputs)))

    def finished(self, net: Net, examples: Examples) -> Net:
        """One vote more or less can halve the rate, so one expert serves as a fraction of a vote.

        Its cells are ranked, and a row scores the others' votes plus its cell's rank. The whole part of the
        threshold on that score becomes the bias, and the fraction says which cells vote.
        """
        assert isinstance(net.decision, Vote)
        if not net.experts:
            return replace(net, decision=Vote((), (0, 0), (0, 1)))
        chosen, fractions = _ranked_cells(net, examples)
        near, scores = _near_the_threshold(net, self.reserve), np.full(len(self.reserve.rows), -1.0)
        others, cells = _votes_apart_from(chosen, net, self.reserve.rows[near])
        scores[near] = others + fractions[cells]
        threshold = self.reserve.highest_allowed(scores)
        votes_yes = fractions > threshold % 1
        experts = list(net.experts)
        experts[chosen] = Expert(experts[chosen].inputs, tuple(votes_yes.astype(int).tolist()))
        vote = Vote(net.decision.ballots, (floor(threshold), 0), (0, 1))
        return replace(net, experts=tuple(experts), decision=vote)


def _near_the_threshold(net: Net, reserve: Reserve) -> np.ndarray:
    """A mask with every reserved row that could pass. The engine finds it, as the rows may be millions."""
    if len(reserve.rows) <= ORACLE_ROWS:
        return np.ones(len(reserve.rows), bool)

    def with_more_than(votes: int) -> np.ndarray:
        assert isinstance(net.decision, Vote)
        rule = Vote(net.decision.ballots, (max(0, votes), max(0, -votes)), (0, 1))
        return Engine(replace(net, decision=rule), threads=1).classify(reserve.rows) == 1

    def is_allowed(votes: int) -> bool:
        return reserve.allows(with_more_than(votes))

    # The threshold on whole votes is within one of that on votes and a fraction, and so is each row's score.
    return with_more_than(bisect_left(range(len(net.experts)), True, key=is_allowed) - 2)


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
