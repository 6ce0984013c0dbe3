"""The mass that each local maximum of a curve holds above its higher antimode."""

import numpy as np

from .compile import Floats, jit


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


def hump_masses(y: Floats, widths: Floats) -> Floats:
    """The mass at each local maximum of a step function, and 0 elsewhere."""
    out = np.zeros(y.size)
    _hump_masses(y, widths, out)
    return out
