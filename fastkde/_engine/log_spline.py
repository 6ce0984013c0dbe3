"""Evaluates and integrates exp(p) for a piecewise cubic p."""

import math

import numpy as np

from .compile import Floats, jit
from .search import first_at_least


@jit
def log_values(knots: Floats, cubics: Floats, x: Floats, out: Floats) -> None:
    """Piece i + 1 starts at knot i; piece 0 is the left tail, also centred on the first knot."""
    for i in range(x.size):
        piece = np.uint64(first_at_least(knots, x[i], 0.0))
        t = x[i] - cubics[piece, 4]
        out[i] = cubics[piece, 0] + t * (
            cubics[piece, 1] + t * (cubics[piece, 2] + t * cubics[piece, 3])
        )


@jit
def piece_masses(
    knots: Floats, cubics: Floats, rule: Floats, below: Floats, x: Floats, out: Floats
) -> None:
    """`below` of the piece that holds x, plus the integral from the start of that piece to x."""
    for i in range(x.size):
        piece = np.uint64(first_at_least(knots, x[i], 0.0))
        width, total = x[i] - cubics[piece, 4], 0.0
        for k in range(rule.shape[1]):
            t = width * rule[0, k]
            log = cubics[piece, 1] + t * (cubics[piece, 2] + t * cubics[piece, 3])
            total += rule[1, k] * math.exp(cubics[piece, 0] + t * log)
        out[i] = below[piece] + total * width
