"""The SLP as an integer net, so that the engine measures its accuracy and the emitter its area.

A threshold unit has one output bit, so more than two classes take an SLP for each pair of them. A class is
marked down for each pair that it loses, and the least marked wins.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from qednet._support import limits
from qednet._support.errors import require
from qednet._support.progress import Progress, silent
from qednet.baselines.slp import SLP
from qednet.learn.encoding.fields import fit_fields
from qednet.learn.settings import Settings
from qednet.learn.single.pairwise import pairwise_vote
from qednet.learn.single.rounding import round_plane
from qednet.learn.single.whitened import whiten
from qednet.learn.training_set import TrainingSet
from qednet.model import Direct, Expert, Field, Net, Unit, oracle


def fit_quantized_slp(
    rows: np.ndarray, y: np.ndarray, n_classes: int, settings: Settings, progress: Progress = silent
) -> Net:
    """Uses the encoder and the rounding that a QED net gets. Every class index must occur in y."""
    require(
        2 <= n_classes <= limits.MAX_PAIRED_CLASSES,
        f"a quantized SLP takes 2 to {limits.MAX_PAIRED_CLASSES} classes, not {n_classes:,}",
    )
    rng = np.random.default_rng(settings.seed)
    fields = fit_fields(rows, settings.code_bits)
    pairs, units = list(combinations(range(n_classes), 2)), []
    for done, (low, high) in enumerate(pairs):
        progress("Training the pairs", done / len(pairs))
        chosen = (y == low) | (y == high)
        units.append(_fit_unit(rows[chosen], y[chosen] == high, fields, settings.bits, rng))
    if n_classes == 2:
        return Net(2, settings.bits, fields, tuple(units), (Expert((0,), (0, 1)),), Direct())
    tie_order = tuple(np.argsort(-np.bincount(y), kind="stable").tolist())

    def net_of(kept: Sequence[int]) -> Net:
        experts, vote = pairwise_vote([pairs[i] for i in kept], tie_order, group=1)
        return Net(n_classes, settings.bits, fields, tuple(units[i] for i in kept), experts, vote)

    fired = oracle.q_bits(net_of(range(len(pairs))), oracle.encode(fields, rows))
    return net_of(_needed_pairs(np.array(pairs), fired, y, tie_order))


def _fit_unit(
    rows: np.ndarray, should_fire: np.ndarray, fields: tuple[Field, ...], bits: int, rng: np.random.Generator
) -> Unit:
    data = whiten(TrainingSet(rows, should_fire.astype(np.int64)), np.ones(2), fields, rng)
    if not len(data.kept):
        return Unit((), int(should_fire.mean() <= 0.5))
    slp = SLP(scaling="centre", max_iter=150, random_state=0).fit(data.points[:, :-1], data.y)
    # Rounding wants log odds, and those of a tanh unit are twice its sum.
    return round_plane(data, 2 * np.append(slp.coef_, slp.intercept_), bits, rng).unit(data)


def _needed_pairs(
    pairs: np.ndarray, fired: np.ndarray, y: np.ndarray, tie_order: tuple[int, ...]
) -> list[int]:
    """The pairs to keep. One is dropped if no training row that was right would turn wrong."""
    n_classes, each_row = len(tie_order), np.arange(len(y))
    losers = np.where(fired, pairs[:, 0], pairs[:, 1])
    # A class's place in the tie order rides below its losses, so the least mark wins outright.
    marks = np.tile(np.argsort(tie_order), (len(y), 1))
    for loser in losers.T:
        marks[each_row, loser] += n_classes
    right = marks.argmin(axis=1) == y
    needed = []
    for i, loser in enumerate(losers.T):
        if np.any(right & (marks[each_row, loser] - n_classes < marks[each_row, y]) & (loser != y)):
            needed.append(i)
        else:
            marks[each_row, loser] -= n_classes
    return needed
