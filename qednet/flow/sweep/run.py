"""A whole sweep, in a folder from which it can resume."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from pathlib import Path

import msgspec
import numpy as np

from qednet._support.errors import QedError, require, warn
from qednet._support.files import write_file, write_files
from qednet._support.ownership import DIGESTS, Ownership, digests, is_model_file
from qednet._support.plots import plot_bytes
from qednet._support.progress import Progress, silent
from qednet.data import Dataset
from qednet.data.recordings import Recordings
from qednet.flow.sweep.jobs import train_locally, train_on_dask
from qednet.flow.sweep.pareto import AnyPoint, measure_designs, pareto_csv, pareto_figure
from qednet.flow.validation import with_typed_labels
from qednet.learn.settings import Settings
from qednet.model import Model
from qednet.model.storage import loads, read_model

KEY_FILE, TABLE_FILE, PLOT_FILE = "sweep.json", "front.csv", "front.png"
# Other options enter a sweep's key only where they are given, so that a new one leaves old sweeps resumable.
_SHAPE = ("q_nodes", "bits", "input_bits", "refine", "clusters", "luts")
_ALWAYS_KEYED = (*_SHAPE, "effort", "class_weight", "max_fpr", "seed")
DEFAULT_BUDGETS = (64, 128, 256, 512, 1024)


class _Record(msgspec.Struct):
    """sweep.json. It has no digests until a Pareto front is written."""

    data_and_options: str
    recorded: dict[str, str] = msgspec.field(default_factory=dict, name=DIGESTS)

    def dumps(self) -> str:
        return json.dumps(msgspec.to_builtins(self)) + "\n"


def design_grid(
    shared: Settings, budgets: Sequence[int] = (), q_nodes: Sequence[int] = (), bits: Sequence[int] = ()
) -> dict[str, Settings]:
    """Each design's settings by its name, from the smallest. A name holds all that differs between them."""
    require(not (budgets and q_nodes), "--luts chooses the shape itself, so give --luts or -m, not both.")
    budgets = budgets if budgets or q_nodes or bits else DEFAULT_BUDGETS
    shapes = {f"luts{n}": replace(shared, luts=n) for n in sorted(budgets)}
    shapes |= {f"m{m}": replace(shared, q_nodes=m) for m in sorted(q_nodes)}
    grid = product((shapes or {"auto": shared}).items(), sorted(bits) or [shared.bits])
    return {f"{name}-k{k}": replace(settings, bits=k).for_one_trainer() for (name, settings), k in grid}


