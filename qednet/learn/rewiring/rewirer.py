"""Sweeps over a committee's tables. Each swaps an input for any signal, and the weakest moves elsewhere."""

from dataclasses import replace

import numpy as np

from qednet.learn.kernels.bit_slices import BLOCK
from qednet.learn.kernels.experts import refit_experts
from qednet.learn.kernels.vector import LANES
from qednet.learn.rewiring.flips import STEPS, Stakes, flip_gains
from qednet.learn.rewiring.network import Network
from qednet.learn.shapes.budget import Budget
from qednet.learn.shapes.candidates import Schedule
from qednet.learn.shapes.distillation import DistillationSet
from qednet.learn.shapes.learner import between
from qednet.model import Net

MOST_LEVELS = 4  # of units and tables, from a code to a vote
MOST_ROWS, MOST_CODES = 600_000, 100_000_000
# Pairs are the values at the start of a run and at its end.
TABLE_ROWS = (5_000, 28_000)  # on which a table's output matters
MOST_READ = 16  # times as many rows are read to find them
# The lead, in roots of a class's votes, at which the odds of the winner are e to 1.
SOFTNESS = (0.4, 0.13)
LEAST_DOUBT, MOST_DOUBTED = 0.02, 7
LEAST_GAIN = 0.01  # of a row's weight
INERTIA = 0.01
# Tables that are refitted on one reading of the rows. Each misses the changes to the others.
TOGETHER = 10
MOVED_SHARE, MOVED_UNTIL = 0.01, 0.85
ROUNDS = (0, 0.1, 0.35, 0.65, 0.85, 1)  # between which the area is counted exactly
_SHORT_ROUNDS, _SHORT_RUN = (0, 0.2, 0.75, 1), 25  # sweeps
_LAST_ATTEMPTS = 6
_FIRST_INPUT = 0xAAAA_AAAA_AAAA_AAAA  # the table that copies it


def can_rewire(data: DistillationSet) -> bool:
    """A table must be one cell whatever it holds, and the unit for a code's bit has a weight of 2."""
    is_free = not data.rules.cell.max_weight and data.rules.max_weight > 1
    return is_free and not data.needs_vote and data.codes.shape[1] >= BLOCK


