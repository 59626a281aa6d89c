"""Has the teacher label synthetic rows, for a search to learn from."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from threadpoolctl import threadpool_limits

from qednet._support.progress import Progress
from qednet.learn.encoding.windows import FOREST_ROWS
from qednet.learn.kernels.units import UNIT_LENGTH
from qednet.learn.losses.base import Examples, Loss
from qednet.learn.settings import Settings
from qednet.learn.shapes.budget import Budget
from qednet.learn.shapes.dense import DensePlanes, plane_counts
from qednet.learn.shapes.distillation import WIDE_ROWS, DistillationSet, unit_rules, wideness
from qednet.learn.shapes.encoders import MAX_CODE_BITS, choose_encoder
from qednet.learn.shapes.seeds import neighbour_seeds
from qednet.learn.single.fit import single_fields
from qednet.learn.teacher.mixing import Mixer
from qednet.learn.teacher.synthetic import Synthesizer
from qednet.model import Field

COPIES = 60
MAX_TARGETS = 20_000_000
MAX_CODES = 750_000_000
GIVEN_TEACHER_ROWS = 3  # times as many, since there every copy is as good as a real row
# The copies that are kept in the table's units: to compare nets, and to learn dense planes.
SCORING_ROWS, DENSE_ROWS, MOST_VALUES = 24_000, 40_000, 6_000_000
_CHUNK_ROWS = 8_192


class Distiller:
    """Draws sets that share their codes, from the rows that the teacher knows by then."""

    def __init__(
        self,
        source: Synthesizer | Mixer,
        loss: Loss,
        budget: Budget,
        settings: Settings,
        rng: np.random.Generator,
        fields: tuple[Field, ...] = (),
    ) -> None:
        """Given `fields`, it chooses no codes."""
        self.source, self.loss, self.budget, self.settings, self.rng = source, loss, budget, settings, rng
        levels, y = source.levels[source.known], source.real.y[source.known]
        weights = source.weights[source.known] * loss.row_weights(y)
        contrasts, self.groups_differ = [], False
        if isinstance(source, Synthesizer) and source.shifts:  # codes must cover each class in every group
            drawn = rng.choice(source.known, FOREST_ROWS, p=weights / weights.sum())
            levels, answers = source.labelled(drawn, source.slid(drawn, rng), np.ones(len(drawn), bool), rng)
            targets = loss.targets(answers, np.ones(len(drawn)))
            y, weights = targets.argmax(axis=0), targets.max(axis=0) - targets.mean(axis=0)
            contrasts, self.groups_differ = source.contrasts(), True
        self.encoder, self._encode = choose_encoder(
            source.space, levels, y, weights, settings.code_bits, budget.target, rng, fields, contrasts
        )
        self.seeds = np.zeros((0, UNIT_LENGTH), np.int32)
        if source.grid is not None:
            rules = unit_rules(self.encoder, budget.target, settings.bits)
            self.seeds = neighbour_seeds(self.encoder.fields, source.grid, rules, rng)
        self.wide = wideness(levels.shape[1], budget.luts)
        self.effort = min(1.0, settings.effort**0.62)

    def draw(self, share: float, progress: Progress) -> DistillationSet:
        """`share` is of a set's full size."""
        real, n_levels = len(self.source.known), self.source.levels.shape[1]
        wanted = share * self.effort * min(COPIES * real, 140_000 + 80 * self.budget.luts)
        # Among many classes, each row bears on only a few of the experts.
        more = (self.source.n_classes / 2) ** (min(1, self.settings.effort) / 2)
        wanted *= max(more, WIDE_ROWS**self.wide) if self.settings.teacher is None else GIVEN_TEACHER_ROWS
        # A part-sized set is held beside a full one, so it gives way the more where codes fill the memory.
        most = share * min(MAX_TARGETS / self.source.n_classes, share * MAX_CODES / n_levels)
        codes, targets = self._coded_copies(int(min(max(wanted, real, 1_000), most)), progress)
        target, bits, scoring = self.budget.target, self.settings.bits, self._examples(SCORING_ROWS)
        return DistillationSet(
            self.loss,
            self.encoder,
            target,
            bits,
            self.seeds,
            codes,
            targets,
            scoring,
            self._dense_planes(),
            self.groups_differ,
        )

    def _coded_copies(self, size: int, progress: Progress) -> tuple[np.ndarray, np.ndarray]:
        source, starts = self.source, range(0, size, _CHUNK_ROWS)
        originals, is_copy, weights = self._originals(size)
        codes = np.empty((len(self.encoder.fields), size), np.uint8)
        answers = np.empty((size, source.n_classes), np.float32)

        def label(start: int, rng: np.random.Generator) -> None:
            chunk = slice(start, start + _CHUNK_ROWS)
            copies = source.jittered(originals[chunk], self.wide, rng)
            levels, answers[chunk] = source.labelled(originals[chunk], copies, is_copy[chunk], rng)
            codes[:, chunk] = self._encode(levels)

        # OpenMP's limit belongs to a thread. The user's teacher may not bear being called from another.
        with ThreadPoolExecutor(
            self.settings.threads, initializer=threadpool_limits, initargs=(1,)
        ) as threads:
            run = threads.map if self.settings.teacher is None else map
            for done, _ in enumerate(run(label, starts, self.rng.spawn(len(starts))), 1):
                progress("Labelling synthetic rows", done / len(starts))
        return codes, self.loss.targets(answers, weights)

    def _originals(self, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Real rows in random order; which are to be copies, as all but each one's first are; and weights.

        Half are drawn by weight, so that a heavy row has many light copies, and half evenly.
        """
        known, weights = self.source.known, self.source.weights[self.source.known]
        shares = 1 + weights / weights.mean()
        points = (np.arange(size) + self.rng.random()) * (shares.sum() / size)
        places = np.searchsorted(shares.cumsum(), points).clip(max=len(known) - 1)
        order = self.rng.permutation(size)
        return (
            known[places[order]],
            (np.diff(places, prepend=-1) == 0)[order],
            (weights / shares)[places[order]],
        )

    def _examples(self, most: int) -> Examples:
        """Copies between neighbours. Other noise has a plane spend bits where real rows hardly vary."""
        source, rng, rows = self.source, self.rng, self.source.real.rows
        size = max(1_000, int(self.effort * min(most, MOST_VALUES // rows.shape[1])))
        originals, _, weights = self._originals(size)
        levels, answers = source.labelled(originals, source.slid(originals, rng), np.ones(size, bool), rng)
        targets = self.loss.targets(answers, weights)
        return Examples(source.space.moved(rows[originals], levels), targets)

    def _dense_planes(self) -> DensePlanes | None:
        real = self.source.real
        needs_vote = self.loss.needs_vote or self.budget.target.is_reloadable
        if needs_vote or not plane_counts(real.n_classes, real.rows.shape[1], self.budget.luts):
            return None
        fields = single_fields(real.take(self.source.known), min(self.settings.code_bits, MAX_CODE_BITS))
        return DensePlanes(self._examples(DENSE_ROWS), fields, real.types, self.settings)
