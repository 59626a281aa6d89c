"""Sparse threshold units during the search: their outputs, their price in LUTs, and a local search on one.

A unit is a row of int32: its number of terms, its threshold, its price, then each term's feature, weight
and count of dropped low bits.
"""

from typing import NamedTuple

import numpy as np

from qednet._support.jit import kernel
from qednet.learn.kernels.vector import absolute_sum, as_integers, sample_gains
from qednet.targets.target import Cell
from qednet.targets.unit_prices import unit_cells

SIZE, THRESHOLD, PRICE, FEATURES = range(4)
MAX_TERMS = 8
WEIGHTS = FEATURES + MAX_TERMS
DROPS = WEIGHTS + MAX_TERMS
UNIT_LENGTH = DROPS + MAX_TERMS
# Sums stay within int16, and their histograms within the first-level cache.
MAX_SPAN = 1024
_FEATURES_TRIED = 32
_MUTANTS_TRIED = 32
_SCREENING_ROWS = 3_000


class UnitRules(NamedTuple):
    code_bits: np.ndarray  # (features,)
    max_weight: int
    max_price: int
    max_cut_price: int  # for a unit of one term
    cell: Cell
    # (features, code bits + 1): a term's share of the encoder, by the bits that it keeps; at 0, a cut's.
    code_costs: np.ndarray


@kernel
def unit_sums(unit: np.ndarray, codes: np.ndarray, sums: np.ndarray) -> None:
    """`codes` is (features, rows)."""
    sums[:] = 0
    for term in range(unit[SIZE]):
        column, weight = codes[unit[FEATURES + term]], np.int16(unit[WEIGHTS + term])
        # Multiplying and taking the high byte shifts by a variable count, yet stays in 16-bit lanes.
        raise_by = np.uint16(256 >> unit[DROPS + term])
        for row in range(len(sums)):
            kept = np.uint16(np.uint16(column[row]) * raise_by) >> np.uint16(8)
            sums[row] += weight * np.int16(kept)


@kernel
def unit_fires(unit: np.ndarray, codes: np.ndarray, fires: np.ndarray) -> None:
    sums, threshold = np.empty(len(fires), np.int16), np.int16(unit[THRESHOLD])
    unit_sums(unit, codes, sums)
    for row in range(len(fires)):
        fires[row] = sums[row] >= threshold


@kernel
def layer_fires(units: np.ndarray, codes: np.ndarray) -> np.ndarray:
    fires = np.empty((len(units), codes.shape[1]), np.uint8)
    for index in range(len(units)):
        unit_fires(units[index], codes, fires[index])
    return fires


@kernel
def _sum_range(unit: np.ndarray, code_bits: np.ndarray) -> tuple[int, int]:
    low, high = 0, 0
    for term in range(unit[SIZE]):
        extreme = unit[WEIGHTS + term] * ((1 << (code_bits[unit[FEATURES + term]] - unit[DROPS + term])) - 1)
        low, high = low + min(0, extreme), high + max(0, extreme)
    return low, high


@kernel
def unit_price(unit: np.ndarray, rules: UnitRules) -> int:
    code_bits = rules.code_bits
    weights, keys = np.empty(8 * MAX_TERMS, np.int64), np.empty(8 * MAX_TERMS, np.int64)
    count = 0
    for term in range(unit[SIZE]):
        for bit in range(code_bits[unit[FEATURES + term]] - unit[DROPS + term]):
            weight = abs(np.int64(unit[WEIGHTS + term])) << bit
            key, place = ((weight & -weight) << 20) + weight, count
            while place and keys[place - 1] > key:
                keys[place], weights[place] = keys[place - 1], weights[place - 1]
                place -= 1
            keys[place], weights[place] = key, weight
            count += 1
    threshold = unit[THRESHOLD] - _sum_range(unit, code_bits)[0]
    return unit_cells(weights[:count], threshold, unit[SIZE] == 1, rules.cell)


