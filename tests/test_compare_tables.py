"""`compare` of whole tables."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from scipy import special

from fastkde import cli, compare
from fastkde._engine.two_samples import interaction_deviances


def table(seed, size=3000, correlation=0.6):
    rng = np.random.default_rng(seed)
    x, noise = rng.normal(size=(2, size))
    return pd.DataFrame(
        {
            "x": x,
            "y": correlation * x + np.sqrt(1 - correlation**2) * noise,
            "kind": np.where(
                x + rng.normal(size=size) > 0, "up", rng.choice(["down", "flat"], size)
            ),
            "visits": np.where(rng.random(size) < 0.2, np.nan, rng.poisson(3, size)),
        }
    )


def shares_in(region, frame):
    inside = np.ones(len(frame), bool)
    for name, low, high in zip(region.columns, region.low, region.high, strict=True):
        inside &= frame[name].isna() if low is None else frame[name].between(low, high)
    return inside.mean()


def test_the_deviance_matches_iterative_proportional_fitting():
    for seen in np.random.default_rng(0).poisson(6, (20, 2, 2, 2)) + 1.0:
        fitted = np.ones((2, 2, 2))
        for axis in [0, 1, 2] * 100:
            fitted *= seen.sum(axis, keepdims=True) / fitted.sum(axis, keepdims=True)
        found = np.empty(1)
        interaction_deviances(seen.ravel()[None, [0, 3, 5, 6, 1, 2, 4, 7]].copy(), found)
        assert found[0] == pytest.approx(2 * special.kl_div(seen, fitted).sum(), abs=1e-6)


@pytest.mark.parametrize("weighted", [False, True])
def test_like_tables_seldom_differ(weighted):
    weights = tuple(np.random.default_rng(0).lognormal(0, 1, (2, 600))) if weighted else None
    found = [compare(table(i, 600), table(i + 99, 600), weights=weights) for i in range(40)]
    assert sum(bool(own.regions) for own in found) <= 4


def test_a_changed_correlation_is_named_with_true_shares():
    a, b = table(0), table(1, correlation=0.4)
    found = compare(a, b)
    assert not any(column.regions for column in found.columns.values())
    assert found.regions[0].columns == ("x", "y")
    assert found.regions[0].shares == pytest.approx(
        [shares_in(found.regions[0], t) for t in (a, b)]
    )
    assert "The relation of x and y differs" in found.verdict
    assert found.pvalue == pytest.approx(compare(b, a).pvalue)
    ax = found.plot(Figure().add_subplot())
    assert (ax.get_xlabel(), ax.get_ylabel(), len(ax.lines)) == ("x", "y", 1)


def test_a_shuffled_column_of_text():
    a = table(0)
    found = compare(a, pl.from_dict(a.assign(kind=a["kind"][::-1].to_numpy()).to_dict("list")))
    assert found.regions[0].columns == ("x", "kind")
    assert found.regions[0].shares[0] == pytest.approx(shares_in(found.regions[0], a))


def test_columns_missing_cells_and_unmatched_ones():
    a, b = table(0).assign(id=1.0, code="a"), table(1).assign(extra=1, code=2)
    a.loc[:999, "visits"], a.loc[:299, "kind"] = np.nan, "new"
    found = compare(a, b)
    assert list(found.columns) == ["x", "y", "kind", "visits"]
    assert "only the first" in found.unmatched["id"]
    assert "only the second" in found.unmatched["extra"]
    assert "text in the first" in found.unmatched["code"]
    (missing,) = found.columns["visits"].regions
    assert missing.low is None
    assert missing.shares == pytest.approx([t["visits"].isna().mean() for t in (a, b)])
    assert "more 'new' (10% against 0%)" in found.columns["kind"].verdict
    assert not compare(a, b, nan_policy="omit").columns["visits"].regions
    assert compare(a[["kind"]], b[["kind"]]).regions


def test_a_column_that_has_become_empty():
    found = compare(table(0).assign(y=np.nan), table(1)).columns["y"]
    assert found.regions[0].shares == (1, 0)


def test_counts_stand_for_rows():
    a, b = table(0, 400), table(1, 400, 0.4)
    repeated = compare(*(pd.concat([own] * 4) for own in (a, b)))
    counted = compare(a, b, counts=4)
    assert [r for r in counted.regions if len(r.columns) == 2]
    assert {r.columns for r in counted.regions if r.columns[1:]} == {
        r.columns for r in repeated.regions if r.columns[1:]
    }


def test_tables_with_nothing_in_common():
    with pytest.raises(ValueError, match="same names"):
        compare(table(0), np.ones((9, 4)))


def test_the_command_names_a_changed_pair(tmp_path, capsys):
    paths = [str(tmp_path / name) for name in ("a.csv", "b.csv")]
    table(0).to_csv(paths[0], index=False)
    table(1, correlation=0.2).to_csv(paths[1], index=False)
    cli.main([paths[0], "--against", paths[1]])
    assert "The relation of x and y differs" in capsys.readouterr().out
