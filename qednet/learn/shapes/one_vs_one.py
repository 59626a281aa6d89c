"""Logistic regression as a net: a dense plane for each pair of classes, and the class that loses to none.

A single net holds too few planes for the pairs of many classes, since each plane doubles its table.
"""

from dataclasses import dataclass
from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from qednet.learn.shapes.assemble import on_read_fields
from qednet.learn.shapes.budget import Budget
from qednet.learn.shapes.course import Course
from qednet.learn.shapes.dense import LEAST_TERM_LUTS, Classifier, Lesson
from qednet.learn.shapes.learner import Schedule
from qednet.learn.single.few_rows import linear_rule
from qednet.learn.single.rounding import round_plane
from qednet.learn.single.whitened import Sample
from qednet.model import Ballot, Expert, Net, Vote

LEAST_CLASSES = 4  # a single net holds every pair of fewer, and more planes besides
# Two classes get a plane only if they are the likeliest two on this share of a usual pair's rows.
LEAST_CONTESTED = 0.02


class _Duel(NamedTuple):
    first: int  # the class that wins where the plane fires
    second: int
    plane: np.ndarray
    rows: Sample  # those on which these two are the likeliest
    stake: float  # what an error in its margins costs


@dataclass(frozen=True)
class Duels:
    """A vote of experts that read only those planes."""

    def trained(
        self, course: Course, budget: Budget, schedule: Schedule, rng: np.random.Generator
    ) -> Net | None:
        lesson = course.lesson
        assert lesson
        duels = _duels(lesson.sample)
        experts, vote = _unbeaten(duels, lesson.n_classes, budget.target.expert_inputs)
        bits, usual_stake = lesson.settings.bits, float(np.mean([duel.stake for duel in duels]))

        def rounded_at(bit_price: float) -> Net:
            planes = [
                round_plane(duel.rows, duel.plane, bits, rng, bit_price * usual_stake / duel.stake)
                for duel in duels
            ]
            fields, units = on_read_fields(lesson.fields, [plane.unit(lesson.sample) for plane in planes])
            return budget.target.adopt(
                Net(lesson.n_classes, bits, fields, units, experts, vote, lesson.types)
            )

        return lesson.finest_of(rounded_at, budget)


def duels_may_fit(lesson: Lesson, budget: Budget) -> bool:
    terms = comb(lesson.n_classes, 2) * len(lesson.sample.fields)
    return lesson.n_classes >= LEAST_CLASSES and LEAST_TERM_LUTS * terms <= budget.luts


def linear_classifier(lesson: Lesson) -> Classifier:
    """What the duels give with real weights."""
    scores = _linear_scores(lesson.sample)
    return lambda rows: (lesson.points_of(rows) @ scores).argmax(axis=1)


def _linear_scores(sample: Sample) -> np.ndarray:
    """Coefficients (features + 1, classes) on the sample's points."""
    rule = linear_rule(sample)
    return np.vstack([(rule.coef_ * sample.spread).T, rule.intercept_]).astype(np.float32)


def _duels(sample: Sample) -> list[_Duel]:
    scores = _linear_scores(sample)
    logits = sample.points @ scores
    chances, likeliest = softmax(logits, axis=1), np.sort(np.argsort(logits, axis=1)[:, -2:], axis=1)
    duels, usual_weight = [], sample.weights.sum() / comb(sample.n_classes, 2)
    for first, second in combinations(range(sample.n_classes), 2):
        contested = (likeliest == (first, second)).all(axis=1)
        if sample.weights @ contested >= LEAST_CONTESTED * usual_weight:
            stake = 1 + float(sample.weights @ (chances[:, first] * chances[:, second]))
            plane = scores[:, first] - scores[:, second]
            duels.append(_Duel(first, second, plane, sample.take(contested), stake))
    return duels


def _unbeaten(duels: list[_Duel], n_classes: int, lut_inputs: int) -> tuple[tuple[Expert, ...], Vote]:
    """Each expert votes for a class that wins all of a few duels. A class with no duel never wins."""
    experts: list[Expert] = []
    ballots = []
    for target in range(n_classes):
        own = [unit for unit, duel in enumerate(duels) if target in (duel.first, duel.second)]
        for start in range(0, len(own), lut_inputs):
            units = own[start : start + lut_inputs]
            all_won = sum((duels[unit].first == target) << place for place, unit in enumerate(units))
            ballots.append(Ballot(len(experts), target))
            experts.append(
                Expert(tuple(units), tuple(int(cell == all_won) for cell in range(1 << len(units))))
            )
    votes = np.bincount([ballot.target for ballot in ballots], minlength=n_classes)
    bias = np.where(votes > 0, votes.max() - votes, 0)
    order = np.argsort(votes == 0, kind="stable")
    return tuple(experts), Vote(tuple(ballots), tuple(bias.tolist()), tuple(order.tolist()))
