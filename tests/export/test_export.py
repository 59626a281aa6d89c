import json
import subprocess

import numpy as np
import pytest

from qednet.backends.hdl.options import HardwareOptions
from qednet.backends.ltu_json import ltu_json
from qednet.flow.export import export_files
from qednet.model import oracle
from qednet.model.storage import dumps
from tests.gate_json import classes_by_json
from tests.hdl_tools import SCRIPTS, assert_passes, need, qed, write
from tests.random_nets import SHAPES, all_codes, as_model, random_net, rows_for

NET = random_net(7, "vote", field_bits=[6, 5, 5], n_units=8, n_experts=8, n_classes=3)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_ltu_json_alone_gives_the_class(shape):
    for seed in range(5):
        net = random_net(seed, shape)
        network = json.loads(ltu_json(as_model(net), HardwareOptions()))
        codes = all_codes(net)
        y = classes_by_json(network, oracle.pack(net, codes))
        np.testing.assert_array_equal(y, oracle.classify(net, codes))


def test_export_takes_the_name_of_the_build_and_leaves_the_build_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    build = write(tmp_path / "build", NET, name="gate")
    before = {path: path.read_bytes() for path in build.rglob("*.*")}
    np.save("rows.npy", rows_for(NET, np.array([[37, 21, 9]])))
    result = qed(
        "export", "build/model.json", "--style", "threshold", "--pipeline", 2, "--data", "rows.npy", "--json"
    )
    folder = tmp_path / json.loads(result.stdout)["folder"]
    assert folder == tmp_path / "export/gate"
    assert {"gate.h", "gate.core", "gate.sdc", "gate.ltu.json"} <= {path.name for path in folder.iterdir()}
    assert (folder / "sim/vectors.hex").read_text().startswith(f"1_{37 + (21 << 6) + (9 << 11):04x}_")
    assert before == {path: path.read_bytes() for path in build.rglob("*.*")}
    assert_passes(folder)


def test_a_later_build_leaves_no_header_of_the_earlier_model(tmp_path):
    qed("export", write(tmp_path, NET), "-o", tmp_path)
    assert (tmp_path / "net.h").exists()
    write(tmp_path, random_net(0, "dense"))
    assert not (tmp_path / "net.h").exists()


def test_export_overwrites_nobody_elses_file(tmp_path):
    (tmp_path / "saved.json").write_text(dumps(as_model(NET)))
    (tmp_path / "saved.h").write_text("mine")
    result = qed("export", tmp_path / "saved.json", "-o", tmp_path)
    assert result.exit_code == 1 and "saved.h is not from qednet" in result.output
    assert (tmp_path / "saved.h").read_text() == "mine"


@pytest.mark.parametrize(
    ("flags", "constraint"),
    [
        ([], "create_clock -name clk -period 4.000\n"),
        (["--pipeline", 2], "-period 4.000 [get_ports clk]"),
        (["--interface", "axis"], "-period 4.000 [get_ports axis_aclk]"),
    ],
)
def test_the_constraint_names_the_top_modules_clock(tmp_path, flags, constraint):
    qed("export", write(tmp_path, NET), "-o", tmp_path, "--clock-mhz", 250, *flags)
    assert constraint in (tmp_path / "net.sdc").read_text()


@pytest.mark.slow
def test_fusesoc_simulates_and_lints_the_core(tmp_path, monkeypatch):
    need("iverilog", "verilator", "make")
    for variable in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"):
        monkeypatch.setenv(variable, str(tmp_path))
    qed(
        "export",
        write(tmp_path / "build", NET),
        "-o",
        tmp_path / "core",
        "--name",
        "yes",
        "--interface",
        "axis",
    )

    def fusesoc(*arguments):
        command = [SCRIPTS / "fusesoc", "--cores-root", "core", "run", *arguments, "qednet:classifiers:yes"]
        return subprocess.check_output(command, cwd=tmp_path, text=True)

    assert "PASS" in fusesoc("--target", "sim")
    fusesoc("--target", "lint")
    fusesoc("--setup", "--tool", "vivado")
    assert list(tmp_path.glob("build/*/default*/src/*/yes.sdc"))


@pytest.mark.parametrize("name", ["features", "Signal", "math"])
def test_no_header_hides_one_of_the_system(name):
    model = as_model(random_net(0, SHAPES[0]))
    assert [path for path in export_files(model, HardwareOptions(name=name)) if path.endswith(".h")] == [
        f"{name}_net.h"
    ]
