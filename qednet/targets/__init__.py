"""The hardware that a net can be built for, and how a user names it.

A new family of FPGAs is one file beside `ice40.py`, and its module's name in `_MODULES`.
"""

from dataclasses import dataclass
from importlib import import_module

from msgspec.structs import asdict

from qednet.errors import require
from qednet.model import Net
from qednet.options import Between, Choice, Options, Whole, option
from qednet.targets.fpga import Fpga
from qednet.targets.target import Area, Target
from qednet.targets.threshold import THRESHOLD

__all__ = ["DEVICES", "FPGAS", "TARGETS", "Area", "Fpga", "Target", "TargetOptions", "target_of"]

_MODULES = ("xilinx", "ecp5", "ice40", "gowin", "threshold")

TARGETS: dict[str, Target] = {
    name: getattr(import_module(f"{__name__}.{name}"), name.upper()) for name in _MODULES
}
FPGAS = {name: target for name, target in TARGETS.items() if isinstance(target, Fpga)}
DEVICES = {device.name: fpga for fpga in FPGAS.values() for device in fpga.devices}


def target_of(net: Net) -> Target:
    """A model holds only names and limits."""
    known = ", ".join(TARGETS)
    require(net.target in TARGETS, f"the model's target is {net.target!r}, and this qednet knows {known}")
    limits = asdict(net.gate_limits) if net.gate_limits else {}
    return TARGETS[net.target].with_device(net.device).with_limits(**limits)


@dataclass(frozen=True)
class TargetOptions(Options):
    target: str | None = option(
        None,
        Choice(*TARGETS),
        "The family of FPGAs, or threshold gates.  [default: the device's, the model's, or xilinx]",
    )
    device: str | None = option(
        None, Choice(*DEVICES), "The part whose delays and size apply. It implies its target."
    )
    max_fan_in: int | None = option(
        None, Whole(0), f"The most inputs of a threshold gate.  [default: {THRESHOLD.limits.max_fan_in}]"
    )
    max_weight: int | None = option(
        None, Whole(0), f"The largest weight of a threshold gate.  [default: {THRESHOLD.limits.max_weight}]"
    )
    mismatch: float | None = option(
        None,
        Between(-1),
        "The relative error of a gate's weights that the net should bear, as a standard deviation.",
        metavar="SHARE",
    )

    def chosen(self, earlier: Target = TARGETS[_MODULES[0]]) -> Target:
        """What is not given stays as in `earlier`, unless the family changes."""
        name = self.target or (DEVICES[self.device] if self.device else earlier).name
        target = (earlier if name == earlier.name else TARGETS[name]).with_device(self.device)
        limits = self.given("max_fan_in", "max_weight", "mismatch")
        return target.with_limits(**{limit.name: getattr(self, limit.name) for limit in limits})
