"""A model file whose front end is damaged, or past a limit, is refused with the reason."""

import json

import numpy as np
import pytest

from qednet import QedError
from qednet.backends.engine.front_end import FrontEndRunner
from qednet.model import storage, stream_oracle
from tests.random_front_ends import random_samples, random_stream_model

TEXT = storage.dumps(random_stream_model(0))
BIT = {"kind": "comparator", "taps": [[0]], "threshold": 1}
HUGE = 10**18


def delay(signal, **keys):
    return {"kind": "delay", "signal": signal} | keys


def loaded(**changes):
    """Unless changed, it has one s8 channel and windows of 8, and the net reads the last signal."""
    stored, signals = json.loads(TEXT), changes.setdefault("signals", [delay(0)])
    front_end = {
        "window": 8,
        "hop": 8,
        "channels": [{"width": 8, "signed": True}],
        "features": [len(signals)],
    }
    stored["model"]["front_end"] = front_end | changes
    return storage.loads(json.dumps(stored))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({}, "the net's input types are not the front end's"),
        *(({key: n}, "1 to 65,536 samples") for key in ("window", "hop") for n in (0, -1, HUGE)),
        *(({"channels": [{"width": 8}] * n}, "1 to 256 channels") for n in (0, 257)),
        ({"channels": [{"width": HUGE}]}, "1 to 32 bits"),
        *(({"features": features}, "must read registers") for features in ([], [0], [2], [-1])),
        ({"signals": [BIT]}, "must read registers"),
        ({"features": [1] * 8193}, "at most 8,192 signals"),
        ({"signals": [delay(n) for n in range(8193)]}, "at most 8,192 signals"),
        ({"signals": [delay(0, kind="memory")]}, "Invalid value 'memory'"),
    ],
)
def test_a_bad_front_end(changes, message):
    with pytest.raises(QedError, match=message):
        loaded(**changes)


@pytest.mark.parametrize(
    ("signal", "message"),
    [
        *((delay(n), "only earlier") for n in (-1, 3, 4, HUGE)),
        (delay(2), "only a hold can read"),
        *((delay(0, drop=n), "keep a bit") for n in (-1, 8, HUGE)),
        *((delay(0, kind="leak", shift=n), "shift") for n in (-1, 0, 32, HUGE)),
        (delay(0, kind="leak", shift=25), "needs 33 bits"),
        *(
            (delay(0, kind=k, span=n), "power of two")
            for k in ("counter", "extreme")
            for n in (-2, 0, 3, 2**60)
        ),
        *((delay(0, kind="hold", left=n, bits=4), "no hop has") for n in (-1, 8)),
        *((delay(0, kind="hold", left=0, bits=n), "bits") for n in (-1, 0, 17, HUGE)),
        (delay(0, kind="hold", left=0, bits=4, offset=-HUGE), "offset"),
        *((BIT | {"taps": [[0]] * n}, "1 to 16 taps") for n in (0, 17)),
        *((BIT | {"taps": [[0, n]]}, "weight") for n in (0, 257, -HUGE)),
        (BIT | {"threshold": -HUGE}, "threshold"),
        *(({"kind": "pattern", "inputs": [1] * n, "outputs": [0]}, "1 to 6 inputs") for n in (0, 7, 9999)),
        ({"kind": "pattern", "inputs": [0], "outputs": [0, 1]}, "no bit"),
        *(({"kind": "pattern", "inputs": [1], "outputs": o}, "table") for o in ([0], [0, 2], [0, 1, 1])),
    ],
)
def test_a_bad_signal_is_named(signal, message):
    with pytest.raises(QedError, match=f"signal 3 of the front end: .*{message}"):
        loaded(signals=[BIT, delay(1, kind="counter", span=8), signal, delay(0)])


def test_a_chain_that_grows_is_refused_where_it_first_overflows():
    filters = [{"kind": "filter", "taps": [[n, 256]] * 16} for n in range(8000)]
    with pytest.raises(QedError, match="signal 3 of the front end: it needs 44 bits"):
        loaded(signals=[*filters, delay(0)])


def test_any_number_changed_gives_a_clear_error_or_a_model_that_works():
    rng, worked = np.random.default_rng(0), 0
    for _ in range(150):
        stored = json.loads(TEXT)
        signal = stored["model"]["front_end"]["signals"][rng.integers(24)]
        key = rng.choice([key for key in signal if key != "kind"])
        signal[key] = int(rng.choice([-1, 0, 1, 2, 5, 16, 2**31, HUGE]))
        try:
            model = storage.loads(json.dumps(stored))
        except QedError:
            continue
        samples = random_samples(model.front_end, 40)
        expected = stream_oracle.features(model.front_end, samples)
        assert np.array_equal(FrontEndRunner(model.front_end).feed(samples)[0], expected)
        worked += 1
    assert 5 < worked < 145
