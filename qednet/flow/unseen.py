"""Keeps the rows that a design's earlier models learned from out of the test of one that builds on them."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from msgspec import structs

from qednet._support.errors import counted
from qednet.bounds.fingerprint import STORED_GROUPS, name_hashes
from qednet.bounds.overlap import surely_new
from qednet.data import Dataset
from qednet.data.labels import y_for
from qednet.data.splits import part_of
from qednet.learn.settings import Settings
from qednet.model import Model

_MOST_HELD = 0.5  # of the rows that are surely new, since the net must learn from those too


def split_unseen(data: Dataset, share: float, settings: Settings) -> Dataset:
    """As `Dataset.split`. If no row is surely new, the usual split is left to the checks of a test."""
    if data.test_rows is not None:
        new = _are_new(data, data.test_rows, np.asarray(data.test_labels), data.test_groups, settings)
        if new.all() or not new.any():
            return data
        names = ("test_rows", "test_labels", "test_groups", "test_weights")
        parts: dict = {name: part_of(getattr(data, name), new) for name in names}
        note = f"{counted(int((~new).sum()), 'test row')} left out, as an earlier model may know them"
        return replace(data, notes=(*data.notes, note), **parts)
    new = _are_new(data, data.rows, data.labels, data.groups, settings)
    units = np.flatnonzero(new) if data.groups is None else np.unique(data.groups[new])
    usual = data.split(share, settings.seed, settings.ordered)
    if new.all() or len(units) < 2 or settings.ordered or usual.test_rows is None:
        return usual
    if _are_new(usual, usual.test_rows, np.asarray(usual.test_labels), usual.test_groups, settings).all():
        return usual  # as when the same file is parted by the same seed
    del usual
    held, rng = np.zeros_like(new), np.random.default_rng(settings.seed)
    held[new] = data.take(new).set_aside(
        min(share / new.mean(), max(share, _MOST_HELD)), "--holdout", rng, False
    )[1]
    note = f"held out only among the {int(new.sum()):,} that no earlier model can know"
    return replace(data.divided(~held, held), notes=(*data.notes, note))


def with_threshold_doubt(model: Model, settings: Settings) -> Model:
    """A detector's own rows set its threshold, so none of their groups may have chosen the wiring."""
    rows, first = model.evidence.threshold_rows, model.first
    if not (rows and first) or rows.doubt or settings.independent:
        return model
    if {*model.evidence.group_fingerprint}.isdisjoint(first.evidence.group_fingerprint):
        return model
    return model.with_evidence(
        threshold_rows=structs.replace(rows, doubt="the wiring was learned from some of the same groups")
    )


def are_known_groups(names: Collection[str], settings: Settings) -> bool:
    """Whether a part of the new model was learned from some of them, which no fold could then test."""
    known = settings.forerunner.evidence.group_fingerprint if settings.forerunner else ()
    return not (settings.independent or {*known}.isdisjoint(name_hashes(names)))


def _are_new(
    data: Dataset, rows: np.ndarray, labels: np.ndarray, groups: np.ndarray | None, settings: Settings
) -> np.ndarray:
    """To the model that chose the wiring or the codes, and to the last, which may have moved them."""
    assert settings.forerunner and settings.earlier
    new = np.ones(len(rows), bool)
    for model in (settings.forerunner, settings.earlier):
        new &= surely_new(model.evidence, rows, y_for(model, labels))
        if groups is not None and (known := model.evidence.group_fingerprint) and not settings.independent:
            hashes = np.array([name_hashes([name])[0] for name in data.group_names])[groups]
            new &= ~np.isin(hashes, known) & ((hashes < max(known)) | (len(known) < STORED_GROUPS))
    return new if groups is None else ~np.isin(groups, groups[~new])
