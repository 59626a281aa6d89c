"""A stream's hardware. The bench takes its answers from the engine, so one test plays the oracle's too."""

import json
import subprocess

import numpy as np
import pytest
from msgspec.structs import replace

from qednet._support.errors import QedError, QedWarning
from qednet.backends.hdl.bench import stimuli_of
from qednet.backends.hdl.design import HardwareOptions, rtl_files
from qednet.backends.hdl.folder import read_ports
from qednet.backends.hdl.ports import Ports
from qednet.backends.hdl.recordings import windows_in
from qednet.backends.hdl.rows import read_stimuli
from qednet.backends.ltu_json import ltu_json
from qednet.data import ReadOptions
from qednet.flow.build import with_clock
from qednet.flow.design import export
from qednet.learn.settings import Settings
from qednet.model import SampleType, oracle, stream_oracle
from qednet.model.front_end import Comparator, Counter, Delay, Filter, FrontEnd, Hold, Leak, Tap
from qednet.model.storage import dumps
from qednet.targets import FPGAS, TARGETS
from qednet.verify.toolchain.simulation import simulate
from tests.hdl_tools import assert_lint_clean, assert_passes, need, qed, replace_in, write
from tests.random_front_ends import GATES, TIMINGS, random_event_model, random_samples, random_stream_model

ICE40 = FPGAS["ice40"]
slow = pytest.mark.slow


def model_for(seed, target="ice40", n_classes=3, events=False):
    model = (random_event_model if events else random_stream_model)(seed, n_classes)
    return replace(model, net=TARGETS[target].adopt(model.net))


def seeds(count, quick):
    return [pytest.param(seed, marks=() if seed in quick else slow) for seed in range(count)]


BENCH = """
module bench;
  reg [{width}+1:0] clocks [0:{last}];
  reg clk = 0, rst, x_valid;
  reg [{width}-1:0] samples;
  integer i;
  net tested (.clk(clk), .rst(rst), .x_valid(x_valid), .samples(samples));
  initial begin
    $readmemh("clocks.hex", clocks);
    for (i = 0; i <= {last}; i = i + 1) begin
      {{rst, x_valid, samples}} = clocks[i];
      #1 clk = 1;
      #1 clk = 0;
      if (tested.row_valid !== 0) $display("%b", tested.row);
    end
  end
endmodule
"""


def played(folder, verilog, clocks):
    (folder / "clocks.hex").write_text("".join(f"{word:x}\n" for word in clocks))
    (folder / "all.v").write_text(verilog)
    subprocess.run(["iverilog", "-o", "bench", "all.v"], cwd=folder, check=True)
    return subprocess.check_output(["vvp", "-n", "bench"], cwd=folder, text=True).split()


def packed(values, types):
    return sum(
        int(v) % 2**t.width << sum(u.width for u in types[:i])
        for i, (v, t) in enumerate(zip(values, types, strict=True))
    )


