"""Reading an HDF5 dataset where h5py alone would fail, or would make up values."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from qednet.errors import QedError, require


def readable(dataset: Any) -> Any:
    """The dataset, or a stand-in that is sliced as it is."""
    _check_storage(dataset)
    return _WithBooleans(dataset) if dataset.id.get_type().detect_class(h5py.h5t.BITFIELD) else dataset


def _check_storage(dataset: Any) -> None:
    properties, name = dataset.id.get_create_plist(), dataset.name.lstrip("/")
    for code, _, _, title in map(properties.get_filter, range(properties.get_nfilters())):
        if not h5py.h5z.filter_avail(code):
            with suppress(ModuleNotFoundError):
                import hdf5plugin  # noqa: F401 (it registers its filters)
        require(
            h5py.h5z.filter_avail(code),
            f"{name} is compressed with {title.decode(errors='replace')!r} (HDF5 filter {code}), which h5py "
            "lacks. Save it with zlib or gzip compression. For Blosc, bzip2, LZ4 or Zstandard, it is enough "
            "to pip install hdf5plugin.",
        )
    # HDF5 gives a fill value, and no error, for the rows of a source that is not there.
    own = Path(dataset.file.filename)
    for source in dataset.virtual_sources() if dataset.is_virtual else ():
        try:
            with h5py.File(own if source.file_name == "." else own.parent / source.file_name) as file:
                _check_storage(file[source.dset_name])
        except (OSError, KeyError):
            raise QedError(
                f"{name} is a virtual dataset, and its source {source.dset_name!r} in {source.file_name!r} "
                "cannot be read. Put that file where it was when this one was saved."
            ) from None


class _WithBooleans:
    """PyTables writes a boolean as a field of one bit, which HDF5 converts to no other type."""

    def __init__(self, dataset: Any) -> None:
        self._id, self._type, self.shape = dataset.id, dataset.id.get_type(), dataset.shape
        is_plain = self._type.get_class() == h5py.h5t.BITFIELD and dataset.dtype.itemsize == 1
        self._stored, self.dtype = dataset.dtype, np.dtype(bool) if is_plain else dataset.dtype

    def __getitem__(self, key: slice | tuple[slice, ...]) -> np.ndarray:
        slices = key if isinstance(key, tuple) else (key, *[slice(None)] * (len(self.shape) - 1))
        spans = [range(length)[part] for length, part in zip(self.shape, slices, strict=True)]
        values, space = np.empty(tuple(map(len, spans)), self._stored), self._id.get_space()
        space.select_hyperslab(tuple(span.start for span in spans), values.shape)
        self._id.read(h5py.h5s.create_simple(values.shape), space, values, self._type)
        return values.astype(self.dtype, copy=False)
