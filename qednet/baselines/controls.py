"""The settings that the baselines take, and the values that each may have."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import isfinite
from numbers import Integral, Real
from typing import Any

from qednet._support.errors import require


@dataclass(kw_only=True, repr=False, eq=False)
class CommonControls:
    """The complexity controls of both perceptrons, as docs/reference/baselines.md lists them."""

    max_iter: int = 300
    learning_step: float | str = "auto"
    step_growth: float | str = "auto"
    cost: str = "squares"
    activation: str = "tanh"
    target: float = 1.0
    balance_targets: bool = False
    weight_decay: float | str = "auto"
    antiregularization: float = 0.0
    weight_norm: float = 5.0
    input_noise: float = 0.0
    noise_neighbours: int = 0
    weight_noise: float = 0.0
    target_noise: float = 0.0
    scaling: str = "whiten"
    shrinkage: float | str = "auto"
    sigmoid_scale: float | str = 1.0
    early_stopping: bool = False
    validation_fraction: float = 0.15
    patience: int = 30


@dataclass(kw_only=True)
class Controls(CommonControls):
    """How a network is trained. An estimator's attribute of the same name overrides each."""

    batch_size: int | str | None = None
    hidden_step: float | None = None

    @property
    def noisy(self) -> bool:
        return bool(self.input_noise or self.weight_noise or self.target_noise)


@dataclass(frozen=True)
class _Allowed:
    """The numbers that pass a test, and some other values."""

    wording: str = ""
    test: Callable[[Any], bool] = lambda number: False
    others: tuple[Any, ...] = ()

    def also(self, *others: Any) -> "_Allowed":
        return _Allowed(self.wording, self.test, others)

    def check(self, name: str, value: Any) -> None:
        number = isinstance(value, Real) and isfinite(value) and self.test(value)
        choices = " or ".join(filter(None, [self.wording, *map(repr, self.others)]))
        require(number or value in self.others, f"{name} must be {choices}, not {value!r}")


_COUNT = _Allowed("a whole number from 1", lambda x: isinstance(x, Integral) and int(x) >= 1)
_WHOLE = _Allowed("a whole number from 0", lambda x: isinstance(x, Integral) and int(x) >= 0)
_POSITIVE = _Allowed("a number above 0", lambda x: x > 0)
_AMOUNT = _Allowed("a number from 0", lambda x: x >= 0)
_FLAG = _Allowed(others=(True, False))
_ALLOWED = {
    **dict.fromkeys(["max_iter", "patience", "hidden_units", "centres", "degree", "noise_copies"], _COUNT),
    **dict.fromkeys(["target", "weight_norm"], _POSITIVE),
    **dict.fromkeys(["learning_step", "sigmoid_scale", "step_growth", "radius"], _POSITIVE.also("auto")),
    **dict.fromkeys(["antiregularization", "input_noise", "weight_noise", "target_noise"], _AMOUNT),
    **dict.fromkeys(["weight_decay", "initial_spread"], _AMOUNT.also("auto")),
    **dict.fromkeys(["balance_targets", "early_stopping", "ratio", "shared_radius"], _FLAG),
    "batch_size": _COUNT.also("auto", None),
    "hidden_step": _AMOUNT.also(None),
    "noise_neighbours": _WHOLE,
    "shrinkage": _Allowed("a number from 0 to 1", lambda x: 0 <= x <= 1, ("auto",)),
    "validation_fraction": _Allowed("a number from 0 and below 1", lambda x: 0 <= x < 1),
    "cost": _Allowed(others=("squares", "entropy")),
    "activation": _Allowed(others=("tanh", "linear")),
    "scaling": _Allowed(others=("centre", "standardize", "whiten")),
    "feature_map": _Allowed(others=("polynomial", "radial", None)),
    "rule": _Allowed(others=("vote", "weighted", "multinomial")),
}


def check_parameters(parameters: Mapping[str, Any]) -> None:
    for name, value in parameters.items():
        if name in _ALLOWED:
            _ALLOWED[name].check(name, value)
