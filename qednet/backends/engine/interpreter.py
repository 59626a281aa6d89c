"""Runs a program on one block of codes. layout.py lists the instructions.

It works on addresses alone and is called through its own, so that one compiled copy serves every model and
every type of row. Each helper takes the address of an instruction and returns that of the next.
"""

from functools import cache
from typing import Any

import numba
from numba import int64, uint8, uint16, uint32, uint64

from qednet._support.jit import callback, helper
from qednet.backends.engine import layout
from qednet.backends.engine.layout import BLOCK_ROWS, GROUPS, VECTOR_BYTES, WORD
from qednet.backends.engine.native import Avx512, instruction_set
from qednet.backends.engine.planes import (
    add_where,
    at_least,
    choose,
    choose_by_bits,
    choose_of_16,
    in_row_order,
    load_groups,
    slice_bits,
    widen,
)
from qednet.backends.engine.vectors import (
    Vector,
    call,
    copy_value,
    fetch_ahead,
    load,
    splat,
    store,
    view,
    word,
)

PLANE = Vector(uint64, VECTOR_BYTES // 8)
BYTES = Vector(uint8, VECTOR_BYTES)
WORDS = Vector(uint32, VECTOR_BYTES // 4)
INDICES = Vector(uint16, BLOCK_ROWS)
# One code byte of a whole block, in lanes of each size.
BLOCK8, BLOCK16 = Vector(uint8, BLOCK_ROWS), Vector(uint16, BLOCK_ROWS // 2)
BLOCK32, BLOCK64 = Vector(uint32, BLOCK_ROWS // 4), Vector(uint64, BLOCK_ROWS // 8)
# The groups whose two sums of 16 bits fit the CPU's registers together.
STRIP_GROUPS = GROUPS if instruction_set() is Avx512 else 2
STRIP16 = Vector(uint16, STRIP_GROUPS * VECTOR_BYTES // 2)
# The numbers of 64 rows.
SHORTS, LONGS = Vector(uint16, VECTOR_BYTES), Vector(uint64, VECTOR_BYTES)
ENTRY = 4 * WORD  # a term or a test of a sum
BOTH_BYTES = 0x0101
MUXES_A_FETCH = 8


@helper
def _mux(at: int, planes: int) -> int:
    select = load(planes + word(at, 1), PLANE)
    low, high = load(planes + word(at, 2), PLANE), load(planes + word(at, 3), PLANE)
    store(planes + word(at, 0), choose(select, low, high))
    return at + 4 * WORD


@helper
def _add(at: int, planes: int) -> int:
    first, second = load(planes + word(at, 2), PLANE), load(planes + word(at, 3), PLANE)
    third = load(planes + word(at, 4), PLANE)
    store(planes + word(at, 0), first ^ second ^ third)
    store(planes + word(at, 1), choose(first ^ second, first, third))
    return at + 5 * WORD


@helper
def _tables(at: int, planes: int, spare: int, spans: int) -> int:
    first, second = load(planes + word(at, 0), PLANE), load(planes + word(at, 1), PLANE)
    of_first = splat(0, PLANE), first ^ -1, first, splat(-1, PLANE)
    for truth in range(16):
        store(spare + truth * VECTOR_BYTES, choose(second, of_first[truth % 4], of_first[truth // 4]))
    table, end = at + 3 * WORD, at + (3 + 9 * word(at, 2)) * WORD
    while table < end:
        store(planes + word(table, 0), choose_of_16(table + WORD, planes, spare, PLANE))
        table += 9 * WORD
        fetch_ahead(spans)
    return end


@helper
def _slice(at: int, codes: int, group_step: int, planes: int) -> int:
    slice_bits(codes + word(at, 8), group_step, at, planes)
    return at + 9 * WORD


@helper
def _sum_parts(at: int) -> tuple[int, int, int, int]:
    """The bias of a sum, and the addresses of its terms, its tests and its end."""
    terms = at + 4 * WORD
    tests = terms + ENTRY * word(at, 0)
    return load(at + 2 * WORD, int64), terms, tests, tests + ENTRY * word(at, 1)


@helper
def _test_bytes(sums: Any, test: int, end: int, planes: int) -> int:
    while test < end:
        store(planes + word(test, 0), at_least(sums, word(test, 2)) ^ word(test, 1))
        test += ENTRY
    return end


@helper
def _compare(at: int, codes: int, group_step: int, planes: int) -> int:
    _, term, tests, end = _sum_parts(at)
    return _test_bytes(load_groups(codes + word(term, 0), group_step, BLOCK8), tests, end, planes)


@helper
def _sum8(at: int, codes: int, group_step: int, planes: int, spans: int) -> int:
    """Few CPUs can shift or multiply single bytes, so two rows share a lane.

    Carries between the two cancel, because each finished sum fits its byte.
    """
    bias, term, tests, end = _sum_parts(at)
    sums = splat(bias * BOTH_BYTES, BLOCK16)
    while term < tests:
        pairs = load_groups(codes + word(term, 0), group_step, BLOCK16)
        sums = sums + ((pairs >> word(term, 1)) & (word(term, 2) * BOTH_BYTES)) * word(term, 3)
        term += ENTRY
        fetch_ahead(spans)
    return _test_bytes(view(sums, BLOCK8), tests, end, planes)


@helper
def _sum16(at: int, codes: int, group_step: int, planes: int, spans: int) -> int:
    """Sums whole lanes, and their odd rows apart. The even rows' sum is then the difference."""
    bias, terms, tests, end = _sum_parts(at)
    for first in range(0, GROUPS, STRIP_GROUPS):
        both, odd = splat(bias * BOTH_BYTES, STRIP16), splat(bias, STRIP16)
        for term in range(terms, tests, ENTRY):
            pairs = load_groups(codes + first * group_step + word(term, 0), group_step, STRIP16)
            if word(term, 2) != 255:
                pairs = (pairs >> word(term, 1)) & (word(term, 2) * BOTH_BYTES)
            both = both + pairs * word(term, 3)
            odd = odd + (pairs >> 8) * word(term, 3)
            if term // ENTRY * STRIP_GROUPS % GROUPS == first:  # once a term, spread over the strips
                fetch_ahead(spans)
        even = both - (odd << 8)
        for test in range(tests, end, ENTRY):
            result = planes + word(test, 0)
            fired = at_least(even, word(test, 2)) | (at_least(odd, word(test, 2)) << 8)
            store(result, (load(result, fired) if first else splat(word(test, 1), fired)) ^ (fired << first))
    return end


@helper
def _sum_wide(at: int, codes: int, group_step: int, planes: int, block: Any, lane_bits: int) -> int:
    """Takes the rows that share a lane in turn."""
    bias, terms, tests, end = _sum_parts(at)
    for low_bit in range(0, lane_bits, 8):
        sums = splat(bias, block)
        for term in range(terms, tests, ENTRY):
            lanes = load_groups(codes + word(term, 0), group_step, block)
            sums = sums + ((lanes >> (low_bit + word(term, 1))) & word(term, 2)) * word(term, 3)
        for test in range(tests, end, ENTRY):
            result = planes + word(test, 0)
            fired = (at_least(sums, load(test + 2 * WORD, int64)) ^ (word(test, 1) & 255)) << low_bit
            store(result, fired | load(result, fired) if low_bit else fired)
    return end


@helper
def _is_tiled(places: int) -> bool:
    """If so, a plane's bits are in the rows' order."""
    return load(places + 2, uint16) == VECTOR_BYTES


@helper
def _write_by_bit(plane: int, table: int, out: int, size: int, answers: Any) -> None:
    low, high = splat(load(table, int64), answers), splat(load(table + 8, int64), answers)
    for i in range(GROUPS * size):
        store(out + VECTOR_BYTES * i, choose_by_bits(plane + i * (8 // size), low, high))


@helper
def _write_by_index(
    indices: int, table: int, places: int, count: int, out: int, size: int, answer: Any
) -> None:
    if _is_tiled(places):  # the block is whole and its places are known, so the inner loop unrolls
        for lane in range(VECTOR_BYTES):
            for group in range(GROUPS):
                index = load(indices + 2 * (group * VECTOR_BYTES + lane), uint16)
                copy_value(table + 8 * int64(index), out + size * (lane * GROUPS + group), answer)
    else:
        for row in range(count):
            index = load(indices + 2 * int64(load(places + 2 * row, uint16)), uint16)
            copy_value(table + 8 * int64(index), out + size * row, answer)


@helper
def _lookup(
    at: int, n_bits: int, planes: int, spare: int, places: int, count: int, out: int, size: int
) -> None:
    table = at + WORD * n_bits
    if n_bits == 1 and _is_tiled(places):
        if size == 1:
            _write_by_bit(planes + word(at, 0), table, out, 1, BYTES)
        elif size == 4:
            _write_by_bit(planes + word(at, 0), table, out, 4, WORDS)
        else:
            _write_by_bit(planes + word(at, 0), table, out, 8, PLANE)
        return
    indices = splat(0, INDICES)
    for bit in range(n_bits):
        indices = add_where(indices, load(planes + word(at, bit), BYTES), 1 << bit)
    store(spare, indices)
    if size == 1:
        _write_by_index(spare, table, places, count, out, 1, uint8)
    elif size == 4:
        _write_by_index(spare, table, places, count, out, 4, uint32)
    else:
        _write_by_index(spare, table, places, count, out, 8, int64)


@helper
def _bytes_of(at: int, n_bits: int, planes: int, is_tiled: bool, part: int) -> Any:
    """Up to eight planes, whose offsets are at `at`, as a byte for each of the 64 rows of one part."""
    zeros, ones = splat(0, BYTES), splat(1, BYTES)
    total = zeros
    if is_tiled:
        for bit in range(n_bits - 1, -1, -1):
            total = total + total + choose_by_bits(planes + word(at, bit) + 8 * part, zeros, ones)
        return total
    for bit in range(n_bits - 1, -1, -1):
        total = total + total + (view(load(planes + word(at, bit), PLANE) >> part, BYTES) & 1)
    return in_row_order(total)


@helper
def _write_number(
    at: int, planes: int, spare: int, places: int, count: int, out: int, size: int, kind: Any
) -> int:
    n_bits, first = word(at, 0), at + 3 * WORD
    for start in range(0, count, VECTOR_BYTES):
        numbers, part = splat(load(at + WORD, int64), kind), start // VECTOR_BYTES
        for low in range(0, n_bits, 8):
            some = _bytes_of(first + low * WORD, min(8, n_bits - low), planes, _is_tiled(places), part)
            numbers = numbers + (widen(some, kind) << low)
        if start + VECTOR_BYTES <= count:
            store(out + size * start, numbers)
        else:
            store(spare, numbers)
            for byte in range(size * (count - start)):
                copy_value(spare + byte, out + size * start + byte, uint8)
    return first + n_bits * WORD


def _interpret(
    program: int,
    codes: int,
    group_step: int,
    planes: int,
    spare: int,
    spans: int,
    places: int,
    count: int,
    out: int,
    out_step: int,
) -> None:
    """`places` tells where each of the `count` rows lies in the block. `spare` has room for 16 vectors."""
    at = program + layout.FIRST_RUN * WORD
    while True:
        operation, length = word(at, 0), word(at, 1)
        at += 2 * WORD
        if operation == layout.MUX:
            for i in range(length):
                at = _mux(at, planes)
                if i % MUXES_A_FETCH == 0:
                    fetch_ahead(spans)
        elif operation == layout.ADD:
            for _ in range(length):
                at = _add(at, planes)
        elif operation == layout.TABLES:
            for _ in range(length):
                at = _tables(at, planes, spare, spans)
        elif operation == layout.SLICE:
            for _ in range(length):
                at = _slice(at, codes, group_step, planes)
        elif operation == layout.COMPARE:
            for _ in range(length):
                at = _compare(at, codes, group_step, planes)
        elif operation == layout.SUM8:
            for _ in range(length):
                at = _sum8(at, codes, group_step, planes, spans)
        elif operation == layout.SUM16:
            for _ in range(length):
                at = _sum16(at, codes, group_step, planes, spans)
        elif operation == layout.SUM32:
            for _ in range(length):
                at = _sum_wide(at, codes, group_step, planes, BLOCK32, 32)
        elif operation == layout.SUM64:
            for _ in range(length):
                at = _sum_wide(at, codes, group_step, planes, BLOCK64, 64)
        elif operation == layout.NATIVE:
            call(load(at, int64), planes, spans)
            at += 2 * WORD
        elif operation == layout.LOOKUP:
            _lookup(at, length, planes, spare, places, count, out, word(program, layout.ANSWER_SIZE))
            return
        else:
            for i in range(length):
                if word(program, layout.ANSWER_SIZE) == 2:
                    at = _write_number(at, planes, spare, places, count, out + i * out_step, 2, SHORTS)
                else:
                    at = _write_number(at, planes, spare, places, count, out + i * out_step, 8, LONGS)
            return


@cache
def interpreter() -> Any:
    return callback(_interpret, numba.void(*[int64] * 10))
