"""From users' files to numeric rows and labels.

A reader for each format yields `Block`s of rows. `read_labelled` joins them and settles what each column is;
`read_chunks` passes them one at a time through the columns of a trained model.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from qednet.data.options import Paths, ReadOptions, Source

if TYPE_CHECKING:
    from qednet.data.chunks import read_chunks, read_labelled_chunks
    from qednet.data.dataset import Dataset
    from qednet.data.training import read_labelled

__all__ = [
    "Dataset",
    "Paths",
    "ReadOptions",
    "Source",
    "read_chunks",
    "read_labelled",
    "read_labelled_chunks",
]
_HOMES = {"Dataset": "dataset", "read_labelled": "training"}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that a command's --help does not wait for NumPy."""
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'chunks')}"), name)
