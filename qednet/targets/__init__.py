"""The hardware that a net can be built for, and how a user names it.

A new family of FPGAs is one file beside `ice40.py`, and its module's name in `options.FPGA_NAMES`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from qednet.targets.options import TargetOptions

if TYPE_CHECKING:
    from qednet.targets.registry import DEVICES, FPGAS, TARGETS, Area, Fpga, Target, target_of

__all__ = ["DEVICES", "FPGAS", "TARGETS", "Area", "Fpga", "Target", "TargetOptions", "target_of"]


def __getattr__(name: str) -> Any:
    """Imported on first use, so that a command's --help does not wait for NumPy."""
    if name in __all__:
        return getattr(import_module(f"{__name__}.registry"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
