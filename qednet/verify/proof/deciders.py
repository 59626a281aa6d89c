"""Decides whether a literal can be 1: by trying every case, by a BDD, or by a SAT solver."""

import atexit
import threading
import time
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future
from contextlib import suppress
from enum import Enum
from functools import cache, cached_property, partial

import z3
from oxidd.bcdd import BCDDManager
from oxidd.util import DDMemoryError

from qednet.verify.proof import tables
from qednet.verify.proof.logic import Cone, Logic, Word

EXHAUSTIVE_LEAVES = 14
# At level 0. Each level allows four times as many.
_BDD_NODES, _CONFLICTS = 2**16, 1_000
LAST_WAIT = 10  # seconds, at exit, for an operation that passed its deadline

Witness = dict[int, bool]  # values of leaves that make the literal 1, whatever the other leaves are


class Answer(Enum):
    NEVER = "the literal is 0 on every input"
    UNKNOWN = "the effort ran out"


class OutOfTime(Exception):
    pass


class Decider:
    """`level` sets the effort for each question. Short of the deadline, no answer depends on the clock."""

    def __init__(self, logic: Logic, deadline: float) -> None:
        self.logic, self.deadline, self.level = logic, deadline, 0

    def check_time(self) -> None:
        if time.monotonic() > self.deadline:
            raise OutOfTime

    def decide(self, goal: int, stops: Collection[int], orders: Sequence[Word] = ()) -> Witness | Answer:
        """Takes the nodes in `stops` as free. Each order is one in which a BDD might read them."""
        self.check_time()
        cone = self.logic.cone([goal], stops)
        if len(cone.leaves) <= EXHAUSTIVE_LEAVES:
            return self._every_case(goal, cone)
        rankings = list(dict.fromkeys(self._ranking([*order, goal], cone) for order in orders or [[]]))
        solver = Solver(self, cone)
        for level in range(self.level + 1):
            for ranking in rankings:
                with suppress(DDMemoryError):
                    return self._in_time(
                        partial(self._by_diagram, goal, cone, ranking, _BDD_NODES << 2 * level)
                    )
            if (answer := solver.find(goal, _CONFLICTS << 2 * level)) is not Answer.UNKNOWN:
                return answer
        return Answer.UNKNOWN

    def _in_time(self, work: Callable[[], Witness | Answer]) -> Witness | Answer:
        """An operation of OxiDD cannot be interrupted, so at the deadline its thread is left to end alone."""
        outcome: Future[Witness | Answer] = Future()

        def run() -> None:
            try:
                outcome.set_result(work())
            except BaseException as error:
                outcome.set_exception(error.with_traceback(None))  # or its frames would keep the diagram

        (thread := threading.Thread(target=run, daemon=True)).start()
        try:
            return outcome.result(min(self.deadline - time.monotonic(), threading.TIMEOUT_MAX))
        except TimeoutError:
            raise OutOfTime from None
        finally:
            if not outcome.done():  # if it returned while Python shuts down, the process would crash
                atexit.register(thread.join, LAST_WAIT)

    def _every_case(self, goal: int, cone: Cone) -> Witness | Answer:
        count = len(cone.leaves)
        values = self.logic.simulate(
            cone.gates, dict(zip(cone.leaves, _cases(count), strict=True)), 1 << count
        )
        if not (hits := values[goal >> 1] ^ tables.ones(count) * (goal & 1)):
            return Answer.NEVER
        return {leaf: bool(hits.bit_length() - 1 >> i & 1) for i, leaf in enumerate(cone.leaves)}

    def _ranking(self, roots: Word, cone: Cone) -> tuple[int, ...]:
        """The leaves as a walk from the roots meets them: deepest first, as to the start of a carry."""
        fanins, depth = self.logic.fanins, dict.fromkeys([0, *cone.leaves], 0)
        for node in cone.gates:
            depth[node] = 1 + max(depth[fanin] for fanin in fanins[node])
        pending, seen, ranking = [root >> 1 for root in reversed(roots)], {0}, []
        while pending:
            if (node := pending.pop()) not in seen and node in depth:
                seen.add(node)
                if depth[node]:
                    pending += sorted(fanins[node], key=lambda fanin: (depth[fanin], -fanin))
                else:
                    ranking.append(node)
        return tuple(ranking)

    def _by_diagram(self, goal: int, cone: Cone, ranking: tuple[int, ...], nodes: int) -> Witness | Answer:
        # With a small cache, one operation can repeat its work for minutes.
        manager = BCDDManager(nodes, nodes, 1)
        variables = manager.add_vars(len(ranking))
        constants = [manager.false(), manager.true()]
        functions = {0: constants[0]} | dict(zip(ranking, map(manager.var, variables), strict=True))
        for node in cone.gates:
            self.check_time()
            inputs, results = [functions[fanin] for fanin in self.logic.fanins[node]], constants.copy()
            for select, low, high in tables.multiplexers(self.logic.truths[node], len(inputs)):
                results.append(inputs[select].ite(results[high], results[low]))
            functions[node] = results[-1]
        cube = (~functions[goal >> 1] if goal & 1 else functions[goal >> 1]).pick_cube()
        if cube is None:
            return Answer.NEVER
        return {leaf: value for leaf, value in zip(ranking, cube, strict=True) if value is not None}


class Solver:
    """A cone in Z3's SAT solver, which keeps what it learns from one question to the next."""

    def __init__(self, decider: Decider, cone: Cone) -> None:
        self._decider, self._cone = decider, cone
        self._numbers = {node: i for i, node in enumerate([0, *cone.leaves, *cone.gates], 1)}

    def find(self, goal: int, conflicts: int) -> Witness | Answer:
        solver, variable = self._loaded, self._variable(goal >> 1)
        milliseconds = min(max(0, 1000 * (self._decider.deadline - time.monotonic())) + 1, 2**31)
        solver.set(max_conflicts=conflicts, timeout=int(milliseconds))
        found = solver.check(z3.Not(variable) if goal & 1 else variable)
        self._decider.check_time()
        if found != z3.sat:
            return Answer.NEVER if found == z3.unsat else Answer.UNKNOWN
        model = solver.model()
        return {leaf: z3.is_true(model[self._variable(leaf)]) for leaf in self._cone.leaves}

    def _variable(self, node: int) -> z3.BoolRef:
        return z3.Bool(self._numbers[node], self._loaded.ctx)

    @cached_property
    def _loaded(self) -> z3.Solver:
        logic, numbers, clauses = self._decider.logic, self._numbers, ["-1 0\n"]
        for node in self._cone.gates:
            inputs, truth = [numbers[fanin] for fanin in logic.fanins[node]], logic.truths[node]
            for table, result in ((truth, numbers[node]), (truth ^ tables.ones(len(inputs)), -numbers[node])):
                for cube in tables.cubes(table, len(inputs)):
                    unless = " ".join(str(-inputs[i] if value else inputs[i]) for i, value in cube)
                    clauses.append(f"{unless} {result} 0\n")
        # Threads may not share a context.
        solver = z3.SolverFor("QF_FD", ctx=z3.Context())
        solver.from_string(f"p cnf {len(numbers)} {len(clauses)}\n{''.join(clauses)}")
        return solver


@cache
def _cases(count: int) -> list[int]:
    """The truth table of each of that many inputs."""
    return [tables.ones(count) // (tables.ones(i) + 2) << (1 << i) for i in range(count)]
