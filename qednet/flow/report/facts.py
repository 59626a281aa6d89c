"""The facts about a model that the report, `qed inspect` and the build summary share."""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from msgspec import to_builtins

from qednet._support.errors import counted
from qednet._support.figures import figure
from qednet.backends.hdl.core import area_of, with_stages
from qednet.backends.hdl.options import HardwareOptions
from qednet.bounds.certificate import certify
from qednet.bounds.rates import Results
from qednet.bounds.roc import certificate_of
from qednet.flow.report.features import Range, column_name, features_of, ranges_of, readers_of
from qednet.flow.report.measured import Measured
from qednet.flow.report.missed import Missed
from qednet.flow.report.signals import trigger_words
from qednet.learn.input_types import input_type_of
from qednet.model import BossTable, Direct, Label, Model, Net, SampleType, WeightedSum
from qednet.model.flatten import chip_graph
from qednet.model.front_end import signals_read
from qednet.targets import Area, target_of

# The least count of rows in each band of the occupancy table.
_BANDS = {"0": 0, "1": 1, "2-9": 2, "10-99": 10, "100-999": 100, "1,000 or more": 1000}


@dataclass(frozen=True)
class Band:
    rows_a_cell: str
    cells: int
    row_share: float


@dataclass(frozen=True)
class Stream:
    window: int
    hop: int
    channels: int
    period: float | None
    signals: dict[str, int]  # how many the front end has of each kind
    trigger: str | None  # in words. `hop` is then the length of its gate

    @classmethod
    def of(cls, model: Model) -> "Stream":
        front_end = model.front_end
        assert front_end
        kinds = Counter(type(signal).__name__.lower() for signal in front_end.signals)
        timing = front_end.window, front_end.hop, len(front_end.channels), model.columns.period
        return cls(*timing, dict(kinds), trigger_words(model))

    def lines(self) -> list[tuple[str, str]]:
        timing = f"{counted(self.window, 'sample')} of {counted(self.channels, 'channel')}"
        timing += f", {self.period:.4g} apart in time" if self.period else ""
        kinds = (
            counted(count, kind.replace("leak", "leaky integrator"), "es" if kind == "latch" else "s")
            for kind, count in self.signals.items()
        )
        answers = f"{self.hop:,} after each firing" if self.trigger else f"after every {self.hop:,}"
        return [
            ("Window", f"{timing}; an answer {answers}"),
            *[("Trigger", self.trigger or "")] * bool(self.trigger),
            ("Input", f"a front end of {', '.join(kinds)}"),
        ]


@dataclass(frozen=True)
class Normal:
    """What a detector of anomalies takes as normal."""

    background: Label | None
    ranges: list[Range]


