"""One QED net whose sparse E-layer is a decision tree over the Q-layer.

It needs no counter and no argmax, which wins on small budgets. The tree deepens a level at a time. In
between, each level is refitted given all the others, so an early greedy choice does not last.
"""

import numpy as np

from qednet.jit import kernel
from qednet.learn.kernels.units import UnitRules, improve_unit, layer_fires, unit_fires
from qednet.learn.kernels.vector import as_integers, pack_bits, sum_by_group
from qednet.learn.shapes.assemble import assemble
from qednet.learn.shapes.budget import Budget
from qednet.learn.shapes.distillation import Pool
from qednet.learn.shapes.learner import Learner, between
from qednet.model import Direct, ENode, Expert, Net

# Pairs are the values at the start of a run and at its end.
BATCH_ROWS = (12_000, 50_000)
Q = (0.1, 0.5)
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
    def __init__(self, pool: Pool, budget: Budget, q_luts: int, depth: int, rng: np.random.Generator) -> None:
        super().__init__(pool, budget, q_luts, rng)
        self.full_depth, self.depth = depth, 0
        # A node that reads slot 0, which always fires, asks nothing.
        self.slots, self.flips = np.zeros(1 << depth, np.uint32), np.zeros(1 << depth, np.uint8)
        self.all_labels, self.all_weights = (
            pool.taught.targets.argmax(axis=0),
            pool.taught.targets.max(axis=0),
        )

    def readers(self) -> np.ndarray:
        return np.bincount(self.slots, minlength=len(self.market.units))

    def _reach(self, fires: np.ndarray, level: int) -> np.ndarray:
        return _descend(self.slots, self.flips, fires, np.ones(fires.shape[1], np.uint32), level)

    def _refit_leaves(self) -> None:
        """Each node's reward for each class, p**q / q, from its class shares drawn toward its parent's."""
        n_classes, leaves = self.pool.n_classes, self._reach(self.fires, self.depth)
        counts = np.bincount(leaves * n_classes + self.labels, self.weights, n_classes << self.depth + 1)
        counts = counts.reshape(-1, n_classes)
        for level in reversed(range(self.depth)):
            counts[1 << level : 2 << level] = (
                counts[2 << level : 4 << level].reshape(-1, 2, n_classes).sum(axis=1)
            )
        counts[1] += 1e-6
        for level in range(self.depth):
            parents = counts[1 << level : 2 << level]
            counts[2 << level : 4 << level] += np.repeat(
                parents / parents.sum(axis=1, keepdims=True), 2, axis=0
            )
        odds = (counts + 1e-9) ** (1 / (1 - self.q))
        self.rewards = ((odds / odds.sum(axis=1, keepdims=True)) ** self.q / self.q).astype(np.float32)

    def _gains(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        return self.weights * (self.rewards[high, self.labels] - self.rewards[low, self.labels])

    def _refit_level(self, level: int, words: np.ndarray) -> None:
        first, nodes = 1 << level, self._reach(self.fires, level)
        rows, n_classes = np.arange(len(nodes), dtype=np.int32), self.pool.n_classes
        if level == self.depth - 1:
            # Above the leaves, a question is judged with the leaves that would suit it best.
            integers, step = as_integers(self.weights)
            groups = ((nodes - first) * n_classes + self.labels).astype(np.uint32)
            firing, totals = sum_by_group(words, rows, groups, integers, first * n_classes)
            sides = np.array([firing, totals[:, None] - firing], np.float32).reshape(2, first, n_classes, -1)
            utility = (sides ** np.float32(1 / (1 - self.q))).sum(axis=2, dtype=float) ** (
                1 - self.q
            ) / self.q
            values = utility.sum(axis=0) * step
            flips = np.zeros(values.shape, bool)
        else:
            below = self.depth - level - 1
            low, high = (
                _descend(self.slots, self.flips, self.fires, 2 * nodes + turn, below) for turn in (0, 1)
            )
            integers, step = as_integers(self._gains(low, high))
            firing, totals = sum_by_group(words, rows, nodes - first, integers, first)
            flips = totals[:, None] - firing > firing
            values = np.maximum(firing, totals[:, None] - firing) * step
        chosen = self._choose(values)
        self.slots[first : 2 * first], self.flips[first : 2 * first] = chosen, flips[np.arange(first), chosen]

    def _choose(self, values: np.ndarray) -> np.ndarray:
        """The best admitted slot for each node, given `values` (nodes, slots). Reports to the market."""
        market, nodes = self.market, np.arange(len(values))
        # A question must earn the LUTs that it adds to the E- and D-layers.
        values[:, 0] += self.budget.target.question_price * market.lut_cost + 1e-6
        offers = np.where(market.admitted, values, -np.inf)
        chosen = offers.argmax(axis=1)
        best = offers[nodes, chosen]
        offers[nodes, chosen] = -np.inf
        np.add.at(market.worth, chosen, best - offers.max(axis=1))
        market.worth += (values - best[:, None]).clip(0).sum(axis=0)
        return chosen

    def refit_readers(self, progress: float) -> None:
        size, taught = int(between(*BATCH_ROWS, progress**2)), self.pool.taught
        start = self.rng.integers(max(1, len(taught) - size))
        rows = slice(start, start + size)
        self.codes, self.labels = np.ascontiguousarray(taught.codes[:, rows]), self.all_labels[rows]
        self.weights = self.all_weights[rows] * np.float32(len(taught) / len(self.labels))
        self.fires = layer_fires(self.market.units, self.codes)
        self.q = between(*Q, progress)
        words = pack_bits(self.fires)
        while self.depth < min(self.full_depth, 1 + int(progress / GROWN_BY * self.full_depth)):
            self.depth += 1
            self._refit_level(self.depth - 1, words)
        self.market.worth[:] = 0
        self._refit_leaves()
        for level in range(self.depth):
            self._refit_level(level, words)
        self._refit_leaves()

    def refit_unit(self, slot: int, rules: UnitRules, lut_cost: float) -> None:
        unit, leaves = self.market.units[slot], []
        for value in (0, 1):
            self.fires[slot] = value
            leaves.append(self._reach(self.fires, self.depth))
        improve_unit(unit, self.codes, self._gains(*leaves), rules, lut_cost, self.rng)
        unit_fires(unit, self.codes, self.fires[slot])

    def net(self) -> Net:
        classes = self.rewards.argmax(axis=1)

        def leaves(node: int, known: dict[int, int]) -> list[tuple[dict[int, int], int]]:
            if node >> self.depth:
                return [(known, int(classes[node]))]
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
        return assemble(self.pool, self.market.units, [expert], Direct())
