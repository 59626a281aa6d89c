"""One plane has two cells, and so two probabilities. Cuts beside it tell how far from it a row lies."""

import numpy as np
from msgspec.structs import replace

from qednet.learn.losses.base import Examples
from qednet.learn.shapes.budget import Budget
from qednet.model import Direct, Expert, Net, Term, Unit, oracle

CHANCES = (0.08, 0.25, 0.75, 0.92)  # of class 1, at the cuts
# They are added only if the teacher's probabilities vary this much within the net's cells.
LEAST_VARIANCE = 0.01
# The share by which the error may grow when one plane stands in for a tree. Its few leaves grade far worse.
MORE_ERROR = 0.015


def with_grading_cuts(net: Net, examples: Examples, budget: Budget) -> Net:
    """A net that is one plane, or hardly better, as that plane in more cells.

    Only the port `threshold` reads the cuts, and they fit even then.
    """
    if net.n_classes != 2 or not net.q_layer or net.advisers or not isinstance(net.decision, Direct):
        return net
    codes, targets = oracle.codes_of(net, examples.rows), examples.targets.astype(float)
    chances, said = targets[1] / targets.sum(axis=0).clip(1e-9), oracle.classify(net, codes)

    def error(says: np.ndarray) -> float:
        return float(np.where(says, *targets).sum())

    def variance_within_cells(net: Net) -> float:
        cells = oracle.deciding_cells(net, codes)
        return float(np.var(chances - (np.bincount(cells, chances) / np.bincount(cells).clip(1))[cells]))

    bits, variance = oracle.q_bits(net, codes).T, variance_within_cells(net)
    least, unit, rising = min((error(fires == up), i, up) for i, fires in enumerate(bits) for up in (0, 1))
    if not np.ptp(said) or variance < LEAST_VARIANCE or least > (1 + MORE_ERROR) * error(said):
        return net
    plane = net.q_layer[unit]
    shares = np.mean(chances[:, None] < CHANCES, axis=0)
    for drop in range(max(field.bits for field in net.fields)):
        terms = tuple(
            Term(t.field, t.weight, min(t.drop + drop, net.fields[t.field].bits - 1)) for t in plane.terms
        )
        sums = oracle.q_sums(replace(net, q_layer=(Unit(terms, 0), *net.q_layer[1:])), codes)[:, 0]
        levels = np.unique(np.quantile(sums, shares if rising else 1 - shares, method="nearest")).tolist()
        q_layer = (plane, *(Unit(terms, level) for level in levels))
        expert = Expert(tuple(range(len(q_layer))), (1 - rising, rising) * 2 ** len(levels))
        graded = replace(net, q_layer=q_layer, experts=(expert,))
        grades = tuple(cell + 1 if label else -cell for cell, label in enumerate(expert.outputs))
        with_port = replace(graded, threshold_port=True, grades=grades)
        if budget.luts_of(with_port) <= budget.luts and budget.is_in_time(graded):
            return graded if variance_within_cells(graded) < variance else net
    return net
