"""Lowers a decision tree whose questions and answers are logic."""

from functools import reduce
from typing import NamedTuple

from qednet.circuit.builder import Builder
from qednet.circuit.functions import Function, Number

_DEEPEST_PATH = 12


class Split(NamedTuple):
    question: Function
    low: "Tree"
    high: "Tree"
    height: int


class Leaf(NamedTuple):
    answer: Number
    height: int = 0


Tree = Split | Leaf


def split(question: Function, low: Tree, high: Tree) -> Tree:
    if not question.signals:
        return high if question.truth else low
    return low if low == high else Split(question, low, high, 1 + max(low.height, high.height))


def lower_tree(builder: Builder, tree: Tree, width: int, since: int) -> Number:
    """The answer. Each subtree takes the cheaper of two forms, counting the LUTs made from `since` on."""
    if isinstance(tree, Leaf):
        return tree.answer
    low, high = (lower_tree(builder, side, width, since) for side in (tree.low, tree.high))
    options = [[builder.mux(tree.question, *pair) for pair in zip(low, high, strict=True)]]
    if 2 < tree.height <= _DEEPEST_PATH:
        options.append(_by_path(builder, tree, width))
    return builder.cheapest(options, since)


def _by_path(builder: Builder, tree: Tree, width: int) -> Number:
    """Multiplexes the questions in place of the answers.

    Bit k of the path is the turn taken at depth k, and the answer is a table of the path. A question is one
    bit where an answer is several, so this takes about a third of a LUT a node however many the classes.
    """
    path: Number = []

    def question_at(node: Tree, depth: int) -> Function | None:
        """The next bit of the path. It is a don't-care, None, where the path has already ended."""
        if isinstance(node, Leaf):
            return None
        if depth == len(path):
            return node.question
        sides = [side for child in (node.low, node.high) if (side := question_at(child, depth + 1))]
        return reduce(lambda low, high: builder.mux(path[depth], low, high), sides) if sides else None

    def answer(node: Tree, depth: int, bit: int) -> Function:
        if isinstance(node, Leaf):
            return node.answer[bit]
        return builder.mux(path[depth], answer(node.low, depth + 1, bit), answer(node.high, depth + 1, bit))

    while turn := question_at(tree, 0):
        path.append(builder.share(turn))
    return [answer(tree, 0, bit) for bit in range(width)]
