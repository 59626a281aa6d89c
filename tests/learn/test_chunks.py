import tracemalloc

import numpy as np

from qednet.learn import chunks
from qednet.model import oracle
from tests.random_nets import random_net


def scores_and_peak(run, *arguments):
    tracemalloc.start()
    try:
        return run(*arguments), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_large_net_is_scored_alike_without_holding_every_sum(monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_VALUES", 100_000)
    net = random_net(0, "vote", n_units=200)
    tops = [field.max_code + 1 for field in net.fields]
    codes = np.random.default_rng(0).integers(tops, size=(10_001, len(tops)))
    whole, whole_peak = scores_and_peak(oracle.scores, net, codes)
    pieces, peak = scores_and_peak(chunks.in_chunks, oracle.scores, net, codes)
    assert np.array_equal(pieces, whole)
    assert peak < whole_peak / 5
