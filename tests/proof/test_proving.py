import ast
import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import qednet.verify.proof.equivalence
from qednet.model import Ballot, Direct, Expert, Field, Net, Term, Unit, Vote
from qednet.targets import FPGAS
from qednet.verify.toolchain.proving import prove
from qednet.verify.toolchain.simulation import simulate
from tests.hdl_tools import need, qed, replace_in, write
from tests.random_nets import SHAPES, all_codes, random_net, random_typed_net, random_unit

SMALL = random_net(4, "vote", field_bits=[4, 3, 3], n_units=8, n_experts=8, n_classes=3)


@pytest.fixture(autouse=True)
def tools():
    need("yosys", "iverilog")


def committee(n_classes, votes, target="xilinx"):
    """With 96 bits in, and counters too long for one miter."""
    rng, width = np.random.default_rng(0), FPGAS[target].lut_inputs
    fields = tuple(Field(column, 8, 0, 0) for column in range(12))
    q_layer = tuple(random_unit(rng, fields, 3, 2) for _ in range(30))
    voted = np.arange(int(n_classes == 2), n_classes).repeat(votes).tolist()
    experts = tuple(
        Expert(tuple(rng.permutation(30)[:width].tolist()), tuple(rng.integers(2, size=1 << width).tolist()))
        for _ in voted
    )
    bias = (votes // 2, 0) if n_classes == 2 else (0,) * n_classes
    vote = Vote(tuple(map(Ballot, range(len(voted)), voted)), bias, tuple(range(n_classes)))
    return Net(n_classes, 3, fields, q_layer, experts, vote, target=target)


def assert_proved(folder):
    proof = prove(folder, 120)
    assert proof.proved, proof
    return proof


def assert_refuted(folder):
    """Also follows the command at the top of the bench that the proof left."""
    proof = prove(folder, 120)
    assert proof.verdict == "counterexample" and proof.counterexample.replayed_in == "icarus", proof
    [command] = re.findall(r"// +(iverilog .*)", Path(proof.counterexample.bench).read_text())
    assert "FAIL" in subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True).stdout
    return proof.counterexample


OPTIONS = [
    {},
    {"scores": True, "pipeline": 3},
    {"style": "threshold"},
    {"interface": "axis", "pipeline": 1},
    {"interface": "axil", "scores": True},
]


@pytest.mark.quick_one_in(6)
@pytest.mark.parametrize("seed", range(len(OPTIONS)))
@pytest.mark.parametrize("shape", SHAPES)
def test_random_nets_are_proved_from_the_pins(tmp_path, shape, seed):
    target = list(FPGAS)[(seed + SHAPES.index(shape)) % len(FPGAS)]
    assert_proved(write(tmp_path, random_typed_net(seed, shape, target), **OPTIONS[seed]))


@pytest.mark.quick_one_in(5)
@pytest.mark.parametrize("options", [{"raw_width": 9}, {"threshold_port": True, "pipeline": 2}], ids=str)
@pytest.mark.parametrize("shape", SHAPES)
def test_the_encoder_and_the_threshold_port_are_covered(tmp_path, shape, options):
    assert_proved(write(tmp_path, random_net(1, shape, n_classes=2), **options))


@pytest.mark.quick_one_in(3)
@pytest.mark.parametrize(
    ("n_classes", "votes", "target"), [(2, 90, "xilinx"), (2, 60, "ice40"), (5, 20, "ecp5")]
)
def test_long_counters_are_proved_by_parts(tmp_path, n_classes, votes, target):
    proof = assert_proved(write(tmp_path, committee(n_classes, votes, target), pipeline=2))
    assert proof.input_bits == 96 and proof.parts["the experts"] > votes // 2


@pytest.mark.quick_one_in(2)
@pytest.mark.parametrize("options", [{}, {"pipeline": 2, "scores": True, "interface": "axis"}], ids=str)
def test_vhdl_is_proved(tmp_path, options):
    need("ghdl")
    assert_proved(write(tmp_path, SMALL, language="vhdl", **options))
    replace_in(tmp_path / "rtl/net.vhd", " y <= ", " y <= not ")
    assert prove(tmp_path).verdict == "counterexample"


