"""Chips whose gates have inexact weights, and what each answers."""

import numpy as np

from qednet._support.jit import kernel
from qednet.circuit.gates.figures import gates_of
from qednet.circuit.gates.lower import lower_gates
from qednet.circuit.gates.margins import trip_point
from qednet.circuit.netlist import ONE, ZERO, Bit
from qednet.model import Net
from qednet.model.flatten import chip_graph

_BLOCK_ROWS = 1_024


class Chips:
    """Each weight and trip point of each chip is off by its own Gaussian share of its value."""

    def __init__(self, net: Net, mismatch: float, count: int, rng: np.random.Generator) -> None:
        assert net.gate_limits
        netlist, self._net = lower_gates(chip_graph(net), net.gate_limits), net
        gates = gates_of(netlist)
        # The port `threshold` stays at 0, which is the operating point that the net was trained for.
        bits = [ZERO, ONE, *(Bit("x", place) for place in range(net.input_width))]
        signals = {bit: i for i, bit in enumerate(bits + [Bit(gate.name, 0) for gate in gates])}
        self._sources = np.array([signals.get(bit, 0) for gate in gates for bit in gate.reads], np.int64)
        self._starts = np.cumsum([0, *(len(gate.weights) for gate in gates)])
        self._y = [signals[bit] for bit in netlist.outputs["y"][0]]
        self._n_signals, self.count = len(signals), count

        def drawn(values: list[float]) -> np.ndarray:
            return (values * rng.normal(1, mismatch, (count, len(values)))).astype(np.float32)

        self._weights = drawn([weight for gate in gates for weight in gate.weights])
        self._trips = drawn([trip_point(gate.threshold) for gate in gates])

    def errors(self, values: np.ndarray, y: np.ndarray) -> np.ndarray:
        """How many of the rows each chip classes wrong. `values` are those on the input port."""
        errors, net = np.zeros(self.count, np.int64), self._net
        for start in range(0, len(y), _BLOCK_ROWS):
            block, labels = values[start : start + _BLOCK_ROWS], y[start : start + _BLOCK_ROWS]
            signals = np.zeros((self._n_signals, len(block)), np.uint8)
            signals[1] = 1
            for column, (kind, lsb) in enumerate(zip(net.port_types, net.port_lsbs, strict=True)):
                places = np.arange(kind.width)[:, None]
                signals[2 + lsb : 2 + lsb + kind.width] = block[:, column].astype(np.int64) >> places & 1
            for chip in range(self.count):
                _settle(signals, self._starts, self._sources, self._weights[chip], self._trips[chip])
                classes = (1 << np.arange(len(self._y))) @ signals[self._y]
                errors[chip] += np.count_nonzero(classes != labels)
        return errors


@kernel
def _settle(
    signals: np.ndarray, starts: np.ndarray, sources: np.ndarray, weights: np.ndarray, trips: np.ndarray
) -> None:
    """Fills the last rows of `signals` (signals, rows), one for each gate."""
    sums, first = np.empty(signals.shape[1], np.float32), len(signals) - len(trips)
    for gate in range(len(trips)):
        sums[:] = 0
        for wire in range(starts[gate], starts[gate + 1]):
            source, weight = signals[sources[wire]], weights[wire]
            for row in range(len(sums)):
                sums[row] += weight * np.float32(source[row])
        fires, trip = signals[first + gate], trips[gate]
        for row in range(len(sums)):
            fires[row] = sums[row] > trip
