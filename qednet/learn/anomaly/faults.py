"""Normal windows with made-up faults. A front end that tells these apart describes the signal well."""

from enum import IntEnum

import numpy as np
from scipy.signal import lfilter

from qednet.learn.streams.windows import Drawn, WindowSource


class Fault(IntEnum):
    NONE, LOUDER, QUIETER, RAISED, LOWERED, FASTER, SLOWER, NOISY, DULLED, SPIKED, STUCK = range(11)
    LOW_TONE, MIDDLE_TONE, HIGH_TONE = range(11, 14)


SOUND_SHARE = 0.3
# Of the windows, those that open a recording, while the filters have yet to settle.
OPENING_SHARE = 0.02


class FaultSource(WindowSource):
    """Its runs are all normal. A pick is a run's number, plus its fault times the number of runs."""

    def pick(self, count: int, rng: np.random.Generator) -> np.ndarray:
        faults = rng.integers(1, len(Fault), count) * (rng.random(count) > SOUND_SHARE)
        faults[: len(Fault)] = range(len(Fault))
        return self.pick_sound(count, rng) + len(self.runs.y) * faults

    def pick_sound(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return super().pick(count, rng)

    def labels(self, picked: np.ndarray) -> np.ndarray:
        return picked // len(self.runs.y)

    def weights(self, picked: np.ndarray) -> np.ndarray:
        return super().weights(picked % len(self.runs.y))

    def draw(self, picked: np.ndarray, rng: np.random.Generator) -> Drawn:
        """A sound window is just as it was recorded."""
        (faults, run), runs = np.divmod(picked, len(self.runs.y)), self.runs
        firsts, stops = runs.starts[run], runs.stops[run]
        starts = rng.integers(firsts, stops - self.window + 1)
        starts = np.where(rng.random(len(run)) < OPENING_SHARE, firsts, starts)
        leads = np.minimum(starts - firsts, self.lead)
        lowest, highest = np.array([(kind.lowest, kind.highest) for kind in self.types]).T
        drawn = np.zeros((len(run), self.lead + self.window, len(self.types)), self.samples.dtype)
        for i, fault in enumerate(map(Fault, faults.tolist())):
            samples = self.samples[starts[i] - leads[i] : starts[i] + self.window]
            if fault:
                samples = np.rint(with_fault(samples, fault, self.window, rng)).clip(lowest, highest)
            drawn[i, self.lead - leads[i] :] = samples
        return Drawn(drawn, leads, picked)


def with_fault(samples: np.ndarray, fault: Fault, window: int, rng: np.random.Generator) -> np.ndarray:
    """Samples (time, channels) that end in a window, with the fault in some of the channels."""
    length, pedestal = len(samples), samples.mean(axis=0)
    signal = samples - pedestal
    amplitude, size, times = signal.std(axis=0) + 0.5, 5 ** -rng.random(), np.arange(length)
    match fault:
        case Fault.LOUDER | Fault.QUIETER:
            signal *= np.exp(size if fault is Fault.LOUDER else -size)
        case Fault.RAISED | Fault.LOWERED:
            signal += 2 * amplitude * (size if fault is Fault.RAISED else -size)
        case Fault.FASTER | Fault.SLOWER:
            tempo = np.exp(size / 2 if fault is Fault.FASTER else -size / 2)
            signal = signal[np.rint((times - length + 1) * tempo - 1).astype(int) % length]
        case Fault.NOISY:
            signal += size * amplitude * rng.standard_normal(signal.shape)
        case Fault.DULLED:
            signal = lfilter([1 - 0.8 * size], [1, -0.8 * size], signal, axis=0)
        case Fault.SPIKED:
            places = length - 1 - rng.integers(window, size=(rng.integers(1, 5), 1))
            signal[places[:, 0]] += (2 + 6 * size) * amplitude * rng.choice([-1, 1], places.shape)
        case Fault.STUCK:
            first = length - 1 - rng.integers(window // 4, window)
            signal[first : first + int(size * window) + 1] = signal[first]
        case _:
            frequency = 0.5 * 4.0 ** (fault - Fault.HIGH_TONE - rng.random())
            signal += 1.5 * size * amplitude * np.sin(2 * np.pi * (frequency * times + rng.random()))[:, None]
    is_struck = rng.random(len(pedestal)) < rng.random()
    is_struck[rng.integers(len(pedestal))] = True
    return np.where(is_struck, signal + pedestal, samples)
