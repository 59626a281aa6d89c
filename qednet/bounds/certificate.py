"""Guarantees on the true error of a trained model: on each class's recall, or on how far a number is off."""

from dataclasses import asdict, dataclass, replace
from decimal import Decimal
from math import log
from pathlib import Path
from typing import Any, Literal

from msgspec import structs

from qednet._support.errors import QedError, counted
from qednet._support.figures import figure, figure_up
from qednet._support.percent import percent, percent_down, percent_up
from qednet.bounds.binomial import check_delta
from qednet.bounds.code import encode_model
from qednet.bounds.rates import WEIGHT_DIGITS, Results
from qednet.bounds.threshold import DELTA as THRESHOLD_DELTA
from qednet.bounds.tolerance import error_within
from qednet.model import Label, Model
from qednet.model.evidence import Detail, ThresholdRows
from qednet.model.storage import read_model


@dataclass(frozen=True)
class Certificate:
    """With probability at least 1 - delta over the rows, the true error is at most `error_bound`.

    With the same probability, by itself, every class's recall is at least its entry in `recall_bounds`. If
    `withheld` gives a reason, nothing is promised and every bound is None.
    """

    kind: Literal["holdout", "occam", "threshold"]
    error_bound: float | None
    delta: float
    errors: int
    samples: int
    guess_error: float = 1.0  # of always naming the commonest class
    model_bits: int | None = None
    candidates: int = 1  # models among which these rows picked this one
    estimate: float | None = None  # of the error that is bounded, which may be weighted or a mean over groups
    groups: int | None = None
    heaviest_weight: float | None = None  # if the rows have weights
    on_trust: bool = False  # whether the rows could not be checked against those of training
    withheld: str | None = None
    recall_bounds: tuple[float, ...] | None = None
    # For two classes: `recall_bounds` in a detector's terms, and the rate that training was asked to keep.
    positive: Label | None = None
    fpr_bound: float | None = None
    recall_bound: float | None = None
    max_fpr: float | None = None
    unit: str = "row"  # what `groups` counts, or else `samples`

    @property
    def vacuous(self) -> bool:
        """Whether it promises no more than a guess gives. A guess's recalls sum to 1."""
        if self.error_bound is None:
            return True
        finds_classes = sum(self.recall_bounds or ()) > 1
        return not finds_classes and (self.max_fpr is not None or self.error_bound >= self.guess_error)

    @property
    def is_binomial(self) -> bool:
        """Whether it rests on held-out rows that are independent and count alike."""
        return self.kind == "holdout" and not (self.withheld or self.groups or self.heaviest_weight)

    @property
    def subject(self) -> str:
        """What `error_bound` is a limit on."""
        return self._named("error")

    @property
    def condition(self) -> str:
        """All that the bounds assume of the rows."""
        parts = [f"{self.unit}s are independent draws"]
        if self.heaviest_weight and not self.groups:
            parts.append(f"none outweighs the heaviest seen, {self.heaviest_weight:.{WEIGHT_DIGITS}g}")
        if self.on_trust:
            parts.append("none was trained on, which this copy of the model cannot check")
        return " and ".join(parts)

    @property
    def assumes(self) -> str:
        return self.condition.replace(
            "are independent draws", "are drawn independently from the source that the model will meet"
        )

    def turned_to(self, first_class: Label) -> "Certificate":
        """The same for two classes, but with the first one as the positive."""
        recall, rejected = self.recall_bounds or (None, None)
        fpr = None if rejected is None else 1 - rejected
        return replace(self, positive=first_class, fpr_bound=fpr, recall_bound=recall, max_fpr=None)

    def sentence(self) -> str:
        source = self._source
        if self.error_bound is None:
            error = f"{'weighted ' * bool(self.heaviest_weight)}error of {percent(self.estimate or 0)}"
            return f"no guarantee, as {self.withheld}; the {error} on {source} is only an estimate"
        claim = f"{self.subject} at most {percent_up(self.error_bound)}"
        if self.max_fpr is not None and self.fpr_bound is not None and self.recall_bound is not None:
            claim = (
                f"{self._named('false-positive rate')} at most {percent_up(self.fpr_bound)} and "
                f"{self._named('recall')} of {self.positive!r} at least {percent_down(self.recall_bound)}"
            )
        if self.groups:
            claim = f"for a new {self.unit}, {claim}"
        if self.kind == "occam":
            source += f" and a model of {self.model_bits:,} bits"
        if self.candidates > 1:
            source += f" that picked among {self.candidates:,} models"
        return (
            f"{claim} with {confidence(self.delta)} confidence, from {source}, if {self.condition}"
            + " (vacuous: no better than guessing)" * self.vacuous
        )

    @property
    def _source(self) -> str:
        part = "training" if self.kind == "occam" else "held-out"
        return counted(self.groups or self.samples, f"{part} {self.unit}")

    def _named(self, rate: str) -> str:
        return "expected " * bool(self.groups) + "weighted " * bool(self.heaviest_weight) + rate

    def as_dict(self) -> dict[str, Any]:
        return asdict(self) | {"assumes": self.assumes, "vacuous": self.vacuous, "sentence": self.sentence()}