@pytest.mark.parametrize("seed", seeds(2 * len(TIMINGS) + len(GATES), quick=(3, 5, 25)))
def test_every_register_is_the_oracles(tmp_path, seed):
    """From unknown registers, through gaps, counters at their limits, and resets at any place."""
    need("iverilog")
    target, rng = list(FPGAS)[(seed + seed // len(TIMINGS)) % 4], np.random.default_rng(seed)
    model = model_for(seed, target, events=seed >= 2 * len(TIMINGS))
    front_end, clocks, due = model.front_end, [], []
    window, hop, width = front_end.window, front_end.hop, sum(c.width for c in front_end.channels)
    for length in (window + 9 * hop, window - 1, window + hop + hop // 2, window + 9 * hop + 30):
        samples = random_samples(front_end, length, length)
        clocks.append(3 << width | int(rng.integers(2**width)))
        for sample in samples:
            clocks += rng.integers(2**width, size=rng.geometric(0.7) - 1).tolist()
            clocks.append(1 << width | packed(sample, front_end.channels))
        due += [packed(row, front_end.feature_types) for row in stream_oracle.features(front_end, samples)]
    rtl = "".join(rtl_files(model, HardwareOptions(pipeline=0)).values())
    rows = played(tmp_path, rtl + BENCH.format(width=width, last=len(clocks) - 1), clocks)
    assert due and [int(row, 2) for row in rows] == due


VARIANTS = [
    {},
    {"interface": "axis", "threshold_port": True},
    {"pipeline": 0, "style": "threshold"},
    {"interface": "axis", "bus_width": 8, "pipeline": 0},
    {"pipeline": 5, "threshold_port": True, "name": "row_Valid2"},
    {"interface": "axis", "pipeline": 2, "name": "step"},
    {"interface": "axis", "pipeline": 4},
    {"interface": "axis", "pipeline": 1},
    {"pipeline": 1, "name": "left_n"},
    {"pipeline": 3, "name": "core"},
]


@pytest.mark.parametrize("language", ["verilog", "vhdl"])
@pytest.mark.parametrize("seed", seeds(len(VARIANTS), quick=(4, 6)))
def test_the_design_passes_its_bench(tmp_path, seed, language):
    options = VARIANTS[seed]
    model = model_for(seed, list(FPGAS)[seed % 4], 2 if "threshold_port" in options else 3)
    write(tmp_path, model, scores=seed != 9, language=language, **options)
    need("ghdl") if language == "vhdl" else assert_lint_clean(tmp_path)
    assert assert_passes(tmp_path).answers > 100


@pytest.mark.parametrize(
    ("seed", "language"),
    [
        (1, "verilog"),
        *(pytest.param(seed, "verilog", marks=slow) for seed in (2, 3, 4, 5)),
        *(pytest.param(seed, "vhdl", marks=slow) for seed in (0, 2, 4, 7)),
    ],
)
def test_a_design_for_events_passes_its_bench(tmp_path, seed, language):
    options = VARIANTS[seed]
    model = model_for(seed, list(FPGAS)[seed % 4], 2 if "threshold_port" in options else 3, events=True)
    write(tmp_path, model, scores=seed != 5, language=language, **options)
    need("ghdl") if language == "vhdl" else assert_lint_clean(tmp_path)
    assert assert_passes(tmp_path).answers > 20


@pytest.mark.parametrize(
    ("file", "old", "new", "interface"),
    [
        ("net_front_end.v", "if (step) delay", "delay", "plain"),
        ("net_front_end.v", "left_n <= rst ?", "left_n <= 1'b0 ?", "plain"),
        pytest.param(
            "net_front_end.v", "window_valid <= rst ?", "window_valid <= 1'b0 ?", "plain", marks=slow
        ),
        pytest.param(
            "net.v", ".rst(rst), .x_valid(row_valid)", ".rst(1'b0), .x_valid(row_valid)", "plain", marks=slow
        ),
        pytest.param("net_axis.v", " || ending[3]", "", "axis", marks=slow),
        pytest.param("net_axis.v", "waiting > 1", "1'b0", "axis", marks=slow),
    ],
)
def test_the_bench_fails_a_broken_design(tmp_path, file, old, new, interface):
    need("iverilog")
    write(tmp_path, model_for(3), scores=True, pipeline=2, interface=interface)
    replace_in(tmp_path / "rtl" / file, old, new)
    assert not simulate(tmp_path).passed


AXIS_BENCH = """
module bench;
  reg [{width}+1:0] clocks [0:{last}];
  reg clk = 0, aresetn, flows;
  reg [{width}-1:0] sample;
  wire takes, gives;
  wire [7:0] y;
  integer i;
  net_axis tested (
    .axis_aclk(clk), .aresetn(aresetn), .s_axis_tdata(sample), .s_axis_tvalid(1'b1), .s_axis_tready(takes),
    .s_axis_tlast(1'b0), .m_axis_tdata(y), .m_axis_tvalid(gives), .m_axis_tready(flows)
  );
  initial begin
    $readmemh("clocks.hex", clocks);
    for (i = 0; i <= {last}; i = i + 1) begin
      {{aresetn, flows, sample}} = clocks[i];
      #1 if (flows && gives !== 0) $display("%0d", y);
      #1 clk = 1;
      #1 clk = 0;
    end
  end
endmodule
"""


def test_one_clock_of_the_wrappers_reset_drops_all_that_waits(tmp_path):
    need("iverilog")
    model = model_for(3)
    front_end, options = model.front_end, HardwareOptions(interface="axis", pipeline=2)
    width, samples = Ports(model, options).stream.bus_width, random_samples(front_end, 60)
    words, clocks = [packed(sample, front_end.channels) for sample in samples], []
    for stalled in range(12, 30):
        clocks += [0, *(2 << width | word for word in words[::-1][:stalled])]
        clocks += [0, *(3 << width | word for word in words)]
    rtl = "".join(rtl_files(model, options).values())
    answers = played(tmp_path, rtl + AXIS_BENCH.format(width=width, last=len(clocks) - 1), clocks)
    rows = stream_oracle.features(front_end, samples[:-5])  # the last answers are still under way
    due = oracle.classify(model.net, oracle.codes_at_port(model.net, rows)).tolist()
    assert list(map(int, answers)) == 18 * due and len(set(due)) > 1


def test_the_bench_plays_real_recordings(tmp_path):
    model = model_for(3)
    real = [random_samples(model.front_end, 30, seed) for seed in range(3)]
    ports = read_ports(write(tmp_path, model, real))
    rows, _ = windows_in(ports, stimuli_of(ports, (tmp_path / "sim/vectors.hex").read_text().split()))
    due = np.vstack([stream_oracle.features(model.front_end, samples) for samples in real])
    assert np.array_equal(rows[: len(due)], due)


def test_a_users_recordings_are_played_whole(tmp_path):
    need("iverilog")
    model = model_for(3)
    real = [random_samples(model.front_end, length, length) for length in (30, 5, 21)]
    for i, samples in enumerate(real):
        np.savetxt(tmp_path / f"take{i}.csv", samples, "%d", ",")
    design = export(model, tmp_path / "net", {"data": [real[0].T]})
    with pytest.warns(QedWarning, match="shorter than the window"):
        stimuli = read_stimuli(sorted(tmp_path.glob("*.csv")), read_ports(design.folder), ReadOptions())
    assert assert_passes(design.folder, stimuli).answers == 5 + 3
    assert "with 3 answers" in qed("sim", design.folder, "--data", tmp_path / "take2.csv").output
    assert design.simulate([real[0].T, real[2].T]).answers == 5 + 3
    assert "no recording fills a window" in qed("sim", design.folder, "--data", tmp_path / "take1.csv").output


def size_with(*signals, channel="s8"):
    front_end = FrontEnd(64, 64, (SampleType.named(channel),), signals, (len(signals),))
    return ICE40.front_end_size(front_end)


def test_a_register_takes_one_ice40_cell_a_bit():
    sign = Comparator((Tap(0, -1),), 1), Delay(signal=1)
    counted = *sign, Counter(64, signal=2)
    assert size_with(*sign, Delay(signal=0)) - size_with(*sign) == 8
    assert size_with(*counted, Counter(64, signal=1)) - size_with(*counted) == 6
    held = *counted, Hold(31, 4, signal=3, drop=2)
    assert size_with(*held, Hold(31, 4, signal=4)) - size_with(*held) == 4


def test_a_difference_needs_no_inverters_and_a_leak_shares_its_own():
    def filtered(register, tap):
        base = register, Comparator((Tap(1),), 0), Delay(signal=2)
        return size_with(
            register, Filter((Tap(0), tap)), Comparator((Tap(2),), 0), Delay(signal=3)
        ) - size_with(*base)

    assert filtered(Delay(signal=0), Tap(1, -1)) == 9
    assert filtered(Leak(3, signal=0), Tap(1, -1, 3)) == 0


@pytest.mark.parametrize("target", list(FPGAS))
def test_the_flip_flops_fit_beside_the_luts(target):
    line = FrontEnd(8, 8, (SampleType(8),), tuple(Delay(signal=n) for n in range(30)), (30,))
    assert FPGAS[target].front_end_size(line) >= 244 / {"xilinx": 2, "gowin": 0.75}.get(target, 1)


@slow
@pytest.mark.parametrize(("target", "seed"), [("ice40", 3), ("xilinx", 4)])
def test_synthesis_stays_within_the_count_and_keeps_the_function(tmp_path, target, seed):
    need("yosys", "iverilog")
    design = export(model_for(seed, target), tmp_path, {"name": "net"})
    assert design.synthesize(seeds=0).luts <= design.luts
    assert design.simulate(netlist=True).answers > 100


@slow
def test_holds_of_one_counter_pack_as_they_are_counted(tmp_path):
    need("yosys", "nextpnr-ice40")
    holds = tuple(Hold(left, 4, signal=2) for left in (15, 31, 47))
    front_end = FrontEnd(
        64, 64, (SampleType(8),), (Comparator((Tap(0),), 77), Counter(16, signal=1), *holds), (3, 4, 5)
    )
    design = export(random_stream_model(0, 3, front_end), tmp_path, {"name": "net", "target": "ice40"})
    assert design.synthesize(seeds=0).luts <= design.luts


def test_by_default_the_search_pays_for_the_stages_that_export_builds(tmp_path):
    model = model_for(1, n_classes=24)
    settings = Settings(window=16, input_type="s8", target="ice40")
    design = export(model, tmp_path, {"name": "net"})
    for paid in (settings.for_one_trainer(), with_clock(settings, HardwareOptions())):
        core = ICE40.size(model.net, paid.pipeline, paid.clock_mhz)
        assert design.luts == core + ICE40.front_end_size(model.front_end)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    stages = manifest["options"]["pipeline"]
    assert (manifest["window"], manifest["hop"], manifest["latency"]) == (16, 16, stages + 1)
    assert "-period 41.667" in (tmp_path / "net.sdc").read_text()
    assert not list(tmp_path.glob("*.ltu.json"))
    slowest = ICE40.with_device("up5k")
    assert stages == slowest.stages_for(slowest.lower(read_ports(tmp_path).graph), 24) > 1


def test_a_part_must_hold_the_front_end_too(tmp_path):
    model = model_for(1)
    front_end, first = model.front_end, len(model.front_end.ranges)
    line = (Delay(signal=0), *(Delay(signal=first + n) for n in range(1280 // front_end.channels[0].width)))
    model = replace(model, front_end=replace(front_end, signals=front_end.signals + line))
    with pytest.raises(QedError, match="does not fit the ice40 hx1k"):
        export(model, tmp_path, {"name": "net", "device": "hx1k"})


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--target", "threshold"], "--target threshold"),
        (["--raw-width", 8], "--raw-width"),
        (["--interface", "axil"], "--interface axil"),
        (["--clock-mhz", 900], "front end"),
    ],
)
def test_what_a_stream_cannot_have_is_refused_by_name(tmp_path, flags, named):
    (tmp_path / "model.json").write_text(dumps(model_for(1)))
    result = qed("export", tmp_path / "model.json", "-o", tmp_path / "out", *flags)
    assert result.exit_code and named in result.output and not (tmp_path / "out").exists()


def test_threshold_units_cannot_describe_a_stream():
    with pytest.raises(QedError, match="cannot describe a stream"):
        ltu_json(model_for(1), HardwareOptions())
