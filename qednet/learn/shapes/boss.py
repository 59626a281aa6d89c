"""Raudys's multinomial boss, in place of a vote among a few experts."""

from math import prod

from msgspec.structs import replace

from qednet.learn.majority import count_cells, majority_rule
from qednet.learn.shapes.distillation import Pool
from qednet.model import BossTable, Net, Vote, oracle

MOST_CELLS = 256


def with_boss_table(net: Net, pool: Pool) -> Net | None:
    """The same experts under the best table of their outputs; None where such a table would be large."""
    cells = prod(net.radices)
    if not isinstance(net.decision, Vote) or not 2 < cells <= MOST_CELLS:
        return None
    blank = replace(net, decision=BossTable((0,) * cells))
    reached, targets = oracle.deciding_cells(blank, pool.codes_for(net, pool.taught)), pool.taught.targets
    counts = count_cells(reached, targets.argmax(axis=0), cells, net.n_classes, targets.max(axis=0))
    return replace(net, decision=BossTable(tuple(majority_rule(counts, net.radices).tolist())))
