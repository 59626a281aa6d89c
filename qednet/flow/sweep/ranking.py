"""Ranks detectors of anomalies without any: by how well they tell normal rows from made-up ones."""

from dataclasses import replace

import numpy as np

from qednet._support.progress import silent
from qednet.backends.engine import Scorer
from qednet.data import Dataset
from qednet.data.recordings import Recordings
from qednet.data.rows import filled
from qednet.learn.anomaly.front_end import fault_source
from qednet.learn.anomaly.teacher import DistanceTeacher, rows_vary
from qednet.learn.losses.ranking import auc
from qednet.learn.sampling import Sampling
from qednet.learn.streams.teacher import features_of
from qednet.model import Model

MADE_UP = 8_000


def made_up_auc(model: Model, normal: Dataset | Recordings) -> float:
    """Every model of the same `normal` rows meets the same made-up ones."""
    rng = np.random.default_rng(0)
    if isinstance(normal, Recordings):
        front_end = model.front_end
        assert front_end
        normal = replace(normal, samples=filled(normal.samples, model.columns))
        source = fault_source(normal, front_end.channels, front_end.window, front_end.hop)
        picked = source.pick(MADE_UP, rng)
        rows, is_faulty = features_of(front_end, source, picked, rng, silent), source.labels(picked) > 0
        return auc(Scorer(model).margins(rows), np.array([~is_faulty, is_faulty]) * source.weights(picked))
    if not rows_vary(normal.rows):
        return 0.5
    teacher = DistanceTeacher(normal.rows, Sampling(normal.groups, normal.weights), rng)
    made_up, count = teacher.synthetic_rows(MADE_UP, rng), len(normal.rows)
    targets = np.zeros((2, count + MADE_UP))
    targets[0, :count], targets[1, count:] = (
        1 if normal.weights is None else normal.weights,
        teacher.chances(made_up),
    )
    return auc(Scorer(model).margins(np.vstack([normal.rows, made_up])), targets)
