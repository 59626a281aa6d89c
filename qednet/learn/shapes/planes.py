"""Shapes with dense planes. Small units cannot add up to the long oblique plane that one wide unit makes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from qednet.learn.chunks import in_chunks
from qednet.learn.kernels.units import MAX_TERMS
from qednet.learn.shapes.budget import Budget
from qednet.learn.shapes.candidates import CommitteeShape, committee_seats
from qednet.learn.shapes.course import Course
from qednet.learn.shapes.dense import Classifier, Lesson, plane_counts
from qednet.learn.shapes.distillation import Examples, Pool, unit_rules
from qednet.learn.shapes.encoders import priced_encoder
from qednet.learn.shapes.learner import Schedule
from qednet.learn.shapes.one_vs_one import Duels, duels_may_fit, linear_classifier
from qednet.model import Net, oracle

# Planes are tried alone only if, before rounding takes its share, they could gain this much accuracy.
LEAST_PROMISE = 0.005
# Beside experts, they are tried if the teacher is this far ahead of the leading net. They must then be no
# more than twice as far behind, or else be right where that net is wrong.
LEAST_ROOM = 0.015
PLANES_SHARE = 0.6  # the most of the budget that they may take there
VOTES_SHARE = 0.45  # of the rest


@dataclass(frozen=True)
class Planes:
    """A single net."""

    count: int

    def trained(
        self, course: Course, budget: Budget, schedule: Schedule, rng: np.random.Generator
    ) -> Net | None:
        assert course.lesson
        return course.lesson.finest_within(self.count, budget)


PlanesAlone = Planes | Duels


@dataclass(frozen=True)
class PlanesInVote:
    """A committee whose experts may read the dense planes of a single net, beside units of their own."""

    count: int

    def trained(
        self, course: Course, budget: Budget, schedule: Schedule, rng: np.random.Generator
    ) -> Net | None:
        lesson = course.lesson
        assert lesson
        single = lesson.finest_within(self.count, replace(budget, luts=int(PLANES_SHARE * budget.luts)))
        if single is None or not _dense_planes(single):
            return None
        spare = budget.luts - budget.luts_of(single)
        if not (votes := committee_seats(budget.target, single.n_classes, VOTES_SHARE * spare)):
            return None
        learner = CommitteeShape(votes).learner(_pool_beside(single, lesson, course.pool), budget, rng)
        learner.q_luts = max(0, learner.q_luts - budget.luts_of(single))
        return learner.trained(schedule)


def _dense_planes(single: Net) -> list[int]:
    """The units that the search could not make. One that the table ignores was not counted, and goes."""
    cube = np.reshape(single.experts[0].outputs, (2,) * len(single.q_layer), order="F")
    return [
        i
        for i, unit in enumerate(single.q_layer)
        if len(unit.terms) > MAX_TERMS and np.ptp(cube, axis=i).any()
    ]


def _pool_beside(single: Net, lesson: Lesson, pool: Pool) -> Pool:
    """The lesson as a pool, in which each of the net's dense planes is one more code, of one bit."""
    dense = _dense_planes(single)
    encoder = priced_encoder(lesson.fields, lesson.types, pool.target)

    def examples(rows: np.ndarray, targets: np.ndarray) -> Examples:
        bits = in_chunks(oracle.q_bits, single, oracle.codes_of(single, rows))[:, dense]
        codes = np.hstack([oracle.encode(lesson.fields, rows, lesson.types), bits])
        return Examples(codes.T.astype(np.uint8, order="C"), targets.T.astype(np.float32, order="C"))

    return Pool(
        encoder,
        pool.target,
        unit_rules(encoder, pool.target, pool.weight_bits),
        pool.weight_bits,
        pool.seeds[:0],
        examples(lesson.taught_rows, lesson.taught_targets),
        examples(lesson.judged_rows, lesson.judged_targets),
        tuple(single.q_layer[i].on_fields([lesson.fields.index(f) for f in single.fields]) for i in dense),
    )


def promising_planes(
    lesson: Lesson, budget: Budget, leader: Net, to_beat: float, merit: Callable[[Classifier], float]
) -> list[PlanesAlone | PlanesInVote]:
    """The shapes that are worth rounding, beside the best net so far. `merit` estimates an accuracy."""
    counts = plane_counts(lesson.n_classes, len(lesson.fields), budget)
    if not counts or not lesson.has_planes:
        return []

    @cache
    def promise(count: int) -> float:
        return merit(lesson.unrounded(count))

    shapes: list[PlanesAlone | PlanesInVote] = []
    if max(promise(counts[0]), promise(counts[-1])) >= to_beat + LEAST_PROMISE:
        shapes += [Planes(count) for count in counts if promise(count) >= to_beat + LEAST_PROMISE]
    if duels_may_fit(lesson, budget) and merit(linear_classifier(lesson)) >= to_beat + LEAST_PROMISE:
        shapes.append(Duels())
    room = lesson.ceiling - to_beat
    if room >= LEAST_ROOM and len(lesson.fields) > MAX_TERMS:
        few = plane_counts(lesson.n_classes, len(lesson.fields), budget, PLANES_SHARE)[:2]
        shapes += [
            PlanesInVote(count)
            for count in few
            if promise(count) >= to_beat - room or _gain_beside(leader, count, lesson) >= LEAST_PROMISE
        ]
    return shapes


def _gain_beside(net: Net, count: int, lesson: Lesson) -> float:
    """What the best table of the net's class and the planes' class would gain on the net alone."""
    rows, n_classes = lesson.judged_rows, lesson.n_classes
    alone = in_chunks(oracle.predict, net, rows)
    pairs, cells = np.unique(alone * n_classes + lesson.unrounded(count)(rows), return_inverse=True)
    totals = np.zeros((len(pairs), n_classes))
    np.add.at(totals, cells, lesson.judged_targets)
    return lesson.expects(totals.argmax(axis=1)[cells]) - lesson.expects(alone)
