"""The inner loops of the search for a sum of tables."""

import numpy as np

from qednet._support.jit import kernel

_TINY = 1e-300
_ROUNDING = 1e-5  # a share of a cell's weight that may be only the error of adding in float32
_MOST_WIDTH = 20
_CLIPPED_BITS = 3  # a table may span as little as 2**-3 of its cells' range


@kernel
def cell_sums(cells: np.ndarray, n_cells: int, values: np.ndarray, bits: np.ndarray) -> np.ndarray:
    """(cells, kinds, candidates): sums of `values` (kinds, rows) where `bits` (rows, candidates) is 1."""
    sums = np.zeros((n_cells, len(values), bits.shape[1]), np.float32)
    for row in range(len(cells)):
        ones = bits[row]
        for kind in range(len(values)):
            value, into = values[kind, row], sums[cells[row], kind]
            for candidate in range(len(ones)):
                into[candidate] += value * np.float32(ones[candidate])
    return sums


@kernel
def swap_gains(totals: np.ndarray, weights: np.ndarray, is_binary: bool) -> np.ndarray:
    """(inputs, candidates): what the best table explains, once a candidate has replaced an input.

    Both arrays are (cells, candidates), and candidate 0 is always 1. A binary table takes the cells whose
    total is above 0. Any other takes each cell's mean.
    """
    n_cells, n_candidates = totals.shape
    gains = np.zeros((int(np.log2(n_cells) + 0.5), n_candidates))
    for place in range(len(gains)):
        for cell in range(n_cells):
            if cell >> place & 1:
                continue
            twin = cell | 1 << place
            total, weight = totals[cell, 0] + totals[twin, 0], weights[cell, 0] + weights[twin, 0]
            least = _ROUNDING * weight + _TINY
            for candidate in range(n_candidates):
                high = totals[cell, candidate] + totals[twin, candidate]
                if is_binary:
                    gains[place, candidate] += max(high, 0.0) + max(total - high, 0.0)
                else:
                    share = weights[cell, candidate] + weights[twin, candidate]
                    gains[place, candidate] += high**2 / max(share, least)
                    gains[place, candidate] += (total - high) ** 2 / max(weight - share, least)
    return gains


@kernel
def cell_means(totals: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """An empty cell takes the mean of the nearest that are not."""
    means, known = totals / np.maximum(weights, _TINY), weights > 0
    while known.any() and not known.all():
        before = known.copy()
        for cell in np.flatnonzero(~before):
            total, count, bit = 0.0, 0, 1
            while bit < len(means):
                total, count, bit = (
                    total + before[cell ^ bit] * means[cell ^ bit],
                    count + before[cell ^ bit],
                    2 * bit,
                )
            means[cell], known[cell] = total / max(count, 1), count > 0
    return means


@kernel
def round_table(
    means: np.ndarray, weights: np.ndarray, price: float, least_shift: int, most_width: int
) -> tuple[float, int, int, float]:
    """Rounds to offset + 2**shift * (a number of `width` bits), for the least error plus `price` a bit.

    Returns the squared error, the width, the shift and the offset.
    """
    low, high, centre = means.min(), means.max(), (means * weights).sum() / weights.sum()
    best = ((weights * (means - centre) ** 2).sum(), 0, 0, centre)
    for width in range(1, min(most_width, _MOST_WIDTH) + 1):
        if price * width >= best[0] + price * best[1]:
            break
        top = (1 << width) - 1
        covering = max(least_shift, int(np.ceil(np.log2((high - low) / top))))
        for shift in range(max(least_shift, covering - _CLIPPED_BITS), covering + 1):
            step = 2.0**shift
            for offset in (low, high - step * top, centre - step * top / 2):
                for _ in range(4):
                    error = drift = 0.0
                    for cell in range(len(means)):
                        miss = means[cell] - offset
                        miss -= step * min(max(np.rint(miss / step), 0), top)
                        error, drift = error + weights[cell] * miss**2, drift + weights[cell] * miss
                    if error + price * width < best[0] + price * best[1]:
                        best = (error, width, shift, offset)
                    offset += drift / weights.sum()
    return best
