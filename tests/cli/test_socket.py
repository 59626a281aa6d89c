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


@pytest.mark.slow
def test_rows_that_chose_the_codes_earn_no_certificate():
    # Of many columns of noise, some look telling on the rows that picked them.
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.integers(2, size=(200, 300))).add_prefix("f").assign(y=rng.integers(2, size=200))

    def held_out(folder, *flags):
        result = build(noise, folder, "-m", 1, "--no-refine", "--json", *flags)
        assert result.exit_code == 0, result.output
        certificate = json.loads(result.stdout)["certificate"]
        return certificate["samples"] * (certificate["kind"] == "holdout")

    assert held_out("old", "--max-inputs", 20) == held_out("same", "--socket", "old") == 40
    # Only the 40 that the old model never saw can be held out, and half of them are learned from.
    assert held_out("other", "--socket", "old", "--seed", 1) == 20
    assert held_out("all", "--holdout", 0) == held_out("none", "--socket", "all") == 0


def test_groups_that_chose_the_codes_are_not_cross_validated():
    def is_cross_validated(folder, first_group, seed, *flags):
        frame = table(seed).assign(site=first_group + np.arange(300) % 10)
        assert build(frame, folder, "-m", 1, "--group", "site", "--folds", 2, *flags).exit_code == 0
        return bool(qednet.load(folder).model.evidence.cross_validation)

    assert is_cross_validated("old", 0, 0) and is_cross_validated("apart", 10, 1, "--socket", "old")
    assert not is_cross_validated("again", 0, 0, "--socket", "old")
