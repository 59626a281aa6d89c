"""Guarantees on the true error of a trained model."""

from dataclasses import asdict, dataclass
from decimal import Decimal
from math import ceil
from pathlib import Path
from typing import Any, Literal

from qednet.bounds.binomial import holdout_bound, occam_bound
from qednet.bounds.code import encode_model
from qednet.bounds.fingerprint import Sketch
from qednet.bounds.overlap import is_unseen
from qednet.errors import QedError, require
from qednet.model import Confusion, Model
from qednet.model.storage import read_model


@dataclass(frozen=True)
class Certificate:
    """With probability at least 1 - delta over the rows, the true error is at most `error_bound`."""

    kind: Literal["holdout", "occam"]
    error_bound: float
    delta: float
    errors: int
    samples: int
    guess_error: float = 1.0  # of always naming the commonest class
    model_bits: int | None = None
    candidates: int = 1  # models among which these rows picked this one
    assumes: str = "rows are drawn independently from the source that the model will meet"

    @property
    def vacuous(self) -> bool:
        """Whether the bound promises no more than a constant answer gives."""
        return self.error_bound >= self.guess_error

    def sentence(self) -> str:
        source = f"{self.samples:,} held-out row{'s' * (self.samples != 1)}"
        if self.kind == "occam":
            source = f"{self.samples:,} training rows and a model of {self.model_bits:,} bits"
        if self.candidates > 1:
            source += f" that picked among {self.candidates:,} models"
        claim = f"error at most {percent_up(self.error_bound)} with {confidence(self.delta)} confidence"
        return f"{claim}, from {source}" + " (vacuous: no better than guessing)" * self.vacuous

    def as_dict(self) -> dict[str, Any]:
        return asdict(self) | {"vacuous": self.vacuous, "sentence": self.sentence()}


def percent_up(rate: float) -> str:
    """An upper limit as text. It is rounded up, so that it stays true."""
    decimals = 1 if rate >= 0.01 else 2 if rate >= 0.001 else 4
    return f"{ceil(Decimal(rate) * 10 ** (decimals + 2)) / 10**decimals:.{decimals}f}%"


def confidence(delta: float) -> str:
    if delta < 1e-9:
        return f"1 - {delta:g}"
    return f"{(100 - 100 * Decimal(str(delta))).normalize():f}%"


def count_errors(confusion: Confusion, unknown: int = 0) -> tuple[int, int]:
    """Errors and rows. A row of a class that the model does not know is an error."""
    samples = sum(map(sum, confusion)) + unknown
    require(samples, "the model's evidence counts no rows. Build it again with `qed build`.")
    return samples - sum(row[i] for i, row in enumerate(confusion)), samples


def certify(model: Model, delta: float = 0.05) -> Certificate:
    """The held-out certificate if rows were held out, or else the Occam one.

    The choice never looks at the two values: taking the smaller would cost half of delta each.
    """
    evidence = model.evidence
    if evidence.holdout is None:
        return certify_occam(model, delta)
    return _certify_holdout(model, evidence.holdout, evidence.holdout_unknown, delta)


def model_certificate(path: str | Path, delta: float = 0.05) -> Certificate:
    """The certificate of a saved model or a build folder: the one that `qed build` printed."""
    return certify(read_model(path), delta)


def certify_occam(model: Model, delta: float = 0.05) -> Certificate:
    if model.evidence.training is None:
        raise QedError("the model holds no record of its training rows. Build it with `qed build`.")
    errors, samples = count_errors(model.evidence.training)
    bits = len(encode_model(model))
    bound = occam_bound(errors, samples, bits, delta)
    return Certificate("occam", bound, delta, errors, samples, _guess_error(model), bits)


def certify_unseen(
    model: Model, confusion: Confusion, unknown: int, sketch: Sketch, delta: float = 0.05
) -> Certificate | None:
    """For rows that the user declares unseen. None, with a warning, if they include training rows."""
    return _certify_holdout(model, confusion, unknown, delta) if is_unseen(model, sketch) else None


def _certify_holdout(model: Model, confusion: Confusion, unknown: int, delta: float) -> Certificate:
    errors, samples = count_errors(confusion, unknown)
    bound = holdout_bound(errors, samples, delta)
    return Certificate("holdout", bound, delta, errors, samples, _guess_error(model))


def _guess_error(model: Model) -> float:
    class_sizes = [sum(row) for row in model.evidence.training or ()]
    if not any(class_sizes):
        return 1 - 1 / model.net.n_classes
    return 1 - max(class_sizes) / sum(class_sizes)
