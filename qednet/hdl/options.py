"""What a user may ask of the hardware."""

from dataclasses import dataclass

from qednet import limits
from qednet.errors import require
from qednet.hdl.names import check_name

STYLES = ("lut", "threshold")
INTERFACES = ("plain", "axis")


@dataclass(frozen=True)
class HardwareOptions:
    name: str = "net"
    style: str = "lut"
    pipeline: int = 0
    interface: str = "plain"
    bus_width: int | None = None  # by default, a whole row goes in one beat
    scores: bool = False
    raw_width: int | None = None
    raw_signed: bool | None = None  # by default, whichever reading covers more of the model's range

    def __post_init__(self) -> None:
        check_name(self.name)
        require(self.style in STYLES, f"--style is {' or '.join(STYLES)}, not {self.style!r}")
        require(
            self.interface in INTERFACES, f"--interface is {' or '.join(INTERFACES)}, not {self.interface!r}"
        )
        require(
            0 <= self.pipeline <= limits.MAX_STAGES,
            f"--pipeline takes 0 to {limits.MAX_STAGES} stages, not {self.pipeline}",
        )
        if self.bus_width is not None:
            require(self.interface == "axis", "--bus-width is the width of a stream; add --interface axis")
            require(
                self.bus_width in range(8, limits.MAX_BUS_WIDTH + 1, 8),
                f"--bus-width takes a multiple of 8 from 8 to {limits.MAX_BUS_WIDTH}, not {self.bus_width}",
            )
        if self.raw_width is None:
            require(self.raw_signed is None, "--raw-signed and --raw-unsigned need --raw-width BITS")
        else:
            require(
                1 <= self.raw_width <= limits.MAX_RAW_WIDTH,
                f"--raw-width takes 1 to {limits.MAX_RAW_WIDTH} bits, not {self.raw_width}",
            )
