"""Each design's accuracy and area, and the Pareto front that they form."""

import csv
import io
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from qednet.bounds.certificate import certify_results
from qednet.bounds.rates import Results
from qednet.data import Dataset
from qednet.data.labels import class_indices
from qednet.data.recordings import Recordings
from qednet.flow.report.facts import stream_area
from qednet.learn.settings import Settings
from qednet.learn.tally import StreamTally, Tally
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


def measure_designs(
    designs: Mapping[str, Settings], models: Mapping[str, Model], validation: Dataset | Recordings
) -> list[Point]:
    """By area. The rows of `validation` alone decide the Pareto front."""
    points = []
    for name, settings in designs.items():
        model, tested = models[name], Results.of_holdout(models[name].evidence)
        validated = _results(model, validation)
        luts = stream_area(model).total if model.front_end else target_of(model.net).size(model.net)
        budget = settings.luts if isinstance(settings.luts, int) else None
        size = len(model.net.q_layer), settings.bits, luts
        bound = certify_results(model, tested, candidates=len(designs)).error_bound if tested else None
        test_accuracy = _accuracy(tested) if tested else None
        points.append(Point(name, budget, *size, _accuracy(validated), True, test_accuracy, bound))
    points.sort(key=lambda point: (point.luts, -point.validation_accuracy))
    best = accumulate((point.validation_accuracy for point in points), max, initial=-1.0)
    return [p._replace(on_front=p.validation_accuracy > most) for p, most in zip(points, best, strict=False)]


def _results(model: Model, data: Dataset | Recordings) -> Results:
    if isinstance(data, Recordings):
        return StreamTally(model, by_unit=not data.is_cut).play(data.pieces()).results()
    y = class_indices(model.classes, data.labels)
    return Tally(model).add(data.rows, y, data.groups, data.weights).results()


def _accuracy(results: Results) -> float:
    """Weighted if the rows are, and with groups the mean over them, as the bound is."""
    errors, rows = results.counts()
    plain = results.detail.weights is None and results.detail.groups is None
    return (rows - errors) / rows if plain else 1 - (results.estimate() or 0)


def pareto_csv(points: Sequence[Point]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([Point._fields, *points])
    return text.getvalue()


def pareto_figure(points: Sequence[Point]) -> Figure:
    """`points` are in order of area."""
    figure = Figure(figsize=(7, 4.5), layout="constrained")
    axes = figure.subplots()
    front = [point for point in points if point.on_front]
    luts, accuracies = [point.luts for point in front], [point.validation_accuracy for point in front]
    axes.plot(luts, accuracies, "o-", drawstyle="steps-post", label="Pareto front, on validation rows")
    if beaten := [(point.luts, point.validation_accuracy) for point in points if not point.on_front]:
        axes.plot(*zip(*beaten, strict=True), "o", color="0.7", label="Other designs, on validation rows")
    if tested := [(point.luts, point.test_accuracy) for point in front if point.test_accuracy is not None]:
        axes.plot(*zip(*tested, strict=True), "x", label="Pareto front, on test rows")
    for point in front:
        place = point.luts, point.validation_accuracy
        axes.annotate(point.name, place, xytext=(0, 6), textcoords="offset points", fontsize=8, ha="center")
    if points[-1].luts >= 4 * max(points[0].luts, 1):
        axes.set_xscale("symlog", base=2, linthresh=1)  # a design may need no LUT at all
    axes.margins(0.1)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set(xlabel="LUTs, by the area model", ylabel="Accuracy")
    axes.grid(alpha=0.3)
    axes.legend()
    return figure
