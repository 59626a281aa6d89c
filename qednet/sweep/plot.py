"""The picture of a sweep."""

from collections.abc import Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from qednet.sweep.front import Point


def front_figure(points: Sequence[Point]) -> Figure:
    """`points` are in order of area."""
    figure = Figure(figsize=(7, 4.5), layout="constrained")
    axes = figure.subplots()
    front = [point for point in points if point.on_front]
    luts, accuracies = [point.luts for point in front], [point.validation_accuracy for point in front]
    axes.plot(luts, accuracies, "o-", drawstyle="steps-post", label="The front, on validation rows")
    if beaten := [(point.luts, point.validation_accuracy) for point in points if not point.on_front]:
        axes.plot(*zip(*beaten, strict=True), "o", color="0.7", label="Other designs, on validation rows")
    if tested := [(point.luts, point.test_accuracy) for point in front if point.test_accuracy is not None]:
        axes.plot(*zip(*tested, strict=True), "x", label="The front, on test rows")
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
