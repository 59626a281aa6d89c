"""Grows a net past its dense E-layer, where the classes ask for more cuts or finer ones than that holds.

Each Q node doubles a dense E-layer, but adds only one node to a sparse one. So the grown net is a decision
tree, whose questions are cuts of a single code or of the sum of one of the dense net's planes.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from msgspec.structs import replace
from sklearn.tree import DecisionTreeClassifier

from qednet._support import limits
from qednet.learn.encoding.fields import MOST_MANTISSA, finer, fit_fields
from qednet.learn.settings import Settings
from qednet.learn.training_set import TrainingSet
from qednet.model import ENode, Expert, Field, Net, Term, Unit, oracle

ROWS, VALUES = (3_000, 50_000), 2_000_000  # that a tree is grown on
HELD_SHARE = 1 / 3
FEWEST_HELD = 30
MOST_DEPTH = 128
# These are shares of all rows: what a larger net must gain, and what each of a tree's leaves must.
LEAST_GAIN, LEAF_PRICE = 0.005, 0.0005
LEAF_ROWS = (0.5, 1.5, 3.0, 6.0)  # a leaf must also gain this many rows; held rows choose among them
# Planes have seen the held rows. About this many rows are right only because a term was fitted to them.
ROWS_A_TERM = 0.25

SHALLOW_LEAVES = (4, 16)

Path = tuple[tuple[int, bool], ...]  # a tree's nodes from its root, each with whether its high side is taken


@dataclass(frozen=True)
class _Pruned:
    """A tree on whole numbers, which keeps each subtree that gains more than `price` for each leaf."""

    grown: DecisionTreeClassifier
    price: float

    def leaves(self) -> list[tuple[Path, int, int]]:
        """The path, the node and the class of each."""
        tree = self.grown.tree_
        lows, highs, shares = tree.children_left, tree.children_right, tree.value[:, 0]
        costs, splits = (1 - shares.max(axis=1)) * tree.weighted_n_node_samples + self.price, set()
        for node in np.flatnonzero(lows >= 0)[::-1].tolist():  # children come after their parents
            if (below := costs[lows[node]] + costs[highs[node]]) < costs[node]:
                costs[node] = below
                splits.add(node)
        found, pending = [], list[tuple[Path, int]]([((), 0)])
        while pending:
            path, node = pending.pop()
            if node in splits:
                pending += [((*path, (node, True)), highs[node]), ((*path, (node, False)), lows[node])]
            else:
                found.append((path, node, int(self.grown.classes_[shares[node].argmax()])))
        return found

    def predict(self, columns: np.ndarray) -> np.ndarray:
        _, nodes, classes = zip(*self.leaves(), strict=True)
        return self.grown.decision_path(columns)[:, list(nodes)] @ np.array(classes)


def grown_net(
    dense: Net, training: TrainingSet, class_weights: np.ndarray, settings: Settings, rng: np.random.Generator
) -> Net:
    """A tree that does clearly better on rows that it has not seen than `dense` on its own; or else that."""
    picked, weights = training.pick(int(np.clip(VALUES // len(dense.fields), *ROWS)), rng)
    part, weights = training.take(picked), weights * class_weights[training.y[picked]]
    y, weights, held = (
        part.y,
        weights / weights.mean(),
        part.sampling.validation_mask(len(picked), HELD_SHARE, rng),
    )
    if min(held.sum(), (~held).sum()) < FEWEST_HELD:
        return dense

    def cost(said: np.ndarray, planes: set[Unit], n_leaves: int) -> float:
        overfit = ROWS_A_TERM * sum(len(plane.terms) - 1 for plane in planes) / len(training.y)
        return np.average(said != y[held], weights=weights[held]) + overfit + LEAF_PRICE * n_leaves

    def tree_on(columns: np.ndarray, rows: np.ndarray | slice) -> DecisionTreeClassifier:
        tree = DecisionTreeClassifier(criterion="entropy", max_depth=MOST_DEPTH, random_state=0)
        return tree.fit(columns[rows], y[rows], weights[rows])

    best, least_cost = (
        None,
        cost(oracle.predict(dense, part.rows[held]), set(dense.q_layer), len(dense.q_layer)),
    )
    for coarse, source in _sources(dense, part.rows, settings):
        if least_cost <= LEAST_GAIN:
            break
        columns = oracle.q_sums(source, oracle.codes_of(source, part.rows))
        grown, costs = tree_on(columns, ~held), []
        for rows in LEAF_ROWS:
            tree = _Pruned(grown, max(rows, LEAF_PRICE * (~held).sum()))
            leaves = tree.leaves()
            read = {source.q_layer[grown.tree_.feature[node]] for path, _, _ in leaves for node, _ in path}
            said = tree.predict(columns[held])
            luck = np.sqrt(np.sum(said != y[held]) + 1) / held.sum()  # about a standard error
            costs.append((cost(said, read, len(leaves)) + luck, rows))
        if min(costs)[0] < least_cost - LEAST_GAIN:
            least_cost, best = min(costs)[0], (coarse, source, columns, min(costs)[1])
    if best is None:
        return dense
    coarse, source, columns, rows = best
    tree = _Pruned(tree_on(columns, slice(None)), max(rows, LEAF_PRICE * len(y)))
    return _without_unread_bits(_net_of(tree, source, columns), coarse)


def shallow_nets(like: Net, training: TrainingSet, weights: np.ndarray, settings: Settings) -> Iterator[Net]:
    """Trees of a few leaves, which cut the finest codes of the columns that the net `like` was offered."""
    coarse, source = list(islice(_sources(like, training.rows, settings), 2))[-1]
    most = VALUES // len(source.fields)
    columns = oracle.q_sums(source, oracle.codes_of(source, training.rows[:most]))
    for leaves in SHALLOW_LEAVES:
        tree = DecisionTreeClassifier(max_leaf_nodes=leaves, random_state=0)
        tree.fit(columns, training.y[:most], weights[:most] / weights.mean())
        pruned = _Pruned(tree, max(LEAF_ROWS[-1], LEAF_PRICE * len(columns)))
        yield _without_unread_bits(_net_of(pruned, source, columns), coarse)


def _sources(dense: Net, rows: np.ndarray, settings: Settings) -> Iterator[tuple[tuple[Field, ...], Net]]:
    """Nets whose units' sums a tree may cut, the cheapest first, each after the fields that it refines."""
    singles = tuple(Unit((Term(i, 1),), 0) for i in range(len(dense.fields)))
    coarse = replace(dense, q_layer=singles, experts=(Expert((), (0,)),))
    yield dense.fields, coarse
    # A window that was narrowed for the planes' sake may have lost cuts at its ends.
    windows = dense.fields if dense.samples else fit_fields(rows, settings.code_bits)
    wide = tuple(
        window if field.is_plain else field for field, window in zip(dense.fields, windows, strict=True)
    )
    yield wide, replace(coarse, fields=tuple(finer(f, _spare_bits(f, dense, settings)) for f in wide))
    spare = [_spare_bits(field, dense, settings) for field in dense.fields]
    planes = tuple(unit for unit in _dropping(dense, spare) if len(unit.terms) > 1)
    yield (
        dense.fields,
        replace(coarse, fields=tuple(map(finer, dense.fields, spare)), q_layer=singles + planes),
    )


