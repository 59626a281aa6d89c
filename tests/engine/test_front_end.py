import numpy as np
import pytest

from qednet.backends.engine.front_end import FrontEndRunner
from qednet.model import stream_oracle
from tests.random_front_ends import random_front_end, random_samples


@pytest.mark.parametrize("seed", range(30))
def test_it_equals_the_oracle_whole_and_in_pieces(seed):
    front_end = random_front_end(seed)
    samples, runner = random_samples(front_end, 2500 if seed < 10 else 300), FrontEndRunner(front_end)
    expected = stream_oracle.features(front_end, samples)
    assert np.array_equal(runner.feed(samples), expected)
    runner.reset()
    pieces = np.split(samples, np.sort(np.random.default_rng(seed).integers(len(samples), size=12)))
    assert np.array_equal(np.vstack([runner.feed(piece) for piece in pieces]), expected)
    low, high = np.array([front_end.ranges[feature] for feature in front_end.features]).T
    assert np.all((low <= expected) & (expected <= high))
