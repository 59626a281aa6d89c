"""How a model did on one set of rows, in the terms that the summary, the JSON and the report use."""

from typing import Any

import numpy as np

from qednet._support.errors import counted
from qednet._support.percent import percent
from qednet.bounds.certificate import Certificate
from qednet.bounds.rates import Results
from qednet.bounds.roc import Detector
from qednet.model import Model


class Measured:
    """`certificate` is the one that rests on these rows, if any. A figure that does not apply is None."""

    def __init__(
        self,
        rows_name: str,
        model: Model,
        results: Results,
        certificate: Certificate | None,
        positive: int = 1,
    ) -> None:
        self.rows_name, classes = rows_name, range(len(model.classes))
        self.noun, self.unit = model.answers_to, results.unit(model)  # of `samples`, and of `groups`
        self.errors, self.samples = results.counts()
        self.error = self.errors / self.samples
        self.unknown = results.unknown  # rows of classes that training never saw; they count as errors
        self.confusion = results.confusion
        self.recalls, self.precisions = (
            [line[i] / sum(line) if any(line) else None for i, line in enumerate(lines)]
            for lines in (self.confusion, zip(*self.confusion, strict=True))
        )
        self.weighted_error = results.rate() if results.detail.weights else None
        self.weighted_recalls = list(map(results.recall, classes)) if results.detail.weights else None
        self.groups, self.group_error = results.n_groups, results.estimate() if results.n_groups else None
        self.recall_bounds = certificate.recall_bounds if certificate else None
        self.detector = Detector(model, results, certificate, positive) if len(classes) == 2 else None
        self.of_anomalies = bool(model.anomaly)
        # Of a number. They then stand in place of all the figures on classes.
        self.residuals = results.detail.residuals

    @property
    def weighted(self) -> bool:
        return self.weighted_error is not None

    @property
    def headline(self) -> float:
        """The share of errors, or of a number the RMSE."""
        return self.residuals.rmse if self.residuals else self.error

    @property
    def alarms(self) -> list[str]:
        """Of a detector of anomalies: how many of the normal rows it flags, and of the anomalies."""
        assert self.detector
        point, by_weight = self.detector.operating_point, ", by weight" * self.weighted
        kinds = f"normal {self.rows_name} {self.noun}", f"anomalous {self.noun}"
        return [
            f"{percent(rate)} of {counted(sum(counts), kind)}{by_weight} ({counts[1]:,})" * any(counts)
            for rate, counts, kind in zip((point.fpr, point.recall), self.confusion, kinds, strict=True)
        ]

    @property
    def bound_scope(self) -> str:
        """Follows a limit that is on a mean over groups, while the rate beside it pools their rows."""
        return f" expected for a new {self.unit}" * bool(self.groups)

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
        if self.residuals:
            return {"rows_name": self.rows_name, "samples": self.samples} | self.further_figures()
        hidden = ("detector", "of_anomalies", "noun", "unit", "residuals")
        return {name: value for name, value in vars(self).items() if name not in hidden}

    def further_figures(self) -> dict[str, Any]:
        """Those that the JSON of each command has at its top level."""
        if self.residuals:
            figures = ("rmse", "mae", "bias", "resolution", "deviation", "group_rmse", "worst_rmse")
            sampling = {"weighted": self.weighted, "groups": self.groups}
            return {name: getattr(self.residuals, name) for name in figures} | sampling
        names = ("weighted_error", "weighted_recalls", "groups", "group_error")
        detector = self.detector.as_dict() if self.detector else {}
        return {name: getattr(self, name) for name in names} | detector
