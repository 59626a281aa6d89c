"""The main job: from a labelled file to a folder with the model, its Verilog and its report."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from qednet._support.errors import require, warn
from qednet._support.progress import Progress, silent
from qednet.backends.hdl.core import ClockOutOfReach, Speed, check_pipeline, stream_options, with_stages
from qednet.backends.hdl.design import HardwareOptions, design_files
from qednet.backends.hdl.folder import check_folder, write_design
from qednet.backends.hdl.languages import LANGUAGES
from qednet.backends.hdl.ports import Ports
from qednet.data import Dataset, ReadOptions, Source, read_labelled
from qednet.data.labels import class_indices
from qednet.data.options import HOLDOUT
from qednet.flow.report.page import report_html
from qednet.flow.validation import cross_validate, fit_and_test, hold_out, with_typed_labels
from qednet.learn.settings import Settings
from qednet.learn.teacher.given.files import read_teacher
from qednet.model import Model, oracle
from qednet.model.margin import require_two_classes, with_threshold_port
from qednet.model.storage import dumps
from qednet.targets import Area

# Real rows offered to the test bench and the report, which each show only some of them.
_SAMPLE_ROWS = 10_000


@dataclass(frozen=True)
class Build:
    model: Model
    files: list[str]  # relative to the folder
    area: Area  # of the core, with its registers
    speed: Speed
    notes: tuple[str, ...]  # what the reader concluded about the data file


def build(
    data: Source,
    folder: Path,
    reading: ReadOptions,
    settings: Settings,
    hardware: HardwareOptions,
    holdout: float,
    test_path: Source | None = None,
    progress: Progress = silent,
) -> Build:
    """Writes nothing until all is ready, so that a failure leaves an earlier build as it was."""
    check_pipeline(settings.chosen(), hardware)
    settings = with_clock(settings.for_one_trainer(), hardware)
    suffix = LANGUAGES[hardware.language].suffix
    check_folder(folder, ["model.json", "manifest.json", "report.html", f"rtl/{hardware.name}{suffix}"])
    dataset = read_labelled(data, reading, test_path, progress, settings.independent)
    if settings.teacher is not None:
        settings = replace(settings, teacher=read_teacher(settings.teacher, dataset.sparse))
    if dataset.test_rows is not None and holdout not in (0, HOLDOUT.default):
        warn("--holdout has no effect, because there are test rows")
    whole = dataset if dataset.groups is not None else None  # else its memory is freed
    dataset = hold_out(dataset, holdout, settings)
    settings = with_typed_labels(settings, dataset.labels)
    if hardware.threshold_port:
        require_two_classes(len(np.unique(dataset.labels)))
    model = with_threshold_port(fit_and_test(dataset, settings, progress), bool(hardware.threshold_port))
    if whole is not None:
        model = model.with_evidence(cross_validation=cross_validate(whole, settings, model.classes, progress))

    progress("Writing the Verilog", 0)
    rows, labels = _sample(dataset)
    ports = Ports(model, _within_reach(model, hardware))
    files = design_files(model, ports.options, oracle.port_values(model.net, rows))
    progress("Writing the report", 0)
    manifest = json.loads(files["manifest.json"])
    report = report_html(model, manifest, rows, class_indices(model.classes, labels), ports.area())
    files = {"model.json": dumps(model), "report.html": report, **files}
    write_design(folder, files, build_folder=True)
    return Build(model, sorted(files), ports.area(), ports.speed(), dataset.notes)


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


def _sample(dataset: Dataset) -> tuple[np.ndarray, np.ndarray]:
    count = len(dataset.rows)
    chosen = np.linspace(0, count - 1, min(count, _SAMPLE_ROWS)).round().astype(np.int64)
    return dataset.rows[chosen], dataset.labels[chosen]
