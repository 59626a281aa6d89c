"""Seeded recordings of one s10 channel, in which the class lies in one quality alone."""

import numpy as np

WINDOW = 64


def recording(quality, label, rng, length=WINDOW):
    time, noise = np.arange(length), rng.normal(0, 8, length)
    place = time % WINDOW
    match quality:
        case "level":
            signal = 100 + 6 * label
        case "energy":
            signal = noise * label
        case "frequency":
            signal = rng.uniform(40, 200) * np.sin((0.5, 0.65)[label] * time + rng.uniform(0, 7))
        case "shape":  # a sawtooth that rises slowly, or falls slowly
            signal = (-1) ** label * 12 * ((time + rng.integers(16)) % 16 - 7.5)
        case "order":
            signal = 80 * np.sin(
                np.where((place < WINDOW // 2) == label, 0.4, 1.6) * time + rng.uniform(0, 7)
            )
        case "drift":  # energy, on a pedestal that wanders far further
            signal = noise * label + rng.uniform(-300, 300) + rng.uniform(-0.2, 0.2) * time
    return np.rint(signal + noise).clip(-512, 511).astype(np.int16)[:, None]


def recordings(quality, count, seed, length=WINDOW):
    """(recordings, time, 1), and the class of each."""
    rng, labels = np.random.default_rng(seed), np.arange(count) % 2
    return np.array([recording(quality, label, rng, length) for label in labels]), labels
