"""LLVM's generic vectors as a Numba type, with loads and stores at raw addresses.

Nothing here names an instruction set: LLVM splits each vector into whatever registers the CPU has.
Integer lanes are unsigned and wrap. A scalar on the right of an operator stands for itself in every lane.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from qednet.engine.layout import GROUPS, TRUTH_SCALE, VECTOR_BYTES, WORD

_I8, _I32, _I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)
TILE = 16  # lanes of 32 bits in a vector


class Vector(types.Type):
    def __init__(self, lane: types.Number, count: int) -> None:
        self.lane, self.count = lane, count
        super().__init__(f"Vector({lane}, {count})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        lane = manager.lookup(vector.lane).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.count))


def _shuffle(builder: Any, first: Any, second: Any, lanes: Sequence[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_I32, len(lanes)), list(lanes)))


def _splat(builder: Any, scalar: Any, vector_type: Any) -> Any:
    resize = builder.trunc if scalar.type.width > vector_type.element.width else builder.sext
    first = builder.insert_element(vector_type(ir.Undefined), resize(scalar, vector_type.element), _I32(0))
    return _shuffle(builder, first, first, [0] * vector_type.count)


def _join(builder: Any, parts: list[Any]) -> Any:
    while len(parts) > 1:
        lanes = range(2 * parts[0].type.count)
        parts = [_shuffle(builder, a, b, lanes) for a, b in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


def _read(builder: Any, address: Any, value_type: Any) -> Any:
    return builder.load(builder.inttoptr(address, value_type.as_pointer()), align=1)


def _write(builder: Any, address: Any, value: Any) -> None:
    builder.store(value, builder.inttoptr(address, value.type.as_pointer()), align=1)


def _spaced(builder: Any, address: Any, step: Any, count: int) -> list[Any]:
    return [builder.add(address, builder.mul(step, _I64(i))) for i in range(count)]


def _define(function: Callable, on_integers: str, on_reals: str = "") -> None:
    @type_callable(function)
    def typer(context: Any) -> Callable:
        return lambda left, right: left if isinstance(left, Vector) else None

    @lower_builtin(function, Vector, Vector)
    @lower_builtin(function, Vector, types.Integer)
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = args
        if not isinstance(right.type, ir.VectorType):
            right = _splat(builder, right, left.type)
        is_real = isinstance(signature.return_type.lane, types.Float)
        return getattr(builder, on_reals if is_real else on_integers)(left, right)


_define(operator.add, "add", "fadd")
_define(operator.mul, "mul", "fmul")
_define(operator.sub, "sub")
_define(operator.and_, "and_")
_define(operator.or_, "or_")
_define(operator.xor, "xor")
_define(operator.lshift, "shl")
_define(operator.rshift, "lshr")


def _primitive(type_result: Callable) -> Callable:
    """Makes an intrinsic of `emit(builder, result_type, *args)`, given the result's type from the arguments'.

    An argument that is a type, such as `int32`, stands for that type. Every integer arrives as 64 bits.
    """

    def decorate(emit: Callable) -> Any:
        def typer(typing_context: Any, *given: Any) -> Any:
            result = type_result(*(getattr(kind, "instance_type", kind) for kind in given))

            def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
                values = [
                    context.cast(builder, value, kind, types.int64)
                    if isinstance(kind, types.Integer)
                    else value
                    for value, kind in zip(cgutils.unpack_tuple(builder, args[0]), given, strict=True)
                ]
                return emit(builder, context.get_value_type(result), *values) or context.get_dummy_value()

            return result(types.StarArgTuple.from_types(given)), generate

        typer.__name__, typer.__doc__ = emit.__name__, emit.__doc__
        return intrinsic(typer)

    return decorate


@_primitive(lambda address, kind: kind)
def load(builder: Any, result: Any, address: Any, kind: Any) -> Any:
    """Reads a scalar or a vector. `kind` is its type, or a value of that type."""
    return _read(builder, address, result)


@_primitive(lambda address, index: types.int64)
def word(builder: Any, result: Any, address: Any, index: Any) -> Any:
    """Reads from an array of signed 32-bit words."""
    return builder.sext(_read(builder, builder.add(address, builder.mul(index, _I64(WORD))), _I32), result)


@_primitive(lambda address, value: types.void)
def store(builder: Any, result: Any, address: Any, value: Any) -> None:
    _write(builder, address, value)


@_primitive(lambda scalar, kind: kind)
def splat(builder: Any, result: Any, scalar: Any, kind: Any) -> Any:
    return _splat(builder, scalar, result)


@_primitive(lambda vector, kind: kind)
def view(builder: Any, result: Any, vector: Any, kind: Any) -> Any:
    """The same bits in other lanes."""
    return builder.bitcast(vector, result)


@_primitive(lambda address: types.void)
def prefetch(builder: Any, result: Any, address: Any) -> None:
    """Asks for a line to be brought to the second-level cache. Any address is safe."""
    pointer = builder.inttoptr(address, _I8.as_pointer())
    signature = ir.FunctionType(ir.VoidType(), [pointer.type, _I32, _I32, _I32])
    function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
    builder.call(function, [pointer, _I32(0), _I32(2), _I32(1)])


@_primitive(lambda address, *arguments: types.void)
def call(builder: Any, result: Any, address: Any, *arguments: Any) -> None:
    """Calls a `numba.cfunc` of 64-bit integers by its address."""
    signature = ir.FunctionType(ir.VoidType(), [_I64] * len(arguments))
    builder.call(builder.inttoptr(address, signature.as_pointer()), arguments)


@_primitive(lambda address, step, kind: kind)
def load_groups(builder: Any, result: Any, address: Any, step: Any, kind: Any) -> Any:
    """The vectors of all groups, which lie `step` bytes apart, as one long vector."""
    part = ir.VectorType(result.element, result.count // GROUPS)
    return _join(builder, [_read(builder, place, part) for place in _spaced(builder, address, step, GROUPS)])


@_primitive(lambda sums, limit: Vector(sums.lane, sums.count // GROUPS))
def at_least(builder: Any, result: Any, sums: Any, limit: Any) -> Any:
    """Bit g of each lane tells whether that lane of group g reaches the limit."""
    bits, limits = result(None), _splat(builder, limit, result)
    for group in range(GROUPS):
        part = _shuffle(builder, sums, sums, range(group * result.count, (group + 1) * result.count))
        marked = builder.add(bits, _splat(builder, _I64(1 << group), result))
        bits = builder.select(builder.icmp_unsigned(">=", part, limits), marked, bits)
    return bits


@_primitive(lambda totals, plane, amount: totals)
def add_where(builder: Any, result: Any, totals: Any, plane: Any, amount: Any) -> Any:
    """Adds an amount to those rows of a block whose bit is set in the plane."""
    bits = [builder.and_(plane, _splat(builder, _I64(1 << group), plane.type)) for group in range(GROUPS)]
    chosen = _join(builder, [builder.icmp_unsigned("!=", bit, plane.type(None)) for bit in bits])
    return builder.select(chosen, builder.add(totals, _splat(builder, amount, result)), totals)


def _choose(builder: Any, select: Any, low: Any, high: Any) -> Any:
    return builder.xor(low, builder.and_(builder.xor(low, high), select))


@_primitive(lambda select, low, high: low)
def choose(builder: Any, result: Any, select: Any, low: Any, high: Any) -> Any:
    """Each bit comes from `high` where `select` is set."""
    return _choose(builder, select, low, high)


@_primitive(lambda table, planes, functions, kind: kind)
def choose_of_16(builder: Any, result: Any, table: Any, planes: Any, functions: Any, kind: Any) -> Any:
    """A multiplexer on planes. `table` is the address of the selects and the bytes of one of TABLES."""

    def plane(base: Any, position: int, number_type: Any, scale: int) -> Any:
        number = builder.zext(_read(builder, builder.add(table, _I64(position)), number_type), _I64)
        return _read(builder, builder.add(base, builder.mul(number, _I64(scale))), result)

    selects = [plane(planes, WORD * i, _I32, 1) for i in range(4)]

    def among(first: int, depth: int) -> Any:
        if depth == 0:
            return plane(functions, 4 * WORD + first, _I8, VECTOR_BYTES // TRUTH_SCALE)
        low, high = among(first, depth - 1), among(first + (1 << (depth - 1)), depth - 1)
        return _choose(builder, selects[depth - 1], low, high)

    return among(0, 4)


@_primitive(lambda bits, low, high: low)
def choose_by_bits(builder: Any, result: Any, bits: Any, low: Any, high: Any) -> Any:
    """Lane i comes from `high` if bit i is set."""
    mask = builder.trunc(bits, ir.IntType(result.count))
    return builder.select(builder.bitcast(mask, ir.VectorType(ir.IntType(1), result.count)), high, low)


@_primitive(lambda source, target, step: types.void)
def transpose(builder: Any, result: Any, source: Any, target: Any, step: Any) -> None:
    """Transposes a tile of 16 by 16 words into vectors that lie `step` bytes apart."""
    places = _spaced(builder, source, _I64(VECTOR_BYTES), TILE)
    vectors = [_read(builder, place, ir.VectorType(_I32, TILE)) for place in places]
    for bit in (1, 2, 4, 8):  # each round swaps one bit of the lane's number with that of the vector's
        lower = [TILE + lane - bit if lane & bit else lane for lane in range(TILE)]
        for i in (i for i in range(TILE) if not i & bit):
            pair = vectors[i], vectors[i + bit]
            vectors[i] = _shuffle(builder, *pair, lower)
            vectors[i + bit] = _shuffle(builder, *pair, [lane + bit for lane in lower])
    for place, vector in zip(_spaced(builder, target, step, TILE), vectors, strict=True):
        _write(builder, place, vector)


def _reals_for(rows: types.Array) -> Vector:
    return Vector(types.float64 if rows.dtype == types.float64 else types.float32, TILE)


@intrinsic
def load_reals(typing_context: Any, address: Any, rows: Any) -> Any:
    """Reads 16 values of the type that `rows` holds, as float64 if they are that, else as float32."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = _read(builder, args[0], ir.VectorType(context.get_value_type(rows.dtype), TILE))
        if isinstance(rows.dtype, types.Float):
            return values
        convert = builder.sitofp if rows.dtype.signed else builder.uitofp
        return convert(values, context.get_value_type(signature.return_type))

    return _reals_for(rows)(types.int64, rows), generate


