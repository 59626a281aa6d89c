"""Improves a sum one part at a time, for the least squared error plus a price for each LUT."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from qednet.learn.kernels.sums import cell_means, cell_sums, round_table, swap_gains
from qednet.learn.numbers.candidates import Candidates
from qednet.learn.numbers.examples import Examples
from qednet.learn.numbers.parts import ALWAYS, Adviser, Bit, Table
from qednet.learn.numbers.terms import LEAST_SHIFT, LinearPart, Shifted, values_of
from qednet.targets.fpga import Fpga

Node = Bit | Adviser

_CANDIDATES, _NEW_CANDIDATES = 192, 72
_ADVISER_STEPS = 3


class _Rounded(NamedTuple):
    loss: float  # the squared error less a constant, with the price of its bits
    width: int
    shift: int
    offset: float
    means: np.ndarray


class Descent:
    """`price` is the squared error that a LUT must save. `room` is how many more LUTs may be spent.

    With a `softness` of 1, the other parts do not see how a table was rounded, and do not chase that noise.
    """

    def __init__(
        self, candidates: Candidates, linear: LinearPart, target: Fpga, rng: np.random.Generator
    ) -> None:
        self.tables: list[Table] = []
        self.terms: list[Shifted] = []
        self.price, self.room, self.softness, self.bias = 1.0, np.inf, 0.0, 0.0
        self._candidates, self._linear, self._rng = candidates, linear, rng
        absorbed = target.chain.addend_inputs
        self._table_inputs, self._adviser_inputs = absorbed or target.lut_inputs, target.lut_inputs
        self._term_luts = target.counter_luts + 0.2  # a bit
        self._table_luts = 1 if absorbed else 1 + self._term_luts
        self._has_terms = not target.is_reloadable  # no load could change their weights
        if target.is_reloadable:
            self._table_inputs = self._adviser_inputs = target.table_inputs
            self._table_luts = target.cells_a_price + self._term_luts
        self._readers: Counter[Node] = Counter()
        self._slots: dict[Node, int] = {}

    @property
    def advisers(self) -> list[Adviser]:
        return [node for node in +self._readers if isinstance(node, Adviser)]

    @property
    def luts(self) -> float:
        """An estimate, which leaves out the saturation and the joining of rows of tables."""
        tables = self._table_luts * sum(table.width for table in self.tables)
        nodes = sum(1 if isinstance(n, Adviser) else self._candidates.price(n) for n in +self._readers)
        return tables + nodes + self._term_luts * self._linear.bits_in(self.terms)

    @property
    def error(self) -> float:
        return float(self._batch.weights @ self._residual**2)

    def load(self, batch: Examples) -> None:
        """Turns to these rows."""
        self._batch, self._planes = batch, dict[Node, np.ndarray]()
        self._cells = {table: self._cells_of(table.inputs) for table in self.tables}
        self._residual = batch.y - values_of(self.terms, batch.codes)
        for table, cells in self._cells.items():
            self._residual -= table.values.take(cells)
        self.bias = 0.0
        self._centre()

    def offer(self, is_deep: bool) -> None:
        """Draws the candidates for inputs. A shallow net has no cuts and no advisers."""
        rng, in_use = self._rng, list(+self._readers)
        bits = [node for node in in_use if isinstance(node, Bit)]
        drawn = dict.fromkeys(self._candidates.draw(_NEW_CANDIDATES, bits, is_deep, rng))
        nodes = [*drawn, *(node for node in in_use if node not in drawn)]
        nodes = [nodes[i] for i in rng.permutation(len(nodes))[: _CANDIDATES - 1] if nodes[i] != ALWAYS]
        self._offered = [ALWAYS, *sorted(nodes, key=lambda node: isinstance(node, Adviser))]
        self._slots = {node: slot for slot, node in enumerate(self._offered)}
        self._bits = np.ascontiguousarray(np.array([self._plane(node) for node in self._offered]).T)
        self._n_plain = sum(isinstance(node, Bit) for node in self._offered)
        self._plain_bits = np.ascontiguousarray(self._bits[:, : self._n_plain])
        self._prices = np.array([self._price_of(node) for node in self._offered])

    # The linear part

    def refit_terms(self) -> None:
        if not self._has_terms:
            return
        (codes, _, weights), price = self._batch, self.price * self._term_luts
        left = self._residual + values_of(self.terms, codes)
        terms = self._linear.fit(codes, weights, left, price)
        residual, added = (
            left - values_of(terms, codes),
            self._linear.bits_in(terms) - self._linear.bits_in(self.terms),
        )
        error = weights @ (residual - weights @ residual) ** 2
        if error + price * added < self.error and self._spend(self._term_luts * added):
            self.terms, self._residual = terms, residual
            self._centre()

    # Tables

    def refit_values(self) -> None:
        for table in list(self.tables):
            self._settle(table, table.inputs, self._cells[table])

    def shed(self) -> None:
        """Refits parts until there is room, so that no more is given up than must be."""
        for table in list(self.tables):
            if self.room < 0:
                self._settle(table, table.inputs, self._cells[table])
        if self.room < 0:
            self.refit_terms()

    def rewire(self, table: Table) -> None:
        """Makes the best change of one input, if that pays."""
        inputs = self._best_swap(table)
        cells = self._cells_of(inputs)
        old, new = self._rounded(table, self._cells[table]), self._rounded(table, cells)
        added = self._added_luts(table.inputs, inputs)
        if new.loss + self.price * added < old.loss and self._spend(added):
            self._settle(table, inputs, cells, new)
        else:
            self._settle(table, table.inputs, self._cells[table], old)

    def add_table(self) -> bool:
        """Grows one from a random input, and returns whether it paid."""
        size, first = 1 << self._table_inputs, self._offered[self._rng.integers(len(self._offered))]
        table = Table([first, *[ALWAYS] * (self._table_inputs - 1)], np.zeros(size), np.zeros(size))
        for _ in table.inputs:
            self._cells[table] = self._cells_of(table.inputs)
            table.inputs = self._best_swap(table)
        self._cells[table] = self._cells_of(table.inputs)
        rounded, added = self._rounded(table, self._cells[table]), self._added_luts([], table.inputs)
        # Rounding error can show a gain for a table of no bits, which would then be added without end.
        pays = rounded.width and rounded.loss + self.price * added < 0
        if not pays or added + self._table_luts * rounded.width > self.room:
            del self._cells[table]
            return False
        self.tables.append(table)
        self._spend(added)
        self._reread([], table.inputs)
        self._settle(table, table.inputs, self._cells[table], rounded)
        return True

    def remove(self, table: Table) -> None:
        self._residual += table.values.take(self._cells.pop(table))
        self.tables.remove(table)
        self.room += self._table_luts * table.width - self._added_luts(table.inputs, [])
        self._reread(table.inputs, [])
        self._centre()

    def _best_swap(self, table: Table) -> list[Node]:
        weights = self._batch.weights
        values = np.array([weights * self._residual, weights], np.float32)
        sums = cell_sums(self._cells[table], len(table.values), values, self._bits).astype(np.float64)
        totals = sums[:, 0] + table.values[:, None] * sums[:, 1]
        return self._swapped(table.inputs, swap_gains(totals, sums[:, 1].copy(), False))

    def _rounded(self, table: Table, cells: np.ndarray) -> _Rounded:
        """The best values for the table, if its rows fell in these cells."""
        weights, size = self._batch.weights, len(table.values)
        left = self._residual + table.values.take(self._cells[table])
        totals, shares = np.bincount(cells, weights * left, size), np.bincount(cells, weights, size)
        means, price = cell_means(totals, shares), self.price * self._table_luts
        widest = table.width + int(np.clip(self.room / self._table_luts, 0, 32))
        error, width, shift, offset = round_table(means, shares, price, LEAST_SHIFT, widest)
        explained = totals @ means - totals.sum() ** 2
        return _Rounded(error - explained + price * width, width, shift, offset, means)

    def _settle(
        self, table: Table, inputs: list[Node], cells: np.ndarray, rounded: _Rounded | None = None
    ) -> None:
        """Gives the table these inputs and its best values, or removes it if it no longer pays."""
        loss, width, shift, offset, means = rounded or self._rounded(table, cells)
        self._reread(table.inputs, inputs)
        table.inputs = inputs
        if not width or loss >= self.price * self._added_luts(inputs, []):
            return self.remove(table)
        self._residual += table.values.take(self._cells[table])
        self.room -= self._table_luts * (width - table.width)
        exact = np.ldexp(means - offset, -shift).clip(0, (1 << width) - 1)
        table.outputs, table.width, table.shift, table.offset = np.rint(exact), width, shift, offset
        table.values = offset + np.ldexp(table.outputs + self.softness * (exact - table.outputs), shift)
        self._cells[table] = cells
        self._residual -= table.values.take(cells)

    # Advisers

    def rewire_adviser(self, adviser: Adviser) -> None:
        if not (readers := [(t, t.inputs.index(adviser)) for t in self.tables if adviser in t.inputs]):
            return
        gains = self._gains_of_one(readers, self._plane(adviser))
        inputs = self._best_adviser_swap(adviser.inputs, gains)
        old, new = self._advice(adviser.inputs, gains), self._advice(inputs, gains)
        added = self._added_luts(adviser.inputs, inputs)
        if new[0] - self.price * added > old[0] and self._spend(added):
            self._reread(adviser.inputs, inputs)
            adviser.inputs, old = inputs, new
        _, adviser.outputs, self._planes[adviser] = old
        if adviser in self._slots:
            self._bits[:, self._slots[adviser]] = self._planes[adviser]
        for table, _ in readers:
            self._move(table, self._cells_of(table.inputs))

    def add_adviser(self, table: Table, discount: float) -> bool:
        """Grows one from a random input of the table, and returns whether it paid this share of its price."""
        place = int(self._rng.integers(len(table.inputs)))
        if (own := table.inputs[place]) == ALWAYS:
            return False
        gains = self._gains_of_one([(table, place)], self._plane(own))
        inputs = own.inputs if isinstance(own, Adviser) else [own, *[ALWAYS] * (self._adviser_inputs - 1)]
        for _ in range(_ADVISER_STEPS):
            inputs = self._best_adviser_swap(inputs, gains)
        gain, outputs, plane = self._advice(inputs, gains)
        adviser = Adviser(inputs, outputs)
        added = self._added_luts([own], [adviser])
        if gain - gains @ self._plane(own) <= max(0, discount * self.price * added) or not self._spend(added):
            return False
        self._reread([own], [adviser])
        table.inputs, self._planes[adviser] = (
            [adviser if node == own else node for node in table.inputs],
            plane,
        )
        self._move(table, self._cells_of(table.inputs))
        return True

    def _gains_of_one(self, readers: list[tuple[Table, int]], plane: np.ndarray) -> np.ndarray:
        """For each row, how much less its error is if the bit that these tables read is 1, and not 0."""
        rise = np.zeros(len(plane))
        for table, place in readers:
            cells = np.arange(len(table.values))
            rise += (table.values[cells | 1 << place] - table.values[cells & ~(1 << place)]).take(
                self._cells[table]
            )
        return self._batch.weights * rise * (2 * (self._residual + rise * plane) - rise)

    def _best_adviser_swap(self, inputs: list[Bit], gains: np.ndarray) -> list[Bit]:
        values = gains[None].astype(np.float32)
        totals = cell_sums(self._cells_of(inputs), 1 << len(inputs), values, self._plain_bits)[:, 0].astype(
            float
        )
        return [n for n in self._swapped(inputs, swap_gains(totals, totals, True)) if isinstance(n, Bit)]

    def _advice(self, inputs: list[Bit], gains: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """The gain of the best adviser on these inputs, its outputs, and its bit on each row."""
        cells, size = self._cells_of(inputs), 1 << len(inputs)
        totals = np.bincount(cells, gains, size)
        outputs = (cell_means(np.sign(totals), np.abs(np.sign(totals))) > 0).astype(np.uint8)
        return float(totals @ outputs), outputs, outputs.take(cells)

    def _move(self, table: Table, cells: np.ndarray) -> None:
        self._residual += table.values.take(self._cells[table]) - table.values.take(cells)
        self._cells[table] = cells

    # Inputs and their prices

    def _swapped(self, inputs: Sequence[Node], gains: np.ndarray) -> list[Node]:
        """The inputs, after the best of the swaps whose gains (inputs, candidates) these are."""
        refunds = np.array([self._price_of(node, 1) for node in inputs])
        gains = gains - self.price * (self._prices[: gains.shape[1]] - refunds[:, None])
        gains[
            :, [slot for node in inputs if 0 < (slot := self._slots.get(node, 0)) < gains.shape[1]]
        ] = -np.inf
        gains[[node == ALWAYS for node in inputs], 0] = -np.inf
        place, slot = np.unravel_index(gains.argmax(), gains.shape)
        return (
            [*inputs[:place], self._offered[slot], *inputs[place + 1 :]]
            if gains.max() > -np.inf
            else [*inputs]
        )

    def _price_of(self, node: Node, readers: int = 0) -> float:
        """What hangs on the node, if it has just that many readers; else others pay for it."""
        if self._readers[node] != readers:
            return 0.0
        if isinstance(node, Bit):
            return self._candidates.price(node)
        return 1 + sum(self._price_of(bit, readers) for bit in node.inputs)

    def _added_luts(self, old: Sequence[Node], new: Sequence[Node]) -> float:
        gone, come = (node for node in old if node not in new), (node for node in new if node not in old)
        return sum(map(self._price_of, come)) - sum(self._price_of(node, 1) for node in gone)

    def _spend(self, luts: float) -> bool:
        if fits := luts <= max(0, self.room):
            self.room -= luts
        return fits

    def _reread(self, old: Iterable[Node], new: Iterable[Node]) -> None:
        for nodes, step in ((new, 1), (old, -1)):
            for node in nodes:
                self._readers[node] += step
                if self._readers[node] == (step > 0):
                    if isinstance(node, Adviser):
                        self._reread(*(([], node.inputs) if step > 0 else (node.inputs, [])))
                    if node in self._slots:
                        self._prices[self._slots[node]] = self._price_of(node)

    def _plane(self, node: Node) -> np.ndarray:
        if node not in self._planes:
            self._planes[node] = (
                node.of(self._batch.codes)
                if isinstance(node, Bit)
                else node.outputs.take(self._cells_of(node.inputs))
            )
        return self._planes[node]

    def _cells_of(self, inputs: Sequence[Node]) -> np.ndarray:
        cells = np.zeros(len(self._batch.y), np.uint8)
        for node in reversed(inputs):
            cells += cells
            cells += self._plane(node)
        return cells

    def _centre(self) -> None:
        mean = float(self._batch.weights @ self._residual)
        self.bias, self._residual = self.bias + mean, self._residual - mean
