"""Writes labelled takes of three noisy notes, and a melody of them, as an 8-bit converter would give them."""

import sys
from pathlib import Path

import numpy as np

PERIODS = {"low": 21, "middle": 12, "high": 7}  # in samples
rng = np.random.default_rng(0)


def note(name: str, length: int) -> np.ndarray:
    phase = 2 * np.pi * (np.arange(length) / PERIODS[name] * rng.uniform(0.95, 1.05) + rng.random())
    return (
        np.rint(rng.uniform(30, 100) * np.sin(phase) + rng.normal(0, 8, length)).clip(-128, 127).astype(int)
    )


folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
takes = (f"{take},{level},{name}\n" for take, name in enumerate([*PERIODS] * 40) for level in note(name, 256))
(folder / "tones.csv").write_text("take,level,note\n" + "".join(takes))
melody = (f"{level}\n" for name in [*PERIODS, "middle"] * 2 for level in note(name, 64))
(folder / "melody.csv").write_text("level\n" + "".join(melody))
