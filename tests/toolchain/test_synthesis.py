import json
import re
import shutil

import pytest
from msgspec.structs import replace

from qednet.circuit.netlist import Register
from qednet.model import Direct, Expert, Field, Net, Term, Unit
from qednet.model.flatten import chip_graph
from qednet.targets import target_of
from qednet.targets.ecp5 import ECP5
from qednet.targets.xilinx import XILINX
from tests.hdl_tools import need, qed, warm_up, write
from tests.random_nets import SHAPES, random_net

# Each of its classes wins on many inputs.
NET = random_net(4, "vote", field_bits=[4, 3, 3], n_units=8, n_experts=8, n_classes=3)


def synth(folder, *arguments):
    result = qed("synth", folder, *arguments, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.mark.slow
def test_the_xilinx_count_is_the_area_models_and_the_encoder_stands_apart(tmp_path):
    need("yosys")
    result = synth(write(tmp_path, NET, raw_width=8))
    assert result["luts"] == pytest.approx(XILINX.size(NET), rel=0.1)
    assert result["encoder_luts"] > 0
    assert (result["ffs"], result["fmax_mhz"], result["latency_ns"]) == (0, None, None)


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
def test_yosys_is_within_a_tenth_of_the_area_model_and_never_above_it(shape, tmp_path):
    need("yosys")
    net = random_net(1, shape, field_bits=[8, 6, 5, 4, 3], n_units=14)
    counted = XILINX.size(net)
    assert 0.9 * counted <= synth(write(tmp_path, net))["luts"] <= counted


@pytest.mark.slow
@pytest.mark.parametrize("target", ["ice40", "gowin"])
def test_the_count_is_the_tools_on_the_models_own_target(target, tmp_path, ice40_tools):
    net = replace(random_net(2, "dense", [8, 6, 3, 16, 1, 5, 12, 8], 8), target=target)
    result = synth(write(tmp_path, net), "--seeds", 0)
    # The iCE40's count allows for constants and lone carries, which the packer may not need.
    spare = 0.1 * result["luts"] * (target == "ice40")
    assert result["target"] == target and 0 <= target_of(net).size(net) - result["luts"] <= spare


@pytest.mark.slow
def test_an_ice40_carry_without_its_lut_takes_a_cell(tmp_path, ice40_tools):
    write(tmp_path, replace(many_inputs(2), target="ice40"))
    body = "wire [8:0] sum = x[7:0] + x[15:8]; assign y = sum[8];"
    (tmp_path / "rtl/net.v").write_text(f"module net (input [31:0] x, output y); {body} endmodule\n")
    assert synth(tmp_path, "--seeds", 0)["luts"] == 8 + 3  # one leaves the chain, and two are constants


@pytest.mark.slow
def test_an_unrouted_clock_is_called_an_estimate(tmp_path):
    need("yosys")
    output = qed("synth", write(tmp_path, many_inputs(1), clock_mhz=50)).stdout
    assert "is an estimate" in output and "Levels" in output
    assert "NOT CHECKED: by the estimate it reaches the clock of 50 MHz" in output


@pytest.mark.slow
def test_pip_alone_routes_on_the_ecp5_and_the_harness_is_not_counted(tmp_path, monkeypatch):
    warm_up("yosys", "nextpnr-ecp5")
    monkeypatch.setenv("PATH", "")
    net = replace(NET, target="ecp5")
    result = synth(write(tmp_path / "a space", net, pipeline=3, clock_mhz=50), "--seeds", 1)
    registers = sum(
        node.width
        for node in ECP5.pipelined(ECP5.lower(chip_graph(net)), 3).nodes
        if isinstance(node, Register)
    )
    assert registers // 2 < result["ffs"] <= registers + 3
    assert (result["device"], result["speed"], result["lut_inputs"]) == ("25k", 8, 4)
    assert 0.9 * ECP5.size(net) <= result["luts"] <= ECP5.size(net)
    assert result["estimated_fmax_mhz"] == pytest.approx(result["fmax_mhz"], rel=0.25)
    assert (result["clock_mhz"], result["meets_clock"]) == (50, True)
    assert result["latency_ns"] == pytest.approx(3000 / result["fmax_mhz"], abs=0.01)


def many_inputs(fields):
    """A wire, with a port that has more bits than any iCE40 has pins."""
    unit = Unit((Term(0, 1),), 2**15)
    return Net(
        2, 4, tuple(Field(i, 16, 0, 0) for i in range(fields)), (unit,), (Expert((0,), (0, 1)),), Direct()
    )


@pytest.fixture
def ice40_tools():
    need("yosys")
    if not shutil.which("nextpnr-ice40"):
        warm_up("nextpnr-ice40")


@pytest.mark.slow
def test_a_wide_port_fits_the_pins(tmp_path, ice40_tools):
    write(tmp_path, many_inputs(20), clock_mhz=5000)
    output = qed("synth", tmp_path, "--target", "ice40", "--device", "hx1k", "--seeds", 1).stdout
    assert re.search(r"LUTs +[12], of 4 inputs", output)  # the packer's constants
    assert "Flip-flops  0" in output and "MHz routed" in output
    assert "NOT MET: it misses the clock of 5000 MHz" in output and "written for another target" in output


@pytest.mark.slow
def test_a_design_too_large_for_the_device(tmp_path, ice40_tools):
    write(tmp_path, many_inputs(90), interface="axis")
    result = qed("synth", tmp_path, "--target", "ice40", "--device", "hx1k")
    assert result.exit_code == 1
    assert "does not fit the ice40 hx1k" in result.output and "there are 1,280" in result.output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--target", "ecp5", "--device", "up5k"], "25k, 12k"),
        (["--target", "ice40", "--speed", 8], "the grades of ice40 are none"),
    ],
)
def test_flags_of_another_family(tmp_path, arguments, message):
    result = qed("synth", write(tmp_path, NET), *arguments)
    assert result.exit_code == 1 and message in result.output
