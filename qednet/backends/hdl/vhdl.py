"""A netlist in VHDL-2008. Inside the core, a single bit is a std_logic, and anything wider a vector."""

from collections.abc import Sequence

from qednet.backends.hdl.printer import LINE_WIDTH, Parameters, Part, Printer, width_of
from qednet.circuit.netlist import Netlist, Node, Register

# Tools parse a chain of & by recursion, and copy the result so far at each link.
_PARTS_A_STATEMENT = 64
_GREATEST_INTEGER = 2**31 - 1
_CELLS = ("add", "chain", "cut", "loadable", "loader", "ltu", "sub")
# The cells' other ports are vectors, even of one bit.
_SCALAR_PORTS = ("carry", "fire", "clk", "shift", "entry", "value")


class VhdlPrinter(Printer):
    """Also holds what the architecture declares: `components`, `functions` and signals' `declarations`."""

    comment = "--"
    ltu_input = "words"

    def __init__(self, netlist: Netlist, name: str, first_table: int = 0) -> None:
        self.declarations: list[str] = []
        self.components: set[str] = set()
        self.functions: set[str] = set()
        self._ports = set(netlist.inputs) - {"rst", "x_valid"}  # those that are vectors even of one bit
        super().__init__(netlist, name, first_table)

    def _declare(self, node: Node) -> None:
        self._signal(node.name, node.width)

    def _gather(self, wire: str, parts: list[Part]) -> str:
        signal = self._signal(wire, width_of(parts))
        self._assign(signal, parts)
        return signal

    def _instantiate(
        self, cell: str, node: Node, parameters: Parameters, inputs: dict[str, list[Part]], output: str
    ) -> None:
        """An expression first gets a signal, since not every synthesis tool takes one in a port map."""
        self.components.add(cell)
        actuals = {
            port: Part(self._gather(f"{node.name}_{port}", parts), width_of(parts))
            if len(parts) > 1 or parts[0].text.startswith(("not ", "look_up("))
            else parts[0]
            for port, parts in inputs.items()
        }
        actuals[output] = Part(self._identifier(node.name), node.width)
        connections = (
            f"{port}(0) => {text}" if width == 1 and port not in _SCALAR_PORTS else f"{port} => {text}"
            for port, (text, width) in actuals.items()
        )
        clauses = [
            f"{self._identifier(f'{node.name}_{cell}')} : {self._name}_{cell}",
            f"generic map ({', '.join(f'{key} => {value}' for key, value in parameters.items())})",
            f"port map ({', '.join(connections)});",
        ]
        if len(whole := " ".join(clauses)) <= LINE_WIDTH:
            self.lines.append(whole)
        else:
            for clause in (clauses[0], f"    {clauses[1]}", f"    {clauses[2]}"):
                self._line(clause)
        self.lines.append("")

    def _clocked(self, registers: list[Register]) -> None:
        self.lines += ["process (clk) is", "begin", "    if rising_edge(clk) then"]
        for register in registers:
            self._assign(self._identifier(register.name), self._slices(register.data), indent=8)
        self.lines += ["    end if;", "end process;", ""]

    def _output(self, port: str, parts: list[Part]) -> None:
        self._assign(port if width_of(parts) > 1 else f"{port}(0)", parts)

    def _select(self, wire: str, low: int, bits: int) -> str:
        is_whole = bits == self._widths[wire] and (bits > 1 or wire not in self._ports)
        signal = wire if wire in self._ports else self._identifier(wire)
        return signal if is_whole else signal + _range(low, bits)

    def _constant(self, digits: str) -> str:
        return f"'{digits}'" if len(digits) == 1 else f'"{digits}"'

    def _word(self, value: int) -> str:
        return f'x"{value:08x}"'

    def _chain_bit(self, place: int) -> str:
        return f"load_chain({place})"

    def _inverse(self, bit: str) -> str:
        return f"not {bit}"

    def _or_reset(self, bit: str) -> str:
        return f"{bit} or rst"

    def _look_up(self, owner: str, truth: int, index: Part) -> str:
        self.functions.add("look_up")
        if index.width == 1:
            return f'look_up("{truth:02b}", (0 => {index.text}))'
        return f'look_up(x"{truth:0{1 << index.width - 2}x}", {index.text})'

    def _signed(self, value: int, width: int) -> str:
        return to_signed(value, width)

    def _packed(self, values: Sequence[int], width: int) -> str:
        if len(values) == 1 or max(map(abs, values)) > _GREATEST_INTEGER:
            return " & ".join(to_signed(value, width) for value in reversed(values))
        self.functions.add("packed")
        return f"packed(({', '.join(map(str, reversed(values)))}), {width})"

    def _signal(self, wire: str, width: int) -> str:
        signal = self._identifier(wire)
        self.declarations.append(f"signal {signal} : {vector(width) if width > 1 else 'std_logic'};")
        return signal

    def _identifier(self, name: str) -> str:
        """Gives way to the entity and its components, which have the user's name."""
        owner, _, cell = name.lower().rpartition("_")
        is_taken = self._name.lower() in (name.lower(), cell in _CELLS and owner)
        return f"{name}_own" if is_taken else name

    def _assign(self, signal: str, parts: list[Part], indent: int = 0) -> None:
        low = 0
        for start in range(0, len(parts), _PARTS_A_STATEMENT):
            some = parts[start : start + _PARTS_A_STATEMENT]
            target = signal if len(some) == len(parts) else signal + _range(low, width_of(some))
            self._line(f"{' ' * indent}{target} <= {' & '.join(part.text for part in reversed(some))};")
            low += width_of(some)


def _range(low: int, bits: int) -> str:
    return f"({low})" if bits == 1 else f"({low + bits - 1} downto {low})"


def vector(width: int) -> str:
    return f"std_logic_vector({width - 1} downto 0)"


def bit_string(value: int, width: int) -> str:
    """A literal in two's complement."""
    return f'"{value % (1 << width):0{width}b}"'


def to_signed(value: int, width: int) -> str:
    return f"to_signed({value}, {width})" if abs(value) <= _GREATEST_INTEGER else bit_string(value, width)
