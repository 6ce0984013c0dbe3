"""UniDip (Maurus and Plant, 2016): modal intervals by repeated dip tests."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

import numpy as np

from .._data.intake import as_source
from .._data.options import as_fraction, check_choice
from .._engine.compile import Floats, frozen
from .._engine.dip import dip
from .._types import Data, NanPolicy, Ties, Value
from .dip import FEWEST_ROWS, require_testable, uniform_pvalue
from .spread import spread_rows

Ranks = tuple[int, int]  # a half-open range of the sorted values


def unidip(
    data: Data,
    *,
    alpha: float = 0.05,
    ties: Ties = "spread",
    nan_policy: NanPolicy = "raise",
    workers: int | None = None,
) -> list[tuple[Value, Value]]:
    """Find the interval (low, high) of each cluster, in the units of the data.

    Parameters
    ----------
    data : array-like of shape (n,)
        One column.
    alpha : float
        The level of each dip test.
    ties, nan_policy, workers
        As for `dip_test`.

    Returns
    -------
    list of (low, high)
        From left to right. Rows outside all intervals are tails or noise.

    References
    ----------
    .. [1] Maurus and Plant (2016), Skinny-dip: clustering in a sea of noise, KDD.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> (a, b), (c, d) = unidip(np.r_[rng.normal(0, 1, 500), rng.normal(8, 1, 500)])
    >>> a < 0 < b < c < 8 < d
    True
    """
    alpha = as_fraction(alpha, "alpha")
    check_choice(ties, "ties", ("spread", "keep"))
    sample = as_source(data, None, nan_policy, workers).as_rows("unidip")
    require_testable(sample)
    values = spread_rows(sample) if ties == "spread" else sample.ordered[0]
    ends = (
        np.clip(values[[start, stop - 1]], *sample.extent)
        for start, stop in _clusters(values, alpha)
    )
    return [(sample.units.outward(float(a)), sample.units.outward(float(b))) for a, b in ends]


def _test(values: Floats, start: int, stop: int) -> tuple[float, Ranks]:
    """The p-value of these rows' dip, and their modal rows."""
    part = values[start:stop]
    if part.size < FEWEST_ROWS or part[0] == part[-1]:
        return 1.0, (start, stop)
    statistic, low, high = dip(part)
    modal = start + int(part.searchsorted(low)), start + int(part.searchsorted(high, "right"))
    return uniform_pvalue(statistic, part.size), modal


def _clusters(values: Floats, alpha: float) -> list[Ranks]:
    """The paper's recursion, on our own stack, since clusters may outnumber Python's frames."""

    def search(
        start: int, stop: int, is_modal: bool
    ) -> Generator[tuple[int, int, bool], Any, list[Ranks]]:
        pvalue, (low, high) = _test(values, start, stop)
        if pvalue > alpha or (low, high) == (start, stop):
            return [(start, stop) if is_modal else _body(values, start, stop, low, high)]
        found = yield low, high, True
        # A side holds more clusters only if it is multimodal together with the nearest one.
        if low > start and _test(values, start, found[0][1])[0] <= alpha:
            found = (yield start, low, False) + found
        if high < stop and _test(values, found[-1][0], stop)[0] <= alpha:
            found = found + (yield high, stop, False)
        return found

    stack, result = [search(0, values.size, False)], None
    while stack:
        try:
            stack.append(search(*stack[-1].send(result)))
            result = None
        except StopIteration as finished:
            stack.pop()
            result = finished.value
    # Cutting at a modal interval leaves the cluster's flanks behind as clusters; rejoin them.
    clusters: list[Ranks] = []
    for start, stop in result or []:
        if clusters and _test(values, clusters[-1][0], stop)[0] > alpha:
            start = clusters.pop()[0]
        clusters.append((start, stop))
    return clusters


def _body(values: Floats, start: int, stop: int, low: int, high: int) -> Ranks:
    """A lone cluster's modal interval is a sliver; beside its mirror image, it is its body."""
    part, middle = values[start:stop], values[(low + high) // 2]
    if part.size < FEWEST_ROWS:
        return start, stop
    on_left = middle - part[0] < part[-1] - middle
    # Mirror well beyond the farther end, and read whichever copy the dip then picks.
    distances = (part[-1] - part[::-1] if on_left else part - part[0]) + (part[-1] - part[0]) / 20
    _, first, last = dip(frozen(np.append(-distances[::-1], distances)))
    near, far = sorted((abs(first), abs(last))) if first * last > 0 else (0, max(-first, last))
    rows = int(distances.searchsorted(near)), int(distances.searchsorted(far, "right"))
    first, last = (
        (stop - rows[1], stop - rows[0]) if on_left else (start + rows[0], start + rows[1])
    )
    return int(min(first, low)), int(max(last, high))
