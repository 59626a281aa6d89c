"""Class probabilities from a model's evidence. The most probable class is always the model's decision."""

from collections.abc import Sequence

import numpy as np

from qednet.model import oracle
from qednet.model.net import BossTable, Net, Vote
from qednet.model.record import Model

# A cell's own counts are joined by this many rows' worth of its neighbours' class shares.
NEIGHBOUR_ROWS = 2.0
LEAST_ODDS = float(np.finfo(np.float64).tiny)
WINNERS_LEAD = 1 + 1e-6  # the least ratio of the decided class's odds to any other's


def probabilities(model: Model, codes: np.ndarray) -> np.ndarray:
    """Probabilities (rows, classes). Class weights move them, as they move the decision."""
    net = model.net
    if isinstance(net.decision, Vote):
        return score_probabilities(model, oracle.scores(net, codes), oracle.classify(net, codes))
    return cell_probabilities(model)[oracle.deciding_cells(net, codes)]


def score_probabilities(model: Model, scores: np.ndarray, decisions: np.ndarray) -> np.ndarray:
    """The probabilities of rows with these class scores (rows, classes), and these classes decided."""
    logits = scores.astype(np.float64)
    if (calibration := model.evidence.calibration) is not None:
        logits = calibration.scale * logits + calibration.offsets
    return _favouring(np.exp(logits - logits.max(axis=1, keepdims=True)), decisions)


def cell_probabilities(model: Model) -> np.ndarray:
    """Probabilities (deciding cells, classes). A vote has no such table."""
    net, evidence = model.net, model.evidence
    decisions = np.array(class_table(net))
    if evidence.cell_counts is None:
        return score_probabilities(model, decisions[:, None] == np.arange(net.n_classes), decisions)
    counts = np.array(evidence.cell_counts, np.float64)
    odds = (counts + borrowed_counts(counts, _cell_radices(net))) * (evidence.class_weights or 1.0)
    return _favouring(odds, decisions)


def class_table(net: Net) -> tuple[int, ...]:
    """The class of each deciding cell. A vote has no such table."""
    return net.decision.classes if isinstance(net.decision, BossTable) else net.experts[0].outputs


def sums_by_distance(counts: np.ndarray, radices: Sequence[int], farthest: int) -> np.ndarray:
    """Entry r sums `counts` (cells, classes), for each cell, over the cells that differ from it in r digits.

    A cell's index is a mixed-radix number, with `radices` listed from the lowest digit.
    """
    sums = np.zeros((farthest + 1, *counts.shape))
    sums[0] = counts
    stride = counts.shape[1]
    for digit, radix in enumerate(radices):
        for distance in range(min(digit + 1, farthest), 0, -1):
            lines = sums[distance - 1].reshape(-1, radix, stride)
            sums[distance] += (lines.sum(axis=1, keepdims=True) - lines).reshape(counts.shape)
        stride *= radix
    return sums


def borrowed_counts(counts: np.ndarray, radices: Sequence[int]) -> np.ndarray:
    """What smoothing adds to each cell: its neighbours' class shares, themselves drawn toward the prior."""
    totals = counts.sum(axis=0) + 1.0
    nearby = sums_by_distance(counts, radices, 1)[1] + NEIGHBOUR_ROWS * totals / totals.sum()
    return NEIGHBOUR_ROWS * nearby / nearby.sum(axis=1, keepdims=True)


def _cell_radices(net: Net) -> Sequence[int]:
    if isinstance(net.decision, BossTable):
        return net.radices
    expert = net.experts[0]
    return (2,) * len(expert.inputs) if expert.nodes is None else ()


def _favouring(odds: np.ndarray, decisions: np.ndarray) -> np.ndarray:
    """Normalized odds, with the decided class lifted just above the best where smoothing or a tie beat it."""
    rows = np.arange(len(odds))
    odds = np.maximum(odds, LEAST_ODDS)
    decided = odds[rows, decisions]
    odds[rows, decisions] = 0
    odds[rows, decisions] = np.maximum(decided, odds.max(axis=1) * WINNERS_LEAD)
    return odds / odds.sum(axis=1, keepdims=True)
