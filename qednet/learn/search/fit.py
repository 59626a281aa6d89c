"""The most accurate net within a budget of LUTs. docs/budget.md explains the method."""

from dataclasses import dataclass, replace
from functools import partial
from math import inf

import numpy as np

from qednet import limits
from qednet.errors import QedError, require
from qednet.learn.grid import grid_of
from qednet.learn.losses.reserve import Reserve
from qednet.learn.sampling import Sampling
from qednet.learn.search.auto_budget import LARGEST_AUTO, smallest_good_net
from qednet.learn.search.latency import shapes_in_time
from qednet.learn.search.trials import Search
from qednet.learn.search.validation import Jury
from qednet.learn.settings import Settings
from qednet.learn.shapes.budget import Budget
from qednet.learn.shapes.candidates import CommitteeShape, TreeShape, candidate_shapes
from qednet.learn.shapes.course import Course
from qednet.learn.shapes.dense import draw_lesson
from qednet.learn.shapes.distillation import PoolMaker
from qednet.learn.shapes.finished_vote import at_operating_point
from qednet.learn.shapes.input_logic import Front, distinct_fronts
from qednet.learn.single.whitened import MAX_VALUES, pick_rows
from qednet.learn.teacher.synthetic import Source
from qednet.model import Calibration, Field, Net, SampleType, Vote
from qednet.progress import Progress
from qednet.splits import part_of

MAX_REAL_ROWS = 100_000
TRIAL_SHARE = 0.4  # the size of the trials' pool, beside that of the long runs
FEWEST_JURORS = 30


@dataclass(frozen=True)
class Found:
    net: Net
    calibration: Calibration | None
    offered: tuple[Field, ...]  # the fields that the search had to choose from
    curve: tuple[tuple[int, float], ...]  # under an automatic budget, each area and its accuracy


def fit_budget(
    rows: np.ndarray,
    y: np.ndarray,
    class_weights: np.ndarray,
    sampling: Sampling,
    reserve: Reserve | None,
    settings: Settings,
    types: tuple[SampleType, ...],
    progress: Progress,
) -> Found:
    """A teacher in `settings` is by now an `Opinion` on these rows."""
    n_classes, rng = len(class_weights), np.random.default_rng(settings.seed)
    budget = _budget(settings, n_classes, bool(types))
    search = _prepared(rows, y, class_weights, sampling, reserve, budget, settings, types, rng, progress)
    course, adjust = search.course, search.adjust

    def best_within(luts: int, effort: float, report: Progress) -> Net:
        allowed = replace(budget, luts=luts)
        within = replace(search, budget=allowed, progress=report)
        shapes = candidate_shapes(n_classes, course.pool.n_columns, allowed)
        shapes = [shape for shape in shapes if adjust is None or isinstance(shape, CommitteeShape)]
        if budget.latency_ns is not None:
            report("Finding the shapes that are quick enough", 0)
            shapes = shapes_in_time(shapes, course.pool, allowed, rng, trees=adjust is None)
        return within.best(shapes, effort, rng) or _smallest_net(within, effort, rng)

    curve: tuple[tuple[int, float], ...] = ()
    if settings.budget == "auto":
        net, curve = smallest_good_net(
            best_within, course.accuracy, budget, n_classes, settings.effort, progress
        )
    else:
        net = best_within(budget.luts, settings.effort, progress)
    calibration = course.calibration(net) if isinstance(net.decision, Vote) else None
    return Found(net, calibration, course.pool.encoder.fields, curve)


def _prepared(
    rows: np.ndarray,
    y: np.ndarray,
    class_weights: np.ndarray,
    sampling: Sampling,
    reserve: Reserve | None,
    budget: Budget,
    settings: Settings,
    types: tuple[SampleType, ...],
    rng: np.random.Generator,
    progress: Progress,
) -> Search:
    """Trains the teacher, has it label the courses, and lets it go, as it can be as large as they are."""
    progress("Training the teacher", 0)
    picked, weights = pick_rows(y, min(MAX_REAL_ROWS, MAX_VALUES // rows.shape[1]), rng)
    weights, layout = sampling.weigh(picked, weights), grid_of(settings.shape, rows.shape[1])
    rows, y, sampling = rows[picked], y[picked], sampling.take(picked)
    source = Source(rows, y, len(class_weights), rng, types, sampling, settings.teacher, layout, weights)
    progress("Training the teacher", 1)
    if reserve is not None:
        # Weigh the classes so that training spends its LUTs on the boundary that will be used.
        opinions = source.opinion_of(reserve.rows)
        odds = reserve.highest_allowed(opinions[:, 1] / opinions[:, 0])
        class_weights = np.array([np.clip(odds, 0.02, 50), 1.0])
    pools = PoolMaker(source, budget, class_weights, settings, rng)

    def course(share: float) -> Course:
        lesson = None if reserve else draw_lesson(source, budget, class_weights, settings, rng)
        return Course(pools.draw(share, progress), lesson)

    held, jury, for_trials = source.is_held, None, None
    stakes = weights[held] * class_weights[y[held]]
    if np.count_nonzero(stakes) >= FEWEST_JURORS:
        jury, for_trials = (
            Jury(rows[held], y[held], stakes, part_of(sampling.groups, held)),
            course(TRIAL_SHARE),
        )
    progress("Training the teacher on all rows", 0)
    source.learn_the_rest()
    full, adjust = course(1), partial(at_operating_point, reserve=reserve) if reserve else None
    return Search(full, for_trials or full, jury, budget, adjust, progress, settings.threads)


def _budget(settings: Settings, n_classes: int, from_pins: bool) -> Budget:
    least, target = (n_classes - 1).bit_length(), settings.chosen()
    luts = settings.budget if isinstance(settings.budget, int) else LARGEST_AUTO
    flag, cell = settings.declared()[target.budget_option], target.cell_name
    require(
        luts >= least,
        f"{flag} is {luts}, too small for any model: the index of {n_classes} classes has "
        f"{least} bits, and each takes a {cell}. Give at least {least}.",
    )
    luts = min(luts, limits.MAX_SEARCHED_LUTS)
    return Budget(target, luts, from_pins, settings.latency_ns, settings.clock_mhz, settings.pipeline)


def _smallest_net(search: Search, effort: float, rng: np.random.Generator) -> Net:
    """The last resort. It is also the quickest net, so if it is late, the limit on latency cannot be met."""
    budget = search.budget
    front, depth = (
        (Front.ANY, 2) if budget.latency_ns is None else (distinct_fronts(search.course.pool)[-1], 1)
    )
    depth = min(depth, budget.target.table_inputs)
    shape = CommitteeShape(1, front=front) if search.adjust else TreeShape(depth, front)
    without_planes = replace(search.trial_course, lesson=None)
    unhurried = replace(search, trial_course=without_planes, budget=replace(budget, latency_ns=None))
    net = unhurried.best([shape], effort, rng)
    if net is None:
        raise QedError(
            f"no net fits {budget.luts:,} {budget.target.cell_kind}, with the cells that constants and any "
            "registers take there. Give a larger budget."
        )
    if not budget.is_in_time(net):
        quickest = budget.latency_of(net)
        cause = f"takes about {quickest:.1f} ns" if quickest < inf else "misses the clock"
        raise QedError(
            f"latency_ns (--latency-ns) allows {budget.latency_ns:g} ns, but on {budget.target.name} even "
            f"the quickest net {cause}. Allow more time, or choose a faster target."
        )
    return net
