"""qed build, end to end."""

import itertools
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import qednet
from qednet.model.storage import read_model
from tests.hdl_tools import assert_passes, qed
from tests.sample_table import LABELS, NAMES, RECORDS, ROWS, as_text, save, with_cell

QUICK = ("--no-refine", "-m", "3")


@pytest.fixture(autouse=True)
def pond(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path, as_text(), "pond.csv")


def build(data, *flags):
    result = qed("build", data, *flags, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    """A build of the pond, for tests to copy."""
    folder = tmp_path_factory.mktemp("earlier")
    build(save(folder, as_text(), "pond.csv"), *QUICK, "-o", folder / "out")
    return folder / "out"


def contents(folder):
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in Path(folder).rglob("*") if p.is_file()}


def predicted(model, data):
    return json.loads(qed("predict", model, data, "--json").stdout)


def test_the_defaults_give_a_summary_and_a_design_that_passes():
    result = qed("build", "pond.csv")
    model = read_model("build/pond")
    held_out = np.array(model.evidence.holdout)
    errors = held_out.sum() - held_out.trace()
    assert held_out.sum() == 12 and errors <= 3
    assert model.net.weight_bits == 4 and max(field.bits for field in model.net.fields) == 8
    for pattern in (
        r"^Data +pond.csv: 48 training rows and 12 held out$",
        r"^Label +column 'kind', with 3 classes$",
        r"^Features +4; as one-hot bits: colour$",
        r"^Size +\d+ six-input LUTs \(xilinx\); ",
        rf"^Error +{errors / 12:.1%} on held-out rows \({errors} of 12\)",
        rf"%  dog \({held_out[1, 1]} of {held_out[1].sum()}\), at least [\d.]+%$",
        r"^Wrote +build/pond: manifest.json, model.json, report.html, rtl/pond.v",
        r"^Next +qed sim build/pond$",
        r"^Certificate: error at most [\d.]+% with 95% confidence, from 12 held-out rows, if rows are indep",
    ):
        assert re.search(pattern, result.stdout, re.MULTILINE), pattern
    assert "Writing the Verilog" in result.stderr and "Writing" not in result.stdout
    assert_passes(Path("build/pond"))


def test_the_manifest_alone_tells_how_a_row_becomes_the_port():
    np.savez("rows.npz", X=ROWS, y=LABELS)
    build("rows.npz", *QUICK, "-o", "out", "--name", "core")
    manifest = json.loads(Path("out/manifest.json").read_text())
    features = manifest["features"]
    assert {key: manifest[key] for key in ("top", "classes", "input_width", "output_width", "latency")} == {
        "top": "core",
        "classes": ["cat", "dog", "eel"],
        "input_width": sum(feature["bits"] for feature in features),
        "output_width": 2,
        "latency": 0,
    }
    words = 0
    for feature in features:
        assert feature["name"] == f"x{feature['column']}"
        codes = np.floor(ROWS[:, feature["column"]] * 2.0 ** feature["shift"]) - feature["offset"]
        words += codes.clip(0, 2 ** feature["bits"] - 1).astype(int) << feature["lsb"]
    assert [int(word, 16) for word in qed("encode", "out", "rows.npz").stdout.split()] == words.tolist()


def test_a_test_label_that_is_no_class_is_named():
    save(Path(), as_text([*RECORDS[40:], [0, 1000, 5, "red", "newt"]]), "test.csv")
    warning = "test.csv has labels that training never saw, such as 'newt'."
    assert warning in qed("build", "pond.csv", "--test", "test.csv", *QUICK).stderr
    assert "never saw" not in qed("build", "pond.csv", "--test", "pond.csv", *QUICK).stderr


def test_json_lists_the_files_and_gives_the_error_of_the_saved_model():
    save(Path(), as_text(RECORDS[:40]), "train.csv")
    save(Path(), as_text([*RECORDS[40:], [0, 1000, 5, "red", "newt"]]), "test.csv")
    result = build("train.csv", "--test", "test.csv", "--no-refine", "-m", "1")
    errors = sum(map(str.__ne__, predicted(result["folder"], "test.csv"), [*LABELS[40:], "newt"]))
    assert result["files"] == sorted(contents("build/train"))
    assert (result["measured_on"], result["error"]) == ("held-out", errors / 21)
    assert result["accuracy"] == pytest.approx(1 - errors / 21)
    assert (result["training"]["samples"], result["holdout"]["unknown"]) == (40, 1)
    assert result["error"] < result["certificate"]["error_bound"] <= 1


