"""--anomaly, from a file to a proof."""

import json

import numpy as np
import pandas as pd
import pytest

import qednet
from qednet.model.storage import read_model
from tests.hdl_tools import need, qed

QUICK = "--anomaly", "--luts", 48, "--effort", 0.02
STREAM = "--anomaly", "--window", 32, "--input-type", "s12", "--luts", 200, "--effort", 0.02


def table(count, seed, faulty=0):
    """A faulty row has usual values that do not go together."""
    rng = np.random.default_rng(seed)
    is_faulty = rng.permutation(count) < faulty
    speed = np.where(is_faulty, rng.choice([-1.3, 1.3], count), rng.normal(size=count))
    load = np.where(is_faulty, -speed, speed) + 0.2 * rng.normal(size=count)
    columns = {"speed": 500 + 50 * speed, "load": 300 + 50 * load, "mode": 5}
    return pd.DataFrame(columns).round().astype(int).assign(state=np.where(is_faulty, "bad", "ok"))


def printed(*arguments):
    result = qed(*arguments, "--json")
    assert result.exit_code == 0 and "Warning" not in result.stderr, result.output
    return json.loads(result.stdout)


def refusal(*arguments):
    result = qed(*arguments)
    assert result.exit_code == 1, result.output
    return result.stderr


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("anomaly")
    mixed = table(900, 0, faulty=100)
    mixed.to_csv(folder / "mixed.csv", index=False)
    mixed[mixed.state == "ok"].drop(columns="state").to_csv(folder / "normal.csv", index=False)
    table(600, 1, faulty=100).to_csv(folder / "test.csv", index=False)
    flags = *QUICK, "--input-type", "auto", "--max-fpr", 0.05
    return (
        folder,
        flags,
        printed("build", folder / "mixed.csv", *flags, "--background", "ok", "-o", folder / "out"),
    )


def test_it_finds_rows_that_break_a_correlation(built):
    _, _, facts = built
    certificate, point = facts["certificate"], facts["operating_point"]
    assert facts["auc"] > 0.95 and point["recall"] > 5 * point["fpr"] and facts["luts"] <= 48
    assert (certificate["kind"], certificate["fpr_bound"]) == ("threshold", 0.05)
    assert list(map(sum, facts["holdout"]["confusion"])) == [160, 100]
    assert [limits["name"] for limits in facts["anomaly"]["ranges"]] == ["speed", "load", "mode"]


def test_the_anomalies_in_a_file_leave_no_trace_in_the_net(built):
    folder, flags, _ = built
    facts = printed("build", folder / "normal.csv", *flags, "-o", folder / "plain")
    assert read_model(folder / "plain").net == read_model(folder / "out").net
    assert facts["auc"] is None and facts["thresholds"][0]["fpr_bound"] is not None
    assert "Thresholds" in (folder / "plain/report.html").read_text()
    assert "Name the normal one with --background" in refusal("eval", folder / "plain", folder / "test.csv")
    assert printed("eval", folder / "plain", folder / "test.csv", "--background", "ok")["auc"] > 0.95
    assert printed("eval", folder / "plain", folder / "normal.csv")["confusion"][1] == [0, 0]


def test_nor_in_its_fills_and_categories(tmp_path):
    rows = table(300, 0, faulty=100).astype({"load": float})
    rows.insert(0, "shift", np.where(rows.state == "bad", "night", "day"))
    rows.loc[rows.state == "bad", "speed"] = 9_000
    rows.to_csv(tmp_path / "rows.csv", index=False)
    flags = *QUICK, "--background", "ok", "--fill-missing", "mean", "--independent", "-o", tmp_path / "out"
    qed("build", tmp_path / "rows.csv", *flags)
    shift, speed, *_ = read_model(tmp_path / "out").columns.inputs
    assert shift.category == "day" and 480 < speed.fill < 520


