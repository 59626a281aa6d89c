import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from qednet._support.errors import QedError
from qednet.model import SampleType, stream_oracle
from qednet.model.front_end import Comparator, Counter, Delay, Filter, FrontEnd, Leak, Tap
from qednet.targets import FPGAS
from qednet.verify.proof.front_end import limits_of
from qednet.verify.toolchain.proving import prove
from qednet.verify.toolchain.simulation import simulate
from tests.hdl_tools import need, qed, replace_in, write
from tests.proof.edits import STREAM
from tests.random_front_ends import (
    GATES,
    random_event_model,
    random_front_end,
    random_samples,
    random_stream_model,
)

LANGUAGES = ["verilog", "vhdl"]
OPTIONS = [
    {"pipeline": 0},
    {"pipeline": 2, "scores": True, "language": "vhdl"},
    {"interface": "axis"},
    {"pipeline": 1, "threshold_port": True},
    {"pipeline": 0, "language": "vhdl"},
    {"style": "threshold", "pipeline": 1},
    {"interface": "axis", "language": "vhdl", "threshold_port": True},
]


@pytest.fixture(autouse=True)
def tools():
    need("yosys", "iverilog", "ghdl")


def front_end_file(folder, language, model=STREAM):
    return next(write(folder, model, language=language, pipeline=1, scores=True).glob("rtl/net_front_end.*"))


def add(path, statement, register=None):
    """The statement ends the clocked block, and so overrules the others. A new register has 20 bits."""
    text = path.read_text()
    if path.suffix == ".v":
        text = text.replace("\n    end\n", f"\n{statement}\n    end\n")
        text = text.replace("    reg ", f"    reg [19:0] {register};\n    reg ", bool(register))
    else:
        text = text.replace("end if;\n    end process", f"{statement}\nend if;\n    end process")
        text = text.replace(
            "    signal ", f"    signal {register} : unsigned(19 downto 0);\n    signal ", bool(register)
        )
    path.write_text(text)


def shorten(path, counter, bits):
    """Its readers get a 0 for the top bit."""
    text = re.sub(rf"\b{counter}\b(?! <= | : |;  +//)", "padded", path.read_text())
    if path.suffix == ".v":
        short = (
            f"wire [{bits - 1}:0] padded; reg [{bits - 2}:0] {counter}; assign padded = {{1'b0, {counter}}};"
        )
        text = text.replace(f"reg [{bits - 1}:0] {counter};", short)
    else:
        short = f" {counter} : std_logic_vector({bits - 2} downto 0); signal padded : "
        text = text.replace(f" {counter} : ", short).replace(
            "process (clk)", f"padded <= '0' & {counter}; process (clk)"
        )
        text = re.sub(rf'{counter} <= \w*"0+"', f"{counter} <= (others => '0')", text)
        text = text.replace(f"<= {counter}_d;", f"<= {counter}_d({bits - 2} downto 0);")
    path.write_text(text)


def assert_refuted(folder):
    proof = prove(folder, 60)
    assert proof.verdict == "counterexample" and proof.counterexample.replayed_in == "icarus", proof
    assert proof.counterexample.clocks[0]["rst"]
    return proof.counterexample


@pytest.mark.quick_one_in(5)
@pytest.mark.parametrize("seed", range(20))
def test_random_streams_are_proved(tmp_path, seed):
    options = OPTIONS[seed % len(OPTIONS)]
    model = random_stream_model(seed, 2 if "threshold_port" in options else 3)
    model = replace(model, net=replace(model.net, target=list(FPGAS)[seed % len(FPGAS)]))
    proof = prove(write(tmp_path, model, **options), 60)
    assert proof.proved and proof.stream and proof.parts["the registers"] > 5, proof
    assert proof.latency == json.loads((tmp_path / "manifest.json").read_text())["latency"]


@pytest.mark.quick_one_in(len(GATES))
@pytest.mark.parametrize("seed", range(1, len(GATES) + 1))
def test_random_triggers_are_proved(tmp_path, seed):
    options = OPTIONS[seed % len(OPTIONS)]
    model = random_event_model(seed, 2 if "threshold_port" in options else 3)
    model = replace(model, net=replace(model.net, target=list(FPGAS)[seed % len(FPGAS)]))
    proof = prove(write(tmp_path, model, **options), 60)
    assert proof.proved, proof


@pytest.mark.quick_one_in(7)
@pytest.mark.parametrize(
    ("module", "old", "new"),
    [
        ("net_front_end", "armed <= 1'd0", "armed <= 1'd1"),
        ("net_front_end", "else if (x_valid) armed", "else armed"),
        ("net_front_end", "if (restart) left_n", "if (rst) left_n"),
        ("net_front_end", "gate_open <= gate_open_d", "gate_open <= gate_open_d | gate_open"),
        ("net_front_end", "if (take_firing)", "if (x_valid)"),
        ("net", "core_valid && y != 2'd", "core_valid || y == 2'd"),
        ("net", "core_valid && y != ", "core_valid && {2{core_valid}} != "),
    ],
)
def test_a_fault_in_a_trigger_is_refuted(tmp_path, module, old, new):
    path = write(tmp_path, random_event_model(1), pipeline=1) / f"rtl/{module}.v"
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    assert_refuted(tmp_path)


@pytest.mark.slow
def test_a_dead_time_that_is_one_sample_short_is_refuted(tmp_path):
    model = random_event_model(1)
    front_end = replace(model.front_end, trigger=replace(model.front_end.trigger, dead=2))
    wrong = front_end_file(tmp_path / "wrong", "vhdl", replace(model, front_end=front_end))
    front_end_file(tmp_path / "right", "vhdl", model).write_text(wrong.read_text())
    assert_refuted(tmp_path / "right")


