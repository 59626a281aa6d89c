"""How well the margin ranks anomalies above normal rows, wherever its threshold will lie."""

from dataclasses import dataclass, field

import numpy as np

from qednet.learn.chunks import in_chunks
from qednet.learn.losses.base import Examples, VoteCriterion
from qednet.learn.losses.classes import ClassLoss
from qednet.learn.losses.softmax import SoftmaxVote
from qednet.model import Net, oracle


@dataclass(frozen=True, eq=False)
class RankingLoss(ClassLoss):
    class_weights: np.ndarray = field(default_factory=lambda: np.ones(2))
    needs_vote = True

    def vote_criterion(self, votes: int, wideness: float) -> VoteCriterion:
        # At full wideness it keeps to the log likelihood, which minds the rows far from the boundary too.
        return SoftmaxVote(2, votes, wideness=1)

    def score_of(self, net: Net, examples: Examples) -> float:
        return auc(in_chunks(oracle.margins, net, oracle.codes_of(net, examples.rows)), examples.targets)


def auc(margins: np.ndarray, targets: np.ndarray) -> float:
    """The area under the ROC curve, where `targets` (2, rows) has each row's weight in each class."""
    ranks = np.unique(margins, return_inverse=True)[1]
    normal, anomalous = (np.bincount(ranks, weights) for weights in targets)
    pairs = normal.sum() * anomalous.sum()
    return float(anomalous @ (normal.cumsum() - normal / 2) / pairs) if pairs else 0.5
