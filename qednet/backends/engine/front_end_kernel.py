"""The compiled loops of a front end. Each signal is worked out for a chunk of samples before the next is."""

from enum import IntEnum

import numpy as np

from qednet._support.jit import borrowing_kernel, helper
from qednet.backends.engine.vectors import popcount

CHUNK = 2048
WORDS = CHUNK // 64 + 1  # a register has one more value than there are samples
_ONE, _ALL = np.uint64(1), ~np.uint64(0)


class Op(IntEnum):
    SET = 0
    ADD = 1
    COMPARE = 2
    PATTERN = 3
    UNPACK = 4
    DELAY = 5
    DELAY_BIT = 6
    LEAK = 7
    TRIGGER = 8
    LATCH = 9
    # These give a value only where a block starts or a window ends.
    COUNT = 10
    TOTAL = 11
    HIGHEST = 12
    LOWEST = 13
    HOLD = 14
    HOLD_STATE = 15


@helper
def _bit(words: np.ndarray, time: int) -> int:
    return int(np.int64(words[time >> 6] >> np.uint64(time & 63) & _ONE))


@helper
def ones_between(words: np.ndarray, start: int, stop: int) -> int:
    """How many of the bits from `start` up to `stop` are set. There must be a word at `stop`."""
    count = popcount(words[stop >> 6] & ~(_ALL << np.uint64(stop & 63)))
    for word in words[start >> 6 : stop >> 6]:
        count += popcount(word)
    return count - popcount(words[start >> 6] & ~(_ALL << np.uint64(start & 63)))


