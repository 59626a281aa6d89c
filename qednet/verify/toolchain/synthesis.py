"""Synthesizes with Yosys, and where nextpnr knows the family, packs and routes."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

from qednet._support.errors import QedError, require
from qednet._support.progress import Progress, silent
from qednet._support.wording import arg
from qednet.backends.hdl.core import timing_of
from qednet.backends.hdl.folder import read_ports
from qednet.backends.hdl.ports import Ports
from qednet.backends.hdl.templates import render
from qednet.targets import FPGAS, Fpga, TargetOptions, target_of
from qednet.verify.toolchain.options import SEEDS, TIMEOUT
from qednet.verify.toolchain.sources import read_rtl, verilog_of
from qednet.verify.toolchain.tools import ToolFailed, Workspace, workspace

# Out of reach of most designs, so that the placer never stops trying.
_GOAL_MHZ = 400


@dataclass(frozen=True)
class Synthesis:
    target: str
    lut_inputs: int
    luts: int  # without the encoder
    ffs: int
    encoder_luts: int | None
    latency: int  # in clocks, of the top module
    tools: list[str]
    device: str  # that the clock is routed or estimated on
    speed: int | None = None
    fmax_mhz: float | None = None  # the median over the seeds
    fmax_mhz_by_seed: list[float] | None = None
    latency_ns: float | None = None
    clock_mhz: float | None = None  # the clock to meet
    meets_clock: bool | None = None  # only routing can tell
    # From the model, with no tool, and only for the family that the design was written for.
    estimated_fmax_mhz: float | None = None
    logic_levels: int | None = None


def synthesize(
    folder: Path,
    target: str | None = None,
    device: str | None = None,
    speed: int | None = None,
    seeds: int = SEEDS.default,
    timeout: float = TIMEOUT.default,
    progress: Progress = silent,
    clock_mhz: float | None = None,
) -> Synthesis:
    """Measures the design in a folder. With no seeds, or a target with no open router, it only counts.

    The part and the clock are by default those that the design was written for.
    """
    ports, rtl = read_ports(folder), read_rtl(folder)
    net, clock_mhz = ports.model.net, clock_mhz or ports.options.clock_mhz
    fpga = TargetOptions(target, device).chosen(target_of(net)).fpga
    slowness = dict(fpga.nextpnr.speeds if fpga.nextpnr else ())
    grades = ", ".join(map(str, slowness)) or "none"
    require(
        speed is None or speed in slowness, f"{arg('speed', speed)}: the grades of {fpga.name} are {grades}"
    )
    speed = speed or fpga.device.speed_grade
    with workspace(folder / "logs", timeout) as work:
        progress("Synthesizing", 0)
        result = replace(
            _map(work, ports, fpga, verilog_of(work, ports, rtl)), speed=speed, clock_mhz=clock_mhz
        )
        fpga.check_fit(result.luts + (result.encoder_luts or 0), "the design")
        if fpga.name == net.target:
            timing = timing_of(ports.model, ports.options, fpga.delays.times(slowness[speed] if speed else 1))
            result = replace(result, estimated_fmax_mhz=timing.rounded_mhz, logic_levels=timing.levels)
        if not (fpga.nextpnr and seeds):
            return result
        clocks = []
        for seed in range(seeds):
            progress("Placing and routing", seed / seeds)
            clocks.append(_route(work, fpga, speed, seed + 1))
    fmax = median(clocks)
    return replace(
        result,
        fmax_mhz=fmax,
        fmax_mhz_by_seed=clocks,
        # A combinational core takes the one clock between the harness's registers.
        latency_ns=round(max(1, result.latency) * 1000 / fmax, 2),
        meets_clock=None if clock_mhz is None else fmax >= clock_mhz,
    )


def mapped_verilog(work: Workspace, ports: Ports, target: str, sources: Iterable[str]) -> bytes:
    """The synthesized netlist as one flat module, with the models of the family's primitives built in."""
    yosys, step = FPGAS[target].yosys, f"netlist-{target}"
    script = [
        f"read_verilog -sv {' '.join(sources)}",
        f"{yosys.command_for(bool(ports.load))} -top {ports.top}",
        "write_verilog -noattr cells.v",
        "design -reset",
        f"read_verilog -defer -D NO_INCLUDES {yosys.cell_models}",
        "read_verilog cells.v",
        f"hierarchy -check -top {ports.top}",
        "proc",
        "flatten -wb",
        "opt_expr -keepdc",
        "opt_clean -purge",
        "splitnets",
        "write_verilog -noattr netlist.v",
    ]
    work.yosys(step, script)
    return work.result(step, "netlist.v")


