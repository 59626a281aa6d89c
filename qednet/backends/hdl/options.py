"""What a user may ask of the hardware."""

from dataclasses import dataclass
from pathlib import Path

from qednet._support import limits
from qednet._support.errors import require
from qednet._support.options import Between, Choice, Option, Options, Parsed, Switch, Values, Whole, option
from qednet._support.wording import arg
from qednet.backends.hdl.names import check_name

STYLES = ("lut", "threshold")
DEFAULT_CLOCK_MHZ = 100
_HEADING = "The hardware"

# Each command has its own default for these two.
FOLDER = Option("folder", None, Parsed(Path, "a path"), "The folder to write.", ("-o", "--output"), "DIR")
NAME = Option("name", None, Values(), "The module's name.  [default: after the input]", (), "NAME", _HEADING)
SOCKET = Option(
    "socket",
    None,
    Parsed(Path, "a path"),
    "Keep the ports, the order of classes and the latency of the design in this folder, or fail.",
    metavar="DIR",
    heading=_HEADING,
)


@dataclass(frozen=True)
class HardwareOptions(Options, heading=_HEADING):
    name: str = "net"
    style: str = option(
        "lut", Choice(*STYLES), "Tables and adders for an FPGA, or one threshold cell a node."
    )
    pipeline: int | str | None = option(
        None,
        Whole(0, limits.MAX_STAGES, "auto"),
        "Register stages, which is the core's latency in clocks; or auto, the fewest that reach --clock-mhz."
        "  [default: 0, or for a stream the fewest that reach its clock]",
        metavar="STAGES",
    )
    clock_mhz: float | None = option(
        None,
        Between(0.001, 10_000, "[]"),
        f"The clock to reach. Without it, export's constraint file says {DEFAULT_CLOCK_MHZ}.",
        metavar="MHZ",
    )
    interface: str = option(
        "plain",
        Choice("plain", "axis", "axil"),
        "The bare core, or a wrapper around it: an AXI4-Stream block, or AXI4-Lite registers.",
    )
    bus_width: int | None = option(
        None,
        Whole(8, limits.MAX_BUS_WIDTH),
        "Width of the input stream.  [default: a whole row]",
        metavar="BITS",
    )
    scores: bool = option(False, Switch(), "Bring the class scores out.")
    raw_width: int | None = option(
        None,
        Whole(1, limits.MAX_RAW_WIDTH),
        "Add the encoder, to take integer samples this wide.",
        metavar="BITS",
    )
    raw_signed: bool | None = option(
        None,
        Switch(),
        "Whether samples are two's complement.  [default: whichever fits the model's range]",
        "--raw-signed/--raw-unsigned",
    )
    threshold_port: bool | None = option(
        None,
        Switch(),
        "With two classes, add the input `threshold`, which moves the operating point.  "
        "[default: if the model was built with it]",
        "--threshold-port/--no-threshold-port",
    )
    language: str = option(
        "verilog", Choice("verilog", "vhdl"), "Verilog-2001 or VHDL-2008, with the same ports."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        check_name(self.name, self.language)
        require(
            self.clock_mhz or self.pipeline != "auto",
            f"{arg('pipeline', 'auto')} needs the clock to reach; add {arg('clock_mhz')}",
        )
        if self.bus_width is not None:
            width = arg("bus_width")
            require(
                self.interface == "axis", f"{width} is the width of a stream; add {arg('interface', 'axis')}"
            )
            require(self.bus_width % 8 == 0, f"{width} takes a multiple of 8, not {self.bus_width}")
        require(
            self.raw_width or self.raw_signed is None,
            f"{arg('raw_signed', self.raw_signed)} needs {arg('raw_width')}",
        )

    def check_for_numbers(self) -> None:
        """Refuses what only a classifier can have."""
        for name, value in (("scores", True), ("threshold_port", True), ("style", "threshold")):
            require(
                getattr(self, name) != value,
                f"{arg(name, value)} is for classes, and this model gives a number",
            )

    @property
    def stages(self) -> int:
        """`pipeline`, once `Ports` has put a number in place of auto."""
        assert not isinstance(self.pipeline, str)
        return self.pipeline or 0
