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
from qednet.learn.shapes.distillation import DistillationSet
from qednet.learn.training_set import TrainingSet
from qednet.model import Evidence, Net
from qednet.model.evidence import Baseline

PASSES, FEWEST_PASSES = 40, 6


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
    moved = after_drift(first, baseline, training, rng)
    source, loss = teacher_of(training, loss, settings, rng, progress)
    source.learn_the_rest()
    budget = Budget(target, target.size(first), from_pins=True)
    data = Distiller(source, loss, budget, settings, rng, moved.fields).draw(1, progress)
    net = best_refit(first, moved, data, settings.effort, rng, progress)
    return net, loss.evidence(net, data.scoring)


def best_refit(
    first: Net, moved: Net, data: DistillationSet, effort: float, rng: np.random.Generator, progress: Progress
) -> Net:
    """`data` has the codes of `moved`. After little drift and few rows, refitting may only do harm."""
    passes = max(FEWEST_PASSES, round(PASSES * effort**0.5))
    refitted = WiredCommittee(moved, data.loss, rng).run(data.codes, data.targets, passes, progress)
    return max((data.loss.finished(net, data.scoring) for net in (refitted, moved, first)), key=data.score)
