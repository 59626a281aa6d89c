from itertools import pairwise

import numpy as np
import pytest

from qednet.backends.engine import front_end as engine
from qednet.backends.engine.front_end import FrontEndRunner, samples_of, window_rows
from qednet.backends.engine.front_end_kernel import CHUNK, run_front_end
from qednet.model import SampleType, oracle, stream_oracle
from qednet.model.front_end import Comparator, FrontEnd, Latch, Tap, Trigger
from tests.engine.guards import between_pages
from tests.random_front_ends import random_front_end, random_samples
from tests.wide_front_ends import WIDE_TYPES, wide_stream_model


@pytest.mark.parametrize("seed", range(46))
def test_it_equals_the_oracle_whole_and_in_pieces(seed):
    front_end = random_front_end(seed, events=seed >= 30)
    samples, runner = random_samples(front_end, 2500 if seed % 30 < 10 else 300), FrontEndRunner(front_end)
    expected = stream_oracle.features(front_end, samples)
    assert len(expected) and np.array_equal(runner.feed(samples)[0], expected)
    runner.reset()
    pieces = np.split(samples, np.sort(np.random.default_rng(seed).integers(len(samples), size=12)))
    assert np.array_equal(np.vstack([runner.feed(piece)[0] for piece in pieces]), expected)
    low, high = np.array([front_end.ranges[feature] for feature in front_end.features]).T
    assert np.all((low <= expected) & (expected <= high))


def assert_equals_the_oracle(front_end, lengths):
    edges = np.cumsum([0, *lengths])
    samples = random_samples(front_end, edges[-1])
    rows, last = window_rows(front_end, samples, edges)
    spans = list(pairwise(edges.tolist()))
    assert np.array_equal(
        rows, np.vstack([stream_oracle.features(front_end, samples[a:b]) for a, b in spans])
    )
    assert last.tolist() == [
        a + t for a, b in spans for t in stream_oracle.windows(front_end, samples[a:b])[1]
    ]
    if not front_end.trigger:
        window, hop = front_end.window, front_end.hop
        assert last.tolist() == [t for a, b in spans for t in range(a + window - 1, b, hop)]


@pytest.mark.parametrize("seed", range(18))
def test_each_recording_starts_afresh_wherever_a_piece_ends(seed, monkeypatch):
    monkeypatch.setattr(engine, "_PIECE_VALUES", 60)
    assert_equals_the_oracle(random_front_end(seed, events=seed >= 10), [0, 60, 1, 0, 3, 150, 71, 2, 70, 0])


@pytest.mark.parametrize(
    ("dead", "samples", "lasts"),
    [
        (0, "0090000000", [6]),
        (0, "9990000000", []),  # it starts disarmed
        (0, "0909000000", [3, 7]),  # a second firing cuts the gate short
        (1, "0909000000", [3, 7]),
        (2, "0909900000", [5]),  # one in the dead time is lost, and not put off
        (0, "0959000000", [5]),  # it is not armed while it is sustained
        (4, "0900090900", [5]),
        (3, "0900090000", [5, 9]),
    ],
)
def test_when_a_trigger_answers(dead, samples, lasts):
    signals = Comparator((Tap(0),), 8), Comparator((Tap(0),), 4), Latch(signal=0)
    front_end = FrontEnd(6, 4, (SampleType(4),), signals, (3,), Trigger(1, 2, dead))
    samples = np.array([[int(digit)] for digit in samples])
    assert stream_oracle.windows(front_end, samples)[1].tolist() == lasts
    assert FrontEndRunner(front_end).feed(samples)[1].tolist() == lasts


@pytest.mark.slow
@pytest.mark.parametrize("types", WIDE_TYPES)
def test_wide_numbers(types):
    assert_equals_the_oracle(wide_stream_model(types).front_end, [200, 30])


@pytest.mark.parametrize("dtype", ["?", "u1", "i2", ">i4", "u8", "i8", "f2", "f4", "f8"])
def test_samples_are_rounded_down_and_saturate(dtype):
    types = tuple(map(SampleType.named, ["s1", "u1", "u8", "s12.3", "u32", "s32.64"]))
    values = np.array([0, 1, -1, 255, 256, -257, 2**31, 2**32, 2**63 - 1, -(2**63)]).astype(
        dtype.replace("f2", "i1")
    )
    if dtype[0] == "f":
        kind = np.finfo(dtype)
        values = np.r_[values, np.inf, -np.inf, kind.max, -kind.smallest_subnormal, 0.126, -0.126].astype(
            dtype
        )
    rows = values[:, None].repeat(len(types), axis=1)
    assert samples_of(types, rows).T.tolist() == [
        oracle.sample_column(rows, types, c).tolist() for c in range(6)
    ]


@pytest.mark.parametrize("at_end", [True, False], ids=["page after", "page before"])
def test_the_kernel_keeps_within_its_buffers(at_end, monkeypatch):
    """Each array lies against a page that cannot be touched, so a stray load or store ends the process."""
    calls = []

    def fenced(array):
        return between_pages(array.ravel().view(np.uint8), at_end).view(array.dtype).reshape(array.shape)

    def guarded(*arguments):
        copies = [fenced(given) if isinstance(given, np.ndarray) else given for given in arguments]
        calls.append(run_front_end(*copies))
        for given, copy in zip(arguments[-5:], copies[-5:], strict=True):
            given[:] = copy
        return calls[-1]

    monkeypatch.setattr(engine, "run_front_end", guarded)
    for seed, events in ((3, False), (8, False), (3, True)):
        assert_equals_the_oracle(random_front_end(seed, events=events), [1, 63, 64, 65, CHUNK + 1])
    assert calls
