"""Writes a plot to the file that a user named."""

from io import BytesIO
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from qednet.errors import require
from qednet.files import write_file

# Each format, with the metadata that keeps the date out of it.
_FORMATS: dict[str, dict[str, None]] = {".png": {}, ".svg": {"Date": None}, ".pdf": {"CreationDate": None}}


def check_plot_path(path: Path, flag: str) -> None:
    """Call it before the work that the plot is to show."""
    require(
        path.suffix.lower() in _FORMATS,
        f"{flag} takes a file that ends in {', '.join(_FORMATS)}, not {path.name}",
    )


def save_plot(path: Path, figure: Figure) -> None:
    """The same figure always gives the same bytes."""
    suffix, picture = path.suffix.lower(), BytesIO()
    with rc_context({"svg.hashsalt": "qednet"}):
        figure.savefig(picture, format=suffix[1:], dpi=130, metadata=_FORMATS[suffix])
    write_file(path, picture.getvalue())
