"""A sweep gives the same files however it is run, and whatever befalls it."""

import csv
import json
import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from click.testing import CliRunner
from joblib.externals.loky import get_reusable_executor

import qednet
from qednet._support.errors import QedError
from qednet.bounds import holdout_bound
from qednet.cli import main
from qednet.flow.sweep import jobs, run
from qednet.targets.xilinx import XILINX

GRID = ["-m", "2,3", "-k", "2", "-k", "4"]
NAMES = ["m2-k2", "m2-k4", "m3-k2", "m3-k4"]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    X = np.random.default_rng(0).normal(size=(700, 3))
    y = np.where(X[:, 0] ** 2 + X[:, 1] > 0.5, "in", "out")
    path = tmp_path_factory.mktemp("data") / "bowl.npz"
    np.savez(path, X=X[:500], y=y[:500], X_test=X[500:], y_test=y[500:])
    return path


def sweep(data, folder, *flags):
    return CliRunner().invoke(main, ["sweep", str(data), "-o", str(folder), *flags], catch_exceptions=False)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.fixture(scope="module")
def reference(data, tmp_path_factory):
    """The files and the JSON of an undisturbed sweep in this process."""
    folder = tmp_path_factory.mktemp("reference")
    result = sweep(data, folder, *GRID, "-j", "1", "--json")
    return contents(folder), json.loads(result.stdout)


@pytest.fixture
def trained(monkeypatch):
    """The names of the designs that this process trains."""
    names, train = [], jobs.train
    monkeypatch.setattr(jobs, "train", lambda name, *rest: names.append(name) or train(name, *rest))
    return names


def restore(files, folder):
    for name, content in files.items():
        (folder / name).write_bytes(content)


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return found


def test_the_table_the_plot_and_the_models(data, reference):
    files, result = reference
    assert files.keys() == {"sweep.json", "front.csv", "front.png", *(f"{name}.json" for name in NAMES)}
    assert files["front.png"].startswith(b"\x89PNG")
    designs, arrays = result["designs"], np.load(data)
    table = csv.DictReader(files["front.csv"].decode().splitlines())
    assert [(row["name"], int(row["luts"])) for row in table] == [(d["name"], d["luts"]) for d in designs]
    for design in designs:
        loaded = qednet.load(design["model"])
        assert design["test_accuracy"] == np.mean(loaded.predict(arrays["X_test"]) == arrays["y_test"])
        errors = round(200 * (1 - design["test_accuracy"]))
        assert design["error_bound"] == holdout_bound(errors, 200, candidates=len(NAMES))
        assert design["luts"] == XILINX.size(loaded.model.net)
        assert np.sum(loaded.model.evidence.training) == 400
        rivals = [(d["luts"], -d["validation_accuracy"]) for d in designs]
        own = design["luts"], -design["validation_accuracy"]
        if any(rival != own and rival[0] <= own[0] and rival[1] <= own[1] for rival in rivals):
            assert not design["on_front"]
        elif rivals.count(own) == 1:
            assert design["on_front"]


def test_the_test_rows_change_no_net_and_no_choice(data, reference, tmp_path):
    arrays = dict(np.load(data))
    np.savez(tmp_path / "other.npz", **arrays | {"y_test": arrays["y_test"][::-1]})
    designs = json.loads(sweep(tmp_path / "other.npz", tmp_path, *GRID, "-j", "1", "--json").stdout)[
        "designs"
    ]
    for new, old in zip(designs, reference[1]["designs"], strict=True):
        assert (new["name"], new["on_front"]) == (old["name"], old["on_front"])
        assert qednet.load(new["model"]).model.net == qednet.load(old["model"]).model.net
        assert new["test_accuracy"] < old["test_accuracy"]


@pytest.mark.slow
def test_budgets_are_kept(data, tmp_path):
    result = sweep(data, tmp_path, "--luts", "8,24", "--effort", "0.05", "-j", "1", "--json")
    designs = json.loads(result.stdout)["designs"]
    assert {design["name"] for design in designs} == {"luts8-k4", "luts24-k4"}
    assert all(design["luts"] <= design["budget"] for design in designs)


@pytest.mark.slow
def test_local_processes_one_of_which_is_killed(data, reference, tmp_path):
    get_reusable_executor().shutdown()  # so that this sweep starts workers of its own
    earlier = set(multiprocessing.active_children())

    def kill_a_worker():
        started = wait_for(lambda: set(multiprocessing.active_children()) - earlier)
        os.kill(started.pop().pid, signal.SIGKILL)

    with ThreadPoolExecutor(1) as pool:
        killed = pool.submit(kill_a_worker)
        result = sweep(data, tmp_path, *GRID, "-j", "2")
        killed.result()
    assert "a training process died" in result.stderr
    assert contents(tmp_path) == reference[0]


