"""Every target and part, by name."""

from importlib import import_module

from msgspec.structs import asdict

from qednet._support.errors import require
from qednet.model import Net
from qednet.targets.fpga import Fpga
from qednet.targets.options import NAMES
from qednet.targets.target import Area, Target

__all__ = ["DEVICES", "FPGAS", "TARGETS", "Area", "Fpga", "Target", "target_of"]

TARGETS: dict[str, Target] = {
    name: getattr(import_module(f"{__package__}.{name}"), name.upper()) for name in NAMES
}
FPGAS = {name: target for name, target in TARGETS.items() if isinstance(target, Fpga)}
DEVICES = {device.name: fpga for fpga in FPGAS.values() for device in fpga.devices}


def target_of(net: Net) -> Target:
    """A model holds only names and limits."""
    known = ", ".join(TARGETS)
    require(net.target in TARGETS, f"the model's target is {net.target!r}, and this qednet knows {known}")
    limits = asdict(net.gate_limits) if net.gate_limits else {}
    return TARGETS[net.target].with_device(net.device).with_limits(**limits)
