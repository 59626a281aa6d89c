"""Lowers a net to linear threshold units alone, one for each node of its Q-, E- and D-layers."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations, product
from typing import assert_never

from qednet.circuit.netlist import ONE, ZERO, Bit, Ltu, Netlist, Word
from qednet.circuit.scores import score_format
from qednet.fabric import Fabric
from qednet.graph import Argmax, Input, Logarithm, Node, SparseTable, Sum, Table, Threshold, Window, flatten
from qednet.model import Net

_Terms = list[tuple[Word, int]]


def lower_threshold(net: Net, fabric: Fabric, scores: bool = False) -> Netlist:
    graph, network = flatten(net), _Network()
    words, winners = network.words, []
    for node in graph.nodes:
        match node:
            case Input():
                port = "threshold" if node is graph.threshold else "x"
                words[node] = tuple(Bit(port, node.lsb + b) for b in range(node.width))
            case Window():
                words[node] = _window(network, node)
            case Logarithm():
                words[node] = _logarithm(network, node)
            case Threshold():
                terms = [(words[term.source][term.drop :], term.weight) for term in node.terms]
                words[node] = (
                    network.unit(node.name, "Q-layer", f"Q node {node.index}", terms, node.threshold),
                )
            case Table() | SparseTable() if node is not graph.y:
                words[node] = _d_layer(network, node)
            case Table() if node.role == "boss":
                winners = _boss_table(network, node, graph.n_classes)
            case Table() | SparseTable():
                cells = _e_layer(network, node)
                winners = [
                    _gives(network, f"d{c}", f"the class is {c}", node, cells, {c})
                    for c in range(graph.n_classes)
                ]
            case Sum():
                pass  # the units that compare two scores add them up
            case Argmax():
                winners = _vote(network, node)
            case _:
                assert_never(node)
    score_words: tuple[Word, ...] = tuple((winner,) for winner in winners) if scores else ()
    if scores and graph.scores:
        offset, width = score_format(net)
        score_words = tuple(
            network.binary(
                s.name,
                "scores",
                f"the score of class {s.index}",
                network.terms(_tally(s)),
                s.bias - offset,
                width,
            )
            for s in graph.scores
        )
    y = tuple(
        network.any_of(
            f"index{b}", "class index", f"bit {b} of y", [bit for c, bit in enumerate(winners) if c >> b & 1]
        )
        for b in range(graph.output_width)
    )
    return Netlist(fabric, graph.input_width, tuple(network.nodes), y, score_words, 0, graph.threshold_width)


class _Network:
    def __init__(self) -> None:
        self.nodes: list[Ltu] = []
        self.words: dict[Node, Word] = {}  # the value of each node of the graph, in binary

    def terms(self, weights: Counter[Node]) -> _Terms:
        nodes = sorted(weights, key=lambda node: node.index or 0)
        return [term for node in nodes for term in _signed_terms(self, node, 0, weights[node])]

    def unit(self, name: str, layer: str, note: str, terms: _Terms, threshold: int) -> Bit:
        """Adds a unit, unless it would have no inputs and so be a constant."""
        live = [(word, weight) for word, weight in terms if word and weight]
        if not live:
            return ONE if threshold <= 0 else ZERO
        words, weights = zip(*live, strict=True)
        self.nodes.append(Ltu(name, layer, note, words, weights, threshold))
        return Bit(name, 0)

    def matches(self, name: str, layer: str, note: str, pattern: Sequence[tuple[Bit, int]]) -> Bit:
        """Fires when each bit has the value beside it."""
        terms: _Terms = [((bit,), 1 if value else -1) for bit, value in pattern]
        return self.unit(name, layer, note, terms, sum(value for _, value in pattern))

    def any_of(self, name: str, layer: str, note: str, bits: Iterable[Bit]) -> Bit:
        return self.unit(name, layer, note, [((bit,), 1) for bit in bits], 1)

    def binary(self, name: str, layer: str, what: str, terms: _Terms, bias: int, width: int) -> Word:
        """The sum, saturated to `width` bits. A bit fires if the higher ones leave at least its worth."""
        word: Word = ()
        for b in reversed(range(width)):
            bit = self.unit(f"{name}_{b}", layer, f"bit {b} of {what}", terms, 2**b - bias)
            terms, word = [*terms, ((bit,), -(2**b))], (bit, *word)
        return word


def _signed_terms(network: _Network, value: Node, drop: int, weight: int) -> _Terms:
    word = network.words[value][drop:]
    return [(word[:-1], weight), (word[-1:], -weight << len(word) - 1)] if value.low < 0 else [(word, weight)]


def _window(network: _Network, window: Window) -> Word:
    source = window.source
    if window.minus is None and source.low == 0 and source.width - window.drop == window.width:
        return network.words[source][window.drop :]
    terms = _signed_terms(network, source, window.drop, 1)
    if window.minus is not None:
        terms += _signed_terms(network, window.minus, window.minus_drop, -1)
    return network.binary(window.name, "encoder", window.name, terms, -window.offset, window.width)


def _logarithm(network: _Network, code: Logarithm) -> Word:
    """A thermometer of the level's length gives the exponent, and picks the bits after the leading one."""
    level, name = _signed_terms(network, code.source, code.drop, 1), code.name
    magnitude = level[0][0]
    reached = [
        network.unit(f"{name}_from{one}", "encoder", f"the level of {name} is at least {least}", level, least)
        for one, least in enumerate([0, *(2**one for one in range(code.mantissa, len(magnitude)))])
    ]
    mantissa = []
    for b in range(code.mantissa):
        picks = [
            network.matches(
                f"{name}_pick{b}_{exponent}",
                "encoder",
                f"bit {b} of {name}, if its exponent is {exponent}",
                [(magnitude[max(0, exponent - 1) + b], 1), *zip(reached[exponent:], (1, 0), strict=False)],
            )
            for exponent in range(len(reached))
        ]
        mantissa.append(network.any_of(f"{name}_{b}", "encoder", f"bit {b} of {name}", picks))
    steps: _Terms = [((bit,), 1) for bit in reached[1:]]
    what, width = f"the exponent of {name}", code.width - code.mantissa
    return (*mantissa, *network.binary(f"{name}_exponent", "encoder", what, steps, 0, width))


