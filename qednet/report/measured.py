"""How a model did on one set of rows, in the terms that the summary, the JSON and the report use."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from qednet.bounds.certificate import Certificate
from qednet.bounds.rates import Results
from qednet.bounds.roc import Detector, detector_of
from qednet.model import Confusion, Model


@dataclass(frozen=True)
class Measured:
    rows_name: str
    errors: int
    samples: int
    error: float
    unknown: int  # rows of classes that training never saw; they count as errors
    confusion: Confusion
    recalls: list[float | None]
    precisions: list[float | None]
    # The rest are None where they do not apply.
    weighted_error: float | None
    weighted_recalls: list[float | None] | None
    groups: int | None
    group_error: float | None  # the mean over the groups
    recall_bounds: tuple[float, ...] | None
    detector: Detector | None

    @property
    def bound_scope(self) -> str:
        """Follows a limit that is on a mean over groups, while the rate beside it pools their rows."""
        return " expected for a new group" * bool(self.groups)

    @property
    def recall_bound_heading(self) -> str:
        return f"Certified {'weighted ' * bool(self.weighted_recalls)}recall{self.bound_scope}"

    def commonest_mistakes(self, count: int) -> list[tuple[int, int, int]]:
        """True class, predicted class and rows."""
        found = [(i, j, n) for i, row in enumerate(self.confusion) for j, n in enumerate(row) if n and i != j]
        return sorted(found, key=lambda mistake: -mistake[2])[:count]

    def weakest_first(self) -> list[int]:
        """The classes by rising recall, and then those without rows."""
        return np.argsort(np.array(self.recalls, float), kind="stable").tolist()

    def as_dict(self) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name != "detector"}

    def further_figures(self) -> dict[str, Any]:
        """Those that the JSON of each command has at its top level."""
        names = ("weighted_error", "weighted_recalls", "groups", "group_error")
        detector = self.detector.as_dict() if self.detector else {}
        return {name: getattr(self, name) for name in names} | detector


def measure(
    rows_name: str, model: Model, results: Results, certificate: Certificate | None, positive: int = 1
) -> Measured:
    """`certificate` is the one that rests on these rows, if any."""
    confusion, (errors, samples) = results.confusion, results.counts()
    recalls, precisions = (
        [line[i] / sum(line) if any(line) else None for i, line in enumerate(lines)]
        for lines in (confusion, zip(*confusion, strict=True))
    )
    weighted_recalls = None
    if results.detail.weights:
        misses = map(results.rate, range(len(confusion)))
        weighted_recalls = [None if missed is None else 1 - missed for missed in misses]
    return Measured(
        rows_name,
        errors,
        samples,
        errors / samples,
        results.unknown,
        confusion,
        recalls,
        precisions,
        weighted_error=results.rate() if results.detail.weights else None,
        weighted_recalls=weighted_recalls,
        groups=results.n_groups,
        group_error=results.estimate() if results.n_groups else None,
        recall_bounds=certificate.recall_bounds if certificate else None,
        detector=detector_of(model, results, certificate, positive),
    )
