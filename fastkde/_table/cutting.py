"""What is left of normal parts when they are cut off at the limits of their axes."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr, ndtri

from .._engine.compile import Floats, Interval
from .._engine.mixtures import Parts, joined, prepared
from .scales import Scale, log_normal


def even_uniforms(size: int, width: int) -> Floats:
    """Points that fill a cube more evenly than random ones: a Kronecker sequence."""
    numbers = range(2, 16 + 10 * width)
    primes = [n for n in numbers if all(n % factor for factor in range(2, math.isqrt(n) + 1))]
    points = (0.5 + np.arange(size)[:, None] * np.sqrt(primes[:width])) % 1
    points[:, 0] = (np.arange(size) + 0.5) / size
    return points.clip(1e-12, 1 - 1e-12)


def roots_of(parts: Parts) -> Floats:
    """Cholesky's factors, even of covariances that rounding has left flat."""
    inverses = prepared(parts).maps[:, :, 1:] * math.sqrt(2)
    return np.tril(np.linalg.inv(inverses))


def _standard_limits(parts: Parts, limits: Sequence[Interval]) -> tuple[Floats, Floats, Floats]:
    lows, highs = np.reshape(limits, (-1, 2)).T
    sds = np.sqrt(np.einsum("kaa->ka", parts.covariances))
    return (
        ((lows - parts.means) / sds).clip(-37, 37),
        ((highs - parts.means) / sds).clip(-37, 37),
        sds,
    )


def _between(low: Floats, high: Floats) -> Floats:
    sign = np.where(low > 0, -1, 1)  # the lower tail keeps its digits
    return sign * (ndtr(sign * high) - ndtr(sign * low))


def rough_masses(parts: Parts, limits: Sequence[Interval]) -> Floats:
    """The share of each part within the limits, by two terms of Mehler's series for each pair."""
    if not np.isfinite(limits).any():
        return np.ones(parts.weights.size)
    low, high, sds = _standard_limits(parts, limits)
    kept = np.maximum(_between(low, high), 1e-300)
    if len(limits) == 1:
        return kept[:, 0]
    below, above = np.exp(log_normal(low)) / kept, np.exp(log_normal(high)) / kept
    first, second = below - above, low * below - high * above
    correlations = parts.covariances / sds[:, None] / sds[:, :, None] - np.eye(len(limits))
    logs = np.einsum("ka,kab,kb->k", first, correlations, first) / 2
    logs += np.einsum("ka,kab,kb->k", second, correlations**2, second) / 4
    return np.minimum(kept.prod(axis=1) * np.exp(logs.clip(-3, 30)), kept.min(axis=1))


def total_mass(parts: Parts, limits: Sequence[Interval], rough: Floats) -> float:
    """Corrects the `rough` masses of the parts by the Geweke-Hajivassiliou-Keane simulator."""
    total, (lows, highs) = float(rough.sum()), np.reshape(limits, (-1, 2)).T
    lost = np.sort(np.einsum("k,ka->a", rough, 1 - _between(*_standard_limits(parts, limits)[:2])))
    if lost[:-1].sum() <= 1e-3 * total:
        return total
    uniforms = even_uniforms(1 << (10 if lost.sum() < 0.02 * total else 12), len(limits) + 1)
    chosen = rough.cumsum()[:-1].searchsorted(uniforms[:, 0] * total)
    factors, noise = roots_of(parts), np.zeros((chosen.size, len(limits)))
    ratios = (parts.weights / np.maximum(rough, 1e-300))[chosen]
    for axis in range(len(limits)):
        row = factors[:, axis][chosen]
        centres = parts.means[chosen, axis] + np.einsum("na,na->n", row, noise)
        low, high = (ndtr((end - centres) / row[:, axis]) for end in (lows[axis], highs[axis]))
        noise[:, axis] = ndtri((low + (high - low) * uniforms[:, axis + 1]).clip(1e-300, 1 - 1e-16))
        ratios *= high - low
    return total * float(ratios.mean()) or total


def cut_to_limits(parts: Parts, limits: Sequence[Interval]) -> Parts:
    """Raise each weight by what the cut takes from it."""
    return parts._replace(weights=parts.weights / np.maximum(rough_masses(parts, limits), 1e-6))


def with_axes(parts: Parts, axes: list[int]) -> Parts:
    return parts._replace(
        means=parts.means[:, axes], covariances=parts.covariances[:, axes][:, :, axes]
    )


def wrapped(parts: Parts, scales: Sequence[Scale]) -> Parts:
    """Copy parts to the neighbouring turns of each circle, so that cutting wraps them round."""
    for axis, scale in enumerate(scales):
        if scale.period:
            step = scale.period * (np.arange(len(scales)) == axis)
            parts = joined(
                [parts._replace(means=parts.means + turn * step) for turn in range(-3, 4)]
            )
            parts = parts.take(rough_masses(with_axes(parts, [axis]), [scale.limits]) > 1e-6)
    return parts
