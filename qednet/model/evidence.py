"""What a model knows of its own quality. None of it takes part in a decision."""

from itertools import pairwise

from qednet._support.errors import require
from qednet.model.part import Part

# Row counts, indexed by true class and then by predicted class.
Confusion = tuple[tuple[int, ...], ...]
# A group's rate is rounded up to a whole number of these steps.
RATE_STEPS = 10_000
# Pairs of a rate, in steps, and the number of groups that had it.
RateCounts = tuple[tuple[int, int], ...]
_MAX_SUM = 1e250


class Calibration(Part, frozen=True):
    """Turns a committee's scores into probabilities: softmax(scale * score + offsets)."""

    scale: float
    offsets: tuple[float, ...]


class ClusterCount(Part, frozen=True):
    """The outcome of cluster-respecting training."""

    per_class: int
    total: int
    split: int


class WeightSums(Part, frozen=True, array_like=True):
    """The sample weights of one class's rows: the largest, then the sums of weights and of their squares."""

    heaviest: float
    right: tuple[float, float]
    wrong: tuple[float, float]

    def __post_init__(self) -> None:
        values = (self.heaviest, *self.right, *self.wrong)
        require(all(0 <= value < _MAX_SUM for value in values), "a sum of weights is out of range")
        require(self.heaviest or not any(values), "rows have weight, but none of them is the heaviest")


class GroupRates(Part, frozen=True):
    errors: RateCounts
    misses: tuple[RateCounts, ...]  # for each class, among the groups that hold it
    of_recordings: bool = False  # whether a stream had no groups, so that each recording is one

    def __post_init__(self) -> None:
        pairs = [pair for counts in (self.errors, *self.misses) for pair in counts]
        fit = all(0 <= rate <= RATE_STEPS and 0 < groups < 2**53 for rate, groups in pairs)
        require(self.errors and fit, "the rates of the groups are out of range")


class Excess(Part, frozen=True, array_like=True):
    """The rows whose error is beyond a level."""

    level: float
    rows: int
    weight: tuple[float, float]  # with sample weights, their sum and that of their squares
    groups: RateCounts  # with groups, the share of each that these rows are

    def __post_init__(self) -> None:
        values = (self.level, self.rows, *self.weight)
        require(all(0 <= value < _MAX_SUM for value in values), "a level or its rows are out of range")


class Residuals(Part, frozen=True):
    """Of answers less labels, for a model that gives a number. The figures are weighted if the rows are."""

    rmse: float
    mae: float
    bias: float
    resolution: float  # half the width of the central 68.3%
    deviation: float  # the labels' own, which is the RMSE of their mean
    span: float  # from the least label to the greatest
    tail: tuple[Excess, ...]  # by rising level, up to one that no row is beyond
    group_rmse: float | None = None  # the root of the mean over the groups, which count alike
    worst_rmse: float | None = None  # of one group

    def __post_init__(self) -> None:
        sizes = (self.rmse, self.mae, abs(self.bias), self.resolution, self.deviation, self.span)
        fit = all(0 <= (size or 0) < _MAX_SUM for size in (*sizes, self.group_rmse, self.worst_rmse))
        require(fit, "a figure of the residuals is out of range")
        in_order = all(low.level < high.level and low.rows >= high.rows for low, high in pairwise(self.tail))
        require(self.tail and in_order and not self.tail[-1].rows, "the residuals' levels are out of order")


class EventCounts(Part, frozen=True):
    """The confusion matrix has the events that were answered. These are the rest."""

    samples: int
    missed: tuple[int, ...]  # by class, and last for classes that the model does not know
    false: tuple[int, ...]  # the answers that have no mark, by their class
    delays: tuple[tuple[int, int], ...]  # rising numbers of samples from mark to answer, each with its count

    def __post_init__(self) -> None:
        counts = (*self.missed, *self.false, *(number for pair in self.delays for number in pair))
        fit = 0 < self.samples < 2**53 and all(0 <= count < 2**53 for count in counts)
        require(fit and len(self.missed) == len(self.false) + 1, "the counts of events are out of range")


class Detail(Part, frozen=True):
    """What a set of rows shows besides its confusion matrix.

    If the label is a number, the rows count as one class with no errors, and `residuals` has the errors.
    """

    # For two classes: each margin that occurs, in rising order, and the rows or weight of each class at it.
    margins: tuple[tuple[int, int | float, int | float], ...] | None = None
    weights: tuple[WeightSums, ...] | None = None  # by class, and last for classes that training never saw
    groups: GroupRates | None = None
    doubt: str | None = None  # why no guarantee can rest on these rows
    residuals: Residuals | None = None
    events: EventCounts | None = None

    def __post_init__(self) -> None:
        margins = [margin for margin, _, _ in self.margins or ()]
        require(margins == sorted(set(margins)), "the margins are out of order")
        require(
            all(abs(m) < 2**62 and 0 <= min(n) <= max(n) < _MAX_SUM for m, *n in self.margins or ()),
            "a margin or its count is out of range",
        )

    @property
    def heaviest_weight(self) -> float:
        return max((sums.heaviest for sums in self.weights or ()), default=0.0)

    def fits(self, n_classes: int) -> bool:
        if self.residuals and (
            n_classes or any(bool(e.groups) != bool(self.groups) for e in self.residuals.tail)
        ):
            return False
        n_classes = n_classes or 1
        return (
            (self.margins is None or n_classes == 2)
            and (self.events is None or len(self.events.false) == n_classes)
            and (self.weights is None or len(self.weights) == n_classes + 1)
            and (self.groups is None or len(self.groups.misses) == n_classes)
        )


