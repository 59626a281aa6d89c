"""Holds rows out as their sampling demands, and measures a model on them. For build, sweep and compare."""

import warnings
from collections.abc import Mapping
from dataclasses import replace

import msgspec
import numpy as np

from qednet._support.errors import QedError, QedWarning, warn
from qednet._support.progress import Progress, silent
from qednet.backends.engine import Scorer
from qednet.bounds.betting import group_rates
from qednet.bounds.dependence import IN_TIME_ORDER, doubt_of, find_dependence, find_leaks, warn_of
from qednet.bounds.dependence.samples import doubt_samples
from qednet.bounds.fingerprint import STORED_GROUPS, name_hashes, row_keys
from qednet.bounds.overlap import Offered, doubt_of_groups, doubt_of_test, grouping_of
from qednet.bounds.rates import Results
from qednet.data import Dataset
from qednet.data.labels import background_of, class_indices, class_named, normal_rows, y_for
from qednet.data.normal import without_anomalies
from qednet.data.options import HOLDOUT
from qednet.data.splits import deal_folds, part_of
from qednet.flow.unseen import are_known_groups, split_unseen
from qednet.learn.fit import fit_model
from qednet.learn.settings import Settings
from qednet.learn.tally import Tally
from qednet.learn.teacher.given import agreement, opinion_of
from qednet.model import Label, Model
from qednet.model.evidence import CrossValidation

# Of the test rows, the share that may be copies of copied training rows before they stop being a test.
_MOST_SHARED_COPIES = 0.1
DEFAULT_FOLDS = 5
_TEACHER_SAW = "the teacher may have learned from the held-out rows"


def hold_out(dataset: Dataset, share: float, settings: Settings) -> Dataset:
    """Looks for dependence among the rows, warns of it, and makes test rows if there are none."""
    if not settings.anomaly or (is_normal := normal_rows(dataset.labels, settings.background)).all():
        return _held_out(dataset, share, settings)
    # The normal rows are parted as if they were alone, and every anomaly joins those that are held out.
    normal = _held_out(without_anomalies(dataset, is_normal), 0, settings)
    if not HOLDOUT.checked(share):
        return normal
    kept, held = is_normal.copy(), ~is_normal
    rng = np.random.default_rng(settings.seed)
    kept[is_normal], held[is_normal] = normal.set_aside(share, "--holdout", rng, settings.ordered)
    split = replace(dataset, doubt=normal.doubt).divided(kept, held)
    return replace(split, copy_sets=part_of(normal.copy_sets, kept[is_normal]))


def _held_out(dataset: Dataset, share: float, settings: Settings) -> Dataset:
    classes, y = (None, dataset.labels) if dataset.numeric else np.unique(dataset.labels, return_inverse=True)
    findings = []
    if not (settings.ordered or settings.independent or settings.shape):
        doubt_samples(dataset.rows, y)
    if not (settings.ordered or settings.independent):
        findings = find_dependence(dataset.rows, y, dataset.columns, dataset.dropped, dataset.groups)
    copied = any(finding.of_copies for finding in findings)
    doubt = IN_TIME_ORDER if settings.ordered else dataset.doubt or doubt_of(findings)
    dataset = replace(dataset, doubt=doubt, copy_sets=row_keys(dataset.rows, y) if copied else None)
    warn_of(find_leaks(dataset.rows, y, dataset.columns, copied))
    if settings.forerunner:
        split = split_unseen(dataset, share, settings)
    else:
        split = dataset.split(share, settings.seed, settings.ordered)
    if dataset.test_rows is not None:
        dataset = split
        assert dataset.test_rows is not None
        warn_of(findings, "training rows", certified=settings.anomaly)  # alone, that does a test no harm
        if not (settings.ordered or settings.independent):
            labels = np.asarray(dataset.test_labels)
            test_y = labels if classes is None else class_indices(classes, labels)
            doubt = _examine(dataset, dataset.test_rows, test_y)
        return replace(dataset, test_doubt=None if settings.independent else doubt)
    warn_of(findings)
    if settings.teacher is not None and split.test_rows is not None and not settings.independent:
        warn(
            f"{_TEACHER_SAW}, so they earn no guarantee. Give rows that it never saw with --test, or vouch "
            "that it saw none of this table with --independent."
        )
        return replace(split, test_doubt=split.test_doubt or _TEACHER_SAW)
    return split


def _examine(dataset: Dataset, rows: np.ndarray, y: np.ndarray) -> str | None:
    """Warns of all that speaks against these test rows, and returns the first such doubt."""
    warn_of(findings := find_dependence(rows, y, dataset.columns, None, dataset.test_groups), "test rows")
    trained, tested = _names(dataset, dataset.groups), _names(dataset, dataset.test_groups)
    kinds, shared = (grouping_of(trained), grouping_of(tested)), len(trained & tested)
    doubt = doubt_of_test(dataset.columns, dataset.doubt, *kinds, shared) or doubt_of(findings)
    copies = 0 if dataset.copy_sets is None else np.isin(row_keys(rows, y), dataset.copy_sets).mean()
    return (
        f"{copies:.0%} of the test rows are copies of training rows"
        if copies > _MOST_SHARED_COPIES
        else doubt
    )


