"""Retrains a reloadable net: it follows the drift, and then a teacher of the new rows."""

import numpy as np

from qednet._support.progress import Progress
from qednet.learn.losses.base import Loss
from qednet.learn.refit.committee import WiredCommittee
from qednet.learn.refit.drift import after_drift
from qednet.learn.search.distiller import Distiller
from qednet.learn.search.fit import teacher_of
from qednet.learn.settings import Settings
from qednet.learn.shapes.budget import Budget
from qednet.learn.training_set import TrainingSet
from qednet.model import Evidence, Net
from qednet.model.evidence import Baseline

PASSES, FEWEST_PASSES = 24, 6


def refit(
    first: Net,
    baseline: Baseline | None,
    training: TrainingSet,
    loss: Loss,
    settings: Settings,
    progress: Progress,
) -> tuple[Net, Evidence]:
    """`first` has input types, and `baseline` describes the rows that it learned from."""
    rng, target = np.random.default_rng(settings.seed), settings.chosen()
    progress("Following the drift", 0)
    moved = after_drift(first, baseline, training, rng) if baseline else first
    source, loss = teacher_of(training, loss, settings, rng, progress)
    source.learn_the_rest()
    budget = Budget(target, target.size(first), from_pins=True)
    data = Distiller(source, loss, budget, settings, rng, moved.fields).draw(1, progress)
    passes = max(FEWEST_PASSES, round(PASSES * settings.effort**0.5))
    refitted = WiredCommittee(moved, loss, rng).run(data.codes, data.targets, passes, progress)
    net = max((loss.finished(net, data.scoring) for net in (refitted, moved, first)), key=data.score)
    return net, loss.evidence(net, data.scoring)