@borrowing_kernel
def _slide(ops: np.ndarray, values: np.ndarray, bits: np.ndarray, state: np.ndarray, length: int) -> None:
    n_words, term, firings = length // 64 + 1, bits[-1], bits[-2]
    for op in ops:
        kind, target, drop = op[0], op[1], op[3]
        own, own_bits = values[target], bits[target]
        if kind == Op.PATTERN:
            own_bits[:] = 0
            for cell in range(1 << op[2]):
                if op[4] >> cell & 1:
                    term[:] = _ALL
                    for i in range(op[2]):
                        read, flip = bits[op[5 + i]], np.uint64(0) if cell >> i & 1 else _ALL
                        for word in range(n_words):
                            term[word] &= read[word] ^ flip
                    for word in range(n_words):
                        own_bits[word] |= term[word]
            continue
        source, source_bits = values[op[2]], bits[op[2]]
        if kind == Op.SET:
            weight = op[4]
            for time in range(length):
                own[time] = weight * (source[time] >> drop)
        elif kind == Op.ADD:
            weight = op[4]
            for time in range(length):
                own[time] += weight * (source[time] >> drop)
        elif kind == Op.COMPARE:
            threshold = op[4]
            for word in range((length + 63) // 64):
                packed, lanes = np.uint64(0), source[64 * word : 64 * word + 64]
                for lane in range(64):
                    packed |= np.uint64(lanes[lane] >= threshold) << np.uint64(lane)
                own_bits[word] = packed
        elif kind == Op.UNPACK:
            for time in range(length):
                own[time] = _bit(source_bits, time)
        elif kind == Op.DELAY_BIT:
            own_bits[0] = source_bits[0] << _ONE | np.uint64(state[target])
            for word in range(n_words - 1):
                own_bits[word + 1] = source_bits[word + 1] << _ONE | source_bits[word] >> np.uint64(63)
            state[target] = _bit(own_bits, length)
        elif kind == Op.TRIGGER:
            sustain, is_armed, dead_left = bits[op[4]], state[target] & 1, state[target] >> 1
            own_bits[:] = 0
            for time in range(length):
                is_high = _bit(source_bits, time)
                if dead_left:
                    dead_left -= 1
                elif is_high & is_armed:
                    own_bits[time >> 6] |= _ONE << np.uint64(time & 63)
                    dead_left = op[5]
                is_armed = (is_armed | 1 - _bit(sustain, time)) & 1 - is_high
            state[target] = 2 * dead_left + is_armed
        else:
            own[0] = level = state[target]
            if kind == Op.DELAY:
                for time in range(length):
                    own[time + 1] = source[time] >> drop
            elif kind == Op.LATCH:
                for time in range(length):
                    level = source[time] >> drop if _bit(firings, time) else level
                    own[time + 1] = level
            else:
                shift = op[4]
                for time in range(length):
                    level += (source[time] >> drop) - (level >> shift)
                    own[time + 1] = level
            state[target] = own[length]


@borrowing_kernel
def _gather(
    ops: np.ndarray, values: np.ndarray, bits: np.ndarray, state: np.ndarray, start: int, stop: int, left: int
) -> None:
    """Takes a run of samples, of which only the first can start a block or be held."""
    for op in ops:
        kind, target, source, drop = op[0], op[1], op[2], op[3]
        if kind >= Op.HOLD:
            if left == op[4]:
                value = state[source] if kind == Op.HOLD_STATE else values[source, start]
                state[target] = min(max((value >> drop) - op[5], 0), op[6])
            continue
        is_first = left & op[4] - 1 == op[4] - 1 or left >= op[5] - 1
        level = state[target]
        if is_first:
            level = 0 if kind <= Op.TOTAL else values[source, start] >> drop
        if kind == Op.COUNT:
            level += ones_between(bits[source], start + is_first, stop)
        else:
            run = values[source, start + is_first : stop]
            if kind == Op.TOTAL:
                for time in range(len(run)):
                    level += run[time] >> drop
            elif kind == Op.HIGHEST:
                for time in range(len(run)):
                    level = max(level, run[time] >> drop)
            else:
                for time in range(len(run)):
                    level = min(level, run[time] >> drop)
        state[target] = level


@borrowing_kernel
def run_front_end(
    samples: np.ndarray,
    edges: np.ndarray,
    due: int,
    first_due: int,
    runs: np.ndarray,
    ops: np.ndarray,
    block_ops: np.ndarray,
    features: np.ndarray,
    values: np.ndarray,
    bits: np.ndarray,
    state: np.ndarray,
    rows: np.ndarray,
    lasts: np.ndarray,
) -> tuple[int, int]:
    """Takes the samples (channels, time) between the edges, of which each inner one starts a recording.

    `due` is the place of the next window's last sample, and `first_due` that in a new recording. With a
    trigger, the second is -1, and the first has passed unless a gate is open. Returns the count of rows, and
    what is then due.
    """
    answer, hop, has_trigger, firings = 0, len(runs), first_due < 0, bits[-2]
    for recording in range(len(edges) - 1):
        if recording:
            state[:] = 0
            due = edges[recording] + first_due
        for first in range(edges[recording], edges[recording + 1], CHUNK):
            length = min(CHUNK, edges[recording + 1] - first)
            for channel in range(len(samples)):
                own, given = values[channel], samples[channel, first:]
                for time in range(length):
                    own[time] = given[time]
            _slide(ops, values, bits, state, length)
            start = 0
            while start < length:
                left = (due - first - start) % hop
                stop, fires = min(start + runs[left], length), False
                if has_trigger and ones_between(firings, start, stop):
                    stop, fires = start + 1, True
                    while not _bit(firings, stop - 1):
                        stop += 1
                _gather(block_ops, values, bits, state, start, stop, left)
                last = first + stop - 1
                if last == due or (fires and last < due):
                    for i in range(len(features)):
                        signal, place = features[i, 0], features[i, 1]
                        if place == 2:
                            rows[answer, i] = state[signal]
                        else:
                            rows[answer, i] = _bit(bits[signal], stop) if place else values[signal, stop]
                    lasts[answer] = last
                    answer += 1
                if fires or (last == due and not has_trigger):
                    due = last + hop
                start = stop
    return answer, due
