"""Each design's accuracy and area, and the front that they form."""

import csv
import io
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, fields

from qednet.bounds.certificate import certify_unseen
from qednet.bounds.rates import Results
from qednet.bounds.tally import Tally
from qednet.learn.settings import Settings
from qednet.model import Model
from qednet.tables import Dataset
from qednet.tables.labels import class_indices
from qednet.targets import target_of


@dataclass(frozen=True)
class Point:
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
    designs: Mapping[str, Settings], models: Mapping[str, Model], validation: Dataset
) -> list[Point]:
    """By area. The rows of `validation` alone decide the front."""
    names = [name for name in designs if name in models]
    luts = {name: target_of(models[name].net).size(models[name].net) for name in names}
    accuracy = {name: _accuracy(_validate(models[name], validation)) for name in names}
    points, best = [], -1.0
    for name in sorted(names, key=lambda name: (luts[name], -accuracy[name])):
        tested, settings = Results.of_holdout(models[name].evidence), designs[name]
        point = Point(
            name,
            budget=settings.luts if isinstance(settings.luts, int) else None,
            q_nodes=len(models[name].net.q_layer),
            bits=settings.bits,
            luts=luts[name],
            validation_accuracy=accuracy[name],
            on_front=accuracy[name] > best,
            test_accuracy=_accuracy(tested) if tested else None,
            error_bound=certify_unseen(models[name], tested, candidates=len(names)).error_bound
            if tested
            else None,
        )
        points.append(point)
        best = max(best, accuracy[name])
    return points


def _validate(model: Model, validation: Dataset) -> Results:
    y = class_indices(model.classes, validation.labels)
    return Tally(model).add(validation.rows, y, validation.groups, validation.weights).results()


def _accuracy(results: Results) -> float:
    """Weighted if the rows are, and with groups the mean over them, as the bound is."""
    errors, rows = results.counts()
    plain = results.detail.weights is None and results.detail.groups is None
    return (rows - errors) / rows if plain else 1 - (results.estimate() or 0)


def front_csv(points: Sequence[Point]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([[f.name for f in fields(Point)], *map(astuple, points)])
    return text.getvalue()
