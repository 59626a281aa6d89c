"""Lowers a net's graph to gates, node by node."""

from collections import Counter
from functools import lru_cache
from typing import assert_never

import numpy as np

from qednet.circuit.gates.argmax import Score, argmax
from qednet.circuit.gates.encoder import Coded, encode, number, reaches
from qednet.circuit.gates.network import Literal, Network, Owner, Terms, Word
from qednet.circuit.gates.phases import Phases
from qednet.circuit.gates.sums import at_least, total
from qednet.circuit.gates.tables import Cover
from qednet.circuit.netlist import Bit, Ltu, Netlist
from qednet.circuit.scores import score_format
from qednet.fabric import GateLimits
from qednet.graph import (
    Argmax,
    Graph,
    Input,
    Logarithm,
    Node,
    SparseTable,
    Sum,
    Table,
    Threshold,
    Window,
    flatten,
)
from qednet.model import Net


@lru_cache(maxsize=4)
def lower_gates(net: Net, scores: bool = False) -> Netlist:
    """Each node of the netlist is one gate, within the limits that the net holds."""
    assert net.gate_limits
    graph = flatten(net)
    lowering = _Lowering(graph, net.gate_limits)
    y = lowering.words[graph.y] + [0] * (graph.output_width - len(lowering.words[graph.y]))
    score_words = lowering.scores(y, *score_format(net)) if scores else []
    phases = Phases(lowering.network, [bit for word in (y, *score_words) for bit in word])
    if net.gate_limits.mismatch:
        phases.widen_margins(net.gate_limits.mismatch)

    ports = [("x", graph.input_width), ("threshold", graph.threshold_width)]
    bits = dict(enumerate((Bit(port, place) for port, width in ports for place in range(width)), start=1))
    nodes = []
    made: Counter[str] = Counter()
    for signal, (sources, weighing, owner) in phases.gates.items():
        name, note = f"{owner.name}_g{made[owner.name]}", f"for {owner.title}"
        nodes.append(Ltu(name, owner.layer, note, tuple((bits[source],) for source in sources), *weighing))
        bits[signal] = Bit(name, 0)
        made[owner.name] += 1

    def wired(word: Word) -> tuple[Bit, ...]:
        return tuple(bits[phases.outputs[bit]] if bit >> 1 else Bit("", bit) for bit in word)

    outputs = wired(y), tuple(map(wired, score_words))
    return Netlist(net.fabric, graph.input_width, tuple(nodes), *outputs, 0, graph.threshold_width)


class _Lowering:
    def __init__(self, graph: Graph, limits: GateLimits) -> None:
        self.graph, self.network = graph, Network(limits, graph.input_width + graph.threshold_width)
        self.words: dict[Node, Word] = {}
        self._samples: dict[Input, Word] = {}
        self._coded: dict[Node, Coded] = {}
        self._cover = Cover(self.network)
        for node in graph.nodes:
            self.network.owner = _owner(node, has_vote=bool(graph.scores))
            self.words[node] = self._word(node)

    def _word(self, node: Node) -> Word:
        network = self.network
        match node:
            case Input():
                start = node.lsb + self.graph.input_width * (node is self.graph.threshold)
                self._samples[node] = [network.input(start + place) for place in range(node.width)]
                return self._samples[node]
            case Window() | Logarithm():
                self._coded[node] = encode(network, node, self._samples)
                return self._coded[node].word
            case Threshold():
                return [self._unit(node)]
            case Table():
                return self._table(node)
            case SparseTable():
                return self._sparse_table(node)
            case Sum():
                return []  # the argmax adds up only what it needs
            case Argmax():
                scores = [
                    Score.of(c, self._terms(node.scores[c]), node.scores[c].bias) for c in node.tie_order
                ]
                return argmax(network, scores, self.graph.output_width)
            case _:
                assert_never(node)

    def _terms(self, node: Threshold | Sum) -> Terms:
        return [
            term
            for source, weight, drop in node.terms
            for term in number(self.words[source][drop:], source.low < 0, weight)
        ]

    def _unit(self, node: Threshold) -> Literal:
        if len(node.terms) == 1 and not isinstance(code := node.terms[0].source, Input):
            # A cut reads the sample, so that it does not wait for the code's bits, nor pay for them.
            _, weight, drop = node.terms[0]
            least = -(-node.threshold // weight) if weight > 0 else node.threshold // weight + 1
            return reaches(self.network, code, self._coded[code], least << drop) ^ (weight < 0)
        return at_least(self.network, self._terms(node), node.threshold)

    def _table(self, node: Table) -> Word:
        # The binary numbers beyond a digit's radix never occur, and are filled like the highest that does.
        outputs = np.reshape(node.outputs, node.radices, order="F")
        digits = (np.arange(1 << source.width).clip(max=source.high) for source in node.inputs)
        outputs = np.ravel(outputs[np.ix_(*digits)], "F")
        inputs = [bit for source in node.inputs for bit in self.words[source]]
        return [self._cover.of(inputs, outputs >> place & 1 > 0) for place in range(node.width)]

    def _sparse_table(self, node: SparseTable) -> Word:
        """An AND for each rule, and for each bit an OR of those that do not give the default's."""
        network = self.network
        matches = [
            (
                network.all_of(self.words[q][0] ^ (not high) for q, high in wants.items()),
                output ^ node.default,
            )
            for wants, output in node.rules
        ]
        return [
            network.any_of(match for match, change in matches if change >> place & 1)
            ^ node.default >> place & 1
            for place in range(node.width)
        ]

    def scores(self, y: Word, offset: int, width: int) -> list[Word]:
        network, words = self.network, []
        for c in range(self.graph.n_classes):
            network.owner = Owner(f"score{c}", "scores", f"the score of class {c}")
            if self.graph.scores:
                score = self.graph.scores[c]
                words.append(total(network, self._terms(score), score.bias - offset, width))
            else:
                words.append([network.all_of(bit ^ ~c >> place & 1 for place, bit in enumerate(y))])
        return words


def _owner(node: Node, has_vote: bool) -> Owner:
    if isinstance(node, Threshold):
        return Owner(node.name, "Q-layer", f"Q node {node.index}", has_vote)
    if node.role in ("adviser", "expert"):
        return Owner(node.name, "experts", f"{node.role} {node.index}", has_vote)
    if isinstance(node, Input | Window | Logarithm):
        return Owner(node.name, "encoder", f"the code of field {node.index}")
    return Owner("decision", "decision", "the class")
