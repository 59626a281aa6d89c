import json
import re
import subprocess
from pathlib import Path

import pytest
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner

from qednet import ChipLoader, QedError
from qednet.backends.hdl.bench import is_row, stimuli_of
from qednet.backends.hdl.folder import read_ports
from qednet.backends.hdl.load_file import load_text
from qednet.model import oracle
from qednet.model.storage import dumps
from qednet.verify.toolchain.simulation import simulate
from qednet.verify.toolchain.synthesis import synthesize
from tests.c_programs import CHECKED, STRICT
from tests.hdl_tools import assert_lint_clean, assert_passes, need, qed, replace_in, write
from tests.random_loads import random_values, reloadable_net, reloadable_number, reloadable_stream, retrained
from tests.random_nets import as_model

FIRST = as_model(reloadable_net(1))
DETECTOR = retrained(as_model(reloadable_net(2, n_classes=2)))
DESIGNS = {
    "combinational": (FIRST, {}),
    "pipelined": (DETECTOR, {"pipeline": 64, "scores": True, "threshold_port": True}),
    "axis": (retrained(as_model(reloadable_net(3, typed=False))), {"interface": "axis", "pipeline": 2}),
    "axil": (DETECTOR, {"interface": "axil", "pipeline": 2, "scores": True, "threshold_port": True}),
    "number": (reloadable_number(3), {"interface": "axil"}),
    "stream": (retrained(reloadable_stream(0)), {}),
    "events": (reloadable_stream(1, events=True), {"interface": "axis", "pipeline": 0}),
}


def some_stimuli(folder, count=100):
    rows = [line for line in (folder / "sim/vectors.hex").read_text().split() if is_row(line)]
    return stimuli_of(read_ports(folder), rows[:count])


@pytest.mark.quick_one_in(7)
@pytest.mark.parametrize("language", ["verilog", "vhdl"])
@pytest.mark.parametrize("design", DESIGNS)
def test_the_bench_runs_three_models_with_bad_loads_between(tmp_path, design, language):
    need("ghdl" if language == "vhdl" else "iverilog")
    model, options = DESIGNS[design]
    write(tmp_path, model, language=language, **options)
    result = simulate(tmp_path, None if design == "combinational" else some_stimuli(tmp_path))
    assert result.passed and result.models == 3, result
    if language == "verilog":
        assert_lint_clean(tmp_path)


@pytest.mark.quick_one_in(4)
@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("net.v", "x_valid && ready", "x_valid"),
        ("net_loader.v", "load_writing && done && fits", "load_writing && done"),
        ("net_loader.v", "load_heading && fits", "load_heading"),
        ("net_loadable.v", "FIRST[SIZE-1:0]", "0"),
    ],
)
def test_the_bench_sees_a_faulty_loader(tmp_path, file, old, new):
    need("iverilog")
    write(tmp_path, FIRST, pipeline=2)
    replace_in(tmp_path / "rtl" / file, old, new)
    assert not simulate(tmp_path, some_stimuli(tmp_path)).passed


@pytest.mark.slow
@pytest.mark.parametrize("way", [{"simulator": "yosys"}, {"netlist": "xilinx"}], ids=str)
def test_the_gates_power_up_and_load_too(tmp_path, way):
    need("yosys", "iverilog", "ghdl")
    write(tmp_path, retrained(FIRST), pipeline=1, language="vhdl")
    assert simulate(tmp_path, some_stimuli(tmp_path), **way).passed


@pytest.mark.parametrize(
    "pins", ["", ".clk(clk),", ".clk(clk), .load(1'b1), .load_valid(1'b1), .load_bit(1'b0),"]
)
def test_it_runs_its_first_model_with_the_load_port_open_or_pulled_high(tmp_path, pins):
    need("iverilog")
    write(tmp_path, retrained(FIRST))
    net, values = FIRST.net, random_values(FIRST.net, 50)
    rows = "".join(f"x = 'h{row:x}; #2 if (ready) $display(y);" for row in oracle.pack(net, values))
    (tmp_path / "bench.v").write_text(
        f"module bench; reg [{net.input_width - 1}:0] x; wire [{net.output_width - 1}:0] y; "
        "wire ready; reg clk = 0; always #1 clk = !clk; "
        f"net core ({pins} .samples(x), .y(y), .ready(ready)); "
        f"initial begin {rows} $finish(0); end endmodule"
    )
    subprocess.run(["iverilog", "-s", "bench", "bench.v", *tmp_path.glob("rtl/*")], cwd=tmp_path, check=True)
    printed = subprocess.check_output(["vvp", "a.out"], cwd=tmp_path).split()
    assert list(map(int, printed)) == oracle.classify(net, oracle.codes_at_port(net, values)).tolist()


