"""Area from Yosys, and the routed clock from nextpnr."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from typing import Any

from qednet.circuit.area import netlist_area
from qednet.circuit.lut import lower_lut
from qednet.errors import QedError, require
from qednet.fabric import FABRICS, Fabric, Flow, fpga_for
from qednet.hdl.folder import read_ports
from qednet.hdl.ports import Ports
from qednet.hdl.templates import render
from qednet.progress import Progress, silent
from qednet.toolchain.sources import read_rtl, verilog_of
from qednet.toolchain.tools import DEFAULT_TIMEOUT, ToolFailed, Workspace, workspace

# Out of reach of most designs, so that the placer never stops trying.
_GOAL_MHZ = 400

_Cell = dict[str, Any]  # as Yosys writes it in JSON


@dataclass(frozen=True)
class Synthesis:
    target: str
    lut_inputs: int
    luts: int  # without the encoder
    ffs: int
    encoder_luts: int | None
    latency: int  # in clocks, of the top module
    tools: list[str]
    device: str | None = None
    speed: int | None = None
    fmax_mhz: float | None = None  # the median over the seeds
    fmax_mhz_by_seed: list[float] | None = None
    latency_ns: float | None = None
    clock_mhz: float | None = None  # the clock to meet
    meets_clock: bool | None = None  # only routing can tell
    # From the model, with no tool, and only for the target that the design was written for.
    estimated_fmax_mhz: float | None = None
    logic_levels: int | None = None


def synthesize(
    folder: Path,
    target: str | None = None,
    device: str | None = None,
    speed: int | None = None,
    seeds: int = 3,
    timeout: float = DEFAULT_TIMEOUT,
    progress: Progress = silent,
    clock_mhz: float | None = None,
) -> Synthesis:
    """Measures the design in a folder. With no seeds, or a target with no open router, it only counts.

    The target and the clock are by default those that the design was written for.
    """
    ports, rtl = read_ports(folder), read_rtl(folder)
    fabric = FABRICS[target] if target else fpga_for(ports.model.net.fabric)
    packages = dict(fabric.flow.packages)
    devices = ", ".join(packages) or "none, as it is not routed"
    require(device is None or device in packages, f"--device {device}: those of {fabric.name} are {devices}")
    require(speed is None or fabric.flow.speeds, "--speed is for --target ecp5 alone")
    clock_mhz = clock_mhz or ports.options.clock_mhz
    with workspace(folder / "logs", timeout) as work:
        progress("Synthesizing", 0)
        result = replace(_map(work, ports, fabric, verilog_of(work, ports, rtl)), clock_mhz=clock_mhz)
        if fabric == ports.model.net.fabric:
            estimated = ports.speed()
            result = replace(
                result, estimated_fmax_mhz=estimated.estimated_fmax_mhz, logic_levels=estimated.logic_levels
            )
        if not (packages and seeds):
            return result
        device = device or next(iter(packages))
        speed = speed or max(fabric.flow.speeds, default=None)
        clocks = []
        for seed in range(seeds):
            progress("Placing and routing", seed / seeds)
            clocks.append(_route(work, fabric, device, speed, seed + 1))
        about = work.run("nextpnr-version", f"nextpnr-{fabric.name}", "--version")
    fmax = median(clocks)
    return replace(
        result,
        tools=[*result.tools, *re.findall(r"\(Version (.+)\)", about)],
        device=device,
        speed=speed,
        fmax_mhz=fmax,
        fmax_mhz_by_seed=clocks,
        # A combinational core takes the one clock between the harness's registers.
        latency_ns=round(max(1, result.latency) * 1000 / fmax, 2),
        meets_clock=None if clock_mhz is None else fmax >= clock_mhz,
    )


def mapped_verilog(work: Workspace, ports: Ports, target: str, sources: Iterable[str]) -> bytes:
    """The synthesized netlist as one flat module, with the models of the family's primitives built in."""
    family, step = FABRICS[target], f"netlist-{target}"
    script = [
        f"read_verilog -sv {' '.join(sources)}",
        f"{family.flow.synthesis} -top {ports.top}",
        "write_verilog -noattr cells.v",
        "design -reset",
        f"read_verilog -defer -D NO_INCLUDES {family.flow.cell_models}",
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


def _map(work: Workspace, ports: Ports, fabric: Fabric, sources: Iterable[str]) -> Synthesis:
    """Counts the design, and leaves it in mapped.json, inside the harness if it can be routed."""
    flow, name, step = fabric.flow, ports.options.name, f"synth-{fabric.name}"
    keep = f"setattr -mod -set keep_hierarchy 1 {ports.top}"
    script, top = [f"read_verilog -sv {' '.join(sources)}", keep], ports.top
    if flow.packages:
        work.put({"harness.v": _harness(ports)})
        script.append("read_verilog harness.v")
        top = f"{name}_harness"
    script += [f"{flow.synthesis} -top {top}", "setattr -mod -unset keep_hierarchy", keep, "flatten"]
    work.yosys(step, [*script, "write_json mapped.json"])
    mapped = json.loads(work.result(step, "mapped.json"))
    cells = list(mapped["modules"][ports.top]["cells"].values())
    luts, encoder_luts = _luts(cells, flow), None
    if ports.raw:
        encoder_luts = min(luts, netlist_area(lower_lut(ports.graph, fabric)).by_layer.get("encoder", 0))
    return Synthesis(
        target=fabric.name,
        lut_inputs=fabric.lut_inputs,
        luts=luts - (encoder_luts or 0),
        ffs=len(_of_type(cells, flow.flip_flop_cell)),
        encoder_luts=encoder_luts,
        latency=ports.top_latency,
        tools=[mapped["creator"].split(" (")[0]],
    )


def _harness(ports: Ports) -> str:
    if ports.registers:
        pins = [pin for pin in ports.top_pins if pin.name != ports.clock_port]
        inputs = {pin.name: pin.width or 1 for pin in pins if pin.is_input}
        outputs = {pin.name: pin.width or 1 for pin in pins if not pin.is_input}
    elif stream := ports.stream:
        inputs = {"aresetn": 1, "s_axis_tvalid": 1, "s_axis_tlast": 1, "m_axis_tready": 1}
        inputs["s_axis_tdata"] = stream.bus_width
        outputs = {"s_axis_tready": 1, "m_axis_tvalid": 1, "m_axis_tlast": 1}
        outputs["m_axis_tdata"] = stream.result_width
    else:
        inputs, outputs = {ports.row_port: ports.row_width}, {"y": ports.model.net.output_width}
        if ports.scores:
            outputs["scores"] = ports.scores_width
        if ports.options.stages:
            inputs |= {"rst": 1, "x_valid": 1}
            outputs["y_valid"] = 1
    if ports.threshold and not ports.registers:
        inputs["threshold"] = ports.threshold.width
    return render("harness.v", inputs=inputs, outputs=outputs, **ports.template_values())


def _luts(cells: list[_Cell], flow: Flow) -> int:
    # An iCE40 carry shares a logic cell only with a LUT that has its operands on these two pins.
    operands = {(*lut["I1"], *lut["I2"]) for lut in _of_type(cells, "SB_LUT4")}
    lone_carries = sum((*carry["I0"], *carry["I1"]) not in operands for carry in _of_type(cells, "SB_CARRY"))
    return lone_carries + sum(size * len(_of_type(cells, prefix)) for prefix, size in flow.lut_cells)


def _of_type(cells: list[_Cell], prefix: str) -> list[dict[str, list]]:
    """The connections of each primitive whose type starts so."""
    return [cell["connections"] for cell in cells if cell["type"].startswith(prefix)]


def _route(work: Workspace, fabric: Fabric, device: str, speed: int | None, seed: int) -> float:
    target = fabric.name
    step = f"route-{target}-seed{seed}"
    arguments = [f"--{device}", "--package", dict(fabric.flow.packages)[device], "--json", "mapped.json"]
    arguments += ["--speed", str(speed)] if speed else []
    arguments += ["--seed", str(seed), "--freq", str(_GOAL_MHZ), "--timing-allow-fail"]
    try:
        work.run(step, f"nextpnr-{target}", *arguments, "--report", "timing.json")
    except ToolFailed as failure:
        for resource, used, present in re.findall(r"(\w+): +(\d+)/ *(\d+) +\d+%", failure.output):
            if int(used) > int(present):
                raise QedError(
                    f"the design does not fit the {target} {device}: with its timing harness it needs "
                    f"{int(used):,} {resource} cells, and there are {int(present):,}. Choose a larger "
                    f"--device, or build with a smaller --luts. The log is {work.log_path(step)}"
                ) from None
        raise
    clocks = json.loads(work.result(step, "timing.json"))["fmax"].values()
    return round(min(clock["achieved"] for clock in clocks), 2)
