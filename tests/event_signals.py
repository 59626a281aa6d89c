"""Simulated recordings of events: samples (time, channels), and a label a sample that is 0 but at a mark."""

import numpy as np


def _marked(length, spacing, least, n_classes, rng):
    starts = 300 + np.cumsum(least + rng.geometric(1 / (spacing - least), 2 * length // spacing))
    starts, y = starts[starts < length - 2 * least - 64], np.zeros(length, np.int64)
    y[starts] = 1 + rng.integers(n_classes, size=len(starts))
    return starts, y


def pulses(length, seed=0, sign=1, pedestal=400, n_classes=2, glitches=0, channels=1, least=1):
    """Twelve-bit pulses that pile up, and whose class is their tail. Also gives the height at each mark.

    With several channels, each pulse is on one of them. A glitch is one stray sample, and no event.
    """
    rng, time = np.random.default_rng(seed), np.arange(64)
    starts, y = _marked(length, 150, least, n_classes, rng)
    heights, signal = np.zeros(length), np.zeros((length, channels))
    heights[starts] = np.rint(rng.lognormal(5.8, 0.5, len(starts)))
    for start in starts:
        since = (time - rng.random()).clip(0)
        tail = 0.06 + 0.2 * (y[start] - 1)
        shape = (1 - np.exp(-since / 0.5)) * ((1 - tail) * np.exp(-since / 2) + tail * np.exp(-since / 12))
        signal[start : start + 64, rng.integers(channels)] += 1.7 * heights[start] * shape
    signal[rng.integers(length, size=glitches)] += rng.lognormal(5.8, 0.5, (glitches, 1))
    drift = 80 * np.sin(np.arange(length) / 9_000 + seed)[:, None]
    samples = pedestal + drift + sign * signal + rng.normal(0, 4, signal.shape)
    return np.rint(samples).clip(0, 4095).astype(np.int64), y, heights


def bursts(length, seed=0, duration=160, periods=(5, 11, 23), loudness=3.0):
    """Eight-bit tones in noise, which swell and fade with no edge. The class is the pitch."""
    rng = np.random.default_rng(seed)
    starts, y = _marked(length, 4 * duration, 2 * duration, len(periods), rng)
    signal = rng.normal(size=length)
    for start in starts:
        time = np.arange(int(duration * rng.uniform(0.8, 1.2)))
        phase = 2 * np.pi * (time / (periods[y[start] - 1] * rng.uniform(0.95, 1.05)) + rng.random())
        swell = loudness * rng.uniform(1, 2.5) * np.sin(np.pi * time / len(time))
        signal[start : start + len(time)] += swell * np.sin(phase)
    return np.rint(20 + 6 * signal).clip(-128, 127).astype(np.int64)[:, None], y
