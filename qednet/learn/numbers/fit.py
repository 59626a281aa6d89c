"""The net of least squared error within a budget."""

from dataclasses import replace

import numpy as np

from qednet._support import limits
from qednet._support.errors import require, warn
from qednet._support.progress import Progress
from qednet._support.wording import arg
from qednet.learn.earlier import on_samples
from qednet.learn.encoding.fields import with_margins
from qednet.learn.infinity import within_finite_range
from qednet.learn.losses.classes import ClassLoss
from qednet.learn.numbers.codes import Codes, choose_codes
from qednet.learn.numbers.examples import draw_examples
from qednet.learn.numbers.search import BRIEF_SWEEPS, Found, Problem, Run, Shape
from qednet.learn.numbers.teacher import Teacher, fit_plane
from qednet.learn.refit.drift import after_drift
from qednet.learn.refit.sums import WiredSum
from qednet.learn.search.auto_budget import AUTO_BUDGETS
from qednet.learn.selection import choose_inputs
from qednet.learn.settings import Settings
from qednet.learn.shapes.budget import Budget
from qednet.learn.training_set import TrainingSet
from qednet.model import Evidence, Field, Model, Net, SampleType

# Without a budget, the size is chosen as for `auto`, but up to this and with less work.
DEFAULT_LUTS, DEFAULT_EFFORT = 256, 0.25
TOLERANCE = 0.02  # the share by which a smaller net's RMSE may pass the best

_EXAMPLES, _FEWEST_EXAMPLES, _MOST_VALUES = 100_000, 2_000, 8_000_000
_MOST_INPUTS, _RANGES = 128, 6  # of more, those are read that best tell in which range the label lies
_FULL_EFFORT_ROWS = 700  # fewer rows have less to tell, and get less work
# The runs that go on in each round, and the sweeps that each gets. Larger nets get fewer.
_ROUNDS = ((4, 20), (2, 35), (1, 80))
_FULL_EFFORT_LUTS, _FEWEST_SWEEPS = 256, 4
_REFITTING_SWEEPS = 40
_CENSORED_SHARE, _SATURATED_WEIGHT = 0.05, 0.05  # of the labels; and of a row whose answer saturates anyway
_LEAST_WORTH = 2e-5  # the share of the squared error that a LUT must save, however many are left


def inputs_to_read(training: TrainingSet, sources: np.ndarray, settings: Settings) -> list[int]:
    """`sources` has the column of each input, since the one-hot bits of a text count as one column."""
    if settings.first:
        return list(range(len(sources)))
    edges = np.quantile(training.y, np.arange(1, _RANGES) / _RANGES)
    ranges = np.unique(np.searchsorted(edges, training.y) + (training.y >= edges[-1]), return_inverse=True)[1]
    read, loss = np.arange(len(sources)), ClassLoss(np.ones(ranges.max() + 1))
    for names, most in ((sources, settings.max_inputs), (read, _MOST_INPUTS)):
        if most and len(set(names[read])) > most:
            coarse = replace(training.of_columns(read.tolist()), y=ranges)
            read = read[choose_inputs(coarse, loss, names[read], most, settings.seed)]
    return read.tolist()


def roomy_fields(rows: np.ndarray, settings: Settings) -> tuple[Field, ...]:
    """The port x of a reloadable net, which no retraining can change."""
    rows = within_finite_range(rows).astype(np.float64)
    codes = choose_codes(rows, (), settings.input_bits or limits.MAX_INPUT_BITS, settings.chosen())
    return tuple(with_margins(field, rows[:, field.column]) for field in codes.fields)


