import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastkde._data.intake import as_source
from fastkde._data.summarise import CROWDED_SHARE

N = 300_000
SHAPES = {
    "normal": lambda rng: rng.normal(size=N),
    "lognormal": lambda rng: rng.lognormal(0, 4, N),
    "clusters": lambda rng: rng.normal(size=N) + 1e7 * rng.integers(40, size=N),
    "atom": lambda rng: rng.normal(size=N) * (rng.random(N) < 0.6),
    "outlier": lambda rng: np.r_[rng.poisson(5, N - 1), -1e15],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_nodes_partition_the_rows_finely(shape, rng):
    data, weights = SHAPES[shape](rng), rng.random(N)
    summary = as_source(data, weights).summary
    node = summary.lows.searchsorted(data, "right") - 1
    assert (data <= summary.highs[node]).all()
    assert_allclose(np.bincount(node), summary.counts)
    assert_allclose(np.bincount(node, weights), summary.weights)
    assert_allclose(np.bincount(node, weights * data) / summary.weights, summary.values, atol=1e-9)
    assert summary.counts[~summary.tied].max(initial=0) <= CROWDED_SHARE * N
    assert summary.size < 60_000


@pytest.mark.parametrize("shape", SHAPES)
def test_quantiles_and_sd_are_numpys(shape, rng):
    data, levels = SHAPES[shape](rng), np.array([0.01, 0.25, 0.5, 0.75, 1])
    sample = as_source(data)
    assert_allclose(sample.quantiles(levels), np.quantile(data, levels), rtol=1e-8, atol=1e-12)
    assert sample.sd == pytest.approx(data.std(ddof=1), rel=1e-10)
