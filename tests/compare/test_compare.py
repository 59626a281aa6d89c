"""`qed compare`, as a user runs it."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.stats import beta
from sklearn.datasets import load_iris
from sklearn.model_selection import train_test_split

from qednet.baselines import MLP, SLP
from qednet.cli import main
from qednet.cli.compare import _cells
from qednet.flow.compare import entrants
from qednet.flow.compare.trial import Result
from qednet.learn.settings import Settings

X, X_TEST, Y, Y_TEST = train_test_split(*load_iris(return_X_y=True), test_size=50, random_state=0)


def qed(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def compared(*arguments):
    run = qed("compare", *arguments, "--json")
    assert run.exit_code == 0, run.stderr
    return {row["key"]: row for row in json.loads(run.stdout)}


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("iris.npz", X=X, y=Y, X_test=X_TEST, y_test=Y_TEST)
    return "iris.npz"


@pytest.mark.slow
def test_every_model_is_measured(data):
    rows = compared(data, "--luts", 40, "--effort", 0.02)
    assert len(rows) == 14 and [row["failure"] for row in rows.values()] == [None] * 14
    for row in rows.values():
        errors = round(50 * row["error"])
        assert row["accuracy"] == pytest.approx(1 - errors / 50) and row["accuracy"] > 0.8
        low = beta.ppf(0.025, errors, 51 - errors) if errors else 0
        assert row["error_interval"] == pytest.approx([low, beta.ppf(0.975, errors + 1, 50 - errors)])
        assert min(row["parameter_bits"], row["fit_seconds"], row["predict_seconds"]) > 0
    assert [key for key, row in rows.items() if row["luts"]] == ["plain", "refined", "budget", "quantized"]
    assert rows["budget"]["luts"] <= 40 and rows["budget"]["name"] == "QED, 40 LUTs"
    assert rows["mlp"]["accuracy"] == MLP(random_state=0).fit(X, Y).score(X_TEST, Y_TEST)
    assert rows["slp"]["parameter_bits"] == 32 * 3 * 5
    assert rows["multinomial"]["parameter_bits"] - rows["vote"]["parameter_bits"] == 27 * 2


def test_the_qed_row_is_the_net_that_build_makes_from_the_same_table(data):
    with open("iris.csv", "w") as table:
        table.writelines(",".join(map(str, row)) + f",kind{label}\n" for row, label in zip(X, Y, strict=True))
    flags = ["iris.csv", "-m", 3, "-k", 3, "--seed", 4, "--holdout", 0.4]
    built = json.loads(qed("build", *flags, "--json").stdout)
    row = compared(*flags, "--only", "refined")["refined"]
    assert (row["test_rows"], row["error"]) == (40, built["error"])


def test_an_interval_is_rounded_outward():
    result = Result("slp", "SLP", 9, 9, 0.7, 0.3, (0.12348, 0.45671), None, 1, 1, 1.0, 1.0)
    assert "12.34-45.68%" in _cells(result)


def test_one_failing_model_does_not_lose_the_table(data, monkeypatch):
    def fail(*_):
        raise MemoryError("no room [bold]here")

    monkeypatch.setattr(MLP, "fit", fail)
    run = qed("compare", data, "--only", "MLP, lvq", "--only", "slp")
    table = [line.split() for line in run.stdout.splitlines()]
    assert run.exit_code == 0 and "2/3 MLP" in run.stderr
    assert [row[0] for row in table[3:6]] == ["SLP", "MLP", "LVQ"] and table[4][1] == "failed"
    assert table[3][1] == f"{1 - SLP().fit(X, Y).score(X_TEST, Y_TEST):.2%}"
    assert "MLP failed: MemoryError: no room [bold]here" in run.stdout
    assert compared(data, "--only", "mlp,slp", "--learning-curve")["mlp"]["accuracy"] is None
    assert qed("compare", data, "--only", "mlp").exit_code == 1


def test_a_class_seen_only_in_the_test_rows_counts_as_errors(data):
    np.savez(data, X=X[Y != 1], y=Y[Y != 1], X_test=X_TEST, y_test=Y_TEST)
    for row in compared(data, "--only", "plain,quantized,slp").values():
        assert row["error"] == np.mean(Y_TEST == 1)


@pytest.mark.slow
def test_learning_curve(data, tmp_path):
    rows = compared(data, "--only", "refined,slp", "--learning-curve", "plots/curve.svg")
    for row in rows.values():
        sizes = [point["training_rows"] for point in row["learning_curve"]]
        assert sizes == [25, 33, 44, 57, 76, 100] and row["learning_curve"][-1]["error"] == row["error"]
    for point in rows["refined"]["learning_curve"]:
        assert point["error"] < point["holdout_bound"] < point["occam_bound"] <= point["vc_epsilon"] == 1
    picture = (tmp_path / "plots/curve.svg").read_text()
    assert "Occam bound (guarantee)" in picture and "union precision (planning figure)" in picture


def test_training_rows_passed_as_test_rows_get_a_warning_and_no_held_out_bound(data, tmp_path):
    np.savez(data, X=X, y=Y, X_test=X, y_test=Y)
    run = qed("compare", data, "--only", "plain", "--json", "--learning-curve")
    assert "include the model's training rows" in run.stderr
    assert {point["holdout_bound"] for point in json.loads(run.stdout)[0]["learning_curve"]} == {None}
    assert json.loads(run.stdout)[0]["error_interval"] is None
    assert (tmp_path / "learning-curve.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_copied_rows_get_no_bound_on_a_learning_curve(tmp_path):
    rng = np.random.default_rng(0)
    np.savez(tmp_path / "copies.npz", X=rng.normal(size=(60, 4)).repeat(5, axis=0), y=np.arange(300) // 5 % 2)
    run = qed(
        "compare",
        tmp_path / "copies.npz",
        "--only",
        "plain",
        "--learning-curve",
        tmp_path / "c.svg",
        "--json",
    )
    curve = json.loads(run.stdout)[0]["learning_curve"]
    assert {point[key] for point in curve for key in ("holdout_bound", "occam_bound")} == {None}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--only", "svm"], "no model 'svm'. Choose from plain, refined"),
        (["--holdout", 0], "Give --holdout above 0, or --test FILE"),
        (["--luts", 0], "--luts"),
        (["--learning-curve", "iris.npz"], "--learning-curve takes a file that ends in .png"),
    ],
)
def test_mistakes_are_named_before_any_training(data, flags, message):
    np.savez(data, X=X, y=Y)
    run = qed("compare", data, *flags)
    assert run.exit_code == 1 and message in run.stderr and "1/" not in run.stderr


def test_help_lists_every_key():
    keys = ", ".join(entrant.key for entrant in entrants.choose_entrants(Settings()))
    assert keys in " ".join(qed("compare", "--help").stdout.split())
