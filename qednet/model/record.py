"""A whole model: the net, with what ties it to the user's table."""

from math import inf

from msgspec.structs import replace

from qednet._support import limits
from qednet._support.errors import require
from qednet.model.columns import Columns
from qednet.model.evidence import Evidence
from qednet.model.front_end import FrontEnd
from qednet.model.net import BossTable, Direct, Net, Vote
from qednet.model.part import Part
from qednet.model.wiring import wiring_digest

Label = bool | int | float | str


class Anomaly(Part, frozen=True):
    """Marks a detector of anomalies. Its classes are 0 for normal and 1 for an anomaly."""

    background: Label | None = None  # the label of normal rows, if they had one


class Model(Part, frozen=True):
    classes: tuple[Label, ...]  # labels in index order; none if the net gives a number
    columns: Columns
    net: Net
    evidence: Evidence = Evidence()
    # With one, the columns are the channels of a stream, and the net reads the rows that it makes of them.
    front_end: FrontEnd | None = None
    first: "Model | None" = None  # of a retrained model: the one that its design powers up with
    # With a trigger, the label of the samples that mark no event. If it is a class, that one gets no answer.
    background: Label | None = None
    anomaly: Anomaly | None = None

    def __post_init__(self) -> None:
        require(len(self.classes) == self.net.n_classes, "the net needs one label a class")
        require(len(set(self.classes)) == len(self.classes), "two classes have the same label")
        require(len({type(label) for label in self.classes}) <= 1, "the labels are of mixed types")
        require(
            (self.background is None) == (not self.front_end or not self.front_end.trigger),
            "a trigger and a background label go together",
        )
        if self.anomaly:
            is_vote = self.classes == (0, 1) and isinstance(self.net.decision, Vote)
            require(is_vote and not self.finds_events, "a detector of anomalies is a vote between 0 and 1")
        else:
            require(not self.evidence.threshold_rows, "only a detector of anomalies has `threshold_rows`")
            fields = () if self.net.samples else self.net.fields
            require(len({field.column for field in fields}) == len(fields), "a column has two fields")
        types = self.net.samples
        if self.front_end:
            require(types == self.front_end.feature_types, "the net's input types are not the front end's")
            types = self.front_end.channels
        else:
            require(
                all(field.column < len(self.columns.inputs) for field in self.net.fields),
                "a field reads a column that does not exist",
            )
        if types:
            require(len(types) == len(self.columns.inputs), "each column needs one input type")
            require(all(c.category is None for c in self.columns.inputs), "text has no input type")
        self._check_evidence()
        self._check_reloading()

    def _check_reloading(self) -> None:
        is_reloadable = bool(self.net.reloadable)
        require(
            not self.front_end or self.front_end.reloadable == is_reloadable,
            "the front end and the net must both be reloadable, or neither",
        )
        if first := self.first:
            require(is_reloadable and first.net.reloadable, "only a reloadable model has a first one")
            require(not first.first, "the first model has a first one of its own")
            require(
                (first.classes, first.background, first.wiring)
                == (self.classes, self.background, self.wiring),
                "the first model has other classes or other wiring",
            )

    @property
    def wiring(self) -> str:
        """Of a reloadable model, the digest of all that no load can change."""
        return wiring_digest(self.net, self.front_end)

    @property
    def answers_to(self) -> str:
        """What gets one answer."""
        return "event" if self.finds_events else "window" if self.front_end else "row"

    @property
    def finds_events(self) -> bool:
        return self.background is not None

    @property
    def veto(self) -> int | None:
        """The class by which the net says that the trigger was wrong, if it has one."""
        return self.classes.index(self.background) if self.background in self.classes else None

    @property
    def lacks_hashes(self) -> bool:
        """Whether it cannot recognise some of the rows that it has learned from."""
        return self.evidence.fingerprint is None or bool(self.first and self.first.lacks_hashes)

    def without_hashes(self) -> "Model":
        """For others to have: by the hashes, anyone could test whether a row or a group was trained on."""
        model = replace(self, first=self.first.without_hashes()) if self.first else self
        return model.with_evidence(fingerprint=None, coarse_fingerprint=None, group_fingerprint=())

    def with_evidence(self, **changes: object) -> "Model":
        return replace(self, evidence=replace(self.evidence, **changes))

    def _check_evidence(self) -> None:
        evidence, net = self.evidence, self.net
        cells = 0
        if isinstance(net.decision, Direct):
            cells = len(net.experts[0].outputs)
        elif isinstance(net.decision, BossTable):
            cells = len(net.decision.classes)
        width = net.n_classes or 1
        for rows, detail in (
            (evidence.training, evidence.training_detail),
            (evidence.holdout, evidence.holdout_detail),
        ):
            most = detail.residuals.tail[0].rows if detail.residuals else inf
            fits = net.n_classes or rows is None or most <= sum(map(sum, rows))
            require(fits, "the evidence of a number lacks its residuals, or they count too many rows")
        for name, counts, length in (
            ("training", evidence.training, width),
            ("holdout", evidence.holdout, width),
            ("cell_counts", evidence.cell_counts, cells),
        ):
            if counts is not None:
                fits = len(counts) == length and all(len(row) == width for row in counts)
                require(fits, f"the evidence `{name}` does not fit the net")
                require(all(0 <= n < 2**53 for row in counts for n in row), f"`{name}` has a bad count")
        require(evidence.fits(net.n_classes), "the evidence is for another number of classes")
        require(0 <= evidence.holdout_unknown < 2**53, "`holdout_unknown` is a bad count")
        if (weights := evidence.class_weights) is not None:
            require(len(weights) == net.n_classes and min(weights) >= 0, "the class weights do not fit")
            require(max(weights) <= limits.MAX_EVIDENCE_VALUE, "a class weight is too large")
        if (calibration := evidence.calibration) is not None:
            require(len(calibration.offsets) == net.n_classes, "the calibration does not fit")
            largest = max(map(abs, (calibration.scale, *calibration.offsets)))
            require(largest <= limits.MAX_EVIDENCE_VALUE, "the calibration is too large")
