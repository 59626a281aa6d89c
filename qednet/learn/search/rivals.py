"""The nets that need no search: the single net and a shallow tree. A search must not end behind either."""

import warnings
from dataclasses import replace

import numpy as np

from qednet._support.errors import QedWarning
from qednet._support.progress import silent
from qednet.learn.chunks import in_chunks
from qednet.learn.losses.classes import ClassLoss
from qednet.learn.settings import Settings
from qednet.learn.shapes.budget import Budget
from qednet.learn.shapes.distillation import DistillationSet
from qednet.learn.single.fit import fit_single
from qednet.learn.single.growth import shallow_nets
from qednet.learn.single.ranking import seldom_given
from qednet.learn.training_set import TrainingSet
from qednet.model import Net, oracle

JUDGED_ROWS = 20_000
# A sketch of the single net shows whether it is worth training: it must be about small and good enough.
SKETCH_ROWS, SKETCH_EFFORT = 2_000, 0.1
SKETCH_SIZE, SKETCH_GAP = 1.5, 0.03
CHANCE_ERRORS = 1.5  # standard errors that are taken off a lead on the real rows, to which a rival was fitted
LEAST_ERROR = 0.001  # below which there is nothing to gain
# The search gains nothing from a class that it never gives, so its scores may not rank that class. The single
# net's do, so it may then err more: on this share of all rows, or of that class's, whichever is less.
SLACK, CLASS_SLACK = 0.01, 0.4


def best_of_rivals(
    found: Net,
    training: TrainingSet,
    loss: ClassLoss,
    data: DistillationSet,
    budget: Budget,
    settings: Settings,
) -> Net:
    """Nets are judged half by the teacher, who favours the one found, and half by the real rows.

    Where groups differ, those rows would favour a net that has learned their groups, so they have no say.
    """
    rng = np.random.default_rng([settings.seed, 7])
    picked, weights = training.pick(JUDGED_ROWS, rng)
    real = training.take(picked)
    weights = weights * loss.row_weights(real.y)

    shares, expected = weights / weights.sum(), data.score(found)
    was_right = in_chunks(oracle.predict, found, real.rows) == real.y

    def lead(net: Net, doubt: float = CHANCE_ERRORS) -> float:
        if data.groups_differ:
            return data.score(net) - expected
        gains = shares * ((in_chunks(oracle.predict, net, real.rows) == real.y).astype(int) - was_right)
        return (data.score(net) - expected + float(gains.sum() - doubt * np.linalg.norm(gains))) / 2

    unranked = seldom_given(found, training)
    if min(expected, shares @ was_right) >= 1 - LEAST_ERROR and not len(unranked):
        return found
    plain = replace(settings, luts=None, gates=None, effort=1.0)
    few = real.take(real.pick(SKETCH_ROWS, rng)[0])
    sketch = _single(few, loss, replace(plain, effort=SKETCH_EFFORT))
    leads = {net: lead(net) for net in shallow_nets(sketch, real, weights, plain)}
    is_promising = lead(sketch, 0) >= -SKETCH_GAP and budget.luts_of(sketch) <= SKETCH_SIZE * budget.luts
    if len(unranked):
        single = _single(training, loss, plain)
        leads[single] = lead(single, 0) + min(SLACK, CLASS_SLACK * shares @ np.isin(real.y, unranked))
    elif is_promising:
        single = _single(training, loss, plain)
        leads[single] = lead(single)
    better = (net for net in sorted(leads, key=leads.__getitem__, reverse=True) if leads[net] >= 0)
    return next(filter(budget.fits, better), found)


def _single(training: TrainingSet, loss: ClassLoss, settings: Settings) -> Net:
    """The search has warned of all that is true of the table, and a sketch sees only a part of it."""
    with warnings.catch_warnings(action="ignore", category=QedWarning):
        return fit_single(training, loss, settings, silent)[0]
