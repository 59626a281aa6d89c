import numpy as np
import pytest

from qednet._support.percent import percent, percent_down, percent_up


@pytest.mark.parametrize(
    ("rate", "text"),
    [
        (0.5, "50.0%"),
        (0.00999, "1.0%"),
        (1e-5, "0.0010%"),
        (7e-6, "0.00070%"),
        (1 - 1e-5, "99.9990%"),
        (1 - 1e-16, "100.0%"),
        (-1e-17, "0.0%"),
        (1, "100.0%"),
    ],
)
def test_text(rate, text):
    assert percent(rate) == text


def test_two_digits_survive_at_either_end_and_limits_stay_true():
    for gap in np.geomspace(1e-9, 0.5, 200):
        for rate in (gap, 1 - gap):
            low, near, high = (float(show(rate)[:-1]) / 100 for show in (percent_down, percent, percent_up))
            assert low - 1e-15 <= rate <= high + 1e-15
            assert abs(near - rate) <= 0.051 * gap
            assert high - low <= 0.11 * gap
