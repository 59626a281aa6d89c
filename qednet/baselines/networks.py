"""The shapes of network. Each reads its weights from one flat vector, so that one trainer serves them all."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import pairwise
from math import prod
from typing import Literal

import numpy as np

BLOCK_ROWS = 2_048

# Takes the cost's gradient by the output sums, and gives its gradient by the weights.
Backward = Callable[[np.ndarray], np.ndarray]
Head = Literal["sum", "ratio", "nearest"]


class Network(ABC):
    def __init__(self, shapes: Sequence[tuple[int, ...]], n_outputs: int) -> None:
        ends = np.cumsum([0, *map(prod, shapes)]).tolist()
        self._places = [(slice(*span), shape) for span, shape in zip(pairwise(ends), shapes, strict=True)]
        self.size = ends[-1]
        self.n_outputs = n_outputs
        # Masks on the flat vector. Biases are never penalized.
        self.hidden, self.decaying, self.output_weights = np.zeros((3, self.size), bool)

    def parts(self, weights: np.ndarray) -> list[np.ndarray]:
        """Views of a flat vector, one for each array of the network."""
        return [weights[place].reshape(shape) for place, shape in self._places]

    @abstractmethod
    def forward(self, weights: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, Backward]:
        """The output layer's weighted sums (rows, outputs), and the way back from them."""

    def nets(self, weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The sums alone, in blocks of rows so that a wide hidden layer takes little memory."""
        blocks = (rows[start : start + BLOCK_ROWS] for start in range(0, len(rows), BLOCK_ROWS))
        return np.concatenate([self.forward(weights, block)[0] for block in blocks])


def _product(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """rows @ matrix in column-major order, in which a sum along each short row is several times faster."""
    return (matrix.T @ rows.T).T


class Layered(Network):
    """Layers of weighted sums with tanh between them. The parts are each layer's matrix, then its bias."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__([shape for n, m in pairwise(widths) for shape in ((n, m), (m,))], widths[-1])
        self.parts(self.output_weights)[-2][:] = True
        for matrix in self.parts(self.decaying)[::2]:
            matrix[:] = True
        for part in self.parts(self.hidden)[:-2]:
            part[:] = True

    def forward(self, weights: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, Backward]:
        parts = self.parts(weights)
        matrices, biases = parts[::2], parts[1::2]
        inputs = [rows]
        for matrix, bias in zip(matrices[:-1], biases[:-1], strict=True):
            inputs.append(np.tanh(_product(inputs[-1], matrix) + bias))

        def backward(slopes: np.ndarray) -> np.ndarray:
            gradients: list[np.ndarray] = []
            for layer in reversed(range(len(matrices))):
                gradients[:0] = inputs[layer].T @ slopes, slopes.sum(axis=0)
                if layer:
                    slopes = _product(slopes, matrices[layer].T) * (1 - inputs[layer] ** 2)
            return np.concatenate(gradients, axis=None)

        return _product(inputs[-1], matrices[-1]) + biases[-1], backward


class Radial(Network):
    """Spherical Gaussian units (eq. 4.12), as many for each class, under a head that joins their kernels.

    An output of "sum" is a weighted sum of all the kernels (eq. 4.14). One of "ratio" is the log of a
    weighted sum of its class's kernels, so their softmax is eq. 4.16. One of "nearest" is the log of its
    class's largest kernel, so the nearest centre decides.

    The parts are the centres, the logs of the radii (one each, or one for all), and then the head's.
    """

    def __init__(self, n_features: int, n_classes: int, n_centres: int, n_radii: int, head: Head) -> None:
        shapes = {"sum": [(n_classes, n_centres), (n_classes, 1)], "ratio": [(n_centres, 1)], "nearest": []}
        super().__init__([(n_centres, n_features), (n_radii,), *shapes[head]], n_classes)
        self.head = head
        if head == "sum":
            self.parts(self.decaying)[2][:] = True

    def forward(self, weights: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, Backward]:
        centres, log_radii, *head = self.parts(weights)
        precisions = np.exp(-2 * log_radii)[:, None]
        log_kernels = centres @ rows.T
        log_kernels -= np.square(centres).sum(axis=1, keepdims=True) / 2
        log_kernels -= np.square(rows).sum(axis=1) / 2
        log_kernels *= precisions
        if self.head == "sum":
            terms = np.exp(log_kernels)
            nets = head[0] @ terms + head[1]
        else:
            logs = (log_kernels + head[0] if head else log_kernels).reshape(self.n_outputs, -1, len(rows))
            peaks = logs.max(axis=1, keepdims=True)
            terms = np.exp(logs - peaks) if head else logs == peaks
            totals = terms.sum(axis=1) if head else 1.0
            nets = peaks[:, 0] + np.log(totals)

        def backward(slopes: np.ndarray) -> np.ndarray:
            if self.head == "sum":
                by_kernel, by_head = (head[0].T @ slopes.T) * terms, [slopes.T @ terms.T, slopes.sum(axis=0)]
            else:
                by_kernel = (terms * (slopes.T / totals)[:, None]).reshape(log_kernels.shape)
                by_head = [by_kernel.sum(axis=1)] if head else []
            by_centre = precisions * (by_kernel @ rows - by_kernel.sum(axis=1, keepdims=True) * centres)
            by_radius = -2 * (by_kernel * log_kernels).reshape(len(log_radii), -1).sum(axis=1)
            return np.concatenate([by_centre, by_radius, *by_head], axis=None)

        return nets.T, backward
