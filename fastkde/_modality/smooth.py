"""Smooths a noisy, evenly spaced curve, so that `find_extrema` sees only its real turns."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal

import numpy as np

from .._data.options import as_count, check_choice
from .._density.extrema import as_curve
from .._engine.compile import Floats
from .._engine.scan import moving_sums
from .._engine.threads import chunks
from .._types import ArrayLike, Values

WINDOWS: dict[str, Callable[[int], Floats]] = {
    "flat": np.ones,
    "hann": np.hanning,
    "hamming": np.hamming,
    "bartlett": np.bartlett,
    "blackman": np.blackman,
}
#: Points times period; the seasonal model's memory grows as their product.
MOST_SEASONAL_TERMS = 200_000_000


def smooth(
    y: ArrayLike,
    method: Literal["flat", "hann", "hamming", "bartlett", "blackman", "kalman"] = "hann",
    *,
    window: int | None = None,
    period: int | None = None,
) -> Values:
    """Return a smoothed curve of the same length, with no shift.

    Parameters
    ----------
    y : array-like of shape (n,)
        An evenly spaced curve.
    method : {"flat", "hann", "hamming", "bartlett", "blackman", "kalman"}
        A moving weighted mean, or the Kalman smoother of a level that walks at random.
    window : odd int, optional
        Points in the mean; "kalman" smooths about as much. By default 11, or fewer if y is short.
    period : int, optional
        For "kalman": points in a season. The result is then the level plus a seasonal pattern
        that may drift slowly, so that sharp seasonal peaks survive.

    Returns
    -------
    array of shape (n,)
        The smoothed curve.

    Examples
    --------
    >>> smooth([0, 0, 3, 0, 0], "flat", window=3).round(6) + 0
    array([0., 1., 1., 1., 0.])
    """
    check_choice(method, "method", (*WINDOWS, "kalman"))
    curve = as_curve(y)
    window = min(11, curve.size - 1 + curve.size % 2) if window is None else window
    if as_count(window, "window", 1, curve.size) % 2 == 0:
        raise ValueError(f"window must be odd, so that the curve is not shifted; got {window}")
    if method == "kalman":
        return _kalman(curve, window, period)
    if period is not None:
        raise ValueError(f"period applies only to method='kalman'; leave it out for {method!r}")
    weights = WINDOWS[method](window)
    weights, half = weights / weights.sum(), window // 2
    padded = np.pad(curve, half, mode="symmetric")
    if window >= 1000:
        from scipy import signal

        return signal.oaconvolve(padded, weights, "valid")
    # Direct sums keep a flat stretch exactly flat, so that it gains no false extrema.
    return moving_sums(padded, weights)


def _kalman(curve: Floats, window: int, period: int | None) -> Floats:
    """With a diffuse start, the Kalman smoother is a banded least-squares problem."""
    from scipy.linalg import solveh_banded

    # The smoother's weights have a variance of 2 * stiffness; a triangular window's is about
    # window ** 2 / 20.
    size, stiffness = curve.size, window**2 / 40
    # With a season the unknowns alternate, level and season, and a season's terms sum to about 0.
    if period is not None:
        period = as_count(period, "period", 2, min(size // 2, MOST_SEASONAL_TERMS // size))
    step = 1 if period is None else 2
    bands = np.zeros((step * size, 2 if period is None else 2 * period - 1))
    bands[:, 0] = 1
    bands[: step * (size - 1) : step, 0] += stiffness
    bands[step::step, 0] += stiffness
    bands[::step, step] = -stiffness
    if size == 1:
        return curve.copy()
    if period is None:
        return solveh_banded(bands.T, curve, True, lower=True, check_finite=False)
    bands[::2, 1] = 1
    for part in chunks(size, 1, 1 + (1 << 20) // period):
        first = np.arange(part.start, part.stop)[:, None]
        seasons = np.minimum(first, size - period) - np.maximum(
            first + np.arange(period) - period, -1
        )
        bands[1::2, ::2][part] += stiffness * np.maximum(seasons, 0)  # those that hold both points
    both = solveh_banded(bands.T, curve.repeat(2), True, True, lower=True, check_finite=False)
    return both[::2] + both[1::2]
