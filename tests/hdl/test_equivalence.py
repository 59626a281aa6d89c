import msgspec
import pytest

from qednet.backends.hdl.design import HardwareOptions, rtl_files
from qednet.backends.hdl.options import STYLES
from qednet.model import Expert
from qednet.verify.toolchain.tools import ToolFailed, workspace
from tests.hdl_tools import need
from tests.random_nets import SHAPES, as_model, random_net


def prove(logs, pairs):
    """Has Yosys prove that each pair of nets, one in each style, agree on y and on the scores."""
    need("yosys")
    files, proofs = {}, []
    for i, pair in enumerate(pairs):
        for style, net in zip(STYLES, pair, strict=True):
            files |= rtl_files(as_model(net), HardwareOptions(f"{style}{i}", style, scores=True))
        proofs += [
            f"miter -equiv -flatten -make_assert lut{i} threshold{i} miter{i}",
            f"sat -verify -prove-asserts miter{i}",
        ]
    prepare = ["hierarchy -check", "proc", "setattr -mod -unset keep_hierarchy", "flatten", "opt_expr"]
    with workspace(logs) as work:
        work.put(files)
        return work.yosys("proof", [f"read_verilog {' '.join(files)}", *prepare, *proofs])


@pytest.mark.slow
def test_yosys_proves_the_two_styles_equivalent(tmp_path):
    nets = [random_net(seed, shape, field_bits=[5, 4, 5], n_units=5) for shape in SHAPES for seed in range(2)]
    assert prove(tmp_path, [(net, net) for net in nets]).count("no model found: SUCCESS") == len(nets)


def test_the_proof_fails_for_nets_that_differ(tmp_path):
    net = random_net(0, "dense", n_classes=2)
    opposite = Expert(net.experts[0].inputs, tuple(1 - output for output in net.experts[0].outputs))
    with pytest.raises(ToolFailed, match="proof did fail"):
        prove(tmp_path, [(net, msgspec.structs.replace(net, experts=(opposite,)))])
