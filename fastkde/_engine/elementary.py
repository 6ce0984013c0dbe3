"""Elementary functions, in operations that vectorise."""

import math

import numpy as np

from .compile import jit

#: The odd terms of Taylor's series, from the highest down.
ARCSINE = np.array([math.comb(2 * k, k) / 4**k / (2 * k + 1) for k in range(19, -1, -1)])
SINE = np.array(
    [(-1) ** k * (math.pi / 2) ** (2 * k + 1) / math.factorial(2 * k + 1) for k in range(9, -1, -1)]
)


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


@jit
def single_exp(x: np.float32) -> np.float32:
    """exp(x) within 3e-7 for x below 80, in single precision throughout."""
    single = np.float32
    x = x if x > single(-80.0) else single(-80.0)
    twos = np.rint(x * single(1.442695))
    r = x - twos * single(0.6931472)
    high = single(1 / 24) + r * (single(1 / 120) + r * single(1 / 720))
    series = single(1) + r * (single(1) + r * (single(0.5) + r * (single(1 / 6) + r * high)))
    return series * np.int32((np.int32(twos) + 127) << 23).view(np.float32)


@jit
def fast_arcsine(x: float) -> float:
    """asin(x) within 1e-14 for x from 0 to 1, by Taylor's series at no more than 1 / 2."""
    square = x * x if x <= 0.5 else (1.0 - x) * 0.5
    series = 0.0
    for k in range(ARCSINE.size):
        series = series * square + ARCSINE[k]
    small = series * math.sqrt(square)
    return small if x <= 0.5 else math.pi / 2 - 2.0 * small


@jit
def quarter_sine(x: float) -> float:
    """sin(x * pi / 2) within 1e-14 of its size, for x from 0 to 1."""
    series = 0.0
    for k in range(SINE.size):
        series = series * x * x + SINE[k]
    return series * x
