"""Raudys's multinomial boss, in place of a vote among a few experts."""

from math import prod

from msgspec.structs import replace

from qednet.learn.shapes.distillation import DistillationSet
from qednet.model import BossTable, Net, oracle

MOST_CELLS = 256


def with_boss_table(net: Net, data: DistillationSet) -> Net | None:
    """The same experts under the best table of their outputs; None where such a table would be large."""
    if not 2 < (n_cells := prod(net.radices)) <= MOST_CELLS:
        return None
    cells = oracle.deciding_cells(replace(net, decision=BossTable((0,) * n_cells)), data.codes_for(net))
    table = data.loss.best_table(cells, data.targets, net.radices)
    return replace(net, decision=BossTable(tuple(table.tolist())))
