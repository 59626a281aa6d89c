"""Writes a plot to the file that a user named."""

from io import BytesIO
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from qednet._support.errors import require
from qednet._support.files import write_file
from qednet._support.ownership import Ownership

_DPI = 130
_MARK = "Drawn by qednet"
# Each format, with the metadata that marks it and keeps the date out of it.
_FORMATS: dict[str, dict[str, str | None]] = {
    ".png": {"Comment": _MARK},
    ".svg": {"Description": _MARK, "Date": None},
    ".pdf": {"Subject": _MARK, "CreationDate": None},
}


def check_plot_path(path: Path, flag: str) -> None:
    """Call it before the work that the plot is to show."""
    require(
        path.suffix.lower() in _FORMATS,
        f"{flag} takes a file that ends in {', '.join(_FORMATS)}, not {path.name}",
    )
    _require_replaceable(path)


def save_plot(path: Path, figure: Figure) -> None:
    """Replaces only an earlier plot."""
    content = plot_bytes(figure, path.suffix.lower())
    _require_replaceable(path)
    write_file(path, content)


def plot_bytes(figure: Figure, suffix: str) -> bytes:
    """The same figure always gives the same bytes."""
    picture = BytesIO()
    with rc_context({"svg.hashsalt": "qednet"}):
        figure.savefig(picture, format=suffix[1:], dpi=_DPI, metadata=_FORMATS[suffix])
    return picture.getvalue()


def _require_replaceable(path: Path) -> None:
    """An empty file is a place that a script has reserved, and a device or a pipe loses nothing."""
    if path.is_file() and path.stat().st_size:
        path = path.resolve() if path.is_symlink() else path
        ownership = Ownership(
            path.parent, lambda _, content: _MARK.encode() in content, remedy="name another file"
        )
        ownership.require_free([path.name])
