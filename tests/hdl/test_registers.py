import itertools
import json
import subprocess

import numpy as np
import pytest
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner

from qednet.backends.hdl.folder import read_ports
from qednet.model import oracle
from qednet.verify.toolchain.simulation import simulate
from qednet.verify.toolchain.synthesis import synthesize
from tests.hdl_tools import assert_lint_clean, assert_passes, need, qed, replace_in, write
from tests.random_nets import as_model, random_net, random_typed_net, with_counts


def three_word_net(n_classes):
    return random_net(7, "vote", field_bits=[7] * 10, n_units=12, n_experts=12, n_classes=n_classes)


def cases_for(ports):
    """What each register holds. The first case is all zeros, and the last two differ by one word."""
    net, rng = ports.model.net, np.random.default_rng(0)

    def case(codes, threshold=0):
        [scores], [y] = oracle.scores(net, codes[None]), oracle.classify(net, codes[None])
        if ports.threshold:
            [margin] = oracle.margins(net, codes[None])
            scores, y = [ports.threshold.clip(threshold), margin], margin > threshold
        words = [int(score) - ports.scores.offset for score in scores] if ports.scores else []
        row = oracle.pack(net, codes[None])[0]
        packed = sum(word << 32 * c for c, word in enumerate(words))
        return {"ROW": int(row), "THRESHOLD": int(threshold), "CLASS": int(y), "SCORES": packed}

    rows = rng.integers(128, size=(200, 10))
    if ports.threshold:
        margins = oracle.margins(net, rows).tolist()
        far = itertools.cycle([2**31 - 1, -(2**31), 1 << ports.threshold.width, -(1 << 20)])
        thresholds = [next(far) if i % 3 == 2 else margin - i % 3 for i, margin in enumerate(margins)]
        pair = case(rows[0], margins[0]), case(rows[0], margins[0] - 1)
    else:
        thresholds = [0] * len(rows)
        pairs = ((case(row), case(np.append(127 - row[:4], row[4:]))) for row in rows)
        pair = next((a, b) for a, b in pairs if a["CLASS"] != b["CLASS"])
    return [case(rows[0] * 0), *map(case, rows[:12], thresholds), *pair]


@pytest.mark.quick_one_in(6)
@pytest.mark.parametrize("language", ["verilog", "vhdl"])
@pytest.mark.parametrize(
    "options",
    [{}, {"threshold_port": True}, {"pipeline": 5, "scores": True, "threshold_port": True}],
    ids=str,
)
def test_an_independent_master_gets_the_models_answers(tmp_path, options, language):
    simulator, flags = ("ghdl", ["--std=08"]) if language == "vhdl" else ("icarus", [])
    need("ghdl" if language == "vhdl" else "iverilog")
    model = with_counts(as_model(three_word_net(2 if options else 3)))
    write(tmp_path, model, interface="axil", language=language, **options)
    (tmp_path / "cases.json").write_text(json.dumps(cases_for(read_ports(tmp_path))))

    runner, design = get_runner(simulator), {"hdl_toplevel": "net_axil", "build_dir": tmp_path}
    runner.build(sources=sorted(tmp_path.glob("rtl/*")), build_args=flags, **design)
    results = runner.test("tests.hdl.register_client", test_args=flags, seed=0, **design)
    assert get_results(results) == (5, 0)


SMALL = with_counts(as_model(random_net(3, "vote", field_bits=[3, 3], n_classes=2)))


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (SMALL, {"threshold_port": True, "scores": True}),
        (SMALL, {"threshold_port": True, "raw_width": 20, "pipeline": 1, "style": "threshold"}),
        (random_typed_net(2, "table"), {"pipeline": 3, "scores": True}),
    ],
)
def test_it_passes_its_bench_and_lint(tmp_path, model, options):
    assert_passes(write(tmp_path, model, interface="axil", **options))
    assert_lint_clean(tmp_path)


@pytest.mark.slow
def test_the_bench_runs_as_gates_and_the_design_can_be_counted(tmp_path):
    need("yosys")
    net = random_net(4, "dense", field_bits=[3, 3])
    assert simulate(write(tmp_path, net, interface="axil", pipeline=1), simulator="yosys").passed
    result = synthesize(tmp_path, "ice40", seeds=0)
    assert result.ffs > net.input_width and result.latency == 4


