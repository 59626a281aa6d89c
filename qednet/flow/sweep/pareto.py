"""Each design's accuracy and area, and the Pareto front that they form."""

import csv
import io
from collections.abc import Mapping, Sequence
from itertools import accumulate
from math import inf
from typing import NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from qednet.bounds.certificate import Tolerance, certify, certify_results
from qednet.bounds.rates import Results
from qednet.bounds.roc import Detector
from qednet.data import Dataset
from qednet.data.labels import y_for
from qednet.data.recordings import Recordings
from qednet.flow.report.facts import stream_area
from qednet.flow.sweep.ranking import made_up_auc
from qednet.learn.event_tally import stream_tally
from qednet.learn.settings import Settings
from qednet.learn.tally import Tally
from qednet.model import Model
from qednet.targets import target_of


class Point(NamedTuple):
    name: str
    budget: int | None
    q_nodes: int
    bits: int
    luts: int
    validation_accuracy: float
    on_front: bool  # whether it beats, on the validation rows, every design that is no larger
    test_accuracy: float | None
    error_bound: float | None  # holds for all the designs at once, so for whichever is picked

    @property
    def figures(self) -> tuple[float, float | None]:
        """On the validation rows, and on the test rows."""
        return self.validation_accuracy, self.test_accuracy


class NumberPoint(NamedTuple):
    """As `Point`, for a model that gives a number."""

    name: str
    budget: int | None
    luts: int
    validation_rmse: float
    on_front: bool
    test_rmse: float | None
    error_within: float | None
    share: float | None

    @property
    def figures(self) -> tuple[float, float | None]:
        return self.validation_rmse, self.test_rmse


class AnomalyPoint(NamedTuple):
    """As `Point`, for a detector of anomalies."""

    name: str
    budget: int | None
    luts: int
    validation_auc: float  # against made-up anomalies
    on_front: bool
    test_auc: float | None  # if the test rows have real ones
    fpr_bound: float | None  # holds for this design by itself

    @property
    def figures(self) -> tuple[float, float | None]:
        return self.validation_auc, self.test_auc


AnyPoint = Point | NumberPoint | AnomalyPoint
FIGURES = {Point: "Accuracy", NumberPoint: "RMSE", AnomalyPoint: "AUC"}


def measure_designs(
    designs: Mapping[str, Settings], models: Mapping[str, Model], validation: Dataset | Recordings
) -> list[AnyPoint]:
    """By area. The rows of `validation` alone decide the Pareto front."""
    points: list[AnyPoint] = []
    for name, settings in designs.items():
        model, tested = models[name], Results.of_holdout(models[name].evidence)
        luts = stream_area(model).total if model.front_end else target_of(model.net).size(model.net)
        budget = settings.luts if isinstance(settings.luts, int) else None
        if model.anomaly:
            aucs = made_up_auc(model, validation), Detector(model, tested, None, 1).auc if tested else None
            points.append(AnomalyPoint(name, budget, luts, aucs[0], True, aucs[1], certify(model).fpr_bound))
            continue
        validated = _results(model, validation)
        earned = certify_results(model, tested, candidates=len(designs)) if tested else None
        if validation.numeric:
            within = (earned.error_within, earned.share) if isinstance(earned, Tolerance) else (None, None)
            test_rmse = _rmse(tested) if tested else None
            points.append(NumberPoint(name, budget, luts, _rmse(validated), True, test_rmse, *within))
            continue
        size, bound = (len(model.net.q_layer), settings.bits, luts), earned.error_bound if earned else None
        test_accuracy = _accuracy(tested) if tested else None
        points.append(Point(name, budget, *size, _accuracy(validated), True, test_accuracy, bound))
    sign = -1 if validation.numeric else 1
    points.sort(key=lambda point: (point.luts, -sign * point.figures[0]))
    best = accumulate((sign * point.figures[0] for point in points), max, initial=-inf)
    return [p._replace(on_front=sign * p.figures[0] > most) for p, most in zip(points, best, strict=False)]


def _results(model: Model, data: Dataset | Recordings) -> Results:
    if isinstance(data, Recordings):
        return stream_tally(model, by_unit=not data.is_cut).play(data.pieces()).results()
    y = y_for(model, data.labels)
    return Tally(model).add(data.rows, y, data.groups, data.weights).results()


def _accuracy(results: Results) -> float:
    """Weighted if the rows are, and with groups the mean over them, as the bound is."""
    errors, rows = results.counts()
    plain = results.detail.weights is None and results.detail.groups is None
    return (rows - errors) / rows if plain else 1 - (results.estimate() or 0)


def _rmse(results: Results) -> float:
    """Weighted, and over groups, as `_accuracy` is."""
    residuals = results.detail.residuals
    assert residuals
    return residuals.rmse if residuals.group_rmse is None else residuals.group_rmse


def pareto_csv(points: Sequence[AnyPoint]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([points[0]._fields, *points])
    return text.getvalue()


def pareto_figure(points: Sequence[AnyPoint]) -> Figure:
    """`points` are in order of area."""
    figure = Figure(figsize=(7, 4.5), layout="constrained")
    axes = figure.subplots()
    front = [point for point in points if point.on_front]
    luts, figures = [point.luts for point in front], [point.figures[0] for point in front]
    axes.plot(luts, figures, "o-", drawstyle="steps-post", label="Pareto front, on validation rows")
    if beaten := [(point.luts, point.figures[0]) for point in points if not point.on_front]:
        axes.plot(*zip(*beaten, strict=True), "o", color="0.7", label="Other designs, on validation rows")
    if tested := [(point.luts, point.figures[1]) for point in front if point.figures[1] is not None]:
        axes.plot(*zip(*tested, strict=True), "x", label="Pareto front, on test rows")
    for point in front:
        place = point.luts, point.figures[0]
        axes.annotate(point.name, place, xytext=(0, 6), textcoords="offset points", fontsize=8, ha="center")
    if points[-1].luts >= 4 * max(points[0].luts, 1):
        axes.set_xscale("symlog", base=2, linthresh=1)  # a design may need no LUT at all
    axes.margins(0.1)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    if isinstance(points[0], Point):
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set(xlabel="LUTs, by the area model", ylabel=FIGURES[type(points[0])])
    axes.grid(alpha=0.3)
    axes.legend()
    return figure
