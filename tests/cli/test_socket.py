"""qed build --socket."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import qednet
from tests.hdl_tools import qed

OUTSIDE = "top", "classes", "input_width", "output_width", "latency", "input_port", "stream"


def table(seed, gain=1.0, labels=("low", "high")):
    rng = np.random.default_rng(seed)
    y = rng.integers(len(labels), size=300)
    values = gain * (40 + 50 * y[:, None] * [1, 0, 0.5] + rng.normal(0, 8, (300, 3)))
    frame = pd.DataFrame(values.round().clip(0).astype(int), columns=["a", "b", "c"])
    return frame.assign(kind=np.array(labels)[y])


def build(frame, folder, *flags):
    frame.to_csv(f"{folder}.csv", index=False)
    return qed("build", f"{folder}.csv", "-o", folder, *flags)


def manifest(folder):
    return json.loads(Path(folder, "manifest.json").read_text())


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def typed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("socket") / "typed"
    flags = "--input-type", "u8,b=u10", "--positive", "high", "--pipeline", 2, "--interface", "axis", "-m", 2
    assert build(table(0), folder, *flags).exit_code == 0
    return folder


def test_a_rebuild_keeps_the_outside_whatever_the_order_of_its_columns(typed):
    new = table(1, 0.7)[["c", "kind", "a", "b"]]
    result = build(new, "new", "--socket", typed, "-m", 2)
    assert result.exit_code == 0, result.output
    assert all(manifest("new")[key] == manifest(typed)[key] for key in OUTSIDE)
    assert manifest("new")["classes"] == ["low", "high"]
    places = [[(i["name"], i["lsb"], i["type"]) for i in manifest(of)["inputs"]] for of in ("new", typed)]
    assert places[0] == places[1]
    assert np.mean(qednet.load("new").predict(new) == new.kind) > 0.95


@pytest.mark.parametrize(
    "flags", [("-m", 2), pytest.param(("--luts", 16, "--effort", 0.02), marks=pytest.mark.slow)]
)
def test_the_port_x_keeps_its_codes(flags):
    old, new = table(0).assign(a=lambda t: t.a * 5.01), table(1, 0.8).assign(a=lambda t: t.a * 5.01)
    assert build(old, "old", "-m", 2, "--input-bits", 10).exit_code == 0
    result = build(new, "new", "--socket", "old", *flags)
    assert result.exit_code == 0, result.output
    assert manifest("new")["features"] == manifest("old")["features"]
    assert np.mean(qednet.load("new").predict(new) == new.kind) > 0.95


@pytest.mark.parametrize(
    ("frame", "flags", "cause"),
    [
        (table(1, labels=("low", "high", "odd")), (), "the earlier design lacks 'odd'"),
        (table(1).assign(kind="low"), (), "the earlier design has 'high', of which there is nothing"),
        (table(1).assign(d=1), (), "has no input for 'd'"),
        (table(1).drop(columns="b"), (), "it lacks 'b'"),
        (table(1), ("--pipeline", 3), "the latency, by --pipeline 3 where it has --pipeline 2"),
        (table(1), ("--positive", "low"), "the order of classes"),
        (table(1), ("--input-type", "u8"), "the type of column 'b' from u10 to u8"),
        (table(1), ("--scores",), "the ports, by --scores where it has no --scores"),
        (table(1), ("--name", "other"), "the module's name from typed to other"),
    ],
)
def test_what_would_change_is_named(typed, frame, flags, cause):
    result = build(frame, "new", "--socket", typed, *flags)
    assert result.exit_code == 1 and cause in result.stderr, result.output
    assert not Path("new").exists()


def test_a_width_that_only_training_shows_is_checked_after_it():
    noisy = table(0).assign(a=lambda t: t.a + t.b * 3 % 70)
    assert build(noisy, "old", "-m", 1, "--threshold-port").exit_code == 0
    result = build(noisy, "new", "--socket", "old", "-m", 6, "--no-refine")
    assert result.exit_code == 1 and "the port threshold from 2 bits to" in result.stderr, result.output


@pytest.mark.slow
def test_a_stream_keeps_its_window_and_latency():
    for name, gain in (("old", 1), ("new", 0.6)):
        loud = np.arange(60) % 2
        noise = np.random.default_rng(0).normal(0, gain * (8 + 16 * loud[:, None, None]), (60, 1, 128))
        np.savez(name, X=noise.round().clip(-128, 127), y=loud)
    quick = "--luts", 80, "--effort", 0.01
    first = qed(
        "build",
        "old.npz",
        "-o",
        "old",
        "--window",
        32,
        "--hop",
        16,
        "--input-type",
        "s8",
        "--pipeline",
        3,
        *quick,
    )
    second = qed("build", "new.npz", "-o", "new", "--socket", "old", *quick)
    assert first.exit_code == second.exit_code == 0, first.output + second.output
    assert all(manifest("new")[key] == manifest("old")[key] for key in (*OUTSIDE, "window", "hop"))
