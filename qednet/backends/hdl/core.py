"""The core's netlist as the options ask for it, and its area and estimated speed with any front end."""

from dataclasses import dataclass, replace
from functools import lru_cache
from math import inf

from qednet._support.errors import QedError, counted, require, warn
from qednet._support.wording import arg
from qednet.backends.hdl.names import LOADING_WORDS
from qednet.backends.hdl.options import HardwareOptions
from qednet.backends.hdl.raw import raw_type
from qednet.circuit.cells import Delays
from qednet.circuit.netlist import Netlist, Register
from qednet.circuit.timing import Timing, estimate
from qednet.model import Model, Net
from qednet.model.flatten import chip_graph
from qednet.model.graph import Graph
from qednet.targets import Area, Target, target_of
from qednet.targets.fpga import STREAM_CLOCK_MHZ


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
    device: str | None = None  # the part that the times are for
    speed_grade: int | None = None

    @property
    def part(self) -> str:
        return f"the {self.target} {self.device}" + f" at speed grade {self.speed_grade}" * bool(
            self.speed_grade
        )

    def sentence(self) -> str:
        levels = f"{counted(self.logic_levels, 'level')} of logic"
        if self.estimated_fmax_mhz is None:
            return f"up to {levels} in each of {self.stages} stages" if self.stages > 1 else levels
        if self.stages:
            stages = f"{counted(self.stages, 'stage')} of up to {levels}"
            text = (
                f"{self.estimated_fmax_mhz:.0f} MHz in {stages}, and {self.estimated_latency_ns:.1f} ns to y"
            )
        else:
            text = f"{self.estimated_latency_ns:.1f} ns to y, through {levels} and no register"
        if self.clock_mhz:
            text += "; short of" if self.estimated_fmax_mhz < self.clock_mhz else " at"
            text += f" {self.clock_mhz:g} MHz"
        return f"estimated {text}, on {self.part}"


def check_pipeline(target: Target, options: HardwareOptions) -> None:
    require(
        target.device or options.pipeline != "auto",
        f"{arg('pipeline', 'auto')} needs delays, and those of {target.cell_kind} are not known. "
        "Give a number of stages.",
    )


def check_reloadable(options: HardwareOptions, is_reloadable: bool) -> None:
    """Refuses the options that a reloadable design cannot have."""
    if not is_reloadable:
        return
    require(
        options.style == "lut",
        f"a reloadable design is made of tables, so it cannot go with {arg('style', options.style)}",
    )
    require(
        not options.raw_width,
        f"the encoder of {arg('raw_width')} cannot be loaded. Build with {arg('input_type')} instead.",
    )
    require(
        options.name.lower() not in LOADING_WORDS,
        f"{arg('name', options.name)} is the name of a signal in a reloadable design. Give another.",
    )


def stream_options(target: Target, options: HardwareOptions) -> HardwareOptions:
    """The options that choose a stream's stages, for the search too. Refuses those that are for rows."""
    require(
        target.lut_inputs, f"a stream needs flip-flops, so it cannot go with {arg('target', target.name)}"
    )
    require(not options.raw_width, f"a stream takes samples already. Leave out {arg('raw_width')}.")
    require(
        options.interface != "axil",
        f"{arg('interface', 'axil')} is for rows, not for a stream. Give {arg('interface', 'axis')}.",
    )
    if options.pipeline is not None:
        return options
    return replace(options, pipeline="auto", clock_mhz=options.clock_mhz or target.fpga.stream_clock_mhz)


