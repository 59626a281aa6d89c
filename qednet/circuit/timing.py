"""Estimates how fast a netlist runs, with no outside tool.

Most of a path's delay is routing. What predicts it best is how many readers each signal has, since the
placer cannot put them all next to its driver.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from math import ceil, log2
from typing import NamedTuple

from qednet.circuit.cells import Delays
from qednet.circuit.netlist import Add, Bit, Loadable, Ltu, Luts, Netlist, Node, Register


class Timing(NamedTuple):
    period: int  # in picoseconds, from register to register; a combinational netlist is timed between two
    levels: int  # the most LUTs, adders and threshold units that any path meets between registers
    stages: int

    @property
    def fmax_mhz(self) -> float:
        return 1e6 / self.period

    @property
    def rounded_mhz(self) -> float:
        return ceil(self.fmax_mhz * 10) / 10

    def latency_ns(self, clock_mhz: float | None = None) -> float:
        """At that clock if it is reached, and otherwise at the fastest."""
        if not self.stages:
            return self.period / 1000
        return self.stages * 1000 / min(self.fmax_mhz, clock_mhz or self.fmax_mhz)


class Timer:
    """The delays of one netlist's nodes, in picoseconds."""

    def __init__(self, netlist: Netlist, delays: Delays) -> None:
        self._delays = delays
        readers = Counter(bit for node in netlist.nodes for bit in set(node.reads))
        self._spread = {bit: round(self._delays.fan_out * log2(count)) for bit, count in readers.items()}

    def outputs(self, node: Node, settles: Callable[[Bit], int]) -> list[int]:
        """When each bit of a node that is not a register settles, given when the bits that it reads do."""
        delays = self._delays

        def arrival(bits: Iterable[Bit]) -> int:
            return max((settles(bit) + self._spread[bit] for bit in bits if bit.wire), default=0)

        if isinstance(node, Luts):
            return [arrival(logic.inputs) + delays.lut * (not logic.is_wiring) for logic in node.outputs]
        if isinstance(node, Add):
            times, carry = [], arrival([node.carry])
            for a, b in zip(node.a, node.b, strict=True):
                carry = max(carry + delays.carry, arrival([a, *b.inputs]))
                times.append(carry + delays.chain)
            return times
        if isinstance(node, Loadable):
            levels = (
                len(node.index) if node.cells > 1 else 0
            )  # it is multiplexers, spread over its flip-flops
            return [arrival(node.index) + delays.lut + levels * delays.level]
        assert isinstance(node, Ltu)
        if delays.gate:
            return [arrival(node.reads) + delays.gate]
        if len(node.reads) == len(node.words) and set(node.weights) <= {-1, 1}:
            return [arrival(node.reads) + delays.level * max(1, ceil(log2(len(node.words)) / 2))]  # gates
        addends = sum(weight.bit_count() for weight in node.weights)
        return [arrival(node.reads) + delays.level * 2 * ceil(log2(addends)) + delays.chain]


def estimate(netlist: Netlist, delays: Delays) -> Timing:
    timer = Timer(netlist, delays)
    settles: dict[Bit, int] = {}
    levels: Counter[str] = Counter()
    for node in netlist.nodes:
        if not isinstance(node, Register):
            times = timer.outputs(node, lambda bit: settles.get(bit, 0))
            settles.update({Bit(node.name, i): time for i, time in enumerate(times)})
            levels[node.name] = 1 + max((levels[bit.wire] for bit in node.reads), default=0)
    period = delays.register + max([delays.level, *settles.values()])
    return Timing(period, max(levels.values(), default=0), netlist.latency)
