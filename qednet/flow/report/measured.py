"""How a model did on one set of rows, in the terms that the summary, the JSON and the report use."""

from dataclasses import asdict
from typing import Any

import numpy as np

from qednet._support.errors import counted
from qednet._support.percent import percent
from qednet.bounds.certificate import Certificate
from qednet.bounds.rates import Results
from qednet.bounds.roc import Detector
from qednet.flow.report.events import Found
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
        self.error = self.errors / max(1, self.samples)  # recordings may hold no event
        self.unknown = results.unknown  # rows of classes that training never saw; they count as errors
        self.confusion = results.confusion
        counts = results.detail.events
        self.events = Found.of(results, bool(classes)) if counts else None
        self.class_sizes = [results.counts(label)[1] for label in classes]
        said = np.sum(self.confusion, axis=0) + (counts.false if counts else 0)
        self.recalls, self.precisions = (
            [self.confusion[i][i] / int(sizes[i]) if sizes[i] else None for i in classes]
            for sizes in (self.class_sizes, said)
        )
        self.weighted_error = results.rate() if results.detail.weights else None
        self.weighted_recalls = list(map(results.recall, classes)) if results.detail.weights else None
        self.groups, self.group_error = results.n_groups, results.estimate() if results.n_groups else None
        self.recall_bounds = certificate.recall_bounds if certificate else None
        is_detector = len(classes) == 2 and not counts
        self.detector = Detector(model, results, certificate, positive) if is_detector else None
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
        hidden = ("detector", "of_anomalies", "noun", "unit", "residuals", "events", "class_sizes")
        return {name: value for name, value in vars(self).items() if name not in hidden} | self._of_events()

    def _of_events(self) -> dict[str, Any]:
        return {"events": asdict(self.events)} if self.events else {}

    def further_figures(self) -> dict[str, Any]:
        """Those that the JSON of each command has at its top level."""
        if self.residuals:
            figures = ("rmse", "mae", "bias", "resolution", "deviation", "group_rmse", "worst_rmse")
            sampling = {"weighted": self.weighted, "groups": self.groups}
            return {name: getattr(self.residuals, name) for name in figures} | sampling | self._of_events()
        names = ("weighted_error", "weighted_recalls", "groups", "group_error")
        detector = self.detector.as_dict() if self.detector else {}
        return {name: getattr(self, name) for name in names} | detector | self._of_events()
