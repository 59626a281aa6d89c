"""One plane has two cells, and so two probabilities. Cuts beside it tell how far from it a row lies."""

import numpy as np
from msgspec.structs import replace

from qednet.learn.losses.base import Examples
from qednet.learn.shapes.budget import Budget
from qednet.model import Direct, Expert, Net, Term, Unit, oracle

CHANCES = (0.08, 0.25, 0.75, 0.92)  # of class 1, at the cuts
# They are added only if the teacher's probabilities vary this much within the two cells.
LEAST_VARIANCE = 0.01


def with_grading_cuts(net: Net, examples: Examples, budget: Budget) -> Net:
    """The same classes in more cells. Only the port `threshold` reads the cuts, and they fit even then."""
    if net.n_classes != 2 or len(net.q_layer) != 1 or not isinstance(net.decision, Direct):
        return net
    codes = oracle.codes_of(net, examples.rows)
    chances = examples.targets[1] / examples.targets.sum(axis=0).clip(1e-9)
    fires, said = oracle.q_bits(net, codes)[:, 0] > 0, oracle.classify(net, codes)
    if not np.ptp(said):
        return net
    if sum(side.mean() * chances[side].var() for side in (fires, ~fires)) < LEAST_VARIANCE:
        return net
    rising = int(said[fires][0])
    shares = np.mean(chances[:, None] < CHANCES, axis=0)
    [plane] = net.q_layer
    for drop in range(max(field.bits for field in net.fields)):
        terms = tuple(
            Term(t.field, t.weight, min(t.drop + drop, net.fields[t.field].bits - 1)) for t in plane.terms
        )
        sums = oracle.q_sums(replace(net, q_layer=(Unit(terms, 0),)), codes)[:, 0]
        levels = np.unique(np.quantile(sums, shares if rising else 1 - shares, method="nearest")).tolist()
        q_layer = (plane, *(Unit(terms, level) for level in levels))
        expert = Expert(tuple(range(len(q_layer))), (1 - rising, rising) * 2 ** len(levels))
        graded = replace(net, q_layer=q_layer, experts=(expert,))
        grades = tuple(cell + 1 if label else -cell for cell, label in enumerate(expert.outputs))
        with_port = replace(graded, threshold_port=True, grades=grades)
        if budget.luts_of(with_port) <= budget.luts and budget.is_in_time(graded):
            return graded
    return net
