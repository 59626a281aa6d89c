"""From a Builder to a Netlist: drops what no output needs, and merges LUTs into their readers."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from qednet.circuit.builder import Adder, Builder, Gate, ShiftRegister
from qednet.circuit.functions import FALSE, Function, Number, compose, wire
from qednet.circuit.netlist import Add, Bit, Loadable, Logic, Luts, Netlist, Node, Word, bits_of


@dataclass(eq=False)
class _Slot:
    """A place that holds a function. It can absorb a LUT that it reads while it has room."""

    function: Function
    room: int  # the most signals that it may read; 0 where only a wire will do


class _Finisher:
    def __init__(self, builder: Builder, outputs: list[Function]) -> None:
        self.drivers, self.chain = builder.drivers, builder.chain
        self.readers: defaultdict[int, dict[_Slot, None]] = defaultdict(dict)
        self.gates: dict[int, _Slot] = {}
        self.addends: dict[int, list[_Slot]] = {}
        self.tables: list[int] = []
        self.bits = dict(enumerate(bits_of(builder.inputs)))
        for function in outputs:
            self._slot(function, 0)
        for signal, driver in reversed(self.drivers.items()):
            if not self.readers[signal]:
                continue
            if isinstance(driver, Gate):
                self.gates[signal] = self._slot(driver.function, builder.lut_inputs)
            elif isinstance(driver, ShiftRegister):
                self.tables.append(signal)
                for function in driver.index:
                    self._slot(function, 0)
            elif driver.first not in self.addends:
                positions = max(signal - driver.first + 1, self.chain.shortest)
                room = self.chain.addend_inputs
                self.addends[driver.first] = [self._slot(b, room) for b in driver.b[:positions]]
                for function in (*driver.a[:positions], driver.carry):
                    self._slot(function, 0)

    def _slot(self, function: Function, room: int) -> _Slot:
        self._rewrite(slot := _Slot(FALSE, room), function)
        return slot

    def _rewrite(self, slot: _Slot, function: Function) -> None:
        for signal in slot.function.signals:
            del self.readers[signal][slot]
        slot.function = function
        for signal in function.signals:
            self.readers[signal][slot] = None

    def _absorb(self, signal: int) -> bool:
        """Removes a LUT, if all of its readers have room for it."""
        gate, rewritten = self.gates[signal], []
        for reader in self.readers[signal]:
            arguments = [gate.function if s == signal else wire(s) for s in reader.function.signals]
            function = compose(reader.function.truth, arguments, reader.room)
            if function is None or not reader.room:
                return False
            rewritten.append((reader, function))
        for reader, function in rewritten:
            self._rewrite(reader, function)
        self._rewrite(self.gates.pop(signal), FALSE)
        return True

    def merge(self) -> None:
        # A narrow LUT uses up the least of its readers' room, so it goes first.
        def narrowness(signal: int) -> tuple[int, int]:
            return len(self.gates[signal].function.signals), len(self.readers[signal])

        while sum(map(self._absorb, sorted(self.gates, key=narrowness))):
            pass

    def word(self, number: Number) -> Word:
        return tuple(self.bits[bit.signals[0]] if bit.signals else Bit("", bit.truth) for bit in number)

    def _logic(self, slot: _Slot) -> Logic:
        return Logic(tuple(self.bits[signal] for signal in slot.function.signals), slot.function.truth)

    def _add(self, adder: Adder, name: str, note: str) -> Add:
        slots = self.addends[adder.first]
        a, b = adder.a[: len(slots)], [slot.function for slot in slots]
        operands = self.word(a), tuple(map(self._logic, slots)), self.word([adder.carry])[0]
        cells = self.chain.luts(a, b, adder.carry)
        return Add(name, adder.role.layer, note, *operands, self.chain.addend_inputs > 0, cells)

    def nodes(self) -> tuple[Node, ...]:
        live = sorted([*self.gates, *self.addends, *self.tables])
        totals = Counter(self.drivers[signal].role.name for signal in live)
        used: Counter[str] = Counter()
        nodes: list[Node] = []
        for signal in live:
            driver = self.drivers[signal]
            name, layer, note = driver.role
            used[name] += 1
            note = note if used[name] == 1 else ""
            # The last node of a role holds its result, and takes the plain name.
            name = name if used[name] == totals[name] else f"{name}_part{used[name]}"
            if isinstance(driver, Adder):
                nodes.append(self._add(driver, name, note))
            elif isinstance(driver, ShiftRegister):
                index = self.word(driver.index)
                nodes.append(Loadable(name, layer, note, index, driver.truth, driver.number, driver.luts))
            else:
                nodes.append(Luts(name, layer, note, (self._logic(self.gates[signal]),)))
            self.bits.update({signal + i: Bit(name, i) for i in range(nodes[-1].width)})
        return tuple(nodes)


def finish(builder: Builder, outputs: dict[str, list[Number]]) -> Netlist:
    """`outputs` holds the values on each port."""
    wires = {port: [list(map(builder.signal, n)) for n in numbers] for port, numbers in outputs.items()}
    finisher = _Finisher(builder, [bit for numbers in wires.values() for number in numbers for bit in number])
    finisher.merge()
    nodes = finisher.nodes()
    words = {port: tuple(map(finisher.word, numbers)) for port, numbers in wires.items()}
    return Netlist(builder.inputs, nodes, words)
