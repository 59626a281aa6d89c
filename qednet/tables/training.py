"""Reading a whole labelled table, to train on it."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from qednet.errors import QedError, require, warn
from qednet.model import Column, Columns
from qednet.progress import Progress, silent
from qednet.tables.chunks import read_labelled_chunks
from qednet.tables.dataset import Dataset
from qednet.tables.doubts import doubt_feature, doubt_infinity, doubt_unknown_labels
from qednet.tables.features import inputs_of
from qednet.tables.gathering import gather
from qednet.tables.groups_and_weights import GroupNumbers, GroupsAndWeights, joined, joined_weights
from qednet.tables.indicators import find_indicators, merge_indicators, named_indicators
from qednet.tables.label_choice import check_labels, find_roles, named_as_labels
from qednet.tables.labels import class_indices
from qednet.tables.matching import find_several
from qednet.tables.options import Paths, ReadOptions, Source
from qednet.tables.paths import File, find_files
from qednet.tables.request import Request
from qednet.tables.rows import rows_with_gaps
from qednet.tables.sources import naming, read_tables
from qednet.tables.table import check_training_size, listed

_ONE_FILE = "each class comes from a single file or tree"


def read_labelled(
    path: Source,
    options: ReadOptions,
    test_path: Source | None = None,
    progress: Progress = silent,
    independent: bool = False,
) -> Dataset:
    """Test rows come from `test_path`, or else from the arrays X_test and y_test.

    Unless they are `independent`, rows that take their label from a file are one group.
    """
    require(not (test_path and options.label_file), "--label-file cannot label both the data and --test")
    files, request = find_files(path, but=test_path), Request(options, independent=independent)
    with naming(Paths.of(path)):
        dataset, tested = _read_training_rows(files, request, progress)
    test_path = test_path or tested
    if options.label_from and not independent and _has_one_group_a_class(dataset):
        # No file can be held out, so rows are; and they cannot tell a class from its recording.
        dataset = replace(dataset, groups=None, doubt=_ONE_FILE)
        if not test_path:
            warn(
                f"{_ONE_FILE}, so the net may learn the files and not the classes, and their rows earn no "
                "guarantee. Give more files, or other files with --test, or vouch with --independent that "
                "the rows are unrelated."
            )
    return _with_test_rows(dataset, test_path, request, progress) if test_path else dataset


def _has_one_group_a_class(dataset: Dataset) -> bool:
    firsts = np.unique(dataset.labels, return_index=True)[1]
    return dataset.groups is not None and len(dataset.group_names) == len(firsts) == len(
        {*dataset.groups[firsts]}
    )


def _with_test_rows(dataset: Dataset, source: Source, request: Request, progress: Progress) -> Dataset:
    options, columns, numbers = request.options, dataset.columns, GroupNumbers(dataset.group_names)
    # The model knows these columns, and test rows may come without them.
    options = replace(
        options,
        group=None if columns.group else options.group,
        sample_weight=None if columns.weight else options.sample_weight,
    )
    chunks = list(
        read_labelled_chunks(source, columns, options, progress, "test", numbers, request.independent)
    )
    labels = np.concatenate([chunk.labels for chunk in chunks])
    doubt_unknown_labels(labels[class_indices(np.unique(dataset.labels), labels) < 0], Paths.of(source))
    with naming(Paths.of(source)):
        return replace(
            dataset,
            test_rows=np.concatenate([chunk.rows for chunk in chunks]),
            test_labels=labels,
            test_groups=joined([chunk.groups for chunk in chunks], "groups"),
            group_names=numbers.names,
            test_weights=joined_weights([chunk.weights for chunk in chunks]),
        )


def _read_training_rows(
    files: list[File], request: Request, progress: Progress
) -> tuple[Dataset, list[Path]]:
    """Also gives the files that have test rows."""
    options, tables = request.options, read_tables(files, request)
    first = next(tables)
    roles = find_roles(first, options)
    label_at = roles.label
    names = list(first.names or [""] * first.width)
    if not first.names:
        for index, at in enumerate(at for at in range(first.width) if at not in (label_at, *first.index)):
            names[at] = f"x{index}"
    dropped, text = find_several(names, options.drop, "--drop"), find_several(names, options.text, "--text")
    if label_at in dropped:
        raise QedError(
            f"--drop names the label, column {first.flag_value(label_at)}. Name another with --label."
        )
    unread = [at for at in first.index if at not in (*roles.flags, *text)]
    features = [at for at in range(first.width) if at not in (*unread, *dropped, *roles.flags)]
    indicators = named_indicators(first, options.label)
    require(
        set(features) - set(indicators),
        "it has no feature besides the label. Check the separator (--separator) and --drop.",
    )

    sampling = GroupsAndWeights(roles, {at: names[at] for at in sorted(dropped - set(roles.flags))})
    table, tested = gather(
        first, tables, {*features, *indicators} - {label_at}, text, label_at, sampling, progress
    )
    label_name = label_index = None
    label_columns = [] if label_at is None else [label_at]
    if label_at is not None:
        label_name = names[label_at] or f"column {label_at + 1}"
        is_sure = options.label is not None or bool(named_as_labels(table, [label_at]))
        if indicators := indicators or find_indicators(table, label_at, set(features), is_sure):
            table, label_name = merge_indicators(table, indicators, label_at)
            label_columns, label_at = indicators, None
        label_index = label_columns[0] - sum(at < label_columns[0] for at in unread)
    others = [at for at in range(first.width) if at not in (*unread, *label_columns)]
    positions = {index: at for index, at in enumerate(others) if at not in dropped and at not in roles.flags}
    check_labels(table, label_at, positions.values(), options)
    inputs = inputs_of(table, names, positions, fillable=options.fill is not None)
    group, weight = (
        None if at is None else Column(names[at], others.index(at)) for at in (roles.group, roles.weight)
    )
    columns = Columns(
        inputs, len(others), first.names is not None, label_name, label_index, group=group, weight=weight
    )
    check_training_size(table.length, len(inputs))
    rows = rows_with_gaps(table, columns, positions)
    for position in positions.values():
        doubt_feature(table, position)
    doubt_infinity(table, positions.values())

    notes = (f"{len(files):,} files",) * (len(files) > 1) + table.notes
    if unread:
        notes += (f"the index, {listed([names[at] or at + 1 for at in unread])}, left out",)
    labels, sparse = table.labels, table.sparse
    assert labels is not None
    del table  # the columns are as large as the rows, and filling may copy the rows once more
    dataset = replace(Dataset.learn_fills(rows, labels, columns, options.fill), notes=notes, sparse=sparse)
    return sampling.attach(dataset), tested
