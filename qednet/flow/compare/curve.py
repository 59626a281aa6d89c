"""Error against the number of training rows, and what the bounds say at each."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from qednet._support.errors import QedWarning
from qednet._support.progress import Progress
from qednet.bounds.capacity import shape_of
from qednet.bounds.certificate import certify_occam
from qednet.bounds.planning import union_plan, vc_bound
from qednet.data import Dataset
from qednet.flow.compare.entrants import Entrant
from qednet.flow.compare.trial import Result, run_trial
from qednet.learn.settings import Settings

POINTS = 6
LEAST_ROWS_A_CLASS = 10
_BOUNDS = {
    "error": ("test error", "o-"),
    "holdout_bound": ("held-out bound (guarantee)", "s-"),
    "occam_bound": ("Occam bound (guarantee)", "^-"),
    "union_epsilon": ("union precision (planning figure)", "--"),
    "vc_epsilon": ("VC precision (planning figure)", ":"),
}

Point = dict[str, Any]


def learning_curve(
    entrant: Entrant, whole: Result, data: Dataset, settings: Settings, progress: Progress
) -> list[Point]:
    """Each point trains on the rows of the one before and more, and `whole` is the last."""
    parts = map(data.take, _smaller_parts(data, settings.ordered, np.random.default_rng(settings.seed)))
    with warnings.catch_warnings(action="ignore", category=QedWarning):  # they are too few rows on purpose
        trials = [run_trial(entrant, p, progress, f"{entrant.name} on {len(p.rows):,} rows") for p in parts]
    return [_point(result, data.doubt) for result in (*trials, whole)]


def _smaller_parts(data: Dataset, ordered: bool, rng: np.random.Generator) -> list[np.ndarray]:
    """The rows of each. They join at random, or from the latest back; a group joins whole, as bounds need."""
    n_rows = len(data.labels)
    if data.groups is None or ordered:
        turns = np.arange(n_rows)[::-1] if ordered else rng.permutation(n_rows).argsort()
    else:
        distinct, groups = np.unique(data.groups, return_inverse=True)
        turns = rng.permutation(len(distinct))[groups]
    least = max(4, min(LEAST_ROWS_A_CLASS * (int(data.labels.max()) + 1), n_rows // 4))
    n_turns = turns.max() + 1
    sizes = {max(1, round(share * n_turns)) for share in np.geomspace(least / n_rows, 1, POINTS)}
    return [np.flatnonzero(turns < size) for size in sorted(sizes) if size < n_turns]


def _point(result: Result, doubt: str | None) -> Point:
    point = {key: getattr(result, key) for key in ("training_rows", "error", "error_interval", "failure")}
    model = result.model
    if model is None or model.evidence.training is None or result.error is None:
        return point
    shape = shape_of(model.net)
    return point | {
        "holdout_bound": result.error_bound,
        "occam_bound": None if doubt else certify_occam(model).error_bound,
        "union_epsilon": union_plan(shape, samples=result.training_rows).epsilon,
        "vc_epsilon": vc_bound(shape.vc_dim, samples=result.training_rows).epsilon,
    }


def plot_curves(curves: Mapping[str, Sequence[Point]]) -> Figure:
    """One panel for all the models, and beside it one for the bounds of each QED net."""
    measured = {name: [p for p in points if p["failure"] is None] for name, points in curves.items()}
    bounded = {name: points for name, points in measured.items() if points and "occam_bound" in points[0]}
    figure = Figure((5.5 * (1 + len(bounded)), 4.8), layout="constrained")
    errors, *panels = figure.subplots(1, 1 + len(bounded), squeeze=False)[0]
    for name, points in measured.items():
        (line,) = errors.plot(_series(points, "training_rows"), _series(points, "error"), "o-", label=name)
        if all(point["error_interval"] for point in points):
            low, high = ([p["error_interval"][end] for p in points] for end in (0, 1))
            errors.fill_between(line.get_xdata(), low, high, color=line.get_color(), alpha=0.15, linewidth=0)
    _finish(errors, "Test error, with 95% intervals")
    for panel, (name, points) in zip(panels, bounded.items(), strict=True):
        for key, (label, style) in _BOUNDS.items():
            if all(point[key] is not None for point in points):
                panel.plot(_series(points, "training_rows"), _series(points, key), style, label=label)
        _finish(panel, f"{name}: bounds at 95% (100% is vacuous)")
    return figure


def _series(points: Sequence[Point], key: str) -> list[float]:
    return [point[key] for point in points]


def _finish(panel: Axes, title: str) -> None:
    panel.set(title=title, xlabel="training rows", xscale="log", ylim=(0, None))
    panel.yaxis.set_major_formatter(PercentFormatter(1))
    panel.grid(alpha=0.3)
    panel.legend(fontsize="small", ncols=2, loc="upper center", bbox_to_anchor=(0.5, -0.14), frameon=False)
