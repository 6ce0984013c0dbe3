"""Evaluates and integrates exp(p) for a piecewise cubic p, and inverts a tabled cdf."""

import math

import numpy as np

from .compile import Floats, Ints, jit
from .elementary import fast_exp


@jit
def log_values(pieces: Ints, cubics: Floats, x: Floats, out: Floats) -> None:
    """A row of `cubics` is four coefficients and the place about which they hold."""
    for i in range(x.size):
        piece = np.uint64(pieces[i])
        t = x[i] - cubics[piece, 4]
        out[i] = cubics[piece, 0] + t * (
            cubics[piece, 1] + t * (cubics[piece, 2] + t * cubics[piece, 3])
        )


@jit
def piece_masses(
    pieces: Ints, cubics: Floats, rule: Floats, below: Floats, x: Floats, out: Floats
) -> None:
    """`below` of the piece that holds x, plus the integral from the start of that piece to x."""
    for i in range(x.size):
        piece = np.uint64(pieces[i])
        a, b, c, d = cubics[piece, 0], cubics[piece, 1], cubics[piece, 2], cubics[piece, 3]
        width, total = x[i] - cubics[piece, 4], 0.0
        for k in range(rule.shape[1]):
            t = width * rule[0, k]
            total += rule[1, k] * fast_exp(min(a + t * (b + t * (c + t * d)), 700.0))
        out[i] = below[piece] + total * width


@jit
def inverse_guesses(
    uppers: Ints, knots: Floats, below: Floats, heights: Floats, levels: Floats, out: Floats
) -> None:
    """Hermite's cubic for the quantiles between two knots, with slopes cut to keep it monotone."""
    for i in range(levels.size):
        high = np.uint64(uppers[i])
        low = high - np.uint64(1)
        width, rise = knots[high] - knots[low], max(below[high] - below[low], 1e-300)
        t = min(max((levels[i] - below[low]) / rise, 0.0), 1.0)
        first = rise / max(heights[low] * width, rise / 3) - 1.0
        last = rise / max(heights[high] * width, rise / 3) - 1.0
        share = t + t * (1.0 - t) * (first * (1.0 - t) - last * t)
        out[i] = min(knots[low] + width * share, knots[high])


@jit
def fill_cubics(places: Floats, logs: Floats, slopes: Floats, top: float, cubics: Floats) -> None:
    """Hermite's cubics through the logs less `top`; the first and last rows are straight tails."""
    for row in range(cubics.shape[0]):
        i = max(row - 1, 0)
        cubics[row, 0], cubics[row, 1], cubics[row, 4] = logs[i] - top, slopes[i], places[i]
        if 0 < row < places.size:
            width = places[row] - places[i]
            secant = (logs[row] - logs[i]) / width
            cubics[row, 2] = (3.0 * secant - 2.0 * slopes[i] - slopes[row]) / width
            cubics[row, 3] = (slopes[i] + slopes[row] - 2.0 * secant) / width / width


@jit
def add_tails(tails: Floats, scale: float, x: Floats, out: Floats) -> None:
    """Add two-piece t densities with 2 degrees of freedom: rows of start, left, right, share."""
    for k in range(tails.shape[0]):
        start, left, right = tails[k, 0], 1.0 / tails[k, 1], 1.0 / tails[k, 2]
        height = scale * tails[k, 3] / (tails[k, 1] + tails[k, 2])
        for i in range(x.size):
            z = min(abs(x[i] - start) * (left if x[i] < start else right), 1e50)
            out[i] += height / ((1.0 + z * z) * math.sqrt(1.0 + z * z))
