"""A graph in C: for each layer of like nodes, constant tables and one function that gives its node i."""

from collections import Counter
from collections.abc import Iterable, Sequence, Sized
from itertools import accumulate
from typing import Any, NamedTuple, assert_never

from qednet.backends.c import text as c_text
from qednet.backends.hdl.templates import render
from qednet.model.graph import (
    Argmax,
    Branch,
    Clip,
    Equals,
    Graph,
    Input,
    Linear,
    Logarithm,
    Node,
    RuleTree,
    SparseTable,
    Sum,
    Table,
    Threshold,
    layers,
    with_outputs,
)


class Layer(NamedTuple):
    name: str
    nodes: Sequence[Node]
    first_bit: int | None = None  # where its values are kept, if they are


class CGraph:
    """Bits that several nodes read are worked out once and kept. All else is worked out when it is read."""

    def __init__(self, graph: Graph, design: str) -> None:
        self._design, self.largest_index, self.bits = design, 0, 0
        self._layers = [Layer("codes", list(graph.codes))]
        # Each output's further nodes have layers of their own, so they take no flash unless it is asked for.
        self.text: dict[str, str] = {}
        self.fits_avr: dict[str, bool] = {}
        made = set(graph.codes)
        for name, output in graph.outputs.items():
            nodes = [node for node in graph.cone(output.values, stop_at_codes=True) if node not in made]
            readers = Counter(source for node in nodes for source in node.reads)
            self._table_bytes, parts = 0, []
            for group in layers(nodes):
                is_kept = name == "y" and all(node.high == 1 and not node.signed for node in group)
                parts.append(self._layer(group, is_kept and any(readers[node] > 1 for node in group)))
            self.text[name] = "".join(parts) + self._render("output", name, output.values, output.values)
            self.fits_avr[name] = self._table_bytes <= c_text.AVR_ARRAY_BYTES
            made.update(nodes)
        self.kept = [layer for layer in self._layers if layer.first_bit is not None]

    def _layer(self, nodes: list[Any], is_kept: bool) -> str:
        layer = Layer(f"{nodes[0].role.stem}{len(self._layers)}", nodes, self.bits if is_kept else None)
        self.bits += len(nodes) * is_kept
        reads = [source for node in nodes for source in node.reads]
        tables: dict[str, Sequence[int]] = {"first": _starts(node.reads for node in nodes)}
        match first := nodes[0]:
            case Input():
                raise AssertionError("an input is read through its code")
            case Sum():
                kind, values = "sum", _linear(nodes, tables, [node.bias for node in nodes])
            case Threshold():
                # A threshold beyond the level's reach would only widen the arithmetic.
                ends = [(node.threshold, *node.level_range) for node in nodes]
                kind, values = (
                    "threshold",
                    _linear(nodes, tables, [-min(max(t, a), b + 1) for t, a, b in ends]),
                )
            case Equals():
                kind, values = "equals", _linear(nodes, tables, [-node.value for node in nodes])
            case Clip():
                tables["high"] = [node.high for node in nodes]
                kind, values = "clip", _linear(nodes, tables, [-node.offset for node in nodes])
            case Logarithm():
                tables["octave"] = [1 << node.mantissa for node in nodes]
                kind, values = "logarithm", _linear(nodes, tables, [0] * len(nodes))
            case Table():
                tables["radix"] = [source.high + 1 for source in reads]
                kind, values = "table", self._outputs(nodes, tables)
            case SparseTable():
                del tables["first"]
                reads = _lay_out_trees(nodes, tables)
                kind, values = "tree", self._outputs(nodes, tables)
            case Argmax():
                reads = [node.reads[place] for node in nodes for place in node.tie_order]
                tables["place"] = [place for node in nodes for place in node.tie_order]
                kind, values = "argmax", {}
            case _:
                assert_never(first)
        text = self._render(kind, layer.name, nodes, reads, tables, **values)
        self._layers.append(layer)
        return text

    def _outputs(self, nodes: list[Table | SparseTable], tables: dict[str, Sequence[int]]) -> dict[str, Any]:
        starts = list(accumulate((len(node.outputs) * node.width for node in nodes), initial=0))
        tables |= {"width": [node.width for node in nodes], "first_bit": starts[:-1]}
        outputs = c_text.packed((node.outputs, node.width) for node in nodes)
        self._table_bytes = max(self._table_bytes, len(outputs))
        # A table that has one output takes no bits, but its cells are still numbered.
        self.largest_index = max(self.largest_index, starts[-1], *(2 * len(node.outputs) for node in nodes))
        return {"outputs": c_text.array(self._design, "uint8_t", "outputs", outputs)}

    def _render(
        self,
        kind: str,
        name: str,
        nodes: Sequence[Node],
        reads: Sequence[Node],
        tables: dict[str, Sequence[int]] | None = None,
        **values: Any,
    ) -> str:
        """The layers that hold `reads` are numbered on from one to the next."""
        sources = [layer for layer in self._layers if not set(reads).isdisjoint(layer.nodes)]
        numbers = {node: i for i, node in enumerate(node for layer in sources for node in layer.nodes)}
        tables = (tables or {}) | {"source": [numbers[node] for node in reads]}
        self.largest_index = max(
            self.largest_index, self.bits + 7, len(numbers), len(nodes), 2 * len(reads) + 1
        )
        return render(
            "c/layer.h",
            name=self._design,
            own=f"{self._design}_{name}",
            kind=kind,
            nodes=nodes,
            tables="\n".join(c_text.table(self._design, f"{name}_{key}", of) for key, of in tables.items()),
            sources=list(zip(sources, _starts(layer.nodes for layer in sources), strict=False))[::-1],
            reads_negatives=any(node.signed for node in reads),
            read_t=c_text.working_type((node.low, node.high) for node in reads),
            value_t=c_text.working_type((node.low, node.high) for node in nodes),
            **values,
        )


