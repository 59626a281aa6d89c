"""How rows that are samples lie in time."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Piece(NamedTuple):
    """Samples that follow one another in a recording."""

    samples: np.ndarray  # (time, channels), with NaN where a fill belongs
    recording: str
    start: int  # samples of the recording before these
    classes: np.ndarray
    y: np.ndarray | None  # each sample's index in `classes`, or -1 if it has no label
    origin: str  # the recording's name, which it shares with what lies across a gap in time
    group: str | None
    weights: np.ndarray | None

    @property
    def unit(self) -> str:
        """What a certificate counts."""
        return self.origin if self.group is None else self.group


def starts_of(*arrays: np.ndarray) -> np.ndarray:
    """0, and each place where any of them differs from the entry before."""
    return np.r_[0, np.flatnonzero(np.any([values[1:] != values[:-1] for values in arrays], axis=0)) + 1]


@dataclass(frozen=True)
class Timeline:
    recordings: np.ndarray  # a number for each sample. Where it changes, a recording starts
    labelled: np.ndarray | None = None  # which samples have a label, unless all do

    @property
    def edges(self) -> np.ndarray:
        """Where each recording starts, and where the last ends."""
        return np.r_[starts_of(self.recordings), len(self.recordings)]