def test_with_no_holdout_it_trains_the_estimators_net_on_every_row():
    result = build("pond.csv", *QUICK, "--holdout", "0", "--seed", "5")
    assert (result["training"]["samples"], result["holdout"]) == (60, None)
    assert result["certificate"]["kind"] == "occam"
    frame = pd.DataFrame(RECORDS, columns=NAMES).drop(columns="kind")
    qednet.QEDClassifier(3, refine=False, random_state=5).fit(frame, LABELS).save("fitted.json")
    assert read_model("fitted.json").net == read_model("build/pond").net


@pytest.mark.slow
def test_the_files_depend_on_the_seed_and_not_on_threads_or_tools():
    build("pond.csv", "-o", "here")
    threads = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"], "1")
    command = [sys.executable, "-m", "qednet", "build", "pond.csv", "-o", "there"]
    subprocess.run(command, env=os.environ | threads | {"PATH": ""}, check=True, capture_output=True)
    assert contents("there") == contents("here")
    build("pond.csv", "-o", "reseeded", "--seed", "1")
    assert contents("reseeded")["model.json"] != contents("here")["model.json"]


def test_every_kind_of_file_gives_the_same_files():
    frame = pd.DataFrame(RECORDS, columns=NAMES)
    frame.to_excel("pond.xlsx", index=False)
    frame.to_parquet("pond.parquet")
    save(
        Path(),
        "\ufeffPond survey\r\n\r\n" + frame.to_csv(sep=";", decimal=",", lineterminator="\r\n"),
        "pond.txt",
    )
    build("pond.csv", *QUICK)
    for name in ("pond.xlsx", "pond.parquet", "pond.txt"):
        build(name, *QUICK, "--label", "KIND", "-o", f"from {name}")
        assert contents(f"from {name}") == contents("build/pond"), name


def test_one_table_as_text_and_as_either_float_gives_one_net():
    rows = np.round(ROWS * 64) / 64  # exact in all three, and often on the edge of a code
    np.savez("double.npz", X=rows, y=LABELS)
    np.savez("single.npz", X=rows.astype(np.float32), y=LABELS)
    pd.DataFrame(rows).assign(kind=LABELS).to_csv("text.csv", header=False, index=False)
    names = ["double.npz", "single.npz", "text.csv"]
    assert len({read_model(build(name, *QUICK)["folder"]).net for name in names}) == 1
    assert len({qed("encode", "build/text", name).stdout for name in names}) == 1


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_values_beyond_the_training_range_saturate(scale):
    values = np.random.default_rng(0).random((100, 1))
    np.savez("unit.npz", X=values * scale, y=values[:, 0] > 0.5)
    build("unit.npz", "--no-refine", "-m", "1")
    np.save("far.npy", np.array([[-np.inf], [-1e30], [-5 * scale], [5 * scale], [1e30], [np.inf]]))
    assert predicted("build/unit", "far.npy") == [False] * 3 + [True] * 3


@pytest.mark.quick_one_in(2)
@pytest.mark.parametrize(
    "classes", [[-1, 1], [3, 7, 100], ["10", "2"], [False, True], [0.5, 2.5], ["größer", "kleiner"]], ids=str
)
def test_labels_come_back_as_they_were_given(classes):
    y = np.arange(60) % len(classes)
    X = np.column_stack([10 * y + np.random.default_rng(0).random(60), np.ones(60)])
    np.savez("rows.npz", X=X, y=np.array(classes)[y])
    build("rows.npz", *QUICK)
    assert repr(json.loads(Path("build/rows/manifest.json").read_text())["classes"]) == repr(classes)
    assert repr(predicted("build/rows", "rows.npz")) == repr([classes[i] for i in y])


def test_a_class_of_one_row_is_kept_or_counted_as_an_error():
    save(Path(), as_text(with_cell(0, 4, "newt")), "rare.csv")
    results = [build("rare.csv", *QUICK, "--holdout", "0.5", "--seed", seed) for seed in range(4)]
    assert {("newt" in r["classes"], r["holdout"]["unknown"]) for r in results} == {(True, 0), (False, 1)}


@pytest.mark.parametrize(("stem", "name"), [("class", "class_net"), ("2x données", "net_2x_donnees")])
def test_the_name_is_the_files_stem_made_legal(stem, name):
    save(Path(), as_text(), f"{stem}.csv")
    build(f"{stem}.csv", *QUICK)
    assert f"module {name} (" in Path("build", name, "rtl", f"{name}.v").read_text()


