"""Sums of the radial kernels and distances that only scikit-learn's `KernelDensity` offers."""

import math

import numpy as np
from scipy import integrate

from .._engine import tiles
from .._engine.compile import Floats
from .._engine.locks import cached_property

#: By scikit-learn's names.
CODES = {
    "gaussian": tiles.GAUSSIAN,
    "exponential": tiles.GAUSSIAN,
    "tophat": 0,
    "epanechnikov": 1,
    "linear": tiles.CONE,
    "cosine": tiles.COSINE,
}


def log_volume(kernel: str, dimensions: int, bandwidth: float) -> float:
    """The log of the integral of a kernel of height 1, in flat space."""
    d = dimensions
    log_ball = d * math.log(math.sqrt(math.pi) * bandwidth) - math.lgamma(d / 2 + 1)
    if kernel == "gaussian":
        return d * math.log(math.sqrt(2 * math.pi) * bandwidth)
    if kernel == "exponential":
        return log_ball + math.lgamma(d + 1)
    if kernel == "cosine":  # the share of the ball within each radius is even
        mean = integrate.quad(lambda share: math.cos(math.pi / 2 * share ** (1 / d)), 0, 1)[0]
        return log_ball + math.log(mean)
    return log_ball + math.log(
        {"tophat": 1, "epanechnikov": 2 / (d + 2), "linear": 1 / (d + 1)}[kernel]
    )


class RadialSum:
    """On a `sphere`, rows are latitude and longitude in radians."""

    def __init__(
        self,
        rows: Floats,
        weights: Floats,
        kernel: str,
        bandwidth: float,
        sphere: bool,
        rtol: float,
    ) -> None:
        self._rows, self._weights = (
            (rows[weights > 0], weights[weights > 0]) if weights.size else (rows, weights)
        )
        self._kernel, self._bandwidth, self._sphere, self._rtol = kernel, bandwidth, sphere, rtol
        self._centre = np.median(rows[:: 1 + len(rows) // 99], axis=0)

    def _in_bandwidths(self, points: Floats) -> Floats:
        if not self._sphere:
            return (points - self._centre) / self._bandwidth
        # Chords between points in space give the great-circle distance.
        (north, east), level = points.T, np.cos(points[:, 0])
        return (
            np.column_stack([level * np.cos(east), level * np.sin(east), np.sin(north)])
            / self._bandwidth
        )

    @cached_property
    def _tiles(self) -> tiles.Tiles:
        return tiles.Tiles(self._in_bandwidths(self._rows), self._weights, None)

    def logpdf(self, points: Floats) -> Floats:
        warp = tiles.Warp(self._sphere / self._bandwidth, self._kernel == "exponential")
        logs = self._tiles.log_sums(
            self._in_bandwidths(points), CODES[self._kernel], 1.0, self._rtol, warp
        )
        total = self._weights.sum() if self._weights.size else len(self._rows)
        return logs - math.log(total) - log_volume(self._kernel, points.shape[1], self._bandwidth)
