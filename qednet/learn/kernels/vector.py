"""The search's inner loop, in LLVM's generic vectors: one pass over the rows scores 64 units at once."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from qednet._support.jit import kernel

LANES = 64


def _type_sum_where_set(_: Any, words: Any, order: Any, values: Any, start: Any, stop: Any, sums: Any) -> Any:
    """sums[lane] = the sum of values[i], for i in start..stop, where words[order[i]] has that bit set."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        words, order, values, sums = (
            context.make_array(signature.args[i])(context, builder, arguments[i]).data for i in (0, 1, 2, 5)
        )
        vector = ir.VectorType(ir.IntType(32), LANES)
        zeros = ir.Constant(vector, None)
        running = cgutils.alloca_once_value(builder, zeros)
        one = ir.Constant(ir.IntType(64), 1)
        with cgutils.for_range_slice(builder, arguments[3], arguments[4], one) as (i, _):
            word = builder.load(builder.gep(words, [builder.load(builder.gep(order, [i]))]))
            value = builder.insert_element(zeros, builder.load(builder.gep(values, [i])), one.type(0))
            spread = builder.shuffle_vector(value, zeros, zeros)
            is_set = builder.bitcast(word, ir.VectorType(ir.IntType(1), LANES))
            before = builder.load(running)
            builder.store(builder.select(is_set, builder.add(before, spread), before), running)
        builder.store(builder.load(running), builder.bitcast(sums, vector.as_pointer()), align=4)

    return types.void(words, order, values, types.int64, types.int64, sums), generate


_sum_where_set: Any = intrinsic(_type_sum_where_set)


@kernel
def sum_by_group(
    words: np.ndarray, rows: np.ndarray, groups: np.ndarray, values: np.ndarray, n_groups: int
) -> tuple[np.ndarray, np.ndarray]:
    """Sums of int32 values in each group: (groups, units) over the rows that fire each unit, and over all.

    `words` (units / 64, all rows) holds the packed Q bits; `groups` and `values` go with `rows`.
    """
    starts = np.zeros(n_groups + 1, np.int64)
    for group in groups:
        starts[group + 1] += 1
    for group in range(n_groups):
        starts[group + 1] += starts[group]
    ends = starts[:-1].copy()
    order, ordered = np.empty(len(rows), np.int32), np.empty(len(rows), np.int32)
    for i in range(len(rows)):
        place = np.uint64(ends[groups[i]])
        order[place], ordered[place] = rows[i], values[i]
        ends[groups[i]] += 1
    firing, totals = np.empty((n_groups, len(words) * LANES), np.int32), np.zeros(n_groups, np.int32)
    for word in range(len(words)):
        for group in range(n_groups):
            sums = firing[group, word * LANES :]
            _sum_where_set(words[word], order, ordered, starts[group], ends[group], sums)
    for group in range(n_groups):
        for value in ordered[starts[group] : ends[group]]:
            totals[group] += value
    return firing, totals


@kernel
def pack_bits(fires: np.ndarray) -> np.ndarray:
    """The 0/1 bytes `fires` (units, rows) as words (units / 64, rows)."""
    words = np.zeros((len(fires) // LANES, fires.shape[1]), np.uint64)
    octet = np.empty(fires.shape[1], np.uint8)
    for first in range(0, len(fires), 8):
        octet[:] = 0
        for bit in range(8):
            source, place = fires[first + bit], np.uint8(1 << bit)
            for row in range(len(octet)):
                octet[row] |= place if source[row] else np.uint8(0)
        packed, shift = words[first // LANES], np.uint64(first % LANES)
        for row in range(len(octet)):
            packed[row] |= np.uint64(octet[row]) << shift
    return words


@kernel
def absolute_sum(values: np.ndarray) -> float:
    """Adds in 64 lanes, which vectorizes without fastmath and so rounds alike on every CPU."""
    lanes = np.zeros(64, np.float32)
    whole = len(values) // 64 * 64
    for start in range(0, whole, 64):
        block = values[start : start + 64]
        for lane in range(len(block)):
            lanes[lane] += abs(block[lane])
    total = 1e-30
    for lane in range(len(lanes)):
        total += float(lanes[lane])
    for value in values[whole:]:
        total += abs(value)
    return total


@kernel
def as_integers(values: np.ndarray) -> tuple[np.ndarray, float]:
    """The values in int32, such that no sum of them overflows, and what one step of those stands for."""
    scale = np.float32(min(2.0**29 / absolute_sum(values), 1e30))
    integers = np.empty(len(values), np.int32)
    for i in range(len(values)):
        integers[i] = np.int32(np.rint(values[i] * scale))
    return integers, 1 / float(scale)


@kernel
def importance_sample(importance: np.ndarray, size: int, phase: float) -> tuple[np.ndarray, np.ndarray]:
    """At most `size` rows, in proportion to |importance|, and the weights that keep sums over them unbiased.

    The draw is systematic, from a random `phase` in [0, 1).
    """
    count, certain = len(importance), 1 << 16
    scale = np.float32(min(size * certain / absolute_sum(importance), 1e30) if size < count else 1e30)
    chances = np.empty(count, np.int32)
    for i in range(count):
        chance = abs(importance[i]) * scale
        chances[i] = np.int32(chance if chance < certain else np.float32(certain))  # in range even for NaN
    rows = np.empty(count + 1, np.int32)
    position = np.uint64(phase * certain)
    for i in range(count):
        rows[position >> np.uint64(16)] = i
        position += np.uint64(chances[i])
    rows = rows[: position >> np.uint64(16)]
    weights = np.empty(len(rows), np.float32)
    for i in range(len(rows)):
        weights[i] = np.float32(certain) / np.float32(chances[rows[i]])
    return rows, weights


@kernel
def sample_gains(gains: np.ndarray, size: int, phase: float) -> tuple[np.ndarray, np.ndarray, float]:
    """At most `size` rows, whole numbers for them that stand for all the gains, and the step of those."""
    rows, weights = importance_sample(gains, size, phase)
    for i in range(len(rows)):
        weights[i] *= gains[np.uint32(rows[i])]
    integers, step = as_integers(weights)
    return rows, integers, step


@kernel
def take_columns(matrix: np.ndarray, columns: np.ndarray) -> np.ndarray:
    taken = np.empty((len(matrix), len(columns)), matrix.dtype)
    for row in range(len(matrix)):
        source, target = matrix[row], taken[row]
        for i in range(len(columns)):
            target[i] = source[np.uint32(columns[i])]
    return taken


@kernel
def nonzero(values: np.ndarray) -> np.ndarray:
    """As `np.flatnonzero`, but with no branch, which the CPU would often guess wrong."""
    rows, count = np.empty(len(values) + 1, np.uint32), np.uint64(0)
    for row in range(len(values)):
        rows[count] = row
        count += np.uint64(values[row] != 0)
    return rows[:count]
