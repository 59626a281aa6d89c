"""Puts a program's instructions in order, gives its signals planes, and writes the words that are run."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain, count, groupby

import numpy as np

from qednet.backends.engine import layout, native
from qednet.backends.engine.instructions import ONE, ZERO, Instruction, Signal, Words, long_words, signals_in
from qednet.backends.engine.layout import ONE_PLANE, VECTOR_BYTES, ZERO_PLANE
from qednet.backends.engine.ternary import GATE_OPERATIONS, ternary_gates

# From this many rows in a batch, more are likely to follow, and machine code is worth assembling.
NATIVE_ROWS = 2**15

_CONSTANTS = {ZERO: ZERO_PLANE * VECTOR_BYTES, ONE: ONE_PLANE * VECTOR_BYTES}


class Program:
    """Each instruction follows those that it reads. `ending` writes the output, perhaps from `table`."""

    def __init__(
        self,
        instructions: Sequence[Instruction],
        ending: Words,
        answer_size: int,
        table: np.ndarray | None = None,
    ) -> None:
        self._instructions, self._ending = _needed(instructions, ending), ending
        self.answer_size = answer_size
        self.steps = sum(len(instruction.words) for instruction in self._instructions) + len(ending)
        self._table = np.empty(0, np.int32) if table is None else table.view(np.int32)
        # Words hold only an address. Threads may each assemble at once, so all their code is kept.
        self._routines: list[native.Routine] = []
        self._native: np.ndarray | None = None

    def words_for(self, n_rows: int) -> np.ndarray:
        """They can be run for as long as this object lives."""
        if self._native is None and n_rows >= NATIVE_ROWS:
            self._native = self._with_native_gates() if native.instruction_set() else self._interpreted
        return self._interpreted if self._native is None else self._native

    @cached_property
    def _interpreted(self) -> np.ndarray:
        instructions = _scheduled(self._instructions)
        needed, last_seen = {ZERO, ONE, *signals_in(self._ending)}, []
        for instruction in reversed(instructions):
            last_seen.append(set(signals_in(instruction.words)) - needed)
            needed |= last_seen[-1]
        offsets, fresh = dict(_CONSTANTS), count(2 * VECTOR_BYTES, VECTOR_BYTES)
        free: list[int] = []
        for instruction, finished in zip(instructions, reversed(last_seen), strict=True):
            offsets.update((result, free.pop() if free else next(fresh)) for result in instruction.results)
            free += sorted(offsets[signal] for signal in finished)
        return self._words(instructions, offsets, next(fresh))

    def _with_native_gates(self) -> np.ndarray:
        """The interpreter still makes planes of the codes, and writes the output. All between is one call."""
        front = _scheduled([i for i in self._instructions if i.operation not in GATE_OPERATIONS])
        offsets = dict(_CONSTANTS)
        for signal in chain.from_iterable(instruction.results for instruction in front):
            offsets[signal] = len(offsets) * VECTOR_BYTES
        given = dict(offsets)
        outputs = {
            signal: offsets.setdefault(signal, len(offsets) * VECTOR_BYTES)
            for signal in signals_in(self._ending)
            if signal not in given
        }
        gates = ternary_gates(self._instructions, given, outputs)
        writer = native.instruction_set()
        assert writer
        routine = native.Routine(writer(gates, len(offsets) * VECTOR_BYTES))
        self._routines.append(routine)
        call = Instruction(layout.NATIVE, [], [*long_words(routine.address)])
        return self._words([*front, call], offsets, routine.plane_bytes)

    def _words(
        self, instructions: list[Instruction], offsets: Mapping[Signal, int], plane_bytes: int
    ) -> np.ndarray:
        words: Words = [plane_bytes, self.answer_size]
        for operation, members in groupby(instructions, lambda instruction: instruction.operation):
            run = list(members)
            words += [operation, len(run), *chain.from_iterable(member.words for member in run)]
        placed = [offsets[word] if isinstance(word, Signal) else word for word in words + self._ending]
        return np.concatenate([np.array(placed, np.int32), self._table])


def _needed(instructions: Sequence[Instruction], ending: Words) -> list[Instruction]:
    needed, kept = set(signals_in(ending)), []
    for instruction in reversed(instructions):
        if not needed.isdisjoint(instruction.results):
            needed.update(signals_in(instruction.words))
            kept.append(instruction)
    return kept[::-1]


def _scheduled(instructions: Sequence[Instruction]) -> list[Instruction]:
    """Gathers like operations into long runs, in which neighbours seldom wait for each other."""
    keys = []
    ready: dict[Signal | int, tuple[int, int, int]] = {}  # round, operation, depth within the run
    for operation, results, words in instructions:
        turn, last, depth = max((ready[word] for word in words if word in ready), default=(0, operation, -1))
        key = (turn, operation, depth + 1) if last == operation else (turn + (last > operation), operation, 0)
        ready.update(dict.fromkeys(results, key))
        keys.append((*key, len(words)))  # like lengths together make the inner loops easy to predict
    return [instructions[i] for i in sorted(range(len(keys)), key=keys.__getitem__)]
