"""A joint kernel sum, transformed and folded along each axis."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from ..._engine.compile import Bools, Floats
from ..axis import Axis
from ..folded import NEGLIGIBLE, REACH
from .sums import JointSum

#: Images multiply across axes, so many folded axes with wide kernels would take for ever.
MOST_IMAGES = 20_000


class JointDensity:
    """Its methods take finite rows in internal units. `error` is `KDE.error_bound`."""

    def __init__(self, base: JointSum, axes: tuple[Axis, ...], error: float | None) -> None:
        self.base, self.axes, self.error = base, axes, error
        reaches = base.sds * min(base.radius, REACH)
        self.images = [
            [(1.0, 0.0, 0.0), *axis.images(reach)]
            for axis, reach in zip(axes, reaches, strict=True)
        ]
        self.folded = max(map(len, self.images)) > 1
        if math.prod(map(len, self.images)) > MOST_IMAGES:
            raise ValueError(
                "bounds or periods on so many axes, or so narrow beside the bandwidth, need over "
                f"{MOST_IMAGES:,} reflections; set fewer of them, or use transform='logit'"
            )

    def forward(self, x: Floats) -> tuple[Bools, Floats, Floats]:
        """Which rows may have mass; their transforms; and the log of the Jacobian there."""
        if all(axis.plain for axis in self.axes):
            return np.ones(len(x), np.bool_), x, np.zeros(len(x))
        inside = np.all(
            [axis.holds(column) for axis, column in zip(self.axes, x.T, strict=True)], axis=0
        )
        pairs = list(zip(self.axes, x[inside].T, strict=True))
        t = np.column_stack([axis.forward(column) for axis, column in pairs])
        return inside, t, np.sum([np.log(axis.slope(column)) for axis, column in pairs], axis=0)

    def other_images(self) -> Iterator[Floats]:
        """Rows of signs, pivots and anchors, for every image but the point itself."""
        return (
            np.array(choice).T
            for choice in itertools.islice(itertools.product(*self.images), 1, None)
        )

    def logpdf(self, x: Floats) -> Floats:
        inside, t, log_slopes = self.forward(x)
        logs = self.base.logpdf(t)
        for signs, pivots, anchors in self.other_images():
            image = pivots + signs * (t - anchors)
            near = self.base.log_ceiling(image) > logs - NEGLIGIBLE
            logs[near] = np.logaddexp(logs[near], self.base.logpdf(image[near], logs[near]))
        result = np.full(len(x), -math.inf)
        result[inside] = logs + log_slopes
        return result

    def logpdf_and_slopes(self, x: Floats) -> tuple[Floats, Floats]:
        inside, t, log_slopes = self.forward(x)
        logs, slopes = self.base.logpdf_and_slopes(t)
        for signs, pivots, anchors in self.other_images():
            image = pivots + signs * (t - anchors)
            near = (self.base.log_ceiling(image) > logs - NEGLIGIBLE).nonzero()[0]
            more, more_slopes = self.base.logpdf_and_slopes(image[near])
            some = more > -math.inf
            near, more_slopes, more = near[some], more_slopes[some], more[some]
            logs[near] = np.logaddexp(logs[near], more)
            slopes[near] += np.exp(more - logs[near])[:, None] * (
                signs * more_slopes - slopes[near]
            )
        for i, (axis, column) in enumerate(zip(self.axes, x[inside].T, strict=True)):
            stretch = axis.slope(column)
            slopes[:, i] = slopes[:, i] * stretch + axis.slope(column, 2) / stretch
        all_logs, all_slopes = np.full(len(x), -math.inf), np.zeros(x.shape)
        all_logs[inside], all_slopes[inside] = logs + log_slopes, slopes
        return all_logs, all_slopes

    def from_uniforms(self, uniforms: Floats) -> Floats:
        """Draws made from `width + 2` uniform numbers each, of which the first picks the row."""
        data = self.base.data
        if data.weights.size:
            rows = data.weights.cumsum()[:-1].searchsorted(uniforms[:, 0] * data.total_weight)
        else:
            rows = (uniforms[:, 0] * data.size).astype(np.int64)
        t = data.rows[rows] + self.base.noise(uniforms[:, 1:])
        return np.column_stack(
            [axis.inverse(axis.fold(column)) for axis, column in zip(self.axes, t.T, strict=True)]
        )

    def even_draws(self, bits: int) -> Floats:
        """2 ** bits draws that cover the density more evenly than random ones, and never vary."""
        from scipy.stats import qmc

        return self.from_uniforms(qmc.Sobol(len(self.axes) + 2, seed=0).random_base2(bits))
