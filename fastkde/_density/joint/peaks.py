"""The peaks and contour levels of a joint density."""

import functools

import numpy as np

from ..._engine.compile import Floats
from .density import JointDensity
from .grid import default_grid

#: Climbs start from the highest this many maxima of a grid, or in more dimensions from draws.
MOST_STARTS = 512


def _cell_sizes(axes: list[Floats]) -> Floats:
    sides = (np.convolve(np.diff(axis), [0.5, 0.5]) for axis in axes)
    return functools.reduce(np.multiply.outer, sides)


def levels_holding(density: JointDensity, masses: Floats) -> Floats:
    """The densities above which lie these masses."""
    if len(density.axes) > 2:
        return np.exp(np.quantile(density.logpdf(density.even_draws(14)), 1 - masses))
    axes, values = default_grid(density)
    order = np.argsort(-values, axis=None)
    heights = values.ravel()[order]
    held = (heights * _cell_sizes(axes).ravel()[order]).cumsum()
    return np.interp(masses, held, heights)


def _starts(density: JointDensity) -> Floats:
    from scipy.ndimage import maximum_filter

    if len(density.axes) > 2:
        data = density.base.data
        rows = data.rows[np.lexsort(data.rows.T)[:: 1 + data.size // MOST_STARTS]]
        return np.column_stack(
            [axis.inverse(t) for axis, t in zip(density.axes, rows.T, strict=True)]
        )
    axes, values = default_grid(density)
    tops = np.argwhere(
        (values == maximum_filter(values, 3, mode="nearest")) & (values > 1e-9 * values.max())
    )
    tops = tops[np.argsort(-values[tuple(tops.T)])[:MOST_STARTS]]
    return np.column_stack([axis[at] for axis, at in zip(axes, tops.T, strict=True)])


def find_peaks(density: JointDensity) -> tuple[Floats, Floats, Floats]:
    """Locations, heights and prominences, highest first.

    A prominence is measured along straight lines to higher peaks, so it is an upper bound.
    """
    from scipy.optimize import minimize

    base, axes = density.base, density.axes
    limits = [(None, None) if axis.periodic else axis.boundaries for axis in axes]

    def place(t: Floats) -> Floats:
        return np.stack(
            [
                axis.inverse(axis.fold(c))
                for axis, c in zip(axes, np.moveaxis(t, -1, 0), strict=True)
            ],
            axis=-1,
        )

    def climb(start: Floats) -> Floats:
        def cost(z: Floats) -> tuple[float, Floats]:
            x = place(start + z * base.details)
            log, slopes = density.logpdf_and_slopes(x[None])
            stretch = np.array(
                [axis.slope(value[None])[0] for axis, value in zip(axes, x, strict=True)]
            )
            return min(-log[0], 1e300), -slopes[0] / stretch * base.details

        box = [
            [None if end is None else (end - at) / unit for end in ends]
            for ends, at, unit in zip(limits, start, base.details, strict=True)
        ]
        options = {"gtol": 1e-7, "ftol": 1e-15}
        return (
            start
            + base.details
            * minimize(cost, 0 * start, jac=True, method="L-BFGS-B", bounds=box, options=options).x
        )

    periods = np.array(
        [axis.bounds[1] - axis.bounds[0] if axis.periodic else 1e300 for axis in axes]
    )
    tops = np.array([climb(start) for start in density.forward(_starts(density))[1]])
    heights = np.exp(density.logpdf(place(tops)))
    kept: list[int] = []
    paths = []  # from each top to the nearest higher ones, and so of no length for the highest
    for i in np.argsort(-heights):
        steps = tops[kept] - tops[i]
        steps -= periods * np.rint(steps / periods)
        distances = np.linalg.norm(steps / base.details, axis=1)
        if not (distances < 1e-3).any():
            nearest = np.resize(steps[np.argsort(distances)[:4]], (4, len(axes)))
            paths.append(tops[i] + np.linspace(0, 1, 41)[:, None, None] * nearest)
            kept.append(i)
    along = density.logpdf(place(np.array(paths)).reshape(-1, len(axes))).reshape(-1, 41, 4)
    prominences = heights[kept] - np.append(0, np.exp(along.min(axis=1).max(axis=1))[1:])
    real = prominences > 1e-7 * heights[kept]
    return place(tops[kept][real]), heights[kept][real], prominences[real]
