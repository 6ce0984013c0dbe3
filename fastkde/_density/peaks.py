"""The peaks of a one-dimensional density."""

import itertools

import numpy as np

from .._data.source import Map
from .._engine.compile import Floats
from .base import Density
from .extrema import maxima

#: A ripple below this share of a peak's height is rounding error on a flat stretch.
RIPPLE = 1e-9


def find_peaks(density: Density, rows: Floats | None = None) -> tuple[Floats, Floats, Floats]:
    """The location, height and prominence of every local maximum whose hump holds any of `rows`."""
    x = density.knots
    x = np.insert(x, np.arange(1, x.size), x[:-1] / 2 + x[1:] / 2)
    y = density.pdf(x)
    period = x[-1] - x[0]
    if density.periodic:  # cut the circle at its lowest point instead
        cut = int(np.argmin(y[:-1]))
        x, y = np.append(x[cut:-1], x[: cut + 1] + period), np.append(y[cut:-1], y[: cut + 1])
    indices, prominences = maxima(y, None if density.periodic else 0.0)
    real = prominences > RIPPLE * y[indices]
    if rows is not None and real.sum() > 1:
        tops = indices[real]
        valleys = [0, *(a + np.argmin(y[a:b]) for a, b in itertools.pairwise(tops)), x.size - 1]
        places = np.append(rows, rows + period) if density.periodic else rows
        before = places.searchsorted(x[valleys])
        before[-1] = places.searchsorted(x[-1], "right")
        real[real] = np.diff(before) > 0
    indices, bases = indices[real], (y[indices] - prominences)[real]
    before, after = np.maximum(indices - 1, 0), np.minimum(indices + 1, x.size - 1)
    places, heights = climb(density.pdf, x[before], x[indices], x[after])
    if density.periodic:
        places = np.where(places >= density.support[1], places - period, places)
    order = np.argsort(places)
    return places[order], heights[order], (heights - bases)[order]


def climb(
    pdf: Map, low: Floats, best: Floats, high: Floats, rounds: int = 11
) -> tuple[Floats, Floats]:
    """Narrow each bracket round its highest point. This needs no slope, so kinks do no harm."""
    rows, steps, heights = np.arange(best.size), np.arange(-4, 5) / 4, best
    for _ in range(rounds):
        reach = np.where(steps < 0, (best - low)[:, None], (high - best)[:, None])
        x = np.clip(best[:, None] + steps * reach, low[:, None], high[:, None])
        y = pdf(x.ravel()).reshape(x.shape)
        top = np.where(y[:, 4] >= y.max(axis=1) * (1 - 1e-15), 4, y.argmax(axis=1))
        low, high = x[rows, np.maximum(top - 1, 0)], x[rows, np.minimum(top + 1, 8)]
        best, heights = x[rows, top], y[rows, top]
    return best, heights