def test_far_values_are_anomalies_under_automatic_types(built):
    detector, usual = qednet.load(built[0] / "out"), np.array([500.0, 300, 5])
    rows = np.vstack([usual + sign * 1e9 * np.eye(3) for sign in (1, -1)])
    assert detector.predict(rows).all() and not detector.predict(usual[None]).any()


def test_predict_prints_y_or_the_margin(built):
    model, data = built[0] / "out", built[0] / "test.csv"
    margins = np.array(qed("predict", model, data, "--scores").stdout.split(), int)
    assert qed("predict", model, data).stdout.split() == [str(int(margin > 0)) for margin in margins]
    assert printed("predict", model, data, "--scores") == margins.tolist() and len(set(margins)) > 8


def test_eval_certifies_new_rows_and_notices_a_drift(built):
    folder = built[0]
    certificate = printed("eval", folder / "out", folder / "test.csv", "--unseen")["certificate"]
    assert (certificate["kind"], certificate["samples"]) == ("holdout", 500)
    table(300, 2).eval("load = load + 40").to_csv(folder / "drifted.csv", index=False)
    assert "where the build allowed 5.0%" in qed("eval", folder / "out", folder / "drifted.csv").stdout


def test_the_report_and_inspect(built):
    page = (built[0] / "out/report.html").read_text()
    assert all(words in page for words in ("that set the threshold", "Range check", "ROC and thresholds"))
    assert "An anomaly if" in qed("inspect", built[0] / "out").stdout


@pytest.mark.parametrize(
    "flags",
    [
        "--output-type u8",
        "--class-weight balanced",
        "--positive bad",
        "-m 3",
        "--max-inputs 2",
        "--luts auto",
        "--reloadable",
    ],
)
def test_what_makes_no_sense_is_refused_by_name(built, flags):
    message = refusal("build", built[0] / "normal.csv", "--anomaly", *flags.split())
    assert flags.split()[0] in message and "--anomaly" in message


def test_bad_input_gets_its_cause(built, tmp_path):
    folder, out = built[0], ("-o", tmp_path / "out")
    assert "takes 5,990 normal rows" in refusal(
        "build", folder / "normal.csv", "--anomaly", "--max-fpr", 0.001, *out
    )
    assert "Raise --luts by at least" in refusal(
        "build", folder / "normal.csv", "--anomaly", "--luts", 3, *out
    )
    assert "names 'fine'" in refusal("build", folder / "mixed.csv", *QUICK, "--background", "fine", *out)
    assert "needs --anomaly" in refusal("build", folder / "mixed.csv", "--background", "ok", *out)
    table(50, 0, faulty=5).rename(columns={"state": "label"}).to_csv(tmp_path / "named.csv", index=False)
    assert "Name the normal one" in refusal("build", tmp_path / "named.csv", *QUICK, *out)
    assert "does not cover" in refusal("bounds", "model", folder / "out")


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags",
    [
        "--threshold-port --interface axil",
        "--language vhdl --pipeline 2",
        "--target threshold",
    ],
)
def test_an_export_simulates_and_is_proved(built, flags, tmp_path):
    need("iverilog", "ghdl", "yosys")
    assert qed("export", built[0] / "out", "-o", tmp_path, *flags.split()).exit_code == 0
    assert "PASS" in qed("sim", tmp_path).stdout and "PROVED" in qed("prove", tmp_path).stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "most"),
    [
        ("", 300),
        ("--target threshold --gates 60", 60),
        ("--target ice40 --luts 80 --input-type u10 --pipeline 2 --max-fpr 0.2", 80),
    ],
)
def test_other_budgets_are_kept(built, flags, most, tmp_path):
    arrays = {
        "X": table(400, 0).to_numpy()[:, :3].astype(int),
        "X_test": table(99, 1).to_numpy()[:, :3].astype(int),
    }
    np.savez(tmp_path / "rows.npz", **arrays)
    facts = printed(
        "build", tmp_path / "rows.npz", "--anomaly", "--effort", 0.02, *flags.split(), "-o", tmp_path / "out"
    )
    assert sum(facts["area"]["by_layer"].values()) <= most and facts["holdout"]["samples"] == 99


