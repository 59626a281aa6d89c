"""Chooses each feature's range and precision from where a forest splits it."""

from typing import NamedTuple

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from qednet._support import limits
from qednet.learn.encoding.lossy import telling_fields
from qednet.learn.training_set import informative_features
from qednet.model import Field, oracle

FINE_BITS = limits.MAX_INPUT_BITS
# The share of a feature's usefulness, at each end, that may fall outside its window.
TAIL = 0.08
FOREST_ROWS = 12_000


class Window(NamedTuple):
    """code = clip((level >> drop) - offset, 0, 2**bits - 1)."""

    bits: int
    drop: int
    offset: int


class Levels:
    """The features as whole numbers on a fine grid, of which every coarser encoder is a plain shift."""

    def __init__(self, rows: np.ndarray, y: np.ndarray) -> None:
        self.fields = telling_fields(rows, y, FINE_BITS)
        # Where no feature varies, one is kept so that the search has something to read.
        kept = informative_features(self.of(rows), y).tolist() or [0]
        self.fields = tuple(self.fields[i] for i in kept)

    def of(self, rows: np.ndarray) -> np.ndarray:
        """(rows, features) in float32, which holds them exactly."""
        levels = np.empty((len(rows), len(self.fields)), np.float32)
        for i, field in enumerate(self.fields):
            levels[:, i] = oracle.encode_column(rows[:, field.column], field) + field.offset % (
                1 << FINE_BITS
            )
        return levels

    def moved(self, rows: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """The rows, each moved as far as it takes to have these levels."""
        moved, shifts = rows.astype(np.float64), [-field.shift for field in self.fields]
        moved[:, [field.column for field in self.fields]] += np.ldexp(
            levels - self.of(rows), shifts, dtype=float
        )
        return moved

    def field(self, feature: int, window: Window) -> Field:
        fine = self.fields[feature]
        origin = fine.offset >> FINE_BITS << FINE_BITS
        shift = max(fine.shift - window.drop, -limits.MAX_SHIFT)
        return Field(fine.column, window.bits, shift, (origin >> window.drop) + window.offset)


def encode_levels(levels: np.ndarray, windows: list[Window]) -> np.ndarray:
    """Codes (features, rows)."""
    bits, drop, offset = np.array(windows, np.int32).T
    return ((levels.astype(np.int32) >> drop) - offset).clip(0, (1 << bits) - 1).astype(np.uint8).T


def forest_cuts(
    values: np.ndarray, y: np.ndarray, weights: np.ndarray, rng: np.random.Generator
) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each column of whole numbers, the least value above each of a forest's cuts, and its gain."""
    rows = slice(FOREST_ROWS)
    forest = RandomForestClassifier(
        16, criterion="entropy", min_samples_leaf=2, random_state=rng.integers(2**31)
    )
    forest.fit(values[rows], y[rows], weights[rows] + 1e-6 * weights.max())
    splits = []
    for tree in (estimator.tree_ for estimator in forest.estimators_):
        inner, entropy = tree.children_left >= 0, tree.impurity * tree.weighted_n_node_samples
        gain = entropy - entropy[tree.children_left] - entropy[tree.children_right]
        splits.append(np.column_stack([tree.feature, np.floor(tree.threshold) + 1, gain.clip(1e-12)])[inner])
    features, cuts, gains = np.concatenate(splits).T
    return [(cuts[features == i], gains[features == i]) for i in range(values.shape[1])]


def useful_range(cuts: np.ndarray, gains: np.ndarray) -> tuple[int, ...]:
    """The low end, the middle and the high end of the cuts that matter."""
    return tuple(map(int, np.quantile(cuts, [TAIL, 0.5, 1 - TAIL], weights=gains, method="inverted_cdf")))


def choose_windows(
    levels: np.ndarray, y: np.ndarray, weights: np.ndarray, most_bits: int, rng: np.random.Generator
) -> list[Window]:
    """Each window is centred on its feature's most useful cut, since a threshold at half range is free."""
    return [
        _window(cuts, gains, int(column.min()), int(column.max()), most_bits)
        for (cuts, gains), column in zip(forest_cuts(levels, y, weights, rng), levels.T, strict=True)
    ]


def _window(cuts: np.ndarray, gains: np.ndarray, least: int, most: int, most_bits: int) -> Window:
    span_bits = max(1, (most - least).bit_length())
    centre = least + (1 << span_bits - 1)
    if len(cuts):
        low, middle, high = useful_range(cuts, gains)
        centred_bits = max(middle - low, high - middle).bit_length() + 1
        # A feature that fits a few bits whole keeps all its values, and gives up the free cut.
        if centred_bits <= span_bits or span_bits > min(most_bits, 4):
            span_bits, centre = min(centred_bits, span_bits), middle
    bits = min(span_bits, most_bits)
    drop = span_bits - bits
    return Window(bits, drop, ((2 * centre + (1 << drop) - 1) >> drop + 1) - (1 << bits - 1))
