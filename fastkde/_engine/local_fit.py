"""One rung of the automatic estimate: a local log-quadratic fit, and the evidence for it.

The fit is the local likelihood estimate of Loader (1996) and Hjort and Jones (1996): near each
node, the log-quadratic whose kernel-weighted mass, mean and variance are those of the data.
Positions are in grid steps, and densities in rows per step.
"""

import math

import numpy as np

from .compile import Floats, inlined, jit
from .elementary import fast_exp, fast_log
from .search import first_at_least
from .vectors import CUBIC

#: Rows of the work table.
(
    ROWS, SQUARES,  # binned weight and squared weight
    COARSE,  # +1 and -1 where stretches too coarsely recorded for this rung start and stop
    MASS, USABLE,  # rows under the kernel, and a mask from 0 to 1
    LOG, SELF,  # the change in the log density, and in one row's influence on it
    GAIN,  # the change in held-out log-likelihood
    ODDS,  # first the log of the prior odds of the new fit, then its Bayes factor
    FIRST, SECOND, OWN,  # the kernel-weighted moments, and the weight of one typical row
    FITTED, HELD_OUT,  # the new fit, with that row and without it
    TABLE_ROWS,
) = range(15)  # fmt: skip

#: A local variance, in squared bandwidths, below which the grid could not show the fit.
LEAST_VARIANCE = 0.1
#: Pseudo-counts added to both fits when they are compared, so that empty stretches stay as is.
FLOOR_ROWS = 0.02
#: The points of the quadrature rule near an edge.
EDGE_POINTS = 16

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
def bin_rows(positions: Floats, sums: Floats, first: float, inverse: float, out: Floats) -> None:
    """Share the `sums` of each sorted point among four nodes, so that three moments are kept."""
    i = first_at_least(positions, 0.0, first / inverse)
    while i < positions.size:
        node = np.floor(positions[i] * inverse - first)
        if node >= out.size - 2:
            break
        m0 = m1 = m2 = m3 = 0.0
        while i < positions.size:
            t, weight = positions[np.uint64(i)] * inverse - first - node, sums[np.uint64(i)]
            if t >= 1.0 and m0 > 0.0:
                break
            m0, m1, m2, m3 = m0 + weight, m1 + weight * t, m2 + weight * t * t, m3 + weight * t**3
            i += 1
        for k in range(4 if node >= 1.0 else 0):
            share = m0 * CUBIC[0, k] + m1 * CUBIC[1, k] + m2 * CUBIC[2, k] + m3 * CUBIC[3, k]
            out[np.uint64(node - 1 + k)] += share


@jit
def mark_coarse(
    positions: Floats, least: Floats, first: float, inverse: float, bandwidth: float, out: Floats
) -> None:
    """Set `out` to 1 near each point whose `least` bandwidth is wider than this one."""
    last, depth, any_coarse = out.size - 2.0, 0.0, False
    for column in range(out.size):
        out[column] = 0.0
    for i in range(least.size):
        any_coarse |= least[i] * inverse > bandwidth
    for i in range(least.size if any_coarse else 0):
        if least[i] * inverse > bandwidth:
            position, reach = positions[i] * inverse - first, least[i] * inverse / 3
            out[np.int64(min(max(position - reach, 0.0), last))] += 1.0
            out[np.int64(min(max(position + reach, 0.0), last)) + 1] -= 1.0
    for column in range(out.size):
        depth += out[column]
        out[column] = min(depth, 1.0)


@jit
def _height_near_edge(mean: float, sd: float, low: float, high: float, rule: Floats) -> float:
    """The density at 0 of the log-quadratic with these moments, whose limits are in sds.

    There is no closed form, so this is Newton's method on a Gauss-Legendre rule.
    """
    # In standard units the density is exp(slope * z + curvature * z ** 2) / total.
    slope, curvature = 0.0, -0.5
    # The limits are first moved to where a smooth density can have these moments.
    low, high = min(max(low, -9.0), -0.8), max(min(high, 9.0), 0.8)
    high = max(high, -1.5 / low)
    low = min(low, -1.5 / high)
    for _ in range(20):
        m0 = m1 = m2 = m3 = m4 = 0.0
        for k in range(EDGE_POINTS):
            z = low + (high - low) * rule[0, k]
            height, square = rule[1, k] * fast_exp(min(z * (slope + curvature * z), 700.0)), z * z
            m0, m1, m2 = m0 + height, m1 + height * z, m2 + height * square
            m3, m4 = m3 + height * square * z, m4 + height * square * square
        m1, m2 = m1 / m0, m2 / m0
        a, b, c = m2 - m1 * m1, m3 / m0 - m1 * m2, m4 / m0 - m2 * m2
        d_slope = (-c * m1 - b * (1.0 - m2)) / (a * c - b * b)
        d_curvature = (a * (1.0 - m2) + b * m1) / (a * c - b * b)
        decrement = d_curvature * (1.0 - m2) - d_slope * m1
        damping = 1.0 / (1.0 + 6.0 * decrement)
        slope, curvature = slope + damping * d_slope, curvature + damping * d_curvature
        if decrement < 1e-6:
            break
    total = m0 * (high - low) * math.exp(damping * (d_slope * m1 + d_curvature * m2))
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
def _local_moments(table: Floats, taps: Floats, bandwidth: float) -> None:
    reach, inverse = taps.size // 2, 1.0 / bandwidth
    height_of_row = inverse / math.sqrt(2 * math.pi)
    for node in range(reach, table.shape[1] - reach):
        mass = first = second = squares = coarse = 0.0
        for k in range(taps.size):
            at, z = np.uint64(node - reach + k), (k - reach) * inverse
            weight = taps[k] * table[ROWS, at]
            mass, first, second = mass + weight, first + weight * z, second + weight * z * z
            squares += taps[k] * table[SQUARES, at]
            coarse += taps[k] * table[COARSE, at]
        table[MASS, node], table[FIRST, node], table[SECOND, node] = mass, first, second
        table[OWN, node] = squares / mass if mass > 1e-6 and squares > 0.0 else 1.0
        table[USABLE, node] = max(1.0 - 4.0 * coarse * height_of_row, 0.0)