@_primitive(lambda source, target, rows: rows.dtype)
def copy_value(builder: Any, result: Any, source: Any, target: Any, rows: Any) -> Any:
    """Copies one value of the type that `rows` holds."""
    value = _read(builder, source, result)
    _write(builder, target, value)
    return value


@_primitive(lambda address, index, rows: _reals_for(rows))
def load_constants(builder: Any, result: Any, address: Any, index: Any, rows: Any) -> Any:
    """Reads from an array of vectors of the type that `load_reals` gives."""
    return builder.load(builder.gep(builder.inttoptr(address, result.as_pointer()), [index]), align=1)


@_primitive(lambda reals: reals)
def floor(builder: Any, result: Any, reals: Any) -> Any:
    name = f"llvm.floor.v{result.count}{result.element.intrinsic_name}"
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(result, [result]), name)
    return builder.call(function, [reals])


@_primitive(lambda reals, low, high: reals)
def clamp(builder: Any, result: Any, reals: Any, low: Any, high: Any) -> Any:
    """NaN passes through."""
    raised = builder.select(builder.fcmp_ordered(">", low, reals), low, reals)
    return builder.select(builder.fcmp_ordered("<", high, raised), high, raised)


@_primitive(lambda reals: Vector(types.Integer.from_bitwidth(reals.lane.bitwidth, False), reals.count))
def bit_patterns(builder: Any, result: Any, reals: Any) -> Any:
    return builder.bitcast(reals, result)


@_primitive(lambda vector: Vector(types.uint32, vector.count))
def low_words(builder: Any, result: Any, vector: Any) -> Any:
    return builder.trunc(vector, result)


@_primitive(lambda patterns: types.boolean)
def any_nan(builder: Any, result: Any, patterns: Any) -> Any:
    """Whether a NaN is among bit patterns, joined by `|`, whose other reals lie between 2 and 2^64."""
    exponent_bit = _I64(1 << (patterns.type.element.width - 3))
    marks = builder.and_(patterns, _splat(builder, exponent_bit, patterns.type))
    lanes = builder.bitcast(builder.icmp_unsigned("!=", marks, marks.type(None)), ir.IntType(TILE))
    return builder.icmp_unsigned("!=", lanes, lanes.type(0))
