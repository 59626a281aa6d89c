"""The best unit that a load can put in another's place."""

import numpy as np
from msgspec.structs import replace

from qednet.model import Net, Unit
from qednet.model.net import max_weight
from qednet.model.wiring import UnitKind, kind_of

MAX_WEIGHT = 7
_WEIGHTS_TRIED = 200


def unit_sums(unit: Unit, codes: np.ndarray) -> np.ndarray:
    """`codes` is (fields, rows)."""
    sums = np.zeros(codes.shape[1], np.int32)
    for term in unit.terms:
        sums += np.int32(term.weight) * (codes[term.field] >> term.drop)
    return sums


def best_unit(net: Net, unit: Unit, codes: np.ndarray, gains: np.ndarray, rng: np.random.Generator) -> Unit:
    """The one that collects most of the `gains`, over the rows on which it fires. Of equals, this one."""
    kind, own = kind_of(net, unit), np.array([term.weight for term in unit.terms])
    if kind is UnitKind.WIRE:
        return unit
    if kind is UnitKind.SUM or len(own) == 1:
        low, high = net.sum_range(unit)
        totals = np.bincount(unit_sums(unit, codes) - low, gains, high - low + 1)
        threshold = best_threshold(totals, unit.threshold - low) + low
        return replace(unit, threshold=threshold)
    sizes = [1 << net.fields[term.field].bits - term.drop for term in unit.terms]
    cells = np.zeros(codes.shape[1], np.uint8)
    for term, size in zip(unit.terms, sizes, strict=True):
        cells = cells * np.uint8(size) + (codes[term.field] >> term.drop).astype(np.uint8)
    digits = np.indices(sizes).reshape(len(sizes), -1)
    totals, tried = np.bincount(cells, gains, digits.shape[1]), _weights_near(own, net, rng)
    sums = tried @ digits
    # [weights, cell]: the merit if the threshold is that cell's sum.
    merits = (sums[:, None, :] >= sums[:, :, None]) @ totals
    best, cell = np.unravel_index(merits.argmax(), merits.shape)
    if merits[best, cell] <= totals @ (own @ digits >= unit.threshold) + 1e-9 * np.abs(totals).sum():
        return unit
    terms = (
        replace(term, weight=weight) for term, weight in zip(unit.terms, tried[best].tolist(), strict=True)
    )
    return Unit(tuple(terms), int(sums[best, cell]))


def best_threshold(totals: np.ndarray, present: int) -> int:
    """The level from which on the sum of `totals` is greatest: the present one, or the middle of a gap."""
    merits = np.append(totals[::-1].cumsum()[::-1], 0)
    best = np.flatnonzero(merits >= merits.max() - 1e-9 * np.abs(totals).sum())
    return present if present in best else int(best[len(best) // 2])


def _weights_near(own: np.ndarray, net: Net, rng: np.random.Generator) -> np.ndarray:
    """Its own come first. Others have each weight changed by some factor, and seldom by its sign."""
    most, shape = min(MAX_WEIGHT, max_weight(net.weight_bits)), (_WEIGHTS_TRIED, len(own))
    sizes = np.abs(own) * np.exp(rng.normal(0, 0.6, shape))
    sizes *= rng.uniform(1, most + 0.5, (_WEIGHTS_TRIED, 1)) / sizes.max(axis=1, keepdims=True)
    signs = np.sign(own) * np.where(rng.random(shape) < 0.05, -1, 1)
    return np.vstack([own, signs * np.rint(sizes).clip(1, most).astype(int)])