@inlined
def _mean_and_sd(
    rest: float, first: float, second: float, own: float, flat: float
) -> tuple[float, float]:
    """One pseudo-count pulls the variance to that of a flat density, so that no row is a spike."""
    mean = first / rest
    variance = (max(second - first * mean, 0.0) + own * flat) / (rest + own)
    return mean, math.sqrt(max(variance, LEAST_VARIANCE))


@jit
def _local_heights(
    table: Floats,
    reach: int,
    bandwidth: float,
    boundaries: tuple[float, float],
    removed: float,
    rule: Floats,
    out: Floats,
) -> None:
    """The fit at each node, with this many typical rows removed from under its kernel."""
    mass, first, second = table[MASS, reach:], table[FIRST, reach:], table[SECOND, reach:]
    own, out, size = table[OWN, reach:], out[reach:], table.shape[1] - 2 * reach
    inverse = 1.0 / bandwidth
    flat = min(1.0, ((boundaries[1] - boundaries[0]) * inverse) ** 2 / 12.0)
    for i in range(size):
        rest = max(mass[i] - removed * own[i], 1e-6 * own[i])
        mean, sd = _mean_and_sd(rest, first[i], second[i], own[i], flat)
        height = rest * inverse * fast_exp(-0.5 * (mean / sd) ** 2) / (math.sqrt(2 * math.pi) * sd)
        out[i] = height if rest > 1e-6 * own[i] else 0.0
    for i in range(size if boundaries[0] > -1e6 or boundaries[1] < 1e6 else 0):
        low, high = (boundaries[0] - reach - i) * inverse, (boundaries[1] - reach - i) * inverse
        rest = mass[i] - removed * own[i]
        if low >= 2.0 or high <= -2.0:
            out[i] = 0.0
        elif rest > 1e-6 * own[i]:
            near = 0.4 if min(-low, high) < 1.0 else 1.0
            mean, sd = _mean_and_sd(rest, first[i], second[i], own[i], flat * near)
            low, high = (low - mean) / sd, (high - mean) / sd
            if low > -4.5 or high < 4.5 or near < 1.0:
                out[i] = rest * inverse * _height_near_edge(mean, sd, low, high, rule)


@jit
def compare(
    table: Floats,
    current: Floats,
    taps: Floats,
    bandwidth: float,
    boundaries: tuple[float, float],
    log_scale: float,
    rule: Floats,
) -> None:
    """Fit at each node, and score the fit against `current`.

    The two rows of `current` are B-spline coefficients of the log density, less `log_scale`,
    and of the amount by which leaving out one row lowers it. Each loop is short, so it vectorises.
    """
    reach, height_of_row = taps.size // 2, 1.0 / (bandwidth * math.sqrt(2 * math.pi))
    _local_moments(table, taps, bandwidth)
    for removed in range(2):
        _local_heights(
            table, reach, bandwidth, boundaries, 1.0 * removed, rule, table[FITTED + removed]
        )
    size = table.shape[1] - 2 * reach
    own, mass, fitted = table[OWN, reach:], table[MASS, reach:], table[FITTED, reach:]
    held_out, rows, usable = table[HELD_OUT, reach:], table[ROWS, reach:], table[USABLE, reach:]
    change, gain, odds = table[LOG, reach:], table[GAIN, reach:], table[ODDS, reach:]
    own_change = table[SELF, reach:]
    before, influence = table[FIRST, reach:], table[SECOND, reach:]  # these are no longer needed
    logs, influences = current[0, reach - 1 :], current[1, reach - 1 :]
    for i in range(size):
        before[i] = fast_exp((logs[i] + 4.0 * logs[i + 1] + logs[i + 2]) / 6.0 + log_scale)
    for i in range(size):
        influence[i] = (influences[i] + 4.0 * influences[i + 1] + influences[i + 2]) / 6.0
    for i in range(size):
        floor = FLOOR_ROWS * own[i] * height_of_row
        change[i] = (fitted[i] + floor) / (before[i] + floor)
    for i in range(size):
        slack = 10.0 * FLOOR_ROWS * own[i] * height_of_row
        own_change[i] = min(max(fast_log((fitted[i] + slack) / (held_out[i] + slack)), 0.0), 3.0)
    for i in range(size):
        slack = 10.0 * FLOOR_ROWS * own[i] * height_of_row
        gain[i] = fast_log((held_out[i] + slack) / (before[i] * fast_exp(-influence[i]) + slack))
    for i in range(size):
        inside = _share_below(boundaries[1] - reach - i) - _share_below(boundaries[0] - reach - i)
        gain[i] = usable[i] * (rows[i] * gain[i] - inside * before[i] * (change[i] - 1.0)) / own[i]
    for i in range(size):
        change[i], mass[i] = fast_log(change[i]), max(mass[i] / own[i], 0.0)
    for i in range(size):
        # Influence goes as 1 / bandwidth, so it tells how far below the current fit this one is.
        leap = min(max(1.5 * (influence[i] + 1e-12) / (own_change[i] + 1e-12), 0.02), 1.0)
        odds[i] = LEAP_PENALTY * fast_log(leap) / math.log(2) - SPARSE_PENALTY / (mass[i] + 1.0)
    for i in range(size):
        own_change[i] -= influence[i]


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