class CrossValidation(Part, frozen=True):
    """The errors of models that were trained alike, each on the groups that it never saw.

    For a number there are no recalls, and the errors are RMSEs, whose mean is taken of their squares.
    """

    folds: int
    groups: int
    error: float  # the mean over the groups
    worst: float
    recalls: tuple[float | None, ...]  # by class, the mean over the groups that hold it

    def __post_init__(self) -> None:
        rates = (self.error, self.worst, *self.recalls)
        most = 1 if self.recalls else _MAX_SUM
        require(all(0 <= (rate or 0) <= most for rate in rates), "a cross-validated rate is out of range")


class Baseline(Part, frozen=True):
    """What a reloadable model keeps of its training, for a retraining to start from."""

    effort: float
    # Of each value on the net's port that is read, with every class weighing the same.
    quantiles: tuple[tuple[float, ...], ...]
    is_balanced: bool = False  # whether the class weights were asked to even out the classes
    firing_rates: tuple[float, ...] = ()  # of a front end's comparators, likewise

    def __post_init__(self) -> None:
        values = [self.effort, *(value for own in self.quantiles for value in own)]
        require(self.effort > 0 and max(map(abs, values)) < 2**40, "the baseline is out of range")
        require(all(0 <= rate <= 1 for rate in self.firing_rates), "a firing rate is out of range")


class ThresholdRows(Part, frozen=True):
    """The normal rows that were kept from training to set a detector's threshold, and so certify its rate."""

    rows: int
    alarms: int
    unit: str  # what the certificate counts
    groups: int | None = None
    doubt: str | None = None  # why no guarantee can rest on them

    def __post_init__(self) -> None:
        counts_fit = 0 <= self.alarms <= self.rows < 2**53 and 0 < (self.groups or 1) <= self.rows
        require(counts_fit, "`threshold_rows` has a bad count")
        require(self.unit in ("row", "window", "group", "recording"), "`threshold_rows` has an unknown unit")


class Evidence(Part, frozen=True):
    training: Confusion | None = None
    holdout: Confusion | None = None  # rows that played no part in any choice
    holdout_unknown: int = 0  # further held-out rows, of classes that training never saw; each is an error
    holdout_on_trust: bool = False  # whether a retraining could not check them against its first rows
    # Training rows, or their weight, by deciding cell and then by class.
    cell_counts: tuple[tuple[int | float, ...], ...] | None = None
    class_weights: tuple[float, ...] | None = None
    calibration: Calibration | None = None
    clusters: ClusterCount | None = None
    fingerprint: str | None = None  # of the training rows, or of excerpts from a stream's samples
    coarse_fingerprint: str | None = None  # of the training rows too, but it outlasts rounding
    group_fingerprint: tuple[int, ...] = ()  # of the training groups' names
    grouped_by_file: bool = False  # whether each training group was a file, and not such as a patient
    training_detail: Detail = Detail()
    holdout_detail: Detail = Detail()
    cross_validation: CrossValidation | None = None
    ordered: bool = False  # whether the rows were in time order
    max_fpr: float | None = None  # that training was asked to keep
    threshold_rows: ThresholdRows | None = None  # of a detector of anomalies
    # With the user's teacher, the share of the held-out rows, or else of all, on which the net says the same.
    teacher_agreement: float | None = None
    teacher_accuracy: float | None = None  # the share of those rows on which the teacher gives the label
    curve: tuple[tuple[int, float], ...] = ()  # under an automatic budget: each area tried, and its accuracy
    baseline: Baseline | None = None

    def __post_init__(self) -> None:
        require(self.max_fpr is None or 0 < self.max_fpr < 1, "`max_fpr` is no rate")
        require(self.max_fpr or not self.threshold_rows, "`threshold_rows` needs `max_fpr`")
        shares = (
            self.teacher_agreement or 0,
            self.teacher_accuracy or 0,
            *(share for _, share in self.curve),
        )
        require(all(0 <= share <= 1 for share in shares), "an agreement or an accuracy is out of range")

    @property
    def heaviest_weight(self) -> float:
        """Of all the rows that the build saw; 0 if they had no weights."""
        return max(self.training_detail.heaviest_weight, self.holdout_detail.heaviest_weight)

    def fits(self, n_classes: int) -> bool:
        """Whether its details and settings are those of a model with this many classes."""
        return (
            self.training_detail.fits(n_classes)
            and self.holdout_detail.fits(n_classes)
            and (self.cross_validation is None or len(self.cross_validation.recalls) == n_classes)
            and (self.max_fpr is None or n_classes == 2)
        )
