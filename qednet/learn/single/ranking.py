"""Cuts that rank the rows for a class that the net seldom gives.

A rare class may be the likeliest in no cell, and then no plane is spent on it. These cuts change no decision,
so they take no LUTs. They only part the cells, whose counts are the scores.
"""

import numpy as np
from msgspec.structs import replace
from scipy.special import betaln

from qednet._support import limits
from qednet.backends.engine import Engine
from qednet.learn.single.few_rows import logistic_regression
from qednet.learn.single.rounding import IntegerPlane, round_plane
from qednet.learn.single.whitened import WhitenedRows, whiten
from qednet.learn.training_set import TrainingSet
from qednet.model import ENode, Expert, Net, Term, Unit, oracle

LOW_RECALL = 0.25
FEWEST_ROWS = 15  # of a class that can be ranked
MOST_CUTS = 6
QUANTILES = np.arange(1, 16) / 16
LEAST_SHIFT = 2.5  # of a feature's mean within the class, in standard errors, for the plane to read it
BIT_PRICE = 0.002


def seldom_given(net: Net, training: TrainingSet) -> np.ndarray:
    """Those classes, the largest first."""
    y, sizes = training.y, np.bincount(training.y)
    found = np.bincount(y, Engine(net).classify(training.rows) == y)
    classes = np.flatnonzero((sizes >= FEWEST_ROWS) & (found < LOW_RECALL * sizes))
    return classes[np.argsort(-sizes[classes], kind="stable")]


def with_ranking_cuts(net: Net, training: TrainingSet, rng: np.random.Generator) -> Net:
    """The same classes in more cells. The nodes of a sparse E-layer must leave no row to its default."""
    if not len(classes := seldom_given(net, training)):
        return net
    data = whiten(training, np.ones(net.n_classes), net.fields, rng)
    codes = np.zeros((len(data.y), len(net.fields)), np.uint16)
    codes[:, data.kept] = data.codes
    said, [expert] = oracle.classify(net, codes), net.experts
    cells = min(limits.MAX_SPARSE_NODES, limits.MAX_CELL_COUNTS // net.n_classes) // len(expert.outputs)
    room = min(MOST_CUTS, cells.bit_length() - 1)
    cuts: list[Unit] = []
    for i, label in enumerate(classes[:room]):
        share = -(-(room - len(cuts)) // (min(room, len(classes)) - i))
        cuts += _cuts_for(data.y == label, said, data, share, net.weight_bits, rng)
    for number in range(len(net.q_layer), len(net.q_layer) + len(cuts)):
        expert = _parted(expert, number)
    return replace(net, q_layer=(*net.q_layer, *cuts), experts=(expert,))


def _parted(expert: Expert, unit: int) -> Expert:
    if expert.nodes is None:
        return Expert((*expert.inputs, unit), expert.outputs * 2)
    nodes = (
        *(ENode(node.high, (*node.low, unit)) for node in expert.nodes),
        *(ENode((*node.high, unit), node.low) for node in expert.nodes),
    )
    return Expert((*expert.inputs, unit), expert.outputs[:-1] + expert.outputs, nodes)


def _cuts_for(
    is_class: np.ndarray,
    cells: np.ndarray,
    data: WhitenedRows,
    most: int,
    bits: int,
    rng: np.random.Generator,
) -> list[Unit]:
    """Greedily, those that most raise the marginal likelihood of the class in the cells."""
    own, others = data.weights * is_class, data.weights * ~is_class
    if not (own.any() and others.any()):
        return []
    # Scaled so that the class counts as the rows that it has.
    own, odds = own * (is_class.sum() / own.sum()), is_class.sum() / (~is_class).sum()
    others = others * ((~is_class).sum() / others.sum())
    sums: dict[tuple[Term, ...], np.ndarray] = {
        (Term(int(field), 1),): codes for field, codes in zip(data.kept, data.codes.T, strict=True)
    }
    # One of many columns may look telling by chance, so the first cut of each has a price.
    prices = dict.fromkeys(sums, np.log(len(sums) * len(QUANTILES)))
    if plane := _plane_for(own + others * odds, is_class, data, bits, rng):
        terms = plane.unit(data).terms
        sums[terms], prices[terms] = plane.sums(data.codes), 0.0
    levels = {
        terms: np.unique(np.quantile(values[is_class], QUANTILES, method="nearest"))
        for terms, values in sums.items()
    }
    bands = {terms: np.searchsorted(levels[terms], sums[terms], "right").astype(np.uint8) for terms in sums}

    def gains(terms: tuple[Term, ...]) -> np.ndarray:
        shape = cells.max() + 1, len(levels[terms]) + 1
        below = np.array(
            [
                np.bincount(cells * shape[1] + bands[terms], w, np.prod(shape)).reshape(shape)
                for w in (own, others)
            ]
        ).cumsum(axis=2)
        total, below = below[..., -1:], below[..., :-1]
        low, high, whole = (
            betaln(a + 1, b + 1 / odds) - betaln(1, 1 / odds) for a, b in (below, total - below, total)
        )
        return (low + high - whole).sum(axis=0) - prices[terms]

    cuts = []
    for _ in range(most):
        gain, terms = max(((gains(terms), terms) for terms in sums), key=lambda found: found[0].max())
        if gain.max() < 1e-3:
            break
        cuts.append(Unit(terms, int(levels[terms][gain.argmax()])))
        cells = np.unique(2 * cells + (sums[terms] >= cuts[-1].threshold), return_inverse=True)[1]
        prices[terms] = 0.0
    return cuts


def _plane_for(
    weights: np.ndarray, is_class: np.ndarray, data: WhitenedRows, bits: int, rng: np.random.Generator
) -> IntegerPlane | None:
    """A logistic regression. Few rows support few weights, so it reads only what the class shifts."""
    centred = data.codes - data.means
    shifts = np.abs(centred[is_class].mean(axis=0)) * np.sqrt(is_class.sum()) / centred.std(axis=0)
    if not (read := shifts > LEAST_SHIFT).any():
        return None
    rule = logistic_regression(centred[:, read] / data.scales[read], is_class, weights)
    slopes = np.zeros(len(read))
    slopes[read] = rule.coef_[0] / data.scales[read]
    return round_plane(
        data, np.append(np.linalg.solve(data.basis, slopes), rule.intercept_), bits, rng, BIT_PRICE
    )