@kernel
def _most_price(unit: np.ndarray, rules: UnitRules) -> int:
    return rules.max_cut_price if unit[SIZE] == 1 else rules.max_price


@kernel
def _encoder_cost(unit: np.ndarray, rules: UnitRules) -> float:
    """The unit's share of the encoder."""
    if unit[SIZE] == 1:
        return rules.code_costs[unit[FEATURES], 0]
    shared = 0.0
    for term in range(unit[SIZE]):
        feature = unit[FEATURES + term]
        shared += rules.code_costs[feature, rules.code_bits[feature] - unit[DROPS + term]]
    return shared


@kernel
def unit_costs(units: np.ndarray, rules: UnitRules) -> np.ndarray:
    """Each unit's own price, and its share of the encoder."""
    costs = np.empty(len(units))
    for index in range(len(units)):
        costs[index] = units[index, PRICE] + _encoder_cost(units[index], rules)
    return costs


@kernel
def _pick(rng: np.random.Generator, count: int) -> int:
    return int(rng.random() * count)


@kernel
def mutate(unit: np.ndarray, rules: UnitRules, rng: np.random.Generator) -> np.ndarray:
    """A unit near this one, with no threshold yet. It may equal this one, or break the rules."""
    code_bits, size = rules.code_bits, np.int64(unit[SIZE])
    features, kept = np.zeros(MAX_TERMS, np.int64), np.zeros(MAX_TERMS, np.int64)
    # A term's reach is its weight times its range, which does not change with the bits that it keeps.
    reach = np.zeros(MAX_TERMS)
    for term in range(size):
        features[term] = unit[FEATURES + term]
        kept[term] = code_bits[features[term]] - unit[DROPS + term]
        reach[term] = unit[WEIGHTS + term] * (1 << kept[term])

    for _ in range(1 + (rng.random() < 0.3)):
        term, move = _pick(rng, size), rng.random()
        if size == 0 or move < 0.35:
            if size < MAX_TERMS:
                features[size] = _pick(rng, len(code_bits))
                sign = 1 if rng.random() < 0.5 else -1
                reach[size] = sign * reach[term] * 2.0 ** (0.5 - 2.5 * rng.random()) if size else 1.0
                kept[size] = max(1, kept[term] - _pick(rng, 3)) if size else 8
                size += 1
        elif move < 0.5:
            features[term] = _pick(rng, len(code_bits))
            reach[term] *= 1 if rng.random() < 0.5 else -1
        elif move < 0.6 and size > 1:
            size -= 1
            features[term], kept[term], reach[term] = features[size], kept[size], reach[size]
        elif move < 0.8:
            reach[term] *= 2.0 ** (2 * rng.random() - 1)
        elif move < 0.9:
            kept[term] = max(1, kept[term] + (1 if rng.random() < 0.5 else -1))
        else:
            step = 1 if rng.random() < 0.5 else -1
            for term in range(size):
                kept[term] = max(1, kept[term] + step)

    total = 0
    for term in range(size):
        kept[term] = min(8 if size == 1 else kept[term], code_bits[features[term]])
        total += kept[term]
    # Whatever fits one LUT is cheap, so often squeeze the unit into one.
    if size > 1 and (rules.max_price == 1 or rng.random() < (0.5 if unit[PRICE] <= 1 else 0.1)):
        while total > max(rules.cell.inputs, int(size)):
            finest, finest_step = 0, np.inf
            for term in range(size):
                step_size = abs(reach[term]) / (1 << kept[term]) * (1 + rng.random())
                if kept[term] > 1 and step_size < finest_step:
                    finest, finest_step = term, step_size
            kept[finest] -= 1
            total -= 1

    one_lut = total <= rules.cell.inputs
    fineness = 1 + _pick(rng, 3) if one_lut and size > 1 else 1
    return quantize(features[:size], reach, kept, rules, fineness, not one_lut and rng.random() < 0.8)


