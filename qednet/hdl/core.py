"""The core's netlist as the options ask for it, and its estimated speed."""

from dataclasses import dataclass, replace
from functools import lru_cache
from math import ceil

from qednet import limits
from qednet.circuit.gates.lower import lower_gates
from qednet.circuit.lut import lower_lut
from qednet.circuit.netlist import Netlist
from qednet.circuit.pipeline import fewest_stages, pipeline
from qednet.circuit.threshold import lower_threshold
from qednet.circuit.timing import estimate
from qednet.errors import QedError, require
from qednet.fabric import Fabric
from qednet.hdl.options import HardwareOptions
from qednet.hdl.raw import raw_type
from qednet.model import Net
from qednet.model.flatten import chip_graph
from qednet.model.graph import Graph


class ClockOutOfReach(QedError):
    """No pipeline reaches the clock. `stages` is the shortest that comes nearest."""

    def __init__(self, message: str, stages: int) -> None:
        super().__init__(message)
        self.stages = stages


@dataclass(frozen=True)
class Speed:
    """The manifest's `timing`. The times are estimates, and threshold gates have none."""

    target: str
    clock_mhz: float | None
    estimated_fmax_mhz: float | None
    estimated_latency_ns: float | None  # of the core, at the clock that was asked for if it reaches that
    logic_levels: int
    stages: int

    def sentence(self) -> str:
        levels = f"{self.logic_levels} level{'s' * (self.logic_levels != 1)} of logic"
        if self.estimated_fmax_mhz is None:
            return f"up to {levels} in each of {self.stages} stages" if self.stages > 1 else levels
        if self.stages:
            stages = f"{self.stages} stage{'s' * (self.stages != 1)} of up to {levels}"
            text = (
                f"{self.estimated_fmax_mhz:.0f} MHz in {stages}, and {self.estimated_latency_ns:.1f} ns to y"
            )
        else:
            text = f"{self.estimated_latency_ns:.1f} ns to y, through {levels} and no register"
        if self.clock_mhz is None:
            return f"estimated {text}"
        if self.estimated_fmax_mhz < self.clock_mhz:
            return f"estimated {text}; short of {self.clock_mhz:g} MHz"
        return f"estimated {text} at {self.clock_mhz:g} MHz"


def check_pipeline(fabric: Fabric, options: HardwareOptions) -> None:
    require(
        not (fabric.gate and options.pipeline == "auto"),
        "--pipeline auto needs delays, and those of threshold gates are not known. Give a number of stages.",
    )


def with_stages(net: Net, options: HardwareOptions) -> HardwareOptions:
    """The options with a number in place of `--pipeline auto`."""
    check_pipeline(net.fabric, options)
    if options.pipeline != "auto":
        return options
    stages = _auto_stages(net, options)
    options = replace(options, pipeline=stages)
    if (fastest := speed_of(net, options).estimated_fmax_mhz or 0) < (options.clock_mhz or 0):
        raise ClockOutOfReach(
            f"no pipeline reaches {options.clock_mhz:g} MHz on {net.target}: the fastest is estimated at "
            f"{fastest:.0f} MHz, with --pipeline {stages}.",
            stages,
        )
    return options


def core_graph(net: Net, options: HardwareOptions) -> Graph:
    return chip_graph(net, options.scores, raw_type(net, options))


@lru_cache(maxsize=2)
def core_netlist(net: Net, options: HardwareOptions) -> Netlist:
    return pipeline(_unpipelined(net, options), options.stages)


def speed_of(net: Net, options: HardwareOptions) -> Speed:
    timing = estimate(core_netlist(net, options))
    if net.gate_limits:
        return Speed(net.target, options.clock_mhz, None, None, timing.levels, timing.stages)
    return Speed(
        target=net.target,
        clock_mhz=options.clock_mhz,
        estimated_fmax_mhz=ceil(timing.fmax_mhz * 10) / 10,
        estimated_latency_ns=round(timing.latency_ns(options.clock_mhz), 2),
        logic_levels=timing.levels,
        stages=timing.stages,
    )


@lru_cache(maxsize=2)
def _auto_stages(net: Net, options: HardwareOptions) -> int:
    assert options.clock_mhz
    netlist = _unpipelined(net, options)
    return fewest_stages(netlist, options.clock_mhz, limits.MAX_STAGES)


def _unpipelined(net: Net, options: HardwareOptions) -> Netlist:
    if net.gate_limits or options.style == "threshold":
        return threshold_netlist(net, options)
    return lower_lut(core_graph(net, options), net.fabric)


def threshold_netlist(net: Net, options: HardwareOptions) -> Netlist:
    """Gates within the net's limits if it has any, and else its Q-, E- and D-layers as they are."""
    return (lower_gates if net.gate_limits else lower_threshold)(core_graph(net, options), net.fabric)