@pytest.mark.quick_one_in(6)
@pytest.mark.parametrize("seed", range(16))
def test_a_changed_table_is_refuted_just_if_some_answer_changes(tmp_path, seed):
    rng, core = np.random.default_rng(seed), write(tmp_path, SMALL) / "rtl/net.v"
    text = core.read_text()
    tables = list(re.finditer(r"(?<=localparam )(.+ = (\d+)'h)([0-9a-f_]+)", text, re.IGNORECASE))
    table = tables[rng.integers(len(tables))]
    flipped = int(table[3], 16) ^ 1 << int(rng.integers(int(table[2])))
    core.write_text(f"{text[: table.start()]}{table[1]}{flipped:x}{text[table.end() :]}")
    (assert_proved if simulate(tmp_path, all_codes(SMALL)).passed else assert_refuted)(tmp_path)


def test_the_provers_refute_without_the_help_of_trials(tmp_path, monkeypatch):
    for step in ("try_probes", "follow_leads", "widen"):
        monkeypatch.setattr(f"qednet.verify.proof.search.Search.{step}", lambda self: None)
    replace_in(write(tmp_path, SMALL) / "rtl/net.v", "assign y =", "assign y = (x == 10'd77) ^")
    assert assert_refuted(tmp_path).clocks == [{"x": 77}]


def test_one_wrong_input_out_of_all_is_found(tmp_path):
    core, word = write(tmp_path, committee(2, 40)) / "rtl/net.v", 0x9F3A_0C51_77E2_4B18_D06C_A5F3
    core.write_text(re.sub(r"assign y = (.+);", rf"assign y = (\1) ^ (x == 96'h{word:x});", core.read_text()))
    assert simulate(tmp_path).passed
    assert assert_refuted(tmp_path).clocks == [{"x": word}]


@pytest.mark.quick_one_in(4)
@pytest.mark.parametrize("seed", range(4))
def test_a_register_missing_from_one_path_is_found(tmp_path, seed):
    core = write(tmp_path, SMALL, pipeline=3) / "rtl/net.v"
    registers = re.findall(r" (\w+_r[23]) <= (.+);", core.read_text())
    name, source = registers[np.random.default_rng(seed).integers(len(registers))]
    replace_in(core, f" {name} <= {source};", "")
    replace_in(core, "endmodule", f"always @* {name} = {source};\nendmodule")
    assert len(assert_refuted(tmp_path).clocks) > 3


@pytest.mark.parametrize(("old", "new"), [("stage_valid[1];", "stage_valid[0];"), ("rst ? 2'd0 : ", "")])
def test_a_wrong_valid_signal_is_found(tmp_path, old, new):
    replace_in(write(tmp_path, SMALL, pipeline=2) / "rtl/net.v", old, new)
    assert list(assert_refuted(tmp_path).expected) == ["y_valid"]


@pytest.mark.parametrize(
    ("module", "old", "new", "cause"),
    [
        ("net", "assign y =", "// ", "nothing drives|Yosys warns"),
        ("net", "assign y =", "`ifndef SYNTHESIS\nassign y = 0;\n`endif\nassign y =", "`ifndef"),
        ("net", "assign y =", "assign y y =", "line [0-9]+ is outside"),
        ("net", "[9:0] x", "[10:0] x", "port x"),
        ("net_axis", "<= s_axis_tlast", "<= 1'b0", "wrapper"),
    ],
)
def test_what_cannot_be_decided_is_not_proved(tmp_path, module, old, new, cause):
    write(tmp_path, SMALL, interface="plain" if module == "net" else "axis")
    replace_in(tmp_path / f"rtl/{module}.v", old, new)
    result = qed("prove", tmp_path)
    assert result.exit_code == 1 and re.search(f"^UNDECIDED: .*({cause})", result.stdout), result.stdout


