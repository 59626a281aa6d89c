"""The main job: from a labelled file to a folder with the model, its Verilog and its report."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from qednet._support.errors import counted, require, warn
from qednet._support.progress import Progress, silent
from qednet._support.wording import arg
from qednet.backends.engine.front_end import samples_of, window_rows
from qednet.backends.hdl.core import (
    ClockOutOfReach,
    Speed,
    check_pipeline,
    check_reloadable,
    stream_options,
    with_stages,
)
from qednet.backends.hdl.design import HardwareOptions, Real, design_files
from qednet.backends.hdl.folder import check_folder, write_design
from qednet.backends.hdl.languages import LANGUAGES
from qednet.backends.hdl.ports import Ports
from qednet.data import Dataset, ReadOptions, Source, read_labelled
from qednet.data.labels import class_indices, y_for
from qednet.data.marks import answered_marks
from qednet.data.options import HOLDOUT
from qednet.data.recordings import Recordings, read_recordings
from qednet.data.rows import filled
from qednet.flow.report.measured import Measured
from qednet.flow.report.page import report_html
from qednet.flow.report.recordings import Pictures, draw_stream
from qednet.flow.report.residuals import Pairs, pairs_of_recordings, pairs_of_rows
from qednet.flow.socket import Socket
from qednet.flow.streams import cross_validate_recordings, fit_and_test_recordings, hold_out_recordings
from qednet.flow.unseen import with_threshold_doubt
from qednet.flow.validation import cross_validate, fit_and_test, hold_out, with_typed_labels
from qednet.learn.earlier import earlier_labels
from qednet.learn.input_types import auto_would_work, warn_of_narrow_types
from qednet.learn.settings import Settings
from qednet.learn.streams.auto_budget import smallest_good
from qednet.learn.tally import StreamTally, Tally
from qednet.learn.teacher.given.files import read_teacher
from qednet.model import Model, oracle
from qednet.model.margin import require_two_classes, with_threshold_port
from qednet.model.storage import dumps
from qednet.targets import Area

# Real rows offered to the test bench and the report, which each show only some of them.
_SAMPLE_ROWS, _SAMPLE_RECORDINGS, _SAMPLE_WINDOWS = 10_000, 500, 1_000
_SAMPLE_EVENTS = 100


@dataclass(frozen=True)
class Build:
    model: Model
    files: list[str]  # relative to the folder
    area: Area  # of the core, with its registers
    speed: Speed
    notes: tuple[str, ...]  # what the reader concluded about the data file
    could_be_typed: bool  # whether it has no input types, and automatic ones would work
    settings: Settings  # with what a socket has settled
    hardware: HardwareOptions
    compared: tuple[Measured, Measured] | None  # of a retraining: the old model and the new, on the same rows


class _Trained(NamedTuple):
    model: Model
    rows: np.ndarray  # some that the net reads, for the report
    y: np.ndarray
    notes: tuple[str, ...]
    real: Real  # for the test bench: values of the input port, or a stream's recordings
    pictures: Pictures | None = None
    could_be_typed: bool = False
    pairs: Pairs | None = None  # of a number, on the rows that the model was measured on
    compared: tuple[Measured, Measured] | None = None


def build(
    data: Source | Dataset | Recordings,
    folder: Path,
    reading: ReadOptions,
    settings: Settings,
    hardware: HardwareOptions,
    holdout: float,
    test_path: Source | None = None,
    progress: Progress = silent,
    socket: Socket | None = None,
) -> Build:
    """Writes nothing until all is ready, so that a failure leaves an earlier build as it was."""
    if socket:
        hardware, reading = socket.hardware(hardware), replace(reading, earlier=socket.model.columns)
        settings = socket.settings(settings, hardware)
    check_pipeline(settings.chosen(), hardware)
    check_reloadable(hardware, settings.reloadable)
    asked = settings
    settings = with_clock(settings.for_one_trainer(), hardware)
    if settings.numeric:
        hardware.check_for_numbers()
    suffix = LANGUAGES[hardware.language].suffix
    check_folder(folder, ["model.json", "manifest.json", "report.html", f"rtl/{hardware.name}{suffix}"])
    train = _train_on_recordings if settings.window else _train_on_rows
    model, rows, y, notes, real, pictures, could_be_typed, pairs, compared = train(
        data, reading, settings, hardware, holdout, test_path, progress
    )

    model = with_threshold_doubt(model, settings)
    progress("Writing the Verilog", 0)
    ports = Ports(model, _within_reach(model, hardware))
    if socket:
        socket.check(ports)
    files = design_files(model, ports.options, real)
    progress("Writing the report", 0)
    manifest = json.loads(files["manifest.json"])
    report = report_html(model, manifest, rows, y, ports.area(), pictures, pairs)
    files = {"model.json": dumps(model), "report.html": report, **files}
    write_design(folder, socket.kept(files) if socket else files, build_folder=True)
    return Build(
        model, sorted(files), ports.area(), ports.speed(), notes, could_be_typed, asked, hardware, compared
    )


def _train_on_rows(
    data: Source | Dataset | Recordings,
    reading: ReadOptions,
    settings: Settings,
    hardware: HardwareOptions,
    holdout: float,
    test_path: Source | None,
    progress: Progress,
) -> _Trained:
    assert not isinstance(data, Recordings)
    dataset = (
        data
        if isinstance(data, Dataset)
        else read_labelled(
            data, reading, test_path, progress, settings.independent, settings.numeric, settings.normal
        )
    )
    if settings.earlier and not (settings.numeric or settings.anomaly):
        dataset = replace(dataset, labels=earlier_labels(settings.earlier.classes, dataset.labels))
    if settings.teacher is not None:
        settings = replace(settings, teacher=read_teacher(settings.teacher, dataset.sparse))
    if dataset.test_rows is not None and holdout not in (0, HOLDOUT.default):
        warn("--holdout has no effect, because there are test rows")
    whole = dataset if dataset.groups is not None else None  # else its memory is freed
    dataset = hold_out(dataset, holdout, settings)
    settings = with_typed_labels(settings, dataset.labels)
    if hardware.threshold_port and not settings.anomaly:
        require_two_classes(len(np.unique(dataset.labels)))
    model = with_threshold_port(fit_and_test(dataset, settings, progress), bool(hardware.threshold_port))
    if whole is not None:
        model = model.with_evidence(cross_validation=cross_validate(whole, settings, model.classes, progress))
    chosen = _evenly(len(dataset.rows), _SAMPLE_ROWS)
    rows, y = dataset.rows[chosen], y_for(model, dataset.labels[chosen])
    if settings.input_type is not None and dataset.test_rows is not None and not settings.anomaly:
        warn_of_narrow_types(settings.input_type, model, dataset.test_rows)
    could_be_typed = not (model.net.samples or hardware.raw_width) and auto_would_work(
        model.columns, dataset.rows
    )
    real, pairs = (
        oracle.port_values(model.net, rows),
        pairs_of_rows(model, dataset) if dataset.numeric else None,
    )
    return _Trained(
        model, rows, y, dataset.notes, real, None, could_be_typed, pairs, _compared(model, dataset, settings)
    )


def _train_on_recordings(
    data: Source | Dataset | Recordings,
    reading: ReadOptions,
    settings: Settings,
    hardware: HardwareOptions,
    holdout: float,
    test_path: Source | None,
    progress: Progress,
) -> _Trained:
    assert settings.window
    assert not isinstance(data, Dataset)
    whole = (
        data
        if isinstance(data, Recordings)
        else read_recordings(
            data,
            reading,
            settings.window,
            test_path,
            progress,
            settings.independent,
            settings.numeric,
            settings.normal,
            settings.event_background,
        )
    )
    if settings.earlier and not (settings.numeric or settings.anomaly):
        whole = replace(whole, classes=earlier_labels(settings.earlier.classes, whole.classes))
    if whole.test and holdout not in (0, HOLDOUT.default):
        warn("--holdout has no effect, because there are test recordings")
    settings = with_typed_labels(settings, whole.classes)
    if hardware.threshold_port and not settings.anomaly:
        require(not settings.events, f"with {arg('events')}, give {arg('threshold_port')} to `qed export`")
        require_two_classes(len(whole.classes))
    split = hold_out_recordings(whole, holdout, settings)
    model = with_threshold_port(
        fit_and_test_recordings(split, settings, progress), bool(hardware.threshold_port)
    )
    if split.test and not settings.anomaly:
        warn_of_narrow_types(settings.input_type, model, split.test.samples)
    if settings.luts == "auto":
        settings = replace(settings, luts=smallest_good(model.evidence.curve))
    model = model.with_evidence(
        cross_validation=cross_validate_recordings(whole, settings, model.classes, progress)
    )

    assert model.front_end
    front_end, shown = model.front_end, (_around_events if settings.events else _excerpts)(split, model)
    rows, last = window_rows(front_end, shown.samples, shown.edges)
    labelled = (shown.y[last] >= 0) | shown.numeric
    y = y_for(model, shown.classes)[shown.y[last[labelled]]]
    real = [samples_of(front_end.channels, piece.samples) for piece in shown.pieces()]
    notes = (f"{counted(len(whole.units), 'recording')} of {len(whole.y):,} samples in all", *whole.notes)
    pairs = pairs_of_recordings(model, split.test or split) if split.numeric else None
    return _Trained(
        model,
        rows[labelled],
        y,
        notes,
        real,
        draw_stream(model, shown, split),
        pairs=pairs,
        compared=_compared(model, split, settings),
    )


def _compared(new: Model, data: Dataset | Recordings, settings: Settings) -> tuple[Measured, Measured] | None:
    """On the test rows if there are any, whether or not they earned a certificate."""
    if not (settings.earlier and settings.keeps_wiring):
        return None

    def measured(model: Model) -> Measured:
        if isinstance(data, Recordings):
            is_held, tally = data.test is not None, StreamTally(model).play((data.test or data).pieces())
            return Measured("held-out" if is_held else "training", model, tally.results(), None)
        name, rows, labels, groups, weights = (
            ("training", data.rows, data.labels, data.groups, data.weights)
            if data.test_rows is None
            else ("held-out", data.test_rows, data.test_labels, data.test_groups, data.test_weights)
        )
        return Measured(
            name, model, Tally(model).add(rows, y_for(model, labels), groups, weights).results(), None
        )

    return measured(settings.earlier), measured(new)


def _excerpts(data: Recordings, model: Model) -> Recordings:
    """Short recordings of one class each, cut from all over the data."""
    assert model.front_end
    (starts, lengths), window, hop = data.runs(), model.front_end.window, model.front_end.hop
    if data.numeric:
        starts, lengths = data.edges[:-1], np.diff(data.edges)
    usable = np.flatnonzero((lengths >= window) & ((data.y[starts] >= 0) | data.numeric))
    runs = usable[_evenly(len(usable), _SAMPLE_RECORDINGS)]
    length = window + hop * (_SAMPLE_WINDOWS // len(runs) - 1)
    chosen = np.zeros(len(data.y), bool)
    for start, count in zip(starts[runs], np.minimum(lengths[runs], length), strict=True):
        chosen[start : start + count] = True
    data = replace(data, edges=np.r_[starts, len(data.y)], units=starts).take(chosen)
    return replace(data, samples=filled(data.samples, model.columns))


def _around_events(data: Recordings, model: Model) -> Recordings:
    """Short recordings that have events of every class. Their labels are moved to where the answers come."""
    assert model.front_end
    marks, window, chosen = data.marks(), model.front_end.window, np.zeros(len(data.y), bool)
    firsts = np.unique(data.y[marks], return_index=True)[1][:_SAMPLE_EVENTS]
    for mark in marks[np.r_[firsts, _evenly(len(marks), _SAMPLE_EVENTS)]].tolist():
        chosen[max(0, mark - 4 * window - 256) : mark + max(2 * window, 1024)] = True
    y = np.full_like(data.y, -1)
    y[marks] = data.y[marks]
    data = replace(data, y=y).take(chosen)
    samples, marks, y = (
        filled(data.samples, model.columns),
        np.flatnonzero(data.y >= 0),
        np.full_like(data.y, -1),
    )
    lasts = window_rows(model.front_end, samples, data.edges)[1]
    paired = answered_marks(marks, lasts, window)
    y[lasts] = np.where(paired >= 0, data.y[marks[paired]], class_indices(data.classes, [model.background]))
    y[np.append(y_for(model, data.classes) == -1, False)[y] & (not data.numeric)] = -1
    return replace(data, samples=samples, y=y)


def with_clock(settings: Settings, hardware: HardwareOptions) -> Settings:
    """Tells the search of the pipeline that will be built, and restates a limit on latency for it."""
    hardware = stream_options(settings.chosen(), hardware) if settings.window else hardware
    limit, stages, clock_mhz = settings.latency_ns, hardware.pipeline or 0, hardware.clock_mhz
    settings = replace(settings, pipeline=stages, clock_mhz=clock_mhz if stages else None)
    if limit is None:
        return settings
    require(hardware.style == "lut", "--latency-ns is estimated for the lut style. Leave out --style.")
    if isinstance(stages, str) or stages == 0:
        return settings
    clock_mhz = clock_mhz or stages * 1000 / limit
    taken = stages * 1000 / clock_mhz
    require(
        taken <= limit * (1 + 1e-9),
        f"{stages} stages at {clock_mhz:g} MHz take {taken:.1f} ns, and --latency-ns allows {limit:g}. "
        "Give fewer stages, or --pipeline auto.",
    )
    return replace(settings, latency_ns=taken, clock_mhz=clock_mhz)


def _within_reach(model: Model, hardware: HardwareOptions) -> HardwareOptions:
    """A clock that is out of reach is no reason to lose a trained model, so it gets the fastest pipeline."""
    try:
        return with_stages(model, hardware)
    except ClockOutOfReach as error:
        warn(f"{error} The design has that pipeline.")
        return replace(hardware, pipeline=error.stages)


def _evenly(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)
