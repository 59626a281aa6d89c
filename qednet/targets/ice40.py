"""Lattice's iCE40. Area is in the logic cells that nextpnr packs: each is a LUT, a carry and a flip-flop."""

from collections import Counter

from qednet.circuit.cells import Chain, Delays
from qednet.circuit.functions import Function, Number
from qednet.circuit.netlist import Add, Bit, Netlist, Register, Table
from qednet.model import Net
from qednet.model.flatten import chip_graph
from qednet.targets.fpga import Fpga, Nextpnr, Yosys
from qednet.targets.target import Device

# Fitted to nextpnr, then raised by 4% so that most placements do as well.
_HX = Delays(register=1200, lut=685, fan_out=258, chain=1490, carry=125)
_LP = _HX.times(1.47)
# It routes 2.9 times as slowly on average, and less evenly. This covers the slowest designs tried.
_UP = _HX.times(3.3)


class _Chain(Chain):
    def luts(self, a: Number, b: Number, carry: Function) -> int:
        """A cell for each bit of the sum, even if that is only the last carry, and one to feed a carry in."""
        return len(a) + bool(carry.signals)


class _Ice40(Fpga):
    def packing(self, netlist: Netlist) -> Counter[str]:
        """A flip-flop shares a cell only with a LUT that nothing else reads. Each stage has a valid bit."""
        readers = Counter(bit for node in netlist.nodes for bit in node.reads)
        from_luts = set()
        for node in netlist.nodes:
            if isinstance(node, Table):
                from_luts |= {
                    Bit(node.name, i) for i, logic in enumerate(node.outputs) if not logic.is_wiring
                }
            elif isinstance(node, Add):
                from_luts |= {Bit(node.name, i) for i in range(node.width - node.carries_out)}
        held = [bit for node in netlist.nodes if isinstance(node, Register) for bit in node.data]
        alone = sum(bit not in from_luts or readers[bit] > 1 for bit in held)
        return super().packing(netlist) + Counter(registers=alone + netlist.latency)

    def size(self, net: Net, stages: int | str = 0, clock_mhz: float | None = None) -> int:
        netlist = self.lower(chip_graph(net))
        if isinstance(stages, str):
            assert clock_mhz
            stages = self.stages_for(netlist, clock_mhz)
        return self.area(self.pipelined(netlist, stages)).total


ICE40 = _Ice40(
    name="ice40",
    lut_inputs=4,
    chain=_Chain(shortest=3, subtracts=False),
    counter_luts=1.25,
    devices=(
        Device("hx8k", 7_680, _HX, "ct256"),
        Device("hx1k", 1_280, _HX, "tq144"),
        Device("lp8k", 7_680, _LP, "cm81"),
        Device("lp1k", 1_280, _LP, "cm81"),
        Device("up5k", 5_280, _UP, "sg48"),
    ),
    yosys=Yosys("synth_ice40 -nobram", "+/ice40/cells_sim.v", flip_flop="SB_DFF"),
    nextpnr=Nextpnr("nextpnr-ice40", "ICESTORM_LC", constants=2),
)
