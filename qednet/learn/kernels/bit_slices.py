"""Tables and votes on a block of rows at once, with one bit a row, in LLVM's generic vectors.

A signal is a row of `WORDS` words in an array (signals, WORDS) of uint64.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

WORDS = 16
BLOCK = 64 * WORDS
_AT_ONCE = 8  # words, which fill one of AVX-512's registers
_I64 = ir.IntType(64)
_SLICE = ir.VectorType(_I64, _AT_ONCE)


def _pointers(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """The arguments, with each array as the address of its first item."""
    return [
        context.make_array(kind)(context, builder, value).data if isinstance(kind, types.Array) else value
        for kind, value in zip(signature.args, arguments, strict=True)
    ]


def _item(builder: Any, array: Any, index: Any, offset: int = 0) -> Any:
    return builder.load(builder.gep(array, [builder.add(index, _I64(offset))]))


def _words(builder: Any, signals: Any, signal: Any, first: Any, kind: Any = _SLICE) -> Any:
    address = builder.gep(signals, [builder.add(builder.mul(signal, _I64(WORDS)), first)])
    return builder.bitcast(address, kind.as_pointer())


def _type_look_up(_: Any, signals: Any, steps: Any, step: Any) -> Any:
    """Runs one row of `steps` (steps, 8), of int64: six signals to read, a table, and the signal to write."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        signals, steps, step = _pointers(context, builder, signature, arguments)
        *inputs, table, output = (_item(builder, steps, builder.mul(step, _I64(8)), i) for i in range(8))
        zero, pairs = ir.Constant(_SLICE, None), cgutils.alloca_once(builder, _SLICE, 16)

        def mux(select: Any, low: Any, high: Any) -> Any:
            return builder.xor(low, builder.and_(select, builder.xor(low, high)))

        for first in map(_I64, range(0, WORDS, _AT_ONCE)):
            a, b, *rest = (builder.load(_words(builder, signals, s, first), align=8) for s in inputs)
            # Each four bits of the table name one of the 16 functions of the first two inputs.
            of_a = zero, builder.not_(a), a, builder.not_(zero)
            for truth in range(16):
                builder.store(mux(b, of_a[truth & 3], of_a[truth >> 2]), builder.gep(pairs, [_I64(truth)]))
            truths = (builder.and_(builder.lshr(table, _I64(4 * i)), _I64(15)) for i in range(16))
            level = [_item(builder, pairs, truth) for truth in truths]
            for select in rest:
                level = [mux(select, *level[i : i + 2]) for i in range(0, len(level), 2)]
            builder.store(level[0], _words(builder, signals, output, first), align=8)

    return types.void(signals, steps, types.int64), generate


def _type_transpose(_: Any, signals: Any, start: Any, rows: Any) -> Any:
    """Bit s of rows[r, w] becomes bit r of signals[start + s, w], for 64 signals."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        signals, start, rows = _pointers(context, builder, signature, arguments)
        for first in map(_I64, range(0, WORDS, _AT_ONCE)):
            # In two rounds of eight signals at a time, so that they stay in registers.
            for source, origin, stride in ((signals, start, 8), (rows, _I64(0), 1)):
                with cgutils.for_range(builder, _I64(8)) as loop:
                    lowest = builder.mul(loop.index, _I64(8 // stride))
                    places = [builder.add(lowest, _I64(i * stride)) for i in range(8)]
                    read = (_words(builder, source, builder.add(origin, place), first) for place in places)
                    eight = _swapped(builder, [builder.load(at, align=8) for at in read], stride)
                    for place, value in zip(places, eight, strict=True):
                        builder.store(value, _words(builder, rows, place, first), align=8)

    return types.void(signals, types.int64, rows), generate


def _swapped(builder: Any, eight: list[Any], stride: int) -> list[Any]:
    """Three of the six steps of a transposition by halves."""
    for half in (4, 2, 1):
        kept = sum(1 << bit for bit in range(64) if not bit & half * stride)
        shift, mask = (ir.Constant(_SLICE, [value] * _AT_ONCE) for value in (half * stride, kept))
        for low in (i for i in range(8) if not i & half):
            moved = builder.and_(builder.xor(builder.lshr(eight[low], shift), eight[low + half]), mask)
            eight[low] = builder.xor(eight[low], builder.shl(moved, shift))
            eight[low + half] = builder.xor(eight[low + half], moved)
    return eight


def _type_best_two(_: Any, signals: Any, voters: Any, ends: Any, keys: Any, vote: Any, best: Any) -> Any:
    """Writes each row's largest key and its second largest to `best` (2, BLOCK), of int16.

    Class c starts at keys[c], and gains `vote` for each of the signals voters[ends[c] : ends[c + 1]].
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        signals, voters, ends, keys, vote, best = _pointers(context, builder, signature, arguments)
        n_classes = context.make_array(signature.args[3])(context, builder, arguments[3]).nitems
        lanes, flags = (ir.VectorType(ir.IntType(bits), 128) for bits in (16, 1))
        zeros = ir.Constant(lanes, None)
        first, second, key = (cgutils.alloca_once(builder, lanes) for _ in range(3))

        def spread(value: Any) -> Any:
            one = builder.insert_element(zeros, builder.trunc(value, lanes.element), _I64(0))
            return builder.shuffle_vector(one, zeros, ir.Constant(ir.VectorType(ir.IntType(32), 128), None))

        def chosen(order: str, a: Any, b: Any) -> Any:
            return builder.select(builder.icmp_signed(order, a, b), a, b)

        step = spread(vote)
        with cgutils.for_range_slice(builder, _I64(0), _I64(WORDS), _I64(2)) as (word, _):
            builder.store(zeros, first)
            builder.store(zeros, second)
            with cgutils.for_range(builder, n_classes) as loop:
                builder.store(spread(_item(builder, keys, loop.index)), key)
                low, high = (_item(builder, ends, loop.index, i) for i in range(2))
                with cgutils.for_range_slice(builder, low, high, _I64(1)) as (voter, _):
                    at = _words(builder, signals, _item(builder, voters, voter), word, flags)
                    so_far = builder.load(key)
                    builder.store(
                        builder.select(builder.load(at, align=8), builder.add(so_far, step), so_far), key
                    )
                own, leader = builder.load(key), builder.load(first)
                builder.store(chosen(">", builder.load(second), chosen("<", own, leader)), second)
                builder.store(chosen(">", own, leader), first)
            for place, found in enumerate((first, second)):
                at = builder.gep(best, [builder.add(builder.mul(word, _I64(64)), _I64(place * BLOCK))])
                builder.store(builder.load(found), builder.bitcast(at, lanes.as_pointer()), align=2)

    return types.void(signals, voters, ends, keys, types.int64, best), generate


look_up: Any = intrinsic(_type_look_up)
transpose: Any = intrinsic(_type_transpose)
best_two: Any = intrinsic(_type_best_two)
