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

from qednet.backends.engine.layout import VECTOR_BYTES, WORD

I8, I32, I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)


class Vector(types.Type):
    def __init__(self, lane: types.Number, count: int) -> None:
        self.lane, self.count = lane, count
        super().__init__(f"Vector({lane}, {count})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        lane = manager.lookup(vector.lane).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.count))


def emit_shuffle(builder: Any, first: Any, second: Any, lanes: Sequence[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(I32, len(lanes)), list(lanes)))


def emit_splat(builder: Any, scalar: Any, vector_type: Any) -> Any:
    resize = builder.trunc if scalar.type.width > vector_type.element.width else builder.sext
    first = builder.insert_element(vector_type(ir.Undefined), resize(scalar, vector_type.element), I32(0))
    return emit_shuffle(builder, first, first, [0] * vector_type.count)


def emit_load(builder: Any, address: Any, value_type: Any) -> Any:
    return builder.load(builder.inttoptr(address, value_type.as_pointer()), align=1)


def emit_store(builder: Any, address: Any, value: Any) -> None:
    builder.store(value, builder.inttoptr(address, value.type.as_pointer()), align=1)


def spaced(builder: Any, address: Any, step: Any, count: int) -> list[Any]:
    return [builder.add(address, builder.mul(step, I64(i))) for i in range(count)]


def _define(function: Callable, on_integers: str, on_reals: str = "") -> None:
    @type_callable(function)
    def typer(context: Any) -> Callable:
        return lambda left, right: left if isinstance(left, Vector) else None

    @lower_builtin(function, Vector, Vector)
    @lower_builtin(function, Vector, types.Integer)
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = args
        if not isinstance(right.type, ir.VectorType):
            right = emit_splat(builder, right, left.type)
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


def primitive(type_result: Callable) -> Callable:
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


@primitive(lambda address, kind: kind)
def load(builder: Any, result: Any, address: Any, kind: Any) -> Any:
    """Reads a scalar or a vector. `kind` is its type, or a value of that type."""
    return emit_load(builder, address, result)


@primitive(lambda address, index: types.int64)
def word(builder: Any, result: Any, address: Any, index: Any) -> Any:
    """Reads from an array of signed 32-bit words."""
    return builder.sext(emit_load(builder, builder.add(address, builder.mul(index, I64(WORD))), I32), result)


@primitive(lambda address, value: types.void)
def store(builder: Any, result: Any, address: Any, value: Any) -> None:
    """Writes a vector, or a long. An integer of any type takes eight bytes; `copy_value` writes fewer."""
    emit_store(builder, address, value)


@primitive(lambda source, target, kind: kind.dtype if isinstance(kind, types.Array) else kind)
def copy_value(builder: Any, result: Any, source: Any, target: Any, kind: Any) -> Any:
    """Copies one value. `kind` is its type, or an array of that type."""
    value = emit_load(builder, source, result)
    emit_store(builder, target, value)
    return value


@primitive(lambda scalar, kind: kind)
def splat(builder: Any, result: Any, scalar: Any, kind: Any) -> Any:
    return emit_splat(builder, scalar, result)


@primitive(lambda vector, kind: kind)
def view(builder: Any, result: Any, vector: Any, kind: Any) -> Any:
    """The same bits in other lanes."""
    return builder.bitcast(vector, result)


def _prefetch(builder: Any, address: Any) -> None:
    pointer = builder.inttoptr(address, I8.as_pointer())
    signature = ir.FunctionType(ir.VoidType(), [pointer.type, I32, I32, I32])
    function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
    builder.call(function, [pointer, I32(0), I32(2), I32(1)])


@primitive(lambda address: types.void)
def prefetch(builder: Any, result: Any, address: Any) -> None:
    """Asks for a line to be brought to the second-level cache. Any address is safe."""
    _prefetch(builder, address)


@primitive(lambda spans: types.void)
def fetch_ahead(builder: Any, result: Any, spans: Any) -> None:
    """Prefetches the next two lines of input and one of output, and moves past them.

    `spans` is the address of four longs: the start and end of each. A burst of prefetches would stall, so
    the kernels call this all through their arithmetic, and memory then works while they do.
    """
    for span, n_lines in zip(spaced(builder, spans, I64(16), 2), (2, 1), strict=True):
        start, end = (emit_load(builder, place, I64) for place in spaced(builder, span, I64(8), 2))
        *lines, after = spaced(builder, start, I64(VECTOR_BYTES), n_lines + 1)
        for line in lines:
            _prefetch(builder, line)
        emit_store(builder, span, builder.select(builder.icmp_signed("<", after, end), after, end))


@primitive(lambda address, *arguments: types.void)
def call(builder: Any, result: Any, address: Any, *arguments: Any) -> None:
    """Calls a `numba.cfunc` of 64-bit integers by its address."""
    signature = ir.FunctionType(ir.VoidType(), [I64] * len(arguments))
    builder.call(builder.inttoptr(address, signature.as_pointer()), arguments)


@primitive(lambda bits: types.int64)
def popcount(builder: Any, result: Any, bits: Any) -> Any:
    return builder.ctpop(bits)
