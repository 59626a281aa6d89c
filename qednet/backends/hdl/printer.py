"""Prints a netlist as the body of a module. Here is all that the languages have in common."""

import textwrap
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import ClassVar, NamedTuple, assert_never

from qednet.circuit.netlist import Add, Bit, Loadable, Logic, Ltu, Luts, Netlist, Node, Register, Word

LINE_WIDTH = 106
# The widest run of constant bits that goes in one literal.
_LITERAL_BITS = 64
RESET = Bit("rst", 0)


class Part(NamedTuple):
    """An expression. A list of them is a vector, with the first in its low bits."""

    text: str
    width: int


Parameters = Mapping[str, int | str]


class Printer(ABC):
    """Holds `lines`, and the `cells` of hdl_templates that they instantiate, for the design called `name`."""

    comment: ClassVar[str]
    ltu_input: ClassVar[str]  # the name of the threshold cell's input port

    def __init__(self, netlist: Netlist, name: str, first_table: int = 0) -> None:
        """Its loadable tables are fed by the loader's chain from `first_table` up."""
        self.lines: list[str] = []
        self.cells: set[str] = set()
        self._name, self._first_table = name, first_table
        self._widths = netlist.inputs | {node.name: node.width for node in netlist.nodes}
        self._bundles: dict[Word, Part] = {}

        for layer, nodes in groupby(_by_layer(netlist.nodes), key=lambda node: node.layer):
            self._heading(layer)
            self._layer(list(nodes))
        self._heading("outputs")
        for port, words in netlist.outputs.items():
            self._output(port, self._slices(tuple(bit for word in words for bit in word)))

    @abstractmethod
    def _declare(self, node: Node) -> None: ...

    @abstractmethod
    def _gather(self, wire: str, parts: list[Part]) -> str:
        """Declares and drives a wire, and returns how to refer to it."""

    @abstractmethod
    def _instantiate(
        self, cell: str, node: Node, parameters: Parameters, inputs: dict[str, list[Part]], output: str
    ) -> None:
        """The cell's port `output` drives the node's wire."""

    @abstractmethod
    def _clocked(self, registers: list[Register]) -> None: ...

    @abstractmethod
    def _output(self, port: str, parts: list[Part]) -> None: ...

    @abstractmethod
    def _select(self, wire: str, low: int, bits: int) -> str: ...

    @abstractmethod
    def _constant(self, digits: str) -> str: ...

    @abstractmethod
    def _word(self, value: int) -> str:
        """A constant of 32 bits."""

    @abstractmethod
    def _chain_bit(self, place: int) -> str: ...

    @abstractmethod
    def _inverse(self, bit: str) -> str: ...

    @abstractmethod
    def _or_reset(self, bit: str) -> str: ...

    @abstractmethod
    def _look_up(self, owner: str, truth: int, index: Part) -> str: ...

    @abstractmethod
    def _signed(self, value: int, width: int) -> str: ...

    @abstractmethod
    def _packed(self, values: Sequence[int], width: int) -> str:
        """Signed numbers side by side, with the first in the low bits."""

    def _layer(self, nodes: list[Node]) -> None:
        for node in nodes:
            if not isinstance(node, Register):
                self.lines += [f"{self.comment} {line}" for line in textwrap.wrap(node.note, LINE_WIDTH - 3)]
            self._declare(node)
            match node:
                case Luts():
                    self._table(node)
                case Add() if node.absorbs:
                    self._add(node)
                case Add():
                    self._plain_add(node)
                case Ltu():
                    self._ltu(node)
                case Loadable():
                    self._loadable(node)
                case Register():
                    pass
                case _:
                    assert_never(node)
        if registers := [node for node in nodes if isinstance(node, Register)]:
            self._clocked(registers)

    def _table(self, node: Luts) -> None:
        self.cells.add("cut")
        value = self._functions(node.name, node.outputs)
        self._instantiate("cut", node, {"WIDTH": node.width}, {"d": value}, "q")

    def _loadable(self, node: Loadable) -> None:
        self.cells.add("loadable")
        parameters: Parameters = {"INPUTS": len(node.index), "FIRST": self._word(node.truth)}
        inputs = {
            "clk": [Part("clk", 1)],
            "shift": [Part("load_shift", 1)],
            "entry": [Part(self._chain_bit(self._first_table + node.number), 1)],
            "index": self._slices(node.index),
        }
        self._instantiate("loadable", node, parameters, inputs, "value")

    def _add(self, node: Add) -> None:
        self.cells |= {"add", "cut"}
        b = self._functions(node.name, node.b)
        inputs = {"a": self._slices(node.a), "b": b, "carry": self._slices((node.carry,))}
        self._instantiate("add", node, {"WIDTH": node.width}, inputs, "sum")

    def _plain_add(self, node: Add) -> None:
        if node.subtracts:
            cell, width, parameters = "sub", node.width, {"WIDTH": node.width}
            b = tuple(logic.inputs[0] if logic.inputs else Bit("", 1 - logic.truth) for logic in node.b)
        else:
            cell, width = "chain", node.width - node.carries_out
            parameters = {"WIDTH": width, "SUM_WIDTH": node.width}
            b = tuple(logic.inputs[0] if logic.inputs else Bit("", logic.truth) for logic in node.b)
        self.cells.add(cell)
        words = {"a": node.a[:width], "b": b[:width], "carry": (node.carry,)}
        self._instantiate(cell, node, parameters, {port: self._slices(w) for port, w in words.items()}, "sum")

    def _ltu(self, node: Ltu) -> None:
        self.cells.add("ltu")
        in_width = max(map(len, node.words))
        weight_width = max(map(abs, node.weights)).bit_length() + 1
        reach = sum(abs(weight) for weight in node.weights) * (2**in_width - 1)
        sum_width = max(max(reach, abs(node.threshold)).bit_length(), weight_width, in_width) + 1
        padded = tuple(bit for word in node.words for bit in word + (Bit("", 0),) * (in_width - len(word)))
        parameters: Parameters = {
            "TERMS": len(node.words),
            "IN_WIDTH": in_width,
            "WEIGHT_WIDTH": weight_width,
            "SUM_WIDTH": sum_width,
            "WEIGHTS": self._packed(node.weights, weight_width),
            "THRESHOLD": self._signed(node.threshold, sum_width),
        }
        self._instantiate(
            "ltu", node, parameters, {self.ltu_input: [self._bundle(node.name, padded)]}, "fire"
        )

    def _functions(self, owner: str, logics: tuple[Logic, ...]) -> list[Part]:
        """The vector of these functions' values, after the truth tables that they need."""
        parts = []
        for is_wiring, run in groupby(enumerate(logics), key=lambda pair: pair[1].is_wiring):
            if is_wiring:
                parts += self._slices(tuple((f.inputs or (Bit("", f.truth & 1),))[0] for _, f in run))
            else:
                parts += [self._function(f"{owner}_b{i}" if len(logics) > 1 else owner, f) for i, f in run]
        return parts

    def _function(self, owner: str, logic: Logic) -> Part:
        if rest := _unless_reset(logic):
            # To a simulator, a table of an unknown bit is unknown, and then the reset would not take.
            return Part(self._or_reset(self._look_up(owner, rest.truth, self._bundle(owner, rest.inputs))), 1)
        index = self._bundle(owner, logic.inputs)
        is_inverter = (index.width, logic.truth) == (1, 0b01)
        return Part(self._inverse(index.text) if is_inverter else self._look_up(owner, logic.truth, index), 1)

    def _bundle(self, owner: str, word: Word) -> Part:
        """Gathers scattered bits in one wire for all their readers, which also speeds up simulation."""
        if word not in self._bundles:
            parts = self._slices(word)
            if len(parts) == 1:
                return parts[0]
            self._bundles[word] = Part(self._gather(f"{owner}_in", parts), len(word))
        return self._bundles[word]

    def _slices(self, word: Word) -> list[Part]:
        """The word as runs of neighbouring bits."""
        runs: list[list[Bit]] = []
        for bit in word:
            if runs and _continues(runs[-1], bit):
                runs[-1].append(bit)
            else:
                runs.append([bit])
        return [Part(self._slice(run), len(run)) for run in runs]

    def _slice(self, run: list[Bit]) -> str:
        wire, low = run[0]
        if wire:
            return self._select(wire, low, len(run))
        return self._constant("".join(str(bit.position) for bit in reversed(run)))

    def _heading(self, title: str) -> None:
        self.lines += [f"{self.comment} ---- {title} ".ljust(LINE_WIDTH, "-"), ""]

    def _line(self, text: str) -> None:
        if len(text) <= LINE_WIDTH:
            self.lines.append(text)
        else:
            self.lines += textwrap.wrap(
                text, LINE_WIDTH, subsequent_indent=" " * 8, break_long_words=False, break_on_hyphens=False
            )


