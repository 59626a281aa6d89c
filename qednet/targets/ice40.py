"""Lattice's iCE40. Area is in the logic cells that nextpnr packs: each is a LUT, a carry and a flip-flop."""

from collections import Counter
from dataclasses import replace

from qednet.circuit.cells import Chain, Delays
from qednet.circuit.functions import Function, Number
from qednet.circuit.netlist import Add, Bit, Logic, Luts, Netlist, Register, bits_of
from qednet.model import Net
from qednet.model.flatten import chip_graph
from qednet.model.front_end import FrontEnd
from qednet.model.machine import Machine
from qednet.targets.fpga import Fpga, Loading, Nextpnr, Yosys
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


def _lone_flip_flops(netlist: Netlist, held: list[Bit]) -> int:
    """Of those that take these bits. One shares a cell only with a LUT that nothing else reads."""
    readers = Counter(bit for node in netlist.nodes for bit in node.reads) + Counter(netlist.output_bits)
    from_luts = set()
    for node in netlist.nodes:
        if isinstance(node, Luts):
            from_luts |= {Bit(node.name, i) for i, logic in enumerate(node.outputs) if not logic.is_wiring}
        elif isinstance(node, Add):
            from_luts |= {Bit(node.name, i) for i in range(node.width - node.carries_out)}
    return sum(bit not in from_luts or readers[bit] > 1 for bit in held)


def _lone_carries(netlist: Netlist) -> int:
    """At most. The packer finds a chain's first LUT by its carry, or if that is constant by its operands.

    Where another LUT reads the same bits it may fail, and then the first carry takes a cell of its own.
    """
    adds = [node for node in netlist.nodes if isinstance(node, Add)]
    luts = [set(logic.inputs) for node in netlist.nodes if isinstance(node, Luts) for logic in node.outputs]
    by_carry = luts + [{add.carry} for add in adds]
    by_operands = luts + [{a, *b.inputs} for add in adds for a, b in zip(add.a, add.b, strict=True)]

    def is_ambiguous(add: Add) -> bool:
        if add.carry.wire:
            return sum(add.carry in inputs for inputs in by_carry) > 1
        operands = {bit for bit in (add.a[0], *add.b[0].inputs) if bit.wire}
        return sum(operands <= inputs for inputs in by_operands) > 1

    return sum(map(is_ambiguous, adds))


class _Ice40(Fpga):
    def packing(self, netlist: Netlist) -> Counter[str]:
        held = [bit for node in netlist.nodes if isinstance(node, Register) for bit in node.data]
        registers = _lone_flip_flops(netlist, held) + netlist.latency  # each stage has a valid bit
        return super().packing(netlist) + Counter(carries=_lone_carries(netlist), registers=registers)

    def front_end_netlist(self, front_end: FrontEnd) -> Netlist:
        """Registers that take the same bits get a copy each, which synthesis does not look through.

        Else Yosys merges the multiplexers that clear them, and builds those from LUTs.
        """
        netlist = super().front_end_netlist(front_end)
        nodes, outputs, seen = list(netlist.nodes), dict(netlist.outputs), set()
        for register in self.machine(front_end).registers:
            [word], name = outputs[register.data], f"{register.name}_copy"
            if (key := (register.clear, word)) in seen:
                wires = tuple(Logic((bit,), 0b10) if bit.wire else Logic((), bit.position) for bit in word)
                nodes.append(Luts(name, "copies", "so that it is cleared by its own flip-flops", wires))
                outputs[register.data] = (bits_of({name: len(word)}),)
            seen.add(key)
        return replace(netlist, nodes=tuple(nodes), outputs=outputs)

    def register_cells(self, machine: Machine, netlist: Netlist) -> int:
        held = [bit for register in machine.registers for bit in netlist.outputs[register.data][0]]
        return _lone_carries(netlist) + _lone_flip_flops(netlist, held)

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
    clear_needs_enable=True,
    devices=(
        Device("hx8k", 7_680, _HX, "ct256"),
        Device("hx1k", 1_280, _HX, "tq144"),
        Device("lp8k", 7_680, _LP, "cm81"),
        Device("lp1k", 1_280, _LP, "cm81"),
        Device("up5k", 5_280, _UP, "sg48"),
    ),
    loading=Loading((5, 8, 16, 32, 64), loader=180, setting_bit=1),
    yosys=Yosys("synth_ice40 -nobram", "+/ice40/cells_sim.v", flip_flop="SB_DFF"),
    nextpnr=Nextpnr("nextpnr-ice40", "ICESTORM_LC", constants=2),
)
