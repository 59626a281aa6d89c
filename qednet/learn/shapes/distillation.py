"""What the search learns from: the real rows and many jittered copies, all labelled by a teacher.

A budget of 1,000 LUTs holds some 30,000 bits of tables, more than most data sets can pin down. The copies
(Raudys 4.6.4.3 and 4.7.2) fill the cells that real rows leave empty.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qednet.learn.kernels.units import UnitRules
from qednet.learn.losses.base import Examples, Loss
from qednet.learn.shapes.dense import DensePlanes
from qednet.learn.shapes.encoders import Encoder
from qednet.model import Net, Unit
from qednet.model.net import max_weight
from qednet.targets import Target

MAX_WEIGHT = 7
MAX_PRICE = 16
# A net over many features has so many ways to fit its rows by chance that it needs more, and more varied.
NARROW_FEATURES, WIDE_FEATURES = 64, 512
# A small net has too few bits for that, and the stronger noise only misleads it.
SMALL_BUDGET, LARGE_BUDGET = 128, 512
WIDE_ROWS = 3


def wideness(n_features: int, budget: int) -> float:
    """1 for a large net over a wide table, 0 for a small net or a narrow table, by logarithms in between."""
    by_features = np.interp(np.log(n_features), np.log([NARROW_FEATURES, WIDE_FEATURES]), [0, 1])
    by_budget = np.interp(np.log(budget), np.log([SMALL_BUDGET, LARGE_BUDGET]), [0, 1])
    return float(by_features * by_budget)


@dataclass(frozen=True)
class DistillationSet:
    loss: Loss
    encoder: Encoder
    target: Target
    weight_bits: int
    seeds: np.ndarray  # first guesses at units
    codes: np.ndarray  # (features, rows), uint8, with the rows in random order
    targets: np.ndarray  # (outputs, rows)
    scoring: Examples  # other copies, on which nets are compared
    dense: DensePlanes | None = None  # if they may be tried
    groups_differ: bool = False  # so that training rows say little of how a net does on new groups
    planes: tuple[Unit, ...] = ()  # fixed units, whose bits follow the fields' codes
    max_price: int = MAX_PRICE
    max_cut_price: int = MAX_PRICE

    @property
    def n_classes(self) -> int:
        return len(self.targets)

    @property
    def n_columns(self) -> int:
        return len({field.column for field in self.encoder.fields})

    @property
    def needs_vote(self) -> bool:
        return self.loss.needs_vote or self.target.is_reloadable

    @cached_property
    def rules(self) -> UnitRules:
        rules = unit_rules(self.encoder, self.target, self.weight_bits)
        return rules._replace(max_price=self.max_price, max_cut_price=self.max_cut_price)

    def score(self, net: Net) -> float:
        """What the teacher expects of the net."""
        return self.loss.score_of(net, self.scoring)

    @property
    def ceiling(self) -> float:
        """The score of the teacher's own choices."""
        return self.loss.score(self.scoring.targets, self.scoring.targets.argmax(axis=0))

    def codes_for(self, net: Net, rows: slice = slice(None)) -> np.ndarray:
        """Codes (rows, fields) of a net from this set. Without types, its fields are moved and narrowed."""
        fields, chosen = self.encoder.fields, self.codes[:, rows]
        feature = {field if net.samples else field.column: i for i, field in enumerate(fields)}
        codes = np.empty((chosen.shape[1], len(net.fields)), np.int16, order="F")
        for i, field in enumerate(net.fields):
            wide = feature[field if net.samples else field.column]
            moved = chosen[wide].astype(np.int16) + (fields[wide].offset - field.offset)
            codes[:, i] = moved.clip(0, field.max_code)
        return codes


def unit_rules(encoder: Encoder, target: Target, weight_bits: int) -> UnitRules:
    code_bits, free = np.array([field.bits for field in encoder.fields]), np.zeros_like(encoder.code_luts)
    weight = min(MAX_WEIGHT, max_weight(weight_bits))
    return UnitRules(code_bits, weight, MAX_PRICE, MAX_PRICE, target.cell, free)
