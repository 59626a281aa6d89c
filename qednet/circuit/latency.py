"""A net's estimated latency, cheap enough for the search to ask of each candidate."""

from math import inf

from qednet.circuit.lut import lower_lut
from qednet.circuit.pipeline import enough_stages
from qednet.circuit.timing import estimate
from qednet.fabric import Fabric
from qednet.model import Net
from qednet.model.flatten import chip_graph


def latency_ns(net: Net, fabric: Fabric, clock_mhz: float | None = None) -> float:
    """From the input port to y, in the `lut` style: combinational, or else pipelined to reach the clock.

    With a clock it is never under the latency of `--pipeline auto`, and is infinite where that may fail.
    """
    netlist = lower_lut(chip_graph(net), fabric)
    if clock_mhz is None:
        return estimate(netlist).latency_ns()
    stages = enough_stages(netlist, clock_mhz)
    return inf if stages is None else stages * 1000 / clock_mhz
