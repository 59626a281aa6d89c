"""A label that is spread over several columns of 0 and 1, one for each class."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from qednet._support.errors import listed, warn
from qednet.data.block import Block, Numbers
from qednet.data.labels import class_indices, labels_of_array
from qednet.data.matching import Names, named_indicators, split_label
from qednet.data.notation import FEWEST_ROWS
from qednet.model import Columns


def find_indicators(block: Block, label_at: int, features: Collection[int], is_sure: bool) -> list[int]:
    """The label and the features next to it, if each row of the whole table has a single 1 among them.

    `is_sure` says that the user means this one column, so that the others only draw a warning.
    """
    count, found = class_indices([0, 1], block.labels), [label_at]
    for step in (-1, 1) if block.length >= FEWEST_ROWS and count.min() >= 0 else ():
        at = label_at + step
        while at in features and not count.all():
            bits = block.column(at).numbers()[0]
            if not ((bits == 0) | ((bits == 1) & (count == 0))).all():
                break
            count, found, at = count + bits, sorted([*found, at]), at + step
    if not 1 < len(found) <= len(features):
        return []
    if count.all() and not is_sure:
        return found
    names = [block.names[at] if block.names else str(at + 1) for at in found]
    if (count.all() and len(found) > 2) or len({name.rpartition("_")[0] or name for name in names}) == 1:
        doubt = f"the columns {listed(names)} look like indicators of one label"
        remedy = "Name them all in --label, with commas, or leave the others out with --drop"
        warn(f"{doubt}. Only {block.flag_value(label_at)} is the label, and they give it away. {remedy}")
    return []


def _labels_of(block: Block, positions: Sequence[int], classes: Sequence[str] | None) -> np.ndarray:
    """Each row's class: the name of its column, or with no names its number from 0."""
    bits = np.column_stack([block.column(at).numbers()[0] for at in positions])
    return np.array(classes or range(len(positions)))[labels_of_array(bits, "the label", block.start)]


def merge_indicators(block: Block, positions: list[int], label_at: int) -> tuple[Block, str]:
    """For training: the block with their classes as its labels, and what `Columns.label` calls them."""
    cells = list(map(block.column, range(block.width)))
    cells[label_at] = Numbers(class_indices([0, 1], block.labels))
    names = [block.names[at] if block.names else str(at + 1) for at in positions]
    labels = _labels_of(replace(block, cells=cells), positions, block.names and names)
    name = ",".join('"{}"'.format(n.replace('"', '""')) if {",", '"'} & set(n) else n for n in names)
    return replace(
        block, labels=labels, notes=(*block.notes, f"{len(names)} one-hot columns as one label")
    ), name


def with_one_label(block: Block, columns: Columns, label: str | None, labelled: bool) -> Block:
    """For a trained model: the block with its indicators, if it has any, as labels that are held apart."""
    classes, names, positions = split_label(columns.label), block.names, named_indicators(block, label)
    if positions and names:
        classes = [names[at] for at in positions]
    elif label is None and len(classes) > 1 and block.labels is None:
        if names and columns.named:
            positions = [at for at in map(Names(names).find, classes) if at is not None]
        elif block.width - len(block.index) == columns.count + len(classes):
            positions = [len(block.index) + columns.label_position + i for i in range(len(classes))]
    if len(positions) < max(len(classes), 2):
        return block
    kept = [at for at in range(block.width) if at not in positions]
    labels = _labels_of(block, positions, classes if columns.named else None) if labelled else None
    block = replace(block, cells=list(map(block.column, kept)), names=names and [names[at] for at in kept])
    return replace(block, index=tuple(map(kept.index, block.index)), origin="features", labels=labels)
