"""First guesses at units: the edges and spots of an image or a signal."""

import numpy as np

from qednet.learn.grid import Grid
from qednet.learn.kernels.units import UNIT_LENGTH, UnitRules, quantize
from qednet.model import Field

NEIGHBOUR_SEEDS = 600


def neighbour_seeds(
    fields: tuple[Field, ...], grid: Grid, rules: UnitRules, rng: np.random.Generator
) -> np.ndarray:
    """Sums and differences of columns that lie side by side, each small enough for one LUT."""
    feature_of = {field.column: feature for feature, field in enumerate(fields) if field.is_plain}
    seeds = []
    for column in rng.choice(list(feature_of), NEIGHBOUR_SEEDS * bool(feature_of)).tolist():
        near = [other for other in grid.neighbours(column) if other in feature_of]
        columns = [column, *rng.permutation(near)[: rng.integers(1, max(2, rules.cell.inputs - 1))].tolist()]
        if len(columns) > 1:
            features = np.array([feature_of[column] for column in columns])
            kept = rules.code_bits[features].clip(max=max(1, rules.cell.inputs // len(features)))
            signs = rng.choice([-1.0, 1.0], len(features)) if rng.random() < 0.5 else np.ones(len(features))
            seeds.append(quantize(features, signs, kept.astype(np.int64), rules, 1, True))
    return np.array(seeds, np.int32).reshape(-1, UNIT_LENGTH)