def with_stages(model: Model, options: HardwareOptions) -> HardwareOptions:
    """The options with a number for `pipeline`."""
    net, target = model.net, target_of(model.net)
    asked = stream_options(target, options) if model.front_end else options
    if asked.pipeline != "auto":
        return replace(options, pipeline=options.stages)
    check_pipeline(target, asked)
    assert asked.clock_mhz
    front_mhz = _front_end_timing(model, target.delays).fmax_mhz if model.front_end else inf
    loader_mhz = 1e6 / _loader_period(net, target.delays) if net.reloadable else inf
    most_mhz, part = min((front_mhz, "front end"), (loader_mhz, "loader"))
    limit = f" The {part} sets that limit, since no stage can cut it." * (most_mhz < asked.clock_mhz)
    if options.clock_mhz is None:
        if limit:
            warn(
                f"the design is estimated at {STREAM_CLOCK_MHZ * most_mhz / asked.clock_mhz:.1f} MHz on its "
                f"slowest part, short of {STREAM_CLOCK_MHZ}.{limit} `qed synth` measures the clock."
            )
        return replace(options, pipeline=_auto_stages(net, asked), clock_mhz=float(STREAM_CLOCK_MHZ))
    reachable = replace(asked, clock_mhz=min(most_mhz, asked.clock_mhz))
    options = replace(options, pipeline=_auto_stages(net, reachable))
    speed = speed_of(model, options)
    if (speed.estimated_fmax_mhz or 0) < (options.clock_mhz or 0):
        raise ClockOutOfReach(
            f"no pipeline reaches {options.clock_mhz:g} MHz on {speed.part}: the fastest is estimated at "
            f"{speed.estimated_fmax_mhz:.0f} MHz, with {arg('pipeline', options.stages)}.{limit}",
            options.stages,
        )
    return options


def core_graph(net: Net, options: HardwareOptions) -> Graph:
    return chip_graph(net, options.scores, raw_type(net, options))


@lru_cache(maxsize=2)
def _auto_stages(net: Net, options: HardwareOptions) -> int:
    assert options.clock_mhz
    target = target_of(net)
    netlist = target.lower(core_graph(net, options), options.style)
    return target.stages_for(netlist, options.clock_mhz)


@lru_cache(maxsize=2)
def core_netlist(net: Net, options: HardwareOptions) -> Netlist:
    target = target_of(net)
    netlist = target.lower(core_graph(net, options), options.style)
    return target.pipelined(netlist, options.stages)


def area_of(model: Model, options: HardwareOptions) -> Area:
    """In the `lut` style, since only synthesis can count the other."""
    target = target_of(model.net)
    core = target.area(core_netlist(model.net, replace(options, style="lut")))
    if model.front_end:
        veto = 0 if model.veto is None else target.fpga.veto_size(model.net.n_classes)
        return Area({"front end": target.front_end_size(model.front_end) + veto} | core.by_layer)
    return core


def check_fit(model: Model, options: HardwareOptions) -> None:
    net, target = model.net, target_of(model.net)
    if options.style == "lut":
        target.check_fit(area_of(model, options).total, "the design")
    flip_flops = sum(node.width for node in core_netlist(net, options).nodes if isinstance(node, Register))
    flip_flops += target.fpga.machine(model.front_end).flip_flops if model.front_end else 0
    target.check_fit(flip_flops + options.stages, "the design", "flip-flops")


def timing_of(model: Model, options: HardwareOptions, delays: Delays) -> Timing:
    """A front end counts as one more stage."""
    core = estimate(core_netlist(model.net, options), delays)
    if model.net.reloadable and (core.stages or model.front_end):
        core = core._replace(period=max(core.period, _loader_period(model.net, delays)))
    if not model.front_end:
        return core
    front = _front_end_timing(model, delays)
    return Timing(max(front.period, core.period), max(front.levels, core.levels), core.stages + 1)


def _loader_period(net: Net, delays: Delays) -> int:
    return delays.register + target_of(net).fpga.loading.levels * delays.level


def _front_end_timing(model: Model, delays: Delays) -> Timing:
    assert model.front_end
    return estimate(target_of(model.net).fpga.front_end_netlist(model.front_end), delays)


def speed_of(model: Model, options: HardwareOptions) -> Speed:
    net, target = model.net, target_of(model.net)
    timing = timing_of(model, options, target.delays)
    speed = Speed(net.target, options.clock_mhz, None, None, timing.levels, timing.stages)
    if target.device is None:
        return speed
    return replace(
        speed,
        estimated_fmax_mhz=timing.rounded_mhz,
        estimated_latency_ns=round(timing.latency_ns(options.clock_mhz), 2),
        device=target.device.name,
        speed_grade=target.device.speed_grade,
    )
