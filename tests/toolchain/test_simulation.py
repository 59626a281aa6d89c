import json
import re
import subprocess

import numpy as np
import pytest

from qednet.model.storage import dumps
from qednet.verify.toolchain.simulation import simulate
from tests.hdl_tools import need, qed, replace_in, warm_up, write
from tests.random_nets import all_codes, as_model, random_net, rows_for

# Each of its classes wins on many inputs.
NET = random_net(4, "vote", field_bits=[4, 3, 3], n_units=8, n_experts=8, n_classes=3)


def invert_a_table(folder):
    core = folder / "rtl/net.v"
    *_, last = re.finditer(r"localparam (.+) = ", core.read_text())
    replace_in(core, last[0], last[0] + "~")


def edit_vectors(folder, edit):
    path = folder / "sim/vectors.hex"
    path.write_text(edit(path.read_text()))


SABOTAGE = {
    "a constant in the RTL": invert_a_table,
    "an undriven output": lambda folder: replace_in(folder / "rtl/net.v", "assign y =", "// "),
    "an expected bit": lambda folder: edit_vectors(folder, lambda text: f"{text[:-2]}{int(text[-2]) ^ 1}\n"),
    "vectors cut at a line": lambda folder: edit_vectors(
        folder, lambda text: text[: text.index("\n", 300) + 1]
    ),
    "vectors cut in a line": lambda folder: edit_vectors(folder, lambda text: text[:-3]),
    "vectors emptied": lambda folder: edit_vectors(folder, lambda text: ""),
    "vectors deleted": lambda folder: (folder / "sim/vectors.hex").unlink(),
}


def bench_alone(folder):
    """As the comment at the top of the bench says to run it."""
    [command] = re.findall(r"// +(iverilog .*)", (folder / "sim/net_tb.v").read_text())
    return subprocess.run(command, shell=True, cwd=folder / "sim", capture_output=True, text=True)


@pytest.mark.quick_one_in(4)
@pytest.mark.parametrize("options", [{}, {"pipeline": 2}, {"interface": "axis", "bus_width": 8}], ids=str)
@pytest.mark.parametrize("fault", SABOTAGE)
def test_the_bench_can_fail(tmp_path, fault, options):
    need("iverilog")
    write(tmp_path, NET, **options)
    SABOTAGE[fault](tmp_path)
    assert qed("sim", tmp_path).exit_code == 1
    alone = bench_alone(tmp_path)
    assert alone.returncode != 0 and "FAIL" in alone.stdout


@pytest.mark.quick_one_in(3)
@pytest.mark.parametrize(
    ("module", "old", "new"),
    [
        ("net", "stage_valid[1];", "stage_valid[0];"),
        ("net", "rst ? 2'd0 : ", ""),
        ("net_axis", "<= s_axis_tlast", "<= 1'b0"),
        ("net_axis", "aresetn && !full", "aresetn"),
        ("net_axis", "QUEUE_BITS = 3", "QUEUE_BITS = 2"),
        ("net_axis", "m_axis_tvalid && m_axis_tready", "m_axis_tvalid"),
        ("net_axis", "aresetn && sent != filled", "1'b0"),
    ],
)
def test_the_bench_sees_faults_of_timing_and_handshake(tmp_path, module, old, new):
    need("iverilog")
    write(tmp_path, NET, pipeline=2, interface="plain" if module == "net" else "axis")
    replace_in(tmp_path / f"rtl/{module}.v", old, new)
    result = qed("sim", tmp_path)
    assert result.exit_code == 1 and "FAIL" in result.output


def test_another_model_in_the_folder_is_noticed(tmp_path):
    need("iverilog")
    write(tmp_path, NET)
    other = random_net(8, "vote", field_bits=[4, 3, 3], n_classes=3)
    (tmp_path / "model.json").write_text(dumps(as_model(other)))
    result = qed("sim", tmp_path)
    assert result.exit_code == 1 and "is not what model.json gives" in result.output


def test_a_moved_folder_with_a_space_in_its_name_and_a_file_of_rows(tmp_path):
    need("iverilog")
    folder = write(tmp_path / "here", NET).rename(tmp_path / "over there; $x")
    assert "PASS" in bench_alone(folder).stdout
    np.save(tmp_path / "rows.npy", rows_for(NET, all_codes(NET)[:77]))
    result = json.loads(qed("sim", folder, "--data", tmp_path / "rows.npy", "--json").stdout)
    assert (result["passed"], result["checked"], result["simulator"]) == (True, 77, "icarus")
    invert_a_table(folder)
    assert qed("sim", folder, "--data", tmp_path / "rows.npy").exit_code == 1


@pytest.mark.slow
def test_verilator_counts_what_icarus_does(tmp_path):
    need("iverilog", "verilator", "make", "g++")
    folder = write(tmp_path / "a space", NET, pipeline=2, interface="axis", bus_width=8, scores=True)
    edit = re.search(r"assign y = (.+);", (folder / "rtl/net.v").read_text())
    replace_in(folder / "rtl/net.v", edit[0], f"assign y = {edit[1]} & 2'b01;")
    first, second = (simulate(folder, simulator=simulator) for simulator in ("icarus", "verilator"))
    assert 0 < first.wrong < first.rows == first.checked
    assert (first.checked, first.wrong, first.first_wrong) == (
        second.checked,
        second.wrong,
        second.first_wrong,
    )


@pytest.mark.slow
def test_pip_alone_is_enough(tmp_path, monkeypatch):
    warm_up("yosys")
    monkeypatch.setenv("PATH", "")
    write(tmp_path, NET, pipeline=2, interface="axis", bus_width=8, scores=True, raw_width=7)
    assert "PASS" in qed("sim", tmp_path).output
    invert_a_table(write(tmp_path, NET))
    result = simulate(tmp_path)
    assert result.simulator == "yosys" and 0 < result.wrong <= result.checked == result.rows


@pytest.mark.slow
@pytest.mark.parametrize("target", ["xilinx", "ecp5", "ice40"])
def test_the_synthesized_netlist_equals_the_model(tmp_path, target):
    need("yosys")
    write(tmp_path, NET, pipeline=2)
    assert f"PASS: the {target} netlist" in qed("sim", tmp_path, "--netlist", "--target", target).output


@pytest.mark.slow
def test_it_is_the_netlist_that_runs(tmp_path):
    need("iverilog", "yosys")
    write(tmp_path, NET)
    skipped = "assign y =\n/* synopsys translate_off */\n1'b0 ?\n/* synopsys translate_on */\n"
    replace_in(tmp_path / "rtl/net.v", "assign y =", f"{skipped}2'd0\n/* synopsys translate_off */ :")
    replace_in(tmp_path / "rtl/net.v", ";\n\nendmodule", "/* synopsys translate_on */;\nendmodule")
    assert simulate(tmp_path).passed
    assert not simulate(tmp_path, netlist="ice40").passed
