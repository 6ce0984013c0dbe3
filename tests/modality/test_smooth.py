import numpy as np
import pytest
from numpy.testing import assert_allclose
from statsmodels.tsa.statespace.structural import UnobservedComponents

from fastkde import find_extrema, smooth


@pytest.mark.parametrize(
    ("method", "window"),
    [
        ("flat", np.ones),
        ("hann", np.hanning),
        ("hamming", np.hamming),
        ("bartlett", np.bartlett),
        ("blackman", np.blackman),
    ],
)
def test_windows_are_centred_weighted_means(method, window, rng):
    y = rng.normal(size=50)
    assert_allclose(
        smooth(y, method, window=7)[3:-3], np.convolve(y, window(7) / window(7).sum(), "valid")
    )


@pytest.mark.parametrize("period", [None, 4])
def test_the_kalman_smoother_matches_statsmodels(period, rng):
    y = rng.normal(size=60).cumsum()
    model = UnobservedComponents(y, "llevel", seasonal=period, use_exact_diffuse=True)
    fit = model.smooth([1] + [40 / 11**2] * (2 if period else 1))
    expected = fit.level.smoothed + (fit.seasonal.smoothed if period else 0)
    assert_allclose(smooth(y, "kalman", period=period), expected, atol=1e-7)


def test_smoothing_leaves_the_real_peaks(rng):
    y = np.sin(np.linspace(0, 6 * np.pi, 600)) + rng.normal(0, 0.2, 600)
    assert len(find_extrema(smooth(y, window=61), prominence=0.1)) == 3


@pytest.mark.parametrize("size", [1, 2, 3])
@pytest.mark.parametrize("method", ["hann", "kalman"])
def test_short_curves_keep_their_level(method, size):
    assert_allclose(smooth([2.0] * size, method), 2)


@pytest.mark.parametrize(
    "options", [{"window": 4}, {"window": 99}, {"period": 3}, {"method": "mean"}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        smooth(range(20), **options)
