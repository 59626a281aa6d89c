import numpy as np
import pytest

from qednet import QEDClassifier, QedError
from qednet.learn.grid import Grid, grid_of


@pytest.mark.parametrize("shape", ["6x5", "6 X 5", "6,5", "6\N{MULTIPLICATION SIGN}5", (6, 5), [6, 5]])
def test_a_shape_is_read_as_users_type_it(shape):
    assert grid_of(shape, 30) == Grid((6, 5))


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        ("6x", "lengths"),
        ("0", "lengths"),
        ("2x2x2x2", "lengths"),
        ("6x6", "36 columns"),
        ((3, 3), "too small"),
    ],
)
def test_a_shape_that_cannot_be_used_is_refused(shape, cause):
    with pytest.raises(QedError, match=cause):
        grid_of(shape, 30)


def test_a_shift_moves_pixels_and_leaves_channels_and_other_columns():
    image = np.zeros((5, 6, 3))
    image[2, 3] = [1, 2, 3]
    rows = np.tile([*image.ravel(), 7], (200, 1))
    moved = Grid(image.shape).shifted(rows, np.random.default_rng(0))
    assert (moved[:, -1] == 7).all()
    _, down, across, channel = np.nonzero(moved[:, :-1].reshape(-1, *image.shape) == 2)
    assert set(channel) == {1}
    assert set(zip(down - 2, across - 3, strict=True)) == {
        (i, j) for i in (-1, 0, 1) for j in (-1, 0, 1) if i or j
    }


def test_neighbours_stop_at_the_edge():
    assert Grid((5, 5)).neighbours(4) == [3, 8, 9]
    assert Grid((5, 5)).neighbours(25) == []


@pytest.mark.slow
def test_with_a_shape_a_pulse_is_known_at_places_where_training_never_had_it():
    rng = np.random.default_rng(0)

    def pulses(places):
        rows, is_high = rng.normal(0, 0.1, (600, 12)), rng.random(600) < 0.5
        rows[np.arange(600), rng.choice(places, 600)] += np.where(is_high, 2, -2)
        return rows, is_high

    known, new = pulses([2, 5, 8]), pulses([1, 3, 4, 6, 7, 9])
    plain, shaped = (
        QEDClassifier(luts=60, effort=0.05, shape=shape, random_state=0).fit(*known).score(*new)
        for shape in (None, 12)
    )
    assert plain < 0.7 and shaped > 0.95
