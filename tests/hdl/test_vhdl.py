import itertools
import json
import re
import subprocess

import numpy as np
import pytest
from msgspec.structs import replace

from qednet._support.errors import QedError
from qednet.backends.hdl.design import HardwareOptions, rtl_files
from qednet.backends.hdl.names import legal_name
from qednet.backends.hdl.options import STYLES
from qednet.model import Column, Columns, Field, Model
from qednet.targets import FPGAS
from qednet.verify.toolchain.simulation import simulate
from qednet.verify.toolchain.synthesis import synthesize
from tests.hdl.test_design import ALL_ON, DEGENERATE, wide_sum
from tests.hdl.test_names import AWKWARD
from tests.hdl_tools import SCRIPTS, need, qed, replace_in, write
from tests.random_nets import (
    SHAPES,
    all_codes,
    as_model,
    random_net,
    random_typed_net,
    rows_for,
    with_counts,
)

# Each of its classes wins on many inputs.
NET = random_net(4, "vote", field_bits=[3, 3, 2], n_units=8, n_experts=8, n_classes=3)
WARNINGS = "binding library body specs unused hide others port port-bounds useless"


@pytest.fixture(autouse=True)
def ghdl():
    need("ghdl")


def write_vhdl(folder, model, **options):
    return write(folder, model, language="vhdl", **options)


def assert_passes_in_silence(folder):
    result = simulate(folder)
    assert result.passed and result.simulator == "ghdl", result
    logs = [line for log in sorted(folder.glob("logs/*")) for line in log.read_text().splitlines()]
    verdict = [f"checked={result.rows} wrong=0 first_wrong=0 faults=0", "PASS"]
    assert [line for line in logs if not line.startswith(("# ", "$ "))] == verdict
    # With more warnings on, and the design's files in no order of dependence.
    flags = ["--std=08", *(f"-W{warning}" for warning in WARNINGS.split())]
    paths = sorted(folder.glob("rtl/*")) + sorted(folder.glob("sim/*.vhd"))
    run = subprocess.run(["ghdl", "-a", *flags, *paths], cwd=folder, capture_output=True, text=True)
    assert (run.returncode, run.stdout + run.stderr) == (0, "")


INTERFACES = [{}, {"interface": "axis"}, {"interface": "axis", "bus_width": 8}, {"interface": "axil"}]
COMBINATIONS = list(itertools.product(STYLES, ["codes", "raw", "typed"], INTERFACES))


def random_design(seed):
    """Seeds go through every style, input and interface, and draw the other options."""
    rng = np.random.default_rng(seed)
    style, inputs, interface = COMBINATIONS[seed % len(COMBINATIONS)]
    shape, target = SHAPES[rng.integers(len(SHAPES))], list(FPGAS)[rng.integers(4)]
    options = {"style": style, "pipeline": int(rng.choice([0, 1, 3])), "scores": rng.random() < 0.5}
    options |= interface | {"threshold_port": rng.random() < 0.4}
    sizes = {"n_units": 4, "n_experts": 2, "n_classes": 2 if options["threshold_port"] else None}
    if inputs == "typed":
        net = random_typed_net(seed, shape, **sizes)
    else:
        net = random_net(seed, shape, field_bits=[5, 6, 4], **sizes)
    if inputs == "raw":
        options |= {"raw_width": int(rng.choice([1, 7, 7, 32])), "raw_signed": rng.random() < 0.5}
    return with_counts(as_model(replace(net, target=target)), seed), options


@pytest.mark.quick_one_in(11)
@pytest.mark.parametrize("seed", range(len(COMBINATIONS)))
def test_equals_the_oracle_under_each_option_with_no_warning(tmp_path, seed):
    model, options = random_design(seed)
    assert_passes_in_silence(write_vhdl(tmp_path, model, **options))


@pytest.mark.quick_one_in(4)
@pytest.mark.parametrize("target", FPGAS)
def test_each_targets_adders(tmp_path, target):
    net = replace(wide_sum(4, 8, 100), target=target)
    assert_passes_in_silence(write_vhdl(tmp_path, net))
    cells = {path.stem.removeprefix("net_") for path in tmp_path.glob("rtl/*")}
    assert cells & {"add", "chain", "sub"}


@pytest.mark.quick_one_in(5)
@pytest.mark.parametrize("case", range(len(DEGENERATE)), ids=list(DEGENERATE))
def test_degenerate_models(tmp_path, case):
    net = list(DEGENERATE.values())[case]
    model = Model(tuple(range(net.n_classes)), Columns.numeric(1), net)
    options = [ALL_ON, {"interface": "axil", "scores": True}, {}][case % 3]
    assert_passes_in_silence(write_vhdl(tmp_path, model, style=STYLES[case % 2], **options))


