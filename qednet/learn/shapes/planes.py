"""Shapes with dense planes. Small units cannot add up to the long oblique plane that one wide unit makes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations
from math import comb

import numpy as np
from scipy.special import softmax

from qednet.learn.chunks import in_chunks
from qednet.learn.kernels.units import MAX_TERMS
from qednet.learn.majority import cells_of
from qednet.learn.shapes.budget import Budget
from qednet.learn.shapes.candidates import CommitteeShape, Schedule, most_votes
from qednet.learn.shapes.dense import LEAST_TERM_LUTS, finest_within, plane_counts
from qednet.learn.shapes.distillation import DistillationSet
from qednet.learn.shapes.encoders import priced_encoder
from qednet.learn.single.few_rows import linear_rule
from qednet.learn.single.pairwise import pairwise_vote
from qednet.learn.single.rounding import round_plane, single_net
from qednet.learn.single.whitened import WhitenedRows
from qednet.model import Net, oracle

# Planes are tried alone only if, before rounding takes its share, they could gain this much accuracy.
LEAST_PROMISE = 0.005
LEAST_STEP = 0.001  # and more planes, only if they could gain this much on fewer
# Beside experts, they are tried if the teacher is this far ahead of the leading net. They must then be no
# more than twice as far behind, or else be right where that net is wrong.
LEAST_ROOM = 0.015
PLANES_SHARE = 0.6  # the most of the budget that they may take there
VOTES_SHARE = 0.45  # of the rest
LEAST_PAIRED_CLASSES = 4  # a single net holds every pair of fewer, and more planes besides
# Two classes get a plane only if they are the likeliest two on this share of a usual pair's rows.
LEAST_CONTESTED = 0.02

Classifier = Callable[[np.ndarray], np.ndarray]  # from rows to classes


@dataclass(frozen=True)
class Planes:
    """A single net."""

    count: int

    def unrounded(self, data: DistillationSet) -> Classifier:
        assert data.dense
        whitened, planes = data.dense.whitened, data.dense.real_planes(self.count)
        table = whitened.majority(whitened.points @ planes > 0)
        return lambda rows: table[cells_of(whitened.points_of(whitened.codes_of(rows)) @ planes > 0)]

    def trained(
        self, data: DistillationSet, budget: Budget, schedule: Schedule, rng: np.random.Generator
    ) -> Net | None:
        assert data.dense
        rows, planes, bits = data.dense.whitened, data.dense.real_planes(self.count), data.weight_bits

        def rounded_at(bit_price: float) -> Net:
            layer = [round_plane(rows, plane, bits, rng, bit_price) for plane in planes.T]
            table = rows.majority(np.column_stack([plane.margins(rows.codes) > 0 for plane in layer]))
            return single_net(rows, layer, bits, table)

        return finest_within(budget, rounded_at, data.score)


@dataclass(frozen=True)
class OneVsOne:
    """Logistic regression, as a plane for each pair of classes. A single net could not hold so many."""

    def unrounded(self, data: DistillationSet) -> Classifier:
        assert data.dense
        whitened, scores = data.dense.whitened, _linear_scores(data.dense.whitened)
        return lambda rows: (whitened.points_of(whitened.codes_of(rows)) @ scores).argmax(axis=1)

    def trained(
        self, data: DistillationSet, budget: Budget, schedule: Schedule, rng: np.random.Generator
    ) -> Net | None:
        assert data.dense
        rows, scores, bits = data.dense.whitened, _linear_scores(data.dense.whitened), data.weight_bits
        logits = rows.points @ scores
        chances, likeliest = softmax(logits, axis=1), np.sort(np.argsort(logits, axis=1)[:, -2:], axis=1)
        least_weight = LEAST_CONTESTED * rows.weights.sum() / comb(data.n_classes, 2)
        contested = {
            pair: rows.take(is_pair)
            for pair in combinations(range(data.n_classes), 2)
            if rows.weights @ (is_pair := (likeliest == pair).all(axis=1)) >= least_weight
        }
        # What an error in a plane's margins costs.
        stakes = np.array(
            [1 + rows.weights @ (chances[:, low] * chances[:, high]) for low, high in contested]
        )
        experts, vote = pairwise_vote(list(contested), range(data.n_classes), budget.target.expert_inputs)

        def rounded_at(bit_price: float) -> Net:
            prices = bit_price * stakes.mean() / stakes
            units = tuple(
                round_plane(own, scores[:, high] - scores[:, low], bits, rng, float(price)).unit(rows)
                for ((low, high), own), price in zip(contested.items(), prices, strict=True)
            )
            return Net(data.n_classes, bits, rows.fields, units, experts, vote, rows.types)

        return finest_within(budget, rounded_at, data.score)


def _linear_scores(rows: WhitenedRows) -> np.ndarray:
    """Coefficients (features + 1, classes) on the points."""
    rule = linear_rule(rows)
    return np.vstack([(rule.coef_ * rows.spread).T, rule.intercept_]).astype(np.float32)


PlanesAlone = Planes | OneVsOne


@dataclass(frozen=True)
class PlanesInVote:
    """A committee whose experts may read the dense planes of a single net, beside units of their own."""

    count: int

    def trained(
        self, data: DistillationSet, budget: Budget, schedule: Schedule, rng: np.random.Generator
    ) -> Net | None:
        share = replace(budget, luts=int(PLANES_SHARE * budget.luts))
        single = Planes(self.count).trained(data, share, schedule, rng)
        if single is None or not (dense := _dense_units(single)):
            return None
        taken = budget.luts_of(single)
        if not (votes := most_votes(budget.target, data.n_classes, VOTES_SHARE * (budget.luts - taken))):
            return None
        learner = CommitteeShape(votes).learner(_with_planes(data, single, dense), budget, rng)
        learner.q_luts = max(0, learner.q_luts - taken)
        learner.run(*schedule)
        return learner.settle()


def _dense_units(single: Net) -> list[int]:
    """Those that the search could not make. One that the table ignores was not counted, and goes."""
    cube = np.reshape(single.experts[0].outputs, (2,) * len(single.q_layer), order="F")
    wide = [i for i, unit in enumerate(single.q_layer) if len(unit.terms) > MAX_TERMS]
    return [i for i in wide if np.ptp(cube, axis=i).any()]


def _with_planes(data: DistillationSet, single: Net, units: list[int]) -> DistillationSet:
    """The rows that the planes learned from, on which each of these units is one more code, of one bit."""
    assert data.dense
    (rows, targets), fields, types = data.dense.examples, data.dense.fields, data.dense.types
    bits = in_chunks(oracle.q_bits, single, oracle.codes_of(single, rows))[:, units]
    numbers = [fields.index(field) for field in single.fields]
    return replace(
        data,
        encoder=priced_encoder(fields, types, data.target),
        seeds=data.seeds[:0],
        codes=np.hstack([oracle.encode(fields, rows, types), bits]).T.astype(np.uint8, order="C"),
        targets=targets,
        planes=tuple(single.q_layer[i].on_fields(numbers) for i in units),
    )


def promising_planes(
    data: DistillationSet, budget: Budget, leader: Net, to_beat: float, merit: Callable[[Classifier], float]
) -> list[PlanesAlone | PlanesInVote]:
    """The shapes that are worth rounding, beside the best net so far. `merit` estimates an accuracy."""
    if not (data.dense and data.dense.can_be_learned):
        return []
    n_classes, n_features = data.n_classes, len(data.dense.fields)
    promise = cache(lambda shape: merit(shape.unrounded(data)) - to_beat)
    alone: list[PlanesAlone] = [Planes(count) for count in plane_counts(n_classes, n_features, budget.luts)]
    if alone and max(promise(alone[0]), promise(alone[-1])) < LEAST_PROMISE:
        alone = []
    if n_classes >= LEAST_PAIRED_CLASSES and LEAST_TERM_LUTS * comb(n_classes, 2) * n_features <= budget.luts:
        alone.append(OneVsOne())
    shapes: list[PlanesAlone | PlanesInVote] = []
    for shape in alone:
        if promise(shape) >= max([LEAST_PROMISE, *(promise(fewer) + LEAST_STEP for fewer in shapes)]):
            shapes.append(shape)
    room = data.ceiling - to_beat
    if room >= LEAST_ROOM and n_features > MAX_TERMS:
        shapes += [
            PlanesInVote(count)
            for count in plane_counts(n_classes, n_features, PLANES_SHARE * budget.luts)[:2]
            if promise(Planes(count)) >= -room or _gain_beside(leader, Planes(count), data) >= LEAST_PROMISE
        ]
    return shapes


def _gain_beside(net: Net, planes: Planes, data: DistillationSet) -> float:
    """What the best table of the net's class and the planes' class would gain on the net alone."""
    (rows, targets), loss = data.scoring, data.loss
    alone = in_chunks(oracle.predict, net, rows)
    pairs, cells = np.unique(alone * data.n_classes + planes.unrounded(data)(rows), return_inverse=True)
    together = loss.best_table(cells, targets, [len(pairs)])[cells]
    return loss.score(targets, together) - loss.score(targets, alone)
