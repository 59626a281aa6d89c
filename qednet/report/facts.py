"""The facts about a model that the report, `qed inspect` and the build summary share."""

from dataclasses import asdict, dataclass, replace
from math import ceil, log10
from typing import Any

import numpy as np
from msgspec import to_builtins

from qednet.bounds.certificate import Certificate, certify
from qednet.bounds.rates import Results
from qednet.circuit.gates.figures import Figures
from qednet.model import BossTable, Direct, Label, Model, Net
from qednet.model.evidence import CrossValidation
from qednet.model.flatten import chip_graph
from qednet.report.features import Feature, column_name, features_of
from qednet.report.measured import Measured
from qednet.targets import Area, target_of

# The least count of rows in each band of the occupancy table.
_BANDS = {"0": 0, "1": 1, "2-9": 2, "10-99": 10, "100-999": 100, "1,000 or more": 1000}


@dataclass(frozen=True)
class Band:
    rows_a_cell: str
    cells: int
    row_share: float


@dataclass(frozen=True)
class Facts:
    shape: str
    classes: tuple[Label, ...]
    q_nodes: int
    experts: int
    cells: int
    input_width: int
    output_width: int
    training: Measured | None
    holdout: Measured | None
    certificate: Certificate | None
    cross_validation: CrossValidation | None
    area: Area
    target: str
    device: str | None
    cell_kind: str
    lut_inputs: int | None
    gates: Figures | None  # in place of LUTs
    input_port: str  # where the area is counted from
    features: list[Feature]
    unused_columns: list[str]
    occupancy: list[Band] | None
    clusters: str | None
    teacher_agreement: float | None
    teacher_accuracy: float | None
    curve: list[dict[str, float]]  # of an automatic budget

    @property
    def measured(self) -> Measured | None:
        """The most telling results that there are."""
        return self.holdout or self.training

    @property
    def from_pins(self) -> bool:
        return self.input_port == "samples"

    @property
    def size(self) -> str:
        size = f"{self.area.total:,} {self.cell_kind}" + " from the pins" * self.from_pins
        return f"{size}, {self.gates.details()}" if self.gates else size

    def as_dict(self) -> dict[str, Any]:
        parts = {name: getattr(self, name) for name in ("training", "holdout", "certificate")}
        return (
            asdict(replace(self, training=None, holdout=None, certificate=None))
            | {name: part and part.as_dict() for name, part in parts.items()}
            | {"cross_validation": to_builtins(self.cross_validation), "luts": self.area.total}
            | ({"luts": None, **asdict(self.gates)} if self.gates else {})
            | (self.measured.further_figures() if self.measured else {})
        )


def facts_of(model: Model) -> Facts:
    net, evidence = model.net, model.evidence
    trained, held = Results.of_training(evidence), Results.of_holdout(evidence)
    certificate = certify(model) if trained or held else None
    training = Measured("training", model, trained, None if held else certificate) if trained else None
    holdout = Measured("held-out", model, held, certificate) if held else None
    read = {c for unit in net.q_layer for term in unit.terms for c in net.fields[term.field].columns}
    clusters, target = evidence.clusters, target_of(net)
    return Facts(
        shape=describe_shape(net),
        classes=model.classes,
        q_nodes=len(net.q_layer),
        experts=len(net.experts),
        cells=sum(len(expert.outputs) for expert in net.tables),
        input_width=net.input_width,
        output_width=net.output_width,
        training=training,
        holdout=holdout,
        certificate=certificate,
        cross_validation=evidence.cross_validation,
        area=target.area(target.lower(chip_graph(net))),
        target=net.target,
        device=net.device,
        cell_kind=target.cell_kind,
        lut_inputs=target.lut_inputs,
        gates=target.figures(chip_graph(net)),
        input_port=net.port,
        features=features_of(model),
        unused_columns=[column_name(c) for i, c in enumerate(model.columns.inputs) if i not in read],
        occupancy=occupancy_bands(np.sum(evidence.cell_counts, axis=1)) if evidence.cell_counts else None,
        clusters=None if clusters is None else f"{clusters.split:,} of {clusters.total:,} clusters split",
        teacher_agreement=evidence.teacher_agreement,
        teacher_accuracy=evidence.teacher_accuracy,
        curve=[{"area": area, "accuracy": accuracy} for area, accuracy in evidence.curve],
    )


def describe_shape(net: Net) -> str:
    units = counted(len(net.q_layer), "Q node")
    if isinstance(net.decision, Direct):
        expert = net.experts[0]
        if expert.nodes is None:
            return f"QED net of {units} and {counted(len(expert.outputs), 'cell')}"
        return f"QED net of {units} and {counted(len(expert.nodes), 'sparse E node')}"
    rule = "a boss table" if isinstance(net.decision, BossTable) else "summed votes"
    advisers = f" and {counted(len(net.advisers), 'adviser')}" if net.advisers else ""
    return f"committee of {counted(len(net.experts), 'expert')}{advisers} over {units}, joined by {rule}"


def counted(count: int, noun: str, plural: str = "s") -> str:
    return f"{count:,} {noun}{plural * (count != 1)}"


def percent(rate: float | None) -> str:
    """Small rates get more digits, so that a few errors never read as none."""
    if rate is None:
        return "-"
    nearest = min(rate, 1 - rate)  # to none or to all
    decimals = 1 if not 0 < nearest < 0.01 else max(2, ceil(-log10(nearest)) - 1)
    return f"{rate:.{decimals}%}"


def occupancy_bands(rows_by_cell: np.ndarray) -> list[Band]:
    bands = np.searchsorted(list(_BANDS.values()), rows_by_cell, side="right") - 1
    cells, rows = np.bincount(bands), np.bincount(bands, rows_by_cell)
    shares = rows / max(1, rows.sum())
    return [Band(*band) for band in zip(_BANDS, cells.tolist(), shares.tolist(), strict=False)]
