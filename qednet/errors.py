"""What qednet raises when the fault is in its input and not in itself."""


class QedError(ValueError):
    """A mistake that the user can mend. The message names the cause and the remedy."""


class QedWarning(UserWarning):
    """Something that the user should know, though the work goes on."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise QedError(message)
