"""The search for a Q-layer: seed it from k-means, refine it, round it a unit at a time, and trim it."""

import numpy as np

from qednet._support.progress import Progress, silent
from qednet.learn.single.bisectors import GreedyChoice
from qednet.learn.single.refine import Refiner
from qednet.learn.single.rounding import IntegerPlane, round_plane
from qednet.learn.single.whitened import WhitenedRows

PASSES = 2_000
WORK_RANGE = (2e5, 2.4e7)
CYCLES = 8
CYCLE_RATES = (2.5, 0.6)
SETTLING_RATE = 0.4
ROUNDING_RATE = 0.15
IDLE_ROWS = 0.5
RESEED_CANDIDATES = 100
# Candidates have margins of unit spread. These scale them to logits, for refining and for rounding.
SEED_SHARPNESS = 4.0
PLAIN_SHARPNESS = 10.0


def plain_layer(
    data: WhitenedRows, candidates: np.ndarray, n_units: int, bits: int, rng: np.random.Generator
) -> list[IntegerPlane]:
    """Each bisector is rounded as it is chosen, so that later choices make up for the rounding."""
    choice, layer = GreedyChoice(data, candidates), []
    for _ in range(n_units):
        layer.append(round_plane(data, PLAIN_SHARPNESS * candidates[choice.pick()], bits, rng))
        choice.add(layer[-1].margins(data.codes) > 0)
    return layer


def descend(refiner: Refiner, candidates: np.ndarray, effort: float = 1, progress: Progress = silent) -> None:
    """Seeds the refiner's real planes and trains them.

    Long steps find a good arrangement of the planes, but push some out of the data, where they get no
    gradient. So the descent runs in cycles of shrinking steps, and each gives the weakest units a new start.
    """
    work = effort * _work(refiner.data)
    rates = np.geomspace(*CYCLE_RATES, max(2, round(CYCLES * effort)))
    _seed(refiner, np.arange(refiner.n_units), candidates)
    for cycle, rate in enumerate(rates):
        progress("Refining the Q-layer", cycle / len(rates))
        if cycle:
            _seed(refiner, _weakest_units(refiner), refiner.rng.permutation(candidates)[:RESEED_CANDIDATES])
        refiner.run(0.65 * work / len(rates), rate, rate / 10)
    refiner.run(0.2 * work, SETTLING_RATE, 0)
    progress("Refining the Q-layer", 1)


def round_layer(
    refiner: Refiner, bits: int, bit_price: float, effort: float, progress: Progress
) -> list[IntegerPlane]:
    """Rounds and freezes one unit at a time, while those still real learn around its rounding."""
    data, layer = refiner.data, {}
    for unit in np.argsort(-_unit_worth(data, refiner.fires()), kind="stable"):
        layer[unit] = round_plane(data, refiner.planes[:, unit], bits, refiner.rng, bit_price)
        refiner.freeze(unit, layer[unit].margins(data.codes))
        refiner.run(0.15 * effort * _work(data) / refiner.n_units, ROUNDING_RATE, 0)
        progress("Rounding the weights", len(layer) / refiner.n_units)
    for unit, plane in layer.items():
        plane.bias += float(refiner.planes[-1, unit])
    return list(layer.values())


def without_idle_units(data: WhitenedRows, layer: list[IntegerPlane]) -> list[IntegerPlane]:
    """Leaves out, one by one, the units that tell no classes apart which the others do not."""
    layer = list(layer)
    fires = np.column_stack([plane.margins(data.codes) > 0 for plane in layer])
    while len(layer) > 1:
        worth = _unit_worth(data, fires)
        idlest = int(worth.argmin())
        if worth[idlest] > IDLE_ROWS:
            break
        del layer[idlest]
        fires = np.delete(fires, idlest, axis=1)
    return layer


def _work(data: WhitenedRows) -> float:
    """How many rows the gradient steps see in all."""
    return float(np.clip(PASSES * data.real_rows, *WORK_RANGE))


def _seed(refiner: Refiner, units: np.ndarray, candidates: np.ndarray) -> None:
    """Gives these units the candidates that best complement the others."""
    choice = GreedyChoice(refiner.data, candidates)
    for fires in np.delete(refiner.fires(), units, axis=1).T:
        choice.add(fires)
    for unit in units:
        refiner.planes[:, unit] = SEED_SHARPNESS * candidates[choice.pick()]
        refiner.momentum[:, unit] = 0
        choice.add(refiner.data.points @ refiner.planes[:, unit] > 0)


def _weakest_units(refiner: Refiner) -> np.ndarray:
    """Those of little worth beside the rest, and one more of the weak, drawn at random."""
    worth = _unit_worth(refiner.data, refiner.fires())
    weak = worth <= 0.1 * np.quantile(worth, 0.75)
    if len(worth) > 3:  # of fewer, none can be spared
        weak[(worth * refiner.rng.lognormal(0, 0.5, len(worth))).argmin()] = True
    return np.flatnonzero(weak)


def _unit_worth(data: WhitenedRows, fires: np.ndarray) -> np.ndarray:
    """For each unit, about how many more real rows would be misclassified without it."""
    n_units = fires.shape[1]
    counts = data.cell_counts(fires)

    def correct(table: np.ndarray) -> float:
        # A smooth maximum, which credits a unit for purer cells even where no majority changes.
        return (np.square(np.square(table)).sum(axis=-1) ** 0.25).sum()

    without = [counts.reshape(-1, 2, 1 << unit, data.n_classes).sum(axis=1) for unit in range(n_units)]
    return (correct(counts) - np.array(list(map(correct, without)))) * data.real_rows / len(data.y)
