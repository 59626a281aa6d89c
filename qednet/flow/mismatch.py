"""How a model fares on chips whose threshold gates have inexact weights."""

from dataclasses import asdict, dataclass
from statistics import fmean, pstdev
from typing import Any

from qednet._support import limits
from qednet._support.errors import QedError, counted
from qednet._support.options import Between, Options, Whole, option
from qednet._support.percent import percent
from qednet._support.wording import arg
from qednet.learn.settings import Settings

# Unless the user states an accuracy, a chip is good if it is this close to an exact one.
DEFAULT_LOSS = 0.01
_HEADING = "Chips with mismatch"


@dataclass(frozen=True)
class ChipOptions(Options, heading=_HEADING):
    mismatch: float | None = option(
        None,
        Between(0, 1),
        "Also measure on chips of threshold gates, whose weights have this relative standard deviation.",
        metavar="SHARE",
    )
    chips: int = option(100, Whole(1, limits.MAX_CHIPS), "How many chips to draw.")
    min_accuracy: float | None = option(
        None,
        Between(0, 1),
        "The accuracy at which to give the yield.  [default: a point below an exact chip's]",
        metavar="SHARE",
    )
    seed: int = Settings.declared["seed"].as_field(heading=_HEADING)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.mismatch is None:
            for misplaced in self.given("chips", "min_accuracy", "seed"):
                raise QedError(f"{misplaced} is for drawing chips; give {arg('mismatch')}")


@dataclass(frozen=True)
class Spread:
    mismatch: float
    chips: int
    exact_error: float
    mean_error: float
    deviation: float
    best_error: float
    worst_error: float
    min_accuracy: float
    good_share: float  # the yield
    errors: list[float]  # of each chip

    @classmethod
    def of(cls, errors: list[float], exact_error: float, options: ChipOptions) -> "Spread":
        assert options.mismatch
        wanted = options.min_accuracy or max(0.0, 1 - exact_error - DEFAULT_LOSS)
        return cls(
            mismatch=options.mismatch,
            chips=len(errors),
            exact_error=exact_error,
            mean_error=fmean(errors),
            deviation=pstdev(errors),
            best_error=min(errors),
            worst_error=max(errors),
            min_accuracy=wanted,
            good_share=fmean(1 - error >= wanted - 1e-12 for error in errors),
            errors=errors,
        )

    def lines(self) -> list[tuple[str, str]]:
        chips = f"{counted(self.chips, 'chip')} with a mismatch of {100 * self.mismatch:g}%"
        errors = f"from {percent(self.best_error, 2)} to {percent(self.worst_error, 2)}"
        spread = f"standard deviation {percent(self.deviation, 2)}, {errors}"
        return [
            ("Mismatch", f"{percent(self.mean_error, 2)} error on average over {chips}; {spread}"),
            (
                "Yield",
                f"{percent(self.good_share, 0)} of them reach an accuracy of {percent(self.min_accuracy, 2)}",
            ),
        ]

    def as_dict(self) -> dict[str, Any]:
        return {"yield" if key == "good_share" else key: value for key, value in asdict(self).items()}
