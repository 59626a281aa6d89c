"""Parts the normal rows or samples, which a detector learns from, from the rest, which can only test it."""

from dataclasses import replace

import numpy as np

from qednet._support.errors import QedError, require
from qednet._support.wording import arg
from qednet.data.dataset import Dataset
from qednet.data.recordings import Recordings
from qednet.data.splits import GAP_SHARE, set_aside
from qednet.data.timeline import starts_of


def without_anomalies(dataset: Dataset, is_normal: np.ndarray) -> Dataset:
    """It keeps no trace of them, not even in its fills and categories, and has no test rows."""
    if is_normal.all():
        return dataset
    rest = dataset.divided(is_normal, np.zeros_like(is_normal))
    dropped = {name: values[is_normal] for name, values in dataset.dropped.items()}
    return replace(
        rest, test_rows=None, test_labels=None, test_groups=None, test_weights=None, dropped=dropped
    )


def split_normal(
    data: Recordings,
    is_normal: np.ndarray,
    share: float,
    window: int,
    rng: np.random.Generator,
    ordered: bool,
) -> Recordings:
    """The normal samples but for a share, which become the test recordings with the units that have none.

    Whole units are set aside, or the last part of the only one.
    """
    starts = np.union1d(data.edges[:-1], starts_of(is_normal))
    lasting = starts[is_normal[starts] & (np.diff(starts, append=len(is_normal)) >= window)]
    units = data.units[np.searchsorted(data.edges, lasting, "right") - 1]
    require(len(units), f"the normal samples never last for a window of {window:,}. Shorten {arg('window')}.")
    is_cut, lengths = len(set(units.tolist())) == 1, np.diff(data.edges)
    if is_cut:
        own = np.repeat(data.units == units[0], lengths)
        places = np.flatnonzero(own & is_normal)
        cut, time = places[max(0, len(places) - max(window, round(share * len(places))))], np.arange(len(own))
        kept, held = own & (time < cut - max(window, round(GAP_SHARE * len(places)))), ~own | (time >= cut)
    else:
        kept = np.repeat(
            np.isin(data.units, units[set_aside(len(units), share, rng, units, ordered)[0]]), lengths
        )
        held = ~kept
    parts = [data.take(part) for part in (kept & is_normal, held) if part.any()]
    if len(parts) < 2 or any(np.diff(part.edges).max() < window for part in parts):
        raise QedError(
            f"there are too few normal samples to set aside a window of {window:,} and learn from another. "
            f"Give more, or a shorter {arg('window')}."
        )
    doubt = f"there is only one {'group' if data.grouped else 'recording'}" if is_cut else None
    return replace(parts[0], test=replace(parts[1], test=None, is_cut=is_cut), test_doubt=doubt)
