"""How `qed build`, `eval` and `inspect` word a model's results. It is slow to import."""

from collections.abc import Iterable

from qednet._support.errors import counted
from qednet._support.figures import figure
from qednet._support.percent import percent, percent_down, percent_up
from qednet.bounds.roc import OWN_THRESHOLD, Detector, Point
from qednet.cli.console import aligned, printable
from qednet.flow.report.facts import Facts
from qednet.flow.report.measured import Measured
from qednet.model import Label
from qednet.model.evidence import CrossValidation, Residuals

Lines = list[tuple[str, str]]  # each with its heading

_MOST_CLASSES = 30
_BAR_LENGTH = 30


def summary(facts: Facts) -> Lines:
    """Under --max-fpr, the two rates come before the error."""
    measured = facts.measured
    assert measured and facts.certificate
    if facts.anomaly:
        return (
            alarm_lines(measured)
            + range_lines(facts)
            + _under("ROC", aligned(threshold_grid(measured.detector)))
        )
    if measured.events and not measured.residuals:
        errors = [*sampling_lines(measured), *estimate_lines(facts.cross_validation, measured)]
        return event_lines(measured) + errors + _under("Recall", _recall_lines(facts.classes, measured))
    if measured.residuals:
        trained = facts.training.residuals if facts.holdout and facts.training else None
        error = error_text(measured) + (
            f"; {figure(trained.rmse)} on training {facts.noun}s" if trained else ""
        )
        return [
            *event_lines(measured),
            ("Error", error),
            *sampling_lines(measured),
            *estimate_lines(facts.cross_validation, measured),
        ]
    error = error_text(measured)
    if facts.holdout and facts.training:
        error += f"; {percent(facts.training.error)} on training {facts.noun}s"
    errors = [("Error", error), *sampling_lines(measured), *estimate_lines(facts.cross_validation, measured)]
    errors += teacher_lines(facts)
    errors += _under("Recall", _recall_lines(facts.classes, measured))
    errors += [("Missed", printable(facts.missed.sentence()))] if facts.missed else []
    detector = detector_lines(measured) + _under("ROC", aligned(threshold_grid(measured.detector)))
    return errors + detector if facts.certificate.max_fpr is None else detector + errors


def comparison_lines(compared: tuple[Measured, Measured] | None) -> Lines:
    """A retrained model beside the one that it would replace."""
    lines = []
    for heading, measured in zip(("Old", "New"), compared or (), strict=False):
        text = error_text(measured)
        if len(measured.recalls) == 2 and None not in measured.recalls:
            rejected, recall = measured.recalls
            text += f"; recall {percent(recall)}, false positives {percent(1 - (rejected or 0))}"
        lines.append((heading, text))
    return lines


def alarm_lines(measured: Measured) -> Lines:
    """Of a detector of anomalies."""
    assert measured.detector
    (alarms, found), auc = measured.alarms, measured.detector.auc
    lines = [("Alarms", alarms), ("Recall", found + ("" if auc is None else f"; AUC {auc:.4f}"))]
    return [(heading, text) for heading, text in lines if text]


def range_lines(facts: Facts) -> Lines:
    """A stream's ranges are of its features, which tell a user little."""
    if not facts.anomaly or facts.stream:
        return []
    ranges = facts.anomaly.ranges
    below, above = (sum(getattr(found, side) is not None for found in ranges) for side in ("low", "high"))
    return [("Ranges", f"{counted(below, 'column')} with a lower limit, and {above:,} with an upper one")]


def event_lines(measured: Measured) -> Lines:
    return measured.events.lines(measured.rows_name) if measured.events else []


def teacher_lines(facts: Facts) -> Lines:
    if facts.teacher_agreement is None or facts.measured is None:
        return []
    text = f"the net agrees with it on {percent(facts.teacher_agreement)} of {facts.measured.rows_name} rows"
    if facts.teacher_accuracy is not None:
        text += f"; it agrees with the labels on {percent(facts.teacher_accuracy)}"
    return [("Teacher", text)]


def curve_lines(facts: Facts) -> Lines:
    """The bars start a point below the least accuracy."""
    if not facts.curve:
        return []
    if facts.output_type:
        lines = [f"{point['area']:6,}  {percent(point['relative_rmse']):>6}" for point in facts.curve]
        return _under(
            "Curve", ["each budget, and a quick fit's RMSE as a share of the labels' deviation", *lines]
        )
    accuracies = [point["accuracy"] for point in facts.curve]
    low, high = min(accuracies) - 0.01, max(accuracies)
    lines = [
        f"{point['area']:6,}  {accuracy:6.1%}  " + "#" * round(_BAR_LENGTH * (accuracy - low) / (high - low))
        for point, accuracy in zip(facts.curve, accuracies, strict=True)
    ]
    if facts.stream:
        return _under("Curve", ["each budget, and a quick fit's accuracy on recordings set aside", *lines])
    return _under(
        "Curve", ["each area that was tried, and the accuracy that the teacher expects of it", *lines]
    )


def error_text(measured: Measured) -> str:
    if measured.residuals:
        rows = counted(measured.samples, f"{measured.rows_name} {measured.noun}")
        return f"{'weighted ' * measured.weighted}RMSE {figure(measured.residuals.rmse)} on {rows}"
    counts = f"{measured.errors:,} of {measured.samples:,}"
    if measured.unknown:
        counts += f", {measured.unknown:,} of them in classes that training never saw"
    return f"{percent(measured.error)} on {measured.rows_name} {measured.noun}s ({counts})"