def _map(work: Workspace, ports: Ports, fpga: Fpga, sources: Iterable[str]) -> Synthesis:
    """Counts the design, and leaves it in mapped.json, inside the harness if it can be routed."""
    name, step = ports.options.name, f"synth-{fpga.name}"
    keep = f"setattr -mod -set keep_hierarchy 1 {ports.top}"
    script, top = [f"read_verilog -sv {' '.join(sources)}", keep], ports.top
    if fpga.nextpnr:
        work.put({"harness.v": _harness(ports)})
        script.append("read_verilog harness.v")
        top = f"{name}_harness"
    command = fpga.yosys.command_for(bool(ports.load))
    script += [f"{command} -top {top}", "setattr -mod -unset keep_hierarchy", keep, "flatten"]
    work.yosys(step, [*script, "write_json mapped.json"])
    mapped = json.loads(work.result(step, "mapped.json"))
    types = [cell["type"] for cell in mapped["modules"][ports.top]["cells"].values()]
    luts, encoder_luts, tools = fpga.yosys.luts(types), None, [mapped["creator"].split(" (")[0]]
    if fpga.nextpnr:
        log = _nextpnr(work, fpga, f"pack-{fpga.name}", "--top", ports.top, "--pack-only")
        luts = _usage(log)[fpga.nextpnr.logic_cell][0]
        about = work.run("nextpnr-version", fpga.nextpnr.tool, "--version")
        tools += [f"{fpga.nextpnr.tool} {version}" for version in re.findall(r"\(Version (.+)\)", about)]
    if ports.raw:
        encoder_luts = min(luts, fpga.area(fpga.lower(ports.graph)).by_layer.get("encoder", 0))
    return Synthesis(
        target=fpga.name,
        lut_inputs=fpga.lut_inputs,
        luts=luts - (encoder_luts or 0),
        ffs=sum(kind.startswith(fpga.yosys.flip_flop) for kind in types),
        encoder_luts=encoder_luts,
        latency=ports.top_latency,
        tools=tools,
        device=fpga.device.name,
    )


def _harness(ports: Ports) -> str:
    pins = [pin for pin in ports.top_pins if pin.name != ports.clock_port]
    inputs = {pin.name: pin.width or 1 for pin in pins if pin.is_input}
    outputs = {pin.name: pin.width or 1 for pin in pins if not pin.is_input}
    return render("harness.v", inputs=inputs, outputs=outputs, **ports.template_values())


def _nextpnr(work: Workspace, fpga: Fpga, step: str, *arguments: str) -> str:
    assert fpga.nextpnr
    part = f"--{fpga.device.name}", "--package", fpga.device.package
    return work.run(step, fpga.nextpnr.tool, *part, "--json", "mapped.json", *arguments)


def _usage(log: str) -> dict[str, tuple[int, int]]:
    """How many cells of each kind nextpnr needs, and how many there are."""
    lines = re.findall(r"(\w+): +(\d+)/ *(\d+) +\d+%", log)
    return {kind: (int(used), int(present)) for kind, used, present in lines}


def _route(work: Workspace, fpga: Fpga, speed: int | None, seed: int) -> float:
    step = f"route-{fpga.name}-seed{seed}"
    arguments = ["--seed", str(seed), "--freq", str(_GOAL_MHZ), "--timing-allow-fail"]
    arguments += ["--speed", str(speed)] if speed else []
    try:
        _nextpnr(work, fpga, step, *arguments, "--report", "timing.json")
    except ToolFailed as failure:
        for kind, (used, present) in _usage(failure.output).items():
            if used > present:
                raise QedError(
                    f"the design does not fit the {fpga.name} {fpga.device.name}: with its timing harness it "
                    f"needs {used:,} {kind} cells, and there are {present:,}. Choose a larger "
                    f"{arg('device')}, or build with a smaller {arg('luts')}. "
                    f"The log is {work.log_path(step)}"
                ) from None
        raise
    clocks = json.loads(work.result(step, "timing.json"))["fmax"].values()
    return round(min(clock["achieved"] for clock in clocks), 2)
