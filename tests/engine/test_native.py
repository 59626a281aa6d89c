import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from qednet.backends.engine import Engine, Scorer, assembly, native, ternary
from qednet.backends.engine.assembly import NATIVE_ROWS
from qednet.model import oracle
from tests.random_nets import SHAPES, as_model, random_net

pytestmark = pytest.mark.skipif(not native.instruction_set(), reason="the CPU has no AVX2")


@pytest.fixture(params=[native.Avx512, native.Avx2])
def writer(request, monkeypatch):
    if request.param is native.Avx512 and native.instruction_set() is not native.Avx512:
        pytest.skip("the CPU has no AVX-512")
    monkeypatch.setattr(native, "instruction_set", lambda: request.param)
    return request.param


@pytest.fixture(scope="module")
def batch():
    net = random_net(0, "vote", field_bits=[3] * 9, n_units=60, n_experts=50, n_classes=5)
    rows = np.random.default_rng(0).uniform(-12, 20, (NATIVE_ROWS, 9))
    return net, rows, oracle.predict(net, rows)


def test_the_first_large_batch_assembles_and_later_ones_of_any_size_do_not(batch, monkeypatch):
    (net, rows, expected), made, routine = batch, [], native.Routine
    monkeypatch.setattr(native, "Routine", lambda *arguments: made.append(1) or routine(*arguments))
    engine = Scorer(as_model(net))
    for count, routines in ((NATIVE_ROWS - 1, 0), (NATIVE_ROWS, 1), (NATIVE_ROWS, 1), (1, 1)):
        np.testing.assert_array_equal(engine.classify(rows[:count]), expected[:count])
        assert len(made) == routines
        gc.collect(0)
    np.testing.assert_array_equal(engine.probabilities(rows).argmax(axis=1), expected)
    assert len(made) == 2


@pytest.mark.parametrize("registers", [4, 5, 9])
def test_with_few_registers_nearly_everything_spills(batch, monkeypatch, writer, registers):
    monkeypatch.setattr(writer, "REGISTERS", registers)
    net, rows, expected = batch
    np.testing.assert_array_equal(Engine(net).classify(rows), expected)


@pytest.mark.parametrize("shape", SHAPES)
def test_small_nets_with_constant_and_repeated_gates(monkeypatch, writer, shape):
    monkeypatch.setattr(assembly, "NATIVE_ROWS", 1)
    for seed in range(8):
        net = random_net(seed, shape)
        rows = np.random.default_rng(seed).uniform(-40, 40, (1_100, len(net.fields)))
        np.testing.assert_array_equal(Engine(net).classify(rows), oracle.predict(net, rows))


def test_a_table_takes_far_fewer_two_input_gates_than_a_tree_of_multiplexers():
    tables = np.random.default_rng(0).integers(256, size=(50, 8), dtype=np.uint8)
    leaves = np.mean([sum(map(ternary._formula_size, table.tolist())) for table in tables])
    assert np.mean([ternary._gate_count(bytes(table)) for table in tables]) < 0.8 * (leaves + 7 * 3)
    parity = bytes(0xFF * (cell.bit_count() % 2) ^ 0x96 for cell in range(8))
    assert ternary._gate_count(parity) == 5


def test_callers_that_all_assemble_at_once(batch):
    net, rows, expected = batch
    with ThreadPoolExecutor(6) as pool:
        np.testing.assert_array_equal(list(pool.map(Engine(net).classify, [rows] * 18)), [expected] * 18)
