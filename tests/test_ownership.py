"""No command changes a file that qednet did not write, and none of qednet's outlives its design."""

import json
import os
import random
import shutil
from pathlib import Path

import pytest
from matplotlib.figure import Figure

from qednet.model.storage import dumps, read_model
from tests.hdl_tools import qed
from tests.random_nets import as_model, random_net

RELEASED = Path(__file__).parent / "fixtures/output0.1"
DATA = RELEASED / "grid.csv"
BUILD = ("build", DATA, "--no-refine", "-m", 2, "--input-bits", 2, "--holdout", 0, "-o", ".")
SWEEP = ("sweep", DATA, "-m", 2, "--no-refine", "-j", 1, "-o", ".")
EXPORT = ("export", "../other.json", "--name", "grid", "-o", ".")
BOUNDS = ("bounds", "-m", 3, "--features", 4, "-k", 2, "--plot")
DESIGN_COMMANDS = [
    BUILD,
    (*BUILD, "--name", "model", "--interface", "axis"),
    EXPORT,
    (*EXPORT, "--style", "threshold", "--interface", "axis"),
    ("export", "model.json", "-o", "."),
    ("export", ".", "--name", "model", "-o", "."),
    ("sim", "."),
]
OUTPUTS = [
    *("model.json", "manifest.json", "report.html", "sim/vectors.hex", "logs/sim.log", "logs/sim.1.log"),
    *("logs/sim-compile.log", "sweep.json", "front.csv", "front.png", "m2-k4.json"),
    *(
        pattern.format(name)
        for name in ("grid", "model")
        for pattern in ("{}.h", "{}.sdc", "{}.core", "rtl/{}.v", "rtl/{}_axis.v", "sim/{}_tb.v")
    ),
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The working folder, which is empty, beside a saved model. The tools are stand-ins that print a line."""
    (tmp_path / "other.json").write_text(dumps(as_model(random_net(0, "dense"))))
    for made in ("out", "bin"):
        (tmp_path / made).mkdir()
    for tool in ("iverilog", "vvp"):
        (tmp_path / "bin" / tool).write_text("#!/bin/sh\necho ran\n")
        (tmp_path / "bin" / tool).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.chdir(tmp_path / "out")


def contents():
    """A link stands for both where it points and what is there."""
    return {
        path.as_posix(): (path.is_symlink() and path.readlink(), path.is_file() and path.read_bytes())
        for path in Path().rglob("*")
        if not path.is_dir()
    }


def succeeds(*command):
    result = qed(*command)
    assert result.exit_code == 0, result.output
    return result


def is_refused(*command):
    before, result = contents(), qed(*command)
    return result.exit_code == 1 and "would be overwritten" in result.stderr and contents() == before


def start_from(released):
    shutil.copytree(RELEASED / released, ".", dirs_exist_ok=True)


def put_users_file(name, rng):
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    path.unlink(missing_ok=True)
    text = rng.choice(["mine\n", "// top.v, around qednet's core\n", '{"options": {}, "files": ["model.h"]}'])
    kind = rng.choice(["file", "file", "link", "broken link"])
    if kind != "file":
        target = Path(f"../linked{rng.random()}").resolve()
        path.symlink_to(target)
    if kind != "broken link":
        path.write_text(text)


@pytest.mark.quick_one_in(5)
@pytest.mark.parametrize("seed", range(24))
def test_folders_of_mixed_contents(seed):
    rng, users = random.Random(seed), set()
    if released := [None, "built", "exported", "swept"][seed % 4]:
        start_from(released)
    elif seed % 8:
        shutil.copy("../other.json", "model.json")
    for turn in range(5):
        for name in rng.sample([*OUTPUTS, *sorted(contents())], rng.choice([0, 1, 1, 2])):
            put_users_file(name, rng)
            users.add(name)
        command = SWEEP if released == "swept" and not turn else rng.choice(DESIGN_COMMANDS)
        before, result, after = contents(), qed(*command), contents()
        assert {name: after.get(name) for name in users} == {name: before[name] for name in users}, command
        if result.exit_code and command[0] != "sim":
            assert after == before, command
            # The user takes the advice, so that later commands get further.
            for name in [name for name in users if name in result.stderr]:
                Path(name).unlink()
                users.remove(name)


@pytest.mark.parametrize("name", ["model.h", "model.sdc", "rtl/model.v", "manifest.json"])
def test_a_model_in_a_folder_makes_no_other_file_ours(name):
    shutil.copy("../other.json", "model.json")
    Path("rtl").mkdir()
    Path(name).write_text("mine")
    assert is_refused("export", "model.json", "-o", ".")


def test_a_saved_model_is_exported_in_place_as_it_is_and_is_not_replaced_by_another():
    text = json.dumps(json.loads((RELEASED / "built/model.json").read_text()), indent=8)
    Path("model.json").write_text(text)
    assert is_refused(*EXPORT) and is_refused(*BUILD)
    succeeds("export", "model.json", "-o", ".")
    assert Path("model.json").read_text() == text


def test_a_users_report_beside_an_export_stays():
    succeeds(*EXPORT)
    Path("report.html").write_text("<!DOCTYPE html><title>mine</title>")
    assert is_refused(*BUILD)
    assert "report.html" not in succeeds(*EXPORT).stderr
    assert "mine" in Path("report.html").read_text()


def test_every_file_that_was_edited_is_kept():
    succeeds(*EXPORT, "--interface", "axis")
    for name in contents().keys() - {"manifest.json", "model.json"}:
        written = Path(name).read_bytes()
        Path(name).write_bytes(written + b"\n")
        assert is_refused(*EXPORT, "--interface", "axis"), name
        Path(name).write_bytes(written)
    with open("rtl/grid_axis.v", "a") as wrapper:
        wrapper.write("// mine")
    assert "grid_axis.v is no part of the new design" in succeeds(*EXPORT).stderr
    assert Path("rtl/grid_axis.v").read_text().endswith("// mine")


def test_a_build_is_refused_before_it_reads_the_data():
    succeeds(*BUILD)
    Path("sim/vectors.hex").write_text("mine")
    assert is_refused("build", "grid.npz", "-o", ".")


def test_a_checkout_with_other_line_ends_is_still_ours():
    succeeds(*EXPORT)
    written = contents()
    for path in map(Path, written):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    succeeds(*EXPORT)
    assert contents() == written


@pytest.mark.parametrize(
    ("command", "stays"),
    [
        (EXPORT, False),
        (("export", ".", "-o", ".", "--pipeline", 1), False),
        (("export", ".", "-o", "."), True),
    ],
)
def test_the_report_stays_only_while_it_is_true(command, stays):
    succeeds(*BUILD)
    assert ("removed report.html" in succeeds(*command).stderr) != stays
    assert Path("report.html").exists() == stays
    succeeds(*EXPORT)
    assert not Path("report.html").exists()


@pytest.mark.parametrize("released", ["built", "exported"])
@pytest.mark.parametrize("command", [BUILD, (*EXPORT, "--name", "renamed")])
def test_a_folder_with_no_digests_is_the_users_and_still_opens(released, command):
    start_from(released)
    assert is_refused(*command) and is_refused("export", ".", "-o", ".")
    for opening in (("inspect", "."), ("predict", ".", DATA), ("export", ".", "-o", "../elsewhere")):
        succeeds(*opening)


def test_a_users_manifest_on_one_line_is_not_taken_for_one_that_was_cut_short():
    shutil.copy("../other.json", "model.json")
    Path("manifest.json").write_text('{"top": "mine"}')
    assert is_refused(*EXPORT)


def test_a_log_replaces_only_a_log():
    succeeds(*EXPORT)
    Path("logs").mkdir()
    Path("logs/sim.log").write_text("$ /usr/bin/vvp -n bench\nmy own run\n")
    for _ in range(2):
        assert "The log is logs/sim.1.log" in qed("sim", ".").stderr
    assert sorted(os.listdir("logs")) == ["sim-compile.log", "sim.1.log", "sim.log"]
    assert "my own run" in Path("logs/sim.log").read_text() and "ran" in Path("logs/sim.1.log").read_text()


def test_a_sweep_with_no_digests_is_extended_once_its_front_is_moved_away():
    start_from("swept")
    assert is_refused(*SWEEP, "-m", 3)
    for name in ("front.csv", "front.png"):
        Path(name).unlink()
    succeeds(*SWEEP, "-m", 3)
    assert read_model("m3-k4.json") and "m3-k4" in Path("front.csv").read_text()
    with open("front.csv", "a") as table:
        table.write("mine\n")
    assert is_refused(*SWEEP)


@pytest.mark.parametrize("name", ["front.csv", "front.png", "m2-k4.json", "m3-k4.json"])
def test_a_resumed_sweep_spares_a_users_file(name):
    succeeds(*SWEEP)
    Path(name).write_text("mine")
    assert is_refused(*SWEEP, "-m", 3)


@pytest.mark.quick_one_in(3)
@pytest.mark.parametrize("suffix", [".png", ".svg", ".pdf"])
def test_a_plot_replaces_only_a_plot_of_ours(suffix):
    path = Path("plot").with_suffix(suffix)
    Figure((7.5, 4.5)).savefig(path, dpi=130)
    assert is_refused(*BOUNDS, path)
    path.write_bytes(b"")  # as mktemp leaves it
    for _ in range(2):
        succeeds(*BOUNDS, path)


def test_a_learning_curve_is_refused_before_the_training():
    Path("learning-curve.png").write_text("mine")
    assert is_refused("compare", "absent.csv", "--learning-curve")
