"""Writes build/fans.csv, simulated readings of healthy fans, and build/fans_test.csv, in which some are not.

A clogged fan draws too much current for its speed, and a loose one shakes. Each reading alone looks usual.
"""

from pathlib import Path

import numpy as np

rng = np.random.default_rng(0)


def readings(states: np.ndarray) -> np.ndarray:
    speed, room = rng.uniform(800, 3_000, len(states)), rng.normal(220, 30, len(states))
    current = (100 + speed**2 / 9_000) * np.where(states == "clogged", 1.3, 1)
    shake = (40 + speed / 12) * np.where(states == "loose", 1.5, 1)
    measured = np.column_stack([speed, current, shake, room + current / 8])
    return np.rint(measured * rng.normal(1, 0.02, measured.shape)).astype(int)


Path("build").mkdir(exist_ok=True)
header = "speed,current,shake,temperature"
np.savetxt("build/fans.csv", readings(np.full(4_000, "ok")), "%d", ",", header=header, comments="")
states = rng.choice(["ok", "clogged", "loose"], 2_000, p=[0.8, 0.1, 0.1])
tested = np.column_stack([readings(states), states])
np.savetxt("build/fans_test.csv", tested, "%s", ",", header=f"{header},state", comments="")
