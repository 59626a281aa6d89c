"""A family of FPGAs: LUTs, carry chains, and the open tools that build for it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import ceil
from typing import Any, NamedTuple

import msgspec
import numpy as np

from qednet._support.errors import QedError, require
from qednet._support.wording import arg
from qednet.circuit.builder import Builder
from qednet.circuit.cells import Cells, Chain, Delays
from qednet.circuit.finish import finish
from qednet.circuit.functions import Number
from qednet.circuit.lut import lower_lut
from qednet.circuit.netlist import Loadable, Netlist
from qednet.circuit.threshold import lower_threshold
from qednet.circuit.values import Values
from qednet.model import Net
from qednet.model.front_end import FrontEnd
from qednet.model.graph import Clip, Graph, Logarithm
from qednet.model.loadable import SETTINGS
from qednet.model.machine import Machine, machine_of
from qednet.targets.target import CUTS_PRICED, Cell, Device, Target

# What a stream's design reaches unless it is asked otherwise: half of the UP5K's own oscillator.
STREAM_CLOCK_MHZ = 24
# With four-input LUTs: votes a class, and the LUTs a class of their counter and argmax.
_NARROW_VOTES, _NARROW_HEAD = (1, 2, 3, 4, 7, 8, 15), (1.5, 3.4, 5.5, 7.9, 11, 15.5, 23)


class Yosys(NamedTuple):
    command: str  # with DSPs and RAM off, so that no logic hides from the count
    cell_models: str
    flip_flop: str  # how the names of those primitives start
    lut_cells: tuple[str, ...] = ()  # likewise, those that take one LUT, where no packer counts them

    def command_for(self, is_reloadable: bool) -> str:
        """Loadable tables need the LUTs that hold state, which then count like the others."""
        return self.command.replace(" -nosrl", "") if is_reloadable else self.command

    def luts(self, primitives: Iterable[str]) -> int:
        return sum(name.startswith(self.lut_cells) for name in primitives)


class Nextpnr(NamedTuple):
    tool: str
    logic_cell: str  # what its packer puts each LUT in
    constants: int  # the cells that it may add to drive 0 and 1
    speeds: tuple[
        tuple[int, float], ...
    ] = ()  # each grade that it can time, and its delays over the device's


class Loading(NamedTuple):
    """The most cells that the parts of a reloadable design take, with those that their flip-flops need."""

    tables: tuple[int, ...]  # of one input, of two, and so on
    loader: int
    setting_bit: float
    levels: int = 7  # of logic that the loader's slowest path is worth, with the fan-out of its enables


@dataclass(frozen=True)
class Fpga(Target):
    name: str
    lut_inputs: int
    chain: Chain
    counter_luts: float  # for each vote of a long count
    devices: tuple[Device, ...]  # the default first
    yosys: Yosys
    loading: Loading
    nextpnr: Nextpnr | None = None
    flip_flops_a_lut: float = 1
    clear_needs_enable: bool = False  # whether a flip-flop ignores its reset while it is not enabled
    named_device: Device | None = None  # by the user; only then does its size apply

    cell_name, budget_option = "LUT", "luts"

    def with_device(self, name: str | None) -> "Fpga":
        if name is None:
            return self
        devices = {device.name: device for device in self.devices}
        require(name in devices, f"{arg('device', name)}: those of {self.name} are {', '.join(devices)}")
        return replace(self, named_device=devices[name])

    def with_limits(self, **limits: Any) -> "Fpga":
        for name in limits:
            raise QedError(f"{arg(name)} is for threshold gates; give {arg('target', 'threshold')}")
        return self

    def adopt(self, net: Net) -> Net:
        device = self.named_device.name if self.named_device else None
        return msgspec.structs.replace(net, target=self.name, device=device, gate_limits=None)

    @property
    def fpga(self) -> "Fpga":
        return self

    @property
    def cells(self) -> Cells:
        """With the default part's delays, so that every part of the family gets the same logic."""
        return Cells(self.lut_inputs, self.chain, self.devices[0].delays, self.loading.tables)

    def lower(self, graph: Graph, style: str = "lut") -> Netlist:
        return lower_lut(graph, self.cells) if style == "lut" else lower_threshold(graph)

    def packing(self, netlist: Netlist) -> Counter[str]:
        cells = Counter(constants=self.nextpnr.constants if self.nextpnr else 0)
        if SETTINGS in netlist.inputs:
            cells["loader"] = self.loading.loader + ceil(self.loading.setting_bit * netlist.inputs[SETTINGS])
            # A longer chain has a wider counter.
            cells["loader"] += 2 * any(isinstance(n, Loadable) and n.number >= 511 for n in netlist.nodes)
        return cells

    def reloadable_luts(self, is_stream: bool) -> int:
        """The budget of a reloadable design that is given none. Tables of flip-flops need a larger one."""
        return min(self.device.luts, 512 * (1 + is_stream) if self.loading.tables[-1] == 1 else 3_072)

    def machine(self, front_end: FrontEnd) -> Machine:
        return machine_of(front_end, self.chain.subtracts, self.clear_needs_enable)

    def front_end_netlist(self, front_end: FrontEnd) -> Netlist:
        """The logic between the registers of `machine`."""
        return self.lower(self.machine(front_end).graph)

    def front_end_size(self, front_end: FrontEnd) -> int:
        machine, netlist = self.machine(front_end), self.front_end_netlist(front_end)
        cells = sum(node.cells for node in netlist.nodes) + self.register_cells(machine, netlist)
        cells += front_end.reloadable  # a load resets it too
        return max(cells, ceil(machine.flip_flops / self.flip_flops_a_lut))

    def veto_size(self, n_classes: int) -> int:
        """The LUTs that keep y_valid low for one class."""
        return ceil(max(1, (n_classes - 1).bit_length()) / (self.lut_inputs - 1))

    def register_cells(self, machine: Machine, netlist: Netlist) -> int:
        """Beyond those of the nodes."""
        return 0

    @property
    def stream_clock_mhz(self) -> float:
        """The clock on `device` that stands for STREAM_CLOCK_MHZ on the named part, or else the slowest."""
        parts = [self.named_device] if self.named_device else self.devices
        return STREAM_CLOCK_MHZ * max(part.delays.level for part in parts) / self.delays.level

    @property
    def cell_kind(self) -> str:
        inputs = ("two", "three", "four", "five", "six")[self.lut_inputs - 2]
        return f"{inputs}-input LUTs ({self.name})"

    def check_fit(self, cells: int, what: str, kind: str = "LUTs") -> None:
        if (part := self.named_device) and cells > part.luts:
            raise QedError(
                f"{what} does not fit the {self.name} {part.name}: it needs {cells:,} {kind}, and there are "
                f"{part.luts:,}. Choose a larger {arg('device')}, or build with a smaller {arg('luts')}."
            )

    @property
    def device(self) -> Device:
        return self.named_device or self.devices[0]

    @property
    def delays(self) -> Delays:
        return self.device.delays

    @property
    def cell(self) -> Cell:
        return Cell(self.lut_inputs)

    @property
    def expert_inputs(self) -> int:
        return self.lut_inputs

    @property
    def table_inputs(self) -> int:
        return self.lut_inputs

    def code_prices(self, graph: Graph, most_bits: int) -> tuple[list[float], float]:
        [code], builder = graph.codes, Builder(graph.inputs, self.cells)
        assert isinstance(code, Clip | Logarithm)
        values = Values(builder)

        def luts(bits: Number) -> int:
            return sum(node.cells for node in finish(builder, {"y": [bits]}).nodes)

        tops = (values.of(code, max(0, code.width - kept)).bits for kept in range(1, most_bits + 1))
        code_luts = np.maximum.accumulate([0, *map(luts, tops)]).tolist()
        if not code_luts[-1]:
            return code_luts, 0.0
        # Cuts of one difference share its subtractor, which the top bit has paid for.
        top = [values.reaches(code, 1 << code.width - 1)]
        step, highest = 1 << max(0, code.width - self.lut_inputs), (1 << code.width) - 1
        cuts = [values.reaches(code, int(share * highest) // step * step | step) for share in CUTS_PRICED]
        return code_luts, max(0.0, (luts(top + cuts) - luts(top)) / len(cuts) - 1)

    def committee_price(self, n_classes: int, votes: int) -> float:
        if self.lut_inputs > 4:
            counting = self.counter_luts * votes * (votes > 3)  # the comparison takes in a count of three
            if n_classes == 2:
                return votes + counting + (votes > 1)
            return n_classes * (votes + counting) + (n_classes - 1) * (1.45 * votes.bit_length() - 0.2)
        if n_classes == 2:
            return votes + max(votes > 1, self.counter_luts * votes - 4)
        head = float(np.interp(votes, _NARROW_VOTES, _NARROW_HEAD))
        beyond = max(0, votes - _NARROW_VOTES[-1]) * self.counter_luts + 3 * max(0, votes.bit_length() - 4)
        return n_classes * (votes + head + beyond) - votes.bit_length()

    def thrifty_votes(self, counts: set[int], most: int) -> set[int]:
        """A score of 2**w - 1 votes fills its width."""
        counts = {count - (count > 2 and count.bit_count() == 1) for count in counts}
        return counts | {full for count in counts if (full := (1 << count.bit_length()) - 1) <= most}

    @property
    def question_price(self) -> float:
        return 0.3 if self.lut_inputs > 4 else 0.8

    def tree_price(self, n_classes: int, depth: int) -> float:
        """A path is multiplexed from the questions, and each bit of the class is a table of the path."""
        table = max(1, 1.25 * 2 ** (depth - self.lut_inputs))
        return self.question_price / 1.2 * 2**depth + (n_classes - 1).bit_length() * table