@pytest.mark.slow
def test_groups_set_the_threshold_whole(tmp_path):
    table(2_000, 0).drop(columns="state").assign(pump=np.arange(2_000) // 10).to_csv(
        tmp_path / "a.csv", index=False
    )
    flags = "--group", "pump", "--max-fpr", 0.1, "--holdout", 0, "-o", tmp_path / "out"
    certificate = printed("build", tmp_path / "a.csv", *QUICK, *flags)["certificate"]
    assert (
        certificate["samples"] == 10 * certificate["groups"] and "for a new group" in certificate["sentence"]
    )


@pytest.mark.slow
def test_a_sweep_ranks_designs_without_anomalies(built, tmp_path):
    flags = "--anomaly", "--background", "ok", "--luts", "24,64", "--effort", 0.02, "-j", 1, "-o", tmp_path
    small, large = printed("sweep", built[0] / "mixed.csv", *flags)["designs"]
    assert large["validation_auc"] > 0.9 and large["test_auc"] > 0.9 and small["fpr_bound"] == 0.05
    assert "made-up anomalies" in qed("sweep", built[0] / "mixed.csv", *flags).stdout


def hum(count, length, rng, pitch=0.4):
    """Recordings (count, 1, length)."""
    phases = pitch * np.arange(length) + rng.uniform(0, 7, (count, 1, 1))
    return np.rint(200 * np.sin(phases) + rng.normal(0, 20, (count, 1, length))).astype(np.int16)


@pytest.mark.slow
def test_a_stream_is_certified_by_recording_and_proved(tmp_path):
    need("iverilog", "yosys")
    rng = np.random.default_rng(0)
    X, y = np.vstack([hum(200, 128, rng), hum(30, 128, rng, pitch=0.9)]), np.repeat(["ok", "fast"], [200, 30])
    np.savez(tmp_path / "hum.npz", X=X, y=y)
    out, flags = tmp_path / "out", (*STREAM, "--hop", 16, "--background", "ok")
    facts = printed("build", tmp_path / "hum.npz", *flags, "--max-fpr", 0.1, "-o", out)
    assert facts["auc"] > 0.95 and facts["luts"] <= 200
    assert (facts["certificate"]["unit"], facts["certificate"]["fpr_bound"]) == ("recording", 0.1)
    assert "PASS" in qed("sim", out).stdout and "PROVED" in qed("prove", out).stdout
    assert printed("eval", out, tmp_path / "hum.npz")["auc"] > 0.95
    assert len(printed("predict", out, tmp_path / "hum.npz", "--scores", "--positions")) == 230 * 7
    assert "normal recordings" in refusal("build", tmp_path / "hum.npz", *flags, "--max-fpr", 0.01, "-o", out)
    # One wild sample makes an anomaly of both windows that hold it.
    for place, value in ((0, 2047), (40, -2048), (47, 30_000), (48, -30_000), (127, 1_000)):
        struck = hum(1, 128, rng)[0]
        struck[0, place] = value
        lasts = np.arange(31, 128, 16)
        assert qednet.load(out).stream().feed(struck)[(lasts >= place) & (lasts < place + 32)].all()


@pytest.mark.slow
def test_one_recording_gives_a_detector_but_no_guarantee(tmp_path):
    np.savetxt(
        tmp_path / "hum.csv", hum(1, 30_000, np.random.default_rng(0))[0].T, "%d", header="level", comments=""
    )
    result = qed("build", tmp_path / "hum.csv", *STREAM, "-o", tmp_path / "out", "--json")
    facts = json.loads(result.stdout)
    assert "with no guarantee" in result.stderr and facts["certificate"]["fpr_bound"] is None
    assert facts["operating_point"]["fpr"] < 0.05
    assert "--ordered" in refusal(
        "build", tmp_path / "hum.csv", *STREAM, "--max-fpr", 0.05, "-o", tmp_path / "out"
    )
