"""The rows that a trainer is given, and the part of them that it can afford to look at."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qednet._support import limits
from qednet._support.errors import warn
from qednet.learn.sampling import PLAIN, Sampling
from qednet.model import SampleType

MAX_VALUES = 48_000_000  # in any copy of the rows
LEAST_SPREAD = 1 / 16  # of a feature's range


class Privileged(NamedTuple):
    """The rows with more columns after their own, which no net may read, and a teacher that reads all."""

    rows: np.ndarray
    teacher: Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class TrainingSet:
    rows: np.ndarray  # (rows, columns), in the table's units
    y: np.ndarray  # indices of classes, all of which occur; or else numbers
    sampling: Sampling = PLAIN
    types: tuple[SampleType, ...] = ()
    privileged: Privileged | None = None

    @property
    def n_classes(self) -> int:
        return int(self.y.max()) + 1

    def take(self, chosen: np.ndarray) -> "TrainingSet":
        privileged = self.privileged and self.privileged._replace(rows=self.privileged.rows[chosen])
        return TrainingSet(
            self.rows[chosen], self.y[chosen], self.sampling.take(chosen), self.types, privileged
        )

    def of_columns(self, read: list[int]) -> "TrainingSet":
        if len(read) == self.rows.shape[1]:
            return self
        types = self.types and tuple(self.types[column] for column in read)
        return TrainingSet(self.rows[:, read], self.y, self.sampling, types)

    def pick(self, most: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """About `most` rows in random order, and the weight that each stands for. Rare classes stay whole."""
        sizes = np.bincount(self.y)
        quota = np.maximum(sizes * (most / len(self.y)), most / (4 * len(sizes)) + 20)
        chance = np.minimum(1, quota / sizes)
        picked = rng.permutation(np.flatnonzero(rng.random(len(self.y)) < chance[self.y]))
        return picked, self.sampling.weigh(picked, 1 / chance[self.y[picked]])


def informative_features(codes: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The features that vary; of very many, those whose class means differ most."""
    varying = np.flatnonzero(codes.min(axis=0) < codes.max(axis=0))
    if not len(varying):
        message = "every feature is constant, so the model gives the same class to all rows"
        warn(message)
    if len(varying) <= limits.MAX_SEARCHED_FEATURES:
        return varying
    mean = codes.mean(axis=0)
    between = np.zeros(len(mean))
    for label in np.unique(y):
        between += np.sum(y == label) * (codes[y == label].mean(axis=0) - mean) ** 2
    merit = between[varying] / feature_scales(codes)[varying] ** 2
    return np.sort(varying[np.argsort(-merit, kind="stable")[: limits.MAX_SEARCHED_FEATURES]])


def feature_scales(codes: np.ndarray) -> np.ndarray:
    """Standard deviations with a floor, or a nearly constant feature would take the whole weight range."""
    return np.hypot(codes.std(axis=0), LEAST_SPREAD * np.ptp(codes, axis=0)).astype(np.float32)