@pytest.mark.parametrize("language", ["verilog", "vhdl"])
def test_a_retrained_model_exports_the_same_rtl_and_another_load(tmp_path, language):
    first, second = tmp_path / "first", tmp_path / "second"
    for folder, model in ((first, FIRST), (second, retrained(FIRST))):
        (tmp_path / "load.json").write_text(dumps(model))
        options = "-o", folder, "--language", language, "--interface", "axil"
        assert qed("export", tmp_path / "load.json", *options).exit_code == 0
    same = [*first.glob("rtl/*"), first / "load_net_load.h"]
    assert all(path.read_bytes() == (second / path.relative_to(first)).read_bytes() for path in same)
    old, new = (json.loads((folder / "manifest.json").read_text()) for folder in (first, second))
    assert new["loading"]["first_model_id"] == old["loading"]["model_id"] == int(old["digest"][:8], 16)
    assert ChipLoader(first).words(second / new["loading"]["file"])[1] == int(new["digest"][:8], 16)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"style": "threshold"}, "made of tables"),
        ({"raw_width": 8}, "cannot be loaded"),
        ({"name": "ready"}, "signal"),
    ],
)
def test_options_that_cannot_be_loaded_are_refused(tmp_path, options, message):
    with pytest.raises(QedError, match=message):
        write(tmp_path, reloadable_net(3, typed=False), **options)


def test_no_pipeline_outruns_the_loader(tmp_path):
    with pytest.raises(QedError, match=r"estimated at 238 MHz.*The loader sets that limit"):
        write(tmp_path, FIRST, pipeline="auto", clock_mhz=300)


def test_sim_speaks_only_for_the_load_of_its_model(tmp_path):
    write(tmp_path / "a", FIRST), write(tmp_path / "b", retrained(FIRST))
    (tmp_path / "b/net.load.hex").replace(tmp_path / "a/net.load.hex")
    with pytest.raises(QedError, match="not the load of model"):
        simulate(tmp_path / "a")


def bad_loads(words):
    """Each with the message of ChipLoader, and the status in C."""
    return [
        ([words[0] ^ 1, *words[1:]], "is for the wiring", 1),
        (words[:-1], "is cut short", 2),
        ([*words, 0], "is too long", 2),
        ([], "is empty", 2),
        ([words[0], words[1] ^ 4, *words[2:]], "is damaged", 3),
        ([*words[:3], *[0] * (len(words) - 3)], "is damaged", 3),
        ([*words[:-1], words[-1] ^ 1 << 31], "is damaged", 3),
    ]


def test_python_sends_nothing_of_a_bad_file(tmp_path):
    loader, file, sent = ChipLoader(write(tmp_path, FIRST)), tmp_path / "net.load.hex", []
    words, text = loader.words(file), file.read_text()
    file.write_bytes(b"\xef\xbb\xbf" + text.upper().replace("\n", "\r\n").encode())
    assert loader.words(file) == words
    for bad, message in [*((load_text(w), m) for w, m, _ in bad_loads(words)), (dumps(FIRST), "not 32 bits")]:
        file.write_text(bad)
        with pytest.raises(QedError, match=message):
            loader.load_port(file, lambda *levels: sent.append(levels), int)
    assert not sent
    with pytest.raises(QedError, match="no AXI4-Lite"):
        loader.running(None)


def run_loading_c(folder, body, words):
    need("cc")
    (folder / "main.c").write_text(
        """#include "net_load.h"
        #include <inttypes.h>
        #include <stdio.h>
        static uint32_t words[NET_LOAD_WORDS + 1];
        void drive(void *file, int load, int valid, int bit)
        { fprintf((FILE *)file, "%d%d%d ", load, valid, bit); }
        uint32_t running(void *file) { (void)file; return words[1]; }
        int main(void) {
            size_t count = 0;
            while (count <= NET_LOAD_WORDS && scanf("%" SCNx32, &words[count]) == 1) count++;
        """
        + body
        + "}\n"
    )
    subprocess.run(["cc", *STRICT.split(), *CHECKED.split(), "main.c"], cwd=folder, check=True)
    quiet = {"env": {"ASAN_OPTIONS": "detect_leaks=0"}, "capture_output": True, "text": True}
    return [subprocess.run(folder / "a.out", input=load_text(some), **quiet) for some in words]


