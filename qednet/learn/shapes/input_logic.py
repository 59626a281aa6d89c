"""How much logic may lie between the port and a Q bit. A net that must be quick gives some of it up."""

from dataclasses import replace
from enum import Enum

import numpy as np

from qednet.learn.kernels.units import FEATURES, MAX_TERMS, SIZE
from qednet.learn.shapes.distillation import DistillationSet


class InputLogic(Enum):
    ANY = "differences and logarithms too"
    WINDOWS = "slices and windows of the samples"
    BARE = "slices alone, and one LUT for a cut"

    def features(self, data: DistillationSet) -> list[int]:
        allowed = np.array([field.is_plain or self is InputLogic.ANY for field in data.encoder.fields], bool)
        if self is InputLogic.BARE:
            allowed &= ~data.encoder.code_luts.any(axis=1)
        return np.flatnonzero(allowed).tolist()

    def cut_price(self, data: DistillationSet) -> int:
        """What any shape may pay for a cut. One LUT is enough only on a code narrowed to what matters."""
        is_narrowed = data.target.expert_inputs > 4 and not data.encoder.types
        return 1 if is_narrowed or self is InputLogic.BARE else -(-6 // (data.target.expert_inputs - 1))

    def applied(self, data: DistillationSet, max_price: int, differences: int | None) -> DistillationSet:
        """The set with these features alone, of differences only the first, and units up to `max_price`."""
        data = replace(data, max_price=max_price, max_cut_price=max(max_price, self.cut_price(data)))
        kept, encoder = self.features(data), data.encoder
        if differences:
            later = [feature for feature in kept if encoder.fields[feature].minus is not None][differences:]
            kept = [feature for feature in kept if feature not in later]
        if len(kept) == len(encoder.fields):
            return data
        encoder = replace(
            encoder,
            fields=tuple(encoder.fields[feature] for feature in kept),
            code_luts=encoder.code_luts[kept],
            cut_luts=encoder.cut_luts[kept],
        )
        return replace(data, encoder=encoder, seeds=_on_features(data.seeds, kept), codes=data.codes[kept])


def distinct_input_logic(data: DistillationSet) -> list[InputLogic]:
    """Those that leave something to read, and differ from the deeper ones."""
    effects = {(tuple(logic.features(data)), logic.cut_price(data)): logic for logic in reversed(InputLogic)}
    return [logic for (features, _), logic in reversed(effects.items()) if features]


def _on_features(units: np.ndarray, kept: list[int]) -> np.ndarray:
    """Those of the units that read no other features, renumbered."""
    terms, is_term = slice(FEATURES, FEATURES + MAX_TERMS), np.arange(MAX_TERMS) < units[:, SIZE, None]
    is_kept = (np.isin(units[:, terms], kept) | ~is_term).all(axis=1)
    units = units[is_kept]
    units[:, terms] = np.searchsorted(kept, units[:, terms]) * is_term[is_kept]
    return units
