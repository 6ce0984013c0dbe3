"""The mass that each local maximum of a curve holds above its higher antimode."""

import numpy as np

from .compile import Floats, Ints, jit
from .dip import dip_gap


@jit
def _hump_masses(y: Floats, widths: Floats, out: Floats) -> None:
    for top in range(y.size):
        if (top > 0 and y[top - 1] >= y[top]) or (top + 1 < y.size and y[top + 1] > y[top]):
            continue
        # On each side, the antimode is the lowest point before the curve is higher again.
        level = 0.0
        for step in (-1, 1):
            at, lowest = top + step, y[top]
            while 0 <= at < y.size and (y[at] < y[top] or (step > 0 and y[at] == y[top])):
                lowest = min(lowest, y[at])
                at += step
            level = max(level, lowest if 0 <= at < y.size else 0.0)
        at = top
        while at > 0 and y[at - 1] > level:
            at -= 1
        while at < y.size and y[at] > level:
            out[top] += (y[at] - level) * widths[at]
            at += 1


@jit
def _blur(counts: Floats, taps: Floats, curve: Floats) -> None:
    reach = taps.size // 2
    for i in range(curve.size):
        curve[i] = 0.0
    for k in range(taps.size):
        first, last = max(reach - k, 0), min(curve.size + reach - k, curve.size)
        for i in range(first, last):
            curve[np.uint64(i)] += taps[k] * counts[np.uint64(i + k - reach)]


@jit
def second_mode_signs(counts: Floats, taps: Floats, work: Floats, hulls: Ints, out: Floats) -> None:
    """For each row of bin counts, the mass of its second hump after smoothing, and its dip."""
    size = counts.shape[1]
    curve, humps, ones, places, ranks = work[0, :size], work[1, :size], work[2], work[3], work[4]
    for i in range(size + 1):
        ones[i], places[i] = 1.0, i
    for row in range(counts.shape[0]):
        _blur(counts[row], taps, curve)
        ranks[0] = heaviest = second = 0.0
        for i in range(size):
            humps[i], ranks[i + 1] = 0.0, ranks[i] + counts[row, i]
        _hump_masses(curve, ones, humps)
        for i in range(size):
            heaviest, second = max(heaviest, humps[i]), max(second, min(heaviest, humps[i]))
        out[0, row], out[1, row] = (
            second,
            dip_gap(places, ranks, hulls[0], hulls[1], hulls[2], out[:0])[0],
        )


def hump_masses(y: Floats, widths: Floats) -> Floats:
    """The mass at each local maximum of a step function, and 0 elsewhere."""
    out = np.zeros(y.size)
    _hump_masses(y, widths, out)
    return out
