"""The shapes of net that a budget could hold, from rough estimates of their area."""

from dataclasses import dataclass, replace

import numpy as np

from qednet.learn.budget.committee import Committee
from qednet.learn.budget.hard_vote import SmallCommittee
from qednet.learn.budget.learner import Learner
from qednet.learn.budget.pool import MAX_PRICE, Pool
from qednet.learn.budget.tree import Tree

Q_SHARES = (0.3, 0.45, 0.6)
FEW_VOTES = 5
MAX_DEPTH = 10
# Bounds the table of leaves by classes by units that a tree's last level is chosen from.
MAX_LEAF_CLASSES = 32_768
# A committee with more votes a class than this has always beaten a tree.
TREE_RIVAL_VOTES = 6


@dataclass(frozen=True)
class CommitteeShape:
    votes: int  # for each class
    max_price: int = 1  # the most LUTs that one unit may take

    def luts(self, n_classes: int) -> float:
        """All but the Q-layer."""
        experts, width = self.votes, self.votes.bit_length()
        counting = 0.5 * experts if experts > 3 else 0  # the comparison after it takes in a count of three
        if n_classes == 2:
            return experts + counting + (experts > 1)
        return n_classes * (experts + counting) + (n_classes - 1) * (1.45 * width - 0.2)

    def learner(self, pool: Pool, budget: int, rng: np.random.Generator) -> Learner:
        kind = SmallCommittee if self.votes <= FEW_VOTES else Committee
        pool = replace(pool, rules=pool.rules._replace(max_price=self.max_price))
        return kind(pool, budget, max(0, int(budget - self.luts(pool.n_classes))), self.votes, rng)


@dataclass(frozen=True)
class TreeShape:
    depth: int

    def luts(self, n_classes: int) -> float:
        return 0.25 * 2**self.depth + (n_classes - 1).bit_length() * max(1, 1.25 * 2 ** (self.depth - 6))

    def learner(self, pool: Pool, budget: int, rng: np.random.Generator) -> Learner:
        return Tree(pool, budget, max(0, int(budget - self.luts(pool.n_classes))), self.depth, rng)


Shape = CommitteeShape | TreeShape


def candidate_shapes(n_classes: int, n_features: int, budget: int) -> list[Shape]:
    def seats_within(luts: float) -> int:
        seats = 0
        while CommitteeShape(seats + 1).luts(n_classes) <= luts:
            seats += 1
        return seats

    # Each feature brings a free unit, so a table of many needs fewer that are paid for.
    paid = (max(share * budget / 2, share * budget - n_features / 2) for share in Q_SHARES)
    counts = {seats_within(budget - luts) for luts in paid} - {0}
    if n_classes > 2:
        # A score of 2**w - 1 votes fills its width, and so makes the most of the argmax.
        counts = {count - (count > 2 and count.bit_count() == 1) for count in counts}
        full = {(1 << count.bit_length()) - 1 for count in counts}
        counts |= {count for count in full if count <= seats_within(0.85 * budget)}
    shapes: list[Shape] = [CommitteeShape(count) for count in sorted(counts, reverse=True)]
    if counts:
        # Many one-LUT units mostly beat a few wide ones, but not where the boundary is one long plane.
        shapes.append(CommitteeShape(min(counts), MAX_PRICE))
    if max(counts, default=0) <= TREE_RIVAL_VOTES * (1 + (n_classes == 2)):
        depths = [
            depth
            for depth in range(1, MAX_DEPTH + 1)
            if TreeShape(depth).luts(n_classes) <= 0.8 * budget and n_classes << depth <= MAX_LEAF_CLASSES
        ]
        shapes += map(TreeShape, depths[-2:])
    return shapes
