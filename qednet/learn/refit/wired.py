"""A net's bits on a batch of rows, while its tables and units are refitted on fixed wiring."""

from abc import ABC, abstractmethod

import numpy as np
from msgspec.structs import replace

from qednet.learn.refit.units import best_unit, unit_sums
from qednet.model import Net
from qednet.model.wiring import UnitKind, kind_of

Changes = dict[int, np.ndarray]  # the new values of some nodes, on each row


class WiredNet(ABC):
    """Its nodes are numbered as a net's bits are: the units, then the advisers. The experts come last."""

    def __init__(self, net: Net, rng: np.random.Generator) -> None:
        self.wired, self.units, self.rng = net, list(net.q_layer), rng
        self.first_expert = len(self.units) + len(net.advisers)
        self.inputs = {node: table.inputs for node, table in enumerate(net.tables, len(self.units))}
        self.tables = {
            node: np.array(table.outputs, np.uint8)
            for node, table in enumerate(net.advisers, len(self.units))
        }
        self.readers: list[list[tuple[int, int]]] = [[] for _ in range(len(self.units) + len(self.inputs))]
        for reader, inputs in self.inputs.items():
            for place, node in enumerate(inputs):
                self.readers[node].append((reader, place))

    @abstractmethod
    def gains(self, changes: Changes, n_rows: int) -> np.ndarray:
        """How much each row would gain by these changes."""

    @abstractmethod
    def follow(self, changes: Changes, n_rows: int) -> None:
        """Takes note of changes that are about to be made."""

    def evaluate(self, codes: np.ndarray) -> None:
        """Turns to these codes (fields, rows), and finds each node's values and each table's cells."""
        self.codes, self.cells = codes, dict[int, np.ndarray]()
        self.values = [(unit_sums(unit, codes) >= unit.threshold).view(np.uint8) for unit in self.units]
        for node, inputs in self.inputs.items():
            self.cells[node] = np.zeros(codes.shape[1], np.uint8)
            for read in reversed(inputs):
                self.cells[node] += self.cells[node] + self.values[read]
            self.values.append(self.tables[node].take(self.cells[node]))

    def refit_bits(self, nodes: range) -> None:
        """Each of these units and one-bit tables in turn learns from what its flip would gain."""
        for node in self.rng.permutation(nodes).tolist():
            if node in self.tables:
                totals = np.bincount(self.cells[node], self._gains_of_firing(node), len(self.tables[node]))
                self.load(node, np.where(totals == 0, self.tables[node], totals > 0).astype(np.uint8))
            elif kind_of(self.wired, unit := self.units[node]) is not UnitKind.WIRE:
                unit = best_unit(self.wired, unit, self.codes, self._gains_of_firing(node), self.rng)
                self.units[node] = unit
                self._change(node, (unit_sums(unit, self.codes) >= unit.threshold).view(np.uint8))

    def load(self, node: int, outputs: np.ndarray) -> None:
        self.tables[node] = outputs
        self._change(node, outputs.take(self.cells[node]))

    def net(self, decision: object) -> Net:
        net, outputs = self.wired, (tuple(map(int, self.tables[node])) for node in self.inputs)
        tables = tuple(replace(table, outputs=own) for table, own in zip(net.tables, outputs, strict=True))
        advisers, experts = tables[: len(net.advisers)], tables[len(net.advisers) :]
        return replace(net, q_layer=tuple(self.units), advisers=advisers, experts=experts, decision=decision)

    def _spread(self, node: int, values: np.ndarray) -> tuple[Changes, Changes]:
        """All the values and cells that would change, if the node had these values."""
        changes, cells = {node: values}, Changes()
        while True:
            for reader, place in self.readers[node]:
                flips = (changes[node] ^ self.values[node]) * np.uint8(1 << place)
                cells[reader] = cells.get(reader, self.cells[reader]) ^ flips
            if not (waiting := cells.keys() - changes.keys()):
                return changes, cells
            node = min(waiting)
            changes[node] = self.tables[node].take(cells[node])

    def _gains_of_firing(self, node: int) -> np.ndarray:
        fires = self.values[node]
        return self.gains(self._spread(node, fires ^ 1)[0], len(fires)) * (1 - 2 * fires.view(np.int8))

    def _change(self, node: int, values: np.ndarray) -> None:
        if not np.array_equal(values, self.values[node]):
            changes, cells = self._spread(node, values)
            self.follow(changes, len(values))
            self.cells |= cells
            for changed, new in changes.items():
                self.values[changed] = new
