import numpy as np
import pytest

from fastkde import find_extrema

CURVE = [3, 0, 2, 2, 2, 1, 5, 4, 4.5, 0]


@pytest.mark.parametrize(
    ("options", "indices"),
    [
        ({}, [3, 6, 8]),
        ({"kind": "min"}, [1, 5, 7]),
        ({"kind": "both"}, [1, 3, 5, 6, 7, 8]),
        ({"height": 3}, [6, 8]),
        ({"prominence": 1}, [3, 6]),
        ({"largest": 1, "kind": "both"}, [1, 6]),
        ({"ends": True}, [0, 3, 6, 8]),
        ({"ends": True, "kind": "min"}, [1, 5, 7, 9]),
    ],
)
def test_options_select_extrema(options, indices):
    assert [found.index for found in find_extrema(CURVE, **options)] == indices


def test_locations_come_from_x():
    (found,) = find_extrema([0, 2, 1], [10, 20, 30])
    assert (found.location, found.value, found.prominence) == (20, 2, 1)


def test_a_flat_curve_has_none():
    assert find_extrema([1, 1, 1], kind="both", ends=True) == ()


@pytest.mark.parametrize(
    ("y", "x"), [([], None), ([1, np.nan], None), ([[1, 2]], None), ([1, 2], [1])]
)
def test_bad_curves_are_refused(y, x):
    with pytest.raises(ValueError, match=r"y h|x has"):
        find_extrema(y, x)
