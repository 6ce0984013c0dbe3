"""One rung of the automatic estimate: a local log-quadratic fit, and the evidence for it.

The fit is the local likelihood estimate of Loader (1996) and Hjort and Jones (1996): near each
node, the log-quadratic whose kernel-weighted mass, mean and variance are those of the data.
Positions are in grid steps, and densities in rows per step.
"""

import math

import numpy as np

from .compile import Floats, jit

#: Rows of the work table.
(
    ROWS, SQUARES,  # binned weight and squared weight
    COARSE,  # +1 and -1 where stretches too coarsely recorded for this rung start and stop
    MASS, USABLE,  # rows under the kernel, and a mask from 0 to 1
    LOG, SELF,  # the change in the log density, and in one row's influence on it
    GAIN,  # the change in held-out log-likelihood
    ODDS,  # first the log of the prior odds of the new fit, then its Bayes factor
    TABLE_ROWS,
) = range(10)  # fmt: skip

#: A local variance, in squared bandwidths, below which the grid could not show the fit.
LEAST_VARIANCE = 0.1
#: Pseudo-counts added to both fits when they are compared, so that empty stretches stay as is.
FLOOR_ROWS = 0.02

# tools/tune_defaults.py prints the effect of every constant here on the error.
#: Leave-one-out gains already pay for flexibility, so they count for more than likelihoods.
SHARPNESS = 1.5
#: Log-odds against a fit per octave that it leaps, and against one that rests on a single row.
LEAP_PENALTY, SPARSE_PENALTY = 1.7, 8.0
#: Pseudo-counts of windows for and against a rung, when its prior odds are fitted.
WINDOWS_FOR, WINDOWS_AGAINST = 0.15, 1.0
#: Posterior odds are scaled by this, and probabilities below the cut count as none.
CAUTION, CUT = 0.6, 0.2


@jit
def bin_rows(
    positions: Floats, rows: Floats, first: float, inverse: float, bandwidth: float, table: Floats
) -> None:
    """Share each point among four nodes so that its first three moments are kept.

    The columns of `rows` are weight, squared weight, and the least bandwidth the point supports.
    """
    last = table.shape[1] - 2.0
    for i in range(positions.size):
        position, least = positions[i] * inverse - first, rows[i, 2] * inverse
        if least > bandwidth:
            table[COARSE, np.int64(min(max(position - least / 3, 0.0), last))] += 1.0
            table[COARSE, np.int64(min(max(position + least / 3, 0.0), last)) + 1] -= 1.0
        if 1.0 <= position < last:
            node = np.int64(position)
            t = position - node
            outer, inner = t * (t - 1.0) / 6.0, (t + 1.0) * (t - 2.0) / 2.0
            shares = (outer * (2.0 - t), inner * (t - 1.0), -inner * t, outer * (t + 1.0))
            for k in range(4):
                table[ROWS, np.uint64(node - 1 + k)] += shares[k] * rows[i, 0]
                table[SQUARES, np.uint64(node - 1 + k)] += shares[k] * rows[i, 1]
    depth = 0.0
    for column in range(table.shape[1]):
        depth += table[COARSE, column]
        table[COARSE, column] = min(depth, 1.0)


