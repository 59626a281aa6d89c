"""Draws training windows at every offset, varied as far as the recordings of one class vary."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qednet._support.errors import QedError
from qednet._support.wording import arg
from qednet.learn.sampling import Sampling
from qednet.learn.streams.candidates import LONGEST_LEAK
from qednet.model import Label, SampleType

# Of the windows, the share that are drawn where the chip will answer, and are left as they are.
PLAIN_SHARE = 0.25
# The changes of gain, pedestal and timing, as a share of the spread that a class shows.
JITTER = 0.5
# So that whole groups can be set aside for validation, a class in fewer has its recordings cut up.
FEWEST_GROUPS, SHORTEST_PIECE = 8, 4  # the latter in windows


class Drawn(NamedTuple):
    """Windows, each with the samples that lead up to it."""

    samples: np.ndarray  # (windows, lead + window, channels), with zeros before a recording's start
    leads: np.ndarray  # how many of each lead are of the recording
    runs: np.ndarray


@dataclass(frozen=True)
class Runs:
    """The stretches of a recording that have one label and are at least a window long."""

    starts: np.ndarray
    stops: np.ndarray
    origins: np.ndarray  # where the recording starts
    y: np.ndarray
    sampling: Sampling

    @classmethod
    def of(
        cls, y: np.ndarray, edges: np.ndarray, sampling: Sampling, window: int, classes: tuple[Label, ...]
    ) -> "Runs":
        """`y` is each sample's class, or -1, and `edges` are those of the recordings."""
        origins = edges[:-1]
        starts = np.union1d(origins, np.flatnonzero(y[1:] != y[:-1]) + 1)
        stops = np.r_[starts[1:], len(y)]
        usable = (stops - starts >= window) & (y[starts] >= 0)
        for lost in np.setdiff1d(np.arange(len(classes)), y[starts[usable]]):
            raise QedError(
                f"the class {classes[lost]!r} never lasts for a window of {window:,} samples: its longest "
                f"stretch has {(stops - starts)[y[starts] == lost].max():,}. Shorten {arg('window')}."
            )
        starts, stops = starts[usable], stops[usable]
        recording = np.searchsorted(origins, starts, "right") - 1
        groups = recording if sampling.groups is None else sampling.groups[starts]
        weights = None if sampling.weights is None else sampling.weights[stops - 1]
        return cls(starts, stops, origins[recording], y[starts], Sampling(groups, weights))

    def in_enough_groups(self, window: int) -> "Runs":
        """Each piece is a recording and a group of its own, so that no sample is in two groups."""
        assert self.sampling.groups is not None
        if np.bincount(np.unique([self.y, self.sampling.groups], axis=1)[0]).min() >= FEWEST_GROUPS / 2:
            return self
        lengths = self.stops - self.starts
        length = np.maximum(np.bincount(self.y, lengths) // FEWEST_GROUPS, SHORTEST_PIECE * window)
        counts = np.maximum(1, lengths // length[self.y]).astype(int)
        run = np.repeat(np.arange(len(counts)), counts)
        place = np.arange(len(run)) - np.repeat(counts.cumsum() - counts, counts)
        starts, stops = (self.starts[run] + (place + end) * lengths[run] // counts[run] for end in (0, 1))
        sampling = Sampling(np.arange(len(run)), self.sampling.take(run).weights)
        return Runs(starts, stops, starts, self.y[run], sampling)


class WindowSource:
    def __init__(
        self, samples: np.ndarray, types: tuple[SampleType, ...], runs: Runs, window: int, hop: int
    ) -> None:
        self.samples, self.types, self.runs = samples, types, runs
        self.window, self.hop = window, hop
        # A leaky integrator has forgotten its start after eight time constants. A leaky count takes longer.
        self.lead = max(8 << LONGEST_LEAK, window * (hop < window))
        self._pedestals, amplitudes, centres = map(
            np.array, zip(*map(self._summary, range(len(runs.y))), strict=True)
        )
        self._pedestal_spread = _spread_within_classes(self._pedestals, runs.y)
        self._gain_spread = _spread_within_classes(np.log(amplitudes + 0.5), runs.y)
        # A longer run has other offsets to give.
        lengths = runs.stops - runs.starts
        self._slack = np.maximum(0, _spread_within_classes(centres, runs.y)[runs.y] - (lengths - window))
        # A rare class is drawn more often than it occurs, and its windows weigh the less.
        sizes = np.bincount(runs.y, lengths)
        self._boost = (sizes.max() / sizes[runs.y]) ** 0.5
        self._chance = lengths * self._boost / (lengths @ self._boost)

    def _summary(self, run: int) -> tuple[np.ndarray, float, float]:
        """Each channel's mean, the amplitude about it, and where the energy of the first window lies."""
        samples = self.samples[self.runs.starts[run] : self.runs.stops[run]]
        means = samples.mean(axis=0)
        energy = ((samples - means) ** 2).mean(axis=1)
        centre = np.average(np.arange(self.window), weights=energy[: self.window] + 1e-9)
        return means, energy.mean() ** 0.5, centre

    def weights(self, runs: np.ndarray) -> np.ndarray:
        """How much a window from each of these counts."""
        weights = self.runs.sampling.weigh(runs, 1 / self._boost[runs])
        return weights / weights.mean()

    def pick(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Runs to draw from, among which is one of each class."""
        firsts = np.unique(self.runs.y, return_index=True)[1]
        return np.r_[firsts, rng.choice(len(self._chance), max(0, count - len(firsts)), p=self._chance)]

    def draw(self, picked: np.ndarray, rng: np.random.Generator) -> Drawn:
        runs, window, count = self.runs, self.window, len(picked)
        origins, y = runs.origins[picked], runs.y[picked]
        starts = rng.integers(runs.starts[picked], runs.stops[picked] - window + 1)
        on_time = starts - (starts - origins) % self.hop
        is_plain = rng.random(count) < PLAIN_SHARE
        starts = np.where(is_plain & (on_time >= runs.starts[picked]), on_time, starts)
        jitter = JITTER * ~is_plain
        shifts = np.rint(jitter * self._slack[picked] * rng.standard_normal(count)).astype(int)
        gains = np.exp(jitter * self._gain_spread[y] * rng.standard_normal(count)).astype(np.float32)
        moves = jitter[:, None] * self._pedestal_spread[y] * rng.standard_normal((count, len(self.types)))
        offsets = (1 - gains[:, None]) * self._pedestals[picked] + moves
        leads = np.minimum(starts - origins, self.lead)
        lowest, highest = np.array([(kind.lowest, kind.highest) for kind in self.types]).T
        drawn = np.zeros((count, self.lead + window, len(self.types)), self.samples.dtype)
        for i, run in enumerate(picked):
            first, stop = starts[i] - leads[i] + shifts[i], starts[i] + window + shifts[i]
            if shifts[i]:  # past its ends, a run repeats its first and last samples
                samples = self.samples[np.arange(first, stop).clip(origins[i], runs.stops[run] - 1)]
            else:
                samples = self.samples[first:stop]
            drawn[i, self.lead - leads[i] :] = np.rint(samples * gains[i] + offsets[i]).clip(lowest, highest)
        return Drawn(drawn, leads, picked)


def _spread_within_classes(values: np.ndarray, y: np.ndarray) -> np.ndarray:
    """About the standard deviation in each class. It comes from the gaps between neighbours, so that a class
    of several tight clusters is not smeared over what lies between them."""
    spreads = np.zeros((y.max() + 1, *values.shape[1:]))
    for label in np.flatnonzero(np.bincount(y) > 2):
        own = np.sort(values[y == label], axis=0)
        step = max(1, len(own) // 8)
        spreads[label] = np.median(own[step:] - own[:-step], axis=0) * len(own) / step / 3
    return spreads
