"""What the user can spend on a net."""

from dataclasses import dataclass

from qednet.model import Net
from qednet.targets import Target


@dataclass(frozen=True)
class Budget:
    target: Target
    luts: int  # the search calls any target's cells LUTs, threshold gates too
    from_pins: bool = False  # whether the encoder counts
    latency_ns: float | None = None
    clock_mhz: float | None = None  # with one, the latency is that of the pipeline which reaches it
    pipeline: int | str = 0

    def luts_of(self, net: Net) -> int:
        return self.target.size(net, self.pipeline, self.clock_mhz)

    def in_prices(self, cells: float) -> int:
        """Rounded down, in the unit that the search prices its units in."""
        return int(cells // self.target.cells_a_price)

    def latency_of(self, net: Net) -> float:
        return self.target.latency_ns(net, self.clock_mhz)

    def fits(self, net: Net) -> bool:
        return self.luts_of(net) <= self.luts and self.is_in_time(net)

    def is_in_time(self, net: Net) -> bool:
        return self.latency_ns is None or self.latency_of(net) <= self.latency_ns * (1 + 1e-9)
