"""Shares out the cost of the encoder among the units that read it."""

import numpy as np

from qednet.learn.kernels.units import DROPS, FEATURES, MAX_TERMS, SIZE, THRESHOLD, WEIGHTS
from qednet.learn.shapes.encoders import MAX_CODE_BITS, Encoder

_KEPT = np.arange(MAX_CODE_BITS + 1)


class EncoderCost:
    """What these units read of each code: sums read some top bits, and cuts may go round the code."""

    def __init__(self, encoder: Encoder, units: np.ndarray) -> None:
        self._encoder = encoder
        features, kept, is_cut = _reads_of(units, np.array([field.bits for field in encoder.fields]))
        # Readers of each code that keep at least so many bits.
        self._sums, self._cuts = np.zeros((2, len(encoder.fields), len(_KEPT)))
        np.add.at(self._sums, features[~is_cut], (kept[~is_cut, None] >= _KEPT) & (kept[~is_cut, None] > 0))
        np.add.at(self._cuts, features[is_cut], (kept[is_cut, None] >= _KEPT) & (kept[is_cut, None] > 0))

    @property
    def is_read(self) -> np.ndarray:
        return (self._sums + self._cuts).sum(axis=1) > 0

    def total(self) -> int:
        """About the LUTs that the encoder adds to the units' own prices."""
        steps = np.diff(self._encoder.code_luts, prepend=0)
        through = (steps * (self._sums + self._cuts > 0)).sum(axis=1)
        is_needed = (self._sums > 0) | ((self._cuts > 0) & (_KEPT <= 1))
        around = (steps * is_needed).sum(axis=1) + self._cuts[:, 2] * self._encoder.cut_luts
        return int(np.ceil(np.minimum(through, around).sum()))

    def shares(self) -> np.ndarray:
        """(features, MAX_CODE_BITS + 1): what a term that keeps so many bits pays, and at 0, a cut.

        Each bit's cost is split evenly among its readers. Were only its first reader to pay, no bit would be
        bought that is worth having only for many, and none with two readers would ever be given up.
        """
        steps = np.diff(self._encoder.code_luts, prepend=0)
        shares = (steps / (self._sums + self._cuts * (_KEPT <= 1)).clip(1)).cumsum(axis=1)
        through = (steps / (self._sums + self._cuts).clip(1)).cumsum(axis=1)
        shares[:, 0] = np.minimum(through[:, -1], shares[:, 1] + self._encoder.cut_luts)
        return shares


def _reads_of(units: np.ndarray, code_bits: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Arrays (units, MAX_TERMS): each term's feature, the top bits that it needs, and whether it is a cut."""
    features = units[:, FEATURES : FEATURES + MAX_TERMS]
    is_term = np.arange(MAX_TERMS) < units[:, SIZE, None]
    kept = (code_bits[features] - units[:, DROPS : DROPS + MAX_TERMS]) * is_term
    is_cut = is_term & (units[:, SIZE, None] == 1)
    level = np.where(units[:, WEIGHTS] > 0, units[:, THRESHOLD], 1 - units[:, THRESHOLD]).clip(1)
    kept -= is_cut * np.log2(level & -level).astype(int)[:, None]
    return features, kept, is_cut
