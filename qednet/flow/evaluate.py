"""Measures a model on labelled rows, in constant memory."""

from dataclasses import dataclass, replace
from math import log
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs

from qednet._support.errors import QedError, listed, quoted, require, warn
from qednet._support.figures import figure_up
from qednet._support.percent import percent
from qednet._support.progress import Progress, silent
from qednet.bounds.certificate import Certificate, certify, certify_results
from qednet.bounds.dependence import IN_TIME_ORDER, doubt_of, find_dependence, warn_of
from qednet.bounds.dependence.copies import copies_finding, repeat_too_evenly
from qednet.bounds.fingerprint import classes_only
from qednet.bounds.overlap import Offered, doubt_of_groups, grouping_of, repeats_the_build
from qednet.bounds.rates import Results
from qednet.bounds.tolerance import error_within, misses_beyond
from qednet.circuit.gates.chips import Chips
from qednet.data import Paths, ReadOptions, Source, read_labelled_chunks
from qednet.data.block import Part, Request
from qednet.data.doubts import doubt_unknown_labels
from qednet.data.groups_and_weights import GroupNumbers
from qednet.data.labels import class_named, y_for
from qednet.data.pieces import PieceReader
from qednet.flow.mismatch import ChipOptions, Spread
from qednet.flow.report.measured import Measured
from qednet.flow.streams import SEEN, doubt_of_recordings
from qednet.learn.event_tally import stream_tally
from qednet.learn.settings import Settings
from qednet.learn.tally import Tally
from qednet.model import Anomaly, Label, Model, oracle
from qednet.targets import TargetOptions, target_of

# Of the first rows, which are kept to look for dependence in.
_EXAMINED_VALUES = 2**20
_FALSE_ALARM = 0.001


@dataclass(frozen=True)
class Evaluation:
    classes: tuple[Label, ...]
    measured: Measured
    certificate: Certificate | None
    certified_here: bool  # whether the certificate rests on these rows; if not, it is the build's
    contradiction: str | None  # what these rows show against the build's certificate
    spread: Spread | None  # over chips with mismatch

    def as_dict(self) -> dict[str, Any]:
        measured = self.measured
        standing = {
            "certificate": self.certificate and self.certificate.as_dict(),
            "certified_here": self.certified_here,
            "contradicts_certificate": self.contradiction is not None,
        }
        if measured.residuals:
            return {"rows": measured.samples} | measured.further_figures() | standing
        return {
            "rows": measured.samples,
            "errors": measured.errors,
            "accuracy": (measured.samples - measured.errors) / max(1, measured.samples),
            "error": measured.error,
            "unknown": measured.unknown,
            "classes": self.classes,
            "confusion": measured.confusion,
            "recall": measured.recalls,
            "precision": measured.precisions,
            **standing,
            "mismatch": self.spread and self.spread.as_dict(),
        } | measured.further_figures()


