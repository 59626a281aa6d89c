"""Folds tables, which are the E- and D-layers of experts and the boss, into LUTs and multiplexers."""

import numpy as np

from qednet._support.limits import LOADED_TABLE_INPUTS
from qednet.circuit.builder import Builder
from qednet.circuit.functions import Number, negate
from qednet.circuit.trees import Leaf, Tree, lower_tree, split
from qednet.circuit.values import Values
from qednet.model.graph import Branch, LoadedTable, Rule, RuleTree, SparseTable, Table


def lower_table(values: Values, table: Table) -> Number:
    index = [bit for source in table.reads for bit in values.of(source).bits]
    return _look_up(values.builder, index, table.outputs_by_bits, table.width)


def lower_loaded_table(values: Values, table: LoadedTable) -> Number:
    """Shift registers on the low bits of the index, under a tree of multiplexers."""
    builder, lowest = values.builder, dict(reversed(table.bits))
    words = {source: values.of(source, drop).bits for source, drop in lowest.items()}
    index = [words[source][place - lowest[source]] for source, place in table.bits]
    low, high = index[:LOADED_TABLE_INPUTS], index[LOADED_TABLE_INPUTS:]
    level = [builder.loadable(number, truth, low) for number, truth in enumerate(table.truths, table.first)]
    for select in high:
        level = [builder.mux(select, *level[i : i + 2]) for i in range(0, len(level), 2)]
    return level


def _look_up(builder: Builder, index: Number, outputs: np.ndarray, width: int) -> Number:
    """LUTs on the low bits of the index, under a tree of multiplexers."""
    low, high = index[: builder.lut_inputs], index[builder.lut_inputs :]
    blocks = outputs.reshape(-1, 1 << len(low))
    number = []
    for bit in range(width):
        truths = np.packbits((blocks >> bit & 1).astype(np.uint8), axis=1, bitorder="little")
        level = [builder.lookup(int.from_bytes(truth.tobytes(), "little"), low) for truth in truths]
        for select in high:
            level = [builder.mux(select, *level[i : i + 2]) for i in range(0, len(level), 2)]
        number.append(level[0])
    return number


def lower_sparse_table(values: Values, table: SparseTable) -> Number:
    def lowered(tree: RuleTree) -> Tree:
        if isinstance(tree, Branch):
            return split(values.of(tree.question).bits[0], lowered(tree.low), lowered(tree.high))
        return Leaf(_sum_of_products(values, table, tree))

    if len(table.wants) == 1:
        return _one_product(values, table)
    return lower_tree(values.builder, lowered(table.tree), table.width, values.builder.next_signal)


def _one_product(values: Values, table: SparseTable) -> Number:
    """A wide AND, such as a range check. Its inputs are small functions, and several may share a LUT."""
    builder, [(wants, output)] = values.builder, table.rules
    pairs = ((values.of(source).bits[0], high) for source, high in wants.items())
    misses = [negate(bit) if high else bit for bit, high in pairs]
    opened = sorted(map(builder.opened, misses), key=lambda miss: miss.signals)
    [missed] = builder.cheapest(([builder.any_of(terms)] for terms in (misses, opened)), builder.input_width)
    return builder.tabulate((output, table.default), [builder.share(missed)], table.width)


def _sum_of_products(values: Values, table: SparseTable, rules: list[Rule]) -> Number:
    builder, fired = values.builder, []
    for wants, output in rules:
        pairs = ((values.of(source).bits[0], high) for source, high in wants.items())
        misses = builder.any_of(negate(bit) if high else bit for bit, high in pairs)
        fired.append((negate(misses), output ^ table.default))
    number = []
    for bit in range(table.width):
        differs = builder.any_of(f for f, change in fired if change >> bit & 1)
        number.append(negate(differs) if table.default >> bit & 1 else differs)
    return number