@kernel
def quantize(
    features: np.ndarray,
    reach: np.ndarray,
    kept: np.ndarray,
    rules: UnitRules,
    fineness: int,
    shifts_only: bool,
) -> np.ndarray:
    """The unit whose terms have about these reaches, with `fineness` as its smallest weight if that fits."""
    smallest, largest = np.inf, 0.0
    for term in range(len(features)):
        slope = abs(reach[term]) / (1 << kept[term])
        smallest, largest = min(smallest, slope), max(largest, slope)
    scale = min(fineness / smallest, rules.max_weight / largest)
    unit = np.zeros(UNIT_LENGTH, np.int32)
    unit[SIZE] = len(features)
    for term in range(len(features)):
        weight = max(1.0, abs(reach[term]) / (1 << kept[term]) * scale)
        weight = 2.0 ** np.rint(np.log2(weight)) if shifts_only else np.rint(weight)
        weight = weight / 2 if weight > rules.max_weight else weight
        unit[FEATURES + term] = features[term]
        unit[WEIGHTS + term] = weight if reach[term] > 0 else -weight
        unit[DROPS + term] = rules.code_bits[features[term]] - kept[term]
    return unit


@kernel
def _is_legal(unit: np.ndarray, code_bits: np.ndarray) -> bool:
    for term in range(unit[SIZE]):
        for other in range(term):
            if unit[FEATURES + term] == unit[FEATURES + other]:
                return False
    low, high = _sum_range(unit, code_bits)
    return high - low < MAX_SPAN


@kernel
def _fit_threshold(
    unit: np.ndarray, codes: np.ndarray, gains: np.ndarray, rules: UnitRules, lut_cost: float, to_beat: float
) -> float:
    """Sets the threshold and price of most merit, and returns that merit; or `to_beat` if none is higher."""
    low, high = _sum_range(unit, rules.code_bits)
    sums = np.empty(len(gains), np.int16)
    unit_sums(unit, codes, sums)
    # Two histograms, so that runs of equal sums do not wait on one another.
    histogram = np.zeros(2 * (high - low + 1), np.int32)
    for row in range(len(gains)):
        histogram[np.uint32(2 * (sums[row] - low) + (row & 1))] += gains[row]
    above = np.empty(high - low + 1)
    running, peak = 0, 1
    for level in range(high - low, 0, -1):
        running += histogram[2 * level] + histogram[2 * level + 1]
        above[level] = running
        peak = level if level == high - low or running > above[peak] else peak
    best, best_level, best_price = to_beat, 0, 0
    shared, most_price = _encoder_cost(unit, rules), _most_price(unit, rules)
    least_price = 1 if unit[SIZE] > 1 else 0
    for level in range(high - low + 1):
        level = level or peak  # first, since it rules out most others before they are priced
        if above[level] - lut_cost * (least_price + shared) > best:
            unit[THRESHOLD] = low + level
            price = unit_price(unit, rules)
            merit = above[level] - lut_cost * (price + shared)
            if price <= most_price and merit > best:
                best, best_level, best_price = merit, level, price
    unit[THRESHOLD], unit[PRICE] = low + best_level, best_price
    return best


@kernel
def _merit(
    unit: np.ndarray, codes: np.ndarray, gains: np.ndarray, rules: UnitRules, lut_cost: float
) -> float:
    fires = np.empty(len(gains), np.uint8)
    unit_fires(unit, codes, fires)
    total = np.int32(0)
    for row in range(len(gains)):
        total = np.int32(total + gains[row] * fires[row])
    return total - lut_cost * (unit[PRICE] + _encoder_cost(unit, rules))


