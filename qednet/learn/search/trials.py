"""Tries each shape briefly, has real rows check that ranking, runs the best two at length, and rewires."""

import itertools
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from threading import Event
from typing import TypeVar

import numpy as np

from qednet._support.progress import Progress
from qednet.learn.chunks import in_chunks
from qednet.learn.rewiring.rewirer import can_rewire, rewired
from qednet.learn.search.plan import FINALISTS, Plan
from qednet.learn.search.validation import ValidationRows
from qednet.learn.shapes.budget import Budget
from qednet.learn.shapes.candidates import CommitteeShape, Schedule, Shape
from qednet.learn.shapes.committee import with_boss_table
from qednet.learn.shapes.distillation import DistillationSet
from qednet.learn.shapes.planes import Classifier, PlanesAlone, PlanesInVote, promising_planes
from qednet.model import Net, Vote, oracle

# Rewiring minds only close votes, so a wide margin then says less. That must buy this much with two classes.
LEAST_REWIRING_GAIN = 0.0025
MOST_REWIRED_VOTES = 64  # a class, beyond which one table changes too few winners to be judged by them
# One vote a class needs no counters. Once rewired, it may beat a leader of up to this many.
RIVALLED_BY_ONE_VOTE = 3
# A shape that trails by more than this in its trial leaves its long run to the leader.
HOPELESS_GAP = 0.02
# A shape whose net turns out too slow is run again at this share of its votes or depth.
SHRINK = 0.85

AnyShape = Shape | PlanesAlone | PlanesInVote
Job = TypeVar("Job")


@dataclass(frozen=True)
class _Design:
    shape: AnyShape
    net: Net
    expected: float  # the score that the teacher expects
    luts: int
    correction: float = 0.0  # what the validation rows added, in the trial of its shape

    @property
    def merit(self) -> float:
        return self.expected + self.correction

    def classify(self, rows: np.ndarray) -> np.ndarray:
        return in_chunks(oracle.predict, self.net, rows)


