"""Covers a truth table by few gates."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import product

import numpy as np

from qednet.circuit.gates.margins import most_squares
from qednet.circuit.gates.network import Literal, Network
from qednet.circuit.gates.sums import at_least
from qednet.circuit.gates.weights import cofactors, least_weights, patterns
from qednet.model import GateLimits

# A table of this many inputs is one machine word, and so can be matched against all light gates at once.
_LISTED_INPUTS = 6
_LISTED_WEIGHT = 2


class Cover:
    """Remembers the functions that it has made, since the parts of a large table repeat."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._made: dict[tuple[tuple[Literal, ...], bytes], Literal] = {}

    def of(self, inputs: list[Literal], truth: np.ndarray) -> Literal:
        """truth[cell], where bit i of the cell is inputs[i]."""
        for place in reversed(range(len(inputs))):
            halves = cofactors(truth, place)
            if inputs[place] < 2 or np.array_equal(*halves):
                inputs, truth = inputs[:place] + inputs[place + 1 :], halves[inputs[place] & 1]
        if not inputs:
            return int(truth[0])
        is_negated = bool(truth[0])
        key = tuple(inputs), (truth ^ is_negated).tobytes()
        if key not in self._made:
            self._made[key] = self._new(inputs, truth) ^ is_negated
        return self._made[key] ^ is_negated

    def _new(self, inputs: list[Literal], truth: np.ndarray) -> Literal:
        network, limits = self._network, self._network.limits
        if len(inputs) <= limits.fan_in and (gate := least_weights(truth, limits.max_weight)):
            return self._gate(inputs, *gate)
        if len(inputs) <= _LISTED_INPUTS and (listed := self._decision_list(inputs, truth)) is not None:
            return listed
        place = max(range(len(inputs)), key=lambda place: np.not_equal(*cofactors(truth, place)).sum())
        others = inputs[:place] + inputs[place + 1 :]
        return network.choice(inputs[place], *(self.of(others, half) for half in cofactors(truth, place)))

    def _gate(self, inputs: list[Literal], weights: Sequence[int], threshold: int) -> Literal:
        return at_least(self._network, list(zip(inputs, weights, strict=True)), threshold)

    def _decision_list(self, inputs: list[Literal], truth: np.ndarray) -> Literal | None:
        """Each gate in turn settles as many of the open cells as it can, all to one value."""
        masks, weights, thresholds = _light_gates(len(inputs), self._network.limits)
        open_cells, steps = [_mask(~truth), _mask(truth)], []
        while all(open_cells):
            zeros, ones = (np.bitwise_count(masks & cells) for cells in open_cells)
            shares = np.maximum((zeros == 0) * ones / ones.max(), (ones == 0) * zeros / zeros.max())
            if not shares[best := shares.argmax()]:
                return None
            steps.append((best, bool(ones[best])))
            open_cells = [cells & ~masks[best] for cells in open_cells]
        cases = [(self._gate(inputs, weights[i].tolist(), int(thresholds[i])), value) for i, value in steps]
        return self._network.first_of(cases, int(not steps[-1][1]))


def _mask(truth: np.ndarray) -> np.ndarray:
    """The last axis as the bits of a word."""
    return truth @ (np.uint64(1) << np.arange(truth.shape[-1], dtype=np.uint64))


@lru_cache(maxsize=2 * _LISTED_INPUTS)
def _light_gates(n_inputs: int, limits: GateLimits) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The truth table, weights and threshold of every gate of small weights, the lightest first."""
    most = min(_LISTED_WEIGHT, limits.max_weight)
    weights = np.array(list(product(range(-most, most + 1), repeat=n_inputs)))
    fits = np.count_nonzero(weights, axis=1) <= limits.fan_in
    fits &= (weights**2).sum(axis=1) <= most_squares(limits)
    weights = weights[fits][np.argsort(abs(weights[fits]).sum(axis=1), kind="stable")]
    sums = (weights @ patterns(n_inputs).T).astype(np.int8)
    thresholds = sums.min(axis=1, keepdims=True) + np.arange(most * n_inputs + 1)
    masks = np.column_stack([_mask(sums >= level[:, None]) for level in thresholds.T]).ravel()
    kept = np.sort(np.unique(masks, return_index=True)[1])
    return masks[kept], weights[kept // thresholds.shape[1]], thresholds.ravel()[kept]
