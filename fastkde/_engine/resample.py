"""Reads values between the nodes of a lattice, along one axis at a time."""

import math

import numpy as np

from .compile import Floats, frozen, jit

#: Lagrange's polynomial through this many nodes adds a twentieth to the error of cubic binning.
NODES = 6


@jit
def _resample(values: Floats, places: Floats, factors: Floats, work: Floats, out: Floats) -> None:
    last = values.shape[1] - NODES // 2
    for image in range(places.shape[0]):
        for i in range(places.shape[1]):
            if not (NODES // 2 - 1 <= places[image, i] < last and factors[i]):
                continue
            first = np.int64(places[image, i]) - (NODES // 2 - 1)
            t = places[image, i] - first
            for k in range(NODES):
                work[k] = factors[i]
                for other in range(NODES):
                    work[k] *= 1.0 if other == k else (t - other) * (1.0 / (k - other))
            for outer in range(values.shape[0]):
                for inner in range(values.shape[2]):
                    total = 0.0
                    for k in range(NODES):
                        total += work[k] * values[outer, np.uint64(first + k), inner]
                    out[outer, i, inner] += total


def resampled(values: Floats, axis: int, places: Floats, factors: Floats) -> Floats:
    """Each of `factors` times the sum of the values at its column of `places`, which are in nodes.

    A place outside the lattice adds nothing.
    """
    before, after = values.shape[:axis], values.shape[axis + 1 :]
    out = np.zeros((math.prod(before), factors.size, math.prod(after)))
    flat = frozen(values).reshape(len(out), -1, out.shape[2])
    _resample(flat, frozen(places), frozen(factors), np.empty(NODES), out)
    return out.reshape(*before, -1, *after)
