"""Runs a program on one block of codes. layout.py lists the instructions.

It works on addresses alone and is called through its own, so that one compiled copy serves every model and
every type of row. Each helper takes the address of an instruction and returns that of the next.
"""

from functools import cache
from typing import Any

import numba
from numba import int32, int64, uint8, uint16, uint32, uint64

from qednet.engine import layout
from qednet.engine.compiling import compile_kernel, helper
from qednet.engine.layout import BLOCK_ROWS, VECTOR_BYTES
from qednet.engine.vectors import (
    Vector,
    add_where,
    at_least,
    choose_of_16,
    load,
    load_groups,
    splat,
    store,
    view,
)

PLANE = Vector(uint64, VECTOR_BYTES // 8)
BYTES = Vector(uint8, VECTOR_BYTES)
INDICES = Vector(uint16, BLOCK_ROWS)
# One code byte of a whole block, in lanes of each size.
BLOCK8, BLOCK16, BLOCK32, BLOCK64 = (
    Vector(lane, BLOCK_ROWS * 8 // lane.bitwidth) for lane in (uint8, uint16, uint32, uint64)
)
WORD = 4
ENTRY = 4 * WORD  # a term or a test of a sum
BOTH_BYTES = 0x0101


@helper
def _word(at: int, index: int) -> int:
    return int64(load(at + WORD * index, int32))


@helper
def _choose(select: Any, low: Any, high: Any) -> Any:
    return low ^ ((low ^ high) & select)


@helper
def _mux(at: int, planes: int) -> int:
    select = load(planes + _word(at, 2), PLANE)
    low, high = load(planes + _word(at, 3), PLANE), load(planes + _word(at, 4), PLANE)
    store(planes + _word(at, 1), _choose(select, low, high))
    return at + 5 * WORD


@helper
def _mux16(at: int, planes: int) -> int:
    store(planes + _word(at, 1), choose_of_16(at + 2 * WORD, planes, PLANE))
    return at + 22 * WORD


@helper
def _add(at: int, planes: int) -> int:
    first, second = load(planes + _word(at, 3), PLANE), load(planes + _word(at, 4), PLANE)
    third = load(planes + _word(at, 5), PLANE)
    store(planes + _word(at, 1), first ^ second ^ third)
    store(planes + _word(at, 2), _choose(first ^ second, first, third))
    return at + 6 * WORD


@helper
def _sum_parts(at: int) -> tuple[int, int, int, int]:
    """The bias of a sum, and the addresses of its terms, its tests and its end."""
    terms = at + 5 * WORD
    tests = terms + ENTRY * _word(at, 1)
    return load(at + 3 * WORD, int64), terms, tests, tests + ENTRY * _word(at, 2)


@helper
def _byte_pairs(term: int, codes: int, group_step: int) -> Any:
    """What a term reads, two rows to a lane, since few CPUs can shift or multiply single bytes."""
    pairs = load_groups(codes + _word(term, 0), group_step, BLOCK16)
    if _word(term, 2) != 255:
        pairs = (pairs >> _word(term, 1)) & (_word(term, 2) * BOTH_BYTES)
    return pairs


@helper
def _sum8(at: int, codes: int, group_step: int, planes: int) -> int:
    bias, term, test, end = _sum_parts(at)
    # Carries between the two rows of a lane cancel, because each finished sum fits its byte.
    sums = splat(bias * BOTH_BYTES, BLOCK16)
    while term < test:
        sums = sums + _byte_pairs(term, codes, group_step) * _word(term, 3)
        term += ENTRY
    while test < end:
        fired = at_least(view(sums, BLOCK8), _word(test, 2))
        store(planes + _word(test, 0), fired ^ _word(test, 1))
        test += ENTRY
    return end


@helper
def _sum16(at: int, codes: int, group_step: int, planes: int) -> int:
    bias, term, test, end = _sum_parts(at)
    both, odd = splat(bias * BOTH_BYTES, BLOCK16), splat(bias, BLOCK16)
    while term < test:
        pairs = _byte_pairs(term, codes, group_step)
        both = both + pairs * _word(term, 3)
        odd = odd + (pairs >> 8) * _word(term, 3)
        term += ENTRY
    even = both - (odd << 8)
    while test < end:
        fired = at_least(even, _word(test, 2)) | (at_least(odd, _word(test, 2)) << 8)
        store(planes + _word(test, 0), fired ^ _word(test, 1))
        test += ENTRY
    return end


@helper
def _sum_wide(at: int, codes: int, group_step: int, planes: int, block: Any, lane_bits: int) -> int:
    """Takes the rows that share a lane in turn."""
    bias, terms, tests, end = _sum_parts(at)
    for low_bit in range(0, lane_bits, 8):
        sums = splat(bias, block)
        for term in range(terms, tests, ENTRY):
            lanes = load_groups(codes + _word(term, 0), group_step, block)
            sums = sums + ((lanes >> (low_bit + _word(term, 1))) & _word(term, 2)) * _word(term, 3)
        for test in range(tests, end, ENTRY):
            result = planes + _word(test, 0)
            fired = (at_least(sums, load(test + 2 * WORD, int64)) ^ (_word(test, 1) & 255)) << low_bit
            store(result, fired | load(result, fired) if low_bit else fired)
    return end


@helper
def _lookup(at: int, planes: int, spare: int, places: int, count: int, out: int) -> None:
    indices = splat(0, INDICES)
    for bit in range(_word(at, 1)):
        indices = add_where(indices, load(planes + _word(at, 2 + bit), BYTES), 1 << bit)
    store(spare, indices)
    table = at + WORD * (2 + _word(at, 1))
    for row in range(count):
        index = load(spare + 2 * int64(load(places + 2 * row, uint16)), uint16)
        store(out + 8 * row, load(table + 8 * int64(index), int64))


@helper
def _copy_codes(at: int, codes: int, group_step: int, places: int, count: int, out: int, step: int) -> None:
    for field in range(_word(at, 1)):
        low, high = _word(at, 2 + 2 * field), _word(at, 3 + 2 * field)
        for row in range(count):
            place = int64(load(places + 2 * row, uint16))
            base = codes + place // VECTOR_BYTES * group_step + place % VECTOR_BYTES
            code = int64(load(base + low, uint8))
            if high >= 0:
                code += int64(load(base + high, uint8)) << 8
            store(out + field * step + 8 * row, code)


def _interpret(
    at: int,
    codes: int,
    group_step: int,
    planes: int,
    spare: int,
    places: int,
    count: int,
    out: int,
    out_step: int,
    upcoming: int,
    upcoming_end: int,
) -> None:
    """`places` tells where each of the `count` rows lies in the block. `spare` has room for 1 KiB."""
    while True:
        operation = _word(at, 0)
        if operation == layout.MUX:
            at = _mux(at, planes)
        elif operation == layout.MUX16:
            at = _mux16(at, planes)
        elif operation == layout.ADD:
            at = _add(at, planes)
        elif operation == layout.SUM8:
            at = _sum8(at, codes, group_step, planes)
        elif operation == layout.SUM16:
            at = _sum16(at, codes, group_step, planes)
        elif operation == layout.SUM32:
            at = _sum_wide(at, codes, group_step, planes, BLOCK32, 32)
        elif operation == layout.SUM64:
            at = _sum_wide(at, codes, group_step, planes, BLOCK64, 64)
        elif operation == layout.LOOKUP:
            _lookup(at, planes, spare, places, count, out)
            return
        else:
            _copy_codes(at, codes, group_step, places, count, out, out_step)
            return


@cache
def interpreter() -> Any:
    return compile_kernel(numba.cfunc, _interpret, numba.void(*[int64] * 11))
