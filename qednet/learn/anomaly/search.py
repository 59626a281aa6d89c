"""Distils the distance teacher into a vote, in what the range check leaves of the budget."""

from dataclasses import dataclass, replace

import numpy as np

from qednet._support import limits
from qednet._support.errors import require
from qednet._support.progress import Progress
from qednet._support.wording import arg
from qednet.learn.anomaly.loaded_ranges import LoadedRangeCheck, without_check
from qednet.learn.anomaly.ranges import RangeCheck
from qednet.learn.anomaly.teacher import DistanceTeacher, rows_vary
from qednet.learn.anomaly.threshold import at_threshold
from qednet.learn.chunks import in_chunks
from qednet.learn.encoding.sample_levels import SampleLevels
from qednet.learn.encoding.windows import Levels
from qednet.learn.kernels.units import UNIT_LENGTH
from qednet.learn.losses.base import Examples
from qednet.learn.losses.ranking import RankingLoss
from qednet.learn.refit.drift import after_drift
from qednet.learn.refit.fit import best_refit
from qednet.learn.search.fit import best_net
from qednet.learn.search.trials import Search
from qednet.learn.settings import Settings
from qednet.learn.shapes.budget import Budget
from qednet.learn.shapes.distillation import DistillationSet
from qednet.learn.shapes.encoders import choose_encoder
from qednet.learn.training_set import TrainingSet
from qednet.model import Field, Model, Net, Vote, oracle

DEFAULT_CELLS = 256  # beside the range check
LEAST_CELLS = 8
# Synthetic rows: for each normal row, the most, and those that choose the codes and that compare nets.
COPIES, MOST_ROWS, STUDIED_ROWS, SCORING_ROWS = 200, 120_000, 4_000, 16_000
MOST_VALUES = 24_000_000
PASSES, FULL_ROWS = 0.5, 300  # of the passes of a search for classes; fewer normal rows get fewer
LEAST_RECALL = 0.15
_CHUNK_ROWS = 8_192