@pytest.mark.parametrize("seed", range(14))
def test_the_limits_that_are_assumed_hold_the_oracles_values(seed):
    front_end = random_front_end(seed, events=seed >= 10)
    rows = stream_oracle.features(front_end, random_samples(front_end, 10 * front_end.window + 50))
    low, high = np.array(limits_of(front_end))[list(front_end.features)].T
    assert len(rows) and (low <= rows).all() and (rows <= high).all()


@pytest.mark.slow
def test_wide_registers_behind_a_long_filter_are_proved(tmp_path):
    taps = (Tap(0, 3), Tap(2, -5), Tap(3, 7), Tap(1, 2))
    signals = (
        Delay(signal=0),
        Delay(signal=2),
        Filter(taps),
        Leak(6, signal=4),
        Counter(256, signal=4, drop=2),
    )
    front_end = FrontEnd(300, 100, (SampleType(16, True), SampleType(18, True)), signals, (5, 6))
    assert prove(write(tmp_path, random_stream_model(0, front_end=front_end)), 120).proved


def test_a_register_may_be_two_features(tmp_path):
    front_end = replace(STREAM.front_end, features=(*STREAM.front_end.features, 5))
    assert prove(write(tmp_path, random_stream_model(0, front_end=front_end)), 60).proved


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_counter_that_is_one_bit_short_is_refuted(tmp_path, language):
    shorten(front_end_file(tmp_path, language), "counter5", 3)
    assert assert_refuted(tmp_path).expected["y_valid"]


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_register_that_misses_the_reset_is_refuted(tmp_path, language):
    keeps = {"verilog": "if (rst) leak6 <= leak6;", "vhdl": "if rst = '1' then leak6 <= leak6; end if;"}
    add(front_end_file(tmp_path, language), keeps[language])
    assert_refuted(tmp_path)


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_delay_that_moves_without_x_valid_is_refuted(tmp_path, language):
    moves = {
        "verilog": "if (!rst) delay3 <= delay3_d;",
        "vhdl": "if rst = '0' then delay3 <= delay3_d; end if;",
    }
    add(front_end_file(tmp_path, language), moves[language])
    assert not all(clock["x_valid"] for clock in assert_refuted(tmp_path).clocks[1:])


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_fault_that_waits_a_million_clocks_is_not_proved(tmp_path, language):
    path = front_end_file(tmp_path, language)
    counts, strikes = {
        "verilog": ("age <= rst ? 20'd0 : age + 20'd1;", "if (!rst && &age) delay3 <= 1'd0;"),
        "vhdl": (
            "if rst = '1' then age <= (others => '0'); else age <= age + 1; end if;",
            """if rst = '0' and age = x"fffff" then delay3 <= "0"; end if;""",
        ),
    }[language]
    add(path, counts, "age")
    assert prove(tmp_path, 60).proved
    add(path, strikes)
    line = 1 + re.split("posedge clk|rising_edge", path.read_text())[0].count("\n")
    assert simulate(tmp_path).passed
    assert re.search(f"delay3 .* a register in rtl/{path.name}, line {line} ", prove(tmp_path, 60).cause)


def test_a_fault_that_no_short_run_shows_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("qednet.verify.proof.sequences._MOST_WORK", 1000)
    front_end = FrontEnd(
        4096, 4096, (SampleType(4),), (Comparator((Tap(0),), 8), Counter(4096, signal=1)), (2,)
    )
    shorten(front_end_file(tmp_path, "verilog", random_stream_model(0, front_end=front_end)), "counter2", 12)
    cause = prove(tmp_path, 60).cause
    assert re.search(r"counter2 in rtl/net_front_end.v, line \d+ has 11 of the 12 bits", cause), cause


@pytest.mark.quick_one_in(3)
@pytest.mark.parametrize(
    ("pipeline", "module", "old", "new"),
    [
        (2, "net", ".rst(rst), .x_valid(row_valid)", ".rst(1'b0), .x_valid(row_valid)"),
        (2, "net", ".samples(row)", ".samples(row >> 1)"),
        (2, "net_core", "stage_valid[1];", "stage_valid[0];"),
        (0, "net", "y_valid = row_valid", "y_valid = row_valid & x_valid"),
        (0, "net_front_end", "window_valid <=", "if (rst | x_valid) window_valid <="),
    ],
)
def test_a_fault_around_the_front_end_is_refuted(tmp_path, pipeline, module, old, new):
    replace_in(write(tmp_path, STREAM, pipeline=pipeline) / f"rtl/{module}.v", old, new)
    [command] = re.findall(r"// +(iverilog .*)", Path(assert_refuted(tmp_path).bench).read_text())
    assert "FAIL" in subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True).stdout


def test_the_verdict_says_what_is_covered(tmp_path):
    result = qed("prove", write(tmp_path, STREAM, pipeline=1, interface="axis"))
    assert result.exit_code == 0
    for words in ("every sequence of samples, gaps and resets", "after 2 clocks", "is as qednet writes it"):
        assert words in " ".join(result.stdout.split())
    with pytest.raises(QedError, match=r"netlist does not .* stream"):
        prove(tmp_path, netlist=True)
    replace_in(tmp_path / "rtl/net_axis.v", "s_axis_tvalid &", "s_axis_tvalid |")
    assert "wrapper" in prove(tmp_path).cause