@pytest.mark.slow
def test_killed_and_resumed(data, reference, trained, tmp_path):
    # Killing itself at its third design makes the moment of the kill certain.
    script = """
import os, signal
from qednet.cli import main
from qednet.flow.sweep import jobs
calls, train = [], jobs.train
def train_or_die(*job):
    calls.append(job)
    return train(*job) if len(calls) < 3 else os.kill(os.getpid(), signal.SIGKILL)
jobs.train = train_or_die
main()
"""
    command = [sys.executable, "-c", script, "sweep", data, "-o", tmp_path, *GRID, "-j", "1"]
    assert subprocess.run(command).returncode == -signal.SIGKILL
    assert contents(tmp_path).keys() == {"sweep.json", "m3-k4.json", "m3-k2.json"}
    sweep(data, tmp_path, *GRID, "-j", "1")
    assert sorted(trained) == ["m2-k2", "m2-k4"]
    assert contents(tmp_path) == reference[0]


@pytest.mark.slow
def test_on_dask_and_after_a_lost_worker(data, reference, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, **options) as cluster:
        flags = *GRID, "--scheduler", cluster.scheduler_address
        sweep(data, tmp_path / "calm", *flags)
        [nanny] = cluster.workers.values()
        doomed, write_file = [nanny.pid], run.write_file

        def write_and_kill(path, text):
            """The data and the running job go with the only worker, which its nanny replaces."""
            write_file(path, text)
            if path.stem in NAMES and doomed:
                os.kill(doomed.pop(), signal.SIGKILL)

        monkeypatch.setattr(run, "write_file", write_and_kill)
        sweep(data, tmp_path / "lost", *flags)
    assert not doomed
    assert contents(tmp_path / "lost") == contents(tmp_path / "calm") == reference[0]


def test_a_scheduler_that_is_not_there(data, tmp_path, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(jobs, "CONNECT_SECONDS", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        result = sweep(data, tmp_path, *GRID, "--scheduler", f"tcp://127.0.0.1:{reserved.getsockname()[1]}")
    assert "cannot reach a Dask scheduler" in result.stderr


def test_only_new_or_damaged_designs_are_trained(data, reference, trained, tmp_path):
    restore(reference[0] | {"m2-k4.json": b"{"}, tmp_path)
    result = sweep(data, tmp_path, *GRID, "-m", "1", "-j", "1")
    assert sorted(trained) == ["m1-k2", "m1-k4", "m2-k4"]
    assert all(name in result.stdout for name in NAMES + trained)


def test_a_failed_design_does_not_lose_the_others(data, tmp_path, monkeypatch):
    fit_and_test = jobs.fit_and_test

    def fit_unless_wide(dataset, settings):
        if settings.q_nodes == 3:
            raise QedError("too wide")
        return fit_and_test(dataset, settings)

    monkeypatch.setattr(jobs, "fit_and_test", fit_unless_wide)
    assert (
        "no design could be trained. m3-k4: too wide"
        in sweep(data, tmp_path, "-m", "3", "--seed", "1").stderr
    )
    result = json.loads(sweep(data, tmp_path, "-m", "2,3", "-j", "1", "--json").stdout)
    assert ([d["name"] for d in result["designs"]], result["failed"]) == (["m2-k4"], {"m3-k4": "too wide"})


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([*GRID, "--seed", "1"], "holds a sweep of other data or options"),
        ([*GRID, "--validation", "0.3"], "holds a sweep of other data or options"),
        ([*GRID, "--luts", "64"], "not both"),
        (["-m", "two"], "not a list of whole numbers"),
        (["-k", "17"], "from 1 to 16"),
        (["--validation", "0.9999"], "leaves none"),
    ],
)
def test_mistakes_leave_earlier_output_whole(data, reference, tmp_path, flags, message):
    restore(reference[0], tmp_path)
    result = sweep(data, tmp_path, *flags)
    assert result.exit_code != 0 and message in result.stderr
    assert contents(tmp_path) == reference[0]


@pytest.mark.parametrize("name", ["sweep.json", "front.csv", "m2-k2.json"])
def test_a_users_file_is_not_overwritten(data, tmp_path, name):
    (tmp_path / name).write_text("mine")
    assert "would be overwritten" in sweep(data, tmp_path, *GRID).stderr
    assert contents(tmp_path) == {name: b"mine"}
