"""One run of the search: the price of a LUT falls until the budget is spent, and then holds it there."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from msgspec import structs

from qednet.learn.numbers.candidates import Candidates
from qednet.learn.numbers.codes import Codes
from qednet.learn.numbers.descent import Descent
from qednet.learn.numbers.examples import Examples
from qednet.learn.numbers.parts import assemble
from qednet.learn.numbers.terms import LinearPart
from qednet.learn.shapes.budget import Budget
from qednet.model import Net, SampleType, WeightedSum

# A sweep's rows for each LUT, at the middle of a run.
_ROWS_A_LUT, _FEWEST_ROWS, _MOST_ROWS = 48, 1_000, 32_000
_MOST_GROWING_SWEEPS = 40
BRIEF_SWEEPS = 8  # in a shorter run, an exact count takes as long as the sweeps do
# For this share of a run the net is over budget, tables are torn down at random, and advisers come cheap.
_LOOSE_SHARE, _OVERSHOOT, _RUIN, _ADVISER_DISCOUNT = 0.7, 0.15, 0.04, 0.6
_ADVISER_TRIES = 0.6  # for each table in a sweep


class Shape(NamedTuple):
    terms_first: bool  # or else tables take the linear part too, and terms only what they leave
    derived: bool = False  # whether it reads logarithms and differences
    is_deep: bool = True  # whether it has cuts and advisers


class Found(NamedTuple):
    error: float
    luts: int
    net: Net


@dataclass(frozen=True)
class Problem:
    examples: Examples
    codes: Codes
    importances: np.ndarray  # (fields,)
    kind: SampleType
    least_price: float
    effort: float  # multiplies the rows of a sweep, up to 1


class Run:
    """`best` is the best net so far that fits. A run can be carried on."""

    def __init__(self, problem: Problem, budget: Budget, shape: Shape, rng: np.random.Generator) -> None:
        self._problem, self._budget, self._shape, self._rng = problem, budget, shape, rng
        examples, codes, target = problem.examples, problem.codes, budget.target.fpga
        offered = problem.importances * (shape.derived | (np.arange(len(codes.fields)) < codes.n_plain))
        linear = LinearPart(examples, [field.bits for field in codes.fields[: codes.n_plain]])
        self._descent = Descent(
            Candidates(codes, examples, offered, target.table_inputs), linear, target, rng
        )
        self._descent.load(examples)
        self._descent.price = max(problem.least_price, self._descent.error / 64)
        # What the descent's own estimate may reach, for the net to fit, and to be in time.
        self._allowed, self._quick = float(budget.luts), np.inf
        self._links: int | None = None
        self._is_grown = False
        constant = self._net()
        self.best = Found(self._descent.error, budget.luts_of(constant), constant)

    @property
    def was_late(self) -> bool:
        return self._quick < np.inf

    def sweeps(self, sweeps: int) -> Iterator[float]:
        """Yields the share that is done, before each."""
        descent = self._descent
        for _ in range(0 if self._is_grown else _MOST_GROWING_SWEEPS):
            self._sweep(0, self._shape.terms_first)
            descent.price = max(self._problem.least_price, 0.4 * descent.price)
            if descent.luts > 0.7 * self._allowed or descent.price == self._problem.least_price:
                break
        self._is_grown = True
        for sweep in range(sweeps):
            yield (done := sweep / sweeps)
            goal = self._sweep(done, True)
            excess = (descent.luts + 0.5) / max(goal, 1) - 1
            factor = np.clip(np.exp(3 * excess), 0.6, 1.5) * (1.1 if excess > 0 else 0.95)
            descent.price = max(self._problem.least_price, descent.price * factor)
            if sweeps >= BRIEF_SWEEPS and sweep in (sweeps // 4, sweeps * 2 // 3):
                self._count()
        self._finish()

    def _sweep(self, done: float, with_terms: bool) -> float:
        """Gives every part a turn, on fresh rows. Returns the size that it aimed at."""
        descent, rng, examples = self._descent, self._rng, self._problem.examples
        rows = min(_MOST_ROWS, _ROWS_A_LUT * (64 + descent.luts) * (0.5 + done)) * self._problem.effort
        picked = rng.permutation(len(examples.y))[: max(_FEWEST_ROWS, round(rows))]
        descent.load(examples.take(np.sort(picked)))
        is_loose = done < _LOOSE_SHARE
        descent.softness = np.clip((_LOOSE_SHARE + 0.1 - done) / 0.3, 0, 1)
        goal = self._allowed * (1 + _OVERSHOOT * max(0, 1 - done / _LOOSE_SHARE))
        descent.room = (1.1 * goal if is_loose else goal) - descent.luts
        if with_terms:
            descent.refit_terms()
        descent.offer(self._shape.is_deep)
        for table in list(descent.tables):
            if is_loose and rng.random() < _RUIN / table.width:
                descent.remove(table)
            else:
                descent.rewire(table)
        for adviser in descent.advisers:
            descent.rewire_adviser(adviser)
        tries = 2 + len(descent.tables) // 16
        while tries and descent.room >= 1:
            tries -= not descent.add_table()
        for table in descent.tables * self._shape.is_deep:
            if rng.random() < _ADVISER_TRIES:
                descent.add_adviser(table, _ADVISER_DISCOUNT if is_loose else 1)
        descent.refit_values()
        return goal

    def _finish(self) -> None:
        """On all the rows, sheds LUTs until the exact count fits, and spends what that leaves."""
        descent, examples = self._descent, self._problem.examples
        descent.softness = 0
        descent.load(examples)
        price, has_fitted = descent.price, False
        while True:
            descent.price, descent.room = price, self._allowed - descent.luts
            descent.refit_values()
            while descent.room < 0 < descent.luts:
                descent.price *= 1.15
                descent.shed()
            descent.price = self._problem.least_price
            descent.refit_values()
            descent.load(examples)
            if found := self._count():
                self.best = min(self.best, found, key=lambda found: found.error)
            if has_fitted or not descent.luts or (found and found.luts == self._budget.luts):
                break
            has_fitted = bool(found)
        descent.price = price

    def _net(self) -> Net:
        descent, problem = self._descent, self._problem
        net = assemble(descent.tables, descent.terms, descent.bias, problem.codes, problem.kind)
        return self._budget.target.adopt(net)

    def _count(self) -> Found | None:
        """Corrects what the estimate may reach by the exact count. Returns the net if it fits."""
        estimate, budget = self._descent.luts, self._budget
        if (net := self._in_time(self._net())) is None:
            self._allowed = self._quick = 0.8 * estimate
            return None
        luts = budget.luts_of(net)
        # What the estimate leaves out grows with the net, so only part of an excess must be shed.
        share = min(1, (estimate + 1) / max(1, luts))
        self._allowed = min(self._quick, estimate + share * (budget.luts - luts))
        return Found(self._descent.error, luts, net) if luts <= budget.luts else None

    def _in_time(self, net: Net) -> Net | None:
        """With about the longest rows of tables that are quick enough, since those take the fewest LUTs."""
        rule = net.decision
        assert isinstance(rule, WeightedSum)
        links = min(rule.links, 2 * (self._links or rule.links))
        while not self._budget.is_in_time(
            net := structs.replace(net, decision=structs.replace(rule, links=links))
        ):
            if not (links := min(links, len(net.experts) + 1) * 2 // 3):
                return None
        self._links = links
        return net
