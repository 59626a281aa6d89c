"""The commands on a label that is a number."""

import csv
import json
import re
from fractions import Fraction

import numpy as np
import pytest

import qednet
from qednet.model import Columns, Field, Model, Net, SampleType, Term, WeightedSum, oracle
from qednet.model.storage import dumps, read_model
from tests.hdl_tools import need, qed

FLAGS = ("--input-type", "u8", "--output-type", "s12.2", "--luts", 40, "--effort", 0.02)
OF_CLASSES = re.compile(r"accuracy|\bclass(es)?\b(?!=)|recall|confusion", re.I)


def table(path, count=1500, seed=0, shift=0, **more):
    rng = np.random.default_rng(seed)
    rows = rng.integers(0, 256, (count, 3))
    y = (rows @ [1, -0.5, 0.25] + rng.standard_t(3, count) + shift).round(3)
    head = ",".join(["a", "b", "c", *more, "heat"])
    np.savetxt(path, np.column_stack([rows, *more.values(), y]), "%.10g", ",", header=head, comments="")
    return path, rows, y


def run(*arguments):
    result = qed(*arguments)
    assert result.exit_code == 0, result.output
    return result


def facts(*arguments):
    return json.loads(run(*arguments, "--json").stdout)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("numbers")
    (train, *_), (test, rows, y) = table(folder / "heat.csv"), table(folder / "new.csv", 600, 1)
    result = run("build", train, "--test", test, "-o", folder / "out", *FLAGS)
    assert "Warning" not in result.stderr
    return folder, result.stdout, rows, y


def test_the_figures_are_those_of_what_predict_prints(built):
    folder, summary, rows, y = built
    answers = np.array(run("predict", folder / "out", folder / "new.csv").stdout.split(), float)
    assert np.array_equal(answers, oracle.predict(read_model(folder / "out").net, rows) / 4)
    assert np.array_equal(answers, qednet.load(folder / "out").predict(rows))
    assert facts("predict", folder / "out", folder / "new.csv") == answers.tolist()
    errors = answers - y
    for found in (facts("inspect", folder / "out"), facts("eval", folder / "out", folder / "new.csv")):
        expected = np.mean(errors**2) ** 0.5, abs(errors).mean(), errors.mean()
        assert (found["rmse"], found["mae"], found["bias"]) == pytest.approx(expected)
        assert 0.96 < np.mean(abs(errors) <= found["certificate"]["error_within"]) < 0.98
        assert not {"accuracy", "error"} & set(found)
    assert found["rmse"] < y.std() / 5
    assert re.search(r"RMSE [\d.]+ on 600 held-out rows", summary)
    assert re.search(r"Certificate: error within [\d.]+ on at least 95% of new rows", summary)


def test_nothing_that_is_shown_speaks_of_classes(built):
    folder, summary, *_ = built
    page = (folder / "out/report.html").read_text()
    shown = (
        summary,
        run("inspect", folder / "out").stdout,
        run("eval", folder / "out", folder / "new.csv").stdout,
    )
    for text in (*shown, page.partition("</style>")[2]):
        assert "resolution" in text and not OF_CLASSES.findall(text)
    assert page.count('<svg class="plot"') == 3 and "nan" not in page
    assert "RMSE" in qednet.load(folder / "out")._repr_html_()


def test_predict_prints_every_digit(tmp_path):
    rule = WeightedSum(SampleType(32, True, 40), (), (Term(0, 8_388_607),), -(2**30))
    net = Net(0, 1, (Field(0, 8, 0, 0),), (), (), rule)
    (tmp_path / "model.json").write_text(dumps(Model((), Columns.numeric(1), net)))
    np.save(tmp_path / "rows.npy", rows := np.array([[0], [1], [200]]))
    printed = run("predict", tmp_path / "model.json", tmp_path / "rows.npy").stdout.split()
    assert [Fraction(text) * 2**40 for text in printed] == oracle.predict(net, rows).tolist()


def test_only_unseen_independent_rows_earn_a_certificate(built, tmp_path):
    folder, out = built[0], built[0] / "out"
    (tmp_path / "copy.json").write_text(dumps(read_model(out).without_hashes()))
    assert facts("eval", out, folder / "new.csv", "--unseen")["certified_here"]
    for model in (out, tmp_path / "copy.json"):
        assert not facts("eval", model, folder / "heat.csv", "--unseen")["certified_here"]
    other = table(tmp_path / "other.csv", seed=2)[0]
    assert facts("eval", tmp_path / "copy.json", other, "--unseen")["certified_here"]
    ordered = facts("eval", out, other, "--unseen", "--ordered")["certificate"]
    assert ordered["error_within"] is None and "time order" in ordered["withheld"]
    drifting = table(tmp_path / "drift.csv", seed=2, shift=300 * np.sin(np.arange(1500) / 40))[0]
    assert "neighbouring rows" in facts("eval", out, drifting, "--unseen")["certificate"]["withheld"]


def test_rows_from_another_source_contradict_the_certificate(built, tmp_path):
    for shift in (0, 200):
        path = table(tmp_path / "rows.csv", seed=3, shift=shift)[0]
        assert facts("eval", built[0] / "out", path)["contradicts_certificate"] == bool(shift)


