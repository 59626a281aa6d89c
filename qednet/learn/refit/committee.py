"""Refits a committee on its fixed wiring. As in the search, each bit learns from what its flip would gain."""

import numpy as np
from msgspec.structs import replace

from qednet._support.progress import Progress
from qednet.learn.kernels.experts import Shifts
from qednet.learn.kernels.vector import importance_sample
from qednet.learn.losses.base import Loss
from qednet.learn.refit.units import best_unit, unit_sums
from qednet.model import Net, Vote

BATCH_ROWS = (20_000, 60_000)  # at the start of a run, and at its end
_IMPORTANCE_EVERY = 4


class WiredCommittee:
    """Its bits are numbered as a net's are: the units, then the advisers. The experts come after those."""

    def __init__(self, net: Net, loss: Loss, rng: np.random.Generator) -> None:
        assert isinstance(net.decision, Vote) and net.reloadable
        self.wired, self.vote, self.room, self.rng = net, net.decision, net.reloadable, rng
        self.units, self.bias = list(net.q_layer), np.array(self.vote.bias)
        self.tables = {
            bit: np.array(table.outputs, np.uint8) for bit, table in enumerate(net.tables, len(self.units))
        }
        self.inputs = {bit: table.inputs for bit, table in zip(self.tables, net.tables, strict=True)}
        self.readers: list[list[tuple[int, int]]] = [[] for _ in range(len(self.units) + len(self.tables))]
        for reader, inputs in self.inputs.items():
            for place, bit in enumerate(inputs):
                self.readers[bit].append((reader, place))
        first = len(self.units) + len(net.advisers)
        self.votes_for = {first + ballot.expert: ballot.target for ballot in self.vote.ballots}
        votes = np.bincount(list(self.votes_for.values()), minlength=1).max()
        self.criterion = loss.vote_criterion(max(1, int(votes)), 0.0)
        self.criterion.hold(self.vote.tie_order)

    def run(self, codes: np.ndarray, targets: np.ndarray, passes: int, progress: Progress) -> Net:
        """`codes` is (fields, rows), and `targets` (classes, rows)."""
        for step, done in enumerate(np.linspace(0, 1, passes)):
            progress("Refitting", done)
            if step % _IMPORTANCE_EVERY == 0:
                importance = self.criterion.importance(self._evaluate(codes), targets)
            size = int(BATCH_ROWS[0] * (BATCH_ROWS[1] / BATCH_ROWS[0]) ** done**2)
            rows, weights = importance_sample(importance, size, self.rng.random())
            batch = codes.take(rows, axis=1)
            scores = self._evaluate(batch)
            self.criterion = self.criterion.on_batch(scores, targets.take(rows, axis=1) * weights, done)
            self._refit_biases(len(rows))
            for bit in self.rng.permutation(list(self.tables)).tolist():
                totals = np.bincount(self.cells[bit], self._gains_of_firing(bit), len(self.tables[bit]))
                self.tables[bit] = np.where(totals == 0, self.tables[bit], totals > 0).astype(np.uint8)
                self._change(bit, self.tables[bit].take(self.cells[bit]))
            for bit in self.rng.permutation(len(self.units)).tolist():
                unit = best_unit(self.wired, self.units[bit], batch, self._gains_of_firing(bit), self.rng)
                self.units[bit] = unit
                self._change(bit, (unit_sums(unit, batch) >= unit.threshold).view(np.uint8))
        return self._net()

    def _evaluate(self, codes: np.ndarray) -> np.ndarray:
        """Finds every bit and each table's cells on these rows, and returns the scores (classes, rows)."""
        self.bits = [(unit_sums(unit, codes) >= unit.threshold).view(np.uint8) for unit in self.units]
        self.cells = {}
        for bit, inputs in self.inputs.items():
            self.cells[bit] = np.zeros(codes.shape[1], np.uint8)
            for read in reversed(inputs):
                self.cells[bit] += self.cells[bit] + self.bits[read]
            self.bits.append(self.tables[bit].take(self.cells[bit]))
        lead = (self.bias - min(self.room.lowest_bias)).astype(np.int16)
        scores = np.repeat(lead[:, None], codes.shape[1], axis=1)
        for bit, target in self.votes_for.items():
            scores[target] += self.bits[bit]
        return scores

    def _spread(self, bit: int, values: np.ndarray) -> tuple[dict[int, np.ndarray], dict[int, np.ndarray]]:
        """All the bits and cells that these values would change, with their new values."""
        bits, cells = {bit: values}, dict[int, np.ndarray]()
        while waiting := [next_bit for next_bit in cells if next_bit not in bits] or [bit] * (not cells):
            changed = min(waiting)
            if changed != bit:
                bits[changed] = self.tables[changed].take(cells[changed])
            flips = bits[changed] ^ self.bits[changed] if self.readers[changed] else values
            for reader, place in self.readers[changed]:
                cells[reader] = cells.get(reader, self.cells[reader]) ^ flips * np.uint8(1 << place)
            if not cells:
                break
        return bits, cells

    def _shifts(self, bits: dict[int, np.ndarray], n_rows: int) -> Shifts:
        experts = [bit for bit in bits if bit in self.votes_for]
        classes, places = np.unique([self.votes_for[bit] for bit in experts], return_inverse=True)
        votes = np.zeros((len(classes), n_rows), np.int16)
        for bit, place in zip(experts, places, strict=True):
            votes[place] += (bits[bit] - self.bits[bit]).view(np.int8)
        return Shifts(classes.astype(np.int64), votes)

    def _gains_of_firing(self, bit: int) -> np.ndarray:
        fires = self.bits[bit]
        shifts = self._shifts(self._spread(bit, fires ^ 1)[0], len(fires))
        return self.criterion.gains(shifts) * (1 - 2 * fires.view(np.int8))

    def _change(self, bit: int, values: np.ndarray) -> None:
        if not np.array_equal(values, self.bits[bit]):
            bits, cells = self._spread(bit, values)
            self.criterion.shift(self._shifts(bits, len(values)))
            self.cells |= cells
            for changed, new in bits.items():
                self.bits[changed] = new

    def _refit_biases(self, n_rows: int) -> None:
        for target, (lowest, bits) in enumerate(zip(self.room.lowest_bias, self.room.bias_bits, strict=True)):
            for step in (1, -1):
                shifts = Shifts(np.array([target]), np.full((1, n_rows), step, np.int16))
                while (
                    0 <= self.bias[target] + step - lowest < 1 << bits
                    and self.criterion.gains(shifts).sum() > 0
                ):
                    self.criterion.shift(shifts)
                    self.bias[target] += step

    def _net(self) -> Net:
        net, outputs = self.wired, (tuple(table.tolist()) for table in self.tables.values())
        tables = tuple(replace(table, outputs=own) for table, own in zip(net.tables, outputs, strict=True))
        return replace(
            net,
            q_layer=tuple(self.units),
            advisers=tables[: len(net.advisers)],
            experts=tables[len(net.advisers) :],
            decision=replace(self.vote, bias=tuple(self.bias.tolist())),
        )
