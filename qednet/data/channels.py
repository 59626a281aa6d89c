"""What each column of a recording's table is: a channel, the time, the recording's name or the label."""

from dataclasses import dataclass, replace

import numpy as np

from qednet._support import limits
from qednet._support.errors import QedError, quoted, require, warn
from qednet._support.wording import for_numbers
from qednet.data.block import Block, Request, Text
from qednet.data.doubts import doubt_feature
from qednet.data.features import inputs_of
from qednet.data.matching import (
    Names,
    Roles,
    find_one,
    find_several,
    match_columns,
    named_as_labels,
    named_roles,
)
from qednet.data.times import find_time
from qednet.model import Column, Columns

_MOST_LABEL_CHANGES = 0.2  # of the samples; a column that changes more often is a signal
_MANY_CHANNELS = 16


@dataclass(frozen=True)
class Places:
    columns: Columns
    channels: dict[int, int]  # by `Column.index`
    roles: Roles
    time: int | None
    recording: int | None
    by_folder: bool  # whether the folder's name is the label, for want of any other


def find_places(block: Block, request: Request) -> Places:
    """In the first block of a file."""
    options, columns = request.options, request.expected
    time, recording = _time_and_recording(block, request)
    block = replace(block, index=(*block.index, *(at for at in (time, recording) if at is not None)))
    if columns is None:
        return _for_training(block, request, time, recording)
    needs_label = request.labelled and block.labels is None and not options.intervals
    by_folder = needs_label and not options.label and columns.label is None
    by_folder &= block.width - len(set(block.index)) <= columns.count
    channels, roles = match_columns(block, columns, options, needs_label and not by_folder)
    require(not needs_label or by_folder or roles.label is not None, "it has no labels. Give --label-from.")
    return Places(columns, channels, roles, time, recording, by_folder)


def _time_and_recording(block: Block, request: Request) -> tuple[int | None, int | None]:
    options, columns, names = request.options, request.expected, block.names or [""] * block.width

    def place(given: str | None, flag: str, trained: str | None) -> int | None:
        if given is not None:
            return find_one(names, given, flag)
        if trained is None or block.names:
            return Names(names).find(trained) if trained else None
        is_there = columns and not columns.named and block.width > columns.count and trained.isdecimal()
        return int(trained) - 1 if is_there and int(trained) <= block.width else None

    if block.period:
        return None, None
    recording = None
    if block.recordings is None:
        recording = place(options.recording, "--recording", columns.recording if columns else None)
        recording = Names(names).find("recording") if recording is None else recording
    time = place(
        None if options.time == "none" else options.time, "--time", columns.time if columns else None
    )
    if time is not None or not (block.names or (columns is None and block.origin != "features")):
        return time, recording
    if columns and columns.count > len([*columns.inputs, *filter(None, (columns.group, columns.weight))]):
        return None, recording  # the time may be among the columns that training was told to drop
    taken = {recording, *named_roles(block, options).flags}
    if columns:
        taken |= {Names(names).find(column.name) for column in columns.inputs}
    else:
        taken |= find_several(names, options.drop, "--drop")
    time = find_time(block, [at for at in range(block.width) if at not in taken])
    return time, recording


def _for_training(block: Block, request: Request, time: int | None, recording: int | None) -> Places:
    options, names = request.options, list(block.names or [""] * block.width)
    require(not options.text, "--text is for rows of features. A stream's channels are numbers.")
    roles, dropped = named_roles(block, options), find_several(names, options.drop, "--drop")
    free = [at for at in range(block.width) if at not in {*roles.flags, *block.index, *dropped}]
    by_folder = False
    if block.labels is None and roles.label is None and not options.intervals:
        roles = replace(roles, label=_find_label(block, free, request))
        by_folder = roles.label is None
    unread = set(block.index) - {roles.group, roles.weight}
    others = [at for at in range(block.width) if at not in unread and at != roles.label]
    channels = {index: at for index, at in enumerate(others) if at in free}
    _check_channels(block, list(channels.values()), request)
    for index, at in enumerate(others if not block.names else ()):
        names[at] = f"x{index}"

    def spelling(at: int | None) -> str | None:
        return None if at is None else names[at] if block.names else str(at + 1)

    group, weight = (
        None if at is None else Column(names[at], others.index(at)) for at in (roles.group, roles.weight)
    )
    inputs = inputs_of(block, names, channels, None if options.fill is None else 0.0)
    label, label_index = None, None
    if roles.label is not None:
        label = names[roles.label] or f"column {roles.label + 1}"
        label_index = sum(at < roles.label for at in others)
    columns = Columns(
        inputs,
        len(others),
        bool(block.names),
        label,
        label_index,
        group,
        weight,
        spelling(time),
        spelling(recording) or options.recording,
    )
    return Places(columns, channels, roles, time, recording, by_folder)


def _find_label(block: Block, free: list[int], request: Request) -> int | None:
    """The column that is named as one, or the last if it seldom changes. None leaves it to the folders."""
    folders = len({path.resolve().parent for path in request.files}) > 1

    def is_steady(at: int) -> bool:
        values, words = block.column(at).numbers()
        if words is not None:
            return True
        values = values[~np.isnan(values)]
        changes = np.count_nonzero(values[1:] != values[:-1])
        return bool(changes <= _MOST_LABEL_CHANGES * len(values)) and not (values % 1).any()

    if named := [at for at in named_as_labels(block, free) if request.numeric or is_steady(at)]:
        return named[0]
    may_be_last = len(free) > 1 and block.origin != "features" and block.ordered
    if may_be_last and (is_steady(free[-1]) or (request.numeric and not folders)):
        if request.numeric and not folders:  # nothing tells a number from a channel
            warn(
                f"the last column, {block.flag_value(free[-1])}, is taken as the label. Name it with --label"
            )
        elif folders:
            taken = f"the last column, {block.flag_value(free[-1])}, is taken as the label"
            warn(f"{taken}. Give --label-from folder if each folder is a class, or else --label")
        return free[-1]
    require(
        folders,
        "it seems to have no labels. Name their column with --label, give --intervals or --label-from, or "
        "keep a folder for each class." + f" {for_numbers()}." * (may_be_last and not request.numeric),
    )
    return None


def _check_channels(block: Block, places: list[int], request: Request) -> None:
    require(places, "it has no channel besides the label and the time. Check --separator and --drop.")
    many = f"it has {len(places):,} channels"
    layout = "Give a sample in each row, or an array of (recordings, channels, time)"
    require(len(places) <= limits.MAX_CHANNELS, f"{many}, and the limit is {limits.MAX_CHANNELS}. {layout}.")
    if len(places) >= max(_MANY_CHANNELS, request.window or 0):
        warn(f"{many}, so each row may be a whole recording. {layout}")
    for at in places:
        cells, name = block.column(at), block.flag_value(at)
        values, words = cells.numbers()
        if isinstance(cells, Text) or (words is not None and np.isnan(values).all()):
            fault = (
                f"column {name} holds text, such as {quoted(cells.text()[0])}, and a channel holds numbers"
            )
            raise QedError(
                f"{fault}. Name it with --label, --recording, --group or --time, or give --drop {name}."
            )
        doubt_feature(block, at)