def test_what_is_for_classes_is_refused_by_name(built):
    out, data = built[0] / "out", built[0] / "heat.csv"
    for name, arguments in {
        "--positive": ("eval", out, data, "--positive", 1),
        "--mismatch": ("eval", out, data, "--mismatch", 0.05),
        "qed bounds model": ("bounds", "model", out),
        "--output-type": ("compare", data, "--output-type", "u8"),
        "--max-fpr": ("build", data, *FLAGS, "--max-fpr", 0.1),
        "--threshold-port": ("build", data, *FLAGS, "--threshold-port"),
        "--output-type takes auto": ("build", data, "--output-type", "float"),
    }.items():
        result = qed(*arguments)
        assert result.exit_code == 1 and name in result.stderr and "Training" not in result.stderr
    with pytest.raises(qednet.QedError, match="no probabilities"):
        qednet.load(out).predict_proba(built[2])


@pytest.mark.slow
def test_groups_are_held_out_whole_and_cross_validated(tmp_path):
    runs = np.arange(1500) // 15
    offsets, weights = np.random.default_rng(0).normal(0, 20, 100), 1 + runs % 2
    path = table(tmp_path / "heat.csv", shift=offsets[runs], run=runs, w=weights)[0]
    sampling = "--group", "run", "--sample-weight", "w", "--folds", 2
    found = facts("build", path, "-o", tmp_path / "out", *FLAGS, *sampling)
    certificate, estimate = found["certificate"], found["cross_validation"]
    assert (found["groups"], found["weighted"], certificate["share"]) == (20, True, 0.8)
    assert "a new group's rows, by weight" in certificate["sentence"]
    assert estimate["groups"] == 100 and 15 < estimate["error"] < 35 < estimate["worst"]


@pytest.mark.slow
def test_with_no_rows_held_out_there_is_no_guarantee(built, tmp_path):
    found = facts("build", built[0] / "heat.csv", "-o", tmp_path / "out", *FLAGS, "--holdout", 0)
    assert found["measured_on"] == "training" and found["certificate"]["withheld"] == "no row was held out"


@pytest.mark.slow
def test_a_sweep_ranks_designs_by_their_rmse(built, tmp_path):
    flags = *FLAGS[:4], "--luts", "12,60", "--effort", 0.02, "-j", 1
    assert "Error within" in run("sweep", built[0] / "heat.csv", "-o", tmp_path, *flags).stdout
    small, large = csv.DictReader((tmp_path / "front.csv").read_text().splitlines())
    assert float(small["validation_rmse"]) > float(large["validation_rmse"]) and large["on_front"] == "True"
    assert (
        float(large["error_within"])
        >= facts("inspect", tmp_path / f"{large['name']}.json")["certificate"]["error_within"]
    )


@pytest.mark.slow
def test_an_export_simulates_and_proves(built, tmp_path):
    need("iverilog", "yosys")
    folder, new = built[0], built[0] / "new.csv"
    run("export", folder / "out", "-o", tmp_path, "--data", new)
    assert json.loads((tmp_path / "manifest.json").read_text())["output_type"] == "s12.2"
    assert "PASS" in run("sim", tmp_path, "--data", new).stdout
    assert "PROVED" in run("prove", tmp_path).stdout
    assert len(run("encode", tmp_path, new).stdout.split()) == 600


def hum(count, seed, length=256):
    """Recordings of noise, and the loudness of each."""
    rng = np.random.default_rng(seed)
    loudness = rng.uniform(5, 40, count).round(1)
    return (rng.normal(size=(count, 1, length)) * loudness[:, None, None]).round().clip(-128, 127), loudness


@pytest.mark.slow
def test_a_stream_gives_a_number_for_each_window_and_is_certified_by_recordings(tmp_path):
    (X, y), (new, truth), out = hum(100, 0), hum(40, 1), tmp_path / "out"
    np.savez(tmp_path / "hum.npz", X=X, y=y)
    np.savez(tmp_path / "new.npz", X=new, y=truth)
    flags = "--window", 64, "--input-type", "s8", "--output-type", "u8.2", "--luts", 100, "--effort", 0.02
    summary = run("build", tmp_path / "hum.npz", "-o", out, *flags).stdout
    assert "80% of a new recording's windows, on average, with 95% confidence, from 20 held-out" in summary
    page = (out / "report.html").read_text().partition("</style>")[2]
    assert "Answers in time" in page and not OF_CLASSES.findall(summary + page)

    answers = np.array(run("predict", out, tmp_path / "new.npz").stdout.split(), float).reshape(40, 4)
    found = facts("eval", out, tmp_path / "new.npz", "--unseen")
    assert found["rmse"] == pytest.approx(np.mean((answers - truth[:, None]) ** 2) ** 0.5)
    assert found["rmse"] < truth.std() / 2 and found["certified_here"] and found["groups"] == 40
    assert not facts("eval", out, tmp_path / "hum.npz", "--unseen")["certified_here"]
    model = qednet.load(out)
    assert np.array_equal(model.predict(new), answers.mean(axis=1))
    assert np.array_equal(model.stream().feed(new[0]), answers[0])


@pytest.mark.slow
def test_a_regressor_learns_from_recordings_with_a_label_at_some_samples():
    X, y = hum(60, 0)
    labels = np.where(np.arange(256) % 64 == 63, y[:, None], np.nan)
    regressor = qednet.QEDRegressor(window=64, input_type="s8", luts=100, effort=0.02, random_state=0)
    assert 0.7 < regressor.fit(X, labels).score(X, labels) < regressor.score(X, y)