@dataclass(frozen=True)
class EventCertificate(Certificate):
    """An error is an event that is missed or gets the wrong class. False answers are not covered."""

    @property
    def subject(self) -> str:
        return self._named("share of events missed or misclassed")

    def sentence(self) -> str:
        return super().sentence() + "; false answers are not covered" * (not self.withheld)


@dataclass(frozen=True)
class Tolerance(Certificate):
    """That of a number: with probability at least 1 - delta, it errs by at most `error_within` on `share`.

    That is a share of new rows, or of their weight, or the expected share of a new group. `error_bound` and
    `errors` are of the rows beyond. `estimate` is the RMSE, and `guess_error` that of the labels' mean.
    """

    error_within: float | None = None
    share: float | None = None
    answers_to: str = "row"
    span: float = 0.0  # of the labels

    @property
    def vacuous(self) -> bool:
        """The labels' mean would do as well, or their midpoint is always as near as is promised."""
        return self.error_within is None or (
            (self.estimate or 0) >= self.guess_error or self.error_within >= self.span / 2
        )

    @property
    def subject(self) -> str:
        """What `share` is a share of."""
        rows = f"{self.answers_to}s" + ", by weight" * bool(self.heaviest_weight)
        return f"a new {self.unit}'s {rows}, on average" if self.groups else f"new {rows}"

    def sentence(self) -> str:
        if self.share is None:
            error = f"{'weighted ' * bool(self.heaviest_weight)}RMSE of {figure(self.estimate)}"
            return f"no guarantee, as {self.withheld}; the {error} on {self._source} is only an estimate"
        return (
            f"error within {figure_up(self.error_within)} on at least {self.share:.0%} of {self.subject}, "
            f"with {confidence(self.delta)} confidence, from {self._source}, if {self.condition}"
            + " (vacuous: no better than guessing)"
            * self.vacuous
        )

    def as_dict(self) -> dict[str, Any]:
        shown = ("error_within", "share", "delta", "kind", "samples", "groups", "unit", "heaviest_weight")
        worded = ("on_trust", "withheld", "assumes", "vacuous")
        return {name: getattr(self, name) for name in (*shown, *worded)} | {"sentence": self.sentence()}


@dataclass(frozen=True)
class AlarmRate(Certificate):
    """That of a detector of anomalies. It speaks only of normal rows, so its error is a false positive.

    Of the kind "threshold", it rests on the rows that set the threshold.
    """

    @property
    def vacuous(self) -> bool:
        return self.error_bound is None or self.error_bound >= 1

    @property
    def subject(self) -> str:
        return self._named("false-positive rate")

    @property
    def _source(self) -> str:
        count = self.groups or self.samples
        if self.kind == "threshold":
            return f"{counted(count, f'normal {self.unit}')} that set the threshold"
        return counted(count, f"held-out normal {self.unit}")

    def sentence(self) -> str:
        if self.error_bound is None:
            rate = f"false-positive rate of {percent(self.estimate)}"
            return f"no guarantee, as {self.withheld}; the {rate} on {self._source} is only an estimate"
        return super().sentence()


def confidence(delta: float) -> str:
    if delta < 1e-9:
        return f"1 - {delta:g}"
    return f"{(100 - 100 * Decimal(str(delta))).normalize():f}%"


def certify(model: Model, delta: float = 0.05) -> Certificate:
    """The held-out certificate if rows were held out, or else the Occam one.

    The choice never looks at the two values: taking the smaller would cost half of delta each. A detector
    of anomalies has that of its threshold, which was set for one delta.
    """
    if rows := model.evidence.threshold_rows:
        return _of_threshold(model, rows)
    results = Results.of_holdout(model.evidence)
    if results is None:
        return certify_occam(model, delta)
    return replace(certify_results(model, results, delta), on_trust=model.evidence.holdout_on_trust)


def model_certificate(path: str | Path, delta: float = 0.05) -> Certificate:
    """The certificate of a saved model or a build folder: the one that `qed build` printed."""
    return certify(read_model(path), delta)


def certify_occam(model: Model, delta: float = 0.05) -> Certificate:
    if (results := Results.of_training(model.evidence)) is None:
        raise QedError("the model holds no record of its training rows. Build it with `qed build`.")
    if model.front_end or model.net.output_type or model.anomaly:
        # The code leaves out a front end and a sum. No count of recordings could pay for a front end's bits.
        doubt = results.detail.doubt or f"no {'recording' if model.front_end else 'row'} was held out"
        detail = structs.replace(results.detail, doubt=doubt)
        return replace(certify_results(model, replace(results, detail=detail), delta), kind="occam")
    if model.columns.weight and not results.detail.weights:
        # Training left out the rows of weight 0, so these counts may be of only a part of the source.
        doubt = results.detail.doubt or "the model has no record of its training rows' weights"
        results = replace(results, detail=Detail(doubt=doubt))
    return certify_results(model, results, delta, bits=len(encode_model(model)))


