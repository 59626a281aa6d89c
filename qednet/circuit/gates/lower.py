"""Lowers a graph to gates, node by node."""

from collections import Counter
from functools import lru_cache
from typing import assert_never

from qednet.circuit.gates.argmax import Score, argmax
from qednet.circuit.gates.encoder import clip, logarithm
from qednet.circuit.gates.network import FALSE, Literal, Network, Owner, Terms, Word, weighted
from qednet.circuit.gates.phases import Phases
from qednet.circuit.gates.sums import at_least, total
from qednet.circuit.gates.tables import Cover
from qednet.circuit.netlist import Bit, Ltu, Netlist, bits_of
from qednet.model import GateLimits
from qednet.model.graph import (
    Argmax,
    Clip,
    Equals,
    Graph,
    Input,
    Linear,
    Logarithm,
    Node,
    SparseTable,
    Sum,
    Table,
    Threshold,
    as_sum,
)


@lru_cache(maxsize=4)
def lower_gates(graph: Graph, limits: GateLimits) -> Netlist:
    """Each node of the netlist is one gate, within the limits."""
    lowering = Lowering(graph, limits)
    words = {
        name: [lowering.output(node, output.offset, output.width) for node in output.values]
        for name, output in graph.outputs.items()
    }
    phases = Phases(lowering.network, [bit for port in words.values() for word in port for bit in word])
    if limits.mismatch:
        phases.widen_margins(limits.mismatch)

    bits = dict(enumerate(bits_of(graph.inputs), start=1))
    nodes = []
    made: Counter[str] = Counter()
    for signal, (sources, weighing, owner) in phases.gates.items():
        name, note = f"{owner.name}_g{made[owner.name]}", f"for {owner.title}"
        nodes.append(Ltu(name, owner.layer, note, tuple((bits[source],) for source in sources), *weighing))
        bits[signal] = Bit(name, 0)
        made[owner.name] += 1

    def wired(word: Word) -> tuple[Bit, ...]:
        return tuple(bits[phases.outputs[bit]] if bit >> 1 else Bit("", bit) for bit in word)

    outputs = {name: tuple(map(wired, port)) for name, port in words.items()}
    return Netlist(graph.inputs, tuple(nodes), outputs)


class Lowering:
    def __init__(self, graph: Graph, limits: GateLimits) -> None:
        self.network = Network(limits, sum(graph.inputs.values()))
        self._inputs = {bit: self.network.input(i) for i, bit in enumerate(bits_of(graph.inputs))}
        self._words: dict[Node, Word] = {}
        self._levels: dict[Node, Terms] = {}  # what each code is made from, which a cut can read in its place
        self._cover = Cover(self.network)
        voters = set(graph.cone(node for node in graph.nodes if isinstance(node, Argmax)))
        for node in graph.nodes:
            is_voter = node in voters and isinstance(node, Threshold | Table | SparseTable)
            self.network.owner = Owner(node.name, node.role.layer, node.title, is_voter)
            self._lower(node)

    def word(self, node: Node) -> Word:
        """Its bits, in two's complement if it is signed. A sum is added up only once they are asked for."""
        if node not in self._words:
            self._words[node] = total(self.network, self._terms(as_sum(node)), as_sum(node).bias, node.width)
        return self._words[node]

    def output(self, node: Node, offset: int, width: int) -> Word:
        if not (offset or node.signed or isinstance(node, Sum)):
            return (self.word(node) + [FALSE] * width)[:width]
        self.network.owner = Owner(node.name, "scores", node.title)
        return total(self.network, self._terms(as_sum(node)), as_sum(node).bias - offset, width)

    def reaches(self, code: Clip | Logarithm, least: int) -> Literal:
        """Whether the code is at least `least`. This does not wait for the code's bits, nor pay for them."""
        if not 0 < least <= code.high:
            return int(least <= 0)
        return at_least(self.network, self._levels[code], code.first_level(least))

    def _lower(self, node: Node) -> None:
        network, words = self.network, self._words
        match node:
            case Input():
                words[node] = [self._inputs[Bit(node.port, node.lsb + place)] for place in range(node.width)]
            case Sum():
                pass  # its readers add up only what they need
            case Threshold() if len(node.terms) == 1 and isinstance(code := node.reads[0], Clip | Logarithm):
                least, is_inverted = node.cut
                words[node] = [self.reaches(code, least) ^ is_inverted]
            case Threshold():
                words[node] = [at_least(network, self._terms(node), node.threshold)]
            case Clip():
                words[node], self._levels[node] = clip(network, node, self._terms(node))
            case Logarithm():
                self._levels[node] = self._terms(node)
                words[node] = logarithm(network, node, self._levels[node])
            case Equals():
                pairs = zip(self.word(node.reads[0]), node.pattern, strict=True)
                words[node] = [network.all_of(bit ^ 1 ^ wanted for bit, wanted in pairs)]
            case Table():
                inputs = [bit for source in node.reads for bit in self.word(source)]
                outputs = node.outputs_by_bits
                words[node] = [self._cover.of(inputs, outputs >> b & 1 > 0) for b in range(node.width)]
            case SparseTable():
                words[node] = self._sparse_table(node)
            case Argmax():
                sums = {c: as_sum(node.reads[c]) for c in node.tie_order}
                scores = [Score.of(c, self._terms(score), score.bias) for c, score in sums.items()]
                words[node] = argmax(network, scores, node.width)
            case _:
                assert_never(node)

    def _terms(self, node: Linear) -> Terms:
        terms: Terms = []
        for source, weight, drop in node.terms:
            terms += weighted(self.word(source)[drop:], weight)
            if source.signed:
                terms[-1] = terms[-1][0], -terms[-1][1]
        return terms

    def _sparse_table(self, node: SparseTable) -> Word:
        """An AND for each rule, and for each bit an OR of those that do not give the default's."""
        network = self.network
        matches = [
            (network.all_of(self.word(q)[0] ^ (not high) for q, high in wants.items()), output ^ node.default)
            for wants, output in node.rules
        ]
        changes = ([match for match, change in matches if change >> b & 1] for b in range(node.width))
        return [network.any_of(rules) ^ node.default >> b & 1 for b, rules in enumerate(changes)]
