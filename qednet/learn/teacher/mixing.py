"""Makes new rows for a teacher that knows more of each row than the net will, by moving rows toward others.

For the counts of a window, that is about what splicing two windows would give.
"""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from qednet.learn.encoding.sample_levels import SampleLevels
from qednet.learn.training_set import TrainingSet

MIXED_SHARE, FURTHEST = 0.5, 0.5  # of the copies, and of the way to the other row
NOISE = 0.2  # of a feature's spread within a class


class Mixer:
    """It serves the search as a `Synthesizer` does. Its copies are in the teacher's columns."""

    grid = None

    def __init__(self, real: TrainingSet, weights: np.ndarray) -> None:
        assert real.privileged
        self.real, self.weights, self.n_classes = real, weights, real.n_classes
        self._rows, self._teacher = real.privileged
        self.space = SampleLevels(real.rows, real.types)
        self.levels = self.space.of(real.rows)
        self.known, self.is_held = np.arange(len(real.y)), np.zeros(len(real.y), bool)
        self._spreads = np.array([self._rows[real.y == c].std(axis=0) for c in range(self.n_classes)])

    def learn_the_rest(self) -> None:
        """No row was held back."""

    def answers(self, rows: np.ndarray) -> np.ndarray:
        """The teacher cannot answer for the net's columns alone, so a linear rule stands in."""
        rule = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1_000))
        rule.fit(self.real.rows, self.real.y, logisticregression__sample_weight=self.weights)
        return rule.predict_proba(rows).clip(1e-9)

    def slid(self, originals: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        own, size = self._rows[originals], (len(originals), 1)
        way = FURTHEST * rng.random(size, np.float32) * (rng.random(size) < MIXED_SHARE)
        return own + way * (self._rows[rng.choice(self.known, len(originals))] - own)

    def jittered(self, originals: np.ndarray, wide: float, rng: np.random.Generator) -> np.ndarray:
        spreads = self._spreads[self.real.y[originals]]
        return self.slid(originals, rng) + NOISE * spreads * rng.standard_normal(spreads.shape, np.float32)

    def labelled(
        self, originals: np.ndarray, copies: np.ndarray, is_copy: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        rows = np.where(is_copy[:, None], copies, self._rows[originals])
        return self.space.of(np.rint(rows[:, : len(self.real.types)])), self._teacher(rows)