def _spare_bits(field: Field, net: Net, settings: Settings) -> int:
    """How much finer the field may become. The difference of finer levels would not keep its high bits."""
    finest = net.samples[field.column].point if net.samples else limits.MAX_SHIFT
    spare = min((settings.input_bits or limits.MAX_AUTO_INPUT_BITS) - field.bits, finest - field.shift)
    if field.mantissa is not None:
        return min(spare, MOST_MANTISSA - field.mantissa)
    return spare if field.minus is None and abs(field.offset) << spare <= limits.MAX_OFFSET else 0


def _without_unread_bits(net: Net, coarse: tuple[Field, ...]) -> Net:
    """The same net, with each field only as much finer than the coarse one as some term reads."""
    unread = [field.bits - least.bits for field, least in zip(net.fields, coarse, strict=True)]
    for term in (term for unit in net.q_layer for term in unit.terms):
        unread[term.field] = min(unread[term.field], term.drop)
    fields = tuple(finer(c, f.bits - c.bits - n) for f, c, n in zip(net.fields, coarse, unread, strict=True))
    return replace(net, fields=fields, q_layer=_dropping(net, [-bits for bits in unread]))


def _dropping(net: Net, bits: list[int]) -> tuple[Unit, ...]:
    return tuple(
        replace(unit, terms=tuple(replace(t, drop=t.drop + bits[t.field]) for t in unit.terms))
        for unit in net.q_layer
    )


def _net_of(pruned: _Pruned, source: Net, columns: np.ndarray) -> Net:
    """`columns` are the sums of the units of `source`, on the rows that the tree was grown on."""
    tree, leaves = pruned.grown.tree_, pruned.leaves()
    reached = pruned.grown.decision_path(columns).tocsc()
    cuts: dict[tuple[int, int], int] = {}  # by column and threshold, the number of the unit
    unit_of = {}
    for node in sorted({node for path, _, _ in leaves for node, _ in path}):
        column = int(tree.feature[node])
        low, high = (
            columns[reached[:, [side[node]]].indices, column]
            for side in (tree.children_left, tree.children_right)
        )
        gap = range(int(low.max()) + 1, int(high.min()) + 1)
        # Any cut in the gap parts the rows alike, so one that is built already costs nothing.
        cut = next((cut for cut in cuts if cut[0] == column and cut[1] in gap), (column, _roundest(gap)))
        unit_of[node] = cuts.setdefault(cut, len(cuts))
    nodes = tuple(
        ENode(*(tuple(unit_of[node] for node, side in path if side == high) for high in (True, False)))
        for path, _, _ in leaves
    )
    expert = Expert(tuple(cuts.values()), (*(label for _, _, label in leaves), leaves[-1][2]), nodes)
    q_layer = tuple(_cut(source.q_layer[column], threshold) for column, threshold in cuts)
    return replace(source, q_layer=q_layer, experts=(expert,))


def _roundest(gap: range) -> int:
    """The number with most trailing zeros, whose comparator reads the fewest bits."""
    bits = max(0, ((gap[0] - 1) ^ gap[-1]).bit_length() - 1)
    return 0 if 0 in gap else gap[-1] >> bits << bits


def _cut(unit: Unit, threshold: int) -> Unit:
    if len(unit.terms) > 1:
        return replace(unit, threshold=threshold)
    zeros = (threshold & -threshold).bit_length() - 1
    return Unit((replace(unit.terms[0], drop=zeros),), threshold >> zeros)