@jit
def _height(mean: float, variance: float, low: float, high: float, rule: Floats) -> float:
    """The density at 0 of the log-quadratic on [low, high] with this mean and variance."""
    sd = math.sqrt(max(variance, LEAST_VARIANCE))
    low, high = (low - mean) / sd, (high - mean) / sd
    # In standard units the density is exp(slope * z + curvature * z ** 2) / total.
    slope, curvature, total = 0.0, -0.5, math.sqrt(2 * math.pi)
    if low > -4.5 or high < 4.5:
        # Near an edge there is no closed form: Newton's method, on a Gauss-Legendre rule.
        # The limits are first moved to where a smooth density can have these moments.
        low, high = min(max(low, -9.0), -0.8), max(min(high, 9.0), 0.8)
        high = max(high, -1.5 / low)
        low = min(low, -1.5 / high)
        for _ in range(20):
            m0 = m1 = m2 = m3 = m4 = 0.0
            for k in range(rule.shape[1]):
                z = low + (high - low) * rule[0, k]
                height, square = rule[1, k] * math.exp(z * (slope + curvature * z)), z * z
                m0, m1, m2 = m0 + height, m1 + height * z, m2 + height * square
                m3, m4 = m3 + height * square * z, m4 + height * square * square
            m1, m2 = m1 / m0, m2 / m0
            a, b, c = m2 - m1 * m1, m3 / m0 - m1 * m2, m4 / m0 - m2 * m2
            d_slope = (-c * m1 - b * (1.0 - m2)) / (a * c - b * b)
            d_curvature = (a * (1.0 - m2) + b * m1) / (a * c - b * b)
            decrement = d_curvature * (1.0 - m2) - d_slope * m1
            damping = 1.0 / (1.0 + 6.0 * decrement)
            slope, curvature = slope + damping * d_slope, curvature + damping * d_curvature
            total = m0 * (high - low) * math.exp(damping * (d_slope * m1 + d_curvature * m2))
            if decrement < 1e-6:
                break
    z = -mean / sd
    return math.exp(min(z * (slope + curvature * z), 9.0)) / (total * sd)


@jit
def _share_below(distance: float) -> float:
    """The integral of the binning kernel up to `distance` from its node, less one half."""
    s = min(abs(distance), 2.0)
    far = (s - 2.0) * (s - 2.0)
    part = s * (24.0 + s * (-6.0 + s * (3.0 * s - 8.0))) if s < 1.0 else 12.0 + far * (2.0 - far)
    return part / 24.0 if distance > 0.0 else -part / 24.0


@jit
def compare(
    table: Floats,
    current: Floats,
    taps: Floats,
    bandwidth: float,
    boundaries: Floats,
    log_scale: float,
    rule: Floats,
) -> None:
    """Fit at each node, and score the fit against `current`.

    The two rows of `current` are B-spline coefficients of the log density, less `log_scale`,
    and of the amount by which leaving out one row lowers it.
    """
    reach, height_of_row = taps.size // 2, 1.0 / (bandwidth * math.sqrt(2 * math.pi))
    inverse = 1.0 / bandwidth
    for node in range(reach, table.shape[1] - reach):
        mass = first = second = squares = coarse = 0.0
        for k in range(taps.size):
            at, z = np.uint64(node - reach + k), (k - reach) * inverse
            weight = taps[k] * table[ROWS, at]
            mass, first, second = mass + weight, first + weight * z, second + weight * z * z
            squares += taps[k] * table[SQUARES, at]
            coarse += taps[k] * table[COARSE, at]
        usable = max(1.0 - 4.0 * coarse * height_of_row, 0.0)
        own = squares / mass if mass > 1e-6 and squares > 0.0 else 1.0
        low, high = (boundaries[0] - node) / bandwidth, (boundaries[1] - node) / bandwidth
        # One pseudo-count pulls the variance to that of a flat density, so no row is a spike.
        flat = min(1.0, (high - low) * (high - low) / 12.0) * (
            0.4 if min(-low, high) < 1.0 else 1.0
        )
        fitted = held_out = 0.0
        for removed in range(2):
            rest, height = mass - removed * own, 0.0
            if rest > 1e-6 * own and low < 2.0 and high > -2.0:
                mean = first / rest
                variance = (max(second - first * mean, 0.0) + own * flat) / (rest + own)
                height = rest / bandwidth * _height(mean, variance, low, high, rule)
            fitted, held_out = held_out, height
        log = (current[0, node - 1] + 4.0 * current[0, node] + current[0, node + 1]) / 6.0
        influence = (current[1, node - 1] + 4.0 * current[1, node] + current[1, node + 1]) / 6.0
        before, floor = math.exp(log + log_scale), FLOOR_ROWS * own * height_of_row
        ratio, slack = (fitted + floor) / (before + floor), 10.0 * floor
        new_influence = min(max(math.log((fitted + slack) / (held_out + slack)), 0.0), 3.0)
        gain = table[ROWS, node] * math.log(
            (held_out + slack) / (before * math.exp(-influence) + slack)
        )
        inside = _share_below(boundaries[1] - node) - _share_below(boundaries[0] - node)
        # Influence goes as 1 / bandwidth, so it tells how far below the current fit this one is.
        leap = min(max(1.5 * (influence + 1e-12) / (new_influence + 1e-12), 0.02), 1.0)
        table[MASS, node], table[USABLE, node] = max(mass / own, 0.0), usable
        table[LOG, node], table[SELF, node] = math.log(ratio), new_influence - influence
        table[GAIN, node] = usable * (gain - inside * before * (ratio - 1.0)) / own
        table[ODDS, node] = LEAP_PENALTY * math.log2(leap) - SPARSE_PENALTY / (
            table[MASS, node] + 1.0
        )


