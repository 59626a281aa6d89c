"""How a user names the hardware that a net is for."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from qednet._support.errors import require
from qednet._support.options import MAIN, Between, Choice, Options, Parsed, Whole, option
from qednet._support.wording import arg

if TYPE_CHECKING:
    from qednet.targets.target import Target

# Each is a module here, which holds its target under that name in capitals. The default is first.
FPGA_NAMES = ("xilinx", "ecp5", "ice40", "gowin")
NAMES = (*FPGA_NAMES, "threshold")
TARGET = "The target"
DEFAULT_FAN_IN, DEFAULT_WEIGHT = 8, 15


@dataclass(frozen=True)
class TargetOptions(Options, heading=TARGET):
    target: str | None = option(
        None,
        Choice(*NAMES),
        "The family of chips.  [default: the device's, the model's, or xilinx]",
        heading=MAIN,
    )
    device: str | None = option(
        None,
        Parsed(str, "the name of a part"),
        "The part whose delays and size apply, such as up5k or 25k. It implies its target.",
        metavar="PART",
    )
    max_fan_in: int | None = option(
        None, Whole(0), f"The most inputs of a threshold gate.  [default: {DEFAULT_FAN_IN}]"
    )
    max_weight: int | None = option(
        None, Whole(0), f"The largest weight of a threshold gate.  [default: {DEFAULT_WEIGHT}]"
    )
    mismatch: float | None = option(
        None,
        Between(-1),
        "The relative error of a gate's weights that the net should bear, as a standard deviation.",
        metavar="SHARE",
    )

    def chosen(self, earlier: "Target | None" = None) -> "Target":
        """What is not given stays as in `earlier`, unless the family changes."""
        from qednet.targets.registry import DEVICES, TARGETS

        require(
            self.device in (None, *DEVICES),
            f"{arg('device', self.device)}: the parts are {', '.join(DEVICES)}",
        )
        earlier = earlier or TARGETS[NAMES[0]]
        name = self.target or (DEVICES[self.device] if self.device else earlier).name
        target = (earlier if name == earlier.name else TARGETS[name]).with_device(self.device)
        limits = self.given("max_fan_in", "max_weight", "mismatch")
        return target.with_limits(**{limit.name: getattr(self, limit.name) for limit in limits})
