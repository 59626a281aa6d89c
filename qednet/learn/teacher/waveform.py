"""Many columns that share each group's offset are samples of one waveform, which copies vary as a whole."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components

from qednet.learn.teacher.group_shifts import GroupShifts, moving_together

FEWEST_COLUMNS = 8  # whose spread within a row shows its gain
SPLICED_SHARE, PIECE_LENGTH = 0.7, 0.5  # of the copies, and of the waveform


@dataclass(frozen=True)
class Waveform:
    columns: np.ndarray
    gain_spread: float  # of its logarithm, among groups

    @classmethod
    def of(
        cls, rows: np.ndarray, y: np.ndarray, groups: np.ndarray, offsets: np.ndarray
    ) -> "Waveform | None":
        parts = connected_components(moving_together(offsets))[1]
        columns = np.flatnonzero(parts == np.bincount(parts).argmax())
        if len(columns) < FEWEST_COLUMNS:
            return None
        sizes = rows[:, columns].std(axis=1, keepdims=True)
        log_sizes = np.log(sizes + 1e-3 * sizes.mean() + 1e-300)
        return cls(columns, float(GroupShifts.of(log_sizes, y, groups).offsets.std()))

    def varied(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Scales each row's waveform about its baseline, and splices in a piece of another's, in place.

        The piece is of any class. New groups are odd in places, so no one place may decide.
        """
        baselines = np.median(rows[:, self.columns], axis=1, keepdims=True)
        waves = rng.lognormal(0, self.gain_spread, baselines.shape) * (rows[:, self.columns] - baselines)
        # A piece may hang over an end, and it fades in and out, so that it leaves no step.
        centres = rng.uniform(-PIECE_LENGTH / 3, 1 + PIECE_LENGTH / 3, baselines.shape)
        distances = np.abs(np.linspace(0, 1, len(self.columns)) - centres)
        shares = (1.5 - 2 * distances / PIECE_LENGTH).clip(0, 1) * (rng.random(centres.shape) < SPLICED_SHARE)
        rows[:, self.columns] = baselines + waves + shares * (rng.permutation(waves) - waves)
        return rows
