"""qed build --reloadable, qed retrain and qednet.retrain."""

import json
import shutil
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import qednet
from qednet.model.storage import read_model
from tests.hdl_tools import assert_passes, qed

KINDS = np.array(["alpha", "beta", "gamma"])
CENTRES = np.array([[90, 150, 120], [140, 150, 90], [140, 100, 150]])
QUICK = "--effort", 0.01, "--jobs", 1


def table(seed, gains=1, pedestal=0, rows=600, kinds=3, shares=None, noise=11):
    rng = np.random.default_rng(seed)
    y = rng.choice(kinds, rows, p=shares)
    values = (CENTRES[y] + rng.normal(0, noise, (rows, 3))) * gains + pedestal
    frame = pd.DataFrame(values.round().clip(0, 255).astype(int), columns=["a", "b", "c"])
    return frame.assign(kind=KINDS[y])


def drifted(seed, **details):
    return table(seed, [0.6, 0.9, 0.7], 20, **details)


def run(*command):
    result = qed(*command, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def saved(frame, name="new.csv"):
    frame.to_csv(name, index=False)
    return name


def contents(folder, part=""):
    paths = (path for path in Path(folder, part).rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in paths}


def error(folder, frame):
    return np.mean(qednet.load(folder).predict(frame) != frame.kind)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    folder = tmp_path_factory.mktemp("retrain")
    flags = "--reloadable", "--input-type", "u8", "--luts", 70, "--holdout", 0, "--name", "net", *QUICK
    assert run("build", saved(table(0), folder / "old.csv"), "-o", folder / "old", *flags)["luts"] <= 70
    return folder / "old"


def test_a_retraining_wins_back_a_drift_on_the_same_rtl(old):
    before = contents(old)
    result = run("retrain", old, saved(drifted(1)[["c", "kind", "a", "b"]]), "-o", "new")
    assert contents(old) == before and contents("new", "rtl") == contents(old, "rtl")
    assert {"net.load.hex", "model.json", "report.html"} <= set(result["files"])
    assert result["old"]["samples"] == result["new"]["samples"] == result["certificate"]["samples"] == 120
    assert result["old"]["error"] > 0.15 > result["certificate"]["error_bound"] > result["new"]["error"]
    assert error("new", drifted(2)) < error(old, table(2)) + 0.03


def test_an_export_back_into_its_folder_keeps_the_hashes_of_both_models(old):
    run("retrain", old, saved(drifted(1)), "-o", "new")
    before = read_model("new")
    assert qed("export", "new", "-o", "copy").exit_code == qed("export", "copy", "-o", "new").exit_code == 0
    assert read_model("copy").lacks_hashes and read_model("new") == before


@pytest.mark.slow
def test_a_retrained_folder_simulates_and_is_retrained_with_its_edits(old):
    shutil.copytree(old, "edited")
    with Path("edited/rtl/net.v").open("ab") as file:
        file.write(b"// signed off\r\n")
    run("retrain", "edited", saved(drifted(1)), "-o", "second")
    louder = {"gains": [1.3, 1.2, 1.1], "pedestal": -30, "shares": [0.7, 0.2, 0.1]}
    printed = qed("retrain", "second", saved(table(3, **louder)), "-o", "third").stdout
    assert "\nOld " in printed and "\nNew " in printed
    assert contents("third", "rtl") == contents("edited", "rtl")
    assert read_model("third").first == read_model(old) and error("third", table(4, **louder)) < 0.04
    assert_passes(Path("third"))


def test_rows_that_chose_the_wiring_are_never_held_out(old):
    # The labels of the new rows are noise, so an old row among the held-out ones would flatter the model.
    noise = table(5, rows=200).assign(kind=np.random.default_rng(0).permutation(table(5, rows=200).kind))
    result = run("retrain", old, saved(pd.concat([table(0), noise])), "-o", "new")
    assert 90 <= result["certificate"]["samples"] <= 100 and result["old"]["error"] > 0.5


@pytest.mark.slow
def test_rows_that_chose_the_wiring_earn_no_certificate_later(old):
    run("retrain", old, saved(drifted(1)), "-o", "new")
    assert not run("eval", "new", saved(table(0), "first.csv"), "--unseen")["certified_here"]
    assert (
        run("retrain", "new", "new.csv", "--test", "first.csv", "-o", "next")["certificate"]["kind"]
        == "occam"
    )
    mixed = saved(pd.concat([table(0)[:30], drifted(6, rows=100)]), "mixed.csv")
    assert (
        98 <= run("retrain", "new", "new.csv", "--test", mixed, "-o", "next")["certificate"]["samples"] <= 100
    )


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (drifted(1).replace("beta", "delta"), "the earlier design lacks 'delta'"),
        (drifted(1, kinds=2), "the earlier design has 'gamma'"),
        (drifted(1).assign(d=3), "has no input for 'd'"),
        (drifted(1).drop(columns="a"), "it lacks 'a'"),
    ],
)
def test_what_the_wiring_lacks_is_an_error(old, frame, cause):
    result = qed("retrain", old, saved(frame), "-o", "new")
    assert result.exit_code == 1 and cause in result.stderr and not Path("new").exists()
    with pytest.raises(qednet.QedError, match=cause):
        qednet.retrain(old, frame.drop(columns="kind"), frame.kind, output="new")