def _patterns(network: _Network, table: Table | SparseTable) -> list[tuple[list[tuple[Bit, int]], int]]:
    """For each cell or rule, the value that it wants of each bit, and its output."""
    words = network.words
    if isinstance(table, SparseTable):
        return [([(words[q][0], int(high)) for q, high in wants.items()], out) for wants, out in table.rules]
    cells = (
        zip(table.inputs, digits[::-1], strict=True) for digits in product(*map(range, table.radices[::-1]))
    )
    return [
        ([(bit, digit >> b & 1) for source, digit in cell for b, bit in enumerate(words[source])], output)
        for cell, output in zip(cells, table.outputs, strict=True)
    ]


def _e_layer(network: _Network, expert: Table | SparseTable) -> list[tuple[Bit, int]]:
    """Each E node, and the output that it stands for."""
    tag, title = _naming(expert)
    return [
        (
            network.matches(f"e{tag}_{j}", "E-layer", f"cell {j} of {title}, which gives {output}", bits),
            output,
        )
        for j, (bits, output) in enumerate(_patterns(network, expert))
    ]


def _naming(table: Table | SparseTable) -> tuple[str, str]:
    """What follows the layer's letter in the names of its units, and what their notes call it."""
    if table.role == "boss":
        return "_boss", "the boss"
    return str(table.index) if table.role == "expert" else f"_{table.name}", f"{table.role} {table.index}"


def _gives(
    network: _Network,
    name: str,
    note: str,
    expert: Table | SparseTable,
    cells: list[tuple[Bit, int]],
    values: set[int],
) -> Bit:
    """The D node that fires when the expert's output is among `values`."""
    if isinstance(expert, SparseTable) and expert.default in values:
        # The default has no node of its own, so this one fires unless a node that gives another value does.
        return network.matches(name, "D-layer", note, [(e, 0) for e, output in cells if output not in values])
    return network.any_of(name, "D-layer", note, [e for e, output in cells if output in values])


def _d_layer(network: _Network, expert: Table | SparseTable) -> Word:
    """A committee member's output, in binary."""
    cells, (tag, title) = _e_layer(network, expert), _naming(expert)
    return tuple(
        _gives(
            network,
            f"d{tag}_{b}",
            f"bit {b} of the output of {title}",
            expert,
            cells,
            {output for output in range(expert.high + 1) if output >> b & 1},
        )
        for b in range(expert.width)
    )


def _boss_table(network: _Network, boss: Table, n_classes: int) -> list[Bit]:
    """The boss is one more E-layer and D-layer, over the experts' outputs."""
    cells_of: list[list[Bit]] = [[] for _ in range(n_classes)]
    for cell, (pattern, target) in enumerate(_patterns(network, boss)):
        note = f"cell {cell} of the boss, which gives class {target}"
        cells_of[target].append(network.matches(f"boss{cell}", "decision", note, pattern))
    return [network.any_of(f"wins{c}", "decision", f"class {c} wins", of) for c, of in enumerate(cells_of)]


def _tally(score: Sum) -> Counter[Node]:
    """The weight of each expert in the score."""
    tally: Counter[Node] = Counter()
    for term in score.terms:
        tally[term.source] += term.weight
    return tally


def _vote(network: _Network, argmax: Argmax) -> list[Bit]:
    """One unit for each pair of classes; the winner is the class that beats all the others."""
    scores, tallies = argmax.scores, [_tally(score) for score in argmax.scores]
    victories: list[list[tuple[Bit, int]]] = [[] for _ in scores]
    for first, second in combinations(argmax.tie_order, 2):
        lead = tallies[first].copy()
        lead.subtract(tallies[second])
        beats = network.unit(
            f"beats{first}_{second}",
            "decision",
            f"class {first} scores at least as much as class {second}",
            network.terms(lead),
            scores[second].bias - scores[first].bias,
        )
        victories[first].append((beats, 1))
        victories[second].append((beats, 0))
    return [network.matches(f"wins{c}", "decision", f"class {c} wins", v) for c, v in enumerate(victories)]