def _linear(nodes: list[Linear], tables: dict[str, Sequence[int]], starts: list[int]) -> dict[str, Any]:
    """Each level is added to its start."""
    terms = [term for node in nodes for term in node.terms]
    tables |= {"weight": [term.weight for term in terms], "drop": [term.drop for term in terms]}
    reaches = [
        abs(start) + sum(max(map(abs, t.extremes)) for t in n.terms)
        for n, start in zip(nodes, starts, strict=True)
    ]
    level_t = c_text.working_type((-reach, reach) for reach in reaches)
    # A small chip has no 64-bit arithmetic, and two words serve to find the sign of a long sum.
    in_two_words = level_t == "int64_t" and isinstance(nodes[0], Threshold)
    if in_two_words := in_two_words and c_text.working_type(term.extremes for term in terms) != "int64_t":
        tables |= {
            "start_low": [start % 2**32 for start in starts],
            "start_high": [start >> 32 for start in starts],
        }
    else:
        tables["start"] = starts
    return {"level_t": level_t, "in_two_words": in_two_words}


def _lay_out_trees(nodes: list[SparseTable], tables: dict[str, Sequence[int]]) -> list[Node]:
    """Returns the bit that each step asks for. A way on is twice a step's index, or twice a cell's plus 1."""
    steps: list[tuple[Node, int, int]] = []

    def step(question: Node, if_low: int, if_high: int) -> int:
        steps.append((question, if_low, if_high))
        return 2 * (len(steps) - 1)

    def way_to(tree: RuleTree, default: int) -> int:
        if isinstance(tree, Branch):
            return step(tree.question, way_to(tree.low, default), way_to(tree.high, default))
        otherwise = 2 * default + 1
        for wants, cell in tree:
            way = 2 * cell + 1
            for bit, is_high in wants.items():
                way = step(bit, *((otherwise, way) if is_high else (way, otherwise)))
            otherwise = way
        return otherwise

    tables["way"] = [way_to(with_outputs(n, range(len(n.outputs))).tree, len(n.wants)) for n in nodes]
    tables |= {"if_low": [step[1] for step in steps], "if_high": [step[2] for step in steps]}
    return [step[0] for step in steps]


def _starts(groups: Iterable[Sized]) -> list[int]:
    return list(accumulate(map(len, groups), initial=0))
