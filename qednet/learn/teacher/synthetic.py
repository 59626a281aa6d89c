"""Makes new rows from the real ones, and has a teacher label them."""

import numpy as np

from qednet.learn.encoding.sample_levels import SampleLevels
from qednet.learn.encoding.windows import Levels
from qednet.learn.grid import Grid
from qednet.learn.noise import nearest_neighbours, neighbour_noise
from qednet.learn.sampling import Sampling
from qednet.learn.teacher.across_groups import GroupTeacher
from qednet.learn.teacher.ensemble import Teacher
from qednet.learn.teacher.given import Opinion
from qednet.learn.teacher.group_shifts import GroupShifts, moving_together, shifts_if_groups_differ
from qednet.learn.training_set import MAX_VALUES, TrainingSet

NEIGHBOURS = 8
DIRECTED_NOISE = 0.5
FEATURE_NOISE = 0.2
# Our teacher is less sure far from the real rows, but the user's is right by definition.
GIVEN_TEACHER_NOISE = 1.5
# The shares of a wide copy's features that come from a neighbour, and from any row.
NEIGHBOUR_SHARE, STRANGER_SHARE = 0.5, 0.06
SHIFTED_SHARE = 0.5  # of the copies of an image or a window
MOST_SHIFTED_COPIES = 4  # of each, for the teacher to learn from
MOST_TEACHER_ROWS = 120_000