def _by_layer(nodes: tuple[Node, ...]) -> list[Node]:
    """Gathers the nodes of each layer, as far as each can still come after all that it reads."""
    groups: list[list[Node]] = []
    group_of: dict[str, int] = {}
    latest_group: dict[str, int] = {}
    for node in nodes:
        earliest = max((group_of.get(bit.wire, 0) for bit in node.reads), default=0)
        if latest_group.get(node.layer, -1) < earliest:
            latest_group[node.layer] = len(groups)
            groups.append([])
        group_of[node.name] = latest_group[node.layer]
        groups[latest_group[node.layer]].append(node)
    return [node for group in groups for node in group]


def _unless_reset(logic: Logic) -> Logic | None:
    """Of a function that rst, its first input, makes 1: the function of its other inputs."""
    values = [logic.truth >> cell & 1 for cell in range(1 << len(logic.inputs))]
    if logic.inputs[0] != RESET or len(logic.inputs) == 1 or not all(values[1::2]):
        return None
    return Logic(logic.inputs[1:], sum(value << cell for cell, value in enumerate(values[::2])))


def _continues(run: list[Bit], bit: Bit) -> bool:
    if bit.wire:
        return run[-1] == Bit(bit.wire, bit.position - 1)
    return not run[-1].wire and len(run) < _LITERAL_BITS


def width_of(parts: list[Part]) -> int:
    return sum(part.width for part in parts)
