"""The settings that the baselines take, and the values that each may have."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from qednet._support.errors import require
from qednet._support.options import Between, Choice, Switch, Values, Whole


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


_COUNTS = ("max_iter", "patience", "hidden_units", "centres", "degree", "noise_copies", "batch_size")
_SIZES = ("target", "weight_norm", "learning_step", "sigmoid_scale", "step_growth", "radius")
_NOISES = ("input_noise", "weight_noise", "target_noise", "initial_spread")
_ALLOWED: dict[str, Values] = {
    **dict.fromkeys(_COUNTS, Whole(1)),
    **dict.fromkeys(_SIZES, Between(0)),
    **dict.fromkeys([*_NOISES, "antiregularization", "weight_decay", "hidden_step"], Between(0, ends="[)")),
    **dict.fromkeys(["balance_targets", "early_stopping", "ratio", "shared_radius"], Switch()),
    "noise_neighbours": Whole(0),
    "shrinkage": Between(0, 1, "[]"),
    "validation_fraction": Between(0, 1, "[)"),
    "cost": Choice("squares", "entropy"),
    "activation": Choice("tanh", "linear"),
    "scaling": Choice("centre", "standardize", "whiten"),
    "feature_map": Choice("polynomial", "radial"),
    "rule": Choice("vote", "weighted", "multinomial"),
}
_ALSO: dict[str, tuple[str | None, ...]] = {
    **dict.fromkeys(["learning_step", "sigmoid_scale", "step_growth", "radius"], ("auto",)),
    **dict.fromkeys(["weight_decay", "initial_spread", "shrinkage"], ("auto",)),
    **dict.fromkeys(["hidden_step", "feature_map"], (None,)),
    "batch_size": ("auto", None),
}


def check_parameters(parameters: Mapping[str, Any]) -> None:
    for name, value in parameters.items():
        if name in _ALLOWED and _ALLOWED[name].plain(value) is None:
            others = _ALSO.get(name, ())
            choices = " or ".join([_ALLOWED[name].allowed, *map(repr, others)])
            require(value in others, f"{name} must be {choices}, not {value!r}")


def given_or(setting: float | str | None, default: float) -> float:
    """The default stands for "auto" or None."""
    return default if setting is None or isinstance(setting, str) else setting
