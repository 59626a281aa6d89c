"""What each row would gain if one table's output flipped, and which tables depend on which."""

from typing import NamedTuple

import numpy as np

from qednet._support.jit import borrowing_kernel, kernel
from qednet.learn.kernels.bit_slices import BLOCK, WORDS, best_two, look_up, transpose
from qednet.learn.kernels.experts import Experts
from qednet.learn.kernels.vector import nonzero

STEPS = 255  # in a row's weight


class Stakes(NamedTuple):
    """The rows' targets in bytes, since they are read at random and so must fit the cache."""

    targets: np.ndarray  # (blocks, BLOCK, ranks), in steps
    steps: np.ndarray  # (blocks, BLOCK): what one is worth in each row
    least: float  # the gain, in steps, above which a row is kept


class Head(NamedTuple):
    """A class's key has its score in the high bits, and its rank among ties in the low ones."""

    voters: np.ndarray  # slots, by the rank of their class
    ends: np.ndarray  # (classes + 1,): where each class's voters start
    keys: np.ndarray  # (classes,): before any vote
    rank_bits: int
    ranked: np.ndarray  # the class of each rank


@kernel
def depths(inputs: np.ndarray, is_table: np.ndarray, start: np.ndarray) -> np.ndarray:
    """`start`, with each table put one deeper than all that it reads. -1 stands for out of reach."""
    found, changed = start.copy(), True
    while changed:
        changed = False
        for slot in range(len(found)):
            for place in range(inputs.shape[1] * is_table[slot]):
                if found[inputs[slot, place]] >= max(0, found[slot]):
                    found[slot], changed = found[inputs[slot, place]] + 1, True
    return found


@kernel
def readers_of(inputs: np.ndarray, is_table: np.ndarray, voters: np.ndarray) -> np.ndarray:
    """How often each slot is read by the vote, and by the tables that it depends on."""
    readers, waiting, count = (
        np.zeros(len(inputs), np.int64),
        np.empty(inputs.size + len(voters), np.int64),
        0,
    )
    for slot in voters:
        waiting[count], count = slot, count + 1
    while count:
        slot, count = waiting[count - 1], count - 1
        readers[slot] += 1
        for place in range(inputs.shape[1] * (is_table[slot] and readers[slot] == 1)):
            waiting[count], count = inputs[slot, place], count + 1
    return readers


@kernel
def _plan(tables: Experts, order: np.ndarray, flipped: int, steps: np.ndarray, places: np.ndarray) -> int:
    """Writes and counts the steps of `look_up` for the tables in `order`, or for those that a flip changes.

    Flipped signals lie after all the others. `places` gets where each slot's then is.
    """
    (slots, width), count = tables.inputs.shape, 0
    for slot in range(slots):
        places[slot] = slot
    for slot in order:
        is_changed = slot == flipped
        for place in range(6):
            # Slot 0 always fires, so a narrow table is read from the top of a full one.
            steps[count, place] = places[tables.inputs[slot, place]] if place < width else 0
            is_changed |= steps[count, place] >= slots
        table = np.int64(tables.tables[slot]) << 64 - (1 << width)
        places[slot] = slot + slots * is_changed
        steps[count, 6], steps[count, 7] = ~table if slot == flipped else table, places[slot]
        count += is_changed or flipped < 0
    return count


@kernel
def _decide(
    signals: np.ndarray, steps: np.ndarray, voters: np.ndarray, head: Head, reach: int, best: np.ndarray
) -> None:
    """Runs the steps and the vote. best[0] gets the lead above the winner's rank, and best[1] the next rank.

    Leads stop at `reach`, where the runner-up no longer matters, and is given as 0.
    """
    for step in range(len(steps)):
        look_up(signals, steps, step)
    best_two(signals, voters, head.ends, head.keys, 1 << head.rank_bits, best)
    first, second, mask = best[0], best[1], np.int16((1 << head.rank_bits) - 1)
    far = np.int16(reach << head.rank_bits)
    for row in range(len(first)):
        lead = min(np.int16(np.int16(first[row] - second[row]) & ~mask), far)
        first[row] = lead | np.int16(first[row] & mask)
        second[row] = np.int16(second[row] & mask) if lead < far else np.int16(0)


