import re

import numpy as np
import pytest

from qednet.backends.hdl.load_file import bits_of
from qednet.backends.hdl.loads import Load
from qednet.verify.proof.loader import Format, LoaderReference
from qednet.verify.proof.logic import Logic
from qednet.verify.toolchain.proving import prove
from tests.hdl_tools import need, replace_in, write
from tests.random_loads import reloadable_net, reloadable_number, reloadable_stream, retrained
from tests.random_nets import as_model

MODEL = retrained(as_model(reloadable_net(1)))
LANGUAGES = ("verilog", "vhdl")


def proof_after(folder, language, file, edit, model=MODEL, **options):
    need("yosys", "iverilog", "ghdl")
    write(folder, model, language=language, **options)
    path = folder / "rtl" / f"{file}.{'vhd' if language == 'vhdl' else 'v'}"
    text = path.read_text()
    path.write_text(edit(text))
    assert path.read_text() != text
    return prove(folder)


@pytest.mark.quick_one_in(6)
@pytest.mark.parametrize(
    ("model", "options"),
    [
        (MODEL, {}),
        (retrained(as_model(reloadable_net(4, n_classes=2))), {"pipeline": 3, "threshold_port": True}),
        (as_model(reloadable_net(3, typed=False)), {"language": "vhdl", "interface": "axil", "scores": True}),
        (retrained(reloadable_number(3)), {"pipeline": 1}),
        (retrained(reloadable_stream(0, "ice40")), {"language": "vhdl"}),
        (reloadable_stream(1, events=True), {"interface": "axis"}),
    ],
)
def test_it_is_proved_for_every_load(tmp_path, model, options):
    need("yosys", "ghdl")
    proof = prove(write(tmp_path, model, **options))
    assert proof.proved and proof.reloadable and proof.parts["the shift registers"], proof


@pytest.mark.quick_one_in(2)
@pytest.mark.parametrize("language", LANGUAGES)
def test_two_tables_on_each_others_bits_of_the_chain_give_a_counterexample(tmp_path, language):
    def swap(text):
        taps = re.findall(r"(?:entry\(|entry => )(load_chain.\d+.)", text)[-2:]
        return re.sub("|".join(map(re.escape, taps)), lambda tap: taps[tap[0] == taps[0]], text)

    proof = proof_after(tmp_path, language, "net", swap)
    assert proof.verdict == "counterexample" and proof.counterexample.replayed_in, proof


@pytest.mark.quick_one_in(5)
@pytest.mark.parametrize(
    ("language", "file", "old", "new", "cause"),
    [
        (
            "verilog",
            "net_loader",
            ":0], load_bit};",
            ":2], load_staged[0], load_staged[1], load_bit};",
            "load_staged",
        ),
        (
            "vhdl",
            "net_loader",
            "0) & load_bit;",
            "2) & load_staged(0) & load_staged(1) & load_bit;",
            "load_staged",
        ),
        ("verilog", "net_loader", "load_writing && done && fits", "load_writing && done", "load_whole"),
        (
            "verilog",
            "net_loader",
            "assign ready = load_ready",
            "assign ready = load_ready || !load",
            "the port ready",
        ),
        ("verilog", "net_loader", "load_ended && !done", "load_ended", "does not shift"),
        ("verilog", "net_loader", "load_whole = 1'b1", "load_whole", "no value at power-up"),
        (
            "vhdl",
            "net_loader",
            "load_whole : std_logic := '1'",
            "load_whole : std_logic := '0'",
            "powers up as if",
        ),
        ("verilog", "net", "x_valid && ready", "x_valid", "y_valid is wrong"),
        ("verilog", "net", "assign y =", "reg spare; always @* spare = ready; assign y =", "may never run"),
        (
            "vhdl",
            "net_loader",
            "take, opens : std_logic;",
            "take, opens : std_logic := '0';",
            "is no register",
        ),
        ("vhdl", "net_loadable", "unsigned(index)", "unsigned(not index)", "outside the subset"),
    ],
)
def test_a_fault_in_loading_is_not_proved(tmp_path, language, file, old, new, cause):
    proof = proof_after(tmp_path, language, file, lambda text: text.replace(old, new), pipeline=1)
    assert proof.verdict == "undecided" and cause in proof.cause, proof


@pytest.mark.slow
def test_tables_that_power_up_wrong_give_a_counterexample(tmp_path):
    proof = proof_after(
        tmp_path, "verilog", "net_loadable", lambda text: text.replace("= FIRST[", "= ~FIRST[")
    )
    assert proof.verdict == "counterexample", proof


def test_a_fault_that_only_another_load_would_show_is_not_proved(tmp_path):
    first = as_model(reloadable_net(1))
    load = Load(first, "1" * 64)
    place = load.settings_lsb + load.layout.setting_bits - 1
    stuck = f"load_settings = {{1'b{load.chain >> place & 1}, load_chain[{place - 1}:64]}}"
    proof = proof_after(
        tmp_path, "verilog", "net", lambda text: re.sub(r"load_settings = [^;]*", stuck, text), first
    )
    assert proof.verdict == "undecided" and "for some load" in proof.cause, proof


@pytest.mark.slow
def test_a_front_end_that_runs_through_a_load_is_not_proved(tmp_path):
    need("yosys")
    replace_in(write(tmp_path, reloadable_stream(0)) / "rtl/net.v", "rst || !ready", "rst")
    assert "a clock without ready" in prove(tmp_path).cause


def test_the_reference_loader_leaves_each_bit_where_the_format_says():
    """On constants, its gates fold to constants."""
    layout, rng = Load(MODEL, "1" * 64).layout._replace(depth=4), np.random.default_rng(0)
    form = Format(*layout, layout.chain_bits, layout.column_bits)
    words = layout.words_of(77, rng.integers(16, size=layout.tables).tolist(), (1 << layout.setting_bits) - 2)
    reference = LoaderReference(Logic(), form)
    state, tables = reference.running | {"armed": [1], "staged": [0] * form.chain_bits}, [[]] * form.tables
    clocks = [pins for bit in bits_of(words) for pins in [(1, 0, 1 - bit)] * rng.integers(2) + [(1, 1, bit)]]
    for pins in [*clocks, (0, 0, 0), (0, 0, 0)]:
        if reference.shifts(state):
            tables = [[bit, *table] for bit, table in zip(state["staged"], tables, strict=False)]
        state = reference.step(state, *pins)
    settings = state["staged"][64:][: form.setting_bits]
    assert state["ready"] == [1] and form.contents(words) == (
        form.holding([*np.ravel(tables), *settings]),
        77,
    )
