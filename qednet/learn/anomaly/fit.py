"""A detector from normal rows or recordings. It learns from most, and the rest set its threshold."""

from dataclasses import replace

import numpy as np
from msgspec import structs

from qednet._support import limits
from qednet._support.errors import require
from qednet._support.progress import Progress
from qednet.backends.engine import Scorer
from qednet.backends.engine.windows import windows_of
from qednet.bounds.excerpts import Excerpts
from qednet.bounds.overlap import surely_new
from qednet.data.normal import split_normal
from qednet.data.recordings import Recordings
from qednet.learn.anomaly.front_end import fit_front_end
from qednet.learn.anomaly.ranges import RangeCheck
from qednet.learn.anomaly.search import fit_vote
from qednet.learn.anomaly.threshold import Plan, plan_threshold, set_threshold
from qednet.learn.earlier import warn_of_saturation
from qednet.learn.input_types import types_of
from qednet.learn.sampling import Sampling
from qednet.learn.settings import Settings
from qednet.learn.shapes.budget import Budget
from qednet.learn.training_set import TrainingSet
from qednet.model import Columns, Model, SampleType

KNOWN = "the wiring was learned from the data that sets the threshold"


def fit_row_detector(normal: TrainingSet, columns: Columns, settings: Settings, progress: Progress) -> Model:
    rows, sampling = normal.rows, _heaviest_one(normal.sampling)
    require(len(rows) > 1, "a detector cannot learn from 1 sample. Give more normal rows.")
    require(
        rows.shape[1] <= limits.MAX_DETECTOR_FEATURES,
        f"a detector reads at most {limits.MAX_DETECTOR_FEATURES:,} features, not {rows.shape[1]:,}",
    )
    may_test = _may_set_threshold(normal, settings)
    is_known, may_test = not may_test.any(), may_test | ~may_test.any()
    offered, count = sampling.take(may_test), int(may_test.sum())
    plan = plan_threshold(count, offered, settings, "row", "group")
    plan = plan._replace(doubt=KNOWN) if is_known else plan
    # One group cannot be parted from itself, so its last rows are taken.
    is_one = offered.groups is not None and not np.ptp(offered.groups)
    parted, kept, aside = Sampling(ordered=True) if is_one else offered, ~may_test, np.zeros_like(may_test)
    kept[may_test], aside[may_test] = parted.set_aside(
        count, plan.share, np.random.default_rng([settings.seed, 3])
    )
    taught = normal.take(kept)
    types = () if settings.input_type is None else _types(settings, columns, rows, taught.rows)
    taught = replace(taught, sampling=taught.sampling.for_trainer(len(taught.y)), types=types)
    numbers = [place for place, column in enumerate(columns.inputs) if column.category is None]
    check = RangeCheck.of(taught.rows, types, taught.sampling.groups, plan.rate, numbers)
    net, budget = fit_vote(taught, check, plan.rate, settings, progress)
    model = Model((0, 1), columns, net, anomaly=settings.normal)
    return _with_threshold(model, Scorer(model).margins(rows[aside]), sampling.take(aside), plan, budget)


def _may_set_threshold(normal: TrainingSet, settings: Settings) -> np.ndarray:
    """In a retraining, not the rows that the wiring may have been learned from, nor their groups."""
    if settings.first is None:
        return np.ones(len(normal.y), bool)
    new, groups = surely_new(settings.first.evidence, normal.rows, normal.y), normal.sampling.groups
    new = new if groups is None else ~np.isin(groups, groups[~new])
    return new & (new.sum() > 1)


def fit_stream_detector(normal: Recordings, settings: Settings, progress: Progress) -> Model:
    """Every sample is normal."""
    window = settings.window
    assert window
    windows = np.maximum(0, (np.diff(normal.edges) - window) // (settings.hop or window) + 1)
    units = Sampling(normal.units[windows > 0], ordered=settings.ordered)
    plan = plan_threshold(
        int(windows.sum()), units, settings, "window", "group" if normal.grouped else "recording"
    )
    rng = np.random.default_rng([settings.seed, 3])
    split = split_normal(normal, normal.y >= 0, plan.share, window, rng, settings.ordered)
    assert split.test
    types = _types(settings, normal.columns, normal.samples, split.samples)
    front_end, net, budget, baseline = fit_front_end(split, types, plan.rate, settings, progress)
    model = Model((0, 1), normal.columns, net, front_end=front_end, anomaly=settings.normal).with_evidence(
        baseline=baseline
    )

    scorer, votes, groups, weights = Scorer(model), [], [], []
    numbers, excerpts = dict[str, int](), Excerpts()
    for rows, ends in windows_of(model, split.test.pieces(), excerpts):
        votes.append(scorer.margins(rows))
        for piece, last in ends:
            groups.append(np.full(len(last), numbers.setdefault(piece.unit, len(numbers))))
            weights += [] if piece.weights is None else [piece.weights[last]]
    sampling = _heaviest_one(Sampling(np.concatenate(groups), np.concatenate(weights) if weights else None))
    known = settings.first.evidence.fingerprint if settings.first else None
    if known is not None and excerpts.shares_any(Excerpts.loads(known)):
        plan = plan._replace(doubt=KNOWN)
    return _with_threshold(model, np.concatenate(votes), sampling, plan, budget)


def _types(
    settings: Settings, columns: Columns, rows: np.ndarray, taught: np.ndarray
) -> tuple[SampleType, ...]:
    """All the rows must fit a type that was given. Those that set the threshold have no say in any other."""
    if first := settings.first:
        warn_of_saturation(first, rows)
        return first.front_end.channels if first.front_end else first.net.samples
    types_of(settings.input_type, columns, rows)
    return types_of(settings.input_type, columns, taught, roomy=True)


def _heaviest_one(sampling: Sampling) -> Sampling:
    weights = sampling.weights
    return sampling if weights is None else replace(sampling, weights=weights / weights.max())


def _with_threshold(model: Model, votes: np.ndarray, sampling: Sampling, plan: Plan, budget: Budget) -> Model:
    net, rows = set_threshold(model.net, votes, sampling, plan, budget)
    return structs.replace(model, net=net).with_evidence(max_fpr=plan.rate, threshold_rows=rows)