def test_the_old_folder_must_be_reloadable_and_is_not_written(old):
    Path("link").symlink_to(old)
    assert "holds the old design" in qed("retrain", old, saved(drifted(1)), "-o", "link").stderr
    run("build", "new.csv", "-m", 2, "--no-refine", "-o", "fixed")
    assert "is not reloadable" in qed("retrain", "fixed", "new.csv", "-o", "new").stderr
    assert "the loader alone takes" in qed("build", "new.csv", "--reloadable", "--luts", 20).stderr
    assert "needs an FPGA" in qed("build", "new.csv", "--reloadable", "--target", "threshold").stderr


@pytest.mark.slow
def test_from_python_without_types_and_with_a_rate_to_keep():
    first, new, test = (
        table(0, rows=3000, kinds=2, noise=22),
        *(drifted(s, rows=3000, kinds=2, noise=22) for s in (1, 2)),
    )
    classifier = qednet.QEDClassifier(
        reloadable=True, luts=90, effort=0.01, max_fpr=0.03, positive="alpha", random_state=0
    )
    design = classifier.fit(first[["a", "b", "c"]], first.kind).export("old")
    with pytest.warns(UserWarning, match="on trust"):
        result = qednet.retrain(design.folder, new[["a", "b", "c"]], new.kind, output="new")
    said = result.model.predict(test) == "alpha"
    assert said[test.kind == "beta"].mean() < 0.045 and said[test.kind == "alpha"].mean() > 0.6
    assert np.mean(classifier.predict(test[test.kind == "beta"][["a", "b", "c"]]) == "alpha") > 0.06
    assert result.certificate.on_trust
    assert read_model("new").net.fields == read_model("old").net.fields
    assert contents("new", "rtl") == contents("old", "rtl")


@pytest.mark.slow
def test_a_stream_follows_its_gain_and_pedestal():
    def recordings(seed, gain=1.0, pedestal=0):
        loud = np.arange(90) % 3
        noise = np.random.default_rng(seed).normal(0, 6 * 1.8 ** loud[:, None, None], (90, 1, 256))
        return (noise * gain + pedestal).round().clip(-128, 127), loud

    listener = qednet.QEDClassifier(
        window=64, input_type="s8", luts=160, effort=0.02, reloadable=True, random_state=0
    )
    listener.fit(*recordings(0)).save("model.json")
    run("export", "model.json", "-o", "old")
    result = qednet.retrain("old", *recordings(1, 0.6, 15), output="new")
    assert result.design.luts <= 160 and result.old_error > 0.3 and result.new_error < 0.08
    assert contents("new", "rtl") == contents("old", "rtl")


