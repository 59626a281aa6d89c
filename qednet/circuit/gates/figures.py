"""The figures by which networks of threshold gates are compared."""

from collections import Counter
from dataclasses import dataclass

from qednet._support.errors import counted
from qednet.circuit.gates.margins import margin
from qednet.circuit.gates.weights import Weighing
from qednet.circuit.netlist import Ltu, Netlist


@dataclass(frozen=True)
class Figures:
    gates: int
    depth: int  # the most gates on a path from an input to an output
    wires: int  # the inputs of all gates together
    max_fan_in: int
    max_weight: int
    min_margin: float | None  # of the gate that bears the least error

    def details(self) -> str:
        if self.min_margin is None:
            return "as the class is constant"
        return (
            f"depth {self.depth:,}, {counted(self.wires, 'wire')}, fan-in up to "
            f"{self.max_fan_in}, weights up to {self.max_weight:,}, least margin {self.min_margin:.1%}"
        )


def gates_of(netlist: Netlist) -> list[Ltu]:
    return [node for node in netlist.nodes if isinstance(node, Ltu)]


def margin_of(gate: Ltu) -> float:
    """Rounded down, so that the promise holds."""
    return int(margin(Weighing(gate.weights, gate.threshold)) * 1e6) / 1e6


def levels_of(netlist: Netlist) -> Counter[str]:
    """For each gate, the most gates on a path that ends with it."""
    levels: Counter[str] = Counter()
    for gate in gates_of(netlist):
        levels[gate.name] = 1 + max(levels[bit.wire] for bit in gate.reads)
    return levels


def figures_of(netlist: Netlist) -> Figures:
    gates = gates_of(netlist)
    return Figures(
        gates=len(gates),
        depth=max(levels_of(netlist).values(), default=0),
        wires=sum(len(gate.weights) for gate in gates),
        max_fan_in=max((len(gate.weights) for gate in gates), default=0),
        max_weight=max((abs(weight) for gate in gates for weight in gate.weights), default=0),
        min_margin=min(map(margin_of, gates), default=None),
    )
