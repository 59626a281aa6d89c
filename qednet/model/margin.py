"""The margin: the one whole-number score of a two-class model. The class is 1 just when it is above 0.

A vote's margin is the lead of class 1. Where a table names the class, each cell has a grade as its margin:
the rank of its odds. So the margin orders rows as their probabilities do, and takes few bits.
"""

import numpy as np
from msgspec.structs import replace

from qednet._support.errors import require
from qednet._support.wording import arg
from qednet.model.net import Vote
from qednet.model.probability import cell_probabilities, class_table
from qednet.model.record import Model


def cell_grades(model: Model) -> tuple[int, ...]:
    """The margin of each deciding cell. Grades count up from 1 for class 1, and down from 0 for class 0."""
    if model.net.grades:
        return model.net.grades
    ranks = np.unique(cell_probabilities(model)[:, 1], return_inverse=True)[1]
    is_negative = np.array(class_table(model.net)) == 0
    return tuple((ranks - ranks[is_negative].max(initial=-1)).tolist())


def margin_range(model: Model) -> tuple[int, int]:
    """Limits that the margin never leaves."""
    if isinstance(model.net.decision, Vote):
        return model.net.margin_range
    grades = cell_grades(model)
    return min(grades), max(grades)


def with_threshold_port(model: Model, has_port: bool = True) -> Model:
    """The same classifier, with the port `threshold` or without it."""
    net = model.net
    if has_port == net.threshold_port:
        return model
    if has_port:
        require_two_classes(net.n_classes)
    grades = cell_grades(model) if has_port and not isinstance(net.decision, Vote) else ()
    return replace(model, net=replace(net, threshold_port=has_port, grades=grades))


def require_two_classes(n_classes: int) -> None:
    require(
        n_classes == 2,
        f"{arg('threshold_port')} needs two classes, and there are {n_classes}. "
        f"Bring the class scores out with {arg('scores', True)} instead.",
    )