@kernel
def improve_unit(
    unit: np.ndarray,
    codes: np.ndarray,
    gains: np.ndarray,
    rules: UnitRules,
    lut_cost: float,
    rng: np.random.Generator,
) -> bool:
    """Climbs toward the unit of most merit: the sum of `gains` over the rows it fires on, less its cost.

    Mutants are screened on a sample of rows and features, and confirmed on all rows.
    """
    if absolute_sum(gains) < 1e-20:
        return False
    rows, few_gains, few_step = sample_gains(gains, _SCREENING_ROWS, rng.random())
    all_gains, all_step = as_integers(gains)

    features = np.arange(len(rules.code_bits))
    few = min(len(features), _FEATURES_TRIED)
    current = unit.copy()
    for place in range(few):
        source = place + _pick(rng, len(features) - place)
        if place < unit[SIZE]:
            source = place
            while features[source] != unit[FEATURES + place]:
                source += 1
            current[FEATURES + place] = place
        features[place], features[source] = features[source], features[place]
    few_codes, few_bits = np.empty((few, len(rows)), np.uint8), np.empty(few, np.int64)
    few_costs = np.empty((few, rules.code_costs.shape[1]))
    for place in range(few):
        for kept in range(few_costs.shape[1]):
            few_costs[place, kept] = rules.code_costs[features[place], kept]
        few_bits[place], source_codes = rules.code_bits[features[place]], codes[features[place]]
        for i in range(len(rows)):
            few_codes[place, i] = source_codes[np.uint32(rows[i])]
    few_rules = UnitRules(
        few_bits, rules.max_weight, rules.max_price, rules.max_cut_price, rules.cell, few_costs
    )

    screened = _merit(current, few_codes, few_gains, few_rules, lut_cost / few_step)
    confirmed = _merit(unit, codes, all_gains, rules, lut_cost / all_step)
    improved = False
    for attempt in range(_MUTANTS_TRIED):
        mutant = current.copy() if attempt == 0 and current[SIZE] else mutate(current, few_rules, rng)
        if not _is_legal(mutant, few_bits):
            continue
        merit = _fit_threshold(mutant, few_codes, few_gains, few_rules, lut_cost / few_step, screened)
        if merit <= screened:
            continue
        trial = mutant.copy()
        for term in range(trial[SIZE]):
            trial[FEATURES + term] = features[trial[FEATURES + term]]
        full_merit = _merit(trial, codes, all_gains, rules, lut_cost / all_step)
        if full_merit > confirmed:
            current, screened, confirmed, improved = mutant, merit, full_merit, True
            for i in range(UNIT_LENGTH):
                unit[i] = trial[i]
    return improved


@kernel
def random_unit(
    parent: np.ndarray, codes: np.ndarray, rules: UnitRules, rng: np.random.Generator
) -> np.ndarray:
    """A mutant of `parent` whose boundary passes by a random row, at the cheapest threshold near there."""
    for _ in range(50):
        unit = parent.copy() if parent[SIZE] and rng.random() < 0.3 else mutate(parent, rules, rng)
        if not _is_legal(unit, rules.code_bits):
            continue
        row, through = _pick(rng, codes.shape[1]), 0
        for term in range(unit[SIZE]):
            through += unit[WEIGHTS + term] * (codes[unit[FEATURES + term], row] >> unit[DROPS + term])
        low, high = _sum_range(unit, rules.code_bits)
        through += _pick(rng, 2)
        best, best_price = 0, _most_price(unit, rules) + 1
        for distance in range(4):
            unit[THRESHOLD] = min(
                max(through + (distance + 1) // 2 * (1 - 2 * (distance & 1)), low + 1), high
            )
            price = unit_price(unit, rules)
            if max(price, 1) < max(best_price, 1):
                best, best_price = unit[THRESHOLD], price
        if 1 <= best_price <= _most_price(unit, rules):
            unit[THRESHOLD], unit[PRICE] = best, best_price
            return unit
    return np.zeros(UNIT_LENGTH, np.int32)


@kernel
def random_units(
    parents: np.ndarray, codes: np.ndarray, rules: UnitRules, rng: np.random.Generator
) -> np.ndarray:
    units = np.empty_like(parents)
    for index in range(len(parents)):
        for place, value in enumerate(random_unit(parents[index], codes, rules, rng)):
            units[index, place] = value
    return units
