import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from qednet.backends.engine import Engine, Scorer, avx512
from qednet.backends.engine.assembly import NATIVE_ROWS
from qednet.model import oracle
from tests.random_nets import as_model, random_net

pytestmark = pytest.mark.skipif(not avx512.is_available(), reason="the CPU has no AVX-512")


@pytest.fixture(scope="module")
def batch():
    net = random_net(0, "vote", field_bits=[3] * 9, n_units=60, n_experts=50, n_classes=5)
    rows = np.random.default_rng(0).uniform(-12, 20, (NATIVE_ROWS, 9))
    return net, rows, oracle.predict(net, rows)


def test_the_first_large_batch_assembles_and_later_ones_of_any_size_do_not(batch, monkeypatch):
    (net, rows, expected), made, routine = batch, [], avx512.Routine
    monkeypatch.setattr(avx512, "Routine", lambda *arguments: made.append(1) or routine(*arguments))
    engine = Scorer(as_model(net))
    for count, routines in ((NATIVE_ROWS - 1, 0), (NATIVE_ROWS, 1), (NATIVE_ROWS, 1), (1, 1)):
        np.testing.assert_array_equal(engine.classify(rows[:count]), expected[:count])
        assert len(made) == routines
        gc.collect(0)
    np.testing.assert_array_equal(engine.probabilities(rows).argmax(axis=1), expected)
    assert len(made) == 2


@pytest.mark.parametrize("registers", [4, 5, 9])
def test_with_few_registers_nearly_everything_spills(batch, monkeypatch, registers):
    monkeypatch.setattr(avx512, "REGISTERS", registers)
    net, rows, expected = batch
    np.testing.assert_array_equal(Engine(net).classify(rows), expected)


def test_callers_that_all_assemble_at_once(batch):
    net, rows, expected = batch
    with ThreadPoolExecutor(6) as pool:
        np.testing.assert_array_equal(list(pool.map(Engine(net).classify, [rows] * 18)), [expected] * 18)
