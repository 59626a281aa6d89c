"""Holds rows out as their sampling demands, and measures a model on them. For build, sweep and compare."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace

import msgspec
import numpy as np

from qednet.bounds.dependence import declared_doubt, doubt_of, find_dependence, find_leaks, warn_of
from qednet.bounds.fingerprint import name_hashes, row_keys
from qednet.bounds.overlap import STORED_GROUPS, Offered, shared_groups_doubt
from qednet.bounds.rates import Results
from qednet.bounds.tally import Tally
from qednet.errors import QedError, QedWarning, require
from qednet.learn.fit import fit_model
from qednet.learn.settings import Settings
from qednet.learn.teachers import agreement, opinion_of
from qednet.model import Label, Model
from qednet.model.evidence import RATE_STEPS, CrossValidation, RateCounts
from qednet.progress import Progress, silent
from qednet.splits import deal_folds
from qednet.tables import Dataset
from qednet.tables.labels import class_indices
from qednet.tables.table import listed, quoted

# Of the test rows, the share that may be copies of copied training rows before they stop being a test.
_MOST_SHARED_COPIES = 0.1
_TEACHER_SAW = "the teacher may have learned from the held-out rows"


def hold_out(dataset: Dataset, share: float, settings: Settings) -> Dataset:
    """Looks for dependence among the rows, warns of it, and makes test rows if there are none."""
    classes, y = np.unique(dataset.labels, return_inverse=True)
    findings = []
    if not (settings.ordered or settings.independent):
        findings = find_dependence(dataset.rows, y, dataset.columns, dataset.dropped, dataset.groups)
    copied = any(finding.of_copies for finding in findings)
    dataset = replace(
        dataset,
        doubt=declared_doubt(settings.ordered, False) or dataset.doubt or doubt_of(findings),
        copy_sets=row_keys(dataset.rows, y) if copied else None,
    )
    warn_of(find_leaks(dataset.rows, y, dataset.columns, copied))
    split = dataset.split(share, settings.seed, settings.ordered)
    if dataset.test_rows is not None:
        # Dependence among the training rows alone does a test no harm.
        warn_of(findings, "training rows", certified=False)
        test_y = class_indices(classes, dataset.test_labels)
        doubt = None if settings.independent else _examine_test_rows(dataset, test_y, settings.ordered)
        return replace(dataset, test_doubt=doubt)
    warn_of(findings)
    if settings.teacher is not None and split.test_rows is not None and not settings.independent:
        warnings.warn(
            f"{_TEACHER_SAW}, so they earn no guarantee. Give rows that it never saw with --test, or vouch "
            "that it saw none of this table with --independent.",
            QedWarning,
            stacklevel=2,
        )
        return replace(split, test_doubt=split.test_doubt or _TEACHER_SAW)
    return split


def _examine_test_rows(dataset: Dataset, y: np.ndarray, ordered: bool) -> str | None:
    """Warns of all that speaks against them, and returns the first such doubt."""
    rows, groups = dataset.test_rows, dataset.test_groups
    assert rows is not None
    doubts = [declared_doubt(ordered, dataset.groups is not None and groups is None)]
    if dataset.groups is not None and groups is not None:
        doubts.append(shared_groups_doubt(len(np.intersect1d(groups, dataset.groups))))
    if dataset.copy_sets is not None:
        shared = np.isin(row_keys(rows, y), dataset.copy_sets).mean()
        if shared > _MOST_SHARED_COPIES:
            doubts.append(f"{shared:.0%} of the test rows are copies of training rows")
    findings = [] if ordered else find_dependence(rows, y, dataset.columns, groups=groups)
    warn_of(findings, "test rows")
    return next(filter(None, doubts), doubt_of(findings))


def with_typed_labels(settings: Settings, labels: np.ndarray) -> Settings:
    """The command line names classes in text, whatever the type of the labels."""
    classes = np.unique(labels).tolist()

    def typed(name: object, flag: str) -> Label:
        [index] = class_indices(classes, [name])
        require(index >= 0, f"{flag} names {quoted(name)}, but the classes are {listed(classes)}")
        return classes[index]

    if isinstance(weights := settings.class_weight, Mapping):
        weights = {typed(name, "--class-weight"): weight for name, weight in weights.items()}
    positive = None if settings.positive is None else typed(settings.positive, "--positive")
    return replace(settings, class_weight=weights, positive=positive)


def fit_and_test(dataset: Dataset, settings: Settings, progress: Progress = silent) -> Model:
    """A model of the training rows, with the evidence of the test rows if it has not seen them."""
    groups = () if dataset.groups is None else np.unique(dataset.groups)
    names = (dataset.group_names[group] for group in groups)
    model = with_provenance(_fit(dataset, settings, progress), dataset.doubt, names)
    evidence = model.evidence
    if dataset.test_rows is not None:
        y = class_indices(model.classes, dataset.test_labels)
        if Offered(evidence, model.columns).add(dataset.test_rows, y).is_unseen():
            tested = _test(model, dataset)
            evidence = msgspec.structs.replace(
                evidence,
                holdout=tested.confusion,
                holdout_unknown=tested.unknown,
                holdout_detail=tested.detail,
            )
            if settings.teacher is not None:
                opinion = opinion_of(settings.teacher, model.columns, model.classes, dataset.test_rows)
                shared = agreement(opinion, model.net, dataset.test_rows, y)
                evidence = msgspec.structs.replace(evidence, **shared)
    return msgspec.structs.replace(model, evidence=evidence)


def with_provenance(model: Model, doubt: str | None, group_names: Iterable[str]) -> Model:
    """Records why no guarantee can rest on the training rows, if so, and which groups they came from."""
    evidence = model.evidence
    detail = msgspec.structs.replace(evidence.training_detail, doubt=doubt or evidence.training_detail.doubt)
    hashes = tuple(name_hashes(group_names)[:STORED_GROUPS])
    evidence = msgspec.structs.replace(evidence, training_detail=detail, group_fingerprint=hashes)
    return msgspec.structs.replace(model, evidence=evidence)


def _fit(dataset: Dataset, settings: Settings, progress: Progress) -> Model:
    return fit_model(
        dataset.rows, dataset.labels, settings, dataset.columns, progress, dataset.groups, dataset.weights
    )


def _test(model: Model, dataset: Dataset) -> Results:
    assert dataset.test_rows is not None
    y = class_indices(model.classes, dataset.test_labels)
    tally = Tally(model).add(dataset.test_rows, y, dataset.test_groups, dataset.test_weights)
    return tally.results(dataset.test_doubt)


def cross_validate(
    dataset: Dataset, settings: Settings, classes: tuple[Label, ...], progress: Progress = silent
) -> CrossValidation | None:
    """Trains again without each fold of the groups. It chooses nothing, so held-out groups may take part.

    The folds of a search share the effort of one. `classes` are those whose recalls are wanted.
    """
    assert dataset.groups is not None
    folds = min(settings.folds, len(np.unique(dataset.groups)))
    if settings.ordered or folds < 2:  # in time order, a fold would learn from the future
        return None
    fold_of = deal_folds(dataset.groups, folds, np.random.default_rng([settings.seed, 2]))
    if settings.budget is not None:
        settings = replace(settings, effort=settings.effort / folds)
    errors: RateCounts = ()
    misses: dict[object, RateCounts] = dict.fromkeys(classes, ())
    for fold in range(folds):
        progress("Cross-validating by groups", fold / folds)
        try:
            with warnings.catch_warnings(action="ignore", category=QedWarning):  # the build has given them
                part = dataset.divided(fold_of != fold, fold_of == fold)
                model = _fit(part, settings, silent)
        except QedError as error:
            warnings.warn(f"the groups cannot be cross-validated: in one fold, {error}", QedWarning, 2)
            return None
        if (rates := _test(model, part).detail.groups) is not None:
            errors += rates.errors
            for label, counts in zip(model.classes, rates.misses, strict=True):
                misses[label] = misses.get(label, ()) + counts
            # A class that the fold never trained on is missed in every group that holds it.
            for label in set(classes) - set(model.classes):
                holders = np.unique(dataset.groups[(fold_of == fold) & (dataset.labels == label)])
                misses[label] += ((RATE_STEPS, 1),) * len(holders)
    return CrossValidation(
        folds,
        groups=sum(count for _, count in errors),
        error=_mean(errors),
        worst=max(errors)[0] / RATE_STEPS,
        recalls=tuple(1 - _mean(misses[label]) if misses[label] else None for label in classes),
    )


def _mean(counts: RateCounts) -> float:
    steps, groups = zip(*counts, strict=True)
    return float(np.average(steps, weights=groups)) / RATE_STEPS