def fit_number(
    training: TrainingSet, kind: SampleType, settings: Settings, progress: Progress
) -> tuple[Net, Evidence]:
    """`training.y` holds the labels, in their own units."""
    rng = np.random.default_rng(settings.seed)
    effort = settings.effort * min(1, len(training.y) / _FULL_EFFORT_ROWS) ** 2
    effort *= 1 if settings.luts else DEFAULT_EFFORT
    if settings.first:
        return _refit(settings.first, training, kind, settings, effort, rng, progress), Evidence()
    problem, noise, spread = _prepared(training, kind, settings, effort, rng, progress)
    luts = settings.luts
    if not isinstance(luts, int):  # a few rows cannot call for a large net
        luts = min(AUTO_BUDGETS[-1] if luts else DEFAULT_LUTS, max(AUTO_BUDGETS[1], 2 * len(training.y)))
    budget = Budget(
        settings.chosen(),
        min(luts, limits.MAX_SEARCHED_LUTS),
        bool(training.types),
        settings.latency_ns,
        settings.clock_mhz,
        settings.pipeline or 0,
    )
    traced: list[tuple[int, Found]] = []
    if not isinstance(settings.luts, int):
        traced = _traced(problem, budget, noise, effort, rng, progress)
        enough = (1 + TOLERANCE) ** 2 * (min(found.error for _, found in traced) + noise) - noise
        chosen = next(step for step, (_, found) in enumerate(traced) if found.error <= enough)
        budget = replace(budget, luts=traced[chosen][0])
    best = _best_within(problem, budget, effort, rng, progress)
    if traced:
        best = min(best, traced[chosen][1], key=lambda found: found.error)
        traced[chosen] = budget.luts, best
    if not best.net.fields and noise < spread**2 / 2:
        warn(f"the model gives every row the same number, since nothing better fits. Raise {arg('luts')}")
    curve = {f.luts: round(max(0, 1 - (f.error + noise) ** 0.5 / (spread or 1)), 5) for _, f in traced}
    return best.net, Evidence(curve=tuple(sorted(curve.items())) if settings.luts else ())


def _refit(
    first: Model,
    training: TrainingSet,
    kind: SampleType,
    settings: Settings,
    effort: float,
    rng: np.random.Generator,
    progress: Progress,
) -> Net:
    net = after_drift(on_samples(first.net), first.evidence.baseline, training, rng)
    codes = Codes(net.fields, net.samples, np.zeros(len(net.fields)), len(net.fields))
    examples = _prepared(training, kind, settings, effort, rng, progress, codes)[0].examples
    return WiredSum(net, rng).run(examples, _REFITTING_SWEEPS, progress)


def _prepared(
    training: TrainingSet,
    kind: SampleType,
    settings: Settings,
    effort: float,
    rng: np.random.Generator,
    progress: Progress,
    codes: Codes | None = None,
) -> tuple[Problem, float, float]:
    """Also returns the squared error that no net can avoid, and the labels' spread, in steps of the type."""
    progress("Training the teacher", 0)
    share, most_rows = min(1, effort) ** 0.5, _MOST_VALUES // training.rows.shape[1]
    rows = within_finite_range(training.rows)
    # Rows that are left out still lie within the codes.
    ends = np.r_[rows.argmin(axis=0), rows.argmax(axis=0)]
    count = min(most_rows, max(_FEWEST_EXAMPLES, round(share * _EXAMPLES)))
    picked, bits = rng.permutation(len(rows))[:count], settings.input_bits or limits.MAX_INPUT_BITS
    codes = codes or choose_codes(
        rows[np.r_[picked, ends]].astype(float), training.types, bits, settings.chosen()
    )
    rows, sampling = rows[picked].astype(float), training.sampling.take(picked)
    y = np.ldexp(training.y[picked], kind.point).clip(kind.lowest, kind.highest)
    weights = np.ones(len(y)) if sampling.weights is None else sampling.weights
    teacher = Teacher(codes.widened(rows), _uncensored(rows, y, weights, kind), sampling, effort, rng)
    progress("Labelling rows", 0)
    examples = draw_examples(rows, y, weights, count, teacher, codes, rng)
    is_saturated = np.abs(examples.y - examples.y.clip(kind.lowest, kind.highest)) > teacher.noise**0.5 + 1
    shares = examples.weights * np.where(is_saturated, _SATURATED_WEIGHT, 1)
    examples = examples._replace(weights=shares / shares.sum())
    noise, importances = teacher.noise + 1 / 12, teacher.importances
    spread = float(np.sqrt(np.cov(y, aweights=weights, ddof=0)))
    return Problem(examples, codes, importances, kind, _LEAST_WORTH * noise, share), noise, spread


