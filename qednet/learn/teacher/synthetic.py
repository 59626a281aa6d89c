"""Makes new rows from the real ones, and has a teacher label them."""

from functools import cached_property

import numpy as np

from qednet.learn.encoding.sample_levels import SampleLevels
from qednet.learn.encoding.windows import Levels
from qednet.learn.grid import Grid
from qednet.learn.infinity import within_finite_range
from qednet.learn.noise import WIDEST_CIRCLE, class_neighbours, neighbour_noise, redrawn
from qednet.learn.sampling import Sampling
from qednet.learn.teacher.across_groups import GroupTeacher
from qednet.learn.teacher.ensemble import Teacher
from qednet.learn.teacher.given import Opinion
from qednet.learn.teacher.group_shifts import GroupShifts, cancelling_pairs, shifts_if_groups_differ
from qednet.learn.teacher.waveform import Waveform
from qednet.learn.training_set import MAX_VALUES, TrainingSet

NEIGHBOURS = 8
DIRECTED_NOISE = 0.5
# Our teacher is less sure far from the real rows, but the user's is right by definition.
GIVEN_TEACHER_NOISE = 1.5
# The shares of a wide copy's features that come from a neighbour, and from any row.
NEIGHBOUR_SHARE, STRANGER_SHARE = 0.5, 0.06
SHIFTED_SHARE = 0.5  # of the copies of an image or a window
MOST_SHIFTED_COPIES = 4  # of each, for the teacher to learn from
MOST_TEACHER_ROWS, STUDIED_ROWS = 120_000, 20_000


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
        self._range = self.levels.min(axis=0), self.levels.max(axis=0)
        # The floor keeps a feature that is nearly always the same from shouting when it is not.
        deviation = np.abs(self.levels - self._median).mean(axis=0)
        self._scale = 2 * np.maximum(deviation, 0.1 * np.sqrt(deviation * np.ptp(self.levels, axis=0))) + 1e-6
        self._mean, self._spread = np.float32(0), np.float32(1)
        squashed = self._points(self.levels)
        self._mean, self._spread = squashed.mean(axis=0), np.sqrt(squashed.var(axis=0).mean() + 1e-12)
        points = self._points(self.levels)
        self.is_held = np.zeros(len(y), bool)
        self.shifts: GroupShifts | None = None
        self._waveform: Waveform | None = None
        if given is None:
            groups = real.sampling.groups
            if across_groups and groups is not None and grid is None:
                self.shifts = shifts_if_groups_differ(self.levels, y, groups, weights, rng)
            if self.shifts:
                studied = slice(STUDIED_ROWS)
                rows, groups = self._rows_at(self.levels[studied]), self.shifts.groups[studied]
                self._waveform = Waveform.of(rows, y[studied], groups, self._offsets())
            self.teacher = self._trained_teacher(points, effort, rng)
            self.is_held = self.teacher.held[: len(y)]
        self.known = np.flatnonzero(~self.is_held)
        self._nearest = class_neighbours(points, y, WIDEST_CIRCLE)
        self.neighbours = np.where(self.is_held[self._nearest], np.arange(len(y))[:, None], self._nearest)

    def learn_the_rest(self) -> None:
        if self._given is None:
            self.teacher.learn_the_rest()
        self.known, self.neighbours = np.arange(len(self.real.y)), self._nearest

    def _trained_teacher(
        self, points: np.ndarray, effort: float, rng: np.random.Generator
    ) -> Teacher | GroupTeacher:
        if self.shifts:

            def moved(originals: np.ndarray, known: np.ndarray, rng: np.random.Generator) -> np.ndarray:
                return self._points(self._settled(self.levels[originals], originals, known, rng))

            def rows_at(points: np.ndarray) -> np.ndarray:
                return self._rows_at(np.rint(self._straightened(points) * self._scale + self._median))

            return GroupTeacher(points, self.real, self.weights, moved, self._offsets(), rows_at, effort, rng)
        examples, labels, sampling = self._with_shifted_copies(points, rng)
        return Teacher(examples, labels, self.n_classes, rng, sampling, self._straightened, effort)

    def contrasts(self) -> list[tuple[int, int]]:
        """Pairs of samples whose difference is about the same in every group."""
        if not self.shifts or not isinstance(self.space, SampleLevels):
            return []
        types = self.space.types
        return [(i, j) for i, j in cancelling_pairs(self._offsets()) if types[i] == types[j]]

    def _offsets(self) -> np.ndarray:
        """A middling row (groups, columns) as each group would have it."""
        assert self.shifts
        return self._rows_at(self._median + self.shifts.offsets)

    def _rows_at(self, levels: np.ndarray) -> np.ndarray:
        return self.space.moved(np.tile(self._middle_row, (len(levels), 1)), levels)

    @cached_property
    def _middle_row(self) -> np.ndarray:
        """Unlike a real row, it lies within the range of every level."""
        return np.quantile(within_finite_range(self.real.rows[:STUDIED_ROWS]), 0.5, axis=0, method="lower")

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
        return self._settled(self._toward_neighbours(originals, rng), originals, self.known, rng)

    def jittered(self, originals: np.ndarray, wide: float, rng: np.random.Generator) -> np.ndarray:
        """Copies in which each feature also moves on its own, so that they leave those lines."""
        if wide == 1:
            moved = self._toward_neighbours(originals, rng)
        else:
            moved = redrawn(self.levels, self.neighbours, originals, self._noise_scale, rng)
        if wide > 0:
            chosen = self.neighbours[originals, rng.integers(self._near.shape[1], size=len(originals))]
            strangers = rng.choice(self.known, len(originals))
            for donors, share in ((chosen, NEIGHBOUR_SHARE), (strangers, STRANGER_SHARE)):
                is_swapped = rng.random(moved.shape, np.float32) < wide * share
                moved = np.where(is_swapped, self.levels[donors], moved)
        return self._settled(moved, originals, self.known, rng)

    @property
    def _near(self) -> np.ndarray:
        return self.neighbours[:, :NEIGHBOURS]

    def _toward_neighbours(self, originals: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return neighbour_noise(self.levels, self._near, originals, self._noise_scale * DIRECTED_NOISE, rng)

    def _settled(
        self, copies: np.ndarray, originals: np.ndarray, known: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Whole levels within the real range. Where groups differ, most move to those of the `known` rows."""
        if self.shifts:
            copies = copies + self.shifts.draw(originals, known, rng)
        if self._waveform:
            copies = self.space.of(self._waveform.varied(self._rows_at(copies), rng))
        return np.rint(copies).clip(*self._range)
