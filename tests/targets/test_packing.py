"""The stated count and clock against nextpnr's. benchmarks/packing.py tries more nets."""

import shutil

import pytest

from qednet.flow.design import export
from qednet.targets import DEVICES
from tests.hdl_tools import need, warm_up
from tests.random_nets import as_model, sized_net

pytestmark = pytest.mark.slow


def design_of(seed, device, folder, **options):
    need("yosys")
    fpga = DEVICES[device].with_device(device)
    if not shutil.which(fpga.nextpnr.tool):
        warm_up(fpga.nextpnr.tool)
    return export(as_model(sized_net(seed, fpga)), folder, {"name": "net", **options})


@pytest.mark.parametrize("device", ["hx8k", "25k"])
@pytest.mark.parametrize("seed", [0, 1, 2, 3, 5, 8])  # benchmarks/packing.py takes more, and larger
def test_the_count_is_never_under_the_packers_and_at_most_a_tenth_over(seed, device, tmp_path):
    design = design_of(seed, device, tmp_path, pipeline=(0, 0, 1, 4, 0)[seed % 5])
    packed = design.synthesize(seeds=0).luts
    assert packed <= design.luts <= 1.1 * packed


@pytest.mark.parametrize("seed", [2, 8])
def test_an_up5k_meets_the_clock_that_it_was_pipelined_for(seed, tmp_path):
    design = design_of(seed, "up5k", tmp_path, pipeline="auto", clock_mhz=36)
    routed = design.synthesize(seeds=1)
    assert routed.meets_clock and routed.luts <= design.luts
