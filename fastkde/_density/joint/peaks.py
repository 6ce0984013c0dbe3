"""The peaks and contour levels of a joint density."""

import functools

import numpy as np

from ..._engine.compile import Floats
from ..model import TableModel


def _cell_sizes(axes: list[Floats]) -> Floats:
    sides = (np.convolve(np.diff(axis), [0.5, 0.5]) for axis in axes)
    return functools.reduce(np.multiply.outer, sides)


def levels_holding(model: TableModel, masses: Floats) -> Floats:
    """The densities above which lie these masses."""
    if len(model.axes) > 2:
        return np.exp(np.quantile(model.logpdf(model.even_draws(14)), 1 - masses))
    axes, values = model.default_grid()
    order = np.argsort(-values, axis=None)
    heights = values.ravel()[order]
    held = (heights * _cell_sizes(axes).ravel()[order]).cumsum()
    return np.interp(masses, held, heights)


def _starts(model: TableModel) -> Floats:
    from scipy.ndimage import maximum_filter

    if len(model.axes) > 2:
        rows = model.rows
        return rows[np.lexsort(rows.T)[:: 1 + len(rows) // model.most_climbs]]
    axes, values = model.default_grid()
    tops = np.argwhere(
        (values == maximum_filter(values, 3, mode="nearest")) & (values > 1e-9 * values.max())
    )
    tops = tops[np.argsort(-values[tuple(tops.T)])[: model.most_climbs]]
    return np.column_stack([axis[at] for axis, at in zip(axes, tops.T, strict=True)])


def find_peaks(model: TableModel) -> tuple[Floats, Floats, Floats]:
    """Locations, heights and prominences, highest first.

    A prominence is measured along straight lines to higher peaks, so it is an upper bound.
    """
    from scipy.optimize import minimize

    details, axes = model.details, model.axes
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
            x = place(start + z * details)
            log, slopes = model.logpdf_and_slopes(x[None])
            stretch = np.array(
                [axis.slope(value[None])[0] for axis, value in zip(axes, x, strict=True)]
            )
            return min(-log[0], 1e300), -slopes[0] / stretch * details

        box = [
            [None if end is None else (end - at) / unit for end in ends]
            for ends, at, unit in zip(limits, start, details, strict=True)
        ]
        options = {"gtol": 1e-7, "ftol": 1e-15}
        return (
            start
            + details
            * minimize(cost, 0 * start, jac=True, method="L-BFGS-B", bounds=box, options=options).x
        )

    periods = np.array(
        [axis.bounds[1] - axis.bounds[0] if axis.periodic else 1e300 for axis in axes]
    )
    starts = [axis.forward(x) for axis, x in zip(axes, _starts(model).T, strict=True)]
    tops = np.array([climb(start) for start in np.transpose(starts)])
    heights = np.exp(model.logpdf(place(tops)))
    kept: list[int] = []
    paths = []  # from each top to the nearest higher ones, and so of no length for the highest
    for i in np.argsort(-heights):
        steps = tops[kept] - tops[i]
        steps -= periods * np.rint(steps / periods)
        distances = np.linalg.norm(steps / details, axis=1)
        if not (distances < 1e-3).any():
            nearest = np.resize(steps[np.argsort(distances)[:4]], (4, len(axes)))
            paths.append(tops[i] + np.linspace(0, 1, 41)[:, None, None] * nearest)
            kept.append(i)
    along = model.logpdf(place(np.array(paths)).reshape(-1, len(axes))).reshape(-1, 41, 4)
    prominences = heights[kept] - np.append(0, np.exp(along.min(axis=1).max(axis=1))[1:])
    real = prominences > 1e-7 * heights[kept]
    return place(tops[kept][real]), heights[kept][real], prominences[real]
