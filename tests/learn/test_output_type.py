import numpy as np
import pytest

from qednet._support.errors import QedError, QedWarning
from qednet.learn.output_type import output_type_of

EVEN = np.linspace(0, 1, 101)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("y", "name"),
    [
        (4000 * EVEN, "u12"),
        (1000**EVEN, "u14.4"),
        (EVEN - 0.5, "s10.9"),
        (EVEN * 1e-6, "u10.29"),
        (1e6 + EVEN, "u29.9"),
        (np.array([0.0, 1, 1, 0]), "u9.8"),
        (np.zeros(3), "u1"),
    ],
)
def test_an_automatic_type_holds_the_labels_and_draws_no_warning(y, name):
    assert str(output_type_of("auto", y)) == str(output_type_of(name, y)) == name


def test_labels_that_no_type_tells_apart_are_refused():
    for y in (1e12 * EVEN, 1e-30 * EVEN, 4e9 + EVEN / 10):
        with pytest.raises(QedError, match="Scale or shift them"):
            output_type_of("auto", y)


def test_a_type_that_suits_the_labels_badly_is_told_with_one_that_would():
    with pytest.warns(QedWarning, match=r"15 of 101 training labels lie outside .*output_type='u10.1' would"):
        output_type_of("u8", 300 * EVEN)
    with pytest.warns(QedWarning, match="steps of 1, which are coarse"):
        output_type_of("u8", EVEN)
    with pytest.raises(QedError, match=r"lie outside .* run from -300 to -1"):
        output_type_of("u8", -1 - 299 * EVEN)
