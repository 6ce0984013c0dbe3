"""Each argument means what it does in seaborn."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import seaborn
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from fastkde import kdeplot

_rng = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "x": _rng.normal([20, 26, 26, 26] * 1500, 2),
        "y": _rng.normal(size=6000),
        "g": ["b", "a", "a", "a"] * 1500,
        "w": [3, 1, 1, 1] * 1500,
    }
)


def drawn(draw=kdeplot, data=TABLE, **options):
    return draw(data, ax=Figure().add_subplot(), **options)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"hue": "g"},
        {"hue": "g", "common_norm": False},
        {"hue": "g", "weights": "w"},
        {"hue": "g", "multiple": "stack", "fill": False},
        {"hue": "g", "log_scale": True},
        {"hue": "g", "hue_order": ["a"]},
    ],
)
def test_curves_are_seaborns(options):
    ours, theirs = (drawn(draw, x="x", **options) for draw in (kdeplot, seaborn.kdeplot))
    assert (ours.get_xscale(), ours.get_xlabel()) == (theirs.get_xscale(), "x")
    for own, other in zip(ours.lines, theirs.lines[::-1], strict=True):
        x, y = other.get_data()
        assert abs(np.interp(x, *own.get_data()) - y).max() < 0.1 * y.max()


def test_the_other_arguments():
    ax = drawn(x="x", hue="g", palette={"a": "red", "b": "blue"}, fill=True, clip=(18, 25))
    assert [text.get_text() for text in ax.get_legend().texts] == ["b", "a"]
    assert [to_hex(line.get_color()) for line in ax.lines] == ["#0000ff", "#ff0000"]
    assert len(ax.collections) == 2 and ax.lines[0].get_xdata()[[0, -1]].tolist() == [18, 25]
    assert drawn(x="x", hue="g", multiple="fill").get_ylim() == (0, 1)
    assert drawn(y="x").get_ylabel() == "x" and drawn(y="x").lines[0].get_ydata().min() > 5
    tops = [drawn(x="x", bw_adjust=adjust).lines[0].get_ydata().max() for adjust in (1, 4)]
    assert tops[1] < 0.9 * tops[0]


def test_wide_data_arrays_and_missing_values():
    assert len(drawn(data=pl.from_pandas(TABLE[["x", "y", "g"]])).lines) == 2
    assert len(drawn(data=np.r_[TABLE.x, np.nan]).lines) == 1
    assert len(drawn(data=None, x=TABLE.x, hue=[None, "a", "b"] * 2000).lines) == 2


def test_levels_are_the_share_below_each_contour():
    rows = TABLE[["x", "y"]].to_numpy()
    paths = drawn(x="x", y="y", levels=[0.2, 0.7]).collections[0].get_paths()
    assert [path.contains_points(rows).mean() for path in paths] == pytest.approx(
        [0.8, 0.3], abs=0.03
    )
    assert len(drawn(x="x", y="y", hue="g", levels=4, fill=True).collections) == 2


def test_a_group_that_cannot_be_drawn_is_named():
    with pytest.warns(UserWarning, match="'c' is not drawn: data has one row"):
        assert len(drawn(x="x", hue=["c", *TABLE.g[1:]]).lines) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"x": "x", "cut": 0}, "no argument 'cut'; edges are found"),
        ({"x": "x", "shade": True}, "no argument 'shade'"),
        ({"x": "X"}, "no column 'X' for x"),
        ({"hue": "g"}, "x or y is needed"),
        ({"x": "y", "log_scale": True}, "not negative"),
        ({"x": "x", "hue": "g", "palette": "deep"}, "no Matplotlib colormap"),
    ],
)
def test_what_we_lack_is_an_error(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        drawn(**options)
