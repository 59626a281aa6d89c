"""The files of a design: its Verilog or VHDL, its test bench and its manifest."""

import json
from collections.abc import Iterable

import numpy as np

from qednet.backends.hdl.bench import bench_files, margins_of
from qednet.backends.hdl.core import check_fit
from qednet.backends.hdl.options import HardwareOptions
from qednet.backends.hdl.ports import Ports
from qednet.backends.hdl.raw import warn_of_lost_codes
from qednet.backends.hdl.stimuli import telling_thresholds, telling_values
from qednet.backends.hdl.templates import render
from qednet.model import Model

__all__ = ["HardwareOptions", "design_files", "rtl_files"]


def design_files(
    model: Model, options: HardwareOptions, real: np.ndarray | None = None, extras: Iterable[str] = ()
) -> dict[str, str]:
    """The text of each file by its relative path.

    Some of `real`, the core's input for real rows, goes into the test vectors. `extras` are the paths of
    further files that stand or fall with this design, for the manifest to list.
    """
    ports = Ports(model, options)
    check_fit(ports.model.net, ports.options)
    stimuli = telling_values(model.net, real, ports.raw)
    if ports.raw:
        warn_of_lost_codes(model, ports.raw)
    if ports.threshold:
        stimuli = telling_thresholds(stimuli, margins_of(ports, stimuli), ports.threshold)
    files = rtl_files(model, options) | bench_files(ports, stimuli, ports.language)
    if ports.registers:
        files[f"{options.name}_regs.h"] = render("regs.h", **ports.template_values())
    manifest = ports.manifest() | {"files": [*files, *extras]}
    return files | {"manifest.json": json.dumps(manifest, indent=2) + "\n"}


def rtl_files(model: Model, options: HardwareOptions) -> dict[str, str]:
    """The synthesizable code alone: one file a module, and no module that the design does not use."""
    ports = Ports(model, options)
    language, name = ports.language, options.name
    body = language.printer(ports.netlist, name)
    values = ports.template_values()
    modules = sorted(body.cells)
    if options.interface != "plain":
        modules.append(options.interface)
    files = {
        f"rtl/{ports.classifier}{language.suffix}": render(language.template("core"), body=body, **values)
    }
    for module in modules:
        files[f"rtl/{name}_{module}{language.suffix}"] = render(language.template(module), **values)
    return files
