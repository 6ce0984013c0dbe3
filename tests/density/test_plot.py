import itertools

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from fastkde import KDE, compare, each, find_modes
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
    assert [text.get_text() for text in ax.texts] == ["70% at 0"]
    assert ax.get_xlim()[1] < 20


@pytest.mark.parametrize("start", [np.datetime64("2024-03-01"), np.timedelta64(0, "s")])
def test_times_can_be_drawn(start, rng):
    times = start + rng.normal(0, 1e6, 500).astype("m8[s]")
    assert len(drawn(KDE(times), histogram=True).texts) == 1


def boxes(ax):
    """Those of every visible label and tick label."""
    texts = [*ax.texts]
    for axis in (ax.xaxis, ax.yaxis):
        low, high = sorted(axis.get_view_interval())
        ticks = zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=False)
        texts += [text for place, text in ticks if low <= place <= high]
    return [(text.get_text(), text.get_window_extent()) for text in texts if text.get_text()]


def assert_no_overlap(ax):
    ax.figure.draw_without_rendering()
    assert len(ax.texts) <= 5
    for (one, box), (other, beside) in itertools.combinations(boxes(ax), 2):
        assert not box.overlaps(beside), (one, other)


SHAPES = {
    "comb": lambda rng: rng.normal(rng.integers(8, size=4000), 0.08) + 1e6,
    "atoms": lambda rng: np.r_[rng.normal(size=900), np.repeat([0, 0.05, 0.1, -999], 200)],
    "heavy": lambda rng: rng.lognormal(8, 3, 3000),
    "zeros": lambda rng: rng.lognormal(2, 2, 3000).round(),
    "tiny": lambda rng: rng.normal(1, 0.001, 500) * 1e-7,
    "dates": lambda rng: np.datetime64("2024-03-01") + rng.gamma(2, 1e6, 900).astype("m8[s]"),
    "durations": lambda rng: rng.gamma(5, 900, 900).astype("m8[s]"),
    "codes": lambda rng: rng.choice([1.5, 20.25, 30000.125, 999999], 500),
}


@pytest.mark.parametrize("width", [3, 9])
@pytest.mark.parametrize("shape", SHAPES)
def test_no_two_labels_overlap(shape, width, rng):
    data, groups = SHAPES[shape](rng), rng.integers(30, size=4000)
    for draw in (KDE(data).plot, find_modes(data).plot, each(data, groups[: data.size]).plot):
        assert_no_overlap(draw(Figure((width, 2.6), layout="constrained").add_subplot()))


def area(line, logs=False):
    x, y = line.get_data()
    return np.trapezoid(y, np.log10(x) if logs else x)


def test_skewed_data_get_the_density_of_their_logs(rng):
    kde = KDE(pd.Series(rng.lognormal(0, 2, 3000), name="size"))
    ax = drawn(kde)
    assert (ax.get_xscale(), ax.get_xlabel(), ax.get_ylim()[0]) == ("log", "size", 0)
    assert area(ax.lines[0], logs=True) == pytest.approx(1, abs=0.01)
    assert drawn(kde, log_scale=False).get_xscale() == "linear"
    # A second curve follows the axis that it finds.
    KDE(rng.normal(50, 5, 900)).plot(ax, peaks=False)
    assert area(ax.lines[-1], logs=True) == pytest.approx(1, abs=0.01)
    assert kde.plot(drawn(KDE(rng.normal(size=99)))).get_xscale() == "linear"


def test_the_shaded_band_is_that_of_the_estimate(rng):
    kde = KDE(rng.normal(size=500))
    x, y = drawn(kde, band=0.8).collections[0].get_paths()[0].vertices.T
    assert y.max() == pytest.approx(kde.band(x, 0.8)[1].max())


def test_contours_enclose_their_share_of_the_rows(rng):
    rows = np.c_[rng.lognormal(0, 1.5, 4000), rng.normal(size=4000)]
    ax = drawn(KDE(rows), kind="contour", masses=[0.5])
    (path,) = ax.collections[0].get_paths()
    assert path.contains_points(rows).mean() == pytest.approx(0.5, abs=0.03)
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "linear")


def test_each_kind_of_joint_picture(rng):
    kde = KDE(rng.normal(size=(300, 2)))
    assert drawn(kde).collections[0].filled
    assert isinstance(drawn(kde, kind="heatmap").collections[0].norm, LogNorm)
    assert len(drawn(kde, kind="scatter").collections[0].get_offsets()) == 300
    table = pd.DataFrame(rng.normal(size=(300, 3)), columns=list("abc")).assign(t=["u", "v"] * 150)
    panels = drawn(KDE(table)).child_axes
    assert [panel.get_xlabel() for panel in panels] == ["", "", "a", "", "b", "c"]


def test_groups_share_an_axis(rng):
    many = each({"x": rng.normal([0, 9] * 400), "g": ["_a", "$b$"] * 400}, by="g")
    ax = many.plot(Figure().add_subplot())
    assert [text.get_text() for text in ax.get_legend().texts] == ["$b$", "_a"]
    assert [area(line) for line in ax.lines] == pytest.approx([1, 1], abs=0.01)
    for kind, lowest in (("ridgeline", 1), ("violin", 1.45)):
        ax = many.plot(Figure().add_subplot(), kind=kind)
        assert [text.get_text() for text in ax.get_yticklabels()] == ["$b$", "_a"]
        assert max(np.nanmax(line.get_ydata()) for line in ax.lines) == pytest.approx(
            lowest, abs=0.02
        )


def test_a_comparison_shades_its_regions(rng):
    result = compare(rng.normal(1, 1, 900), rng.normal(size=900))
    ax = result.plot(Figure().add_subplot(), labels=("new", "old"))
    assert len(ax.patches) == len(result.regions) >= 2
    assert "surely more in new" in [text.get_text() for text in ax.get_legend().texts]


def test_a_wide_count_column_of_a_table_is_a_curve(rng):
    table = np.c_[1 + rng.negative_binomial(1, 0.02, 300), rng.normal(size=300)]
    assert not drawn(KDE(table).marginal(0)).patches


def test_bars_get_whiskers_for_a_band_and_give_way_to_a_log_axis(rng):
    kde = KDE(rng.poisson(3, 400))
    low, high = drawn(kde, band=True).collections[0].get_segments()[3][:, 1]
    assert (low, high) == pytest.approx(kde.pmf(3) + np.array([-0.04, 0.04]), abs=0.005)
    assert drawn(kde, log_scale=True).get_xscale() != "linear"


def test_a_low_curve_does_not_cut_off_a_high_one_on_shared_axes(rng):
    left, right = Figure().subplots(1, 2, sharey=True)
    KDE(rng.normal(size=500)).plot(left)
    KDE(rng.normal(0, 9, 500)).plot(right)
    assert left.get_ylim()[1] > left.lines[0].get_ydata().max()
