"""The constants with which the C header goes from codes to a class, in hdl_templates/c/net.h."""

from collections.abc import Iterable, Sized
from itertools import accumulate
from typing import NamedTuple, assert_never

from qednet.export.c_text import packed, type_bits
from qednet.graph import (
    Argmax,
    Branch,
    Graph,
    Input,
    Logarithm,
    Node,
    RuleTree,
    SparseTable,
    Sum,
    Table,
    Threshold,
    Window,
    sum_range,
    with_outputs,
)


class Step(NamedTuple):
    """One question of a sparse expert. A way on is twice a step's index, or twice a cell's plus 1."""

    unit: int
    if_low: int
    if_high: int


class CNet:
    def __init__(self, graph: Graph) -> None:
        self.units: list[Threshold] = []
        self.experts: list[Table | SparseTable] = []
        self.advisers: list[Table] = []
        self.boss: Table | None = None
        self.vote: Argmax | None = None
        for node in graph.nodes:
            match node:
                case Input() | Window() | Logarithm() | Sum():
                    pass  # the encoder's, or the vote's
                case Threshold():
                    self.units.append(node)
                case Table() if node.role == "boss":
                    self.boss = node
                case Table() if node.role == "adviser":
                    self.advisers.append(node)
                case Table() | SparseTable():
                    self.experts.append(node)
                case Argmax():
                    self.vote = node
                case _:
                    assert_never(node)
        # Advisers are stored after the experts, and their bits after those of the units.
        self.tables = [*self.experts, *self.advisers]
        bits: list[Node] = [*self.units, *self.advisers]
        self._bit_numbers = {bit: number for number, bit in enumerate(bits)}
        self._lay_out_units()
        self._lay_out_experts()
        scores = graph.scores
        self.ballots = [term for score in scores for term in score.terms]
        self.first_ballot = _starts(score.terms for score in scores)
        # Each holds the difference of two scores too.
        reach = max((max(-score.low, score.high, abs(score.bias)) for score in scores), default=1)
        self.vote_bits = max(16, type_bits(-2 * reach - 1, 2 * reach + 1))
        self.boss_classes = packed([(self.boss.outputs, self.boss.width)] if self.boss else [])
        self.largest_index = max(
            len(self._bit_numbers) + 7,
            len(self.terms),
            len(self.tables),
            len(self.dense_inputs),
            2 * len(self.steps) + 1,
            8 * max(len(self.outputs), len(self.boss_classes)),
            len(self.ballots),
            # A table that has one output takes no bits, but its cells are still numbered.
            *(len(table.outputs) for table in (*self.tables, self.boss) if isinstance(table, Table)),
        )

    def _lay_out_units(self) -> None:
        self.terms = [term for unit in self.units for term in unit.terms]
        self.first_term = _starts(unit.terms for unit in self.units)
        ranges = [sum_range(unit.terms) for unit in self.units]
        # A threshold beyond the sum's reach would only widen the arithmetic.
        self.thresholds = [
            min(max(unit.threshold, low), high + 1)
            for unit, (low, high) in zip(self.units, ranges, strict=True)
        ]
        span = max((high - low + 1 for low, high in ranges), default=1)
        self.sum_bits = max(16, type_bits(-span, span))

    def _lay_out_experts(self) -> None:
        self.steps: list[Step] = []
        dense = [expert.inputs if isinstance(expert, Table) else () for expert in self.tables]
        self.dense_inputs = [self._bit_numbers[unit] for inputs in dense for unit in inputs]
        self.first_input = _starts(dense)
        self.first_way = [1 if isinstance(e, Table) else self._sparse_way(e) for e in self.tables]
        outputs = [(_outputs(expert), expert.width) for expert in self.tables]
        self.outputs = packed(outputs)
        self.first_output_bit = list(accumulate((len(o) * width for o, width in outputs), initial=0))[:-1]

    def _sparse_way(self, expert: SparseTable) -> int:
        """Adds the steps that lead to the expert's cell, and returns the way to the first."""
        default = len(expert.rules)

        def step(unit: Node, if_low: int, if_high: int) -> int:
            self.steps.append(Step(self._bit_numbers[unit], if_low, if_high))
            return 2 * (len(self.steps) - 1)

        def way_to(tree: RuleTree) -> int:
            if isinstance(tree, Branch):
                return step(tree.question, way_to(tree.low), way_to(tree.high))
            otherwise = 2 * default + 1
            for wants, cell in tree:
                way = 2 * cell + 1
                for unit, is_high in wants.items():
                    way = step(unit, *((otherwise, way) if is_high else (way, otherwise)))
                otherwise = way
            return otherwise

        numbered = with_outputs(expert, range(default + 1))
        assert isinstance(numbered, SparseTable)
        return way_to(numbered.tree)


def _outputs(expert: Table | SparseTable) -> tuple[int, ...]:
    if isinstance(expert, Table):
        return expert.outputs
    return *(rule.output for rule in expert.rules), expert.default


def _starts(groups: Iterable[Sized]) -> list[int]:
    return list(accumulate(map(len, groups), initial=0))