class Facts:
    """Its attributes are the keys of the JSON. `area` is that of a design, in place of the bare core's."""

    def __init__(self, model: Model, area: Area | None = None) -> None:
        net, evidence, target = model.net, model.evidence, target_of(model.net)
        self.shape, self.classes = describe_shape(net), model.classes
        self.q_nodes, self.experts = len(net.q_layer), len(net.experts)
        self.cells = sum(len(expert.outputs) for expert in net.tables)
        self.input_width, self.output_width = net.input_width, net.output_width

        trained, held = Results.of_training(evidence), Results.of_holdout(evidence)
        certificate = certify(model) if trained or held else None
        theirs = certificate_of(model, best) if (best := held or trained) and model.anomaly else certificate
        self.training = Measured("training", model, trained, None if held else theirs) if trained else None
        self.holdout = Measured("held-out", model, held, theirs) if held else None
        self.certificate, self.cross_validation = certificate, evidence.cross_validation

        self.missed = Missed.of(model)

        graph = chip_graph(net)
        area = area or (stream_area(model) if model.front_end else None)
        self.area, self.target, self.device = area or target.area(target.lower(graph)), net.target, net.device
        self.cell_kind, self.lut_inputs = target.cell_kind, target.lut_inputs
        self.gates = target.figures(graph)  # in place of LUTs
        self.input_port = net.port  # where the area is counted from
        self.input_type = input_type_of(model)
        self.output_type = str(net.output_type) if net.output_type else None

        read = {column for field in readers_of(net) for column in net.fields[field].columns}
        self.stream = None
        if front_end := model.front_end:
            self.stream, read = Stream.of(model), signals_read(front_end)
            self.input_width = sum(channel.width for channel in front_end.channels)
        counts, clusters = evidence.cell_counts, evidence.clusters
        self.features = features_of(model)
        self.anomaly = Normal(model.anomaly.background, ranges_of(model)) if model.anomaly else None
        self.unused_columns = [column_name(c) for i, c in enumerate(model.columns.inputs) if i not in read]
        self.occupancy = occupancy_bands(np.sum(counts, axis=1)) if counts else None
        self.clusters = f"{clusters.split:,} of {clusters.total:,} clusters split" if clusters else None
        self.teacher_agreement, self.teacher_accuracy = evidence.teacher_agreement, evidence.teacher_accuracy
        self.curve = [
            {"area": area} | ({"relative_rmse": 1 - merit} if net.output_type else {"accuracy": merit})
            for area, merit in evidence.curve
        ]

    @property
    def measured(self) -> Measured | None:
        """The most telling results that there are."""
        return self.holdout or self.training

    @property
    def noun(self) -> str:
        """What gets one answer."""
        return "row" if not self.stream else "event" if self.stream.trigger else "window"

    @property
    def output(self) -> str:
        """What y is."""
        if self.anomaly:
            return "1 for an anomaly, and 0 for a normal " + self.noun
        if self.output_type is None:
            return "the index of the class"
        kind = SampleType.named(self.output_type)
        low, high, step = (figure(value * 2.0**-kind.point, 10) for value in (kind.lowest, kind.highest, 1))
        return f"a number of type {kind}, from {low} to {high} in steps of {step}"

    @property
    def from_pins(self) -> bool:
        return self.input_port == "samples"

    @property
    def size(self) -> str:
        size = f"{self.area.total:,} {self.cell_kind}" + " from the pins" * self.from_pins
        return f"{size}, {self.gates.details()}" if self.gates else size

    def as_dict(self) -> dict[str, Any]:
        parts = {name: getattr(self, name) for name in ("training", "holdout", "certificate")}
        own = to_builtins({name: value for name, value in vars(self).items() if name not in parts})
        own |= {"luts": None, **asdict(self.gates)} if self.gates else {"luts": self.area.total}
        further = self.measured.further_figures() if self.measured else {}
        return own | {name: part and part.as_dict() for name, part in parts.items()} | further


def stream_area(model: Model) -> Area:
    """From the pins, with the pipeline that a stream gets by default."""
    return area_of(model, with_stages(model, HardwareOptions()))


def describe_shape(net: Net) -> str:
    units = counted(len(net.q_layer), "Q node")
    if isinstance(net.decision, WeightedSum):
        tables = f"{counted(len(net.experts), 'table')} over {units}"
        return f"sum of {tables}, and {counted(len(net.decision.terms), 'linear term')}"
    if isinstance(net.decision, Direct):
        expert = net.experts[0]
        if expert.nodes is None:
            return f"QED net of {units} and {counted(len(expert.outputs), 'cell')}"
        return f"QED net of {units} and {counted(len(expert.nodes), 'sparse E node')}"
    rule = "a boss table" if isinstance(net.decision, BossTable) else "summed votes"
    advisers = f" and {counted(len(net.advisers), 'adviser')}" if net.advisers else ""
    return f"committee of {counted(len(net.experts), 'expert')}{advisers} over {units}, joined by {rule}"


def occupancy_bands(rows_by_cell: np.ndarray) -> list[Band]:
    bands = np.searchsorted(list(_BANDS.values()), rows_by_cell, side="right") - 1
    cells, rows = np.bincount(bands), np.bincount(bands, rows_by_cell)
    shares = rows / max(1, rows.sum())
    return [Band(*band) for band in zip(_BANDS, cells.tolist(), shares.tolist(), strict=False)]
