"""The rows that the search learns from: the real ones and many jittered copies, labelled by the teacher.

A budget of 1,000 LUTs holds some 30,000 bits of tables, more than most data sets can pin down. The copies
(Raudys 4.6.4.3 and 4.7.2) fill the cells that real rows leave empty.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from qednet.learn.chunks import in_chunks
from qednet.learn.kernels.units import UnitRules
from qednet.learn.settings import Settings
from qednet.learn.shapes.budget import Budget
from qednet.learn.shapes.encoders import Encoder, choose_encoder
from qednet.learn.shapes.seeds import neighbour_seeds, oblique_seeds
from qednet.learn.teacher.synthetic import Source
from qednet.model import Net, Unit, oracle
from qednet.model.net import max_weight
from qednet.progress import Progress, silent
from qednet.targets import Target

MAX_WEIGHT = 7
MAX_PRICE = 16
MAX_TARGETS = 20_000_000
MAX_CODES = 750_000_000
COPIES = 60
JUDGED_SHARE, ENOUGH_JUDGED = 0.125, 12_000
# A net over many features has so many ways to fit its rows by chance that it needs more, and more varied.
NARROW_FEATURES, WIDE_FEATURES = 64, 512
# A small net has too few bits for that, and the stronger noise only misleads it.
SMALL_BUDGET, LARGE_BUDGET = 128, 512
WIDE_ROWS = 3
PUPIL_ROWS = 3  # with the user's teacher, whose every copy is as good as a real row
_CHUNK_ROWS = 8_192


def wideness(n_features: int, budget: int) -> float:
    """1 for a large net over a wide table, 0 for a small net or a narrow table, by logarithms in between."""
    by_features = np.interp(np.log(n_features), np.log([NARROW_FEATURES, WIDE_FEATURES]), [0, 1])
    by_budget = np.interp(np.log(budget), np.log([SMALL_BUDGET, LARGE_BUDGET]), [0, 1])
    return float(by_features * by_budget)


@dataclass(frozen=True)
class Examples:
    codes: np.ndarray  # (features, rows), uint8
    targets: np.ndarray  # (classes, rows): the teacher's probabilities times the class weights

    def __len__(self) -> int:
        return self.codes.shape[1]

    def __getitem__(self, rows: slice) -> "Examples":
        return Examples(
            np.ascontiguousarray(self.codes[:, rows]), np.ascontiguousarray(self.targets[:, rows])
        )

    def accuracy(self, decisions: np.ndarray) -> float:
        """What the teacher expects of these decisions."""
        return float(
            self.targets[decisions, np.arange(len(self))].sum(dtype=float) / self.targets.sum(dtype=float)
        )


@dataclass(frozen=True)
class Pool:
    encoder: Encoder
    target: Target
    rules: UnitRules
    weight_bits: int
    seeds: np.ndarray
    taught: Examples
    judged: Examples  # kept out of every fit, for choosing among them
    planes: tuple[Unit, ...] = ()  # fixed units, whose bits follow the fields' codes in the examples

    @property
    def n_classes(self) -> int:
        return len(self.taught.targets)

    @property
    def n_columns(self) -> int:
        return len({field.column for field in self.encoder.fields})

    def codes_for(self, net: Net, examples: Examples) -> np.ndarray:
        """Codes (rows, fields) of a net from this pool. Without types, its fields are moved and narrowed."""
        fields = self.encoder.fields
        feature = {field if net.samples else field.column: i for i, field in enumerate(fields)}
        codes = np.empty((len(examples), len(net.fields)), np.int16, order="F")
        for i, field in enumerate(net.fields):
            wide = feature[field if net.samples else field.column]
            moved = examples.codes[wide].astype(np.int16) + (fields[wide].offset - field.offset)
            codes[:, i] = moved.clip(0, field.max_code)
        return codes

    def judge(self, net: Net) -> float:
        """The accuracy that the teacher expects of the net."""
        return self.judged.accuracy(in_chunks(oracle.classify, net, self.codes_for(net, self.judged)))


def unit_rules(encoder: Encoder, target: Target, weight_bits: int) -> UnitRules:
    code_bits, tolls = np.array([field.bits for field in encoder.fields]), np.zeros_like(encoder.code_luts)
    weight = min(MAX_WEIGHT, max_weight(weight_bits))
    return UnitRules(code_bits, weight, MAX_PRICE, MAX_PRICE, target.cell, tolls)


class PoolMaker:
    """Draws pools that share their codes, so that a net from one can be judged on another."""

    def __init__(
        self,
        source: Source,
        budget: Budget,
        class_weights: np.ndarray,
        settings: Settings,
        rng: np.random.Generator,
    ) -> None:
        self.source, self.budget, self.settings, self.rng = source, budget, settings, rng
        self.class_weights = class_weights
        levels, y = source.levels[source.known], source.y[source.known]
        weights = source.weights[source.known] * class_weights[y]
        self.encoder, self._encode = choose_encoder(
            source.grid, levels, y, weights, settings.input_bits, budget.target, rng
        )
        self.rules = unit_rules(self.encoder, budget.target, settings.bits)
        self.seeds = oblique_seeds(self._encode(levels), y, self.rules, rng)
        if source.layout is not None:
            near = neighbour_seeds(self.encoder.fields, source.layout, self.rules, rng)
            self.seeds = np.vstack([self.seeds, near])
        self.wide = wideness(levels.shape[1], budget.luts)

    def draw(self, share: float, progress: Progress) -> Pool:
        """From the rows that the source's teacher knows by now. `share` is of a pool's full size."""
        real, n_levels = len(self.source.known), self.source.levels.shape[1]
        wanted = min(COPIES * real, 100_000 + 150 * self.budget.luts) * min(1.0, self.settings.effort**0.5)
        wanted *= share * (WIDE_ROWS**self.wide if self.settings.teacher is None else PUPIL_ROWS)
        # A part-sized pool is held beside a full one, so it gives way the more where codes fill the memory.
        most = min(MAX_TARGETS / len(self.class_weights), share * MAX_CODES / n_levels)
        size = int(min(max(wanted, real, 1_000), share * most))
        # The real rows come first among these numbers, and each later round of them is one of copies.
        order = self.rng.permutation(size)
        cut = int(max(1, JUDGED_SHARE * size, min(ENOUGH_JUDGED, size / 4)))
        judged = self._examples(order[:cut], silent)
        taught = self._examples(order[cut:], progress)
        return Pool(
            self.encoder, self.budget.target, self.rules, self.settings.bits, self.seeds, taught, judged
        )

    def _examples(self, numbers: np.ndarray, progress: Progress) -> Examples:
        source, starts = self.source, range(0, len(numbers), _CHUNK_ROWS)
        codes = np.empty((len(self.encoder.fields), len(numbers)), np.uint8)
        targets = np.empty((len(self.class_weights), len(numbers)), np.float32)

        def label(start: int, rng: np.random.Generator) -> None:
            chunk = slice(start, start + _CHUNK_ROWS)
            rounds, places = np.divmod(numbers[chunk], len(source.known))
            sources = source.known[places]
            copies = source.jittered(sources, self.wide, rng)
            levels, opinions = source.labelled(sources, copies, rounds > 0, rng)
            codes[:, chunk] = self._encode(levels)
            targets[:, chunk] = (opinions * self.class_weights * source.weights[sources, None]).T

        # OpenMP's limit belongs to a thread. The user's teacher may not bear being called from another.
        with ThreadPoolExecutor(
            self.settings.threads, initializer=threadpool_limits, initargs=(1,)
        ) as threads:
            run = threads.map if self.settings.teacher is None else map
            for done, _ in enumerate(run(label, starts, self.rng.spawn(len(starts))), 1):
                progress("Labelling synthetic rows", done / len(starts))
        targets /= targets.sum(dtype=float) / len(numbers)
        targets[targets < 1e-7] = 0
        return Examples(codes, targets)