def certify_results(
    model: Model, results: Results, delta: float = 0.05, candidates: int = 1, bits: int | None = None
) -> Certificate:
    """From rows that at most picked the model among `candidates`, or else taught it `bits` bits."""
    check_delta(delta)
    if results.detail.residuals:
        return _tolerance(model, results, delta, candidates)
    if model.anomaly:
        return _alarm_rate(model, results, delta, candidates)
    n_classes, of_events = len(model.classes), model.finds_events
    is_detector = n_classes == 2 and not of_events
    certificate = (EventCertificate if of_events else Certificate)(
        "holdout" if bits is None else "occam",
        None,
        delta,
        *results.counts(),
        guess_error=1.0 if of_events else _guess_error(model, results),
        model_bits=bits,
        candidates=candidates,
        estimate=results.estimate(),
        groups=results.n_groups,
        heaviest_weight=results.weight_limit,
        withheld=results.detail.doubt or _dependence_within(results.unit(model)),
        positive=model.classes[1] if is_detector else None,
        max_fpr=model.evidence.max_fpr,
        unit=results.unit(model),
    )
    if certificate.withheld:
        return certificate
    log_choices = (bits or 0) * log(2) + log(candidates)
    misses = [results.limit(label, delta, log_choices + log(n_classes)) for label in range(n_classes)]
    return replace(
        certificate,
        error_bound=results.limit(None, delta, log_choices),
        recall_bounds=tuple(1 - limit for limit in misses),
        fpr_bound=misses[0] if is_detector else None,
        recall_bound=1 - misses[1] if is_detector else None,
    )


def _of_threshold(model: Model, rows: ThresholdRows) -> AlarmRate:
    evidence = model.evidence
    doubt = rows.doubt or evidence.training_detail.doubt
    bound = None if doubt else evidence.max_fpr
    return AlarmRate(
        "threshold",
        bound,
        THRESHOLD_DELTA,
        rows.alarms,
        rows.rows,
        estimate=rows.alarms / rows.rows,
        groups=rows.groups,
        heaviest_weight=evidence.training_detail.heaviest_weight or None,
        on_trust=evidence.holdout_on_trust,
        withheld=doubt,
        positive=1,
        fpr_bound=bound,
        max_fpr=evidence.max_fpr,
        unit=rows.unit,
    )


def _alarm_rate(model: Model, results: Results, delta: float, candidates: int) -> AlarmRate:
    (alarms, normal), unit, groups = results.counts(0), results.unit(model), results.detail.groups
    doubt = results.detail.doubt or _dependence_within(unit) or (None if normal else "none is normal")
    bound = None if doubt else results.limit(0, delta, log(candidates))
    return AlarmRate(
        "holdout",
        bound,
        delta,
        alarms,
        normal,
        candidates=candidates,
        estimate=results.estimate(0),
        groups=sum(count for _, count in groups.misses[0]) if groups else None,
        heaviest_weight=results.weight_limit,
        withheld=doubt,
        positive=1,
        fpr_bound=bound,
        max_fpr=model.evidence.max_fpr,
        unit=unit,
    )


def _dependence_within(unit: str) -> str | None:
    return f"{unit}s of a recording are no independent draws" if unit in ("window", "event") else None


def _tolerance(model: Model, results: Results, delta: float, candidates: int) -> Tolerance:
    residuals, unit = results.detail.residuals, results.unit(model)
    assert residuals
    doubt = results.detail.doubt or _dependence_within(unit)
    within = None if doubt else error_within(results, delta, log(candidates))
    few = f"too few {unit}s were held out" + " for such uneven weights" * (
        bool(results.weight_limit) and not results.n_groups
    )
    return Tolerance(
        "holdout",
        1 - within.share if within else None,
        delta,
        *(within.misses if within else results).counts(),
        guess_error=residuals.deviation,
        candidates=candidates,
        estimate=residuals.rmse if residuals.group_rmse is None else residuals.group_rmse,
        groups=results.n_groups,
        heaviest_weight=results.weight_limit,
        withheld=None if within else doubt or few,
        unit=unit,
        error_within=within.level if within else None,
        share=within.share if within else None,
        answers_to="answered " * model.finds_events + model.answers_to,
        span=residuals.span,
    )


def _guess_error(model: Model, results: Results) -> float:
    evidence = model.evidence
    class_sizes: list[float] = [sum(row) for row in evidence.training or ()]
    if results.detail.weights and evidence.training_detail.weights:
        class_sizes = [sums.right[0] + sums.wrong[0] for sums in evidence.training_detail.weights]
    return 1 - (max(class_sizes) / sum(class_sizes) if any(class_sizes) else 1 / model.net.n_classes)
