"""Abramson's (1982) square-root law, rounded to a short ladder of bandwidths."""

from collections.abc import Callable
from functools import partial

import numpy as np

from .._data.source import Rows
from .._engine.cells import bin_cells, width_below
from .._engine.compile import dot
from .._engine.locks import cached_property
from .._engine.threads import in_pieces
from .base import Density, Wrapper
from .mixture import mix

#: Rungs are a factor 2 ** (1 / 2) apart, from a quarter of the pilot's bandwidth to 16 times it.
RUNGS_PER_OCTAVE, LOWEST_RUNG, HIGHEST_RUNG = 2, -4, 8

Build = Callable[[Rows, float], Density]


class Adaptive(Wrapper):
    """Draws grids from rows merged into narrow cells, and reads every row only for exact values."""

    def __init__(self, rough: Density, exact: Callable[[], Density]) -> None:
        super().__init__(rough)
        self._make_exact = exact

    @cached_property
    def exact(self) -> Density:
        return self._make_exact()


def adaptive_density(sample: Rows, bandwidth: float, build: Build, compact: bool) -> Density:
    if compact or sample.size < 1 << 16:
        return adaptive_sum(sample, bandwidth, build)
    width = width_below(bandwidth / 128)  # moves the narrowest kernel by under 5e-5 of its height
    cells = bin_cells(sample.values, sample.weights, sample.extent, width, 2, sample.workers)
    merged = sample.with_values(cells.means().clip(*sample.extent), cells.moments[:, 0])
    exact = partial(adaptive_sum, sample, bandwidth, build)
    return Adaptive(adaptive_sum(merged, bandwidth, build), exact)


def adaptive_sum(sample: Rows, bandwidth: float, build: Build) -> Density:
    """Give each row a kernel whose width goes as the pilot density to the power -1/2.

    A row's weight is shared by the two nearest rungs, so that the result is continuous in the data.
    """
    weights = sample.weights if sample.weights.size else np.ones(sample.size)
    logs = in_pieces(build(sample, bandwidth).logpdf, sample.values, sample.workers, 1 << 20)
    wanted = (dot(logs, weights) / sample.total_weight - logs) / 2 * RUNGS_PER_OCTAVE / np.log(2)
    wanted = np.clip(wanted, LOWEST_RUNG, HIGHEST_RUNG)
    parts, masses = [], []
    for rung in range(LOWEST_RUNG, HIGHEST_RUNG + 1):
        rows = ((wanted > rung - 1 + 1e-9) & (wanted < rung + 1 - 1e-9)).nonzero()[0]
        if rows.size:
            part = sample.with_values(
                sample.values[rows], weights[rows] * (1 - abs(wanted[rows] - rung))
            )
            parts.append(build(part, bandwidth * 2 ** (rung / RUNGS_PER_OCTAVE)))
            masses.append(part.total_weight)
    return mix(parts, masses)