def _residual_lines(measured: Measured, residuals: Residuals) -> Lines:
    bias, resolution, mae = (
        figure(value, 3) for value in (residuals.bias, residuals.resolution, residuals.mae)
    )
    lines = [
        ("", f"bias {bias}, resolution {resolution}, mean absolute error {mae}"),
        ("", f"always giving the labels' mean would have an RMSE of {figure(residuals.deviation)}"),
    ]
    if measured.groups is not None:
        groups = counted(measured.groups, f"{measured.rows_name} {measured.unit}")
        text = f"RMSE {figure(residuals.group_rmse)} in the mean over {groups}"
        heading = "Groups" if measured.unit == "group" else "Mean"
        lines.append((heading, f"{text}; the worst had {figure(residuals.worst_rmse)}"))
    return lines


def sampling_lines(measured: Measured) -> Lines:
    """Those that follow the error."""
    if measured.residuals:
        return _residual_lines(measured, measured.residuals)
    lines = []
    if measured.weighted_error is not None:
        lines.append(("Weighted", f"{percent(measured.weighted_error)} error, by the sample weights"))
    if measured.groups is not None:
        groups = counted(measured.groups, f"{measured.rows_name} {measured.unit}")
        lines.append(
            (
                "Groups" if measured.unit == "group" else "Mean",
                f"{percent(measured.group_error)} error in the mean over {groups}",
            )
        )
    return lines


def estimate_lines(estimate: CrossValidation | None, measured: Measured) -> Lines:
    if estimate is None:
        return []
    unit = "recording" if measured.unit == "recording" else "group"
    error, worst = map(figure if measured.residuals else percent, (estimate.error, estimate.worst))
    error = f"RMSE {error}" if measured.residuals else f"{error} error"
    text = (
        f"{error} for a new {unit}, by {estimate.folds}-fold "
        f"cross-validation over {estimate.groups:,} {unit}s; the worst had {worst}"
    )
    if (detector := measured.detector) and None not in estimate.recalls:
        recall, rejected = (estimate.recalls[i] or 0 for i in (detector.index, 1 - detector.index))
        text += f"; recall {percent(recall)} at a false-positive rate of {percent(1 - rejected)}"
    return [("Estimate", text)]


def detector_lines(measured: Measured) -> Lines:
    if (detector := measured.detector) is None:
        return []
    point, weighted = detector.operating_point, "weighted " * detector.weighted
    recall, fpr = percent(point.recall), percent(point.fpr)
    if point.recall_bound is not None and point.fpr_bound is not None:
        recall += f" (at least {percent_down(point.recall_bound)}{measured.bound_scope})"
        fpr += f" (at most {percent_up(point.fpr_bound)}{measured.bound_scope})"
    text = f"'{printable(detector.positive)}': {weighted}recall {recall} at a false-positive rate of {fpr}"
    return [("Positive", text + ("" if detector.auc is None else f"; AUC {detector.auc:.3f}"))]


def threshold_grid(detector: Detector | None, in_full: bool = False) -> list[list[str]]:
    """With a heading row; empty if there are no thresholds."""
    if not (points := detector and (detector.thresholds if in_full else detector.highlights())):
        return []
    head = ["Threshold", "Recall", "at least", "False positives", "at most"]
    grid = [head, *map(_threshold_cells, points)]
    first = points[0]
    figures = first.threshold, first.recall, first.recall_bound, first.fpr, first.fpr_bound
    return [[cell for cell, value in zip(line, figures, strict=True) if value is not None] for line in grid]


def _threshold_cells(point: Point) -> list[str]:
    return [
        f"{point.threshold}" + " (as built)" * (point.threshold == OWN_THRESHOLD),
        percent(point.recall),
        percent_down(point.recall_bound or 0),
        percent(point.fpr),
        percent_up(point.fpr_bound or 1),
    ]


def class_columns(measured: Measured) -> list[list[str]]:
    """For a heading row and then each class, the cells that follow its recall and precision, if any."""
    columns = []
    if measured.weighted_recalls:
        columns.append(["Weighted recall", *map(percent, measured.weighted_recalls)])
    if measured.recall_bounds:
        columns.append([measured.recall_bound_heading, *map(percent_down, measured.recall_bounds)])
    return [[column[row] for column in columns] for row in range(len(measured.confusion) + 1)]


def _recall_lines(classes: tuple[Label, ...], measured: Measured) -> list[str]:
    """Of very many classes, only those that fare worst."""
    worst = measured.weakest_first()[:_MOST_CLASSES]
    lines = []
    for i in sorted(i for i in worst if measured.class_sizes[i] or not measured.events):
        counts = f"{measured.confusion[i][i]:,} of {measured.class_sizes[i]:,}"
        line = f"{percent(measured.recalls[i]):>6}  {printable(classes[i])} ({counts})"
        if measured.weighted_recalls:
            line += f", weighted {percent(measured.weighted_recalls[i])}"
        if measured.recall_bounds and not measured.detector:
            line += f", at least {percent_down(measured.recall_bounds[i])}{measured.bound_scope}"
        lines.append(line)
    if len(classes) > len(worst):
        lines.append(f"and {len(classes) - len(worst):,} more classes, none of them worse")
    return lines


def _under(heading: str, lines: Iterable[str]) -> Lines:
    return [(heading * (i == 0), line) for i, line in enumerate(lines)]
