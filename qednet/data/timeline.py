"""How rows that are samples lie in time."""

from dataclasses import dataclass

import numpy as np

from qednet.data.splits import part_of


@dataclass(frozen=True)
class Timeline:
    recordings: np.ndarray  # a number for each sample. Where it changes, a recording starts
    labelled: np.ndarray | None = None  # which samples have a label, unless all do

    @property
    def edges(self) -> np.ndarray:
        """Where each recording starts, and where the last ends."""
        changes = np.flatnonzero(self.recordings[1:] != self.recordings[:-1]) + 1
        return np.r_[0, changes, len(self.recordings)]

    def take(self, chosen: np.ndarray) -> "Timeline":
        """With the samples of this mask. A recording starts anew after any that are left out."""
        starts = np.r_[True, (self.recordings[1:] != self.recordings[:-1]) | ~chosen[:-1]]
        return Timeline(starts[chosen].cumsum(dtype=np.int32) - 1, part_of(self.labelled, chosen))
