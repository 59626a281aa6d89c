"""Measured numbers as text."""

from decimal import ROUND_CEILING, ROUND_HALF_EVEN, Context

_PLAIN = range(-6, 12)  # the powers of ten that are written out


def figure(value: float | None, digits: int = 4, rounding: str = ROUND_HALF_EVEN) -> str:
    """With this many significant digits.

    >>> figure(12345.6), figure(-0.000123456), figure(2), figure(3e-20), figure(None)
    ('12,350', '-0.0001235', '2', '3e-20', '-')
    """
    if value is None:
        return "-"
    rounded = Context(digits, rounding).create_decimal(repr(float(value) + 0.0)).normalize()
    return f"{rounded:,f}" if rounded.adjusted() in _PLAIN else f"{rounded:e}"


def figure_up(limit: float | None) -> str:
    """An upper limit. It is rounded up, so that it stays true."""
    return figure(limit, 3, ROUND_CEILING)
