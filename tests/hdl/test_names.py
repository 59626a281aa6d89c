import json
import re
import shutil
from pathlib import Path

import msgspec
import pytest

from qednet.backends.hdl.names import legal_name, quoted
from qednet.model import Column, Columns, Model
from tests.hdl_tools import assert_lint_clean, assert_passes, qed, write
from tests.random_nets import random_net

AWKWARD = [
    "a\nendmodule",
    "*/ x /*",
    "`ifdef X",
    "synopsys translate_off",
    "verilator lint_off",
    "ends in \\",
    "größe 温度",
    "??/",
    "${name} {% raw %}",
    '%s"',
]


@pytest.mark.parametrize(
    ("stem", "name"),
    [
        ("magic", "magic"),
        ("class", "class_net"),
        ("table", "table_net"),
        ("x", "x_net"),
        ("2x", "net_2x"),
        ("my data (1).v2", "my_data_1_v2"),
        ("données", "donnees"),
        ("温度", "net"),
        ("_hidden", "hidden"),
        ("a" * 300, "a" * 64),
    ],
)
def test_legal_name(stem, name):
    assert legal_name(stem) == name == legal_name(name)


@pytest.mark.slow
def test_a_design_may_have_the_name_of_anything_inside_it(tmp_path):
    net = random_net(3, "vote", field_bits=[3, 3])
    for stem in [
        "y",
        "clk",
        "scores",
        "q0",
        "result",
        "row",
        "core",
        "q",
        "in",
        "verilator",
        "process",
        "a__b",
    ]:
        for options in ({}, {"interface": "axis", "raw_width": 6}):
            write(tmp_path, net, name=legal_name(stem), pipeline=1, scores=True, **options)
            assert_passes(tmp_path)
            assert_lint_clean(tmp_path)


@pytest.mark.parametrize("text", AWKWARD)
def test_quoted_text_is_inert_and_can_be_read_back(text):
    assert json.loads(quoted(text)) == text
    assert quoted(text).isascii()
    assert not re.search(r"\n|\*/|/\*|`|\?\?|translate_off", quoted(text))


def test_users_text_changes_nothing_but_comments(tmp_path):
    count = len(AWKWARD)
    net = random_net(0, "dense", field_bits=[2] * count, n_classes=count)
    columns = Columns(
        tuple(Column(text, i, category=text) for i, text in enumerate(AWKWARD)), count, named=True
    )
    awkward = Model(tuple(AWKWARD), columns, net)
    plain = msgspec.structs.replace(awkward, classes=tuple(range(count)), columns=Columns.numeric(count))

    def code(folder, model):
        write(folder, model, raw_width=4, interface="axis")
        return [re.sub(r"//.*", "", path.read_text("ascii")) for path in sorted(folder.rglob("*.v"))]

    assert code(tmp_path / "awkward", awkward) == code(tmp_path / "plain", plain)
    assert_passes(tmp_path / "awkward")
    assert_lint_clean(tmp_path / "awkward")


@pytest.mark.parametrize("port", ["samples", "threshold"])
def test_a_file_that_is_named_like_a_port_needs_no_other_name(port, tmp_path):
    model = shutil.copy(Path(__file__).parents[1] / "fixtures/format2/pins.json", tmp_path / f"{port}.json")
    assert qed("export", model, "-o", tmp_path / "out").exit_code == 0
    assert json.loads((tmp_path / "out/manifest.json").read_text())["top"] == f"{port}_net"
