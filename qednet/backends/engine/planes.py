"""The vector operations on planes and on whole blocks that the interpreter needs."""

from typing import Any

from llvmlite import ir
from numba import types

from qednet.backends.engine.layout import COLUMN_PLACES, GROUPS, TILE, TRUTH_SCALE, VECTOR_BYTES, WORD
from qednet.backends.engine.vectors import (
    I8,
    I32,
    I64,
    Vector,
    emit_load,
    emit_shuffle,
    emit_splat,
    emit_store,
    primitive,
    spaced,
)


def _join(builder: Any, parts: list[Any]) -> Any:
    while len(parts) > 1:
        lanes = range(2 * parts[0].type.count)
        parts = [emit_shuffle(builder, a, b, lanes) for a, b in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


@primitive(lambda address, step, kind: kind)
def load_groups(builder: Any, result: Any, address: Any, step: Any, kind: Any) -> Any:
    """The vectors of as many groups as fill one long vector. They lie `step` bytes apart."""
    part = ir.VectorType(result.element, 8 * VECTOR_BYTES // result.element.width)
    return _join(
        builder,
        [
            emit_load(builder, place, part)
            for place in spaced(builder, address, step, result.count // part.count)
        ],
    )


@primitive(lambda sums, limit: Vector(sums.lane, 8 * VECTOR_BYTES // sums.lane.bitwidth))
def at_least(builder: Any, result: Any, sums: Any, limit: Any) -> Any:
    """Bit g of each lane tells whether that lane of group g reaches the limit."""
    bits, limits = result(None), emit_splat(builder, limit, result)
    for group in range(sums.type.count // result.count):
        part = emit_shuffle(builder, sums, sums, range(group * result.count, (group + 1) * result.count))
        marked = builder.add(bits, emit_splat(builder, I64(1 << group), result))
        bits = builder.select(builder.icmp_unsigned(">=", part, limits), marked, bits)
    return bits


@primitive(lambda totals, plane, amount: totals)
def add_where(builder: Any, result: Any, totals: Any, plane: Any, amount: Any) -> Any:
    """Adds an amount to those rows of a block whose bit is set in the plane."""
    bits = [builder.and_(plane, emit_splat(builder, I64(1 << group), plane.type)) for group in range(GROUPS)]
    chosen = _join(builder, [builder.icmp_unsigned("!=", bit, plane.type(None)) for bit in bits])
    return builder.select(chosen, builder.add(totals, emit_splat(builder, amount, result)), totals)


def _choose(builder: Any, select: Any, low: Any, high: Any) -> Any:
    return builder.xor(low, builder.and_(builder.xor(low, high), select))


@primitive(lambda select, low, high: low)
def choose(builder: Any, result: Any, select: Any, low: Any, high: Any) -> Any:
    """Each bit comes from `high` where `select` is set."""
    return _choose(builder, select, low, high)


@primitive(lambda source, step, results, planes: types.void)
def slice_bits(builder: Any, result: Any, source: Any, step: Any, results: Any, planes: Any) -> None:
    """Makes a plane of each bit of a code byte, by a transpose of bits and groups.

    The groups lie `step` bytes apart. `results` is the address of the planes' offsets.
    """
    kind = ir.VectorType(I32, TILE)
    vectors = [emit_load(builder, place, kind) for place in spaced(builder, source, step, GROUPS)]
    for distance, lower_bits in ((1, 0x55555555), (2, 0x33333333), (4, 0x0F0F0F0F)):
        shift, mask = (emit_splat(builder, I32(value), kind) for value in (distance, lower_bits))
        for i in (i for i in range(GROUPS) if not i & distance):
            first, second = vectors[i], vectors[i + distance]
            vectors[i] = _choose(builder, mask, builder.shl(second, shift), first)
            vectors[i + distance] = _choose(builder, mask, second, builder.lshr(first, shift))
    for place, vector in zip(spaced(builder, results, I64(WORD), GROUPS), vectors, strict=True):
        emit_store(builder, builder.add(planes, builder.zext(emit_load(builder, place, I32), I64)), vector)


@primitive(lambda table, planes, functions, kind: kind)
def choose_of_16(builder: Any, result: Any, table: Any, planes: Any, functions: Any, kind: Any) -> Any:
    """A multiplexer on planes. `table` is the address of the selects and the bytes of one of TABLES."""

    def plane(base: Any, position: int, number_type: Any, scale: int) -> Any:
        number = builder.zext(emit_load(builder, builder.add(table, I64(position)), number_type), I64)
        return emit_load(builder, builder.add(base, builder.mul(number, I64(scale))), result)

    selects = [plane(planes, WORD * i, I32, 1) for i in range(4)]

    def among(first: int, depth: int) -> Any:
        if depth == 0:
            return plane(functions, 4 * WORD + first, I8, VECTOR_BYTES // TRUTH_SCALE)
        low, high = among(first, depth - 1), among(first + (1 << (depth - 1)), depth - 1)
        return _choose(builder, selects[depth - 1], low, high)

    return among(0, 4)


@primitive(lambda group: group)
def in_row_order(builder: Any, result: Any, group: Any) -> Any:
    """The bytes of a group that was encoded by columns, in the order of its rows."""
    return emit_shuffle(builder, group, group, COLUMN_PLACES[:VECTOR_BYTES].tolist())


@primitive(lambda vector, kind: kind)
def widen(builder: Any, result: Any, vector: Any, kind: Any) -> Any:
    return builder.zext(vector, result)


@primitive(lambda address, low, high: low)
def choose_by_bits(builder: Any, result: Any, address: Any, low: Any, high: Any) -> Any:
    """Lane i comes from `high` if bit i at the address is set."""
    # Each lane tests a copy of its bit, since a cast to a vector of bits is done bit by bit on NEON.
    bits = builder.zext(emit_load(builder, address, ir.IntType(result.count)), I64)
    copies = builder.bitcast(emit_splat(builder, bits, ir.VectorType(I64, VECTOR_BYTES // 8)), result)
    sources, places = zip(*(divmod(lane, result.element.width) for lane in range(result.count)), strict=True)
    own = builder.and_(
        emit_shuffle(builder, copies, copies, sources), result([1 << place for place in places])
    )
    return builder.select(builder.icmp_unsigned("!=", own, result(None)), high, low)
