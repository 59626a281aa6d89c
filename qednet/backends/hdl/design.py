"""The files of a design: its Verilog or VHDL, its test bench and its manifest."""

import json
from collections.abc import Iterable, Sequence

import numpy as np

from qednet.backends.hdl.bench import bench_files, margins_of
from qednet.backends.hdl.core import check_fit
from qednet.backends.hdl.load_file import load_text
from qednet.backends.hdl.options import HardwareOptions
from qednet.backends.hdl.pins import front_end_pins
from qednet.backends.hdl.ports import Ports
from qednet.backends.hdl.raw import warn_of_lost_codes
from qednet.backends.hdl.recordings import telling_clocks
from qednet.backends.hdl.stimuli import telling_thresholds, telling_values
from qednet.backends.hdl.templates import render
from qednet.model import Model
from qednet.targets import target_of

__all__ = ["HardwareOptions", "design_files", "rtl_files"]

Real = np.ndarray | Sequence[np.ndarray]


def design_files(
    model: Model, options: HardwareOptions, real: Real | None = None, extras: Iterable[str] = ()
) -> dict[str, str]:
    """The text of each file by its relative path.

    Some of `real`, the core's input for real rows, goes into the test vectors. For a stream it is a list of
    recordings, each of samples (time, channels) as the chip takes them. `extras` are the paths of further
    files that stand or fall with this design, for the manifest to list.
    """
    ports = Ports(model, options)
    check_fit(ports.model, ports.options)
    if ports.raw:
        warn_of_lost_codes(model, ports.raw)
    files = rtl_files(model, ports.options) | bench_files(ports, _stimuli(ports, real), ports.language)
    if ports.registers:
        files[f"{options.name}_regs.h"] = render("regs.h", **ports.template_values())
    if ports.load:
        files[ports.load_file] = load_text(ports.load.words)
        files[f"{options.name}_load.h"] = render("load.h", **ports.first.template_values())
    manifest = ports.manifest() | {"files": [*files, *extras]}
    return files | {"manifest.json": json.dumps(manifest, indent=2) + "\n"}


def _stimuli(ports: Ports, real: Real | None) -> np.ndarray:
    if ports.front_end:
        return telling_clocks(ports, [] if real is None else list(real))
    stimuli = telling_values(ports.saved_model.net, None if real is None else np.asarray(real), ports.raw)
    if ports.threshold:
        return telling_thresholds(stimuli, margins_of(ports, stimuli), ports.threshold)
    return stimuli


def rtl_files(model: Model, options: HardwareOptions) -> dict[str, str]:
    """The synthesizable code alone: one file a module, and no module that the design does not use."""
    ports = Ports(model, options).first
    language, name = ports.language, options.name
    core, values = ports.core if ports.front_end else ports, ports.template_values()
    body = language.printer(ports.netlist, name)
    cells = body.cells | ({"loader", "cut"} if ports.load else set())
    modules = {core.classifier: render(language.template("core"), body=body, **core.template_values())}
    if ports.front_end:
        machine = ports.machine
        netlist = target_of(model.net).fpga.front_end_netlist(ports.front_end)
        body = language.printer(netlist, name, ports.load.net_tables if ports.load else 0)
        cells |= body.cells
        values |= {
            "machine": machine,
            "core": core,
            "front_end_pins": front_end_pins(machine, ports.chain_pins),
        }
        modules[f"{name}_front_end"] = render(language.template("front_end"), body=body, **values)
        modules[name] = render(language.template("stream_top"), **values)
    for module in sorted(cells) + [options.interface] * (options.interface != "plain"):
        modules[f"{name}_{module}"] = render(language.template(module), **values)
    return {f"rtl/{module}{language.suffix}": text for module, text in modules.items()}
