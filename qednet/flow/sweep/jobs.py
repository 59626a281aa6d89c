"""Trains designs in local processes or on a Dask cluster, and yields each as it finishes."""

import warnings
from collections.abc import Iterator, Mapping
from concurrent.futures import BrokenExecutor
from copy import copy
from typing import NamedTuple

from joblib import Parallel, cpu_count, delayed

from qednet._support.errors import QedError, QedWarning, warn
from qednet._support.wording import command_line
from qednet.data import Dataset
from qednet.data.recordings import Recordings
from qednet.flow.streams import fit_and_test_recordings
from qednet.flow.validation import fit_and_test
from qednet.learn.settings import Settings
from qednet.model.storage import dumps

ATTEMPTS = 3
CONNECT_SECONDS = 10
RESUME = "Finished designs are saved, so run the same command again to resume"


class Outcome(NamedTuple):
    name: str
    model_text: str = ""
    failure: str | None = None
    warnings: tuple[str, ...] = ()


def train(name: str, settings: Settings, dataset: Dataset | Recordings) -> Outcome:
    """One job. It writes nothing, since a worker need not share the user's disk."""
    with command_line(), warnings.catch_warnings(record=True) as caught:  # a sweep is only a command
        warnings.simplefilter("always", QedWarning)
        try:
            if isinstance(dataset, Recordings):
                model = fit_and_test_recordings(dataset, settings)
            else:
                model = fit_and_test(dataset, settings)
        except QedError as error:
            return Outcome(name, failure=str(error))
    said = tuple(str(warning.message) for warning in caught if warning.category is QedWarning)
    return Outcome(name, dumps(model), warnings=said)


def train_locally(
    designs: Mapping[str, Settings], dataset: Dataset | Recordings, jobs: int | None
) -> Iterator[Outcome]:
    """Starts again on the unfinished designs if a process dies."""
    waiting, n_jobs = dict(designs), min(jobs or cpu_count(), len(designs))
    for _ in range(ATTEMPTS):
        parallel = Parallel(n_jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None)
        try:
            for outcome in parallel([delayed(train)(*design, dataset) for design in waiting.items()]):
                del waiting[outcome.name]
                yield outcome
        except BrokenExecutor:
            warn("a training process died")
        else:
            return
    raise QedError(f"processes keep dying, perhaps for want of memory. {RESUME}, with fewer --jobs.")


def train_on_dask(
    designs: Mapping[str, Settings], dataset: Dataset | Recordings, address: str
) -> Iterator[Outcome]:
    """Not through joblib's Dask backend: that scatters the data, and so loses it with a worker."""
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise QedError("--scheduler needs Dask. Install qednet with its extra, as qednet[dask].") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        remedy = "Give the address that `dask scheduler` prints."
        raise QedError(f"cannot reach a Dask scheduler at {address}: {error}. {remedy}") from None
    with client:
        if not client.nthreads():
            warn("the cluster has no worker yet, so the sweep waits")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            # As a task, the data stays with the scheduler, which can hand it out again.
            data = client.submit(copy, dataset, pure=False)
        names = {client.submit(train, *design, data, pure=False): design[0] for design in designs.items()}
        for future in as_completed(names, loop=client.loop):
            if future.cancelled():
                raise QedError(f"the Dask scheduler at {address} was lost. {RESUME}.")
            try:
                yield future.result()
            except KilledWorker:
                yield Outcome(names[future], failure="each worker that tried it died, perhaps out of memory")
