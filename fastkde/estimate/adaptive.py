"""Abramson's (1982) square-root law, rounded to a short ladder of bandwidths."""

from collections.abc import Callable

import numpy as np

from .._engine.compile import dot
from ..sample.sample import Sample
from .base import Density
from .mixture import mix

#: Rungs are a factor 2 ** (1 / 2) apart, from a quarter of the pilot's bandwidth to 16 times it.
RUNGS_PER_OCTAVE, LOWEST_RUNG, HIGHEST_RUNG = 2, -4, 8


def adaptive_sum(
    sample: Sample, bandwidth: float, build: Callable[[Sample, float], Density]
) -> Density:
    """Give each row a kernel whose width goes as the pilot density to the power -1/2.

    A row's weight is shared by the two nearest rungs, so that the result is continuous in the data.
    """
    weights = sample.weights if sample.weights.size else np.ones(sample.size)
    logs = build(sample, bandwidth).logpdf(sample.values)
    wanted = (dot(logs, weights) / sample.total_weight - logs) / 2 * RUNGS_PER_OCTAVE / np.log(2)
    wanted = np.clip(wanted, LOWEST_RUNG, HIGHEST_RUNG)
    parts, masses = [], []
    for rung in range(LOWEST_RUNG, HIGHEST_RUNG + 1):
        shares = 1 - abs(wanted - rung)
        rows = (shares > 1e-9).nonzero()[0]
        if rows.size:
            part = sample.with_values(sample.values[rows], weights[rows] * shares[rows])
            parts.append(build(part, bandwidth * 2 ** (rung / RUNGS_PER_OCTAVE)))
            masses.append(part.total_weight)
    return mix(parts, masses)
