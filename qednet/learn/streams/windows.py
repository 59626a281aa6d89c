"""Draws training windows at every offset, varied as far as the recordings of one class vary."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

from qednet._support.errors import QedError
from qednet._support.wording import arg
from qednet.learn.sampling import Sampling
from qednet.learn.streams.candidates import LONGEST_LEAK
from qednet.model import Label, SampleType

# Of the windows, the share that are drawn where the chip will answer, and are left as they are.
PLAIN_SHARE = 0.25
# The spreads of gain and tempo are those of their logarithms. Pitch varies for more reasons than tempo does.
WIDEST_TEMPO_SPREAD = 0.2
# Past this many groups, a class already shows much of its range, and is varied by less than its spread.
MANY_GROUPS = 24
# A class in fewer recordings than this cannot show how far a new one may differ, so its spreads are widened.
FEWEST_GROUPS = 8
UNSEEN_GAIN, UNSEEN_TEMPO, UNSEEN_PEDESTAL = 0.1, 0.03, 0.1  # the last as a share of the amplitude
ECHO, ECHO_TAPS = 0.25, 16  # and it gets faint random echoes, which colour it as another mounting would
SHORTEST_PIECE = 4  # in windows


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

    @property
    def groups_a_class(self) -> np.ndarray:
        assert self.sampling.groups is not None
        return np.bincount(np.unique([self.y, self.sampling.groups], axis=1)[0])

    def in_enough_groups(self, window: int) -> "Runs":
        """Each piece is a recording and a group of its own, so that no sample is in two groups."""
        if self.groups_a_class.min() >= FEWEST_GROUPS / 2:
            return self
        lengths = self.stops - self.starts
        length = np.maximum(np.bincount(self.y, lengths) // FEWEST_GROUPS, SHORTEST_PIECE * window)
        counts = np.maximum(1, lengths // length[self.y]).astype(int)
        run = np.repeat(np.arange(len(counts)), counts)
        place = np.arange(len(run)) - np.repeat(counts.cumsum() - counts, counts)
        starts, stops = (self.starts[run] + (place + end) * lengths[run] // counts[run] for end in (0, 1))
        sampling = Sampling(np.arange(len(run)), self.sampling.take(run).weights)
        return Runs(starts, stops, starts, self.y[run], sampling)


def lead_for(window: int, hop: int) -> int:
    """A leaky integrator has forgotten its start after eight time constants. A leaky count takes longer."""
    return max(8 << LONGEST_LEAK, window * (hop < window))


class WindowSource:
    def __init__(
        self, samples: np.ndarray, types: tuple[SampleType, ...], runs: Runs, window: int, hop: int
    ) -> None:
        self.samples, self.types, self.runs = samples, types, runs
        self.window, self.hop = window, hop
        self.lead = lead_for(window, hop)
        self._pedestals, amplitudes, pitches, centres = map(
            np.array, zip(*map(self._summary, range(len(runs.y))), strict=True)
        )
        self._pedestal_spread = _spread_within_classes(self._pedestals, runs.y)
        levels = np.log(amplitudes + 0.5)
        common = levels.mean(axis=1, keepdims=True)
        self._gain_spread = _spread_within_classes(common, runs.y)
        self._balance_spread = _spread_within_classes(levels - common, runs.y)
        self._tempo_spread = _spread_within_classes(np.log(pitches), runs.y).clip(max=WIDEST_TEMPO_SPREAD)
        self._is_scarce = np.bincount(runs.y) < FEWEST_GROUPS
        for label in np.flatnonzero(self._is_scarce):
            self._gain_spread[label] += UNSEEN_GAIN
            self._tempo_spread[label] += UNSEEN_TEMPO
            self._pedestal_spread[label] += UNSEEN_PEDESTAL * amplitudes[runs.y == label].mean(axis=0)
        self._strength = np.minimum(1, MANY_GROUPS / runs.groups_a_class) ** 0.5
        # A longer run has other offsets to give.
        lengths = runs.stops - runs.starts
        self._slack = np.maximum(0, _spread_within_classes(centres, runs.y)[runs.y] - (lengths - window))
        # A rare class is drawn more often than it occurs, and its windows weigh the less.
        sizes = np.bincount(runs.y, lengths)
        self._boost = (sizes.max() / sizes[runs.y]) ** 0.5
        self._chance = lengths * self._boost / (lengths @ self._boost)

    def _summary(self, run: int) -> tuple[np.ndarray, np.ndarray, float, float]:
        """Each channel's mean and amplitude, the mean frequency, and where the first window's energy lies."""
        samples = self.samples[self.runs.starts[run] : self.runs.stops[run]]
        means = samples.mean(axis=0)
        energy = (samples - means) ** 2
        steps = np.square(np.diff(samples, axis=0), dtype=float).sum()
        centre = np.average(np.arange(self.window), weights=energy[: self.window].sum(axis=1) + 1e-9)
        return means, energy.mean(axis=0) ** 0.5, ((steps + 1) / (energy.sum() + 1)) ** 0.5, centre

    def labels(self, runs: np.ndarray) -> np.ndarray:
        return self.runs.y[runs]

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

        def jitter(spreads: np.ndarray) -> np.ndarray:
            return (~is_plain * self._strength[y] * (spreads * rng.standard_normal(spreads.shape)).T).T

        shifts, tempos = jitter(self._slack[picked]), np.exp(jitter(self._tempo_spread[y]))
        gains = np.exp(jitter(self._gain_spread[y]) + jitter(self._balance_spread[y]))
        offsets = (1 - gains) * self._pedestals[picked] + jitter(self._pedestal_spread[y])
        leads = np.minimum(starts - origins, self.lead)
        lowest, highest = np.array([(kind.lowest, kind.highest) for kind in self.types]).T
        drawn = np.zeros((count, self.lead + window, len(self.types)), self.samples.dtype)
        from_middle = np.arange(-self.lead, window) - window // 2
        for i, run in enumerate(picked):
            # The nearest sample is taken, since one between two would lose the highest frequencies.
            own = slice(self.lead - leads[i], None)
            times = (tempos[i] * from_middle[own] + (starts[i] + window // 2 + shifts[i] + 0.5)).astype(int)
            samples = self.samples[origins[i] : runs.stops[run]].take(times - origins[i], axis=0, mode="clip")
            if self._is_scarce[y[i]] and not is_plain[i]:
                echoes = np.r_[0, rng.normal(0, ECHO / ECHO_TAPS**0.5, ECHO_TAPS - 1)]
                samples = samples + lfilter(echoes, 1, samples - self._pedestals[run], axis=0)
            drawn[i, own] = np.rint(samples * gains[i] + offsets[i]).clip(lowest, highest)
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
