import itertools
import json
import re
import subprocess

import numpy as np
import pytest

from qednet._support.errors import QedError
from qednet.backends.hdl.design import HardwareOptions, design_files
from qednet.backends.hdl.options import STYLES
from qednet.model import Ballot, Columns, Direct, ENode, Expert, Field, Model, Net, Term, Unit, Vote, oracle
from tests.hdl_tools import assert_lint_clean, assert_passes, need, write
from tests.random_nets import SHAPES, all_codes, as_model, random_net

both_styles = pytest.mark.parametrize("style", STYLES)


@pytest.mark.quick_one_in(5)
@both_styles
@pytest.mark.parametrize("shape", SHAPES)
def test_equals_the_oracle_on_every_input(tmp_path, shape, style):
    folders = []
    for seed in range(5):
        net = random_net(seed, shape)
        folders.append(write(tmp_path / str(seed), net, name=f"net{seed}", style=style, scores=seed % 2 == 1))
        assert assert_passes(folders[-1]).rows == len(all_codes(net))
    assert_lint_clean(*folders)


INTERFACES = [{}, {"interface": "axis"}, {"interface": "axis", "bus_width": 8}]
COMBINATIONS = list(itertools.product(STYLES, [0, 3], INTERFACES, [False, True], [None, 7]))


@pytest.mark.quick_one_in(17)
@pytest.mark.parametrize("case", range(len(COMBINATIONS)))
def test_every_combination_of_options_passes_its_bench_and_lint(tmp_path, case):
    style, stages, interface, scores, raw_width = COMBINATIONS[case]
    net = random_net(case, SHAPES[case % len(SHAPES)], field_bits=[5, 6, 4], n_units=6)
    write(tmp_path, net, style=style, pipeline=stages, scores=scores, raw_width=raw_width, **interface)
    assert_passes(tmp_path)
    assert_lint_clean(tmp_path)


BYTE = (Field(0, 8, 0, 0),)
HALF = Unit((Term(0, 1),), 128)
COPY = (Expert((0,), (0, 1)),)
DEGENERATE = {
    "one class": Net(1, 4, BYTE, (HALF,), (Expert((0,), (0, 0)),), Direct()),
    "no fields": Net(2, 4, (), (), (Expert((), (1,)),), Direct()),
    "one bit": Net(2, 1, (Field(0, 1, 0, 0),), (Unit((Term(0, 1),), 1),), COPY, Direct()),
    "never fires": Net(2, 4, BYTE, (Unit((Term(0, 7),), 2**50),), COPY, Direct()),
    "always fires": Net(2, 4, BYTE, (Unit((Term(0, -7),), -(2**50)),), COPY, Direct()),
    "no terms": Net(2, 4, BYTE, (Unit((), 0),), COPY, Direct()),
    "only a default": Net(3, 4, BYTE, (HALF,), (Expert((), (2,), ()),), Direct()),
    "a node of no inputs": Net(3, 4, BYTE, (HALF,), (Expert((), (1, 2), (ENode((), ()),)),), Direct()),
    "no voters": Net(3, 4, BYTE, (), (), Vote((), (0, 2**31, -(2**31)), (0, 1, 2))),
    "ballots that cancel": Net(
        2, 4, BYTE, (HALF,), COPY, Vote((Ballot(0, 1), Ballot(0, 1, -1)), (0, 0), (1, 0))
    ),
}
ALL_ON = {"pipeline": 1, "interface": "axis", "bus_width": 8, "scores": True, "raw_width": 9}


@pytest.mark.quick_one_in(7)
@both_styles
@pytest.mark.parametrize("case", DEGENERATE)
def test_degenerate_models(tmp_path, case, style):
    model = Model(tuple(range(DEGENERATE[case].n_classes)), Columns.numeric(1), DEGENERATE[case])
    bare = write(tmp_path / "bare", model, name="bare", style=style)
    wrapped = write(tmp_path / "wrapped", model, name="wrapped", style=style, **ALL_ON)
    assert_passes(bare)
    assert_passes(wrapped)
    assert_lint_clean(bare, wrapped)


@pytest.mark.quick_one_in(3)
@both_styles
@pytest.mark.parametrize("tie_order", [(1, 0), (2, 0, 1), (3, 4, 0, 2, 1)])
def test_equal_scores_go_by_the_tie_order(tmp_path, tie_order, style):
    classes = len(tie_order)
    vote = Vote(tuple(Ballot(0, c) for c in range(classes)), (0,) * classes, tie_order)
    assert_passes(write(tmp_path, Net(classes, 4, BYTE, (HALF,), COPY, vote), style=style))
    results = {line.split("_")[2] for line in (tmp_path / "sim/vectors.hex").read_text().split()}
    assert results == {str(tie_order[0])}


