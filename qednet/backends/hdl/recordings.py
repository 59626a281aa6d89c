"""Recordings as stimuli for a stream's test bench.

A stimulus is one clock: a sample, any threshold, x_valid, and last rst. Behind the AXI4-Stream wrapper the
last is TLAST, which goes with a recording's last sample.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from qednet.backends.engine.front_end import FrontEndRunner
from qednet.backends.hdl.ports import Ports
from qednet.model import oracle
from qednet.model.front_end import FrontEnd

# The real recordings, and the seeded ones too, give about this many samples, within these limits on answers.
_SAMPLES = 8_192
_FEWEST_ANSWERS, _MOST_ANSWERS = 3, 120
_MOST_RECORDINGS = 24
_WINDOWS_AN_EVENT = 4  # a guess, since a trigger keeps no time
_GAPS = 0.25  # before each sample


def telling_clocks(ports: Ports, real: Sequence[np.ndarray]) -> np.ndarray:
    """The starts of some of these recordings, and then seeded ones that end at awkward places."""
    front_end, rng = _front_end(ports), np.random.default_rng(0)
    window, hop = (
        front_end.window,
        _WINDOWS_AN_EVENT * front_end.window if front_end.trigger else front_end.hop,
    )
    answers = int(np.clip(_SAMPLES // hop, _FEWEST_ANSWERS, _MOST_ANSWERS))
    real = [recording for recording in real if len(recording) >= window]
    count = min(len(real), _MOST_RECORDINGS, max(_FEWEST_ANSWERS, _SAMPLES // window))
    length = window + max(0, answers // max(1, count) - 1) * hop
    if front_end.trigger:  # its filters must settle before an event
        length = 2 * hop + _SAMPLES // 6
        count = min(len(real), max(_FEWEST_ANSWERS, _SAMPLES // length))
    chosen = [real[i][:length] for i in np.linspace(0, len(real) - 1, count, dtype=int)]
    seeded = [
        np.full((window, len(front_end.channels)), [channel.lowest for channel in front_end.channels]),
        np.full((window, len(front_end.channels)), [channel.highest for channel in front_end.channels]),
        _noise(front_end, window - 1, rng),
        _noise(front_end, window + hop // 2, rng),
        _noise(front_end, window + (answers - 1) * hop, rng),
    ]
    clocks = clocks_of(ports, [*chosen, *seeded])
    if ports.stream:
        return clocks
    # Resets that meet a window's last sample, and then an answer on its way out.
    cut_short = []
    for samples in _answered([seeded[-1], *chosen], front_end)[:1]:
        cut_short = [clocks_of(ports, [samples])[: -ports.latency] for _ in range(2)]
        cut_short[0][-1, -1] = 1
    return np.vstack([*cut_short, clocks])


def _answered(recordings: list[np.ndarray], front_end: FrontEnd) -> list[np.ndarray]:
    """Each of them in which a window ends, up to the first such end."""
    ends = (FrontEndRunner(front_end).feed(samples)[1] for samples in recordings)
    return [samples[: last[0] + 1] for samples, last in zip(recordings, ends, strict=True) if len(last)]


def clocks_of(ports: Ports, recordings: Sequence[np.ndarray]) -> np.ndarray:
    """Plays every sample (time, channels). Every other recording has gaps, and those carry noise."""
    front_end, rng, parts = _front_end(ports), np.random.default_rng(0), []
    before, after = (0, 0) if ports.stream else (1, ports.latency)
    for number, samples in enumerate(recording for recording in recordings if len(recording)):
        gaps = rng.geometric(1 - _GAPS * (number % 2), len(samples))
        places = before - 1 + np.cumsum(gaps)
        values = _noise(front_end, places[-1] + 1 + after, rng)
        values[places] = samples
        controls = np.zeros((len(values), 2), np.int64)
        controls[places, 0] = 1
        if ports.stream:
            controls[-1, 1] = 1
        else:
            controls[0] = number // 2 % 2, 1  # a sample that is offered in reset must not count
        parts.append(np.hstack([values, controls]))
    clocks = np.vstack(parts)
    return _with_thresholds(ports, clocks, rng) if ports.threshold else clocks


def windows_in(ports: Ports, clocks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The net's row for each window that is answered, and the clock of its last sample."""
    front_end, (valid, ends) = _front_end(ports), clocks[:, -2:].T.astype(bool)
    taken = np.flatnonzero(valid if ports.stream else valid & ~ends)
    ends = np.flatnonzero(ends & valid if ports.stream else ends)
    runner, rows, lasts = FrontEndRunner(front_end), [], []
    for start, stop in pairwise([0, *np.searchsorted(taken, ends, "right"), len(taken)]):
        runner.reset()
        found, last = runner.feed(clocks[taken[start:stop], : len(front_end.channels)])
        rows.append(found)
        lasts.append(taken[start:stop][last])
    places = np.concatenate(lasts)
    next_reset = np.r_[ends, np.inf][np.searchsorted(ends, places)]
    is_answered = (next_reset >= places + ports.latency) | bool(ports.stream)
    return np.vstack(rows)[is_answered], places[is_answered]


def _with_thresholds(ports: Ports, clocks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Noise, but for a window at its own margin, or just below it."""
    net, (rows, places) = ports.model.net, windows_in(ports, clocks)
    thresholds = rng.integers(*net.margin_range, len(clocks), endpoint=True)
    if len(rows):
        thresholds[places] = oracle.margins(net, oracle.codes_at_port(net, rows)) - np.arange(len(rows)) % 2
    return np.insert(clocks, -2, thresholds, axis=1)


def _noise(front_end: FrontEnd, length: int, rng: np.random.Generator) -> np.ndarray:
    """Its level and its loudness change about once a window, so that the answers vary."""
    lowest, highest = np.array([(channel.lowest, channel.highest) for channel in front_end.channels]).T
    stretch = np.cumsum(rng.random(length) < 1 / front_end.window)
    shape = stretch.max(initial=0) + 1, len(lowest)
    level, loudness = rng.uniform(-1, 1, shape) ** 3, rng.random(shape) ** 2
    shares = level[stretch] + loudness[stretch] * rng.normal(size=(length, len(lowest)))
    return (
        np.rint((lowest + highest + shares * (highest - lowest)) / 2).clip(lowest, highest).astype(np.int64)
    )


def _front_end(ports: Ports) -> FrontEnd:
    assert ports.front_end
    return ports.front_end
