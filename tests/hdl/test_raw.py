import itertools
import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from qednet._support.errors import QedWarning
from qednet.backends.hdl.design import HardwareOptions, design_files
from qednet.model import Direct, Expert, Field, Net, SampleType, Term, Unit, oracle
from qednet.model.flatten import flatten
from qednet.model.graph import Output
from qednet.targets.ice40 import ICE40
from qednet.targets.xilinx import XILINX
from tests.hdl_tools import need, qed, write
from tests.netlist_values import port_values
from tests.random_nets import as_model


def net_of(*fields):
    return Net(2, 4, fields, (Unit((Term(0, 1),), 1),), (Expert((0,), (0, 1)),), Direct())


@pytest.mark.quick_one_in(3)
@pytest.mark.parametrize("target", [XILINX, ICE40], ids=["xilinx", "ice40"])
@pytest.mark.parametrize(("width", "signed"), [(1, False), (1, True), (6, False), (6, True), (32, True)])
def test_the_encoder_equals_the_oracle_and_saturates(width, signed, target):
    shapes = itertools.product(
        [1, 4, 16], [-960, -28, -6, -2, 0, 3, 20, 960], [-(2**62), -70, -3, -1, 0, 5, 2**62]
    )
    net, raw = net_of(*(Field(i, *shape) for i, shape in enumerate(shapes))), SampleType(width, signed)
    near = [*range(-70, 70), raw.lowest, raw.highest, -(2**29), 2**30 + 12345]
    rows = np.repeat(
        np.array(sorted({raw.clip(sample) for sample in near}))[:, None], len(net.fields), axis=1
    )
    graph = flatten(net, raw)
    netlist = target.lower(replace(graph, outputs={"codes": Output(tuple(graph.codes), 16)}))
    codes = port_values(netlist, SimpleNamespace(reloadable=None, port_types=[raw] * len(net.fields)), rows)[
        "codes"
    ]
    assert np.array_equal(codes, oracle.encode(net.fields, rows))


@pytest.mark.parametrize(("offset", "signed"), [(0, False), (-1, False), (-128, True), (-100, True)])
def test_samples_are_signed_only_if_that_covers_more_of_the_range(offset, signed):
    files = design_files(as_model(net_of(Field(0, 8, -4, offset))), HardwareOptions(raw_width=12))
    assert json.loads(files["manifest.json"])["samples"] == {"width": 12, "signed": signed}


@pytest.mark.parametrize(
    ("field", "message"), [(Field(0, 8, -4, 0), "under half of the range"), (Field(0, 8, 5, 0), "fractions")]
)
def test_samples_that_do_not_suit_the_model_draw_a_warning(field, message):
    with pytest.warns(QedWarning, match=message):
        design_files(as_model(net_of(field)), HardwareOptions(raw_width=8))


def test_sim_feeds_a_files_rows_as_samples_and_refuses_those_that_are_not(tmp_path):
    need("iverilog")
    write(tmp_path, net_of(Field(0, 4, -2, -8)), raw_width=8)
    np.save(tmp_path / "rows.npy", np.arange(-128, 128)[:, None])
    assert "on all 256 rows" in qed("sim", tmp_path, "--data", tmp_path / "rows.npy").output
    for value in (128, 0.5):
        np.save(tmp_path / "rows.npy", [[0], [value]])
        result = qed("sim", tmp_path, "--data", tmp_path / "rows.npy")
        assert result.exit_code == 1 and "row 2" in result.output and "from -128 to 127" in result.output
