"""The runt test of Hartigan and Mohanty (1992)."""

import numpy as np

from .._data.summarise import SORTED_ROWS
from .._engine.compile import Floats
from .._engine.linkage import runt_in_space, runt_on_line
from .._engine.threads import run
from .null_models import monte_carlo_pvalue

#: In several dimensions a tree costs n ** 2, so larger samples are tested on this many rows.
MOST_ROWS = 2000


def _uniform_runt(size: int, rng: np.random.Generator) -> int:
    """The gaps of a uniform sample are exchangeable, so each branch splits anywhere alike."""
    runt = 1
    while size // 2 > runt:  # the smaller branch can hold nothing larger than itself
        left = int(rng.integers(1, size))
        runt, size = max(runt, min(left, size - left)), max(left, size - left)
    return runt


def runt_test_on_line(
    ordered: Floats, null: str, resamples: int, rng: np.random.Generator
) -> tuple[float, float]:
    if null == "uniform":
        runts = [_uniform_runt(ordered.size, rng) for _ in range(resamples)]
    else:
        if ordered.size > SORTED_ROWS // 2:  # a normal null has no short cut
            ordered = np.sort(rng.choice(ordered, SORTED_ROWS // 2, replace=False))
        runts = [runt_on_line(np.sort(rng.normal(size=ordered.size))) for _ in range(resamples)]
    observed = runt_on_line(ordered)
    return observed, monte_carlo_pvalue(sum(runt >= observed for runt in runts), resamples)


def runt_test_in_space(
    rows: Floats, null: str, resamples: int, rng: np.random.Generator, workers: int | None
) -> tuple[float, float]:
    """Columns are standardised; the null is an ellipsoid, or a normal, with their correlation."""
    rows = rows[np.lexsort(rows.T)]
    if len(rows) > MOST_ROWS:
        rows = rng.choice(rows, MOST_ROWS, replace=False)
    rows = rows[:, np.ptp(rows, axis=0) > 0]
    rows = (rows - rows.mean(axis=0)) / rows.std(axis=0)
    spreads = np.linalg.svd(rows, compute_uv=False)
    spreads = spreads[spreads > 1e-9 * spreads[0]]

    def null_runt(stream: np.random.Generator) -> int:
        points = stream.normal(size=(len(rows), spreads.size))
        if null == "uniform":
            radii = stream.random(len(rows)) ** (1 / spreads.size)
            points *= (radii / np.linalg.norm(points, axis=1))[:, None]
        return runt_in_space(points * spreads)

    observed, runts = runt_in_space(rows), run(null_runt, rng.spawn(resamples), workers)
    return observed, monte_carlo_pvalue(sum(runt >= observed for runt in runts), resamples)