def rewired(
    net: Net,
    data: DistillationSet,
    budget: Budget,
    schedule: Schedule,
    rng: np.random.Generator,
) -> Net | None:
    """A committee within the budget, from one whose experts each cast one vote; None if none is found."""
    if not net.experts:
        return None
    sweeps, after_sweep = schedule
    rows = min(MOST_ROWS, MOST_CODES // len(data.codes))
    data = replace(data, codes=data.codes[:, :rows], targets=data.targets[:, :rows])
    ends = np.unique(
        np.rint(np.multiply(ROUNDS if sweeps > _SHORT_RUN else _SHORT_ROUNDS, sweeps)).astype(int)
    )
    for steps in np.split(np.linspace(0, 1, sweeps), ends[1:-1]):
        rewirer = Rewirer(net, data, budget, rng)
        for progress in steps:
            rewirer.sweep(progress)
            after_sweep()
        net = rewirer.network.net()
    for attempt in range(_LAST_ATTEMPTS):
        if (room := budget.luts - budget.luts_of(net)) >= 0:
            return net
        rewirer.allowed = rewirer.count() + room - attempt // 2
        rewirer.sweep(1.0)
        net = rewirer.network.net()
    return None


def _stakes(targets: np.ndarray, ranked: np.ndarray) -> Stakes:
    steps = (targets.sum(axis=0) / STEPS).clip(np.finfo(np.float32).tiny)
    whole = np.array([np.rint(targets[label] / steps).astype(np.uint8) for label in ranked])
    in_blocks = whole.T.copy().reshape(-1, BLOCK, len(ranked))
    return Stakes(in_blocks, steps.reshape(-1, BLOCK), LEAST_GAIN * STEPS)


class Rewirer:
    def __init__(self, net: Net, data: DistillationSet, budget: Budget, rng: np.random.Generator) -> None:
        room = budget.luts - budget.luts_of(net)  # for more tables; it may be negative
        self.network, self.rng = Network(net, data, rng, room), rng
        self.stakes = _stakes(data.targets[:, : len(self.network.sources) * BLOCK], self.network.head.ranked)
        self.is_live = self.network.readers() > 0
        self.allowed = self.count() + room
        self.worth = np.zeros(self.network.first_expert)
        self.is_leaving = np.zeros(len(self.is_live), bool)
        is_hurried = budget.latency_ns is not None or budget.pipeline
        self.most_levels = self.network.levels(self.is_live).max() if is_hurried else MOST_LEVELS
        self.votes = np.diff(self.network.head.ends).max()

    def count(self) -> int:
        return int(np.count_nonzero(self.is_live & self.network.is_table))

    def sweep(self, progress: float) -> None:
        self.rows = int(between(*TABLE_ROWS, progress**2))
        leads = (np.arange(MOST_DOUBTED) + 0.5) / (between(*SOFTNESS, progress) * self.votes**0.5)
        doubts = 1 / (1 + np.exp(leads))
        self.doubts = np.append(doubts[doubts >= LEAST_DOUBT], 0).astype(np.float32)
        self.worth[:] = 0
        self._refit(self.rng.permutation(self.network.order(self.is_live)))
        moved = int(MOVED_SHARE * self.allowed + self.rng.random()) * (progress < MOVED_UNTIL)
        self._remove(self.count() - self.allowed + moved)
        self._insert(self.allowed - self.count())

    def _refit(self, slots: np.ndarray, afresh: bool = False) -> None:
        network, rng = self.network, self.rng
        words = np.empty((TOGETHER, network.first_expert // LANES, self.rows), np.uint64)
        gains = np.empty((TOGETHER, 1, self.rows), np.float32)
        for start in range(0, len(slots), TOGETHER):
            chosen = slots[start : start + TOGETHER]
            if not len(chosen := chosen[self.is_live[chosen]]):
                continue
            blocks = rng.permutation(len(network.sources))[: -(-MOST_READ * self.rows // BLOCK)]
            net = network.tables, network.order(self.is_live), network.head, self.doubts
            flip_gains(*net, network.sources, self.stakes, chosen, blocks, words, gains.reshape(TOGETHER, -1))
            for turn, slot in enumerate(chosen):
                if self.is_live[slot]:
                    readable, worth = self._readable(slot), np.zeros_like(self.worth)
                    refit_experts(
                        network.tables, chosen[turn : turn + 1], np.array([afresh]), gains[turn], words[turn],
                        self.rows, readable, worth, 0.0, INERTIA, rng,
                    )  # fmt: skip
                    self.worth += worth * readable
                    self.is_live = network.readers() > 0

    def _readable(self, slot: int) -> np.ndarray:
        """The slots that this table may read with no loop, and within the limit on levels."""
        network = self.network
        distances, levels = network.distances(slot, self.is_live), network.levels(self.is_live)
        readable = (distances < 0) & (levels + distances.max() < self.most_levels)
        return (readable & (self.is_live | ~network.is_table) & ~self.is_leaving)[: network.first_expert]

    def _remove(self, count: int) -> None:
        """The readers of the advisers that are worth least read something else."""
        network = self.network
        advisers = np.flatnonzero((self.is_live & network.is_table)[: network.first_expert])
        self.is_leaving[advisers[np.argsort(self.worth[advisers], kind="stable")][: max(0, count)]] = True
        reads_one = self.is_leaving[network.tables.inputs].any(axis=1) & self.is_live & ~self.is_leaving
        self._refit(np.flatnonzero(reads_one))
        self.is_leaving[:] = False

    def _insert(self, count: int) -> None:
        """Each new adviser starts as a plain wire into some table, which changes nothing."""
        network, inputs = self.network, self.network.tables.inputs
        vacant = np.flatnonzero((network.is_table & ~self.is_live)[: network.first_expert])[: max(0, count)]
        for slot in vacant:
            levels = network.levels(self.is_live)
            for reader in self.rng.permutation(network.order(self.is_live)):
                above = network.distances(reader, self.is_live).max() + 2
                if len(places := np.flatnonzero(levels[inputs[reader]] + above <= self.most_levels)):
                    place = self.rng.choice(places)
                    inputs[slot], network.tables.tables[slot] = 0, _FIRST_INPUT >> 64 - (1 << inputs.shape[1])
                    inputs[slot, 0], inputs[reader, place], self.is_live[slot] = (
                        inputs[reader, place],
                        slot,
                        True,
                    )
                    break
        self._refit(vacant, afresh=True)
