"""Tables with missing cells."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from fastkde import KDE, score_rows
from fastkde.sklearn import DensityOutlierDetector

COVARIANCE = np.array([[1, 0.8, 0.3], [0.8, 1, 0], [0.3, 0, 1]])


def gappy_normal(size, rng):
    rows = rng.multivariate_normal(np.zeros(3), COVARIANCE, size)
    return np.where(rng.random(rows.shape) < 0.3, np.nan, rows)


@pytest.fixture
def students(rng):
    grade = rng.normal(60, 10, 2000).round()
    placed = grade + rng.normal(0, 8, 2000) > 53
    return pd.DataFrame(
        {
            "grade": grade,
            "placed": placed,
            "salary": np.where(placed, (400 * grade * rng.lognormal(0, 0.1, 2000)).round(), np.nan),
            "school": rng.choice(["north", "south", None], 2000),
            "offers": pd.array(rng.poisson(2, 2000), "Int64"),
        }
    ).assign(offers=lambda table: table.offers.where(rng.random(2000) < 0.9))


def test_gaps_are_drawn_where_they_belong(students):
    kde = KDE(students, nan_policy="keep")
    drawn = kde.sample_frame(10_000, rng=0)
    assert drawn.dtypes.equals(students.dtypes)
    assert_allclose(drawn.isna().mean(), students.isna().mean(), atol=0.02)
    assert (drawn.salary.isna() != drawn.placed).mean() > 0.99
    assert kde.marginal("placed").pmf(1) == pytest.approx(students.placed.mean(), abs=0.02)
    assert kde.marginal("salary").ppf(0.5) == pytest.approx(students.salary.median(), rel=0.02)
    assert kde.conditional({"grade": 70}).marginal("salary").ppf(0.5) == pytest.approx(
        28_000, rel=0.03
    )


@pytest.mark.parametrize("size", [3000, 150_000])
def test_logpdf_is_that_of_the_present_cells(size, rng):
    kde, new = KDE(gappy_normal(size, rng), nan_policy="keep"), gappy_normal(1000, rng)
    logs = kde.logpdf(new)
    for pattern in np.unique(~np.isnan(new), axis=0)[1:]:
        rows = (~np.isnan(new) == pattern).all(axis=1)
        cells = new[np.ix_(rows, pattern)]
        truth = stats.multivariate_normal(cov=COVARIANCE[np.ix_(pattern, pattern)])
        assert abs(logs[rows] - truth.logpdf(cells)).mean() < 0.08
    assert kde.logpdf([1, np.nan, 0]) == pytest.approx(kde.marginal([0, 2]).logpdf([1, 0]))
    assert (kde.pdf([np.nan] * 3), kde.pdf([np.inf, np.nan, 0])) == (1, 0)


def test_a_curve_is_learned_from_rows_with_gaps(rng):
    x = rng.normal(size=4000)
    rows = np.c_[x, x**2 + rng.normal(0, 0.1, 4000)]
    gappy = np.where(rng.random(rows.shape) < 0.3, np.nan, rows)[:2000]
    kept, omitted = (
        KDE(gappy, nan_policy=how).logpdf(rows[2000:]).mean() for how in ("keep", "omit")
    )
    assert kept > omitted - 0.08


def test_no_row_need_be_complete(rng):
    rows = rng.multivariate_normal(np.zeros(3), COVARIANCE, 3000)
    rows[np.arange(3000), np.arange(3000) % 3] = np.nan
    pair = KDE(rows, nan_policy="keep").marginal([0, 1]).sample(5000, rng=0)
    assert np.corrcoef(pair.T)[0, 1] == pytest.approx(0.8, abs=0.05)


def test_what_cannot_keep_gaps_says_so(students):
    with pytest.raises(ValueError, match="needs the default bandwidth"):
        KDE(students[["grade", "salary"]], bandwidth="scott", nan_policy="keep")
    with pytest.raises(ValueError, match="'salary' of data has no values"):
        KDE(students.assign(salary=np.nan), nan_policy="keep")


def test_rows_with_gaps_are_scored_and_flagged_at_the_usual_rate(rng):
    rows, new = gappy_normal(3000, rng), gappy_normal(5000, rng)
    assert np.isfinite(score_rows(rows, nan_policy="keep")).all()
    detector = DensityOutlierDetector(0.05).fit(rows)
    assert np.mean(detector.predict(new) < 0) == pytest.approx(0.05, abs=0.015)
    assert detector.predict([[2, -2, np.nan], [1, 1, np.nan]]).tolist() == [-1, 1]
    assert detector.explain([[2, -2, np.nan]])[0, 2] == 0
