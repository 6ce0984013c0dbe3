"""How a normal fit suits some points under each of a family of transforms."""

import math

from .compile import Floats, jit
from .elementary import fast_log

#: The rows of the result: moments of the transformed points, and the mean log of the slope.
MEAN, LOG_SD, LOG_SLOPE = range(3)


@jit
def _moments(values: Floats, column: int, out: Floats) -> None:
    total = squares = 0.0
    for i in range(values.size):
        total += values[i]
    mean = total / values.size
    for i in range(values.size):
        squares += (values[i] - mean) ** 2
    out[MEAN, column], out[LOG_SD, column] = mean, 0.5 * math.log(squares / values.size)


@jit
def log_moments(x: Floats, offsets: Floats, work: Floats, out: Floats) -> None:
    """Under log(x + offset)."""
    for k in range(offsets.size):
        offset = offsets[k]
        for i in range(x.size):
            work[i] = fast_log(x[i] + offset)
        _moments(work, k, out)
        out[LOG_SLOPE, k] = -out[MEAN, k]


@jit
def asinh_moments(x: Floats, scales: Floats, work: Floats, out: Floats) -> None:
    """Under asinh(x / scale)."""
    for k in range(scales.size):
        inverse, total = 1.0 / scales[k], 0.0
        for i in range(x.size):
            z = min(abs(x[i]) * inverse, 1e150)
            root = math.sqrt(1.0 + z * z)
            work[i] = math.copysign(fast_log(z + root), x[i])
            total += fast_log(root)
        _moments(work, k, out)
        out[LOG_SLOPE, k] = -total / x.size - math.log(scales[k])
