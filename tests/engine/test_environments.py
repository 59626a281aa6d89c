"""Threads, forks, other CPUs and folders that cannot be written."""

import multiprocessing
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import qednet
from qednet._support.errors import QedError
from qednet.backends.engine import Engine, runner
from qednet.model import oracle
from tests.random_nets import all_codes, random_net, rows_for

ROOT = Path(__file__).parents[2]
AGREES_WITH_ORACLE = """
from tests.engine import test_runner as t
for shape in t.SHAPES:
    t.test_nets_with_wide_codes(shape)
t.test_thresholds_at_the_ends_of_sums_that_fill_their_lanes(16, [32767, -32767, 4])
t.test_every_cut_of_a_code_that_many_units_cut(8, 0, 1)
"""


@pytest.fixture(scope="module")
def batch():
    """A net, enough rows for three threads, and the answers."""
    net = random_net(1, "vote", field_bits=[4] * 32, n_units=12, n_classes=3)
    rows = np.random.default_rng(0).normal(0, 9, (100_001, 32)).astype(np.float32)
    return net, rows, oracle.predict(net, rows)


def python(code, cwd=ROOT, **variables):
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=cwd, env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("threads", [1, 2, 3, 64])
def test_the_thread_count_changes_nothing(batch, threads):
    net, rows, expected = batch
    engine = Engine(net, threads=threads)
    np.testing.assert_array_equal(engine.classify(rows), expected)
    assert np.array_equal(engine.encode(rows), oracle.encode(net.fields, rows))


@pytest.mark.slow
def test_a_large_net_shares_a_batch_that_a_small_one_keeps(monkeypatch):
    shared, in_threads = [], runner._in_threads
    monkeypatch.setattr(runner, "_in_threads", lambda kernel, n: shared.append(n) or in_threads(kernel, n))
    for size, expected in ((2, []), (1_000, [2])):
        net = random_net(0, "vote", field_bits=[6, 6, 6], n_units=size, n_experts=size)
        rows = np.tile(rows_for(net, all_codes(net)[::999]), (500, 1))
        answers = Engine(net, threads=2).classify(rows)
        assert shared == expected
        assert np.array_equal(answers, Engine(net, threads=1).classify(rows))


def test_a_failure_in_another_thread_reaches_the_caller():
    caller, has_failed = threading.get_ident(), threading.Event()

    def kernel(*arguments):
        if threading.get_ident() == caller:
            return not has_failed.wait(60)
        has_failed.set()
        raise MemoryError

    with pytest.raises(MemoryError):
        runner._in_threads(kernel, 2)(np.empty((10_000, 1)), np.ones(2, np.int32), np.empty(10_000), 0)


def test_nan_in_the_last_thread_is_named_by_its_row_in_the_whole(batch):
    net, rows, _ = batch
    rows = rows.copy()
    rows[-1, 4] = np.nan
    with pytest.raises(QedError, match="row 100001, column 5"):
        Engine(net, threads=3).classify(rows)


def test_callers_share_one_engine(batch):
    net, rows, expected = batch
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(Engine(net).classify, np.array_split(rows, 60)))
    np.testing.assert_array_equal(np.concatenate(answers), expected)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_after_threaded_use(batch):
    net, rows, expected = batch
    engine = Engine(net, threads=2)
    engine.classify(rows)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: np.testing.assert_array_equal(engine.classify(rows), expected), daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


@pytest.mark.slow
def test_a_new_process_with_a_new_model_compiles_nothing():
    Engine(random_net(0, "dense")).classify(np.zeros((1, 3)))
    code = """
import numpy as np
from numba.core import event
from qednet.backends.engine import Engine
from tests.random_nets import random_net
with event.install_recorder("numba:compile") as compilations:
    Engine(random_net(5, "vote")).classify(np.zeros((600, 3)))
print(len(compilations.buffer))
"""
    assert python(code) == "0\n"


@pytest.mark.slow
def test_a_generic_cpu_and_an_installation_with_nowhere_to_cache(tmp_path):
    """In one process, since each costs a whole compilation."""
    for package in (Path(qednet.__file__).parent, ROOT / "tests"):
        shutil.copytree(package, tmp_path / package.name, ignore=shutil.ignore_patterns("__pycache__"))
    # A file in the way stops even root, whom permissions do not.
    blocked = tmp_path / "qednet/backends/engine/__pycache__"
    blocked.touch()
    homes = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    code = AGREES_WITH_ORACLE + "import qednet; print(qednet.__file__)"
    assert python(code, tmp_path, NUMBA_CPU_NAME="generic", **homes).startswith(str(tmp_path))
    assert not list(tmp_path.rglob("*.nb[ic]"))
