"""Reading a whole labelled table, to train on it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from qednet._support.errors import QedError, listed, require, warn
from qednet._support.progress import Progress, silent
from qednet.data.block import Block, Request
from qednet.data.chunks import read_labelled_chunks
from qednet.data.dataset import Dataset
from qednet.data.doubts import (
    check_labels,
    check_numbers,
    doubt_feature,
    doubt_infinity,
    doubt_unknown_labels,
)
from qednet.data.features import gather, in_order_of, inputs_of
from qednet.data.groups_and_weights import GroupNumbers, joined, spelt, weights_of
from qednet.data.indicators import find_indicators, merge_indicators
from qednet.data.labels import ONE_NUMBER, background_of, check_test_labels, class_indices, normal_rows
from qednet.data.matching import find_roles, find_several, named_as_labels, named_indicators
from qednet.data.normal import without_anomalies
from qednet.data.options import Paths, ReadOptions, Source
from qednet.data.paths import File, find_files
from qednet.data.rows import rows_with_gaps
from qednet.data.sources import naming, read_blocks
from qednet.model import Anomaly, Column, Columns

_ONE_FILE = "each class comes from a single file or tree"
_MOST_DROPPED, _MOST_DROPPED_VALUES = 8, 2**16


def read_labelled(
    path: Source,
    options: ReadOptions,
    test_path: Source | None = None,
    progress: Progress = silent,
    independent: bool = False,
    numeric: bool = False,
    anomaly: Anomaly | None = None,
) -> Dataset:
    """Test rows come from `test_path`, or else from X_test and y_test. The last three are as in `Request`."""
    require(not (test_path and options.label_file), "--label-file cannot label both the data and --test")
    files, numbers = find_files(path, but=test_path), GroupNumbers()
    request = Request(options, independent=independent, numeric=numeric, anomaly=anomaly)
    if options.earlier:
        dataset, tested = _read_earlier_columns(path, test_path, request, numbers, progress)
    else:
        with naming(Paths.of(path)):
            dataset, tested = _read_training_rows(files, request, numbers, progress)
    test_path, firsts = test_path or tested, np.unique(dataset.labels, return_index=True)[1]
    groups = dataset.groups if options.label_from and not (independent or numeric) else None
    if anomaly:
        with naming(Paths.of(path)):
            is_normal = normal_rows(dataset.labels, anomaly.background)
        anomaly = Anomaly(background_of(dataset.labels, anomaly.background))
        if groups is not None and not np.ptp(groups[is_normal]):  # one file of normal rows is a plain table
            dataset = replace(dataset, groups=None)
        dataset = without_anomalies(dataset, is_normal) if test_path else dataset
    elif groups is not None and len(numbers) == len(firsts) == len(set(groups[firsts])):
        # No file can be held out, so rows are; and they cannot tell a class from its recording.
        dataset = replace(dataset, groups=None, doubt=_ONE_FILE)
        if not test_path:
            warn(
                f"{_ONE_FILE}, so the net may learn the files and not the classes, and their rows earn no "
                "guarantee. Give more files or --test, or vouch with --independent that rows are unrelated."
            )
    if test_path:
        # The model knows the columns of groups and weights, and test rows may come without them.
        columns = dataset.columns
        options = replace(options, group=None) if columns.group else options
        options = replace(options, sample_weight=None) if columns.weight else options
        request = Request(options, columns, True, "test", independent, numeric=numeric, anomaly=anomaly)
        chunks = list(read_labelled_chunks(test_path, request, numbers, progress))
        rows, labels = np.concatenate([c.rows for c in chunks]), np.concatenate([c.labels for c in chunks])
        if anomaly:
            with naming(Paths.of(test_path)):
                check_test_labels(labels, anomaly.background)
        elif not numeric:
            unknown = labels[class_indices(dataset.labels[firsts], labels) < 0]
            doubt_unknown_labels(unknown, Paths.of(test_path))
        dataset = replace(dataset, test_rows=rows, test_labels=labels)
        with naming(Paths.of(test_path)):
            groups, weights = joined([(chunk.groups, chunk.weights) for chunk in chunks])
        dataset = replace(dataset, test_groups=groups, test_weights=weights)
    return replace(dataset, group_names=tuple(numbers), numeric=numeric)


def _read_earlier_columns(
    path: Source, test_path: Source | None, request: Request, numbers: GroupNumbers, progress: Progress
) -> tuple[Dataset, list[Path]]:
    """Reads the table as the earlier model would."""
    columns, chunks, length = request.options.earlier, [], 0
    assert columns
    for chunk in read_labelled_chunks(path, replace(request, expected=columns), numbers, progress, test_path):
        chunks.append(chunk)
        request.check_size(length := length + len(chunk.rows), len(columns.inputs))
    rows, labels = np.concatenate([c.rows for c in chunks]), np.concatenate([c.labels for c in chunks])
    groups, weights = joined([(chunk.groups, chunk.weights) for chunk in chunks])
    dataset = Dataset(rows, labels, columns, groups=groups, weights=weights, keeps_columns=True)
    return dataset, list(dict.fromkeys(chunk.tested for chunk in chunks if chunk.tested))


def _read_training_rows(
    files: list[File], request: Request, numbers: GroupNumbers, progress: Progress
) -> tuple[Dataset, list[Path]]:
    """Also gives the files that have test rows."""
    options, blocks = request.options, read_blocks(files, request)
    roles = find_roles(first := next(blocks), options)
    label_at, indicators = roles.label, named_indicators(first, options.label)
    require(not (indicators and request.numeric), f"--label names several columns. {ONE_NUMBER}.")
    names = list(first.names or [""] * first.width)
    if not first.names:
        for index, at in enumerate(at for at in range(first.width) if at not in (label_at, *first.index)):
            names[at] = f"x{index}"
    dropped, text = find_several(names, options.drop, "--drop"), find_several(names, options.text, "--text")
    if label_at in dropped:
        raise QedError(f"--drop names the label, column {first.flag_value(label_at)}. Give --label another.")
    unread = [at for at in first.index if at not in (*roles.flags, *text)]
    features = set(range(first.width)) - {*unread, *dropped, *roles.flags, *indicators}
    require(features, "it has no feature besides the label. Check the separator (--separator) and --drop.")

    sampling, tested = [], []
    # A dropped column may hold groups unannounced.
    watched: dict = {at: (GroupNumbers(), []) for at in sorted(dropped - set(roles.flags))[:_MOST_DROPPED]}

    def sampled() -> Iterator[Block]:
        for block in chain([first], blocks):
            with naming(block.path):
                block = in_order_of(first, block)
                sampling.append((numbers.of(block, roles.group), weights_of(block, roles.weight)))
            tested.extend([block.path] * (block.has_test_rows and block.start == 0))
            for at, (seen, pieces) in list(watched.items()):
                try:
                    cells = spelt(block.column(at))
                    require(len(seen) + len(cells.values) <= _MOST_DROPPED_VALUES, "too many for groups")
                    pieces.append(seen.of_text(cells))
                except QedError:  # it may as well hold anything
                    del watched[at]
            yield block
            progress("Reading rows", block.done)

    whole = gather(first, sampled(), {*features, *indicators} - {label_at}, text, label_at, request)
    label_name = label_index = None
    label_columns = [] if label_at is None else [label_at]
    if label_at is not None:
        label_name = names[label_at] or f"column {label_at + 1}"
        is_sure = options.label is not None or bool(named_as_labels(whole, [label_at]))
        if not (indicators or request.numeric):
            indicators = find_indicators(whole, label_at, features, is_sure)
        if indicators:
            whole, label_name = merge_indicators(whole, indicators, label_at)
            label_columns, label_at = indicators, None
        label_index = label_columns[0] - sum(at < label_columns[0] for at in unread)
    others = [at for at in range(first.width) if at not in (*unread, *label_columns)]
    positions = {index: at for index, at in enumerate(others) if at in features}
    (check_numbers if request.numeric else check_labels)(whole, label_at, list(positions.values()), request)
    inputs = inputs_of(whole, names, positions, None if options.fill is None else 0.0)
    sides = (roles.group, roles.weight)
    group, weight = (None if at is None else Column(names[at], others.index(at)) for at in sides)
    columns = Columns(inputs, len(others), first.names is not None, label_name, label_index, group, weight)
    request.check_size(whole.length, len(inputs))
    rows = rows_with_gaps(whole, columns, positions)
    for at in positions.values():
        doubt_feature(whole, at)
    doubt_infinity(whole, positions.values())

    notes = (f"{len(files):,} files",) * (len(files) > 1) + whole.notes
    notes += (f"the index, {listed([names[at] or at + 1 for at in unread])}, left out",) * bool(unread)
    labels, (groups, weights) = np.asarray(whole.labels), joined(sampling)
    del whole  # the columns are as large as the rows, and filling may copy the rows once more
    dataset = Dataset(rows, labels, columns, notes=notes, fill=options.fill, groups=groups, weights=weights)
    kept = {names[at]: np.concatenate(pieces) for at, (_, pieces) in watched.items()}
    return replace(dataset.with_fills(), sparse=first.sparse, dropped=kept), tested
