"""The bits that a table or an adviser might read next, and what each costs."""

import numpy as np

from qednet.learn.numbers.codes import Codes
from qednet.learn.numbers.examples import Examples
from qednet.learn.numbers.parts import ALWAYS, Bit

_CUT_SHARE = 0.5


class Candidates:
    def __init__(self, codes: Codes, examples: Examples, importances: np.ndarray, lut_inputs: int) -> None:
        """Only fields of some importance are offered."""
        self._codes, self._examples, self._lut_inputs = codes, examples, lut_inputs
        self._chances = np.sqrt(importances) / np.sqrt(importances).sum()

    def price(self, bit: Bit) -> float:
        """In LUTs."""
        if bit == ALWAYS:
            return 0.0
        compared = 1 if bit.level is None else self._codes.fields[bit.field].bits - bit.drop
        return -(-(compared - 1) // (self._lut_inputs - 1)) + self._codes.bit_prices[bit.field]

    def draw(self, count: int, in_use: list[Bit], with_cuts: bool, rng: np.random.Generator) -> list[Bit]:
        """Bits and cuts about as fine as two rows differ, and the neighbours of those in use."""
        fields, codes = rng.choice(len(self._chances), count, p=self._chances), self._examples.codes
        pairs = codes[fields, rng.integers(codes.shape[1], size=(2, count))].T.tolist()
        drawn = [Bit(bit.field, bit.drop - 1) for bit in in_use if bit.drop and rng.random() < 0.5]
        for field, (first, second) in zip(fields.tolist(), pairs, strict=True):
            bits = self._codes.fields[field].bits
            drop = (first ^ second).bit_length() - 1 - int(rng.integers(3))
            if with_cuts and rng.random() < _CUT_SHARE:
                drop = drop - 1 if rng.random() < 0.5 else bits - self._lut_inputs
                drawn.append(self._cut(field, first, max(0, drop)))
            else:
                drawn.append(Bit(field, max(0, drop)))
        for field, drop, level in in_use:
            if level is not None and rng.random() < 0.5:
                finer = max(0, drop - int(rng.integers(3)))
                moved = (level << drop) + (int(rng.choice([-1, 1])) << finer)
                drawn.append(self._cut(field, min(moved, self._codes.fields[field].max_code), finer))
        return drawn

    def _cut(self, field: int, code: int, drop: int) -> Bit:
        """In its shortest form, so that equal bits compare equal."""
        level = max(1, code >> drop)
        zeros = (level & -level).bit_length() - 1
        is_top = drop + zeros == self._codes.fields[field].bits - 1
        return Bit(field, drop + zeros, None if is_top else level >> zeros)