def wide_sum(terms, bits, largest_weight):
    rng = np.random.default_rng(terms)
    weights = (
        rng.choice([-1, 1], terms) * rng.integers(largest_weight // 2, largest_weight + 1, terms)
    ).tolist()
    unit = Unit(tuple(Term(i, weight) for i, weight in enumerate(weights)), sum(weights) * (2**bits - 1) // 2)
    return Net(2, 16, tuple(Field(i, bits, 0, 0) for i in range(terms)), (unit,), COPY, Direct())


LARGE = {
    "sums past 32 bits": lambda: wide_sum(12, 16, 2**15 - 1),
    "257 features": lambda: wide_sum(257, 2, 3),
    "257 units": lambda: random_net(0, "sparse", field_bits=[2] * 3, n_units=257),
    "257 classes": lambda: random_net(0, "dense", n_units=8, n_classes=257),
    "129 voters": lambda: random_net(0, "vote", field_bits=[2] * 3, n_units=3, n_experts=129, n_classes=3),
    "5,000 terms": lambda: wide_sum(5000, 1, 2),
}


@pytest.mark.slow
@both_styles
@pytest.mark.parametrize("case", LARGE)
def test_large_models_neither_overflow_nor_give_giant_lines(tmp_path, case, style):
    need("iverilog")
    net = LARGE[case]()
    write(tmp_path, net, style=style)
    assert max(len(line) for line in (tmp_path / "rtl/net.v").read_text().splitlines()) < 160
    assert_passes(tmp_path)
    assert_lint_clean(tmp_path)


def test_a_row_can_be_packed_from_the_header_alone(tmp_path):
    """With a bench of its own, which also times the latency that the manifest states."""
    need("iverilog")
    net = random_net(3, "vote", field_bits=[5, 3, 6], n_classes=3)
    write(tmp_path, net, pipeline=4)
    header = (tmp_path / "rtl/net.v").read_text()
    layout = re.findall(r"x\[\d+:(\d+)\] +(\d+) +(-?\d+) +(-?\d+) +(\d+)", header)
    rows = np.random.default_rng(0).normal(10, 30, (200, 3))
    words = sum(
        (np.floor(rows[:, column] * 2.0**shift) - offset).clip(0, 2**bits - 1).astype(int) << lsb
        for lsb, bits, shift, offset, column in (map(int, field) for field in layout)
    )
    steps = "".join(f"x = {word}; tick; " for word in words)
    (tmp_path / "own.v").write_text(f"""
        module own;
            reg clk = 0, rst = 1, x_valid = 0; reg [13:0] x; wire y_valid; wire [1:0] y;
            net core (.clk(clk), .rst(rst), .x_valid(x_valid), .x(x), .y_valid(y_valid), .y(y));
            task tick; begin #1 if (!rst) $display("%0d", y_valid ? y : 9); clk = 1; #1 clk = 0; end endtask
            initial begin tick; rst = 0; x_valid = 1; {steps} x_valid = 0; repeat (6) tick; end
        endmodule""")
    subprocess.run(
        ["iverilog", "-g2001", "-o", "own", "own.v", *tmp_path.glob("rtl/*.v")], cwd=tmp_path, check=True
    )
    printed = list(map(int, subprocess.check_output(["vvp", "own"], cwd=tmp_path).split()))
    latency = json.loads((tmp_path / "manifest.json").read_text())["latency"]
    expected = oracle.predict(net, rows).tolist()
    assert latency == 4 and len(set(expected)) > 1
    assert printed == [9] * latency + expected + [9, 9]


def test_the_manifest_and_the_default_ports():
    fields = (Field(2, 5, -1, 3), Field(0, 8, 4, -7))
    model = Model(("no", "yes"), Columns.numeric(3, "abc"), Net(2, 4, fields, (HALF,), COPY, Direct()))
    files = design_files(model, HardwareOptions("gate"))
    assert files == design_files(model, HardwareOptions("gate"))
    manifest = json.loads(files["manifest.json"])
    expected = {"top": "gate", "classes": ["no", "yes"], "input_width": 13, "output_width": 1, "latency": 0}
    assert manifest.items() >= expected.items()
    assert manifest["features"] == [
        {"name": "c", "column": 2, "lsb": 0, "bits": 5, "shift": -1, "offset": 3},
        {"name": "a", "column": 0, "lsb": 5, "bits": 8, "shift": 4, "offset": -7},
    ]
    assert {*manifest["files"], "manifest.json"} == files.keys()
    assert re.findall(r"(?:input |output) wire (?:\[\d+:0\] )?(\w+)", files["rtl/gate.v"]) == ["x", "y"]


def test_a_second_design_replaces_the_first_and_spares_the_users_files(tmp_path):
    net = random_net(0, "vote")
    write(tmp_path, net, name="first", style="threshold", interface="axis")
    (tmp_path / "rtl/notes.txt").write_text("mine")
    write(tmp_path, net, name="second")
    assert not list(tmp_path.rglob("first*"))
    assert (tmp_path / "rtl/notes.txt").read_text() == "mine"
    assert_passes(tmp_path)


def test_a_manifest_cannot_have_files_outside_its_folder_removed(tmp_path):
    folder = write(tmp_path / "design", random_net(0, "vote"))
    (tmp_path / "precious").write_text("mine")
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["files"] += ["../precious", str(tmp_path / "precious")]
    (folder / "manifest.json").write_text(json.dumps(manifest))
    write(folder, random_net(0, "vote"))
    assert (tmp_path / "precious").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pipeline": -1}, "pipeline.* from 0 to 64"),
        ({"pipeline": 10**9}, "pipeline.* from 0 to 64"),
        ({"bus_width": 32}, "add interface='axis'"),
        ({"interface": "axis", "bus_width": 12}, "multiple of 8"),
        ({"interface": "axis", "bus_width": 0}, "from 8 to 4096"),
        ({"raw_width": 0}, "raw_width.* from 1 to 32"),
        ({"raw_signed": True}, "needs raw_width"),
        ({"style": "gates"}, "lut or threshold"),
        ({"name": "class"}, "such as class_net"),
    ],
)
def test_bad_options_name_the_argument(options, message):
    with pytest.raises(QedError, match=message):
        HardwareOptions(**options)


def test_simulation_and_synthesis_read_the_same_verilog():
    model = as_model(random_net(0, "vote", field_bits=[1], n_units=1))
    for style in STYLES:
        files = design_files(model, HardwareOptions(style=style, pipeline=1, interface="axis"))
        rtl = "".join(text for path, text in files.items() if path.startswith("rtl/"))
        assert set(re.findall(r"^\s*`(\w+)", rtl, re.MULTILINE)) == {"timescale", "default_nettype"}