@borrowing_kernel
def _earn(
    targets: np.ndarray, best: np.ndarray, rows: np.ndarray, bits: int, doubts: np.ndarray, earned: np.ndarray
) -> None:
    """Adds what each of the rows earns to `earned`, and negates that, so that two calls give a difference."""
    for i in range(len(rows)):
        row = rows[i]
        first, second = np.uint32(best[0, row]), np.uint32(best[1, row])
        won, lost = np.float32(targets[row, first & np.uint32((1 << bits) - 1)]), targets[row, second]
        earned[i] = -earned[i] - won - doubts[first >> np.uint32(bits)] * (np.float32(lost) - won)


@borrowing_kernel
def _keep(
    rows: np.ndarray,
    earned: np.ndarray,
    steps: np.ndarray,
    least: float,
    by_row: np.ndarray,
    own: np.ndarray,
    start: int,
    words: np.ndarray,
    gains: np.ndarray,
) -> tuple[int, int]:
    """Appends the rows that gain or lose enough. Returns the new count, and how far it read."""
    count = start
    for i in range(len(rows)):
        if count == len(gains):
            return len(gains), int(rows[i])
        line, column = rows[i] & np.uint32(63), rows[i] >> np.uint32(6)
        for word in range(len(by_row)):
            words[word, np.uint64(count)] = by_row[word, line, column]
        gain = earned[i] * steps[rows[i]]
        gains[np.uint64(count)] = -gain if own[column] >> np.uint64(line) & np.uint64(1) else gain
        count += abs(earned[i]) > least
    return count, BLOCK


@kernel
def flip_gains(
    tables: Experts,
    order: np.ndarray,
    head: Head,
    doubts: np.ndarray,
    sources: np.ndarray,
    stakes: Stakes,
    chosen: np.ndarray,
    blocks: np.ndarray,
    words: np.ndarray,
    gains: np.ndarray,
) -> None:
    """For each chosen table, finds rows on which its output matters, and what each gains if it fires.

    A row earns its winner's target, but a share doubts[lead in votes] of the runner-up's; the last doubt
    is 0. `sources` (blocks, the first slots, WORDS) are read in the order of `blocks`, until `gains`
    (chosen, rows) is full. Those rows' signals are packed into `words` (chosen, words, rows). Gains are
    shares of all rows.
    """
    slots, room, reach, turns = len(tables.inputs), gains.shape[1], len(doubts) - 1, len(chosen)
    signals, places = np.zeros((2 * slots, WORDS), np.uint64), np.empty(slots, np.int64)
    steps, lengths = np.empty((turns + 1, len(order), 8), np.int64), np.empty(turns, np.int64)
    voters = np.empty((turns, len(head.voters)), np.int64)
    _plan(tables, order, np.int64(-1), steps[turns], places)
    for turn in range(turns):
        lengths[turn] = _plan(tables, order, chosen[turn], steps[turn], places)
        for i in range(len(head.voters)):
            voters[turn, i] = places[head.voters[i]]
    by_row, differs = np.empty((words.shape[1], 64, WORDS), np.uint64), np.empty(BLOCK, np.bool_)
    old, new = np.empty((2, BLOCK), np.int16), np.empty((2, BLOCK), np.int16)
    counts, seen, full = np.zeros(turns, np.int64), np.zeros(turns, np.int64), 0
    for block in blocks:
        if full == turns:
            break
        source, signal = sources[block].reshape(-1), signals.reshape(-1)
        for i in range(len(source)):
            signal[i] = source[i]
        _decide(signals, steps[turns], head.voters, head, reach, old)
        for word in range(len(by_row)):
            transpose(signals, 64 * word, by_row[word])
        targets, worth = stakes.targets[block], stakes.steps[block]
        for turn in range(turns):
            start, own = counts[turn], chosen[turn]
            if start == room:
                continue
            _decide(signals, steps[turn, : lengths[turn]], voters[turn], head, reach, new)
            for row in range(BLOCK):
                differs[row] = (old[0, row] != new[0, row]) | (old[1, row] != new[1, row])
            rows, earned = nonzero(differs), np.zeros(BLOCK, np.float32)
            _earn(targets, new, rows, head.rank_bits, doubts, earned)
            _earn(targets, old, rows, head.rank_bits, doubts, earned)
            counts[turn], read = _keep(
                rows, earned, worth, stakes.least, by_row, signals[own], start, words[turn], gains[turn]
            )
            seen[turn] += read
            full += counts[turn] == room
    for turn in range(turns):
        share = np.float32(1 / seen[turn])
        for row in range(room):
            gains[turn, row] = gains[turn, row] * share if row < counts[turn] else np.float32(0)