def _uncensored(rows: np.ndarray, y: np.ndarray, weights: np.ndarray, kind: SampleType) -> np.ndarray:
    """Labels at an end of the type go on past it as a plane would, since saturation makes that bend free."""
    is_low, is_high = y == kind.lowest, y == kind.highest
    inside = ~(is_low | is_high)
    if np.mean(inside) > 1 - _CENSORED_SHARE or np.sum(inside) < 10 * rows.shape[1]:
        return y
    points = rows / (np.abs(rows).max(axis=0) + np.finfo(float).tiny)
    plane, span = fit_plane(points[inside], y[inside], weights[inside])(points), np.ptp(y)
    return plane.clip(y - span * is_low, y + span * is_high)


def _shapes(problem: Problem, budget: Budget) -> list[Shape]:
    """As many as the first round takes. A shape that comes twice has two chances."""
    has_derived, is_deep = len(problem.codes.fields) > problem.codes.n_plain, budget.latency_ns is None
    return [
        Shape(True),
        Shape(False),
        Shape(True, False, is_deep),
        Shape(False, has_derived, is_deep or has_derived),
    ]


def _sweeps(sweeps: int, budget: Budget, effort: float) -> int:
    work = max(effort**0.5, effort) * min(1, _FULL_EFFORT_LUTS / budget.luts) ** 0.7
    return max(_FEWEST_SWEEPS, round(sweeps * work))


def _best_within(
    problem: Problem, budget: Budget, effort: float, rng: np.random.Generator, progress: Progress
) -> Found:
    """Successive halving. With little work to share out, fewer shapes are tried."""
    shapes, rounds = _shapes(problem, budget), list(_ROUNDS)
    if (trial := _sweeps(_ROUNDS[0][1], budget, effort)) < BRIEF_SWEEPS:
        shapes, rounds = shapes[::3], rounds[::2]
    if trial == _FEWEST_SWEEPS and shapes[-1] == Shape(False):
        shapes, rounds = shapes[:1], rounds[-1:]
    runs = [Run(problem, budget, shape, rng) for shape in shapes]
    require(
        runs[0].best.luts <= budget.luts,
        f"no net fits {budget.luts:,} {budget.target.cell_kind}, with the cells that constants and any "
        "registers take there. Give a larger budget.",
    )
    for kept, sweeps in rounds:
        title = "Trying shapes" if kept > 1 else "Improving the best"
        runs = sorted(runs, key=lambda run: run.best.error)[:kept]
        for place, run in enumerate(runs):
            for done in run.sweeps(_sweeps(sweeps, budget, effort)):
                progress(title, (place + done) / len(runs))
    require(
        runs[0].best.net.fields or not runs[0].was_late,
        f"{arg('latency_ns')} allows {budget.latency_ns or 0:g} ns, but on {budget.target.name} no sum is "
        "that quick. Allow more time, or choose a faster target.",
    )
    return runs[0].best


def _traced(
    problem: Problem,
    budget: Budget,
    noise: float,
    effort: float,
    rng: np.random.Generator,
    progress: Progress,
) -> list[tuple[int, Found]]:
    """A short run at each size, until a larger one could not gain, or has not gained, the tolerance."""
    sizes, traced = [size for size in AUTO_BUDGETS if size <= budget.luts], list[tuple[int, Found]]()
    for step, size in enumerate(sizes):
        within = replace(budget, luts=size)
        run = Run(problem, within, Shape(True), rng)
        for done in run.sweeps(_sweeps(_ROUNDS[0][1], within, effort)):
            progress("Tracing the error against area", (step + done) / len(sizes))
        if run.best.luts <= size:
            traced.append((size, run.best))
            errors = [found.error + noise for _, found in traced]
            has_stalled = len(errors) > 2 and errors[-3] < (1 + TOLERANCE) ** 2 * errors[-1]
            if has_stalled or errors[-1] < (1 + TOLERANCE) ** 2 * noise:
                break
    return traced or [(budget.luts, run.best)]
