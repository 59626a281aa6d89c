"""Error against the number of training rows, and what the bounds say at each."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from qednet.bounds.capacity import shape_of
from qednet.bounds.certificate import certify_occam
from qednet.bounds.planning import Goal, union_plan, vc_plan
from qednet.compare.entrants import Entrant
from qednet.compare.trial import Result, Split, run_trial
from qednet.errors import QedWarning
from qednet.progress import Progress, silent
from qednet.splits import part_of

POINTS = 6
LEAST_ROWS_A_CLASS = 10

Point = dict[str, Any]


def learning_curves(
    entrants: Sequence[Entrant],
    results: Sequence[Result],
    split: Split,
    seed: int,
    progress: Progress = silent,
) -> dict[str, list[Point]]:
    """Points by name. Each trains on the rows of the one before and more; `results` are the last."""
    parts = [
        replace(split, rows=split.rows[i], y=split.y[i], groups=part_of(split.groups, i))
        for i in _smaller_parts(split, np.random.default_rng(seed))
    ]
    curves = {}
    for entrant, whole in zip(entrants, results, strict=True):
        if entrant.on_curve:
            # The small parts are too few rows on purpose.
            with warnings.catch_warnings(action="ignore", category=QedWarning):
                trials = [
                    run_trial(entrant, p, progress, f"{entrant.name} on {len(p.y):,} rows") for p in parts
                ]
            curves[entrant.name] = [_point(result, split) for result in (*trials, whole)]
    return curves


def _smaller_parts(split: Split, rng: np.random.Generator) -> list[np.ndarray]:
    """The rows of each. They join at random, or from the latest back; a group joins whole, as bounds need."""
    n_rows = len(split.y)
    if split.groups is None or split.ordered:
        turns = np.arange(n_rows)[::-1] if split.ordered else rng.permutation(n_rows).argsort()
    else:
        distinct, groups = np.unique(split.groups, return_inverse=True)
        turns = rng.permutation(len(distinct))[groups]
    least = max(4, min(LEAST_ROWS_A_CLASS * (int(split.y.max()) + 1), n_rows // 4))
    n_turns = turns.max() + 1
    sizes = {max(1, round(share * n_turns)) for share in np.geomspace(least / n_rows, 1, POINTS)}
    return [np.flatnonzero(turns < size) for size in sorted(sizes) if size < n_turns]


def _point(result: Result, split: Split) -> Point:
    point = {key: getattr(result, key) for key in ("training_rows", "error", "error_interval", "failure")}
    model = result.model
    if model is None or model.evidence.training is None or result.error is None:
        return point
    shape, goal = shape_of(model.net), Goal(samples=result.training_rows)
    return point | {
        "holdout_bound": result.error_bound,
        "occam_bound": None if split.training_doubt else certify_occam(model).error_bound,
        "union_epsilon": union_plan(shape, goal).epsilon,
        "vc_epsilon": vc_plan(shape.vc_dim, goal).epsilon,
    }