@dataclass(frozen=True)
class Search:
    data: DistillationSet
    trial_data: DistillationSet  # nothing in it comes from the validation rows
    validation: ValidationRows | None
    budget: Budget
    progress: Progress
    threads: int

    def best(self, shapes: Sequence[Shape], effort: float, rng: np.random.Generator) -> Net | None:
        """The most accurate net that is within budget, and of equals the smallest."""
        plan = Plan(self.budget.luts, self.data.n_columns, self.data.n_classes, effort)
        trials = self._trials(shapes if plan.tries_all else shapes[:FINALISTS], plan.trial_passes, rng)
        hopeful = [trial for trial in trials if trial.merit >= trials[0].merit - HOPELESS_GAP]
        corrections = {trial.shape: trial.correction for trial in trials}
        finalists = _finalists([trial.shape for trial in hopeful] or shapes, list(corrections))
        # Where groups differ, what rewiring or a long run gains on the known groups it loses on new ones.
        may_rewire = plan.sweeps > 1 and can_rewire(self.data) and not self.data.groups_differ
        rewires = may_rewire and any(map(_may_be_rewired, finalists))
        if rewires and _may_be_rewired(leader := finalists[0]):
            finalists = [leader] if plan.is_quick else [leader, _one_vote_rival(leader) or finalists[1]]
        lag = self.trial_data.ceiling - max((trial.expected for trial in trials), default=0)
        passes = plan.final_passes(rewires or self.data.groups_differ, lag)
        finals = self._run_all("Searching", self.data, finalists, passes, rng)
        designs = [replace(trial, expected=self.data.score(trial.net)) for trial in hopeful] + [
            replace(final, correction=corrections.get(shape, 0.0))
            for shape, final in zip(finalists, finals, strict=True)
            if final
        ]
        if rewires:
            starts = _best_votes(designs, finalists)
            designs += filter(None, self._side_by_side("Rewiring", self._rewire, starts, plan.sweeps, rng))
        return min(designs, key=_rank).net if designs else None

    def _trials(self, shapes: Sequence[Shape], passes: int, rng: np.random.Generator) -> list[_Design]:
        """Best first."""
        data, validation = self.trial_data, self.validation
        designs = [design for design in self._run_all("Trying shapes", data, shapes, passes, rng) if design]
        if not designs:
            return []
        favourite = min(designs, key=_rank)

        def correction(classify: Classifier, expected: float) -> float:
            if validation is None:
                return 0.0
            own, rival = (
                data.loss.row_scores(validation.y, outputs_of(validation.rows))
                for outputs_of in (classify, favourite.classify)
            )
            return validation.correction(own - rival, expected - favourite.expected)

        def corrected(design: _Design) -> _Design:
            return replace(design, correction=correction(design.classify, design.expected))

        def merit(classify: Classifier) -> float:
            expected = data.loss.score(data.scoring.targets, classify(data.scoring.rows))
            return expected + correction(classify, expected)

        designs = list(map(corrected, designs))
        leader = min(designs, key=_rank)
        planes = promising_planes(data, self.budget, leader.net, leader.merit, merit)
        designs += map(
            corrected, filter(None, self._run_all("Trying dense planes", data, planes, passes, rng))
        )
        return sorted(designs, key=_rank)

    def _run_all(
        self,
        step: str,
        data: DistillationSet,
        shapes: Sequence[AnyShape],
        passes: int,
        rng: np.random.Generator,
    ) -> list[_Design | None]:
        return self._side_by_side(step, partial(self._run, data), shapes, passes, rng)

    def _side_by_side(
        self,
        step: str,
        run: Callable[[Schedule, Job, np.random.Generator], _Design | None],
        jobs: Sequence[Job],
        passes: int,
        rng: np.random.Generator,
    ) -> list[_Design | None]:
        """Each run has its own random stream, so the result does not depend on the threads."""
        done, stop = itertools.count(1), Event()

        def after_pass() -> None:
            if stop.is_set():
                raise CancelledError  # the caller has given up
            self.progress(step, min(1, next(done) / (passes * len(jobs))))

        with ThreadPoolExecutor(self.threads) as threads:
            try:
                return list(
                    threads.map(partial(run, Schedule(passes, after_pass)), jobs, rng.spawn(len(jobs)))
                )
            finally:
                stop.set()

    def _rewire(self, schedule: Schedule, design: _Design, rng: np.random.Generator) -> _Design | None:
        net = rewired(design.net, self.data, self.budget, schedule, rng)
        if net is None or not self.budget.is_in_time(net):
            return None
        expected = self.data.score(net)
        if net.n_classes == 2 and expected < design.expected + LEAST_REWIRING_GAIN:
            return None
        return replace(design, net=net, expected=expected, luts=self.budget.luts_of(net))

    def _run(
        self, data: DistillationSet, schedule: Schedule, shape: AnyShape, rng: np.random.Generator
    ) -> _Design | None:
        budget, net = self.budget, shape.trained(data, self.budget, schedule, rng)
        if net is None:
            return None
        if not budget.is_in_time(net):
            if isinstance(shape, Shape) and shape.size > 1:
                return self._run(data, schedule, replace(shape, size=int(SHRINK * shape.size)), rng)
            return None
        may_have_boss = isinstance(shape, CommitteeShape) and not data.needs_vote
        designs = [
            _Design(shape, option, data.score(option), budget.luts_of(option))
            for option in (net, with_boss_table(net, data) if may_have_boss else None)
            if option is not None and budget.is_in_time(option)
        ]
        return min((design for design in designs if design.luts <= budget.luts), key=_rank, default=None)


def _finalists(hopeful: Sequence[AnyShape], tried: Sequence[AnyShape]) -> list[AnyShape]:
    """Planes alone gain nothing from a longer run, so they take one place at most."""
    planes = [shape for shape in hopeful[:FINALISTS] if isinstance(shape, PlanesAlone)][:1]
    searched = [shape for shape in hopeful if not isinstance(shape, PlanesAlone)]
    searched = searched or [shape for shape in tried if not isinstance(shape, PlanesAlone)][:1]
    return [*planes, *itertools.islice(itertools.cycle(searched), FINALISTS - len(planes))]


def _may_be_rewired(shape: AnyShape) -> bool:
    return isinstance(shape, CommitteeShape) and shape.size <= MOST_REWIRED_VOTES


def _one_vote_rival(leader: AnyShape) -> CommitteeShape | None:
    """A trial says little of it, as only rewiring can spend the LUTs that it saves."""
    if isinstance(leader, CommitteeShape) and 1 < leader.size <= RIVALLED_BY_ONE_VOTE:
        return replace(leader, size=1, max_price=1)
    return None


def _best_votes(designs: Sequence[_Design], finalists: Sequence[AnyShape]) -> list[_Design]:
    """Of each finalist that may be rewired, as many of its best nets as it has places."""
    votes = [design for design in sorted(designs, key=_rank) if isinstance(design.net.decision, Vote)]
    return [
        design
        for shape, places in Counter(filter(_may_be_rewired, finalists)).items()
        for design in [design for design in votes if design.shape == shape][:places]
    ]


def _rank(design: _Design) -> tuple[float, int]:
    return -design.merit, design.luts
