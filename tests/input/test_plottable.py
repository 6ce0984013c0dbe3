"""Histograms of other libraries."""

import boost_histogram as bh
import numpy as np
import pytest
from uhi.numpy_plottable import ensure_plottable_histogram

from fastkde import KDE, Histogram, Sketch, compare, each, find_modes, kdeplot, profile


@pytest.mark.parametrize(
    "weight", [lambda x, rng: 50 * rng.exponential(size=x.size), lambda x, rng: np.exp(x)]
)
def test_weights_add_no_evidence(weight, rng):
    def filled():
        x = rng.normal(size=3000)
        empty = bh.Histogram(bh.axis.Regular(30, -5, 5), storage=bh.storage.Weight())
        return empty.fill(x, weight=weight(x, rng))

    assert sum(compare(filled(), filled()).pvalue < 0.05 for _ in range(20)) <= 3


def test_rows_that_overflow_lie_in_an_open_bin(rng):
    rows = rng.normal(size=20_000)
    kde = KDE(bh.Histogram(bh.axis.Regular(20, -1.5, 1)).fill(rows))
    assert kde.cdf([-1.501, 0, 0.999]) == pytest.approx([0.067, 0.5, 0.841], abs=0.01)


def test_a_circular_axis_is_a_period(rng):
    angles = rng.vonmises(0, 4, 5000) % (2 * np.pi)
    filled = bh.Histogram(bh.axis.Regular(36, 0, 2 * np.pi, circular=True)).fill(angles)
    assert KDE(filled).pdf(-0.3) == pytest.approx(KDE(filled).pdf(2 * np.pi - 0.3))
    assert len(find_modes(filled)) == 1


@pytest.mark.parametrize("stop", [40, 7])
def test_an_integer_axis_holds_whole_numbers(stop, rng):
    counts = rng.poisson(4, 5000)
    kde = KDE(bh.Histogram(bh.axis.Integer(0, stop)).fill(counts))
    assert kde.pmf(np.arange(7)) == pytest.approx(np.bincount(counts)[:7] / 5000, abs=0.01)


def test_any_histogram_of_the_protocol_is_taken(rng):
    counts, edges = np.histogram(rng.normal(size=5000), 30)
    wrapped, own = ensure_plottable_histogram((counts, edges)), KDE(Histogram(edges, counts))
    assert KDE(wrapped).pdf(0) == each({"x": wrapped})["x"].pdf(0) == pytest.approx(own.pdf(0))


def test_an_axis_of_text_is_refused():
    with pytest.raises(ValueError, match="one axis of rising numbers"):
        KDE(bh.Histogram(bh.axis.StrCategory(["a", "b"])).fill(["a", "b", "b"]))


def test_counts_are_never_taken_for_rows(rng):
    filled = bh.Histogram(bh.axis.Regular(20, -3, 3)).fill(rng.normal(size=500))
    for call in (Sketch().update, kdeplot):
        with pytest.raises(TypeError, match="the rows themselves"):
            call(filled)
    assert not profile(filled)


def test_a_circular_integer_axis_repeats(rng):
    months = bh.Histogram(bh.axis.Integer(1, 13, circular=True)).fill(rng.integers(1, 13, 6000))
    assert KDE(months).pmf([1, 12]) == pytest.approx([1 / 12] * 2, abs=0.015)
