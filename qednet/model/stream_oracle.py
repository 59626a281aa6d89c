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
    Leak,
    Pattern,
    Register,
)


def features(front_end: FrontEnd, samples: np.ndarray) -> np.ndarray:
    """The net's rows (answers, features) for the samples (time, channels) of one recording."""
    state = {n: 0 for n, signal in front_end.numbered.items() if isinstance(signal, Register)}
    rows = []
    for time, sample in enumerate(samples.tolist()):
        left = (front_end.window - 1 - time) % front_end.hop
        state = _step(front_end, state, sample, left)
        if left == 0 and time >= front_end.window - 1:
            rows.append([state[feature] for feature in front_end.features])
    return np.array(rows, np.int64).reshape(-1, len(front_end.features))


def _step(front_end: FrontEnd, state: dict[int, int], sample: list[int], left: int) -> dict[int, int]:
    values, after = dict(enumerate(sample)) | state, {}
    for number, signal in front_end.numbered.items():
        if isinstance(signal, Register):
            own, value = state[number], values[signal.signal] >> signal.drop
        match signal:
            case Filter() | Comparator():
                level = sum(tap.weight * (values[tap.signal] >> tap.drop) for tap in signal.taps)
                values[number] = level if isinstance(signal, Filter) else int(level >= signal.threshold)
            case Pattern():
                values[number] = signal.outputs[sum(values[bit] << i for i, bit in enumerate(signal.inputs))]
            case Delay():
                after[number] = value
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
