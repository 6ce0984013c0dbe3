"""The excess mass test, calibrated on the data's own shape."""

import numpy as np

from .._auto.recipe import default_model
from .._data.source import Rows
from .._data.summary import of_sorted, thinned
from .._density.quantiles import ppf
from .._density.settings import Options
from .._engine.compile import Floats, frozen
from .._engine.dip import dip
from .._engine.excess_mass import excess_mass
from .null_models import monte_carlo_pvalue, resampled_counts, with_modes

#: Up to this many rows are resampled as rows; more, as counts in equally likely bins.
MOST_ROWS, BINS = 1000, 500
#: With more distinct values and more than one mode, neighbours are merged into this many.
MOST_POINTS = 1 << 16


def statistic(ordered: Floats, modes: int, stop: float = 0.0) -> float:
    if modes == 1 and (ordered[1:] > ordered[:-1]).all():
        return 2 * dip(frozen(ordered))[0]
    points = thinned(of_sorted(ordered), MOST_POINTS)
    gaps = np.append(0.0, points.gaps)
    return excess_mass(points.counts / ordered.size, points.highs - points.lows, gaps, modes, stop)


def excess_mass_test(
    sample: Rows, modes: int, resamples: int, rng: np.random.Generator
) -> tuple[float, float]:
    """Resample from the automatic estimate, levelled to `modes` modes; the values are sorted."""
    values, observed = sample.values, statistic(sample.values, modes)
    density = default_model(sample, Options(atoms=None, discrete=False)).density
    inner = ppf(density, np.arange(1, BINS) / BINS, 1e-3)
    edges = np.unique(np.r_[sample.low, np.clip(inner, *sample.extent), sample.high])
    widths = np.diff(edges)
    probabilities = with_modes(np.diff(density.cdf(edges)) + 1e-12, widths, modes)
    if sample.size <= MOST_ROWS:
        below = np.append(0, probabilities.cumsum()) / probabilities.sum()
        bar = observed * (1 - 1e-9)
        draws = (
            np.interp(np.sort(rng.random(sample.size)), below, edges) for _ in range(resamples)
        )
        extreme = sum(statistic(draw, modes, bar) >= bar for draw in draws)
    else:  # bin the data too, so that like is compared with like
        counts = np.diff(np.r_[0, values.searchsorted(edges[1:-1]), sample.size]) * 1.0
        gaps = np.zeros(widths.size)
        bar = excess_mass(counts, widths, gaps, modes)
        extreme = sum(
            excess_mass(draw, widths, gaps, modes, bar) >= bar
            for batch in resampled_counts(sample.size, probabilities, resamples, rng)
            for draw in batch
        )
    return observed, monte_carlo_pvalue(extreme, resamples)
