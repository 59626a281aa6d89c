"""The rows that a stream's net learns from, and a teacher that sees far more of each window."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from qednet._support.progress import Progress
from qednet.backends.engine.front_end import FrontEndRunner
from qednet.learn.sampling import Sampling
from qednet.learn.streams.measuring import Source
from qednet.learn.streams.windows import WindowSource
from qednet.learn.training_set import Privileged, TrainingSet
from qednet.model.front_end import FrontEnd

MOST_WINDOWS, FEWEST_WINDOWS, MOST_SAMPLES = 60_000, 2_000, 200_000_000
TEACHER_ROWS, TEACHER_NOISE = 300_000, 0.3  # over all its epochs
_BATCH_SAMPLES = 2_000_000


def taught_rows(
    wide: FrontEnd,
    n_read: int,
    source: WindowSource,
    share: float,
    rng: np.random.Generator,
    progress: Progress,
) -> TrainingSet:
    """The teacher reads every feature of `wide`, and the net only the first `n_read`."""
    runs = source.pick(window_count(source, share), rng)
    rows, y, weights = (
        features_of(wide, source, runs, rng, progress),
        source.runs.y[runs],
        source.weights(runs),
    )
    progress("Training the teacher", 0)
    median = np.median(rows[:FEWEST_WINDOWS], axis=0).astype(np.float32)
    spread = np.abs(rows[:FEWEST_WINDOWS] - median).mean(axis=0) + np.float32(0.5)

    def points(values: np.ndarray) -> np.ndarray:
        return np.arcsinh((values - median) / spread, dtype=np.float32)

    epochs, seed = max(2, round(share * TEACHER_ROWS / len(rows))), int(rng.integers(2**31))
    teacher = MLPClassifier(
        (192, 96), alpha=0.01, learning_rate_init=2e-3, max_iter=epochs, random_state=seed
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        teacher.fit(points(rows) + TEACHER_NOISE * rng.standard_normal(rows.shape, np.float32), y, weights)
    sampling = Sampling(source.runs.sampling.take(runs).groups, weights)
    privileged = Privileged(rows, lambda values: teacher.predict_proba(points(values)))
    return TrainingSet(rows[:, :n_read], y, sampling, wide.feature_types[:n_read], privileged)


def window_count(source: Source, share: float) -> int:
    """How many a net learns from, at this share of the full effort."""
    length = (source.lead + source.window) * len(source.types)
    return max(FEWEST_WINDOWS, int(share * min(MOST_WINDOWS, MOST_SAMPLES / length)))


def features_of(
    front_end: FrontEnd, source: Source, runs: np.ndarray, rng: np.random.Generator, progress: Progress
) -> np.ndarray:
    runner, rows = FrontEndRunner(front_end), np.empty((len(runs), len(front_end.features)), np.float32)
    batch = max(1, _BATCH_SAMPLES // ((source.lead + source.window) * len(source.types)))
    for start in range(0, len(runs), batch):
        progress("Running the front end", start / len(runs))
        drawn = source.draw(runs[start : start + batch], rng)
        for i, (samples, lead) in enumerate(zip(drawn.samples, drawn.leads.tolist(), strict=True), start):
            runner.reset(lead)
            [rows[i]], _ = runner.feed(samples[source.lead - lead :])
    return rows
