"""Measures a stream's model on recordings that share no sample with those that it learned from."""

import warnings
from dataclasses import replace

import numpy as np

from qednet._support.errors import QedError, QedWarning, require, warn
from qednet._support.progress import Progress, silent
from qednet.backends.engine.windows import windows_of
from qednet.bounds.excerpts import Excerpts
from qednet.bounds.fingerprint import name_hashes
from qednet.data.labels import normal_rows
from qednet.data.normal import split_normal
from qednet.data.recordings import Recordings
from qednet.data.splits import deal_folds
from qednet.flow.unseen import are_known_groups
from qednet.flow.validation import pooled_rmse
from qednet.learn.event_tally import stream_tally
from qednet.learn.fit import fit_recordings
from qednet.learn.settings import Settings
from qednet.learn.tally import StreamTally
from qednet.model import Label, Model
from qednet.model.evidence import RATE_STEPS, CrossValidation
from qednet.model.storage import read_model

IN_ORDER = "the recordings are in time order"
SEEN = "the test recordings share samples with the training recordings"
TRIGGER_SAW = "the trigger may have been learned from the test recordings"


def hold_out_recordings(data: Recordings, share: float, settings: Settings) -> Recordings:
    """Makes test recordings if there are none."""
    assert settings.window
    rng = np.random.default_rng(settings.seed)
    if settings.anomaly:
        is_normal = np.append(normal_rows(data.classes, settings.background), False)[data.y]
        if share and not data.test:
            return split_normal(data, is_normal, share, settings.window, rng, settings.ordered)
        return data if is_normal.all() else data.take(is_normal)
    if data.test or not share:
        return data
    split = data.split(share, settings.window, rng, settings.ordered)
    if split.test and split.test.is_cut:
        warn(
            f"{split.test_doubt}, so the error is measured on the last part, after a gap, and earns no "
            "guarantee. For one, give many recordings: as files, or with --recording."
        )
    return split


def fit_and_test_recordings(data: Recordings, settings: Settings, progress: Progress = silent) -> Model:
    """A model of the training recordings, with the evidence of the test recordings."""
    model = fit_recordings(data, settings, progress)
    if (test := data.test) is None:
        return model
    tally = stream_tally(model, by_unit=not test.is_cut).play(test.pieces())
    require(tally.units, "no test window ends on a labelled sample. Give more test recordings.")
    require(
        not model.finds_events or len(test.marks()), "the test recordings mark no event. Give some that do."
    )
    # The model keeps only a few hashes, and here all the samples are at hand.
    trained = Excerpts()
    for _ in windows_of(model, data.pieces(), trained):
        pass
    names = data.units.tolist() if data.grouped else []
    doubt = doubt_of_recordings(model, tally, settings, trained, bool({*names} & {*tally.units}))
    if settings.trigger is not None:
        lender = read_model(settings.trigger)
        model = model.with_evidence(holdout_on_trust=lender.lacks_hashes)
        doubt = data.test_doubt or doubt or _doubt_of_trigger(lender, tally, settings)
    held = tally.results(data.test_doubt or doubt)
    return model.with_evidence(
        holdout=held.confusion,
        holdout_unknown=held.unknown,
        holdout_detail=held.detail,
    )


def _doubt_of_trigger(lender: Model, tally: StreamTally, settings: Settings) -> str | None:
    with warnings.catch_warnings(action="ignore", category=QedWarning):  # they would blame this training
        if not doubt_of_recordings(lender, tally, settings):
            return None
    warn(f"{TRIGGER_SAW}, so they earn no guarantee. Hold out the same recordings as its own build did.")
    return TRIGGER_SAW


def doubt_of_recordings(
    model: Model,
    tally: StreamTally,
    settings: Settings,
    trained: Excerpts | None = None,
    shares_group: bool = False,
) -> str | None:
    """Why the recordings of a tally earn no guarantee, from what is known of those that were trained on."""
    evidence = model.evidence
    inherited = doubt_of_recordings(model.first, tally, settings) if model.first else None
    if inherited == SEEN:
        return SEEN
    if trained is None and evidence.fingerprint is not None:
        trained = Excerpts.loads(evidence.fingerprint)
    if trained and tally.excerpts.shares_any(trained):
        warn(f"{SEEN}, so their error is too hopeful and earns no guarantee. Remove the copies or overlaps.")
        return SEEN
    if settings.independent or inherited:
        return inherited
    if tally.grouped and (shares_group or {*name_hashes(tally.units)} & {*evidence.group_fingerprint}):
        doubt = "groups among the test recordings have the names of training groups"
        warn(f"{doubt}. Leave them out; if only the names are the same, give --independent.")
        return doubt
    rates = evidence.training_detail.groups
    if rates and not rates.of_recordings and not tally.grouped:
        return "the training recordings come in groups, and these name none"
    return IN_ORDER if settings.ordered or evidence.ordered else None


def cross_validate_recordings(
    data: Recordings, settings: Settings, classes: tuple[Label, ...], progress: Progress = silent
) -> CrossValidation | None:
    """Trains again without each fold of the groups or recordings, if folds were asked for."""
    if (folds := min(settings.folds or 0, len(set(data.units.tolist())))) < 2 or settings.ordered:
        return None
    if data.grouped and are_known_groups(data.units.tolist(), settings):
        return None
    fold_of = deal_folds(data.units, folds, np.random.default_rng([settings.seed, 2]))
    settings = replace(settings, effort=settings.effort / folds)
    rates: list[list[float]] = [[] for _ in range(len(classes) + 1)]  # by class, and last of all windows
    tested = []
    for fold in range(folds):
        progress("Cross-validating", fold / folds)
        part = data.without(fold_of == fold)
        assert part.test
        try:
            with warnings.catch_warnings(action="ignore", category=QedWarning):  # the build has given them
                model = fit_recordings(part, settings)
            require(model.classes == classes, "a class has no recording to learn from")
        except QedError as error:
            warn(f"the recordings cannot be cross-validated: in one fold, {error}")
            return None
        if not (tally := stream_tally(model).play(part.test.pieces())).units:
            continue
        tested.append(tally.results())
        if (found := tested[-1].detail.groups) and not data.numeric:
            for own, counts in zip(rates, (*found.misses, found.errors), strict=True):
                own += [steps / RATE_STEPS for steps, count in counts for _ in range(count)]
    if data.numeric and tested:
        return pooled_rmse(tested)
    *misses, errors = rates
    recalls = tuple(1 - float(np.mean(own)) if own else None for own in misses)
    return (
        CrossValidation(folds, len(errors), float(np.mean(errors)), max(errors), recalls) if errors else None
    )
