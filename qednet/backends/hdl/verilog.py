"""A netlist in Verilog-2001."""

import re
from collections import Counter
from collections.abc import Sequence

from qednet.backends.hdl.printer import LINE_WIDTH, Parameters, Part, Printer, width_of
from qednet.circuit.netlist import Netlist, Node, Register
from qednet.model.loadable import SETTINGS


class VerilogPrinter(Printer):
    comment = "//"
    ltu_input = "in"

    def __init__(self, netlist: Netlist, name: str, first_table: int = 0) -> None:
        read = set(netlist.output_bits).union(*(node.reads for node in netlist.nodes))
        self._bits_read = Counter(bit.wire for bit in read)
        # Where synthesis may infer shift registers, it would spend LUTs on runs of pipeline registers.
        self._register = "(* keep *) reg" if SETTINGS in netlist.inputs else "reg"
        super().__init__(netlist, name, first_table)

    def reads_all_of(self, wire: str) -> bool:
        return self._bits_read[wire] == self._widths[wire]

    def hides_the_name(self) -> bool:
        """Whether a signal may be called what the user has called the design."""
        return re.search(rf"^(?!//).*\b{self._name}[; ]", "\n".join(self.lines), re.MULTILINE) is not None

    def _declare(self, node: Node) -> None:
        kind = self._register if isinstance(node, Register) else "wire"
        line = f"{kind} {node.name};" if node.width == 1 else f"{kind} [{node.width - 1}:0] {node.name};"
        self.lines.append(line if self.reads_all_of(node.name) else partly_unused(line))

    def _gather(self, wire: str, parts: list[Part]) -> str:
        self._line(f"wire [{width_of(parts) - 1}:0] {wire} = {_concatenation(parts)};")
        return wire

    def _instantiate(
        self, cell: str, node: Node, parameters: Parameters, inputs: dict[str, list[Part]], output: str
    ) -> None:
        """On one line if that fits, or else with a line for each connection."""
        ports = {port: _concatenation(parts) for port, parts in inputs.items()} | {output: node.name}
        settings, connections = (
            [f".{key}({value})" for key, value in of.items()] for of in (parameters, ports)
        )
        opening = f"{self._name}_{cell} #({', '.join(settings)}) {node.name}_{cell} ("
        if len(whole := f"{opening}{', '.join(connections)});") <= LINE_WIDTH:
            self.lines += [whole, ""]
            return
        self._line(opening)
        for connection in connections:
            self._line(f"    {connection}{'' if connection is connections[-1] else ','}")
        self.lines += [");", ""]

    def _clocked(self, registers: list[Register]) -> None:
        self.lines.append("always @(posedge clk) begin")
        for register in registers:
            self._line(f"    {register.name} <= {_concatenation(self._slices(register.data))};")
        self.lines += ["end", ""]

    def _output(self, port: str, parts: list[Part]) -> None:
        self._line(f"assign {port} = {_concatenation(parts)};")

    def _select(self, wire: str, low: int, bits: int) -> str:
        if bits == self._widths[wire]:
            return wire
        return f"{wire}[{low}]" if bits == 1 else f"{wire}[{low + bits - 1}:{low}]"

    def _constant(self, digits: str) -> str:
        return f"{len(digits)}'b{digits}"

    def _word(self, value: int) -> str:
        return f"32'h{value:08x}"

    def _chain_bit(self, place: int) -> str:
        return f"load_chain[{place}]"

    def _inverse(self, bit: str) -> str:
        return f"~{bit}"

    def _or_reset(self, bit: str) -> str:
        return f"{bit} | rst"

    def _look_up(self, owner: str, truth: int, index: Part) -> str:
        size, table = 1 << index.width, f"{owner.upper()}_TABLE"
        self._line(f"localparam [{size - 1}:0] {table} = {size}'h{truth:0{max(1, size // 4)}x};")
        return f"{table}[{index.text}]"

    def _signed(self, value: int, width: int) -> str:
        return signed(value, width)

    def _packed(self, values: Sequence[int], width: int) -> str:
        return _concatenation([Part(signed(value, width), width) for value in values])


def _concatenation(parts: list[Part]) -> str:
    return parts[0].text if len(parts) == 1 else "{" + ", ".join(part.text for part in reversed(parts)) + "}"


def signed(value: int, width: int) -> str:
    """A sized, signed literal."""
    return f"{'-' if value < 0 else ''}{width}'sd{abs(value)}"


def partly_unused(declaration: str) -> str:
    return f"/* verilator lint_off UNUSED */ {declaration} /* verilator lint_on UNUSED */"
