"""The plain interpreter that defines what a front end computes, one sample at a time."""

from typing import assert_never

import numpy as np

from qednet.model.front_end import (
    Comparator,
    Counter,
    Delay,
    Extreme,
    Filter,
    FrontEnd,
    Hold,
    Latch,
    Leak,
    Pattern,
    Register,
)


def features(front_end: FrontEnd, samples: np.ndarray) -> np.ndarray:
    """The net's rows (answers, features) for the samples (time, channels) of one recording."""
    return windows(front_end, samples)[0]


def windows(front_end: FrontEnd, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those rows, and the place of each one's last sample."""
    state = {n: 0 for n, signal in front_end.numbered.items() if isinstance(signal, Register)}
    trigger, hop, rows, lasts = front_end.trigger, front_end.hop, [], []
    fired, is_armed = -hop - 1, False  # as if a gate had ended just before the recording
    for time, sample in enumerate(samples.tolist()):
        values, fires = _signals(front_end, dict(enumerate(sample)) | state), False
        if trigger:
            left = (fired - time) % hop
            fires = bool(is_armed and values[trigger.signal] and time - fired > trigger.dead)
            ends = time - fired == hop or (fires and time - fired < hop)
            is_armed = not values[trigger.signal] and (is_armed or not values[trigger.sustain])
            fired = time if fires else fired
        else:
            left = (front_end.window - 1 - time) % hop
            ends = left == 0 and time >= front_end.window - 1
        state = _step(front_end, values, left, fires)
        if ends:
            rows.append([state[feature] for feature in front_end.features])
            lasts.append(time)
    return np.array(rows, np.int64).reshape(-1, len(front_end.features)), np.array(lasts, np.int64)


def _signals(front_end: FrontEnd, values: dict[int, int]) -> dict[int, int]:
    """Adds the others to those of the channels and registers."""
    for number, signal in front_end.numbered.items():
        match signal:
            case Filter() | Comparator():
                level = sum(tap.weight * (values[tap.signal] >> tap.drop) for tap in signal.taps)
                values[number] = level if isinstance(signal, Filter) else int(level >= signal.threshold)
            case Pattern():
                values[number] = signal.outputs[sum(values[bit] << i for i, bit in enumerate(signal.inputs))]
    return values


def _step(front_end: FrontEnd, values: dict[int, int], left: int, fires: bool) -> dict[int, int]:
    after = {}
    for number, signal in front_end.numbered.items():
        if not isinstance(signal, Register):
            continue
        own, value = values[number], values[signal.signal] >> signal.drop
        match signal:
            case Delay():
                after[number] = value
            case Latch():
                after[number] = value if fires else own
            case Leak():
                after[number] = own + value - (own >> signal.shift)
            case Counter():
                after[number] = 0 if front_end.starts_block(signal.span, left) else own + value
            case Extreme():
                best = min(own, value) if signal.lowest else max(own, value)
                after[number] = value if front_end.starts_block(signal.span, left) else best
            case Hold():
                code = min(max(value - signal.offset, 0), (1 << signal.bits) - 1)
                after[number] = code if left == signal.left else own
            case _:
                assert_never(signal)
    return after
