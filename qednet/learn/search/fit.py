"""The most accurate net within a budget."""

from dataclasses import replace
from math import inf

import numpy as np
from msgspec import structs

from qednet._support import limits
from qednet._support.errors import QedError, require
from qednet._support.progress import Progress
from qednet._support.wording import arg
from qednet.learn.grid import grid_of
from qednet.learn.losses.base import Loss
from qednet.learn.losses.classes import ClassLoss
from qednet.learn.majority import tally_cells
from qednet.learn.search.auto_budget import AUTO_BUDGETS, smallest_good_net
from qednet.learn.search.distiller import Distiller
from qednet.learn.search.latency import shapes_in_time
from qednet.learn.search.rivals import best_of_rivals
from qednet.learn.search.trials import Search
from qednet.learn.search.validation import ValidationRows
from qednet.learn.settings import Settings
from qednet.learn.shapes.budget import Budget
from qednet.learn.shapes.candidates import (
    CommitteeShape,
    TreeShape,
    candidate_shapes,
    shapes_on_few_differences,
)
from qednet.learn.shapes.grading import with_grading_cuts
from qednet.learn.shapes.input_logic import InputLogic, distinct_input_logic
from qednet.learn.teacher.members import LEAST_EFFORT
from qednet.learn.teacher.mixing import Mixer
from qednet.learn.teacher.synthetic import Synthesizer
from qednet.learn.training_set import MAX_VALUES, TrainingSet
from qednet.model import Evidence, Field, Net, Vote

MAX_REAL_ROWS = 100_000
TRIAL_SHARE = 0.25  # of the rows that the long runs get


def fit_budget(
    training: TrainingSet, loss: Loss, settings: Settings, progress: Progress
) -> tuple[Net, Evidence, tuple[Field, ...]]:
    """Also returns the fields that it had to choose from. A teacher in `settings` is by now an `Opinion`."""
    rng, budget = np.random.default_rng(settings.seed), _budget(training, settings)
    search = _prepared(training, loss, budget, settings, rng, progress)
    data = search.data

    def best_within(luts: int, effort: float, report: Progress) -> Net:
        within = replace(search, budget=replace(budget, luts=luts), progress=report)
        return with_grading_cuts(best_net(within, effort, rng), data.scoring, within.budget)

    if settings.budget == "auto":
        net, curve = smallest_good_net(best_within, data, budget, settings.effort, progress)
    else:
        net, curve = best_within(budget.luts, settings.effort, progress), ()
    if type(loss) is ClassLoss and not (training.privileged or data.needs_vote):
        # An automatic budget has chosen its size by now.
        within = replace(budget, luts=budget.luts_of(net)) if settings.budget == "auto" else budget
        net = with_grading_cuts(
            best_of_rivals(net, training, loss, data, within, settings), data.scoring, within
        )
    counts = None if isinstance(net.decision, Vote) else tally_cells(net, training, progress)
    evidence = structs.replace(
        loss.evidence(net, data.scoring),
        curve=curve,
        cell_counts=None if counts is None else tuple(map(tuple, counts.tolist())),
    )
    return net, evidence, data.encoder.fields


def best_net(search: Search, effort: float, rng: np.random.Generator) -> Net:
    """Of all the shapes that its budget allows."""
    data, budget = search.data, search.budget
    shapes = candidate_shapes(data.n_classes, data.n_columns, budget, data.needs_vote)
    shapes += shapes_on_few_differences(data, budget)
    if budget.latency_ns is not None:
        search.progress("Finding the shapes that are quick enough", 0)
        shapes = shapes_in_time(shapes, data, budget, rng)
    return search.best(shapes, effort, rng) or _smallest_net(search, effort, rng)


def _prepared(
    training: TrainingSet,
    loss: Loss,
    budget: Budget,
    settings: Settings,
    rng: np.random.Generator,
    progress: Progress,
) -> Search:
    """Trains the teacher, has it label the rows, and lets it go, as it can be as large as they are."""
    source, loss = teacher_of(training, loss, settings, rng, progress)
    distiller = Distiller(source, loss, budget, settings, rng)
    stakes = source.weights * loss.row_weights(source.real.y)
    validation = ValidationRows.among(source.real, stakes, source.is_held)
    for_trials = validation and distiller.draw(TRIAL_SHARE, progress)
    progress("Training the teacher on all rows", 0)
    source.learn_the_rest()
    data = distiller.draw(1, progress)
    return Search(data, for_trials or data, validation, budget, progress, settings.threads)


def teacher_of(
    training: TrainingSet, loss: Loss, settings: Settings, rng: np.random.Generator, progress: Progress
) -> tuple[Synthesizer | Mixer, Loss]:
    """It has not yet learned the rows that it holds back. Also returns the loss on the rows that it makes."""
    progress("Training the teacher", 0)
    n_columns = training.rows.shape[1]
    most = min(MAX_REAL_ROWS, MAX_VALUES // n_columns) * min(1, max(settings.effort, LEAST_EFFORT)) ** 0.8
    trains_teacher = settings.teacher is None and training.privileged is None
    real, weights, loss = loss.focused(training, int(most), trains_teacher, rng)
    grid, across_groups = (
        grid_of(settings.shape, n_columns),
        bool(settings.class_weight and not settings.max_fpr),
    )
    source = (
        Mixer(real, weights)
        if real.privileged
        else Synthesizer(real, weights, rng, settings.teacher, grid, settings.effort, across_groups)
    )
    progress("Training the teacher", 1)
    return source, loss.aimed(source.answers)


def _budget(training: TrainingSet, settings: Settings) -> Budget:
    least, target = (training.n_classes - 1).bit_length(), settings.chosen()
    luts = settings.budget if isinstance(settings.budget, int) else AUTO_BUDGETS[-1]
    flag, cell = settings.declared[target.budget_option], target.cell_name
    require(
        luts >= least,
        f"{flag} is {luts}, too small for any model: the index of {training.n_classes} classes has "
        f"{least} bits, and each takes a {cell}. Give at least {least}.",
    )
    luts = min(luts, limits.MAX_SEARCHED_LUTS)
    return Budget(
        target, luts, bool(training.types), settings.latency_ns, settings.clock_mhz, settings.pipeline or 0
    )


def _smallest_net(search: Search, effort: float, rng: np.random.Generator) -> Net:
    """The last resort. It is also the quickest net, so if it is late, the limit on latency cannot be met."""
    budget, data = search.budget, search.data
    logic, depth = (InputLogic.ANY, 2) if budget.latency_ns is None else (distinct_input_logic(data)[-1], 1)
    depth = min(depth, budget.target.table_inputs)
    shape = CommitteeShape(1, logic=logic) if data.needs_vote else TreeShape(depth, logic)
    without_planes = replace(search.trial_data, dense=None)
    unhurried = replace(search, trial_data=without_planes, budget=replace(budget, latency_ns=None))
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
            f"{arg('latency_ns')} allows {budget.latency_ns:g} ns, but on {budget.target.name} even "
            f"the quickest net {cause}. Allow more time, or choose a faster target."
        )
    return net