def test_the_command_exits_with_0_only_on_a_proof(tmp_path):
    result = qed("prove", write(tmp_path, SMALL))
    assert (result.exit_code, result.stdout) == (0, "PROVED: net equals the model on all 2^10 inputs.\n")
    assert qed("prove", tmp_path, "--timeout", 0.001).exit_code == 1
    (tmp_path / "logs/counterexample.v").write_text("// mine")
    replace_in(tmp_path / "rtl/net.v", "assign y = ", "assign y = ~")
    result = qed("prove", tmp_path, "--json")
    assert result.exit_code == 1 and json.loads(result.stdout)["verdict"] == "counterexample"
    assert "COUNTEREXAMPLE" in qed("prove", tmp_path).stdout
    assert (tmp_path / "logs/counterexample.v").read_text() == "// mine"


def test_a_net_that_reads_nothing(tmp_path):
    net = Net(
        2,
        1,
        (Field(0, 2, 0, 0),),
        (Unit((Term(0, 1),), 9),),
        (Expert((0,), (1, 0)),),
        Vote((), (0, 1), (0, 1)),
    )
    assert_proved(write(tmp_path, net))


def test_vhdl_tables_whose_low_half_is_0_are_proved(tmp_path):
    need("ghdl")
    fields = tuple(Field(column, 1, 0, 0) for column in range(6))
    units = tuple(Unit((Term(i, 1),), 1) for i in range(6))
    net = Net(2, 1, fields, units, (Expert(tuple(range(6)), (0,) * 63 + (1,)),), Direct())
    assert 'x"8000000000000000"' in (write(tmp_path, net, language="vhdl") / "rtl/net.vhd").read_text()
    assert_proved(tmp_path)


@pytest.mark.slow
def test_an_argmax_of_ten_long_sums_is_proved(tmp_path):
    assert assert_proved(write(tmp_path, committee(10, 40))).parts["the sums"] == 10


@pytest.mark.parametrize("votes", [20, 22])
def test_a_score_whose_top_bit_is_on_no_wire_is_proved_at_the_least_effort(tmp_path, monkeypatch, votes):
    monkeypatch.setattr(qednet.verify.proof.equivalence, "LEVELS", (1,))
    assert assert_proved(write(tmp_path, committee(6, votes, "ice40"))).parts["the sums"] < 6


@pytest.mark.slow
@pytest.mark.parametrize("target", ["ice40", "ecp5", "xilinx"])
def test_the_netlist_is_proved(tmp_path, target):
    proof = prove(write(tmp_path, committee(3, 4, target), pipeline=1, interface="axis"), netlist=True)
    assert proof.proved and proof.netlist == target, proof


def test_a_fault_of_synthesis_is_found(tmp_path, monkeypatch):
    """In place of a netlist comes the source, wrong on one input."""

    def miscompiled(work, ports, target, sources):
        text = b"".join(sources.values()).replace(b"assign y =", b"assign y = (x == 10'd77) ^")
        work.put({"netlist.v": text})
        return text

    monkeypatch.setattr("qednet.verify.toolchain.proving.mapped_verilog", miscompiled)
    result = qed("prove", write(tmp_path, SMALL), "--netlist")
    assert result.exit_code == 1 and "netlist of net does not equal" in result.stdout, result.stdout
    assert "x = 0x4d" in result.stdout


def test_the_reference_shares_no_code_with_the_lowering():
    nodes = [
        n
        for path in Path(qednet.verify.proof.__file__).parent.glob("*.py")
        for n in ast.walk(ast.parse(path.read_text()))
    ]
    names = {f"{n.module}.{a.name}" for n in nodes if isinstance(n, ast.ImportFrom) for a in n.names}
    names |= {a.name for n in nodes if isinstance(n, ast.Import) for a in n.names}
    ours = [name.split(".") for name in names if name.startswith("qednet.")]
    assert {parts[1] for parts in ours} == {"model", "_support", "verify"}
    assert {parts[2] for parts in ours if parts[1] == "verify"} == {"proof"}
    assert not {"graph", "flatten", "machine"} & {part for parts in ours for part in parts}
    # The lowering sizes its registers by the model's ranges, so the proof must find its own.
    assert not {"ranges", "range_of", "type_of"} & {n.attr for n in nodes if isinstance(n, ast.Attribute)}
