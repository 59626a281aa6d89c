"""`--luts auto` for a stream: quick fits under a few budgets, judged on recordings that they never saw."""

import warnings
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from qednet._support.errors import QedError, QedWarning
from qednet._support.progress import Progress
from qednet.data.recordings import Recordings
from qednet.learn.event_tally import stream_tally
from qednet.learn.settings import Settings
from qednet.model import Model

BUDGETS = (128, 256, 512, 1024, 2048)
TRIAL_EFFORT, VALIDATION_SHARE = 0.1, 0.25
TOLERANCE = 0.01  # the accuracy that a smaller budget may lose


def try_budgets(
    data: Recordings, settings: Settings, fit: Callable[[Recordings, Settings], Model], progress: Progress
) -> tuple[tuple[int, float], ...]:
    """Each budget, with its accuracy. It stops at one that no larger one could beat.

    A number's accuracy is 1 less its RMSE over the spread of the labels.
    """
    assert settings.window
    rng = np.random.default_rng([settings.seed, 5])
    split, curve, failures = data.split(VALIDATION_SHARE, settings.window, rng, settings.ordered), [], []
    assert split.test
    for done, luts in enumerate(BUDGETS):
        progress(f"Trying {luts:,} LUTs", done / len(BUDGETS))
        try:
            with warnings.catch_warnings(action="ignore", category=QedWarning):  # the full fit gives them
                model = fit(split, replace(settings, luts=luts, effort=TRIAL_EFFORT * settings.effort))
        except QedError as error:  # too small for the window, or too large for the device
            failures.append(error)
            continue
        results = stream_tally(model).play(split.test.pieces()).results()
        if residuals := results.detail.residuals:
            missed: float | None = min(1, residuals.rmse / (residuals.deviation or 1))
        else:
            missed = results.estimate()
        curve.append((luts, 0.0 if missed is None else 1 - missed))
        if curve[-1][1] >= 1 - TOLERANCE:
            break
    if not curve:
        raise failures[-1]
    return tuple(curve)


def smallest_good(curve: tuple[tuple[int, float], ...]) -> int:
    best = max(accuracy for _, accuracy in curve)
    return next(luts for luts, accuracy in curve if accuracy >= best - TOLERANCE)
