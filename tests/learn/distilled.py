from dataclasses import replace

import numpy as np

from qednet._support.progress import silent
from qednet.learn.losses.classes import ClassLoss
from qednet.learn.search.distiller import Distiller
from qednet.learn.settings import Settings
from qednet.learn.teacher.synthetic import Synthesizer
from qednet.learn.training_set import TrainingSet


def distilled(rows, y, budget, effort, rng):
    source = Synthesizer(TrainingSet(rows, y), np.ones(len(y)), rng)
    source.learn_the_rest()
    loss = ClassLoss(np.ones(y.max() + 1))
    return Distiller(source, loss, budget, Settings(effort=effort), rng).draw(1, silent)


def refitted(learner, progress):
    """After one more pass, the committee's net and the codes of that pass's rows."""
    learner.draw_batch(progress)
    learner.refit_readers(progress)
    for slot in learner.pool.paid_slots(learner.readers()):
        learner.refit_unit(slot, learner.pool.rules, 0.0)
    net = learner.net()
    return net, replace(learner.data, codes=learner.codes).codes_for(net)