@pytest.mark.quick_one_in(4)
@pytest.mark.parametrize(
    ("old", "new"),
    [
        (" && settled", ""),
        ("if (s_axi_wstrb[0]) row", "row"),
        (" || (answering && !s_axi_rready)", ""),
        (" || (written && !s_axi_bready)", ""),
        ("s_axi_awvalid && s_axi_wvalid", "s_axi_awvalid"),
        ("digest = 32'h", "digest = ~32'h"),
        ("<= setting[31:0]", "<= 32'd0"),
    ],
)
def test_the_bench_sees_faults_of_the_wrapper(tmp_path, old, new):
    need("iverilog")
    write(tmp_path, SMALL, interface="axil", pipeline=6, threshold_port=True)
    replace_in(tmp_path / "rtl/net_axil.v", old, new)
    assert not simulate(tmp_path).passed


def test_the_map_is_the_documented_one_and_the_constraint_names_the_clock(tmp_path):
    write(tmp_path, with_counts(as_model(three_word_net(2))))
    qed("export", tmp_path, "-o", tmp_path, "--interface", "axil", "--scores", "--threshold-port")
    registers = json.loads((tmp_path / "manifest.json").read_text())["registers"]
    assert registers["address_width"] == 6
    assert {name: tuple(register.values()) for name, register in registers["map"].items()} == {
        "DIGEST": (0x00, 1, "read"),
        "CLASS": (0x04, 1, "read"),
        "THRESHOLD": (0x08, 1, "read/write"),
        "ROW": (0x10, 3, "write"),
        "SCORES": (0x1C, 2, "read"),
    }
    assert "[get_ports s_axi_aclk]" in (tmp_path / "net.sdc").read_text()


@pytest.mark.quick_one_in(3)
@pytest.mark.parametrize("compiler", [["gcc", "-std=c99"], ["g++", "-std=c++11", "-xc++"]], ids=str)
@pytest.mark.parametrize(
    "net", [three_word_net(2), random_typed_net(0, "vote", n_classes=2)], ids=["x", "samples"]
)
def test_the_c_header_fills_the_registers_as_the_map_says(tmp_path, net, compiler):
    need(compiler[0])
    write(tmp_path, with_counts(as_model(net)), interface="axil", scores=True, threshold_port=True)
    ports, rng = read_ports(tmp_path), np.random.default_rng(0)
    values = [int(rng.choice([t.lowest, rng.integers(t.lowest, t.highest + 1)])) for t in net.port_types]
    kind = "uint16_t" if not net.samples else "int32_t" if any(t.signed for t in net.samples) else "uint32_t"
    (tmp_path / "main.c").write_text(f"""
        #include <stdio.h>
        #include "net_regs.h"
        int main(void) {{
            static uint32_t regs[32];
            const {kind} values[] = {{{", ".join(f"({kind}){value}" for value in values)}}};
            printf("%d ", net_regs_match(regs));
            regs[0] = 0x{ports.manifest()["digest"][:8]}, regs[1] = 7, regs[NET_REG_SCORES / 4 + 1] = 5;
            net_regs_set_threshold(regs, -3);
            printf("%d %d ", net_regs_match(regs), net_regs_classify(regs, values));
            printf("%d ", (int)net_regs_score(regs, 1));
            for (int i = 2; i < 32; i++) printf("%lu ", (unsigned long)regs[i]);
        }}""")
    strict = ["-Wall", "-Wextra", "-Wconversion", "-pedantic", "-Werror"]
    subprocess.run([*compiler, *strict, "main.c", "-o", "main"], cwd=tmp_path, check=True)
    printed = list(map(int, subprocess.check_output([tmp_path / "main"]).split()))
    row = sum(
        v % (1 << t.width) << lsb for v, t, lsb in zip(values, net.port_types, net.port_lsbs, strict=False)
    )
    words = [row >> low & 0xFFFF_FFFF for low in range(0, net.input_width, 32)]
    expected = [0, 1, 7, 5 + ports.scores.offset, 2**32 - 3, 0, *words, 0, 5]
    assert len(words) > 1 and printed == expected + [0] * (len(printed) - len(expected))
