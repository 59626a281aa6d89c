"""The shapes that can meet a limit on latency."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from qednet.learn.shapes.budget import Budget
from qednet.learn.shapes.candidates import CommitteeShape, Shape, TreeShape, deepest_tree
from qednet.learn.shapes.distillation import Pool
from qednet.learn.shapes.input_logic import distinct_fronts

# A sketch is a net trained this briefly, which is enough for it to be wired as the real one will be.
_SKETCH_ROWS, _SKETCH_PASSES = 4_096, 8


def shapes_in_time(
    shapes: Sequence[Shape], pool: Pool, budget: Budget, rng: np.random.Generator, trees: bool
) -> list[Shape]:
    """The given shapes that are quick enough, and for the others, the largest of each kind that is."""
    sketched = replace(pool, taught=pool.taught[:_SKETCH_ROWS])

    def is_late(shape: Shape) -> bool:
        learner = shape.learner(sketched, budget, rng)
        learner.run(_SKETCH_PASSES, lambda: None)
        return not budget.is_in_time(learner.net())

    def largest_in_time(shape: Shape) -> Shape | None:
        sizes = range(1, shape.size + 1)
        size = bisect_left(sizes, True, key=lambda size: is_late(shape.resized(size)))
        return shape.resized(size) if size else None

    late = [shape for shape in shapes if is_late(shape)]
    if not late:
        return list(shapes)
    # Time that the Q-layer does not take is time for a longer count, so each front is a kind of its own.
    votes = max((shape.votes for shape in shapes if isinstance(shape, CommitteeShape)), default=0)
    depth = deepest_tree(pool.n_classes, budget) if trees else 0
    kinds: list[Shape] = [
        shape
        for shape in late
        if isinstance(shape, CommitteeShape) and (shape.max_price > 1 or shape.is_advised)
    ]
    for front in distinct_fronts(pool):
        kinds += [CommitteeShape(votes, front=front), TreeShape(depth, front)]
    found = [*(shape for shape in shapes if shape not in late), *map(largest_in_time, kinds)]
    return [shape for shape in dict.fromkeys(found) if shape]
