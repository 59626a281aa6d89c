"""From the search's arrays to a Net that holds only what it uses."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from qednet.learn.kernels.units import DROPS, FEATURES, SIZE, THRESHOLD, WEIGHTS
from qednet.learn.shapes.dense import on_read_fields
from qednet.learn.shapes.distillation import DistillationSet
from qednet.model import BossTable, Direct, Expert, Field, Net, Term, Unit, Vote


def assemble(
    data: DistillationSet,
    units: np.ndarray,
    experts: Sequence[Expert],
    decision: Direct | Vote | BossTable,
    advisers: Mapping[int, Expert] | None = None,
) -> Net:
    """The experts name rows of `units`, of which some may stand for `advisers`.

    In the net, the units are renumbered in the order of their features.
    """
    read = {slot for expert in experts for slot in expert.inputs}
    advisers = {slot: adviser for slot, adviser in (advisers or {}).items() if slot in read}
    read = read.union(*(adviser.inputs for adviser in advisers.values())) - advisers.keys()
    used = {slot: _as_unit(units[slot], data) for slot in read}
    slots = sorted(
        used, key=lambda slot: ([term.field for term in used[slot].terms], used[slot].threshold, slot)
    )
    numbers = {slot: i for i, slot in enumerate([*slots, *advisers])}
    fields, q_layer = data.encoder.fields, tuple(used[slot] for slot in slots)
    # On the chip, a window that is moved costs LUTs, and the bits that nobody reads cost none.
    if not data.encoder.types:
        fields, q_layer = _narrowed(data, q_layer)
    net = Net(
        data.n_classes,
        data.weight_bits,
        fields,
        q_layer,
        tuple(expert.renumbered(numbers) for expert in experts),
        decision,
        data.encoder.types,
        advisers=tuple(adviser.renumbered(numbers) for adviser in advisers.values()),
    )
    return data.target.adopt(on_read_fields(net))


def _as_unit(unit: np.ndarray, data: DistillationSet) -> Unit:
    if (plane := unit[FEATURES] - len(data.encoder.fields)) >= 0:
        return data.planes[plane]
    terms = zip(
        *(unit[start : start + unit[SIZE]].tolist() for start in (FEATURES, WEIGHTS, DROPS)), strict=True
    )
    return Unit(tuple(Term(*term) for term in sorted(terms)), int(unit[THRESHOLD]))


def _cut(unit: Unit) -> int:
    """The least code above the cut of a one-term unit. Its weight is 1 or -1, and it drops nothing."""
    return unit.threshold if unit.terms[0].weight > 0 else 1 - unit.threshold


def _narrowed(data: DistillationSet, q_layer: Sequence[Unit]) -> tuple[tuple[Field, ...], tuple[Unit, ...]]:
    """The same units on fewer input bits. Unused fields go, and those that are only cut are centred anew."""
    fields, lut_inputs = data.encoder.fields, data.target.expert_inputs
    cuts: defaultdict[int, set[int]] = defaultdict(set)
    kept_bits: defaultdict[int, int] = defaultdict(int)
    for unit in q_layer:
        if len(unit.terms) == 1:
            cuts[unit.terms[0].field].add(_cut(unit))
        else:
            for term in unit.terms:
                kept_bits[term.field] = max(kept_bits[term.field], fields[term.field].bits - term.drop)
    narrow = {
        i: _recentred(fields[i], sorted(cuts[i]), kept_bits[i], lut_inputs)
        for i in sorted({*cuts, *kept_bits})
    }
    index = {old: new for new, old in enumerate(narrow)}

    def moved(unit: Unit) -> Unit:
        if len(unit.terms) == 1:
            (term,) = unit.terms
            lowered = narrow[term.field].offset - fields[term.field].offset
            return Unit((Term(index[term.field], term.weight),), unit.threshold - term.weight * lowered)
        terms = (
            Term(index[t.field], t.weight, t.drop + narrow[t.field].bits - fields[t.field].bits)
            for t in unit.terms
        )
        return Unit(tuple(terms), unit.threshold)

    return tuple(narrow.values()), tuple(map(moved, q_layer))


def _recentred(field: Field, cuts: list[int], kept_bits: int, lut_inputs: int) -> Field:
    """The narrowest field with one of the cuts at half range, where it is free, if that saves LUTs.

    `kept_bits` is the most top bits that a sum reads. One pins the centre, and more pin the whole field.
    """
    if kept_bits > 1:
        return field
    middle = 1 << field.bits - 1
    options = [field]
    for centre in [middle] if kept_bits else cuts:
        bits = 1 + max((abs(cut - centre) for cut in cuts), default=0).bit_length()
        if bits <= field.bits:
            options.append(replace(field, bits=bits, offset=field.offset + centre - (1 << bits - 1)))

    def luts(option: Field) -> int:
        levels = [cut + field.offset - option.offset for cut in cuts]
        compared = [option.bits - (level & -level).bit_length() + 1 for level in levels]
        return sum((bits > 1) + (bits > lut_inputs) for bits in compared)

    return min(options, key=lambda option: (luts(option), option.bits))
