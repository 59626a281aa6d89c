"""A committee of one-LUT QED experts over one Q-layer, each casting one vote for one class."""

import numpy as np

from qednet.learn.kernels.experts import Experts, count_votes
from qednet.learn.kernels.units import UnitRules, layer_fires
from qednet.learn.kernels.vector import importance_sample, pack_bits, take_columns
from qednet.learn.shapes import soft_vote
from qednet.learn.shapes.assemble import assemble
from qednet.learn.shapes.budget import Budget
from qednet.learn.shapes.distillation import WIDE_ROWS, Examples, Pool, wideness
from qednet.learn.shapes.learner import Learner, between
from qednet.learn.shapes.soft_vote import Batch
from qednet.model import Ballot, Expert, Net, Vote

# Pairs are the values at the start of a run and at its end.
BATCH_ROWS = (20_000, 60_000)
EXPERT_ROWS = (5_000, 24_000)
# Over a wide table both grow, as far as a batch stays within this many bytes.
MAX_BATCH_BYTES = 600_000_000
CAUTION = (0.92, 0.95)
# Until here the objective is near the log likelihood, and from here on nearer the accuracy.
# Over a wide table the accuracy is too easy to overfit, so its part shrinks to nothing.
LIKELIHOOD_UNTIL = 0.6
# Two ways out of local optima, which both fade: experts that start afresh, and noise on the choice of inputs.
RESTART_SHARE, RESTARTS_UNTIL = 0.07, 0.7
HEAT_LUTS, HEAT_UNTIL = 0.02, 0.9
MAX_EXPERT_WEIGHT = 18  # no threshold function of six inputs needs more
_EXPERTS_A_VISIT = 8
_BLOCK_ROWS = 8_192
_IMPORTANCE_EVERY = 4