class Synthesizer:
    """Real rows in random order, and the user's teacher or else one that is trained on them.

    Until `learn_the_rest`, our teacher has not learned from some of the rows, and no copy borrows from them.
    """

    def __init__(
        self,
        real: TrainingSet,
        weights: np.ndarray,
        rng: np.random.Generator,
        given: Opinion | None = None,
        grid: Grid | None = None,
        effort: float = 1.0,
        across_groups: bool = False,
    ) -> None:
        rows, y, self.n_classes = real.rows, real.y, real.n_classes
        self.real, self.weights, self.grid, self._given = real, weights, grid, given
        self._noise_scale = GIVEN_TEACHER_NOISE if given else 1
        self.space = SampleLevels(rows, real.types) if real.types else Levels(rows, y)
        self.levels = self.space.of(rows)
        self._median = np.median(self.levels, axis=0)
        # The floor keeps a feature that is nearly always the same from shouting when it is not.
        deviation = np.abs(self.levels - self._median).mean(axis=0)
        self._scale = 2 * np.maximum(deviation, 0.1 * np.sqrt(deviation * np.ptp(self.levels, axis=0))) + 1e-6
        self._mean, self._spread = np.float32(0), np.float32(1)
        squashed = self._points(self.levels)
        self._mean, self._spread = squashed.mean(axis=0), np.sqrt(squashed.var(axis=0).mean() + 1e-12)
        points = self._points(self.levels)
        self.is_held = np.zeros(len(y), bool)
        self.shifts: GroupShifts | None = None
        if given is None:
            groups = real.sampling.groups
            if across_groups and groups is not None and grid is None:
                self.shifts = shifts_if_groups_differ(self.levels, y, groups, weights, rng)
            self.teacher = self._trained_teacher(points, effort, rng)
            self.is_held = self.teacher.held[: len(y)]
        self.known = np.flatnonzero(~self.is_held)
        self._nearest = nearest_neighbours(points, NEIGHBOURS)
        self.neighbours = np.where(self.is_held[self._nearest], np.arange(len(y))[:, None], self._nearest)

    def learn_the_rest(self) -> None:
        if self._given is None:
            self.teacher.learn_the_rest()
        self.known, self.neighbours = np.arange(len(self.real.y)), self._nearest

    def _trained_teacher(
        self, points: np.ndarray, effort: float, rng: np.random.Generator
    ) -> Teacher | GroupTeacher:
        if self.shifts:
            offsets, moved = self.shifts.offsets / self._scale, self._in_other_groups
            return GroupTeacher(
                points, self.real, self.weights, moved, offsets, self._straightened, effort, rng
            )
        examples, labels, sampling = self._with_shifted_copies(points, rng)
        return Teacher(examples, labels, self.n_classes, rng, sampling, self._straightened, effort)

    def contrasts(self) -> list[tuple[int, int]]:
        """Pairs of samples whose difference is about the same in every group."""
        if not self.shifts or not isinstance(self.space, SampleLevels):
            return []
        together = moving_together(self.space.samples_at(self._median + self.shifts.offsets))
        return [
            (i, j)
            for i, j in np.argwhere(np.triu(together)).tolist()
            if self.space.types[i] == self.space.types[j]
        ]

    def _in_other_groups(
        self, originals: np.ndarray, known: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        assert self.shifts
        return self._points(self._as_levels(self.levels[originals] + self.shifts.draw(originals, known, rng)))

    def _with_shifted_copies(
        self, points: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, Sampling]:
        """A row and its copies are one group, so that no member is tested on a copy of a row that it saw."""
        real, sampling = len(points), self.real.sampling
        most = min(MOST_TEACHER_ROWS, 2 * MAX_VALUES // points.shape[1]) - real
        if self.grid is None or most <= 0:
            return points, self.real.y, sampling
        originals = np.arange(real + min(most, MOST_SHIFTED_COPIES * real)) % real
        shifted = self._points(self.space.of(self.grid.shifted(self.real.rows[originals[real:]], rng)))
        sampling = sampling.take(originals)
        groups = originals if sampling.groups is None else sampling.groups
        return np.vstack([points, shifted]), self.real.y[originals], Sampling(groups, sampling.weights)

    def _points(self, levels: np.ndarray) -> np.ndarray:
        """Standardized, with heavy tails drawn in."""
        squashed = np.arcsinh((levels - self._median) / self._scale, dtype=np.float32)
        return (squashed - self._mean) / self._spread

    def _straightened(self, points: np.ndarray) -> np.ndarray:
        return np.sinh(points * self._spread + self._mean)

    def answers(self, rows: np.ndarray) -> np.ndarray:
        """The teacher's probabilities (rows, classes), for rows in the table's units."""
        if self._given:
            return self._given(rows)
        return self.teacher.probabilities(self._points(self.space.of(rows)))

    def labelled(
        self, originals: np.ndarray, copies: np.ndarray, is_copy: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """The levels of these real rows, or of their `copies`, and the teacher's probabilities."""
        levels = np.where(is_copy[:, None], copies, self.levels[originals])
        if self.grid is None and self._given is None:
            return levels, self.teacher.probabilities(self._points(levels))
        rows = self.space.moved(self.real.rows[originals], levels)
        if self.grid is not None:
            chosen = is_copy & (rng.random(len(rows)) < SHIFTED_SHARE)
            rows[chosen] = self.grid.shifted(rows[chosen], rng)
            levels = self.space.of(rows)
        return levels, self.answers(rows)

    def slid(self, originals: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Copies on the lines to their neighbours, in which features that move together still do."""
        return self._as_levels(self._toward_neighbours(originals, rng))

    def jittered(self, originals: np.ndarray, wide: float, rng: np.random.Generator) -> np.ndarray:
        """Copies in which each feature also moves on its own, so that they leave those lines."""
        moved, scale = self._toward_neighbours(originals, rng), self._noise_scale
        chosen = self.neighbours[originals, rng.integers(self.neighbours.shape[1], size=len(originals))]
        gaps = self.levels[chosen] - self.levels[originals]
        if wide < 1:
            spread = (1 - wide) * scale * FEATURE_NOISE * gaps
            moved += spread * rng.standard_normal(gaps.shape, dtype=np.float32)
        if wide > 0:
            strangers = rng.choice(self.known, len(originals))
            for donors, share in ((chosen, NEIGHBOUR_SHARE), (strangers, STRANGER_SHARE)):
                is_swapped = rng.random(gaps.shape, np.float32) < wide * share
                moved = np.where(is_swapped, self.levels[donors], moved)
        return self._as_levels(moved)

    def _toward_neighbours(self, originals: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        scale = self._noise_scale * DIRECTED_NOISE
        moved = neighbour_noise(self.levels, self.neighbours, originals, scale, rng)
        return moved + self.shifts.draw(originals, self.known, rng) if self.shifts else moved

    def _as_levels(self, moved: np.ndarray) -> np.ndarray:
        return np.rint(moved).clip(self.levels.min(axis=0), self.levels.max(axis=0))
