"""qed predict, encode and eval."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from qednet.bounds.binomial import holdout_bound
from qednet.bounds.fingerprint import fingerprint
from qednet.cli import main
from qednet.data.labels import class_indices
from qednet.learn.tally import Tally
from qednet.model import Columns, Direct, Evidence, Expert, Field, Model, Net, Term, Unit
from qednet.model.storage import dumps

# "high" if a is at least 5. The port has a in bits 3..0 and 2 * b + 8 in bits 8..4.
FIELDS = Field(0, 4, 0, 0), Field(1, 5, 1, -8)
NET = Net(2, 2, FIELDS, (Unit((Term(0, 1),), 5),), (Expert((0,), (0, 1)),), Direct())
X = np.array([[1, 0], [5, -4], [99, 99], [4.5, 0.75], [6, 0]])
Y = np.array(["low", "high", "low", "low", "new"])
PREDICTED = ["low", "high", "high", "low", "high"]


def qed(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def save_model(folder, classes=("low", "high"), **evidence):
    model = Model(classes, Columns.numeric(2, ["a", "b"]), NET, Evidence(**evidence))
    (folder / "model.json").write_text(dumps(model), encoding="utf-8")
    return model


def save_rows(folder, suffix=".npz", X=X, y=Y):
    path, frame = folder / f"rows{suffix}", pd.DataFrame({"b": X[:, 1], "a": X[:, 0], "kind": y})
    {
        ".npz": lambda: np.savez(path, X=X, y=y),
        ".npy": lambda: np.save(path, X),
        ".csv": lambda: frame.to_csv(path, index=False),
        ".parquet": lambda: frame.to_parquet(path),
    }[suffix]()
    return path


@pytest.mark.parametrize("suffix", [".npz", ".npy", ".csv", ".parquet"])
def test_each_format_gives_the_same_output(tmp_path, suffix):
    save_model(tmp_path)
    data = save_rows(tmp_path, suffix)
    assert qed("predict", tmp_path, data).stdout.splitlines() == PREDICTED
    assert qed("encode", tmp_path / "model.json", data).stdout == "081\n005\n1ff\n094\n086\n"
    np.save(tmp_path / "y.npy", Y)
    labels = ["--label-file", tmp_path / "y.npy"] * (suffix == ".npy")
    result = json.loads(qed("eval", tmp_path, data, *labels, "--json").stdout)
    assert result == result | {
        "rows": 5,
        "errors": 2,
        "accuracy": 0.6,
        "error": 0.4,
        "unknown": 1,
        "classes": ["low", "high"],
        "confusion": [[2, 1], [0, 1]],
        "recall": [2 / 3, 1.0],
        "precision": [1.0, 0.5],
        "certificate": None,
        "certified_here": False,
        "positive": "high",
        "auc": pytest.approx(5 / 6),
    }


def test_eval_names_a_label_that_is_no_class_once(tmp_path, monkeypatch):
    monkeypatch.setattr("qednet.data.block.Request.block_length", lambda *_: 2)
    save_model(tmp_path)
    data = save_rows(tmp_path, y=np.array(["low", "high", "LOW", "low", "High"]))
    [warning] = qed("eval", tmp_path, data).stderr.splitlines()
    assert "labels that training never saw, such as 'LOW'." in warning
    assert qed("eval", tmp_path, save_rows(tmp_path, y=np.array(PREDICTED))).stderr == ""


def test_many_chunks_give_one_result(tmp_path, monkeypatch):
    monkeypatch.setattr("qednet.data.block.Request.block_length", lambda *_: 2)
    model, data = save_model(tmp_path), save_rows(tmp_path)
    assert qed("predict", tmp_path, data).stdout.splitlines() == PREDICTED
    assert json.loads(qed("predict", tmp_path, data, "--json").stdout) == PREDICTED
    assert json.loads(qed("encode", tmp_path, data, "--json").stdout) == ["081", "005", "1ff", "094", "086"]
    assert json.loads(qed("eval", tmp_path, data, "--json").stdout)["confusion"] == [[2, 1], [0, 1]]
    y = class_indices(model.classes, np.tile(Y, 20_000))
    results = Tally(model).add(np.tile(X, (20_000, 1)), y).results()
    assert (results.confusion, results.unknown) == (((40_000, 20_000), (0, 20_000)), 20_000)


def test_the_test_part_of_an_archive(tmp_path):
    save_model(tmp_path)
    np.savez(tmp_path / "both.npz", X=X, y=Y, X_test=X[1:2], y_test=Y[1:2])
    assert qed("predict", tmp_path, tmp_path / "both.npz").stdout.splitlines() == PREDICTED
    assert qed("predict", tmp_path, tmp_path / "both.npz", "--part", "test").stdout == "high\n"
    assert "0 errors in 1 row." in qed("eval", tmp_path, tmp_path / "both.npz", "--part", "test").stdout


def test_a_label_stays_text_on_one_line(tmp_path):
    classes = ("two\nlines", "[bold]\x1b[2J")
    save_model(tmp_path, classes)
    data = save_rows(tmp_path, X=X[:2], y=np.array(classes))
    assert qed("predict", tmp_path, data).stdout == "two\\nlines\n[bold]\\x1b[2J\n"
    assert json.loads(qed("predict", tmp_path, data, "--json").stdout) == list(classes)
    assert "[bold]\\x1b[2J" in qed("eval", tmp_path, data).stdout


def test_eval_prints_accuracy_rates_and_the_matrix(tmp_path):
    save_model(tmp_path)
    lines = [line.split() for line in qed("eval", tmp_path, save_rows(tmp_path)).stdout.splitlines()]
    assert " ".join(lines[0]) == "Accuracy 60.00%: 2 errors in 5 rows."
    assert ["low", "3", "66.7%", "100.0%"] in lines
    assert ["low", "2", "1"] in lines


def test_only_rows_declared_and_found_unseen_earn_a_certificate(tmp_path):
    trained, fresh = np.random.default_rng(0).normal(5, 3, (2, 500, 2))
    y = (trained[:, 0] >= 5).astype(int)
    save_model(tmp_path, (0, 1), holdout=((40, 5), (5, 50)), fingerprint=fingerprint(trained, y))

    def certificate(rows, *flags):
        result = qed("eval", tmp_path, save_rows(tmp_path, X=rows, y=1 * (rows[:, 0] >= 5)), "--json", *flags)
        found = json.loads(result.stdout)
        return found["certified_here"], found["certificate"]["error_bound"], "training rows" in result.stderr

    assert certificate(fresh) == (False, holdout_bound(10, 100), False)
    assert certificate(fresh, "--unseen", "--delta", "0.01") == (True, holdout_bound(0, 500, 0.01), False)
    assert certificate(trained, "--unseen") == (False, holdout_bound(10, 100), True)


@pytest.mark.parametrize("name", ["predict", "encode", "eval"])
def test_bad_input_gets_a_message(tmp_path, name):
    def message():
        result = qed(name, tmp_path, tmp_path / "rows.npz")
        assert result.exit_code == 1 and result.stdout == ""
        return result.stderr

    assert "cannot read the model" in message()
    save_model(tmp_path)
    assert "rows.npz" in message()
    save_rows(tmp_path, X=np.where(X == 4.5, np.nan, X))
    assert "row 4" in message()
    np.savez(tmp_path / "rows.npz", X=np.ones((5, 7)), y=Y)
    assert "7 columns" in message()
    (tmp_path / "model.json").write_text("{")
    assert "not a usable qednet model" in message()


def test_eval_refuses_labels_that_are_all_strangers(tmp_path):
    save_model(tmp_path)
    assert (
        "none of its labels is a class" in qed("eval", tmp_path, save_rows(tmp_path, y=np.arange(5))).stderr
    )
