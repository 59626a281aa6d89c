"""The limits of the target `threshold`, as a model stores them."""

from qednet._support import limits
from qednet._support.errors import require
from qednet._support.wording import arg
from qednet.model.part import Part


class GateLimits(Part, frozen=True):
    """What one threshold gate of the user's technology can do."""

    max_fan_in: int
    max_weight: int
    mismatch: float = 0.0  # the standard deviation of each weight's relative error, which gates must bear

    def __post_init__(self) -> None:
        require(
            self.max_fan_in >= 2,
            f"{arg('max_fan_in')} is {self.max_fan_in}, but it takes at least 2 to combine two bits",
        )
        require(
            1 <= self.max_weight <= limits.MAX_GATE_WEIGHT,
            f"{arg('max_weight')} is {self.max_weight}, but it takes 1 to {limits.MAX_GATE_WEIGHT:,}",
        )
        require(
            0 <= self.mismatch <= limits.MAX_MISMATCH,
            f"{arg('mismatch')} is {self.mismatch:g}, but it takes 0 to {limits.MAX_MISMATCH}, such as "
            "0.05 for 5%. Above that, not even a gate of two inputs is reliable.",
        )

    @property
    def fan_in(self) -> int:
        """The most inputs that a gate is given."""
        return min(self.max_fan_in, limits.MAX_GATE_INPUTS)