@pytest.mark.slow
@pytest.mark.parametrize("net", [wide_sum(12, 16, 2**15 - 1), wide_sum(150, 2, 3)], ids=["wide", "long"])
def test_sums_past_vhdls_integers_and_words_of_many_parts(tmp_path, net):
    [unit] = net.q_layer
    terms = tuple(replace(term, weight=abs(term.weight)) for term in unit.terms[::-1])
    half = sum(term.weight for term in terms) * net.fields[0].max_code // 2
    net = replace(net, q_layer=(replace(unit, terms=terms, threshold=half),))
    assert_passes_in_silence(write_vhdl(tmp_path, net, style="threshold"))


@pytest.mark.slow
def test_weights_past_vhdls_integers(tmp_path):
    net = replace(wide_sum(2, 2, 3), fields=(Field(0, 2, 2, 1), Field(1, 2, 0, 1)))
    write_vhdl(tmp_path, net, style="threshold", raw_width=32, raw_signed=True)
    assert re.search(r"WEIGHT_WIDTH => 3[3-9]", (tmp_path / "rtl/net_raw.vhd").read_text())
    assert_passes_in_silence(tmp_path)
    assert "mistranslates a weight" in qed("sim", tmp_path, "--simulator", "icarus").output


@pytest.mark.parametrize("seed", range(4, 12))
def test_every_module_has_the_verilogs_ports(seed):
    model, options = random_design(seed)
    verilog, vhdl = (
        rtl_files(model, HardwareOptions(language=each, **options)) for each in ("verilog", "vhdl")
    )
    assert [f"{path}hd" for path in verilog] == list(vhdl)
    for path in (path for path in verilog if re.fullmatch(r"rtl/net(_raw|_encoder|_axi.)?\.v", path)):
        ports = re.findall(r"(in|out)put +(?:wire|reg) +(?:signed )?(?:\[(\d+):0\] )?(\w+)", verilog[path])
        entity = vhdl[f"{path}hd"].split("end entity")[0]
        found = re.findall(r"(\w+) +: (in|out) +std_logic(?:_vector\((\d+) downto 0)?", entity)
        assert ports and ports == [(direction, high, name) for name, direction, high in found]


@pytest.mark.parametrize(
    ("stem", "name"),
    [
        ("Magic", "Magic"),
        ("classifier", "classifier"),
        ("Signal", "Signal_net"),
        ("TABLE", "TABLE_net"),
        ("X", "X_net"),
        ("work", "work_net"),
        ("data (1)", "data_1"),
        ("a__b_", "a_b"),
        ("a" * 63 + "_b", "a" * 63),
    ],
)
def test_legal_name(stem, name):
    assert legal_name(stem, language="vhdl") == name == legal_name(name, language="vhdl")


def test_a_name_that_only_verilog_takes_is_refused_if_given_and_else_mended(tmp_path):
    with pytest.raises(QedError, match=r"cannot name a VHDL entity.*such as Signal_net"):
        HardwareOptions("Signal", language="vhdl")
    qed("export", write(tmp_path, NET, name="Signal"), "-o", tmp_path, "--language", "vhdl")
    assert {path.name for path in tmp_path.glob("rtl/*")} >= {"Signal_net.vhd"}
    assert not list(tmp_path.rglob("*.v"))
    assert "PASS: the VHDL" in qed("sim", tmp_path).output


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [{"interface": "axis", "bus_width": 8}, {"raw_width": 6}, {"interface": "axil", "style": "threshold"}],
    ids=str,
)
def test_a_design_may_have_the_name_of_anything_inside_it(tmp_path, options):
    net = replace(wide_sum(2, 8, 7), target="ecp5" if "raw_width" in options else "xilinx")
    options = options | {"pipeline": 1, "scores": True, "threshold_port": True, "language": "vhdl"}

    def files(name):
        return rtl_files(with_counts(as_model(net)), HardwareOptions(name, **options))

    code = re.sub(r'--.*|x?"\w*"', "", "".join(files("net").values()))
    words = set(re.findall(r"\b(?!net)[a-z]\w*", code.lower()))
    words |= {word.rpartition("_")[0] for word in words if word.endswith(("_cut", "_ltu", "_encoder"))}
    for i, word in enumerate(sorted(word for word in words if not re.search(r"part\d|_b\d", word))):
        # Upper case stands for any, and a file holds the whole design so that few need be opened.
        (tmp_path / f"{i}.vhd").write_text("".join(files(legal_name(word.upper(), language="vhdl")).values()))
    paths = sorted(tmp_path.iterdir())
    run = subprocess.run(["ghdl", "-s", "--std=08", "-Wno-library", *paths], capture_output=True, text=True)
    assert len(paths) > 60 and (run.returncode, run.stderr) == (0, "")


def test_users_text_changes_nothing_but_comments(tmp_path):
    texts = [*AWKWARD, "a\vend;\fend;\r", "\x85end;", "-- pragma synthesis_off"]
    net = random_net(0, "dense", field_bits=[1] * len(texts), n_classes=len(texts))
    columns = Columns(tuple(Column(t, i, category=t) for i, t in enumerate(texts)), len(texts), named=True)

    def code(folder, model):
        write_vhdl(folder, model, raw_width=2)
        return [re.sub(r"--[ -~]*", "", path.read_text("ascii")) for path in sorted(folder.rglob("*.vhd"))]

    assert code(tmp_path / "awkward", Model(tuple(texts), columns, net)) == code(tmp_path / "plain", net)
    assert "synthesis_off" not in (tmp_path / "awkward/rtl/net_raw.vhd").read_text()
    assert_passes_in_silence(tmp_path / "awkward")


