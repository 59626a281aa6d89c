import numpy as np
import pytest
from msgspec.structs import replace
from scipy.special import expit

from qednet.learn.losses.base import Examples
from qednet.learn.shapes.budget import Budget
from qednet.learn.shapes.grading import with_grading_cuts
from qednet.model import Direct, Expert, Field, Net, Term, Unit, oracle
from qednet.targets.xilinx import XILINX

ROWS = np.random.default_rng(0).normal(128, 30, (4_000, 3)).clip(0, 255).astype(int)
SUMS = ROWS @ [4, -2, 1] - 384


def plane_and_examples(sign, spread):
    fields = tuple(Field(column, 8, 0, 0) for column in range(3))
    unit = Unit((Term(0, 4), Term(1, -2), Term(2, 1)), 384)
    net = Net(2, 4, fields, (unit,), (Expert((0,), (0, 1)[::sign]),), Direct())
    return net, Examples(ROWS, expit(np.outer([-sign, sign], SUMS) / spread))


@pytest.mark.parametrize("sign", [1, -1])
def test_cuts_grade_a_plane_and_change_neither_its_classes_nor_its_area(sign):
    net, examples = plane_and_examples(sign, 60)
    graded = with_grading_cuts(net, examples, Budget(XILINX, 60))
    assert np.array_equal(oracle.predict(graded, ROWS), oracle.predict(net, ROWS))
    assert XILINX.size(graded) == XILINX.size(net)
    cells, chances = oracle.deciding_cells(graded, ROWS), examples.targets[1]
    means = np.bincount(cells, chances) / np.bincount(cells).clip(1)
    assert np.std(chances - means[cells]) < 0.07


@pytest.mark.parametrize(("spread", "spare"), [(1, 60), (60, 0)], ids=["sure teacher", "no room"])
def test_a_plane_is_left_alone(spread, spare):
    net, examples = plane_and_examples(1, spread)
    assert with_grading_cuts(net, examples, Budget(XILINX, XILINX.size(net) + spare)) == net


@pytest.mark.parametrize(("corner", "gives_way"), [(0.002, True), (0.2, False)])
def test_a_tree_gives_way_to_its_plane_only_if_it_is_hardly_better(corner, gives_way):
    plane, examples = plane_and_examples(1, 60)
    edge = int(np.quantile(ROWS[:, 2], 1 - corner))
    examples.targets[:, ROWS[:, 2] >= edge] = [[0], [1]]
    q_layer = (Unit((Term(2, 1),), edge), *plane.q_layer)
    tree = replace(plane, q_layer=q_layer, experts=(Expert((0, 1), (0, 1, 1, 1)),))
    graded = with_grading_cuts(tree, examples, Budget(XILINX, 80))
    assert np.array_equal(oracle.predict(graded, ROWS), oracle.predict(plane if gives_way else tree, ROWS))
    assert (len(graded.q_layer) > 2) == gives_way
