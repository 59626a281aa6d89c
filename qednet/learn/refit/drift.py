"""Moves a net's offsets and thresholds after the rows, so that each keeps its place among them."""

import numpy as np
from msgspec.structs import replace

from qednet._support.errors import require
from qednet.bounds.fingerprint import classes_only
from qednet.learn.refit.units import best_unit
from qednet.learn.settings import Settings
from qednet.learn.training_set import TrainingSet
from qednet.model import Field, Net, oracle
from qednet.model.evidence import Baseline
from qednet.model.wiring import offset_range

SHARES = (0.005, 0.02, *np.linspace(0.05, 0.95, 13).tolist(), 0.98, 0.995)
MOST_ROWS = 20_000
Quantiles = tuple[tuple[float, ...], ...]


def baseline_of(net: Net, rows: np.ndarray, y: np.ndarray, settings: Settings) -> Baseline:
    return Baseline(
        settings.effort, quantiles_of(net, *_evened(rows, y)), settings.class_weight == "balanced"
    )


def _evened(rows: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Some rows and their weights. Every class weighs the same, so that their shares move no quantile."""
    classes = classes_only(y)
    chances = MOST_ROWS / (np.bincount(classes)[classes] * (classes.max() + 1))
    picked = np.random.default_rng(0).random(len(classes)) < chances
    return rows[picked], 1 / np.bincount(classes[picked])[classes[picked]]


def quantiles_of(net: Net, rows: np.ndarray, weights: np.ndarray) -> Quantiles:
    """Of each value on the net's port, or none where no field reads it."""
    read = {column for field in net.fields for column in field.columns} if net.samples else None
    return tuple(
        tuple(_quantiles(values, weights).round(2).tolist()) if read is None or place in read else ()
        for place, values in enumerate(oracle.port_values(net, rows).T)
    )


def _quantiles(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A whole number stands for all that would be rounded to it, so coarse samples show small shifts too."""
    distinct, places = np.unique(values, return_inverse=True)
    mass = np.bincount(places, weights) / weights.sum()
    ends = np.column_stack([mass.cumsum() - mass, mass.cumsum()]).ravel()
    return np.interp(SHARES, ends, np.add.outer(distinct, [-0.5, 0.5]).ravel())


def after_drift(net: Net, baseline: Baseline | None, training: TrainingSet, rng: np.random.Generator) -> Net:
    """Each row is mapped to its place among the first rows, and each unit learns to fire as it did there."""
    if baseline is None:
        return net
    (rows, weights), before = _evened(training.rows, training.y), baseline.quantiles
    require(
        [len(own) in (0, len(SHARES)) for own in before] == [True] * len(net.port_types),
        "the model's baseline does not fit its net",
    )
    values, now = oracle.port_values(net, rows), quantiles_of(net, rows, weights)
    earlier = values.copy()
    for place, (old, new, kind) in enumerate(zip(before, now, net.port_types, strict=True)):
        if old and new:
            earlier[:, place] = np.rint(_mapped(values[:, place], new, old)).clip(kind.lowest, kind.highest)
    wanted = oracle.codes_at_port(net, earlier)
    fires = oracle.q_bits(net, wanted)
    if net.samples:
        fields = (
            _moved(net, f, values, earlier, codes) for f, codes in zip(net.fields, wanted.T, strict=True)
        )
        net = replace(net, fields=tuple(fields))
    codes, q_layer = oracle.codes_at_port(net, values).T, []
    for unit, fired in zip(net.q_layer, fires.T, strict=True):
        # A unit that seldom fires would do best by never firing, so its few rows weigh more.
        rate = np.average(fired, weights=weights)
        q_layer.append(
            best_unit(net, unit, codes, weights * np.where(fired, (1 - rate) ** 0.5, -(rate**0.5)), rng)
        )
    return replace(net, q_layer=tuple(q_layer))


def _mapped(values: np.ndarray, new: tuple[float, ...], old: tuple[float, ...]) -> np.ndarray:
    """From one set of quantiles to the other, and beyond their ends at the mean slope."""
    slope = (old[-1] - old[0]) / (new[-1] - new[0])
    return np.interp(values, new, old) + slope * (values - values.clip(new[0], new[-1]))


def _moved(net: Net, field: Field, values: np.ndarray, earlier: np.ndarray, codes: np.ndarray) -> Field:
    """The window follows the rows that lay within it."""
    change = (values[:, field.columns] - earlier[:, field.columns]) @ [1, -1][: len(field.columns)]
    inside = (codes > 0) & (codes < field.max_code)
    steps = np.ldexp(
        change[inside if inside.any() else slice(None)].mean(), field.shift - net.samples[field.column].point
    )
    offsets = offset_range(net, field)
    return replace(field, offset=min(max(field.offset + round(steps), offsets[0]), offsets[-1]))
