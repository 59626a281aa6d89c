"""How the library reports progress without knowing who listens."""

from collections.abc import Callable

# Called with the name of the current step and the fraction of that step that is done.
Progress = Callable[[str, float], None]


def silent(step: str, fraction: float) -> None:
    """The listener for callers that show no progress."""