def _names(dataset: Dataset, groups: np.ndarray | None) -> set[str]:
    return set() if groups is None else {dataset.group_names[group] for group in np.unique(groups)}


def with_typed_labels(settings: Settings, labels: np.ndarray) -> Settings:
    if settings.anomaly:
        return replace(settings, background=background_of(labels, settings.background))
    classes, weights = np.unique(labels).tolist(), settings.class_weight
    if isinstance(weights, Mapping):
        weights = {class_named(classes, name, "--class-weight"): weight for name, weight in weights.items()}
    positive, background = (
        None if name is None else class_named(classes, name, flag)
        for name, flag in ((settings.positive, "--positive"), (settings.background, "--background"))
    )
    return replace(settings, class_weight=weights, positive=positive, background=background)


def fit_and_test(data: Dataset, settings: Settings, progress: Progress = silent) -> Model:
    """A model of the training rows, with the evidence of the test rows if it has not seen them."""
    model = fit_model(data.rows, data.labels, settings, data.columns, progress, data.groups, data.weights)
    model = with_provenance(model, data.doubt, _names(data, data.groups))
    if (rows := data.test_rows) is None:
        return model
    y = y_for(model, data.test_labels)
    if not Offered(model.evidence, model.columns, settings.forerunner).add(rows, y).is_unseen():
        return model
    if settings.teacher is not None:
        opinion = opinion_of(settings.teacher, model.columns, model.classes, rows)
        model = model.with_evidence(**agreement(opinion, model.net, rows, y))
    doubt, names = data.test_doubt, _names(data, data.test_groups)
    if not settings.independent:
        doubt = doubt or doubt_of_groups(settings.forerunner, names, grouping_of(names))
    held = Tally(model).add(rows, y, data.test_groups, data.test_weights).results(doubt)
    return model.with_evidence(
        holdout=held.confusion,
        holdout_unknown=held.unknown,
        holdout_detail=held.detail,
    )


def with_provenance(model: Model, doubt: str | None, group_names: set[str]) -> Model:
    """Records why no guarantee can rest on the training rows, if so, and which groups they came from."""
    detail, hashes = model.evidence.training_detail, tuple(name_hashes(group_names)[:STORED_GROUPS])
    detail = msgspec.structs.replace(detail, doubt=doubt or detail.doubt)
    by_file = grouping_of(group_names) == "files"
    return model.with_evidence(training_detail=detail, group_fingerprint=hashes, grouped_by_file=by_file)


def cross_validate(
    dataset: Dataset, settings: Settings, classes: tuple[Label, ...], progress: Progress = silent
) -> CrossValidation | None:
    """Trains again without each fold of the groups. It chooses nothing, so held-out groups may take part.

    The folds of a search share the effort of one. `classes` are those whose recalls are wanted.
    """
    groups, weights = dataset.groups, dataset.weights
    wanted = DEFAULT_FOLDS if settings.folds is None else settings.folds
    # In time order a fold would learn from the future, and from a teacher it may learn its own answers.
    leaks = settings.ordered or (settings.teacher is not None and not settings.independent)
    leaks = leaks or are_known_groups(dataset.group_names, settings)
    if groups is None or leaks or settings.anomaly or (folds := min(wanted, len(np.unique(groups)))) < 2:
        return None
    fold_of = deal_folds(groups, folds, np.random.default_rng([settings.seed, 2]))
    if settings.budget is not None:
        settings = replace(settings, effort=settings.effort / folds)
    wrong, tested = np.zeros(len(groups), bool), []
    for fold in range(folds):
        progress("Cross-validating by groups", fold / folds)
        try:
            with warnings.catch_warnings(action="ignore", category=QedWarning):  # the build has given them
                part = dataset.divided(fold_of != fold, fold_of == fold)
                model = fit_model(
                    part.rows, part.labels, settings, part.columns, silent, part.groups, part.weights
                )
                if dataset.numeric:
                    held = np.asarray(part.test_rows), np.asarray(part.test_labels)
                    tested.append(Tally(model).add(*held, part.test_groups, part.test_weights).results())
                    continue
        except QedError as error:
            warn(f"the groups cannot be cross-validated: in one fold, {error}")
            return None
        said = Scorer(model).classify(np.asarray(part.test_rows))
        wrong[fold_of == fold] = said != class_indices(model.classes, part.test_labels)
    if tested:
        return pooled_rmse(tested)
    errors, y = group_rates(wrong, groups, weights), class_indices(classes, dataset.labels)
    misses = (
        group_rates(wrong[y == c], groups[y == c], part_of(weights, y == c)) for c in range(len(classes))
    )
    recalls = tuple(1 - float(rates.mean()) if len(rates) else None for rates in misses)
    return CrossValidation(folds, len(errors), float(errors.mean()), float(errors.max()), recalls)


def pooled_rmse(folds: list[Results]) -> CrossValidation:
    """From each fold's results on the groups that it left out, for a model that gives a number."""
    counts = [fold.n_groups or 0 for fold in folds]
    figures = [(found.group_rmse, found.worst_rmse) for fold in folds if (found := fold.detail.residuals)]
    rmses, worsts = np.array(figures).T
    error = float(np.average(rmses**2, weights=counts) ** 0.5)
    return CrossValidation(len(folds), sum(counts), error, float(worsts.max()), ())
