"""The shapes of net that a budget could hold, from rough estimates of their area."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from qednet.learn.shapes.budget import Budget
from qednet.learn.shapes.committee import Committee
from qednet.learn.shapes.distillation import MAX_PRICE, DistillationSet
from qednet.learn.shapes.encoders import FEW_DIFFERENCES
from qednet.learn.shapes.input_logic import InputLogic
from qednet.learn.shapes.learner import Learner
from qednet.learn.shapes.tree import Tree
from qednet.model import Net
from qednet.targets import Target

Q_SHARES = (0.3, 0.45, 0.6)
# From the pins, the Q-layer also pays for the encoder, and few of its free units are of use.
Q_SHARES_FROM_PINS = (0.4, 0.55, 0.7)
MAX_DEPTH = 10
# Bounds the table of leaves by classes by units that a tree's last level is chosen from.
MAX_LEAF_CLASSES = 32_768
# A committee with more votes a class than this has always beaten a tree.
TREE_RIVAL_VOTES = 6
# But a shallow one cannot copy the teacher's noise, so it is tried for up to this many classes.
SHALLOW_CLASSES, SHALLOW_SPARE_LEVELS = 8, 2
# Advisers are tried where a class can afford no more votes than the first, and it then gets the second.
ADVISED_UP_TO, ADVISED_VOTES = 7, 3
# Of a budget that holds only a few differences: their share, and the vote's share of what they leave.
DIFFERENCES_SHARE, FEW_VOTES_SHARE = 0.65, 0.38


class Schedule(NamedTuple):
    passes: int
    after_pass: Callable[[], None]


@dataclass(frozen=True)
class Shape(ABC):
    size: int  # what makes it slow: a committee's votes for each class, or a tree's depth
    differences: int | None = field(default=None, kw_only=True)  # how many of those offered it may read

    @abstractmethod
    def learner(self, data: DistillationSet, budget: Budget, rng: np.random.Generator) -> Learner: ...

    def trained(
        self, data: DistillationSet, budget: Budget, schedule: Schedule, rng: np.random.Generator
    ) -> Net | None:
        learner = self.learner(data, budget, rng)
        learner.run(*schedule)
        return learner.settle()


@dataclass(frozen=True)
class CommitteeShape(Shape):
    max_price: int = 1  # the most LUTs that one unit may take
    logic: InputLogic = InputLogic.ANY
    is_advised: bool = False

    def luts(self, target: Target, n_classes: int) -> float:
        """All but the Q-layer."""
        return target.committee_price(n_classes, self.size)

    def learner(self, data: DistillationSet, budget: Budget, rng: np.random.Generator) -> Learner:
        data = self.logic.applied(data, self.max_price, self.differences)
        return Committee(data, budget, _q_luts(self, data, budget), self.size, self.is_advised, rng)


@dataclass(frozen=True)
class TreeShape(Shape):
    logic: InputLogic = InputLogic.ANY

    def luts(self, target: Target, n_classes: int) -> float:
        return target.tree_price(n_classes, self.size)

    def learner(self, data: DistillationSet, budget: Budget, rng: np.random.Generator) -> Learner:
        data = self.logic.applied(data, MAX_PRICE if self.logic is InputLogic.ANY else 1, self.differences)
        q_luts = min(_q_luts(self, data, budget), MAX_PRICE << self.size)
        return Tree(data, budget, q_luts, self.size, rng)


def _q_luts(shape: CommitteeShape | TreeShape, data: DistillationSet, budget: Budget) -> int:
    return max(0, budget.in_prices(budget.luts - shape.luts(budget.target, data.n_classes)))


def most_votes(target: Target, n_classes: int, luts: float) -> int:
    """The most votes a class whose experts, counters and argmax fit these LUTs."""
    tried = range(1, int(luts) // (n_classes - 1) + 1)
    return bisect_right(tried, luts, key=lambda votes: CommitteeShape(votes).luts(target, n_classes))


def candidate_shapes(
    n_classes: int, n_features: int, allowed: Budget, votes_only: bool = False
) -> list[Shape]:
    target, budget = allowed.target, allowed.luts
    votes_within = partial(most_votes, target, n_classes)
    # Each feature brings a free unit, so a table of many needs fewer that are paid for.
    shares, free = (Q_SHARES_FROM_PINS, n_features / 8) if allowed.from_pins else (Q_SHARES, n_features / 2)
    paid = (max(share * budget / 2, share * budget - free) for share in shares)
    counts = {votes_within(budget - luts) for luts in paid} - {0}
    if n_classes > 2:
        counts = target.thrifty_votes(counts, votes_within(0.85 * budget))
    shapes: list[Shape] = [CommitteeShape(count) for count in sorted(counts, reverse=True)]
    may_advise = n_classes > 2 and target.table_inputs == target.expert_inputs
    if may_advise and 0 < max(counts, default=0) <= ADVISED_UP_TO:
        shapes.insert(0, CommitteeShape(min(ADVISED_VOTES, max(counts)), is_advised=True))
    if counts:
        # Many one-LUT units mostly beat a few wide ones, but not where the boundary is one long plane.
        shapes.append(CommitteeShape(min(counts), MAX_PRICE))
    if votes_only:
        return shapes
    deepest, depths = deepest_tree(n_classes, allowed), set()
    if max(counts, default=0) <= TREE_RIVAL_VOTES * (1 + (n_classes == 2)):
        depths |= {deepest - 1, deepest}
    if n_classes <= SHALLOW_CLASSES:
        depths.add(min(deepest, (n_classes - 1).bit_length() + SHALLOW_SPARE_LEVELS))
    return shapes + [TreeShape(depth) for depth in sorted(depths) if depth > 0]


def deepest_tree(n_classes: int, budget: Budget) -> int:
    """0 if none fits."""
    return sum(
        TreeShape(depth).luts(budget.target, n_classes) <= 0.8 * budget.luts
        and n_classes << depth <= MAX_LEAF_CLASSES
        for depth in range(1, MAX_DEPTH + 1)
    )


def shapes_on_few_differences(data: DistillationSet, budget: Budget) -> list[Shape]:
    """Where each takes much of the budget, pruning units one by one never settles on which to keep."""
    is_difference = [field.minus is not None for field in data.encoder.fields]
    spent = data.encoder.code_luts[is_difference, 1].cumsum()
    most = int(np.count_nonzero(spent <= budget.in_prices(DIFFERENCES_SHARE * budget.luts)))
    if not 0 < most < min(len(spent), 2 * FEW_DIFFERENCES):
        return []
    most = min(most, FEW_DIFFERENCES)
    left = budget.luts - spent[most - 1] * budget.target.cells_a_price
    votes = most_votes(budget.target, data.n_classes, FEW_VOTES_SHARE * left)
    return [CommitteeShape(votes, differences=count) for count in (most, most - 1) if votes and count]
