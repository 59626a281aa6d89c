"""Rates as text."""

from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Decimal

_RESIDUE = 1e-12  # of float arithmetic, in a rate that is really none or all


def percent(rate: float | None, decimals: int = 1, rounding: str = ROUND_HALF_EVEN) -> str:
    """With more decimals where its distance from none or from all needs them for two significant digits.

    >>> percent(0.25), percent(1e-5), percent(0.99987), percent(0), percent(None)
    ('25.0%', '0.0010%', '99.987%', '0.0%', '-')
    """
    if rate is None:
        return "-"
    if _RESIDUE < (nearest := min(rate, 1 - rate)) < 0.01:
        decimals = max(decimals, -1 - Decimal(f"{nearest:.1e}").adjusted())
    return f"{Decimal(str(abs(rate))).scaleb(2).quantize(Decimal(1).scaleb(-decimals), rounding):f}%"


def percent_up(rate: float) -> str:
    """An upper limit. It is rounded up, so that it stays true."""
    return percent(rate, rounding=ROUND_CEILING)


def percent_down(rate: float) -> str:
    """A lower limit."""
    return percent(rate, rounding=ROUND_FLOOR)
