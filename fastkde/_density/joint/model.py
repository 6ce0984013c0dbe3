"""The model of several columns."""

import sys
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..._engine.compile import Floats, Interval
from ..axis import UNBOUNDED
from ..line_model import Fit, LineModel
from ..model import Model, TableModel
from ..settings import Options, check_settings
from ..tails import faint_tails, with_tails
from ..textbook import kernel_estimate
from . import grid, slices
from .cdf import joint_cdf
from .density import JointDensity
from .peaks import find_peaks, levels_holding


class JointModel(TableModel):
    def __init__(self, density: JointDensity) -> None:
        base = density.base
        self.density, self.axes, self.space = density, density.axes, base.data.space
        self.kernel, self.bandwidths, self.covariance = base.kernel, base.sds, base.matrix
        self.count, self.workers = base.data.count, base.data.workers
        self.piece = sys.maxsize  # the sums cut their own tiles

    def logpdf(self, x: Floats) -> Floats:
        return self.density.logpdf(x)

    def cdf(self, x: Floats) -> Floats:
        return joint_cdf(self.density, x)

    def gradient(self, x: Floats) -> Floats:
        logs, log_slopes = self.density.logpdf_and_slopes(x)
        with np.errstate(over="ignore"):
            return np.exp(logs)[:, None] * log_slopes

    def draw(self, size: int, rng: np.random.Generator) -> Floats:
        return self.density.from_uniforms(rng.random((size, len(self.axes) + 2)))

    def extent(self, axis: int) -> Interval:
        return grid.extent(self.density, axis)

    def default_grid(self) -> tuple[list[Floats], Floats]:
        return grid.default_grid(self.density)

    def even_grid(
        self, sizes: Sequence[int], limits: Sequence[Interval]
    ) -> tuple[list[Floats], Floats]:
        axes: list[Floats] = [np.linspace(*ends, n) for ends, n in zip(limits, sizes, strict=True)]
        return axes, grid.even_grid(self.density, axes)

    def peaks(self) -> tuple[Floats, Floats, Floats]:
        return find_peaks(self.density)

    def level(self, mass: float) -> float:
        return float(levels_holding(self.density, np.array([mass]))[0])

    def marginal(self, kept: list[int]) -> Model:
        return _model_of(slices.marginal(self.density, kept))

    def conditional(self, values: dict[int, float]) -> Model:
        if not 0 < len(values) < len(self.axes):
            raise ValueError("values must fix at least one axis, and leave at least one free")
        return _model_of(slices.conditional(self.density, values))

    def error_bound(self) -> float | None:
        return self.density.error


def _model_of(density: JointDensity) -> Model:
    """With one axis left, the one-dimensional engine takes over."""
    if len(density.axes) > 1:
        return JointModel(density)
    base, (axis,) = density.base, density.axes
    points, bandwidth = base.data.column(0).points, float(base.sds[0])
    settings = replace(
        check_settings(points, Options(rtol=base.rtol)), period=axis.period, turn=axis.bounds
    )
    line = kernel_estimate(points, bandwidth, axis, settings)
    if axis.inferred:
        line = with_tails(line, faint_tails(points.summary), UNBOUNDED, points.workers)
    bounds = UNBOUNDED if axis.periodic else axis.bounds
    fit = Fit(line, bandwidth, bounds, axis.transform, error=density.error)
    return LineModel(points.mapped(axis.inverse), settings, fit)
