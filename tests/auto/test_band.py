import numpy as np
import pytest
from scipy import stats

from fastkde import KDE, Histogram, Sketch

X = np.linspace(0.5, 6, 40)
TRUE = stats.gamma(3).pdf(X)


@pytest.mark.parametrize("options", [{}, {"bandwidth": "sj"}, {"bandwidth": 1.5}])
def test_the_band_covers_the_truth_even_for_a_biased_curve(options, rng):
    kdes = [KDE(rng.gamma(3, size=1000), **options) for _ in range(12)]
    low, high = np.array([kde.band(X) for kde in kdes]).transpose(1, 0, 2)
    assert ((low <= TRUE) & (high >= TRUE)).mean() > 0.88
    assert (low[0] <= kdes[0].pdf(X)).all() and (kdes[0].pdf(X) <= high[0]).all()
    assert (high - low).mean() < (0.08 if options.get("bandwidth") == 1.5 else 0.05)


def width(kde, level=0.95):
    low, high = kde.band(X, level)
    return (high - low).mean()


def test_the_width_follows_the_evidence_and_the_level(rng):
    data = rng.gamma(3, size=200_000)
    whole, chain = KDE(data), KDE(data, counts=0.005)
    assert 5 < width(chain) / width(whole) < 25
    assert width(chain, 0.5) / width(chain) == pytest.approx(0.674 / 1.96, rel=0.05)
    counts, edges = np.histogram(data, 60)
    for summary in (Sketch().update(data), Histogram(edges, counts)):
        assert 0.5 < width(KDE(summary)) / width(whole) < 4


def test_units_bounds_circles_and_point_masses(rng):
    data = rng.gamma(3, size=500)
    assert KDE(data * 1e30).band(2e30)[1] * 1e30 == pytest.approx(KDE(data).band(2.0)[1], rel=0.1)
    assert KDE(data, bounds=(0, None)).band(-1.0) == (0, 0)
    assert KDE(data).band(-5.0) == (0, 0)
    circle = KDE(data, period=4)
    assert circle.band(1.0) == pytest.approx(circle.band(9.0))
    mixed = KDE(np.append(data, np.zeros(500)))
    assert mixed.band(2.0) == pytest.approx(np.divide(KDE(data).band(2.0), 2), rel=0.15)
    assert mixed.band(0.0)[1] >= mixed.pdf(0.0) > 10
    assert np.isnan(mixed.band([np.nan])).all()


def test_what_has_no_band_says_so(rng):
    joint = KDE(rng.normal(size=(99, 2)))
    for kde, cause in ((joint, "one dimension"), (joint.marginal(0), "needs the rows")):
        with pytest.raises(ValueError, match=cause):
            kde.band(0.0)
    with pytest.raises(ValueError, match="a few values"):
        KDE([0.5, 7.1] * 20).band(0.0)


def test_the_band_allows_for_a_bump_that_smoothing_flattens(rng):
    """Sampling error alone reaches this peak in a third of the samples."""
    peak = 0.9 * stats.norm.pdf(0) + 0.1 * stats.norm.pdf(0, scale=0.2)
    samples = rng.normal(size=(400, 300)) * np.where(rng.random((400, 300)) < 0.1, 0.2, 1)
    assert np.mean([KDE(rows).band(0.0)[1] >= peak for rows in samples]) > 0.45
