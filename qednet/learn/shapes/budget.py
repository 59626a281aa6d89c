"""What the user can spend on a net."""

from dataclasses import dataclass

from qednet.circuit.area import count_area
from qednet.circuit.latency import latency_ns
from qednet.fabric import Fabric
from qednet.model import Net


@dataclass(frozen=True)
class Budget:
    fabric: Fabric
    luts: int  # the search calls any fabric's cells LUTs, threshold gates too
    from_pins: bool = False  # whether the encoder counts
    latency_ns: float | None = None
    clock_mhz: float | None = None  # with one, the latency is that of the pipeline which reaches it

    def luts_of(self, net: Net) -> int:
        return count_area(net, self.fabric).total

    def latency_of(self, net: Net) -> float:
        return latency_ns(net, self.fabric, self.clock_mhz)

    def is_in_time(self, net: Net) -> bool:
        return self.latency_ns is None or self.latency_of(net) <= self.latency_ns * (1 + 1e-9)
