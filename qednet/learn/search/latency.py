"""The shapes that can meet a limit on latency."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from qednet.learn.shapes.budget import Budget
from qednet.learn.shapes.candidates import CommitteeShape, Shape, TreeShape, deepest_tree
from qednet.learn.shapes.distillation import DistillationSet
from qednet.learn.shapes.input_logic import distinct_input_logic

# A sketch is a net trained this briefly, which is enough for it to be wired as the real one will be.
_SKETCH_ROWS, _SKETCH_PASSES = 4_096, 8


def shapes_in_time(
    shapes: Sequence[Shape], data: DistillationSet, budget: Budget, rng: np.random.Generator
) -> list[Shape]:
    """The given shapes that are quick enough, and for the others, the largest of each kind that is."""
    sketched = replace(
        data, codes=data.codes[:, :_SKETCH_ROWS].copy(), targets=data.targets[:, :_SKETCH_ROWS].copy()
    )

    def is_late(shape: Shape) -> bool:
        learner = shape.learner(sketched, budget, rng)
        learner.run(_SKETCH_PASSES)
        return not budget.is_in_time(learner.net())

    def largest_in_time(shape: Shape) -> Shape | None:
        sizes = range(1, shape.size + 1)
        size = bisect_left(sizes, True, key=lambda size: is_late(replace(shape, size=size)))
        return replace(shape, size=size) if size else None

    late = [shape for shape in shapes if is_late(shape)]
    if not late:
        return list(shapes)
    # Time that the Q-layer does not take is time for a longer count, so each depth of it is tried.
    votes = max((shape.size for shape in shapes if isinstance(shape, CommitteeShape)), default=0)
    depth = 0 if data.needs_vote else deepest_tree(data.n_classes, budget)
    kinds: list[Shape] = [
        shape
        for shape in late
        if isinstance(shape, CommitteeShape) and (shape.max_price > 1 or shape.is_advised)
    ]
    for logic in distinct_input_logic(data):
        kinds += [CommitteeShape(votes, logic=logic), TreeShape(depth, logic)]
    found = [*(shape for shape in shapes if shape not in late), *map(largest_in_time, kinds)]
    return [shape for shape in dict.fromkeys(found) if shape]
