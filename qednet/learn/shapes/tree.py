"""One QED net whose sparse E-layer is a decision tree over the Q-layer.

It needs no counter and no argmax, which wins on small budgets. The tree deepens a level at a time. In
between, each level is refitted given all the others, so an early greedy choice does not last.
"""

import numpy as np

from qednet._support.jit import kernel
from qednet.learn.kernels.units import UnitRules, improve_unit, layer_fires, unit_fires
from qednet.learn.kernels.vector import as_integers, pack_bits, sum_by_group
from qednet.learn.shapes.assemble import assemble
from qednet.learn.shapes.budget import Budget
from qednet.learn.shapes.distillation import DistillationSet
from qednet.learn.shapes.learner import Learner, between
from qednet.model import Direct, ENode, Expert, Net

BATCH_ROWS = (12_000, 50_000)  # at the start of a run and at its end
GROWN_BY = 0.5


@kernel
def _descend(
    slots: np.ndarray, flips: np.ndarray, fires: np.ndarray, nodes: np.ndarray, levels: int
) -> np.ndarray:
    """Where each row is after `levels` more steps. Node 1 is the root, and node n has children 2n, 2n + 1."""
    nodes = nodes.copy()
    for _ in range(levels):
        for row in range(len(nodes)):
            node = nodes[row]
            nodes[row] = 2 * node + (fires[slots[node], row] ^ flips[node])
    return nodes


class Tree(Learner):
    def __init__(
        self, data: DistillationSet, budget: Budget, q_luts: int, depth: int, rng: np.random.Generator
    ) -> None:
        super().__init__(data, budget, q_luts, rng)
        self.full_depth, self.depth = depth, 0
        # A node that reads slot 0, which always fires, asks nothing.
        self.slots, self.flips = np.zeros(1 << depth, np.uint32), np.zeros(1 << depth, np.uint8)

    def readers(self) -> np.ndarray:
        return np.bincount(self.slots, minlength=len(self.pool.units))

    def _reach(self, level: int) -> np.ndarray:
        return _descend(self.slots, self.flips, self.fires, np.ones(self.fires.shape[1], np.uint32), level)

    def _refit_level(self, level: int) -> None:
        first, nodes = 1 << level, self._reach(level)
        if level == self.depth - 1:
            values = self.criterion.split_values(self.words, nodes - first, first)
            flips = np.zeros(values.shape, bool)
        else:
            below = self.depth - level - 1
            low, high = (
                _descend(self.slots, self.flips, self.fires, 2 * nodes + way, below) for way in (0, 1)
            )
            rows, (gains, step) = (
                np.arange(len(nodes), dtype=np.int32),
                as_integers(self.criterion.gains(low, high)),
            )
            firing, totals = sum_by_group(self.words, rows, nodes - first, gains, first)
            flips = totals[:, None] - firing > firing
            values = np.maximum(firing, totals[:, None] - firing) * step
        chosen = self._choose(values)
        self.slots[first : 2 * first], self.flips[first : 2 * first] = chosen, flips[np.arange(first), chosen]

    def _choose(self, values: np.ndarray) -> np.ndarray:
        """The best active slot for each node, given `values` (nodes, slots). Reports to the pool."""
        pool, nodes = self.pool, np.arange(len(values))
        # A question must earn the LUTs that it adds to the E- and D-layers.
        values[:, 0] += self.budget.target.question_price * pool.lut_cost + 1e-6
        allowed = np.where(pool.active, values, -np.inf)
        chosen = allowed.argmax(axis=1)
        best = allowed[nodes, chosen]
        allowed[nodes, chosen] = -np.inf
        np.add.at(pool.worth, chosen, best - allowed.max(axis=1))
        pool.worth += (values - best[:, None]).clip(0).sum(axis=0)
        return chosen

    def draw_batch(self, progress: float) -> None:
        size, (codes, targets) = int(between(*BATCH_ROWS, progress**2)), (self.data.codes, self.data.targets)
        start = self.rng.integers(max(1, codes.shape[1] - size))
        self.codes = codes[:, start : start + size].copy()
        self.fires = layer_fires(self.pool.units, self.codes)
        self.words = pack_bits(self.fires)
        scale = np.float32(codes.shape[1] / self.codes.shape[1])
        self.criterion = self.data.loss.tree_criterion(targets[:, start : start + size] * scale, progress)
        while self.depth < min(self.full_depth, 1 + int(progress / GROWN_BY * self.full_depth)):
            self.depth += 1
            self._refit_level(self.depth - 1)

    def refit_readers(self, progress: float) -> None:
        self.criterion.fit_leaves(self._reach(self.depth), self.depth)
        for level in range(self.depth):
            self._refit_level(level)
        self.criterion.fit_leaves(self._reach(self.depth), self.depth)

    def refit_unit(self, slot: int, rules: UnitRules, lut_cost: float) -> None:
        unit, leaves = self.pool.units[slot], []
        for value in (0, 1):
            self.fires[slot] = value
            leaves.append(self._reach(self.depth))
        improve_unit(unit, self.codes, self.criterion.gains(*leaves), rules, lut_cost, self.rng)
        unit_fires(unit, self.codes, self.fires[slot])

    def net(self) -> Net:
        def leaves(node: int, known: dict[int, int]) -> list[tuple[dict[int, int], int]]:
            if node >> self.depth:
                return [(known, int(self.criterion.outputs[node]))]
            slot, flip = int(self.slots[node]), int(self.flips[node])
            if slot == 0 or slot in known:
                return leaves(2 * node + (known.get(slot, 1) ^ flip), known)
            found = [leaf for bit in (0, 1) for leaf in leaves(2 * node + (bit ^ flip), known | {slot: bit})]
            return found if len({label for _, label in found}) > 1 else [(known, found[0][1])]

        found = leaves(1, {})
        default = int(np.bincount([label for _, label in found]).argmax())
        found = [(known, label) for known, label in found if label != default]
        nodes = tuple(
            ENode(*(tuple(s for s in known if known[s] == bit) for bit in (1, 0))) for known, _ in found
        )
        inputs = tuple(sorted({slot for known, _ in found for slot in known}))
        expert = Expert(inputs, (*(label for _, label in found), default), nodes)
        return assemble(self.data, self.pool.units, [expert], Direct())