def bench_alone(folder):
    """As the comment at the top of the bench says to run it."""
    [command] = re.findall(r"-- +(ghdl .*)", (folder / "sim/net_tb.vhd").read_text())
    return subprocess.run(command, shell=True, cwd=folder / "sim", capture_output=True, text=True)


@pytest.mark.quick_one_in(6)
@pytest.mark.parametrize(
    ("interface", "path", "old", "new"),
    [
        ("plain", "rtl/net.vhd", "return lut_shifted(0)", "return lut_shifted(1)"),
        ("plain", "rtl/net.vhd", "    y <= ", "-- "),
        ("plain", "rtl/net.vhd", "y_valid <= stage_valid(1)", "y_valid <= stage_valid(0)"),
        ("plain", "rtl/net.vhd", "rst = '1'", "false"),
        ("plain", "sim/vectors.hex", "1_7f_", "1_7"),
        ("axis", "rtl/net_axis.vhd", "<= s_axis_tlast", "<= '0'"),
        ("axis", "rtl/net_axis.vhd", "aresetn and not full", "aresetn"),
        ("axis", "rtl/net_axis.vhd", " and m_axis_tready = '1'", ""),
        ("axil", "rtl/net_axil.vhd", " and settled", ""),
        ("axil", "rtl/net_axil.vhd", "s_axi_wstrb(0) = '1'", "true"),
        ("axil", "rtl/net_axil.vhd", " or (answering and not s_axi_rready)", ""),
    ],
)
def test_the_bench_can_fail(tmp_path, interface, path, old, new):
    write_vhdl(tmp_path, NET, pipeline=4 if interface == "axil" else 2, interface=interface)
    replace_in(tmp_path / path, old, new)
    assert qed("sim", tmp_path).exit_code == 1
    alone = bench_alone(tmp_path)
    assert alone.returncode != 0 and "FAIL" in alone.stdout + alone.stderr


def test_the_bench_alone_and_a_file_of_rows(tmp_path):
    folder = write_vhdl(tmp_path / "a space", NET, raw_width=8, interface="axis")
    assert bench_alone(folder).stdout.endswith("PASS\n")
    write_vhdl(folder, NET)
    np.save(tmp_path / "rows.npy", rows_for(NET, all_codes(NET)[:77]))
    result = json.loads(qed("sim", folder, "--data", tmp_path / "rows.npy", "--json").stdout)
    assert (result["passed"], result["checked"], result["simulator"]) == (True, 77, "ghdl")


@pytest.mark.quick_one_in(6)
@pytest.mark.parametrize("seed", [2, 5, 7, 8, 43, 20])
def test_ghdls_translation_for_other_tools_equals_the_oracle(tmp_path, seed):
    need("iverilog")
    model, options = random_design(seed)
    assert simulate(write_vhdl(tmp_path, model, name="Gate", **options), simulator="icarus").passed


@pytest.mark.slow
def test_synthesis_counts_what_it_does_for_the_verilog(tmp_path):
    need("yosys", "iverilog")
    net = replace(wide_sum(3, 6, 20), target="ice40")
    verilog, vhdl = (
        synthesize(write(tmp_path, net, name="Gate", pipeline=1, language=language), seeds=0)
        for language in ("verilog", "vhdl")
    )
    assert vhdl.ffs == verilog.ffs and vhdl.luts == verilog.luts > 20
    assert "PASS: the ice40 netlist" in qed("sim", tmp_path, "--netlist", "--target", "ice40").output


def test_errors_name_their_cause(tmp_path, monkeypatch):
    assert "GHDL runs VHDL" in qed("sim", write(tmp_path, NET), "--simulator", "ghdl").output
    replace_in(write_vhdl(tmp_path, NET) / "rtl/net.vhd", "    y <= ", "    why <= ")
    for command in ("sim", "synth"):
        assert 'no declaration for "why"' in qed(command, tmp_path).output
    monkeypatch.setenv("PATH", "")
    for command in ("sim", "synth"):
        assert "apt install ghdl" in qed(command, tmp_path).output


@pytest.mark.slow
def test_fusesoc_simulates_the_core(tmp_path, monkeypatch):
    need("make")
    for variable in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"):
        monkeypatch.setenv(variable, str(tmp_path))
    folder = write(tmp_path / "model", NET)
    qed("export", folder, "-o", tmp_path / "core", "--language", "vhdl", "--interface", "axil")
    command = [
        SCRIPTS / "fusesoc",
        "--cores-root",
        "core",
        "run",
        "--target",
        "sim",
        "qednet:classifiers:net",
    ]
    assert "PASS" in subprocess.check_output(command, cwd=tmp_path, text=True)
