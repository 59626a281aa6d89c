"""Tiny threshold-logic nets, with Verilog or VHDL proved to equal them and a guarantee on their error."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from qednet._support.errors import CheckFailed, QedError

if TYPE_CHECKING:
    from qednet.chip_loader import ChipLoader
    from qednet.estimator import QEDClassifier, QEDDetector, QEDRegressor
    from qednet.estimator.retraining import retrain
    from qednet.predictor import load

__all__ = [
    "CheckFailed",
    "ChipLoader",
    "QEDClassifier",
    "QEDDetector",
    "QEDRegressor",
    "QedError",
    "load",
    "retrain",
]

# Imported on first use, so that `qed --help` does not wait for scikit-learn and Numba.
_HOMES = {
    "ChipLoader": "qednet.chip_loader",
    "QEDClassifier": "qednet.estimator",
    "QEDDetector": "qednet.estimator",
    "QEDRegressor": "qednet.estimator",
    "load": "qednet.predictor",
    "retrain": "qednet.estimator.retraining",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    if name in ("baselines", "bounds"):
        return import_module(f"qednet.{name}")
    raise AttributeError(f"module 'qednet' has no attribute {name!r}")
