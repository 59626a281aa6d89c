"""The integer model that every trainer ends in and every output starts from."""

from qednet.model.columns import Column, Columns
from qednet.model.evidence import Calibration, ClusterCount, Confusion, Evidence
from qednet.model.fields import Field
from qednet.model.gate_limits import GateLimits
from qednet.model.net import (
    Ballot,
    BossTable,
    Direct,
    ENode,
    Expert,
    Net,
    Room,
    Term,
    Unit,
    Vote,
    WeightedSum,
)
from qednet.model.record import Anomaly, Label, Model
from qednet.model.samples import SampleType

__all__ = [
    "Anomaly",
    "Ballot",
    "BossTable",
    "Calibration",
    "ClusterCount",
    "Column",
    "Columns",
    "Confusion",
    "Direct",
    "ENode",
    "Evidence",
    "Expert",
    "Field",
    "GateLimits",
    "Label",
    "Model",
    "Net",
    "Room",
    "SampleType",
    "Term",
    "Unit",
    "Vote",
    "WeightedSum",
]
