"""Lowers a graph to linear threshold units alone, one for each node of its Q-, E- and D-layers."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import assert_never

from qednet.circuit.netlist import ONE, ZERO, Bit, Ltu, Netlist, Word
from qednet.model.graph import (
    Argmax,
    Clip,
    Equals,
    Graph,
    Input,
    Logarithm,
    Node,
    Operand,
    SparseTable,
    Sum,
    Table,
    Threshold,
    as_sum,
)

_Terms = list[tuple[Word, int]]
_Pattern = Sequence[tuple[Bit, int]]  # each bit, and the value that it must have


def lower_threshold(graph: Graph) -> Netlist:
    network = _Network(graph)
    for node in graph.nodes:
        network.lower(node)
    outputs = {
        name: tuple(network.output(node, output.offset, output.width) for node in output.values)
        for name, output in graph.outputs.items()
    }
    return Netlist(graph.inputs, tuple(network.units.values()), outputs)


class _Network:
    def __init__(self, graph: Graph) -> None:
        self.units: dict[str, Ltu] = {}
        self._outputs = {node for output in graph.outputs.values() for node in output.values}
        self._words: dict[Node, Word] = {}
        self._one_hot: dict[Node, list[Bit]] = {}  # for a node that names a class, a unit for each

    def lower(self, node: Node) -> None:
        label = node.name, node.role.layer, node.title
        match node:
            case Input():
                self._words[node] = tuple(Bit(node.port, node.lsb + b) for b in range(node.width))
            case Sum():
                pass  # the units that read it add it up
            case Threshold():
                self._words[node] = (self._unit(*label, self._terms(node.terms), node.threshold),)
            case Clip():
                self._words[node] = self._clip(node)
            case Logarithm():
                self._words[node] = self._logarithm(node)
            case Equals() if node.reads[0] in self._one_hot:
                self._words[node] = (self._one_hot[node.reads[0]][node.value],)
            case Equals():
                pattern = list(zip(self._word(node.reads[0]), node.pattern, strict=True))
                self._words[node] = (self._matches(*label, pattern),)
            case Table() | SparseTable():
                self._table(node)
            case Argmax():
                self._one_hot[node] = self._argmax(node)
            case _:
                assert_never(node)

    def output(self, node: Node, offset: int, width: int) -> Word:
        if offset or node.signed or isinstance(node, Sum):
            return self._total(node, offset, width)
        return (*self._word(node), *[ZERO] * width)[:width]

    def _word(self, node: Node) -> Word:
        """Its bits, in two's complement if it is signed."""
        if node in self._words:
            return self._words[node]
        if isinstance(node, Sum):
            word = self._total(node, node.origin, node.width)
            if node.signed:
                word = (*word[:-1], self._matches(f"{node.name}_sign", "scores", "its sign", [(word[-1], 0)]))
        else:
            chosen = list(enumerate(self._one_hot[node]))
            word = tuple(
                self._any_of(
                    f"index{b}", "class index", f"bit {b} of y", (bit for c, bit in chosen if c >> b & 1)
                )
                for b in range(node.width)
            )
        return self._words.setdefault(node, word)

    def _terms(self, operands: Iterable[Operand]) -> _Terms:
        terms: _Terms = []
        for source, weight, drop in operands:
            word = self._word(source)[drop:]
            if source.signed:
                terms += [(word[:-1], weight), (word[-1:], -weight << len(word) - 1)]
            else:
                terms.append((word, weight))
        return terms

    def _merged(self, operands: Iterable[Operand]) -> _Terms:
        """With one term for each source."""
        weights: Counter[tuple[Node, int]] = Counter()
        for source, weight, drop in operands:
            weights[source, drop] += weight
        order = sorted(weights, key=lambda key: key[0].index or 0)
        return self._terms(Operand(source, weights[source, drop], drop) for source, drop in order)

    def _unit(self, name: str, layer: str, note: str, terms: _Terms, threshold: int) -> Bit:
        """Adds a unit, unless it would have no inputs and so be a constant."""
        live = [(word, weight) for word, weight in terms if word and weight]
        if not live:
            return ONE if threshold <= 0 else ZERO
        words, weights = zip(*live, strict=True)
        name += f"_u{len(self.units)}" * (name in self.units)
        self.units[name] = Ltu(name, layer, note, words, weights, threshold)
        return Bit(name, 0)

    def _matches(self, name: str, layer: str, note: str, pattern: _Pattern) -> Bit:
        terms: _Terms = [((bit,), 1 if value else -1) for bit, value in pattern]
        return self._unit(name, layer, note, terms, sum(value for _, value in pattern))

    def _any_of(self, name: str, layer: str, note: str, bits: Iterable[Bit]) -> Bit:
        return self._unit(name, layer, note, [((bit,), 1) for bit in bits], 1)

    def _binary(self, name: str, layer: str, what: str, terms: _Terms, bias: int, width: int) -> Word:
        """The sum, saturated to `width` bits. A bit fires if the higher ones leave at least its worth."""
        word: Word = ()
        for b in reversed(range(width)):
            bit = self._unit(f"{name}_{b}", layer, f"bit {b} of {what}", terms, 2**b - bias)
            terms, word = [*terms, ((bit,), -(2**b))], (bit, *word)
        return word

    def _total(self, node: Node, offset: int, width: int) -> Word:
        total = as_sum(node)
        terms = self._merged(total.terms)
        return self._binary(node.name, "scores", node.title, terms, total.bias - offset, width)

    def _clip(self, code: Clip) -> Word:
        terms = self._terms(code.terms)
        if not code.offset and [(len(word), weight) for word, weight in terms] == [(code.width, 1)]:
            return terms[0][0]
        return self._binary(code.name, code.role.layer, code.name, terms, -code.offset, code.width)

    def _logarithm(self, code: Logarithm) -> Word:
        """A thermometer of the level's length gives the exponent, and picks the bits of the mantissa."""
        level, name, layer = self._terms(code.terms), code.name, code.role.layer
        magnitude = level[0][0]
        reached = [
            self._unit(f"{name}_from{one}", layer, f"the level of {name} is at least {least}", level, least)
            for one, least in enumerate([0, *(2**one for one in range(code.mantissa, len(magnitude)))])
        ]
        mantissa = []
        for b in range(code.mantissa):
            picks = []
            for exponent in range(len(reached)):
                bit = magnitude[max(0, exponent - 1) + b]
                pattern = [(bit, 1), *zip(reached[exponent:], (1, 0), strict=False)]
                note = f"bit {b} of {name}, if its exponent is {exponent}"
                picks.append(self._matches(f"{name}_pick{b}_{exponent}", layer, note, pattern))
            mantissa.append(self._any_of(f"{name}_{b}", layer, f"bit {b} of {name}", picks))
        steps: _Terms = [((bit,), 1) for bit in reached[1:]]
        what, width = f"the exponent of {name}", code.width - code.mantissa
        return (*mantissa, *self._binary(f"{name}_exponent", layer, what, steps, 0, width))

    def _table(self, table: Table | SparseTable) -> None:
        """An E node for each cell. Then a D node for each class if it is an output, or else for each bit."""
        tag, title = f"_{table.name}".removeprefix("_expert"), table.title
        cells = []
        for j, (bits, output) in enumerate(zip(self._patterns(table), table.outputs, strict=False)):
            note = f"cell {j} of {title}, which gives {output}"
            cells.append((self._matches(f"e{tag}_{j}", "E-layer", note, bits), output))

        def gives(name: str, note: str, values: set[int]) -> Bit:
            if isinstance(table, SparseTable) and table.default in values:
                # The default has no node of its own, so this fires unless a node of another value does.
                return self._matches(name, "D-layer", note, [(e, 0) for e, out in cells if out not in values])
            return self._any_of(name, "D-layer", note, [e for e, out in cells if out in values])

        values = range(table.high + 1)
        if table in self._outputs:
            self._one_hot[table] = [gives(f"d{c}", f"the class is {c}", {c}) for c in values]
        else:
            self._words[table] = tuple(
                gives(f"d{tag}_{b}", f"bit {b} of the output of {title}", {v for v in values if v >> b & 1})
                for b in range(table.width)
            )

    def _patterns(self, table: Table | SparseTable) -> list[_Pattern]:
        words = {source: self._word(source) for source in table.reads}
        if isinstance(table, SparseTable):
            return [[(words[q][0], int(high)) for q, high in wants.items()] for wants in table.wants]
        cells: list[_Pattern] = [[]]
        for source, radix in zip(table.reads, table.radices, strict=True):  # the lowest digit first
            digits = [[(bit, d >> b & 1) for b, bit in enumerate(words[source])] for d in range(radix)]
            cells = [[*cell, *digit] for digit in digits for cell in cells]
        return cells

    def _argmax(self, node: Argmax) -> list[Bit]:
        """One unit for each pair of classes; the winner is the class that beats all the others."""
        scores, layer = [as_sum(score) for score in node.reads], node.role.layer
        victories: list[list[tuple[Bit, int]]] = [[] for _ in scores]
        for first, second in combinations(node.tie_order, 2):
            lead = scores[first].less(scores[second])
            note = f"class {first} scores at least as much as class {second}"
            beats = self._unit(f"beats{first}_{second}", layer, note, self._merged(lead.terms), -lead.bias)
            victories[first].append((beats, 1))
            victories[second].append((beats, 0))
        return [self._matches(f"wins{c}", layer, f"class {c} wins", won) for c, won in enumerate(victories)]
