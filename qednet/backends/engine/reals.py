"""The vector operations that the encoder needs."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from qednet.backends.engine.layout import TILE, VECTOR_BYTES
from qednet.backends.engine.vectors import (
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


@primitive(lambda source, target, step: types.void)
def transpose(builder: Any, result: Any, source: Any, target: Any, step: Any) -> None:
    """Transposes a tile of 16 by 16 words into vectors that lie `step` bytes apart."""
    places = spaced(builder, source, I64(VECTOR_BYTES), TILE)
    vectors = [emit_load(builder, place, ir.VectorType(I32, TILE)) for place in places]
    for bit in (1, 2, 4, 8):  # each round swaps one bit of the lane's number with that of the vector's
        lower = [TILE + lane - bit if lane & bit else lane for lane in range(TILE)]
        for i in (i for i in range(TILE) if not i & bit):
            pair = vectors[i], vectors[i + bit]
            vectors[i] = emit_shuffle(builder, *pair, lower)
            vectors[i + bit] = emit_shuffle(builder, *pair, [lane + bit for lane in lower])
    for place, vector in zip(spaced(builder, target, step, TILE), vectors, strict=True):
        emit_store(builder, place, vector)


def _reals_for(rows: types.Array) -> Vector:
    return Vector(types.float64 if rows.dtype == types.float64 else types.float32, TILE)


def _type_load_reals(typing_context: Any, address: Any, rows: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = emit_load(builder, args[0], ir.VectorType(context.get_value_type(rows.dtype), TILE))
        if isinstance(rows.dtype, types.Float):
            return values
        convert = builder.sitofp if rows.dtype.signed else builder.uitofp
        return convert(values, context.get_value_type(signature.return_type))

    return _reals_for(rows)(types.int64, rows), generate


# Reads 16 values of the type that `rows` holds, as float64 if they are that, else as float32.
load_reals: Any = intrinsic(_type_load_reals)


@primitive(lambda address, index, rows: _reals_for(rows))
def load_constants(builder: Any, result: Any, address: Any, index: Any, rows: Any) -> Any:
    """Reads from an array of vectors of the type that `load_reals` gives."""
    return builder.load(builder.gep(builder.inttoptr(address, result.as_pointer()), [index]), align=1)


@primitive(lambda reals: reals)
def floor(builder: Any, result: Any, reals: Any) -> Any:
    name = f"llvm.floor.v{result.count}{result.element.intrinsic_name}"
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(result, [result]), name)
    return builder.call(function, [reals])


@primitive(lambda reals, low, high: reals)
def clamp(builder: Any, result: Any, reals: Any, low: Any, high: Any) -> Any:
    """NaN passes through."""
    raised = builder.select(builder.fcmp_ordered(">", low, reals), low, reals)
    return builder.select(builder.fcmp_ordered("<", high, raised), high, raised)


@primitive(lambda reals: Vector(types.Integer.from_bitwidth(reals.lane.bitwidth, False), reals.count))
def bit_patterns(builder: Any, result: Any, reals: Any) -> Any:
    return builder.bitcast(reals, result)


@primitive(lambda vector: Vector(types.uint32, vector.count))
def low_words(builder: Any, result: Any, vector: Any) -> Any:
    return builder.trunc(vector, result)


@primitive(lambda patterns: types.boolean)
def any_nan(builder: Any, result: Any, patterns: Any) -> Any:
    """Whether a NaN is among bit patterns, joined by `|`, whose other reals lie between 2 and 2^64."""
    exponent_bit = I64(1 << (patterns.type.element.width - 3))
    marks = builder.and_(patterns, emit_splat(builder, exponent_bit, patterns.type))
    lanes = builder.bitcast(builder.icmp_unsigned("!=", marks, marks.type(None)), ir.IntType(TILE))
    return builder.icmp_unsigned("!=", lanes, lanes.type(0))