@pytest.mark.slow
@pytest.mark.parametrize("types", [("--input-type", "u8"), ()], ids=["samples", "codes"])
def test_a_number_follows_the_drift(types):
    def measured(seed, gains=1, pedestal=0):
        values = np.random.default_rng(seed).uniform(30, 220, (1500, 2))
        frame = pd.DataFrame((values * gains + pedestal).round().astype(int), columns=["a", "b"])
        return frame.assign(level=(values[:, 0] / 2 + 30 * np.sin(values[:, 1] / 30) + 40).round())

    flags = "--output-type", "u8", "--reloadable", "--luts", 110, *types, *QUICK
    first = run("build", saved(measured(0), "old.csv"), "-o", "old", *flags)
    result = run("retrain", "old", saved(measured(1, [0.65, 0.85], 18)), "-o", "new")
    assert first["luts"] <= 110 and first["rmse"] < 5 and contents("new", "rtl") == contents("old", "rtl")
    assert result["old"]["error"] > 10 and result["new"]["error"] < first["rmse"] + 1.5
    assert_passes(Path("new"))


@pytest.mark.slow
def test_a_detector_moves_its_range_check_and_sets_its_threshold_on_new_rows():
    first = table(0, rows=2000, kinds=1)[["a", "b", "c"]]
    new, test = (table(seed, [0.6, 0.9, 0.7], -10, 2000, 1)[["a", "b", "c"]] for seed in (1, 2))
    flags = (
        "--anomaly",
        "--reloadable",
        "--input-type",
        "u8",
        "--luts",
        120,
        "--max-fpr",
        0.02,
        "--holdout",
        0,
    )
    assert run("build", saved(first, "old.csv"), "-o", "old", *flags, *QUICK)["luts"] <= 120
    result = run("retrain", "old", saved(new), "-o", "new")
    detector = qednet.load("new")
    assert result["old"]["error"] > 0.9 and detector.predict(test).mean() < 0.03
    assert (
        detector.predict(test.assign(a=160)).all()
        and detector.predict(test + np.array([25, -35, 0])).mean() > 0.7
    )
    assert result["certificate"]["fpr_bound"] == 0.02 and contents("new", "rtl") == contents("old", "rtl")
    assert_passes(Path("new"))
    assert qednet.retrain("old", first, output="same", holdout=0).certificate.withheld


@pytest.mark.slow
def test_a_streams_detector_follows_its_gain():
    def noise(seed, deviation, pedestal=0):
        return np.random.default_rng(seed).normal(pedestal, deviation, (120, 1, 256)).round().clip(-512, 511)

    detector = qednet.QEDDetector(
        window=64, input_type="s10", luts=220, effort=0.01, reloadable=True, random_state=0
    )
    with warnings.catch_warnings(action="ignore"):  # too few recordings to certify
        detector.fit(noise(0, 20)).export("old")
        result = qednet.retrain("old", noise(1, 45, 60), output="new")
    assert (
        result.old_error > 0.9
        and result.new_error < 0.15
        and contents("new", "rtl") == contents("old", "rtl")
    )
    assert result.model.stream().feed(noise(2, 150, 60)[0]).all()


@pytest.mark.slow
def test_a_streams_number_follows_its_gain():
    def recordings(seed, gain=1.0, pedestal=0):
        rng = np.random.default_rng(seed)
        level = rng.uniform(10, 60, 200)
        return (rng.normal(0, level[:, None, None], (200, 1, 128)) * gain + pedestal).round().clip(
            -512, 511
        ), level

    meter = qednet.QEDRegressor(
        output_type="u6", window=64, input_type="s10", luts=220, effort=0.01, reloadable=True, random_state=0
    )
    meter.fit(*recordings(0)).export("old")
    result = qednet.retrain("old", *recordings(1, 0.6, 25), output="new")
    assert result.new_error < min(8, result.old_error) and result.design.luts <= 220
    assert contents("new", "rtl") == contents("old", "rtl")
