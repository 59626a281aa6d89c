"""How much logic may lie between the port and a Q bit. A net that must be quick gives some of it up."""

from dataclasses import replace
from enum import Enum

import numpy as np

from qednet.learn.kernels.units import FEATURES, MAX_TERMS, SIZE
from qednet.learn.shapes.distillation import Examples, Pool


class Front(Enum):
    ANY = "differences and logarithms too"
    WINDOWS = "slices and windows of the samples"
    BARE = "slices alone, and one LUT for a cut"

    def features(self, pool: Pool) -> list[int]:
        is_plain = np.array([field.is_plain for field in pool.encoder.fields], bool)
        allowed = {
            Front.ANY: np.ones_like(is_plain),
            Front.WINDOWS: is_plain,
            Front.BARE: is_plain & ~pool.encoder.code_luts.any(axis=1),
        }
        return np.flatnonzero(allowed[self]).tolist()

    def cut_price(self, pool: Pool) -> int:
        """What any shape may pay for a cut. One LUT is enough only on a code narrowed to what matters."""
        is_narrowed = pool.target.expert_inputs > 4 and not pool.encoder.types
        return 1 if is_narrowed or self is Front.BARE else -(-6 // (pool.target.expert_inputs - 1))

    def applied(self, pool: Pool, max_price: int) -> Pool:
        """The pool with these features alone, and units of at most `max_price` LUTs."""
        rules = pool.rules._replace(max_price=max_price, max_cut_price=max(max_price, self.cut_price(pool)))
        kept = self.features(pool)
        if len(kept) == len(pool.encoder.fields):
            return replace(pool, rules=rules)
        encoder = replace(
            pool.encoder,
            fields=tuple(pool.encoder.fields[feature] for feature in kept),
            code_luts=pool.encoder.code_luts[kept],
            cut_luts=pool.encoder.cut_luts[kept],
        )
        return replace(
            pool,
            encoder=encoder,
            rules=rules._replace(code_bits=rules.code_bits[kept], tolls=rules.tolls[kept]),
            seeds=_on_features(pool.seeds, kept),
            taught=Examples(pool.taught.codes[kept], pool.taught.targets),
            judged=Examples(pool.judged.codes[kept], pool.judged.targets),
        )


def distinct_fronts(pool: Pool) -> list[Front]:
    """Those that leave something to read, and differ from the deeper ones."""
    effects = {(tuple(front.features(pool)), front.cut_price(pool)): front for front in reversed(Front)}
    return [front for (features, _), front in reversed(effects.items()) if features]


def _on_features(units: np.ndarray, kept: list[int]) -> np.ndarray:
    """Those of the units that read no other features, renumbered."""
    terms, is_term = slice(FEATURES, FEATURES + MAX_TERMS), np.arange(MAX_TERMS) < units[:, SIZE, None]
    is_kept = (np.isin(units[:, terms], kept) | ~is_term).all(axis=1)
    units = units[is_kept]
    units[:, terms] = np.searchsorted(kept, units[:, terms]) * is_term[is_kept]
    return units
