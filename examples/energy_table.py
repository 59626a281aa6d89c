"""Writes build/energies.csv: simulated detector pulses, each with the energy that made it.

Each row is six samples of a 12-bit converter, on a baseline that drifts from pulse to pulse. The pulse comes
at any phase of the clock, and the amplifier compresses large ones.
"""

from pathlib import Path

import numpy as np

ROWS, SAMPLES = 8_000, 6

rng = np.random.default_rng(0)
energy = rng.uniform(10, 500, (ROWS, 1)).round(2)
age = (np.arange(SAMPLES) - rng.uniform(0.2, 1, (ROWS, 1))).clip(0)
signal = 2_500 * np.tanh(energy * age * np.exp(-age / 1.2) / 220)
samples = rng.uniform(300, 500, (ROWS, 1)) + signal + rng.normal(0, 4, signal.shape)

path = Path("build/energies.csv")
path.parent.mkdir(exist_ok=True)
header = ",".join([*(f"adc{i}" for i in range(SAMPLES)), "keV"])
np.savetxt(path, np.hstack([samples.round(), energy]), "%g", ",", header=header, comments="")
print(f"Wrote {path}")
