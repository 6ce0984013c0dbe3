"""The exponential and the logarithm, in operations that vectorise."""

import numpy as np

from .compile import jit


@jit
def fast_exp(x: float) -> float:
    """exp(x) within 1e-14 for x below 700, in operations that vectorise."""
    x = x if x > -700.0 else -700.0
    twos = np.rint(x * 1.4426950408889634)
    r = x - twos * 0.6931471805599453
    s = r * r
    high = (1 / 720 + r / 5040) + s * ((1 / 40320 + r / 362880) + s * (1 / 3628800 + r / 39916800))
    series = (1.0 + r) + s * ((0.5 + r * (1 / 6)) + s * ((1 / 24 + r * (1 / 120)) + s * high))
    bits = np.float64(twos + 4503599627371519.0).view(np.int64)  # 2 ** 52 + 1023
    return series * np.int64(bits << 52).view(np.float64)


@jit
def fast_log(x: float) -> float:
    """log(x) within 1e-15 of its size, for a positive normal float."""
    bits = np.float64(x).view(np.int64)
    twos = (bits - 0x3FE6A09E667F3BCD) >> 52  # the bits of sqrt(1 / 2)
    fraction = np.int64(bits - (twos << 52)).view(np.float64)
    r = (fraction - 1.0) / (fraction + 1.0)  # log(fraction) is 2 artanh(r)
    s = r * r
    q = s * s
    high = (1 / 9 + s * (1 / 11)) + q * ((1 / 13 + s * (1 / 15)) + q * (1 / 17 + s * (1 / 19)))
    series = (1.0 + s * (1 / 3)) + q * ((1 / 5 + s * (1 / 7)) + q * high)
    return 2.0 * r * series + np.int32(twos) * 0.6931471805599453