def test_a_second_build_replaces_the_first_and_spares_the_users_files():
    build("pond.csv", *QUICK, "-o", "out", "--name", "first", "--interface", "axis")
    own = {"notes.txt": b"mine", "rtl/first_top.v": b"// mine", "sim/wave.gtkw": b"mine"}
    for name, content in own.items():
        Path("out", name).write_bytes(content)
    for folder in ("out", "fresh"):
        build("pond.csv", *QUICK, "-o", folder, "--style", "threshold", "--pipeline", "2")
    assert contents("out") == contents("fresh") | own


@pytest.mark.parametrize(("name", "built"), [("model.json", False), ("rtl/pond_axis.v", True)])
def test_a_users_file_is_never_overwritten(name, built):
    Path("out/rtl").mkdir(parents=True)
    if built:
        build("pond.csv", *QUICK, "-o", "out")
    Path("out", name).write_text("mine")
    before = contents("out")
    result = qed("build", "pond.csv", *QUICK, "-o", "out", "--interface", "axis")
    assert result.exit_code == 1 and f"{name} is not from qednet" in result.stderr
    assert contents("out") == before


@pytest.mark.parametrize("name", ["model.json", "manifest.json"])
def test_a_damaged_build_can_be_built_again(earlier, name):
    shutil.copytree(earlier, "build/pond")
    whole = contents("build/pond")
    Path("build/pond", name).write_text("{")
    build("pond.csv", *QUICK)
    assert contents("build/pond") == whole


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(28, "No space left on device")], ids=repr)
@pytest.mark.parametrize("moves", [0, 3, 7])
def test_a_build_that_stops_among_its_writes_leaves_the_earlier_one_whole(earlier, fault, moves, monkeypatch):
    shutil.copytree(earlier, "out")
    before, replace, count = contents("out"), os.replace, itertools.count()

    def failing_replace(source, target):
        if Path(target).is_relative_to("out") and next(count) == moves:
            raise fault
        replace(source, target)

    monkeypatch.setattr(os, "replace", failing_replace)
    result = qed("build", "pond.csv", *QUICK, "-o", "out", "--name", "second", "--seed", "1")
    assert result.exit_code == 1 and result.stdout == ""
    assert contents("out") == before


MISTAKES = {
    "no file": (["absent.csv"], "absent.csv: cannot read it"),
    "a missing key": ({"X": ROWS, "answers": LABELS}, "no array y, only 'X', 'answers'"),
    "mismatched lengths": ({"X": ROWS, "y": LABELS[1:]}, "X has 60 rows but y has 59 labels"),
    "NaN": ({"X": np.where(np.eye(60, 6, -4), np.nan, ROWS), "y": LABELS}, "row 5, column 1: .* missing"),
    "one class": ({"X": ROWS, "y": np.zeros(60)}, "only one class"),
    "pickled arrays": ({"X": ROWS.astype(object), "y": LABELS}, "pickled Python objects"),
    "narrow test rows": ({"X": ROWS, "y": LABELS, "X_test": ROWS[:, 1:], "y_test": LABELS}, "5 columns"),
    "no such label": (["pond.csv", "--label", "sort"], "no column 'sort'"),
    "a shape beside a budget": (["pond.csv", "-m", "3", "--luts", "64"], "chooses the shape itself"),
    "too many cells": (["pond.csv", "-m", "60"], "-m is at most"),
    "too many bits": (["pond.csv", "-k", "17"], "from 1 to 16"),
    "a keyword as the name": (["pond.csv", "--name", "table"], "--name"),
    "an unknown class": (["pond.csv", "--class-weight", "newt=2"], "names 'newt'"),
    "nothing left to train on": (["pond.csv", "--holdout", "0.999"], "leaves none"),
    "a file as the folder": (["pond.csv", "-o", "pond.csv/out"], "pond.csv is a file"),
}


@pytest.mark.parametrize("case", MISTAKES)
def test_a_mistake_gets_a_message_and_changes_nothing(earlier, case):
    arguments, message = MISTAKES[case]
    if isinstance(arguments, dict):
        np.savez("bad.npz", **arguments)
        arguments = ["bad.npz"]
    shutil.copytree(earlier, "out")
    before = contents(".")
    result = qed("build", "-o", "out", *arguments)
    assert result.exit_code != 0 and result.stdout == ""
    assert re.fullmatch(f"Error: .*{message}.*", result.stderr.splitlines()[-1])
    assert contents(".") == before


def test_help_imports_no_numerical_library():
    script = (
        "import sys; from qednet.cli import COMMANDS, main\n"
        "for name in ['', *COMMANDS]: main([*name.split(), '--help'], standalone_mode=False)\n"
        "sys.exit(str({'numpy', 'numba', 'sklearn', 'pandas'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr == "set()\n"
