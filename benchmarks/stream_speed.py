"""The engine beside aeon's MiniROCKET on one core, on the same windows of a stream.

Run: python benchmarks/stream_speed.py [MODEL DATA.npz ...]
A file holds X (time, channels), y and recording, and the same with _test. Given none, the benchmark makes
recordings of three motors, and trains a model of 512 iCE40 cells on them.
"""

import argparse
import time
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
from aeon.transformations.collection.convolution_based import MiniRocket
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import qednet
from qednet.data.timeline import Timeline

FEATURES = 1_680
# Each is timed on about this many values at once. The engine takes MiniROCKET's windows many times over.
VALUES, REPEATS = 2**19, 16


def motors(count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Recordings (count, 3, 256) of s10: a hum whose pitch varies, with a harmonic, knocks or neither."""
    y, times = np.arange(count) % 3, np.arange(256)
    phase = rng.uniform(0.15, 0.25, (count, 1, 1)) * times + rng.uniform(0, 7, (count, 3, 1))
    faults = np.choose(y[:, None, None], [0, 0.4 * np.sin(5 * phase), 1.5 * (np.sin(phase / 2) > 0.99)])
    signal = rng.uniform(60, 160, (count, 3, 1)) * (np.sin(phase) + faults) + rng.normal(0, 12, phase.shape)
    return signal.clip(-512, 511).astype(np.int16), y


def windows_of(data: dict, part: str, window: int) -> tuple[np.ndarray, np.ndarray]:
    """Some of the windows (count, channels, time) that the recordings fall into, and their last labels."""
    samples, edges = data["X" + part], Timeline(data["recording" + part]).edges
    starts = np.concatenate([np.arange(a, b - window + 1, window) for a, b in pairwise(edges)])
    starts = np.random.default_rng(0).permutation(starts)[: max(100, VALUES // (window * samples.shape[1]))]
    return np.array([samples[start : start + window].T for start in starts]), data["y" + part][
        starts + window - 1
    ]


def cpu_seconds(call) -> float:
    started = time.process_time()
    call()
    return time.process_time() - started


def compare(name: str, model, training: tuple, windows: np.ndarray) -> None:
    """Each gets the windows in the type that suits it. They take turns, so a busy moment slows both alike."""
    rocket = make_pipeline(MiniRocket(FEATURES, random_state=0), StandardScaler(), RidgeClassifier())
    rocket.fit(training[0].astype(np.float32), training[1])
    calls = [partial(rocket.predict, windows.astype(np.float32))]
    calls += [
        partial(model.predict, windows.repeat(REPEATS, axis=0).astype(t)) for t in (windows.dtype, "f4")
    ]
    best = np.min([[cpu_seconds(call) for call in calls] for _ in range(4)], axis=0)
    theirs, *ours = best / len(windows) / (1, REPEATS, REPEATS) * 1e6
    cells = " | ".join(f"{micros:.2f} | {theirs / micros:.0f}" for micros in ours)
    print(f"| {name} | {' x '.join(map(str, windows.shape))} | {theirs:,.0f} | {cells} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", nargs="*", type=Path, metavar="MODEL DATA.npz")
    pairs = parser.parse_args().pairs
    print("| Model | Windows | MiniROCKET, µs each | qednet, µs | Ratio | From float32, µs | Ratio |")
    print("|---|---|--:|--:|--:|--:|--:|")
    if not pairs:
        rng = np.random.default_rng(0)
        training, options = motors(600, rng), {"input_type": "s10", "target": "ice40", "luts": 512}
        model = qednet.QEDClassifier(effort=0.05, random_state=0, n_jobs=1, **options).fit(*training)
        compare("motors", model, training, motors(600, rng)[0])
    for path, file in zip(pairs[::2], pairs[1::2], strict=True):
        model, data = qednet.load(path, threads=1), dict(np.load(file))
        window = model.model.front_end.window
        compare(path.stem, model, windows_of(data, "", window), windows_of(data, "_test", window)[0])


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
