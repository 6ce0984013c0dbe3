"""EM for a few normal clusters of one variance on a line."""

import math

from .compile import Floats, jit

STEPS = 30


@jit
def fit_clusters(
    x: Floats,
    rows: Floats,
    means: Floats,
    shares: Floats,
    variance: float,
    least: float,
    sums: Floats,
) -> tuple[float, float]:
    """Improve `means` and `shares` in place. Return the log-likelihood and the variance."""
    size, loglik = 0.0, -math.inf
    for i in range(x.size):
        size += rows[i]
    for _ in range(STEPS):
        before, loglik, scatter = loglik, 0.0, 0.0
        for k in range(means.size):
            sums[1, k] = sums[2, k] = 0.0
        for i in range(x.size):
            total = 1e-300
            for k in range(means.size):
                sums[0, k] = shares[k] * math.exp(-0.5 * (x[i] - means[k]) ** 2 / variance)
                total += sums[0, k]
            loglik += rows[i] * math.log(total / math.sqrt(2 * math.pi * variance))
            for k in range(means.size):
                part, offset = rows[i] * sums[0, k] / total, x[i] - means[k]
                sums[1, k] += part
                sums[2, k] += part * offset
                scatter += part * offset * offset
        if loglik - before < 0.02:
            break
        for k in range(means.size):
            shift = sums[2, k] / max(sums[1, k], 1e-300)
            scatter -= shift * sums[2, k]
            means[k], shares[k] = means[k] + shift, sums[1, k] / size
        variance = max(scatter / (size - means.size), least)  # each mean costs a degree of freedom
    return loglik, variance
