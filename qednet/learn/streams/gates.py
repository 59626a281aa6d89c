"""The gates that a trigger opens in the training recordings, as windows to learn from."""

from typing import NamedTuple

import numpy as np

from qednet.backends.engine.front_end import FrontEndRunner
from qednet.learn.streams.candidates import LONGEST_LEAK
from qednet.learn.streams.catalog import Catalog
from qednet.learn.streams.trigger import caught_marks
from qednet.learn.streams.windows import Drawn
from qednet.model import SampleType
from qednet.model.front_end import Counter, Pattern

# Few events are played several times, at other gains. That also moves the moment at which the trigger fires.
WANTED_EVENTS, MOST_PLAYS, MOST_SAMPLES, GAIN_SPREAD = 6_000, 24, 100_000_000, 0.15
_PIECE = 2**16


class Marked(NamedTuple):
    samples: np.ndarray  # (time, channels), as the chip takes them
    types: tuple[SampleType, ...]
    edges: np.ndarray
    marks: np.ndarray

    def gains(self, share: float, rng: np.random.Generator) -> np.ndarray:
        """One for each time that the recordings are played. The first is 1."""
        plays = min(
            WANTED_EVENTS / len(self.marks), share * min(MOST_PLAYS, MOST_SAMPLES / self.samples.size)
        )
        return np.exp(np.r_[0, rng.normal(0, GAIN_SPREAD, max(0, round(plays) - 1))])


def age_of(catalog: Catalog) -> int:
    """The register that counts a gate's samples but the first, and so shows one that was cut short."""
    assert catalog.trigger
    always = catalog.add(Pattern((catalog.trigger.signal,), (1, 1)))
    return catalog.add(Counter(1 << (catalog.hop - 1).bit_length(), signal=always))


class Gates:
    """Each has a firing, and the index of the mark that caused it or -1. `rows` are of these registers."""

    def __init__(
        self, data: Marked, gains: np.ndarray, catalog: Catalog, registers: list[int], window: int
    ) -> None:
        self._data, self.types, self._pedestal = data, data.types, np.median(data.samples[::97], axis=0)
        self.window = self.hop = catalog.hop
        self.lead, plays = 8 << LONGEST_LEAK, []
        runner = FrontEndRunner(catalog.front_end([*registers, age_of(catalog)]))
        # With time put between the recordings, no firing can be taken for a mark in another.
        marks = self._apart(data.marks, window)
        for gain in gains:
            rows, lasts = self._played(runner, gain)
            firings = lasts - 1 - rows[:, -1] * (self.hop > 1)
            caught = caught_marks(marks, self._apart(firings, window), window)
            plays.append(
                (rows[:, :-1], firings, lasts - firings < self.hop, caught, np.full(len(rows), gain))
            )
        self.rows, self.firings, self.is_cut, self.caught, self.gains = map(
            np.concatenate, zip(*plays, strict=True)
        )

    def _apart(self, places: np.ndarray, window: int) -> np.ndarray:
        return places + 2 * window * self._data.edges.searchsorted(places, "right")

    def _played(self, runner: FrontEndRunner, gain: float) -> tuple[np.ndarray, np.ndarray]:
        (samples, _, edges, _), parts = self._data, []
        runner.reset()
        for first in range(0, len(samples), _PIECE):
            starts = edges[slice(*edges[:-1].searchsorted((first, first + _PIECE)))] - first
            piece = samples[first : first + _PIECE]
            rows, lasts = runner.feed(piece if gain == 1 else self._scaled(piece, gain), starts.tolist())
            parts.append((rows, first + lasts))
        rows, lasts = map(np.concatenate, zip(*parts, strict=True))
        return rows, lasts

    def _scaled(self, samples: np.ndarray, gain: float | np.ndarray) -> np.ndarray:
        lowest, highest = np.array([(kind.lowest, kind.highest) for kind in self.types]).T
        scaled = np.rint((samples - self._pedestal) * gain + self._pedestal)
        return scaled.clip(lowest, highest).astype(samples.dtype)

    def drawn(self, picked: np.ndarray) -> Drawn:
        """Each whole, as though no firing could cut it short. The last sample of its lead is its firing."""
        (samples, _, edges, _), firings = self._data, self.firings[picked]
        recording = edges.searchsorted(firings, "right")
        starts, stops = edges[recording - 1, None], edges[recording, None]
        times = firings[:, None] + 1 + np.arange(-self.lead, self.window)
        windows = self._scaled(samples[times.clip(starts, stops - 1)], self.gains[picked, None, None])
        windows[times < starts] = 0
        return Drawn(windows, np.minimum(firings + 1 - starts[:, 0], self.lead), picked)


class GateSource:
    """Serves `MeasuredWindows` as a `WindowSource` does, with the gates `among` these."""

    def __init__(self, gates: Gates, among: np.ndarray, y: np.ndarray) -> None:
        self.types, self.window, self.hop, self.lead = gates.types, gates.window, gates.hop, gates.lead
        self._gates, self._among, self._y = gates, among, y
        # A rare class is drawn more often than it occurs, and its windows weigh the less.
        self._boost = np.bincount(y)[y] ** -0.5

    def pick(self, count: int, rng: np.random.Generator) -> np.ndarray:
        firsts, chance = np.unique(self._y, return_index=True)[1], self._boost / self._boost.sum()
        return np.r_[
            firsts, rng.choice(len(chance), max(0, count - len(firsts)), count > len(chance), chance)
        ]

    def weights(self, picked: np.ndarray) -> np.ndarray:
        return 1 / self._boost[picked]

    def draw(self, picked: np.ndarray, rng: np.random.Generator) -> Drawn:
        return self._gates.drawn(self._among[picked])
