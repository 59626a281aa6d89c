"""What a user may ask of training."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Settings:
    q_nodes: int | Literal["auto"] = "auto"
    bits: int = 4
    input_bits: int = 8
    refine: bool = True
    clusters: int | None = None
    luts: int | None = None
    effort: float = 1.0  # multiplies the work that the search under `luts` does
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None
    max_fpr: float | None = None
    seed: int = 0