class Committee(Learner):
    batch: Batch

    def __init__(self, pool: Pool, budget: Budget, q_luts: int, votes: int, rng: np.random.Generator) -> None:
        super().__init__(pool, budget, q_luts, rng)
        # Two classes need only one score. With more, a class without one would be at a loss.
        classes = np.arange(int(pool.n_classes == 2), pool.n_classes).repeat(votes)
        inputs, tables = (
            np.zeros((len(classes), budget.target.expert_inputs), np.int64),
            np.zeros(len(classes), np.uint64),
        )
        self.votes, gate = votes, pool.rules.cell
        self.experts = Experts(
            inputs,
            tables,
            classes,
            np.zeros(len(classes), bool),
            np.zeros_like(inputs),
            min(gate.max_weight, MAX_EXPERT_WEIGHT),
            gate.most_squares,
        )
        # The logit of a class is sharpness * (its votes + its offset).
        self.offsets = -np.bincount(classes) / 2
        self.sharpness = 1.2 / np.sqrt(votes)
        self.passes = 0
        self.wideness = wideness(pool.n_columns, budget.luts)
        batch_bytes = BATCH_ROWS[1] * (len(pool.taught.codes) + len(self.market.units) + len(classes))
        self.more_rows = max(1, min(WIDE_ROWS**self.wideness, MAX_BATCH_BYTES / batch_bytes))

    def readers(self) -> np.ndarray:
        return np.bincount(self.experts.inputs.ravel(), minlength=len(self.market.units))

    def fires_of(self, slots: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """The bits (slots, rows). The slots are in order, and include all that they read."""
        return layer_fires(self.market.units[slots], codes)

    def _forward(self, experts: Experts, fires: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The experts' cells, and the logits (classes, rows) with the largest of each row at 0."""
        cells = np.empty((len(experts.tables), fires.shape[1]), np.uint8)
        halves = np.empty((len(self.offsets), fires.shape[1]), np.int16)
        count_votes(experts, fires, cells, halves)
        logits = halves * np.float32(self.sharpness / 2)
        logits += (self.sharpness * self.offsets).astype(np.float32)[:, None]
        logits -= logits.max(axis=0)
        return cells, np.maximum(logits, soft_vote.LEAST_LOG_MASS, out=logits)

    def _logits(self, examples: Examples) -> np.ndarray:
        used = np.flatnonzero(self.readers())
        experts = self.experts._replace(inputs=np.searchsorted(used, self.experts.inputs))
        blocks = (examples.codes[:, i : i + _BLOCK_ROWS].copy() for i in range(0, len(examples), _BLOCK_ROWS))
        return np.hstack([self._forward(experts, self.fires_of(used, codes))[1] for codes in blocks])

    def _rank_rows(self) -> None:
        """A row matters as far as the committee, made less sure of itself, would get it wrong."""
        odds, targets = np.exp(0.5 * self._logits(self.pool.taught)), self.pool.taught.targets
        self.importance = 1.01 * targets.sum(axis=0) - (targets * odds).sum(axis=0) / odds.sum(axis=0)

    def draw_rows(self, size: int, scale: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The codes, scaled targets and Q bits of a new pass's rows."""
        if self.passes % _IMPORTANCE_EVERY == 0:
            self._rank_rows()
        self.passes += 1
        rows, weights = importance_sample(self.importance, size, self.rng.random())
        codes = take_columns(self.pool.taught.codes, rows)
        targets = take_columns(self.pool.taught.targets, rows)
        targets *= weights * np.float32(scale)
        return codes, targets, self.fires_of(np.arange(len(self.market.units)), codes)

    def _draw_batch(self, size: int, roots: int) -> Batch:
        codes, targets, fires = self.draw_rows(size, 2**roots)
        cells, logits = self._forward(self.experts, fires)
        root, vote = np.exp(logits * np.float32(0.5**roots)), float(np.exp(self.sharpness * 0.5**roots))
        mass, reward = np.empty((2, fires.shape[1]))
        batch = Batch(codes, targets, fires, cells, root, mass, reward, roots, vote)
        soft_vote.total_up(batch)
        return batch

    def _refit_sharpness(self, roots: int, caution: float) -> None:
        """Moves toward `caution` times the best sharpness. Soft votes leave the experts room to improve."""
        start = self.rng.integers(max(1, len(self.pool.taught) - _BLOCK_ROWS))
        examples, q = self.pool.taught[start : start + _BLOCK_ROWS], 0.5**roots
        logits = self._logits(examples)

        def utility(scale: float) -> float:
            reward = (examples.targets * np.exp(logits * (scale * q))).sum(axis=0)
            return float((reward / np.exp(logits * scale).sum(axis=0) ** q).sum(dtype=float))

        low, middle, high = (utility(1.2**step / caution) for step in (-1, 0, 1))
        steps = np.clip((high - low) / max(2 * (2 * middle - low - high), 1e-9), -2, 2)
        sharpest = soft_vote.SHARPEST / np.sqrt(self.votes)
        self.sharpness = float(np.clip(self.sharpness * 1.2 ** (steps / 2), sharpest / 80, sharpest))

    def _refit_offsets(self) -> None:
        """One damped Newton step."""
        batch = self.batch
        shares = batch.root.copy()
        for _ in range(batch.roots):
            shares *= shares
        shares /= batch.mass.astype(np.float32)
        norm = (batch.mass ** -(0.5**batch.roots)).astype(np.float32)
        utility = batch.reward.astype(np.float32) * norm
        expected = shares @ utility
        slope = (batch.targets * batch.root) @ norm - expected
        curvature = (expected - (shares * shares) @ utility).clip(1e-6)
        self.offsets += np.clip(0.5 * slope / (self.sharpness * curvature), -0.25, 0.25)

    def refit_readers(self, progress: float) -> None:
        experts, market, rng = self.experts, self.market, self.rng
        roots = 3 if progress * (1 - self.wideness) < LIKELIHOOD_UNTIL else 1
        if self.passes:
            self._refit_offsets()
            self._refit_sharpness(roots, between(*CAUTION, progress))
            del self.batch  # so that two are never held at once
        restarted = rng.random(len(experts.seated)) < RESTART_SHARE * (1 - progress / RESTARTS_UNTIL)
        experts.seated[restarted], experts.inputs[restarted] = False, 0
        size, rows = (int(self.more_rows * between(*ends, progress**2)) for ends in (BATCH_ROWS, EXPERT_ROWS))
        batch = self.batch = self._draw_batch(size, roots)
        words = pack_bits(batch.fires)
        visits = []
        for target in np.unique(experts.classes):
            members = rng.permutation(np.flatnonzero(experts.classes == target))
            visits += np.array_split(members, -(-len(members) // _EXPERTS_A_VISIT))
        market.worth[:] = 0
        heat = self.heat(progress)
        for visit in rng.permutation(len(visits)):
            chosen = visits[visit]
            soft_vote.refit_experts(
                experts, chosen, batch, words, market.admitted, market.worth, rows, heat, rng
            )
        soft_vote.total_up(batch)

    def heat(self, progress: float) -> float:
        return HEAT_LUTS * self.market.lut_cost * max(0.0, 1 - progress / HEAT_UNTIL)

    def readers_of(self, slot: int) -> np.ndarray:
        return np.unique(np.flatnonzero(self.experts.inputs.ravel() == slot) // self.experts.inputs.shape[1])

    def refit_unit(self, slot: int, rules: UnitRules, lut_cost: float) -> None:
        readers, units = self.readers_of(slot), self.market.units
        soft_vote.refit_unit(self.experts, readers, slot, units, self.batch, rules, lut_cost, self.rng)

    def adviser_tables(self) -> dict[int, Expert]:
        return {}

    def net(self) -> Net:
        experts: list[Expert] = []
        ballots, offsets = [], self.offsets.copy()
        for inputs, table, target in zip(*self.experts[:3], strict=True):
            expert = as_expert(inputs.tolist(), int(table))
            if len(set(expert.outputs)) == 1:
                offsets[target] += expert.outputs[0]
            else:
                ballots.append(Ballot(len(experts), int(target), 1))
                experts.append(expert)
        vote = vote_rule(tuple(ballots), offsets)
        return assemble(self.pool, self.market.units, experts, vote, self.adviser_tables())


def as_expert(inputs: list[int], table: int) -> Expert:
    """Without the inputs that repeat, or that are slot 0, which always fires."""
    slots = sorted(set(inputs) - {0})
    patterns = np.arange(1 << len(slots))
    bits = [patterns >> slots.index(slot) & 1 if slot else np.ones_like(patterns) for slot in inputs]
    cells = np.array(bits).T @ (1 << np.arange(len(inputs)))
    return Expert(tuple(slots), tuple(table >> cell & 1 for cell in cells.tolist()))


def vote_rule(ballots: tuple[Ballot, ...], offsets: np.ndarray) -> Vote:
    """The offsets' whole parts become the bias, and their fractions the order of ties, which is free."""
    # Only differences matter, so count from the origin that leaves the least bias to add in hardware.
    shifted = offsets - offsets[:, None] + 1e-9
    whole = np.floor(shifted)
    bias = (whole - whole.min(axis=1, keepdims=True)).astype(int)
    best = bias.sum(axis=1).argmin()
    order = np.argsort(whole[best] - shifted[best], kind="stable")
    return Vote(ballots, tuple(bias[best].tolist()), tuple(order.tolist()))