def run_sweep(
    dataset: Dataset | Recordings,
    designs: Mapping[str, Settings],
    folder: Path,
    validation: float = 0.2,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> tuple[list[AnyPoint], dict[str, str]]:
    """The designs by area, and why any failed. Those that the folder already holds are not trained again."""
    shared = next(iter(designs.values()))
    fitting, ranking = _divided(dataset, validation, shared)
    labels = fitting.classes if isinstance(fitting, Recordings) else fitting.labels
    designs = {name: with_typed_labels(settings, labels) for name, settings in designs.items()}
    paths = {name: folder / f"{name}.json" for name in designs}
    key = _key(dataset, shared, validation)
    ownership = _claim(folder, key, [*(path.name for path in paths.values()), TABLE_FILE, PLOT_FILE])

    models: dict[str, Model] = {}
    for name, path in paths.items():
        with suppress(QedError):  # absent or damaged, so it is trained
            models[name] = read_model(path)
    # The largest go first, so that no worker is left with a long job at the end.
    waiting = {name: designs[name] for name in reversed(list(designs)) if name not in models}
    failures: dict[str, str] = {}
    outcomes = (
        train_on_dask(waiting, fitting, scheduler) if scheduler else train_locally(waiting, fitting, jobs)
    )
    progress(f"{len(models)} of {len(designs)} designs done", len(models) / len(designs))
    for done, (name, text, failure, messages) in enumerate(outcomes if waiting else (), len(models) + 1):
        for message in messages:
            warn(f"{name}: {message}")
        if failure:
            failures[name] = failure
        else:
            ownership.require_free([paths[name].name])
            write_file(paths[name], text)
            models[name] = loads(text)
        progress(f"{done} of {len(designs)} designs done", done / len(designs))
    failures = {name: failures[name] for name in designs if name in failures}
    require(models, "no design could be trained. " + " ".join(map(": ".join, failures.items())))

    points = measure_designs({name: designs[name] for name in designs if name in models}, models, ranking)
    files: dict[str, str | bytes] = {TABLE_FILE: pareto_csv(points)}
    files[PLOT_FILE] = plot_bytes(pareto_figure(points), ".png")
    write_files(folder, ownership.to_write(files | {KEY_FILE: _Record(key, digests(files)).dumps()}))
    return points, failures


def _divided(
    dataset: Dataset | Recordings, share: float, settings: Settings
) -> Iterable[Dataset | Recordings]:
    """What the designs learn from, with the test rows; and what ranks them."""
    rng = np.random.default_rng([settings.seed, 1])
    if isinstance(dataset, Dataset):
        return map(dataset.take, dataset.set_aside(share, "--validation", rng, settings.ordered))
    split = dataset.split(share, settings.window or 1, rng, settings.ordered)
    assert split.test
    return replace(split, test=dataset.test, test_doubt=dataset.test_doubt), split.test


def _arrays(data: Dataset | Recordings) -> list[np.ndarray | None]:
    if isinstance(data, Recordings):
        # Units are named after paths, which another working folder would spell otherwise.
        units = np.unique(data.units, return_inverse=True)[1]
        own = [data.samples, data.classes, data.y, data.edges, units, data.weights]
        return own + (_arrays(data.test) if data.test else [])
    sampling = [data.groups, data.weights, data.test_groups, data.test_weights]
    return [data.rows, data.labels, data.test_rows, data.test_labels, *sampling]


def _key(dataset: Dataset | Recordings, settings: Settings, validation: float) -> str:
    """A digest of all that decides a model, but for what its name says."""
    unnamed = replace(settings, luts=None, q_nodes="auto", bits=Settings.bits)
    changed = [declared.name for declared in unnamed.given(*unnamed.declared)]
    options = {name: getattr(unnamed, name) for name in (*_ALWAYS_KEYED, *changed)}
    # Stored sweeps have 8 for the default, so a cap of 8 needs another key.
    options["input_bits"] = "at most 8" if settings.input_bits == 8 else settings.code_bits
    digest = hashlib.sha256(msgspec.json.encode([options, validation, dataset.columns]))
    for array in _arrays(dataset):
        if array is not None:
            digest.update(f"{array.dtype}{array.shape}".encode())
            digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def _claim(folder: Path, key: str, outputs: list[str]) -> Ownership:
    """Marks the folder as this sweep's, unless that would mix or overwrite other work."""
    mark, earlier = folder / KEY_FILE, None
    with suppress(OSError, msgspec.DecodeError):
        earlier = msgspec.json.decode(mark.read_bytes(), type=_Record)
    resumed = earlier if earlier and earlier.data_and_options == key else None
    # A mark alone, as a sweep that failed at once leaves it, guards nothing.
    require(
        resumed or not earlier or list(folder.glob("*.json")) == [mark],
        f"{folder} holds a sweep of other data or options. Repeat those to resume it, or give another "
        "folder with -o.",
    )

    def is_marked(name: str, content: bytes) -> bool:
        return name == KEY_FILE or (name.endswith(".json") and is_model_file(content))

    recorded = earlier.recorded if earlier else {}
    # Without a mark, even a model here is not this sweep's.
    Ownership(folder, is_marked if earlier else lambda *_: False, recorded).require_free([KEY_FILE, *outputs])
    if not resumed:
        write_file(mark, _Record(key, recorded).dumps())
    return Ownership(folder, is_marked, recorded)
