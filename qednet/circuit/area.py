"""Counts LUTs, or threshold gates, with no outside tool.

The `lut` style keeps synthesis from restructuring across nodes, so each LUT of the netlist becomes one LUT
of the chip. Synthesis can still merge two that turn out equal, so the count is an upper limit.
"""

from collections import Counter
from dataclasses import dataclass

from qednet.circuit.gates.lower import lower_gates
from qednet.circuit.lut import lower_lut
from qednet.circuit.netlist import ONE, ZERO, Add, Bit, Logic, Ltu, Netlist, Table
from qednet.fabric import Fabric
from qednet.model import Net
from qednet.model.flatten import chip_graph


@dataclass(frozen=True)
class Area:
    by_layer: dict[str, int]

    @property
    def total(self) -> int:
        return sum(self.by_layer.values())


def count_area(net: Net, fabric: Fabric, scores: bool = False) -> Area:
    """The area of the combinational core in the fabric's own cells, comparators and argmax included."""
    return netlist_area((lower_gates if fabric.gate else lower_lut)(chip_graph(net, scores), fabric))


def netlist_area(netlist: Netlist) -> Area:
    luts: Counter[str] = Counter()
    chain = netlist.fabric.chain
    for node in netlist.nodes:
        if isinstance(node, Table):
            luts[node.layer] += sum(not logic.is_wiring for logic in node.outputs)
        elif isinstance(node, Ltu):
            luts[node.layer] += 1
        elif isinstance(node, Add) and chain.addend_inputs:
            luts[node.layer] += sum(map(_position_takes_lut, node.a, node.b))
        elif isinstance(node, Add):
            luts[node.layer] += chain.luts(node.width, node.carries_out, node.subtracts)
    return Area(dict(luts))


def _position_takes_lut(a: Bit, b: Logic) -> bool:
    """A position of a carry chain is free only where a ^ b is a constant or a wire."""
    if a == ZERO:
        return not b.is_wiring
    if a == ONE:
        return not Logic(b.inputs, b.truth ^ 0b11).is_wiring
    return bool(b.inputs or b.truth)
