"""What a user may ask of a simulation, a proof or a synthesis."""

from dataclasses import replace

from qednet._support.options import MAIN, Between, Choice, Option, Switch, Whole
from qednet.backends.hdl.options import HardwareOptions
from qednet.targets.options import FPGA_NAMES, TargetOptions

TIMEOUT = Option("timeout", 900, Between(0), "How long a proof, or any one tool, may run.", metavar="SECONDS")
NETLIST = Option("netlist", False, Switch(), "Synthesize the design, and check the netlist.")
SIMULATOR = Option(
    "simulator",
    None,
    Choice("icarus", "verilator", "yosys", "ghdl"),
    "[default: ghdl for VHDL, verilator for a long run, or else the first that is installed]",
)
SPEED = Option("speed", None, Whole(1), "An ECP5's speed grade.  [default: the fastest]", metavar="GRADE")
SEEDS = Option("seeds", 3, Whole(0, 99), "Placements to take the median clock of. With 0, only count.")

# Only an FPGA has a netlist.
FPGA = replace(TargetOptions.declared["target"], values=Choice(*FPGA_NAMES))
DEVICE = replace(TargetOptions.declared["device"], heading=MAIN)
CLOCK = replace(
    HardwareOptions.declared["clock_mhz"],
    help="The clock to meet.  [default: the one that the design was written for]",
    heading=MAIN,
)