@dataclass(frozen=True)
class _BesideCheck(Budget):
    """`luts` is what the learned experts have. They are counted with the range check, less `taken`."""

    check: RangeCheck = RangeCheck((), ())  # noqa: RUF009 (it is frozen)
    taken: int = 0

    def luts_of(self, net: Net) -> int:
        return super().luts_of(self._whole(net)) - self.taken

    def latency_of(self, net: Net) -> float:
        return super().latency_of(self._whole(net))

    def _whole(self, net: Net) -> Net:
        """A vote that its bias decides would count as no logic, though at its threshold it will take some."""
        least, most = net.margin_range
        return self.check.around(net if least <= 0 < most else at_threshold(net, len(net.experts) // 2))


def fit_vote(
    normal: TrainingSet,
    check: RangeCheck,
    rate: float,
    settings: Settings,
    progress: Progress,
    faulty: np.ndarray | None = None,
) -> tuple[Net, Budget]:
    """A net at threshold 0, and the budget that it must keep. `faulty` rows join the synthetic ones."""
    target, rng = settings.chosen(), np.random.default_rng(settings.seed)
    whole = Budget(
        target, 0, bool(normal.types), settings.latency_ns, settings.clock_mhz, settings.pipeline or 0
    )
    if settings.first:
        net = _refit(settings.first, normal, check, settings, rng, progress, faulty)
        return at_threshold(net, 0), replace(whole, luts=whole.luts_of(net), latency_ns=None)
    check = LoadedRangeCheck.wired_for(check, normal.types) if settings.reloadable else check
    net = target.adopt(Net(2, settings.bits, (), (), (), Vote((), (0, 0), (0, 1)), normal.types))
    taken = whole.luts_of(check.around(net))
    luts = settings.budget if isinstance(settings.budget, int) else taken + DEFAULT_CELLS
    require(
        luts >= taken + LEAST_CELLS,
        f"the budget is too small: checking each column's range takes {taken:,} {target.cell_kind}. "
        f"Raise {arg(target.budget_option)} by at least {taken + LEAST_CELLS - luts:,}.",
    )
    if rows_vary(normal.rows):
        taken -= target.fpga.loading.loader if settings.reloadable else 0  # the shapes' prices include it
        # A few cells are left for the threshold, which is not known yet. A count in gates varies more.
        cells = min(luts - taken - 2 - luts // (200 if target.lut_inputs else 12), limits.MAX_SEARCHED_LUTS)
        budget = _BesideCheck(**vars(replace(whole, luts=cells)), check=check, taken=taken)
        effort, found = PASSES * settings.effort * min(1, len(normal.rows) / FULL_ROWS), []
        # A small net may give its top margin to more normal rows than the rate allows, and so flag nothing.
        # It is then taught again, more briefly, to notice only what lies beyond nearly all of them.
        for tail, share in ((None, 1), (rate / 8, 0.5)):
            data = distillation_set(normal, settings, rng, progress, faulty, tail=tail)
            net = best_net(Search(data, data, None, budget, progress, settings.threads), share * effort, rng)
            found.append((_recall(net, normal.rows, rate / 4, data.scoring), net))
            if found[-1][0] >= LEAST_RECALL:
                break
        net = max(found, key=lambda pair: pair[0])[1]
    return at_threshold(check.around(net), 0), replace(whole, luts=luts)


def _refit(
    first: Model,
    normal: TrainingSet,
    check: RangeCheck,
    settings: Settings,
    rng: np.random.Generator,
    progress: Progress,
    faulty: np.ndarray | None,
) -> Net:
    net, slices = without_check(first.net)
    if net.experts and rows_vary(normal.rows):
        moved = after_drift(net, first.evidence.baseline, normal, rng)
        data = distillation_set(normal, settings, rng, progress, faulty, moved.fields)
        net = best_refit(net, moved, data, settings.effort, rng, progress)
    return LoadedRangeCheck.on(slices, check).around(net)


def _recall(net: Net, normal: np.ndarray, rate: float, made_up: Examples) -> float:
    """Of the made-up anomalies, at the threshold that this share of the normal rows pass."""
    usual, margins = (
        in_chunks(oracle.margins, net, oracle.codes_of(net, rows))
        for rows in (normal[:: 1 + len(normal) // MOST_ROWS], made_up.rows)
    )
    flagged = margins > np.quantile(usual, 1 - rate, method="higher")
    return float(made_up.targets[1] @ flagged / (made_up.targets[1].sum() + 1e-9))


def distillation_set(
    normal: TrainingSet,
    settings: Settings,
    rng: np.random.Generator,
    progress: Progress,
    faulty: np.ndarray | None = None,
    fields: tuple[Field, ...] = (),
    tail: float | None = None,
) -> DistillationSet:
    rows, chances = taught_rows(normal, settings.effort, rng, progress, faulty, tail)
    studied, y = rows[:STUDIED_ROWS], (chances[:STUDIED_ROWS] > 0.5).astype(np.int64)
    space = SampleLevels(normal.rows, normal.types) if normal.types else Levels(studied, y)
    target, loss = settings.chosen(), RankingLoss()
    encoder, encode = choose_encoder(
        space, space.of(studied), y, np.ones(len(y)), settings.code_bits, target, rng, fields
    )
    chunks = (rows[start : start + _CHUNK_ROWS] for start in range(0, len(rows), _CHUNK_ROWS))
    codes = np.ascontiguousarray(np.hstack([encode(space.of(chunk)) for chunk in chunks]))
    targets = loss.targets(np.column_stack([1 - chances, chances]), np.ones(len(rows)))
    # The last rows only compare nets.
    cut = len(rows) - min(SCORING_ROWS, len(rows) // 6)
    scoring, seeds = Examples(rows[cut:].copy(), targets[:, cut:]), np.zeros((0, UNIT_LENGTH), np.int32)
    return DistillationSet(
        loss, encoder, target, settings.bits, seeds, codes[:, :cut].copy(), targets[:, :cut].copy(), scoring
    )


def taught_rows(
    normal: TrainingSet,
    effort: float,
    rng: np.random.Generator,
    progress: Progress,
    faulty: np.ndarray | None = None,
    tail: float | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Synthetic rows in the table's units and in random order, and each one's chance of being an anomaly."""
    teacher, (n_rows, width) = DistanceTeacher(normal.rows, normal.sampling, rng, tail), normal.rows.shape
    count = max(1_200, int(min(1, effort) ** 0.5 * min(COPIES * n_rows, MOST_ROWS, MOST_VALUES // width)))
    rows, chances = np.empty((count, width)), np.empty(count)
    for start in range(0, count, _CHUNK_ROWS):
        progress("Labelling synthetic rows", start / count)
        chunk = rows[start : start + _CHUNK_ROWS]
        chunk[:] = teacher.synthetic_rows(len(chunk), rng)
        if faulty is not None:
            chunk[::3] = rng.choice(faulty, len(chunk[::3]))
        chances[start : start + _CHUNK_ROWS] = teacher.chances(chunk)
    return rows, chances
