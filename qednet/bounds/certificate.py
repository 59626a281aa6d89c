"""Guarantees on the true error of a trained model, and on each class's recall."""

from dataclasses import asdict, dataclass, replace
from decimal import Decimal
from math import log
from pathlib import Path
from typing import Any, Literal

from msgspec import structs

from qednet._support.errors import QedError
from qednet._support.percent import percent, percent_down, percent_up
from qednet.bounds.binomial import check_delta
from qednet.bounds.code import encode_model
from qednet.bounds.rates import WEIGHT_DIGITS, Results
from qednet.model import Label, Model
from qednet.model.evidence import Detail
from qednet.model.storage import read_model

_NO_DRAWS = "windows of a recording are no independent draws"


@dataclass(frozen=True)
class Certificate:
    """With probability at least 1 - delta over the rows, the true error is at most `error_bound`.

    With the same probability, by itself, every class's recall is at least its entry in `recall_bounds`. If
    `withheld` gives a reason, nothing is promised and every bound is None.
    """

    kind: Literal["holdout", "occam"]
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
        count, part = self.groups or self.samples, "training" if self.kind == "occam" else "held-out"
        source = f"{count:,} {part} {self.unit}{'s' * (count != 1)}"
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

    def _named(self, rate: str) -> str:
        return "expected " * bool(self.groups) + "weighted " * bool(self.heaviest_weight) + rate

    def as_dict(self) -> dict[str, Any]:
        return asdict(self) | {"assumes": self.assumes, "vacuous": self.vacuous, "sentence": self.sentence()}


def confidence(delta: float) -> str:
    if delta < 1e-9:
        return f"1 - {delta:g}"
    return f"{(100 - 100 * Decimal(str(delta))).normalize():f}%"


def certify(model: Model, delta: float = 0.05) -> Certificate:
    """The held-out certificate if rows were held out, or else the Occam one.

    The choice never looks at the two values: taking the smaller would cost half of delta each.
    """
    results = Results.of_holdout(model.evidence)
    return certify_occam(model, delta) if results is None else certify_results(model, results, delta)


def model_certificate(path: str | Path, delta: float = 0.05) -> Certificate:
    """The certificate of a saved model or a build folder: the one that `qed build` printed."""
    return certify(read_model(path), delta)


def certify_occam(model: Model, delta: float = 0.05) -> Certificate:
    if (results := Results.of_training(model.evidence)) is None:
        raise QedError("the model holds no record of its training rows. Build it with `qed build`.")
    if model.front_end:
        # The code leaves out the front end, and no count of recordings could pay for its bits.
        detail = structs.replace(results.detail, doubt=results.detail.doubt or "no recording was held out")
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
    n_classes = len(model.classes)
    certificate = Certificate(
        "holdout" if bits is None else "occam",
        None,
        delta,
        *results.counts(),
        guess_error=_guess_error(model, results),
        model_bits=bits,
        candidates=candidates,
        estimate=results.estimate(),
        groups=results.n_groups,
        heaviest_weight=results.weight_limit,
        withheld=results.detail.doubt or (_NO_DRAWS if results.unit(model) == "window" else None),
        positive=model.classes[1] if n_classes == 2 else None,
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
        fpr_bound=misses[0] if n_classes == 2 else None,
        recall_bound=1 - misses[1] if n_classes == 2 else None,
    )


def _guess_error(model: Model, results: Results) -> float:
    evidence = model.evidence
    class_sizes: list[float] = [sum(row) for row in evidence.training or ()]
    if results.detail.weights and evidence.training_detail.weights:
        class_sizes = [sums.right[0] + sums.wrong[0] for sums in evidence.training_detail.weights]
    return 1 - (max(class_sizes) / sum(class_sizes) if any(class_sizes) else 1 / model.net.n_classes)
