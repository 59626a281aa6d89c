"""Holds a build to the outside of an earlier design: its ports, its order of classes and its latency."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from qednet._support.errors import QedError, require
from qednet._support.options import Options
from qednet._support.wording import arg
from qednet.backends.hdl.folder import read_ports
from qednet.backends.hdl.options import HardwareOptions
from qednet.backends.hdl.ports import Ports
from qednet.learn.input_types import types_of
from qednet.learn.settings import Settings
from qednet.model import Model

_OF_THE_PORTS = "pipeline", "interface", "bus_width", "scores", "raw_width", "raw_signed", "threshold_port"
AnyOptions = TypeVar("AnyOptions", bound=Options)


class Socket:
    def __init__(self, folder: Path) -> None:
        self.folder, self.ports = folder, read_ports(folder)
        self.model, self.name = self.ports.model, self.ports.options.name

    def hardware(self, given: HardwareOptions) -> HardwareOptions:
        """What is not given is as before."""
        ports = self.ports
        if given.name != self.name:
            raise self._changes([f"the module's name from {self.name} to {given.name}"])
        before = vars(ports.options) | {
            "threshold_port": bool(ports.threshold),
            "bus_width": ports.stream and ports.stream.bus_width,
            "raw_signed": ports.raw and ports.raw.signed,
        }
        given = replace(given, pipeline=None) if given.pipeline == "auto" else given
        free = {name: before[name] for name in given.declared if not given.given(name)}
        return self._held(given, {name: before[name] for name in _OF_THE_PORTS}, free)

    def settings(self, given: Settings, hardware: HardwareOptions) -> Settings:
        """Under a budget, the search also keeps to nets that reach the clock in as many stages."""
        before, model = settings_of(self.model), self.model
        if given.input_type is not None:
            self._check_types(given)
        free: dict[str, Any] = {"input_type": before.pop("input_type"), "earlier": model}
        if model.anomaly and given.background is None:
            free["background"] = model.anomaly.background
        if not given.given("target", "device"):
            free |= {"target": model.net.target, "device": model.net.device}
        if given.output_type == "auto" and before["output_type"]:
            given = replace(given, output_type=None)
        given = self._held(given, before, free)
        is_searched = given.budget is not None or given.window
        if is_searched and self._must_reach(hardware) and hardware.stages and hardware.style == "lut":
            assert hardware.clock_mhz
            return replace(given, latency_ns=given.latency_ns or hardware.stages * 1000 / hardware.clock_mhz)
        return given

    def check(self, ports: Ports) -> None:
        """All that only the trained net can tell."""
        before, after = _outside(self.ports), _outside(ports)
        if changes := [
            f"{what} from {before.get(what, 'none')} to {after.get(what, 'none')}"
            for what in before | after
            if before.get(what) != after.get(what)
        ]:
            raise self._changes(changes, f"Try another budget or {arg('seed')}")
        clock, fmax = ports.options.clock_mhz or 0, ports.speed().estimated_fmax_mhz
        if self._must_reach(ports.options) and fmax and fmax < clock:
            change = (
                f"the latency, since in {ports.latency} clocks it reaches only {fmax:.0f} of {clock:g} MHz"
            )
            raise self._changes([change], f"Give a smaller {arg('luts')} or a lower {arg('clock_mhz')}")

    def kept(self, files: dict[str, str]) -> Mapping[str, str | bytes]:
        """The new design's files, with any that stay as they were."""
        return files

    def _must_reach(self, hardware: HardwareOptions) -> bool:
        """A clock that the earlier design missed is not held against the new one."""
        fmax = self.ports.speed().estimated_fmax_mhz
        return bool(hardware.clock_mhz and fmax and hardware.clock_mhz <= fmax)

    def _held(self, given: AnyOptions, fixed: dict[str, Any], free: dict[str, Any]) -> AnyOptions:
        for asked in given.given(*fixed):
            now, before = getattr(given, asked.name), fixed[asked.name]
            if str(now) != str(before):
                what = {"pipeline": "the latency", "positive": "the order of classes"}.get(asked.name)
                was = f"no {asked}" if before is None or before is False else arg(asked.name, before)
                raise self._changes([f"{what or 'the ports'}, by {arg(asked.name, now)} where it has {was}"])
        return replace(given, **free | fixed)

    def _check_types(self, given: Settings) -> None:
        before, columns = self.ports.row_types, self.model.columns
        if not self.model.net.samples:
            raise self._changes([f"the port {self.ports.row_port}, by {arg('input_type')} where it has none"])
        if given.input_type != "auto":
            after = types_of(given.input_type, columns, np.empty((0, len(columns.inputs))))
            for column, old, new in zip(columns.inputs, before, after, strict=True):
                if old != new:
                    raise self._changes([f"the type of column {column.name!r} from {old} to {new}"])

    def _changes(self, changes: list[str], remedy: str = "Leave that out") -> QedError:
        return QedError(
            f"the new design would not fit the socket of {self.folder}. It would change "
            f"{'; and '.join(changes)}. {remedy}, or build without {arg('socket')}."
        )


def settings_of(model: Model) -> dict[str, Any]:
    """Those settings of its training that show in what a model reads and answers."""
    front_end, columns = model.front_end, model.columns
    require(not model.finds_events, f"no build can keep the ports of a design for {arg('events')}")
    types = front_end.channels if front_end else model.net.samples
    require(types or model.net.fields, "the earlier design reads no column, so nothing can be learned for it")
    return {
        "input_type": {c.name: str(kind) for c, kind in zip(columns.inputs, types, strict=False)} or None,
        "window": front_end and front_end.window,
        "hop": front_end and front_end.hop,
        "output_type": model.net.output_type and str(model.net.output_type),
        "reloadable": bool(model.net.reloadable),
        "positive": model.classes[1] if len(model.classes) == 2 and not model.anomaly else None,
        "anomaly": bool(model.anomaly),
    }


def _outside(ports: Ports) -> dict[str, str]:
    """What the logic around a design depends on, in words."""
    pins = {
        f"the port {pin.name}": f"{pin.width or 1} bits" for pin in ports.classifier_pins + ports.top_pins
    }
    registers = ports.registers.named if ports.registers else {}
    return (
        pins
        | {f"the register {name}": f"{r.address:#x}..{r.end:#x}" for name, r in registers.items()}
        | {"the classes": str(ports.model.classes), "the latency": f"{ports.top_latency} clocks"}
    )
