import json

import numpy as np
import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from qednet._support.files import write_files
from qednet.backends.hdl.design import HardwareOptions, design_files
from qednet.bounds.certificate import certify
from qednet.cli import main
from qednet.model import Columns, Evidence
from qednet.model.storage import dumps
from qednet.targets.xilinx import XILINX
from tests.random_nets import SHAPES, as_model, random_net


def inspect(model, folder, *flags):
    write_files(folder, {"model.json": dumps(model)})
    result = CliRunner().invoke(main, ["inspect", str(folder), *flags], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def measured(net):
    counts = np.eye(net.n_classes, dtype=int) * 50 + 1
    return replace(as_model(net), evidence=Evidence(holdout=tuple(map(tuple, counts.tolist()))))


@pytest.mark.parametrize("shape", SHAPES)
def test_text_and_json_give_the_models_facts(shape, tmp_path):
    model = measured(random_net(0, shape))
    facts, text = json.loads(inspect(model, tmp_path, "--json")), inspect(model, tmp_path)
    assert facts["luts"] == XILINX.size(model.net)
    assert [feature["lsb"] for feature in facts["features"]] == model.net.port_lsbs
    assert facts["certificate"]["sentence"] == certify(model).sentence()
    assert facts["shape"] in text and certify(model).sentence() in text


def test_a_model_without_evidence_is_still_described(tmp_path):
    text = inspect(as_model(random_net(0, "dense")), tmp_path)
    assert "Six-input LUTs" in text and "Certificate" not in text


def test_a_folder_gives_the_ports_of_its_design(tmp_path):
    model = measured(random_net(0, "vote"))
    write_files(tmp_path, design_files(model, HardwareOptions("core", pipeline=2)))
    assert "x_valid, 2 clocks later" in inspect(model, tmp_path)


def test_long_lists_are_cut_unless_all_is_asked_for(tmp_path):
    model = measured(random_net(0, "dense", n_classes=50))
    assert "and 20 more; --all lists them" in inspect(model, tmp_path)
    assert "more;" not in inspect(model, tmp_path, "--all")


def test_names_are_neither_markup_nor_escape_codes(tmp_path):
    model = measured(random_net(0, "dense", field_bits=[3], n_classes=2))
    model = replace(model, classes=("[/red]", "\x1b[2J"), columns=Columns.numeric(1, ["a\nb :smile:"]))
    text = inspect(model, tmp_path)
    assert "[/red]" in text and r"\x1b[2J" in text and r"a\nb :smile:" in text
    assert "\x1b" not in text
