"""The search gains nothing from a class that it never gives, so its scores may not rank that class."""

from dataclasses import replace

import numpy as np

from qednet._support.progress import silent
from qednet.backends.engine import Engine
from qednet.learn.losses.classes import ClassLoss
from qednet.learn.settings import Settings
from qednet.learn.shapes.budget import Budget
from qednet.learn.single.fit import fit_single
from qednet.learn.single.ranking import seldom_given
from qednet.learn.training_set import TrainingSet
from qednet.model import Evidence, Field, Net

# The search fits the training rows more closely, so the single net may err on more of them: on this share of
# all rows, or on this share of those of the classes that it ranks, whichever is less.
SLACK, CLASS_SLACK = 0.01, 0.4


def ranking_net(
    found: Net, training: TrainingSet, loss: ClassLoss, budget: Budget, settings: Settings
) -> tuple[Net, Evidence, tuple[Field, ...]] | None:
    """The single net, which ranks such a class, if it fits and is about as accurate as the one found."""
    if budget.target.is_reloadable or not len(classes := seldom_given(found, training)):
        return None
    net, evidence, fields = fit_single(training, loss, replace(settings, luts=None, gates=None), silent)
    weights = training.sampling.weigh(np.arange(len(training.y)), loss.class_weights[training.y])
    own, rival = (weights @ (Engine(n).classify(training.rows) != training.y) for n in (net, found))
    is_as_good = own <= rival + min(
        SLACK * weights.sum(), CLASS_SLACK * weights @ np.isin(training.y, classes)
    )
    fits = budget.luts_of(net) <= budget.luts and budget.is_in_time(net)
    return (net, evidence, fields) if is_as_good and fits else None