def test_c_and_python_drive_the_port_alike_and_the_design_takes_it(tmp_path):
    need("iverilog")
    model = retrained(FIRST)
    loader, file, clocks = ChipLoader(write(tmp_path, model)), tmp_path / "net.load.hex", []
    words = loader.words(file)
    loader.load_port(file, lambda *levels: clocks.append("{}{}{}".format(*levels)), lambda: words[1])
    loads, _, statuses = zip(*bad_loads(words), strict=True)
    body = "return (int)net_load_port(words, count, drive, running, stdout);"
    good, *bad = run_loading_c(tmp_path, body, [words, *loads])
    assert (good.returncode, good.stdout.split()) == (0, clocks)
    assert [(run.returncode, run.stdout) for run in bad] == [(status, "") for status in statuses]

    steps = "".join(f"pins = 'b{levels}; #1 clk = 1; #1 clk = 0;\n" for levels in clocks)
    (tmp_path / "bench.v").write_text(
        "module bench; reg clk = 0; reg [2:0] pins; wire ready; wire [31:0] id; "
        "net core (.clk(clk), .load(pins[2]), .load_valid(pins[1]), .load_bit(pins[0]), .ready(ready), "
        f".model_id(id)); initial begin {steps} $display(ready, , id); end endmodule"
    )
    subprocess.run(["iverilog", "-s", "bench", "bench.v", *tmp_path.glob("rtl/*")], cwd=tmp_path, check=True)
    assert list(map(int, subprocess.check_output(["vvp", "a.out"], cwd=tmp_path).split())) == [1, words[1]]


def test_c_loads_through_the_registers_and_reads_back_the_model(tmp_path):
    words = ChipLoader(write(tmp_path, FIRST, interface="axil")).words(tmp_path / "net.load.hex")
    named = read_ports(tmp_path).registers.named
    loading, load = (named[name].address // 4 for name in ("LOADING", "LOAD"))
    body = f"""uint32_t regs[64] = {{0}};
        printf("%d ", (int)net_load_registers(regs, words, count));
        regs[0] = words[1];
        printf("%d ", (int)net_load_registers(regs, words, count));
        printf("%" PRIu32 " %" PRIu32, regs[{loading}], regs[{load}]);"""
    good, short = run_loading_c(tmp_path, body, [words, words[:-1]])
    assert (good.stdout, short.stdout) == (f"4 0 0 {words[-1]}", "2 2 0 0")


@pytest.mark.slow
@pytest.mark.parametrize("language", ["verilog", "vhdl"])
def test_python_loads_through_an_independent_master(tmp_path, language):
    simulator, flags = ("ghdl", ["--std=08"]) if language == "vhdl" else ("icarus", [])
    need("ghdl" if language == "vhdl" else "iverilog")
    cases, values = [], random_values(FIRST.net, 8)
    for number, model in enumerate([FIRST, retrained(FIRST, 1), retrained(FIRST, 2)]):
        folder = write(tmp_path / str(number), model, interface="axil", pipeline=2, language=language)
        answers = oracle.classify(model.net, oracle.codes_at_port(model.net, values)).tolist()
        rows = [
            {"ROW": row, "CLASS": y} for row, y in zip(oracle.pack(model.net, values), answers, strict=True)
        ]
        cases.append(
            {"id": read_ports(folder).load.model_id, "file": str(folder / "net.load.hex"), "rows": rows}
        )
    assert len({str(case["rows"]) for case in cases}) == 3
    (tmp_path / "0/cases.json").write_text(json.dumps(cases))
    runner, design = get_runner(simulator), {"hdl_toplevel": "net_axil", "build_dir": tmp_path / "0"}
    runner.build(sources=sorted(tmp_path.glob("0/rtl/*")), build_args=flags, **design)
    assert get_results(runner.test("tests.hdl.load_client", test_args=flags, seed=0, **design)) == (1, 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "options"),
    [(reloadable_stream(0), {"pipeline": 6}), (as_model(reloadable_net(1, target="ice40")), {"pipeline": 2})],
    ids=["xilinx", "ice40"],
)
def test_the_stated_area_covers_what_synthesis_takes(tmp_path, model, options):
    need("yosys", "nextpnr-ice40")
    stated = read_ports(write(tmp_path, model, **options)).area().total
    assert 0.75 * stated <= synthesize(tmp_path, seeds=0).luts <= stated


def test_a_stored_model_gives_the_load_that_its_chip_takes(tmp_path):
    stored = Path(__file__).parents[1] / "fixtures/format4/retrained.json"
    assert qed("export", stored, "-o", tmp_path, "--name", "net").exit_code == 0
    assert (tmp_path / "net.load.hex").read_text() == stored.with_suffix(".load.hex").read_text()
    assert json.loads((tmp_path / "model.json").read_text()) == json.loads(stored.read_text())
    assert not re.search(
        "`ifn?def|translate_off", "".join(path.read_text() for path in tmp_path.glob("rtl/*"))
    )
    assert_passes(tmp_path, some_stimuli(tmp_path))
