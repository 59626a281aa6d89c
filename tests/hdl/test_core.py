"""--pipeline auto, the estimate in the manifest, and designs for each target."""

import json

import pytest
from msgspec.structs import replace

from qednet.model.storage import read_model
from qednet.targets import FPGAS
from tests.hdl_tools import assert_lint_clean, assert_passes, qed, write
from tests.random_nets import random_net

NET = replace(random_net(4, "vote", field_bits=[4, 3, 3], n_units=8, n_experts=8, n_classes=3), target="ecp5")


def export(tmp_path, *flags):
    return qed("export", write(tmp_path / "build", NET), "-o", tmp_path / "out", *flags)


def manifest(tmp_path):
    return json.loads((tmp_path / "out/manifest.json").read_text())


def test_auto_takes_the_fewest_stages_that_reach_the_clock(tmp_path):
    assert "ns to y at 300 MHz" in export(tmp_path, "--pipeline", "auto", "--clock-mhz", 300).stdout
    stages, timing = manifest(tmp_path)["latency"], manifest(tmp_path)["timing"]
    assert stages == manifest(tmp_path)["options"]["pipeline"] == timing["stages"] > 1
    assert timing["estimated_fmax_mhz"] >= 300
    assert timing["estimated_latency_ns"] == pytest.approx(stages / 0.3, abs=0.01)
    assert_passes(tmp_path / "out")
    assert "short of 300 MHz" in export(tmp_path, "--pipeline", stages - 1, "--clock-mhz", 300).stdout


def test_auto_gives_a_slow_clock_the_same_ports_as_a_fast_one(tmp_path):
    export(tmp_path, "--pipeline", "auto", "--clock-mhz", 1)
    assert manifest(tmp_path)["latency"] == 1


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--pipeline", "auto"], "add --clock-mhz"),
        (
            ["--pipeline", "auto", "--clock-mhz", 2000],
            "no pipeline reaches 2000 MHz on the ecp5 25k at speed",
        ),
        (["--clock-mhz", "1e9"], "0.001 to 10000"),
        (["--clock-mhz", "nan"], "0.001 to 10000"),
    ],
)
def test_a_clock_that_cannot_be_had(tmp_path, flags, message):
    result = export(tmp_path, *flags)
    assert result.exit_code == 1 and message in " ".join(result.output.split())
    assert not (tmp_path / "out").exists()


@pytest.mark.quick_one_in(3)
@pytest.mark.parametrize("target", [name for name in FPGAS if name != "xilinx"])
def test_export_for_another_target(tmp_path, target):
    wide = random_net(2, "dense", [8, 6, 3, 16, 1, 5, 12, 8], 8)
    qed(
        "export", write(tmp_path / "build", wide), "-o", tmp_path / "out", "--target", target, "--pipeline", 2
    )
    assert read_model(tmp_path / "out").net.target == manifest(tmp_path)["timing"]["target"] == target
    assert (tmp_path / "out/rtl/net_chain.v").exists()
    assert (tmp_path / "out/rtl/net_sub.v").exists() == FPGAS[target].chain.subtracts
    assert_passes(tmp_path / "out")
    assert_lint_clean(tmp_path / "out")
