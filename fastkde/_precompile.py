"""Calls each feature once, so that its machine code is in the cache."""

import numpy as np

import fastkde

from ._engine.dip_cells import FEWEST_ROWS
from ._modality.api import METHODS

#: Above the sizes at which calls change to their loops for large data.
MANY = 700_000


def precompile() -> None:
    rng = np.random.default_rng(0)
    column, table = rng.standard_t(5, MANY), rng.normal(size=(MANY, 2))
    for size in (300, MANY):
        for weights in (None, rng.random(size)):
            for data in (column[:size], column[:size].round(1), table[:size]):
                _estimates(data, weights)
        fastkde.profile({"x": column[:size] + 9 * (column[:size] > 1), "y": column[:size].round()})
    many = fastkde.each(column[:3000].reshape(-1, 10))
    many.grid(), many.ppf(0.5), many.hdr()
    fastkde.KDE(fastkde.Histogram(np.arange(15), np.arange(14))).hdr()
    for method in METHODS:
        fastkde.modality_test(column[:300], method, resamples=9, rng=0)
    fastkde.modality_test(table[:300], "runt", resamples=9, rng=0)
    fastkde.modality_test(column[:300], modes=2, resamples=9, rng=0)
    fastkde.unidip(column[:300])
    fastkde.find_extrema(fastkde.smooth(column[:300], "kalman"))
    fastkde.density(rng.normal(size=(20_000, 3)), bandwidth=0.5)
    fastkde.fit_mixture(table[:20_000])
    fastkde.dip_test(rng.normal(size=2 * FEWEST_ROWS))
    fastkde.compare(column[:300], column[300:600])
    fastkde.compare(table[:300], table[300:600])
    fastkde.find_modes(table[:300])
    for width, rtol in ((3, 1e-8), (5, 1e-8), (5, 1e-3)):
        rows = rng.normal(size=(12_000, width))
        fastkde.KDE(rows, bandwidth=0.5, rtol=rtol).pdf(rows)
    fastkde.KDE(table[:300]).cdf(table[:300])
    for rows in (table[:900], table[:900] @ [[1, 1], [0, 1e-5]]):  # in each precision
        fastkde.density(np.where(rows > 2, np.nan, rows), nan_policy="keep")
        fastkde.density(rows)


def _estimates(data: np.ndarray, weights: np.ndarray | None) -> None:
    points = np.concatenate([data[:20_000], 1e3 * data[:9]])
    sketch = fastkde.Sketch().update(data, weights=weights)
    estimates = [
        fastkde.KDE(data, weights=weights),
        fastkde.KDE(data, weights=weights, bandwidth="loo"),
        fastkde.KDE(sketch.merge(sketch), bandwidth=0.5),
    ]
    if data.ndim == 1:
        estimates.append(fastkde.KDE(data, weights=weights, bandwidth="sj", kernel="biweight"))
    for kde in estimates:
        kde.logpdf(points)
        kde.cdf(points[:2])
        kde.sample(9, rng=0)
        kde.grid()
        if data.ndim == 1:
            kde.ppf(0.5)
            kde.peaks()
