import numpy as np

from qednet.learn.settings import Settings
from qednet.learn.shapes.distillation import PoolMaker
from qednet.learn.teacher.synthetic import Source
from qednet.progress import silent


def pool_of(rows, y, budget, effort, rng):
    source = Source(rows, y, y.max() + 1, rng)
    source.learn_the_rest()
    return PoolMaker(source, budget, np.ones(y.max() + 1), Settings(effort=effort), rng).draw(1, silent)
