"""One-vs-one: a plane for each pair of classes, and a vote among their outcomes."""

from collections.abc import Sequence

import numpy as np

from qednet.model import Ballot, Expert, Vote


def pairwise_vote(
    pairs: Sequence[tuple[int, int]], tie_order: Sequence[int], group: int
) -> tuple[tuple[Expert, ...], Vote]:
    """Q bit i fires where the second class of pairs[i] beats the first. A class in no pair never wins.

    A class loses a point for each `group` of its pairs in which it loses any. So with groups of 1 the class
    of fewest losses wins. Larger groups take fewer LUTs, and still find a class that loses no pair.
    """
    experts: list[Expert] = []
    ballots = []
    for target in range(len(tie_order)):
        own = [unit for unit, pair in enumerate(pairs) if target in pair]
        for start in range(0, len(own), group):
            units = tuple(own[start : start + group])
            all_won = sum((pairs[unit][1] == target) << place for place, unit in enumerate(units))
            ballots.append(Ballot(len(experts), target))
            experts.append(Expert(units, tuple(int(cell == all_won) for cell in range(1 << len(units)))))
    votes = np.bincount([ballot.target for ballot in ballots], minlength=len(tie_order))
    bias = np.where(votes > 0, votes.max() - votes, 0)
    order = sorted(tie_order, key=lambda target: votes[target] == 0)
    return tuple(experts), Vote(tuple(ballots), tuple(bias.tolist()), tuple(order))