class _Candidates:
    """Rows that the user declares unseen, and the certificate that they earn."""

    def __init__(self, model: Model, options: ReadOptions) -> None:
        self._groups_are_asked_for = bool(options.group_from or not options.label_from)
        self._model, self._offered = model, Offered(model.evidence, model.columns, model.first)
        self._first: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        self._room = max(1_000, _EXAMINED_VALUES // len(model.columns.inputs))

    def add(self, rows: np.ndarray, y: np.ndarray, groups: np.ndarray | None) -> None:
        self._offered.add(rows, y)
        if self._room > 0:
            first = slice(self._room)
            own = np.empty(0, np.int64) if groups is None else groups[first]
            self._first.append((rows[first].copy(), y[first], own))
            self._room -= len(y)

    def certificate(
        self, tally: Tally, names: tuple[str, ...], settings: Settings, delta: float
    ) -> Certificate | None:
        """`names` are those of the rows' groups."""
        evidence = self._model.evidence
        doubt = IN_TIME_ORDER if settings.ordered or evidence.ordered else None
        results = tally.results(None if settings.independent else doubt or self._examine(names))
        if repeats_the_build(evidence, results) or not self._offered.is_unseen():
            return None
        return replace(certify_results(self._model, results, delta), on_trust=self._model.lacks_hashes)

    def _examine(self, names: tuple[str, ...]) -> str | None:
        """Warns of all that speaks against the rows, and returns the first such doubt."""
        columns = self._model.columns
        rows, y, groups = map(np.concatenate, zip(*self._first, strict=True))
        findings = find_dependence(rows, y, columns, groups=groups if names else None)
        counts = self._offered.sketch.counts  # of the whole file, where copies may lie far apart
        # The sketch ignores numbers, and a table may well repeat its rows with a new measurement each time.
        is_settled = names or self._model.net.output_type or any(found.of_copies for found in findings)
        if not is_settled and repeat_too_evenly(counts):
            findings.insert(0, copies_finding(counts.sum(), len(counts)))
        warn_of(findings)
        offered = "named" if names and self._groups_are_asked_for else grouping_of(names)
        doubts = (doubt_of_groups(model, names, offered) for model in (self._model, self._model.first))
        return next(filter(None, doubts), None) or doubt_of(findings)


def evaluate_file(
    model: Model,
    path: Source,
    options: ReadOptions,
    unseen: bool = False,
    delta: float = 0.05,
    part: Part = "train",
    progress: Progress = silent,
    settings: Settings | None = None,
    drawn: ChipOptions | None = None,
) -> Evaluation:
    """`unseen` is the user's word that the rows played no part in making or choosing the model.

    Of `settings`, only `positive`, `background`, `ordered` and `independent` count.
    """
    settings, path = settings or Settings(), Paths.of(path)
    classes, positive = model.classes, 1
    if numeric := model.net.output_type is not None:
        for misplaced in (*settings.given("positive"), *(drawn.given("mismatch") if drawn else ())):
            raise QedError(f"{misplaced} is for classes, and this model gives a number")
    if model.anomaly:
        require(settings.positive is None, "--positive is for classes, and this model detects anomalies")
        if settings.background is not None:
            model = structs.replace(model, anomaly=Anomaly(settings.background))
    else:
        is_own = str(settings.background) == str(model.background)
        require(
            settings.background is None or is_own,
            "--background is for a model that was built with --anomaly. One for --events keeps its own.",
        )
    if settings.positive is not None:
        require(
            not model.finds_events, "--positive is for answers at fixed times, and this model finds events"
        )
        require(len(classes) == 2, f"--positive needs two classes, and the model has {len(classes)}")
        positive = classes.index(class_named(classes, settings.positive, "--positive"))
    evidence, window = model.evidence, model.front_end.window if model.front_end else None
    built = certify(model, delta) if evidence.training or evidence.holdout else None
    request = Request(
        options,
        model.columns,
        True,
        part,
        settings.independent,
        window=window,
        numeric=numeric,
        anomaly=model.anomaly,
        background=model.background,
    )
    offer = _Offer(settings, delta) if unseen else None
    results, earned, spread = (_on_recordings if window else _on_rows)(
        model, path, request, offer, drawn, progress
    )
    # Nothing limits what a stream's training windows may flatter it by.
    against = _contradiction(model, built, results) if built and not (window and built.withheld) else None
    if positive == 0:
        built, earned = (found and found.turned_to(model.classes[0]) for found in (built, earned))
    measured = Measured("evaluated", model, results, earned, positive)
    return Evaluation(model.classes, measured, earned or built, earned is not None, against, spread)


class _Offer(NamedTuple):
    """The terms on which the user asks for a certificate."""

    settings: Settings
    delta: float


def _on_recordings(
    model: Model,
    path: Paths,
    request: Request,
    offer: _Offer | None,
    drawn: ChipOptions | None,
    progress: Progress,
) -> tuple[Results, Certificate | None, None]:
    require(not (drawn and drawn.mismatch), "--mismatch is for threshold gates, and a stream needs an FPGA")
    tally = stream_tally(model).play(PieceReader(path, request, progress))
    require(tally.units, f"{path}: no window ends on a labelled sample")
    _check_labels(model, results := tally.results(), np.array(list(tally.unknown)), path)
    if not offer or repeats_the_build(model.evidence, results):
        return results, None, None
    if on_trust := model.lacks_hashes:
        warn("the model has no hashes of its training recordings, so these are taken as unseen on trust")
    if (doubt := doubt_of_recordings(model, tally, offer.settings)) == SEEN:
        return results, None, None
    offered = tally.results(doubt)
    return results, replace(certify_results(model, offered, offer.delta), on_trust=on_trust), None


def _on_rows(
    model: Model,
    path: Paths,
    request: Request,
    offer: _Offer | None,
    drawn: ChipOptions | None,
    progress: Progress,
) -> tuple[Results, Certificate | None, Spread | None]:
    tally, groups, candidates = (
        Tally(model),
        GroupNumbers(),
        _Candidates(model, request.options) if offer else None,
    )
    chips, chip_errors = drawn and _chips(model, drawn), np.zeros(drawn.chips if drawn else 0, np.int64)
    first_unknown, has_weight = np.empty(0), False
    for chunk in read_labelled_chunks(path, request, groups, progress):
        y = y_for(model, chunk.labels)
        tally.add(chunk.rows, y, chunk.groups, chunk.weights)
        has_weight |= chunk.weights is None or bool(chunk.weights.any())
        if not len(first_unknown):
            first_unknown = chunk.labels[classes_only(y) < 0]
        if candidates:
            candidates.add(chunk.rows, y, chunk.groups)
        if chips:
            chip_errors += chips.errors(oracle.port_values(model.net, chunk.rows), y)
    require(has_weight, f"{path}: every sample weight is 0. Give some rows a weight above 0.")
    _check_labels(model, results := tally.results(), first_unknown, path)
    earned = candidates.certificate(tally, tuple(groups), *offer) if candidates and offer else None
    errors, rows = results.counts()
    return (
        results,
        earned,
        Spread.of((chip_errors / rows).tolist(), errors / rows, drawn) if chips and drawn else None,
    )


def _check_labels(model: Model, results: Results, unknown: np.ndarray, path: Paths) -> None:
    require(
        any(map(any, results.confusion)) or (results.detail.events and not len(unknown)),
        f"{path}: none of its labels is a class of the model ({listed(list(model.classes))}). "
        "Name the right column with --label.",
    )
    doubt_unknown_labels(unknown, path)
    if model.anomaly and model.anomaly.background is not None and not any(results.confusion[0]):
        warn(f"{path} has no label {quoted(model.anomaly.background)}, so all count as anomalies")


def _chips(model: Model, drawn: ChipOptions) -> Chips | None:
    """A model for an FPGA is first mapped to gates of the default limits."""
    if drawn.mismatch is None:
        return None
    net = TargetOptions("threshold").chosen(target_of(model.net)).adopt(model.net)
    return Chips(net, drawn.mismatch, drawn.chips, np.random.default_rng(drawn.seed))


def _contradiction(model: Model, certificate: Certificate, new: Results) -> str | None:
    """What `new` shows against the limits that the build's rows give, even if those were withheld."""
    built = Results.of_holdout(model.evidence) or Results.of_training(model.evidence)
    assert built is not None
    # A weighted rate is not a plain one, and rows that name no group may all be of one.
    if bool(built.detail.weights) != bool(new.detail.weights) or (built.n_groups and not new.n_groups):
        return None
    if model.anomaly:
        if 1 - new.limit(0, _FALSE_ALARM, of_right=True) <= (certificate.max_fpr or 1):
            return None
        allowed = percent(certificate.max_fpr)
        return f"their false-positive rate is {percent(new.estimate(0))}, where the build allowed {allowed}"
    if built.detail.residuals:
        within = error_within(built, certificate.delta) if model.evidence.holdout else None
        if within is None:
            return None
        misses = misses_beyond(new, within.level)
        if misses.limit(None, _FALSE_ALARM, of_right=True) >= within.share:
            return None
        beyond = f"{percent(misses.estimate())} of them err by more than {figure_up(within.level)}"
        return f"{beyond}, where the build allowed {1 - within.share:.0%}"
    # Under max_fpr the promise is about each class, and holds whatever their shares are.
    rates: dict[int | None, str] = (
        {0: "false-positive rate", 1: "recall"} if certificate.max_fpr else {None: "error"}
    )
    log_choices = (certificate.model_bits or 0) * log(2) + log(len(rates))
    for label, name in rates.items():
        least = 1 - new.limit(label, _FALSE_ALARM, of_right=True)
        if least > built.limit(label, certificate.delta, log_choices):
            here, there = (abs((label == 1) - (results.estimate(label) or 0)) for results in (new, built))
            return f"their {name} is {percent(here)}, where the build measured {percent(there)}"
    return None
