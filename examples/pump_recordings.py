"""Writes simulated recordings of a pump's vibration, as 16-bit WAV files with a folder for each class.

Each is of another pump, with its own speed, mounting and noise. An unbalanced rotor shakes once a turn, and a
pitted bearing rings each time that a ball meets the pit. In build/wav/failing.wav a bearing fails halfway.
"""

import wave
from pathlib import Path

import numpy as np

RATE, SAMPLES, RECORDINGS = 4_000, 2_048, 100  # the last in each class
STATES = ("healthy", "unbalanced", "bearing")

rng = np.random.default_rng(0)


def vibration(states: list[str]) -> np.ndarray:
    """One pump, through SAMPLES of each state in turn."""
    state = np.repeat(states, SAMPLES)
    time = np.arange(len(state)) / RATE
    turns = rng.uniform(42, 50) * time + rng.random()
    rotor = np.where(state == "unbalanced", rng.uniform(3, 5), 0.5) * np.sin(2 * np.pi * turns)
    vanes = rng.uniform(0.5, 1) * np.sin(2 * np.pi * 6 * turns)
    since_impact = 3.6 * turns % 1 / (3.6 * 46)
    ringing = np.exp(-since_impact / 0.002) * np.sin(2 * np.pi * rng.uniform(1_200, 1_500) * since_impact)
    bearing = (state == "bearing") * rng.uniform(4, 6) * ringing
    return rng.uniform(1_200, 1_800) * (rotor + vanes + bearing + rng.normal(0, 0.3, len(time)))


def save(path: Path, samples: np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, len(samples), "NONE", ""))
        file.writeframes(samples.astype(np.int16).tobytes())


for name in STATES:
    for number in range(RECORDINGS):
        save(Path(f"build/wav/pump/{name}/{number:03}.wav"), vibration([name]))
save(Path("build/wav/failing.wav"), vibration(["healthy", "bearing"]))
print("Wrote build/wav/pump and build/wav/failing.wav")
