import numpy as np
import pytest
from matplotlib.figure import Figure

from fastkde import KDE
from tests.datasets import load


def drawn(kde, **options):
    ax = kde.plot(Figure().add_subplot(), **options)
    ax.figure.draw_without_rendering()
    return ax


def test_the_curve_has_labelled_peaks_and_a_histogram():
    kde = KDE(load("faithful.csv:waiting"))
    ax = drawn(kde, histogram=True, label="waiting")
    x, y = ax.lines[0].get_data()
    assert y == pytest.approx(kde.pdf(x))
    assert sorted(float(text.get_text()) for text in ax.texts) == pytest.approx([53, 80], abs=2)
    assert len(ax.collections) == 1


def test_an_atom_is_a_stem_and_an_outlier_does_not_squeeze_the_view(rng):
    ax = drawn(KDE(np.r_[np.zeros(700), rng.normal(5, 1, 299), 1e9]), peaks=False)
    assert [text.get_text() for text in ax.texts] == ["70%"]
    assert ax.get_xlim()[1] < 20


@pytest.mark.parametrize("start", [np.datetime64("2024-03-01"), np.timedelta64(0, "s")])
def test_times_can_be_drawn(start, rng):
    times = start + rng.normal(0, 1e6, 500).astype("m8[s]")
    assert len(drawn(KDE(times), histogram=True).texts) == 1
