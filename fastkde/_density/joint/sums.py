"""The textbook estimator in several dimensions, with a radial kernel."""

import math

import numpy as np
from scipy import special

from ..._data.matrix import Matrix
from ..._engine import tiles
from ..._engine.compile import Floats
from ..._engine.gridding import gridded_sums
from ..._engine.locks import cached_property
from ..._engine.plane import expanded_sums
from ..._engine.row_scan import whitened
from ..base import Convolution
from ..kernels import Kernel


class JointSum:
    """The weighted mean of kernels whose covariance is `matrix`."""

    def __init__(self, data: Matrix, matrix: Floats, kernel: Kernel, rtol: float) -> None:
        self.data, self.matrix, self.kernel, self.rtol = data, matrix, kernel, rtol
        self.factor = np.linalg.cholesky(matrix)
        self.sds = np.sqrt(np.diag(matrix))
        self._whitener = np.linalg.inv(self.factor / self.sds[:, None]).T / self.sds[:, None]
        #: The kernel's sd along each axis with the others held fixed: its finest detail there.
        self.details = 1 / np.linalg.norm(self._whitener, axis=1)
        self._code, self.radius, log_volume = radial(kernel, data.dimensions)
        self.log_height = -log_volume - np.log(np.diag(self.factor)).sum()
        self._centre = np.median(data.rows[:: 1 + data.size // 99], axis=0)

    @property
    def convolution(self) -> Convolution:
        data = self.data
        rows = data.rows, data.weights, data.total_weight, data.lows, data.highs
        return Convolution(*rows, self.factor, self.radius, self.log_kernel, data.workers)

    def whiten(self, x: Floats) -> Floats:
        return whitened(x, self._centre, self._whitener, self.data.workers)

    @cached_property
    def _rows(self) -> Floats:
        return self.whiten(self.data.rows)

    @cached_property
    def _tiles(self) -> tiles.Tiles:
        return tiles.Tiles(self._rows, self.data.weights, self.data.workers)

    def logpdf(self, x: Floats, beside: Floats | None = None) -> Floats:
        """The error need only be small beside any log densities that it will be added to."""
        queries, data = self.whiten(x), self.data
        logs, left = np.empty(len(x)), np.ones(len(x), np.bool_)
        if data.dimensions == 2 and not self.kernel.compact:
            others = (
                0 if beside is None else np.exp(beside - self.log_height) * data.total_weight / 8
            )
            for rows, sums in expanded_sums(
                self._rows,
                data.weights,
                queries,
                np.broadcast_to(others, len(x)),
                self.rtol,
                data.workers,
            ):
                logs[rows], left[rows] = np.log(np.maximum(sums, 1e-300)), False
        if data.dimensions == 3 and not self.kernel.compact:
            rows, sums = gridded_sums(self._rows, data.weights, queries, self.rtol, data.workers)
            logs[rows], left[rows] = np.log(sums), False
        if left.any():
            logs[left] = self._tiles.log_sums(queries[left], self._code, self.radius, self.rtol)
        return logs + self.log_height - math.log(data.total_weight)

    def logpdf_and_slopes(self, x: Floats) -> tuple[Floats, Floats]:
        """The log density and its gradient."""
        found = self._tiles.log_sums_and_gradients(
            self.whiten(x), self._code, self.radius, self.rtol / 10
        )
        logs = found[:, 0] + self.log_height - math.log(self.data.total_weight)
        return logs, found[:, 1:] @ self._whitener.T

    def log_kernel(self, squares: Floats) -> Floats:
        """The kernel at these squared distances between whitened points."""
        if not self.kernel.compact:
            return self.log_height - squares / 2
        reach = squares / self.radius**2
        shape = (
            np.maximum(1 - np.sqrt(reach), 0)
            if self._code == tiles.CONE
            else np.maximum(1 - reach, 0) ** self._code
        )
        with np.errstate(divide="ignore"):
            return self.log_height + np.log(shape * (reach <= 1))

    def log_ceiling(self, x: Floats) -> Floats:
        """An upper bound on `logpdf` that needs only the extremes of the data."""
        gaps = np.maximum(np.maximum(self.data.lows - x, x - self.data.highs), 0) / self.sds
        distance = np.minimum(gaps.max(axis=1), 1e150)
        return np.where(
            distance > self.radius,
            -np.inf,
            self.log_height - 0.5 * distance**2 * (not self.kernel.compact),
        )

    def noise(self, uniforms: Floats) -> Floats:
        """Draws from the kernel, made from `dimensions + 1` uniform numbers each."""
        dimensions, steps = (
            self.data.dimensions,
            special.ndtri(np.clip(uniforms[:, :-1], 1e-300, None)),
        )
        if self.kernel.compact:
            if self._code == tiles.CONE:
                radii = special.betaincinv(dimensions, 2, uniforms[:, -1])
            else:
                radii = np.sqrt(special.betaincinv(dimensions / 2, self._code + 1, uniforms[:, -1]))
            steps *= (self.radius * radii / np.linalg.norm(steps, axis=1))[:, None]
        return steps @ self.factor.T


def radial(kernel: Kernel, dimensions: int) -> tuple[int, float, float]:
    """The engine's code, the radius that gives each axis a variance of 1, and the log volume."""
    if not kernel.compact:
        return tiles.GAUSSIAN, math.inf, dimensions / 2 * math.log(2 * math.pi)
    if kernel.name == "triangular":
        code, square = tiles.CONE, (dimensions + 2) * (dimensions + 3) / (dimensions + 1)
        shape = -math.lgamma(dimensions / 2 + 1) - math.log(dimensions + 1)
    else:
        code = len(kernel.shape) // 2
        square, shape = (
            dimensions + 2 * code + 2,
            math.lgamma(code + 1) - math.lgamma(dimensions / 2 + code + 1),
        )
    return code, math.sqrt(square), shape + dimensions / 2 * math.log(math.pi * square)
