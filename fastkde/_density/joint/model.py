"""The model of several columns."""

import sys
from dataclasses import replace

import numpy as np

from ..._engine.compile import Floats, Interval
from ..axis import UNBOUNDED
from ..line_model import Fit, LineModel
from ..model import Model, TableModel
from ..settings import Options, check_settings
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
        self.details = base.details
        self.piece = sys.maxsize  # the sums cut their own tiles

    def logpdf(self, x: Floats) -> Floats:
        return self.density.logpdf(x)

    def cdf(self, x: Floats) -> Floats:
        return joint_cdf(self.density, x)

    @property
    def rows(self) -> Floats:
        pairs = zip(self.axes, self.density.base.data.rows.T, strict=True)
        return np.column_stack([axis.inverse(t) for axis, t in pairs])

    def even_draws(self, bits: int) -> Floats:
        return self.density.even_draws(bits)

    def logpdf_and_slopes(self, x: Floats) -> tuple[Floats, Floats]:
        return self.density.logpdf_and_slopes(x)

    def draw(self, size: int, rng: np.random.Generator) -> Floats:
        return self.density.from_uniforms(rng.random((size, len(self.axes) + 2)))

    def extent(self, axis: int) -> Interval:
        return grid.extent(self.density, axis)

    def default_grid(self, method: str = "auto") -> tuple[list[Floats], Floats]:
        axes = grid.default_axes(self.density)
        return axes, self.on_grid(axes, method)

    def on_grid(self, axes: list[Floats], method: str = "auto") -> Floats:
        return grid.on_grid(self.density, axes, method)

    def peaks(self) -> tuple[Floats, Floats, Floats]:
        return find_peaks(self)

    def level(self, mass: float) -> float:
        return float(levels_holding(self, np.array([mass]))[0])

    def marginal(self, kept: list[int]) -> Model:
        return _model_of(slices.marginal(self.density, kept))

    def conditional(self, values: dict[int, float]) -> Model:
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
    bounds = UNBOUNDED if axis.periodic else axis.bounds
    fit = Fit(line, bandwidth, bounds, axis.transform, error=density.error)
    return LineModel(points.mapped(axis.inverse), settings, fit, sliced=True)