@jit
def adopt(
    table: Floats, window: Floats, margin: int, fewest: float, current: Floats, change: Floats
) -> tuple[int, int]:
    """Add to `current` and `change` as much of the new fit as the held-out rows support.

    Each node takes the posterior probability that the new fit is better around it, with prior
    odds fitted to the whole rung. Returns the first and last node with `fewest` rows under it.
    """
    size, reach = table.shape[1], window.size // 2
    first, last = size, -1
    for node in range(margin, size - margin):
        total = 0.0
        for k in range(window.size):
            total += window[k] * table[GAIN, np.uint64(node - reach + k)]
        table[ODDS, node] = math.exp(min(max(SHARPNESS * total + table[ODDS, node], -40.0), 40.0))
        if table[MASS, node] * table[USABLE, node] >= fewest:
            first, last = min(first, node), node
    prior = 1.0
    for _ in range(12):  # expectation-maximisation, on every third node
        better, worse = WINDOWS_FOR, WINDOWS_AGAINST
        for node in range(first, last + 1, 3):
            mass = table[MASS, node]
            vote = table[USABLE, node] * mass / (mass + fewest) * 7.2 / window.size
            against = vote / (1.0 + prior * table[ODDS, node])
            better, worse = better + vote - against, worse + against
        prior = better / worse
    before = here = 0.0
    for node in range(margin, size - margin + 2):
        odds = CAUTION * prior * table[ODDS, node] if node < size - margin else 0.0
        taper = min(max(min(node - margin, size - margin - 1 - node), 0) / 8.0, 1.0)
        share = max(odds / (1.0 + odds) - CUT, 0.0) / (1.0 - CUT)
        share *= table[USABLE, node] * taper * taper * (3.0 - 2.0 * taper)
        after = share * table[LOG, node]
        # B-splines blur; this undoes it, except at sharp valleys, where it would ring.
        coefficient = here - min(before - 2.0 * here + after, 0.3) / 6.0
        current[0, node - 1] += coefficient
        change[0, node - 1] += coefficient
        current[1, node] += share * table[SELF, node]
        change[1, node] += share * table[SELF, node]
        before, here = here, after
    return first, last


@jit
def add_spline(coefficients: Floats, first: float, inverse: float, x: Floats, out: Floats) -> None:
    """Add two cubic B-splines at `x` to rows 0 and 1 of `out`, and the first's slope to row 2."""
    for i in range(x.size):
        position = x[i] * inverse - first
        if 1.0 <= position < coefficients.shape[1] - 2.0:
            node, slope = np.int64(position), 0.0
            t = position - node
            for row in range(1, -1, -1):
                a, b = coefficients[row, node - 1], coefficients[row, node]
                c, d = coefficients[row, node + 1], coefficients[row, node + 2]
                linear, square, cube = (
                    (c - a) / 2.0,
                    (a + c) / 2.0 - b,
                    (d - a) / 6.0 + (b - c) / 2.0,
                )
                out[row, i] += (a + 4.0 * b + c) / 6.0 + t * (linear + t * (square + t * cube))
                slope = linear + t * (2.0 * square + 3.0 * t * cube)
            out[2, i] += slope * inverse
