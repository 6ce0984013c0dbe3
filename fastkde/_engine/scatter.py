"""How the counts of neighbouring values scatter, and how rows lie within rounding intervals."""

import math

from .compile import Bools, Floats, Ints, jit

#: Two gaps are alike within this ratio, which lets inches in whole centimetres (2, 3) through.
ALIKE = 1.55
#: Gaps on each side that tell a grid from random places, and the share that must be alike. Of
#: random gaps (ALIKE - 1) / (ALIKE + 1) = 22% are, with an sd of 10% over such a window.
GRID_WINDOW, GRID_SHARE = 8, 0.7
#: A steep flank is followed upward by at most this ratio of counts.
STEEPEST = 10.0


@jit
def _alike(gaps: Floats, i: int) -> bool:
    return 0 <= i < gaps.size - 1 and max(gaps[i], gaps[i + 1]) < ALIKE * min(gaps[i], gaps[i + 1])


@jit
def mark_grid(gaps: Floats, votes: Floats, step: float, joined: Bools) -> None:
    """Mark each gap that is one `step`, or one step of a grid that may stretch as it goes."""
    any_tied = False
    for i in range(votes.size):
        any_tied |= votes[i] > 1
    for i in range(gaps.size):
        joined[i] = gaps[i] < ALIKE * step
        if joined[i] or not any_tied or not (_alike(gaps, i - 1) or _alike(gaps, i)):
            continue
        alike = total = tied = 0.0
        for j in range(max(i - GRID_WINDOW, 0), min(i + GRID_WINDOW, gaps.size - 1)):
            alike, total, tied = alike + _alike(gaps, j), total + 1, tied + (votes[j] > 1)
        joined[i] = total >= 4 and alike > GRID_SHARE * total and 2 * tied > total


@jit
def _flank(rates: Floats, joined: Bools, i: int, side: int) -> tuple[float, float]:
    """The rates one and two places away; 0 where the grid is empty."""
    near, far = i + side, i + 2 * side
    if not (0 <= near < rates.size and joined[min(i, near)]):
        return 0.0, 0.0
    return rates[near], rates[far] if 0 <= far < rates.size and joined[min(near, far)] else 0.0


@jit
def measure_excess(rates: Floats, joined: Bools, excess: Floats, usual: Floats) -> None:
    """Each rate less the median of it and its neighbours; and the most that they lead up to.

    A smooth curve has no excess on its slopes, however steep. Its turns are excused too, if
    both flanks lead to them, so only a zigzag counts as scatter.
    """
    for i in range(rates.size):
        left, far_left = _flank(rates, joined, i, -1)
        right, far_right = _flank(rates, joined, i, 1)
        from_left = left * min(max(left / far_left, 1.0), STEEPEST) if far_left else left
        from_right = right * min(max(right / far_right, 1.0), STEEPEST) if far_right else right
        usual[i] = max(from_left, from_right)
        excess[i] = rates[i] - min(max(rates[i], min(left, right)), max(left, right))
        summit = excess[i] > 0 and left > far_left and right > far_right and rates[i] <= usual[i]
        trough = excess[i] < 0 and left < far_left and right < far_right
        edge = (i == 0 and right > 0) or (i == rates.size - 1 and left > 0)
        if summit or trough or edge:
            excess[i] = 0.0


@jit
def _curvature(knots: Floats, logs: Floats, joined: Bools, i: int) -> float:
    if not (0 < i < knots.size - 1 and joined[i - 1] and joined[i]):
        return 0.0
    before = (logs[i] - logs[i - 1]) / (knots[i] - knots[i - 1])
    after = (logs[i + 1] - logs[i]) / (knots[i + 1] - knots[i])
    return 2 * (after - before) / (knots[i + 1] - knots[i - 1])


@jit
def _set_slopes(knots: Floats, logs: Floats, joined: Bools, slopes: Floats) -> None:
    """The slope of the parabola through each knot and its neighbours.

    Beside a cliff that would overshoot, so it is cut, unless the gentler side bends alike.
    """
    for i in range(knots.size):
        has_left, has_right = i > 0 and joined[i - 1], i < knots.size - 1 and joined[i]
        before = (logs[i] - logs[i - 1]) / (knots[i] - knots[i - 1]) if has_left else 0.0
        after = (logs[i + 1] - logs[i]) / (knots[i + 1] - knots[i]) if has_right else 0.0
        slopes[i] = before + after
        if has_left and has_right:
            own, gentle = (
                _curvature(knots, logs, joined, i),
                i - 1 if abs(before) < abs(after) else i + 1,
            )
            other = _curvature(knots, logs, joined, gentle)
            shared = min(abs(own), abs(other)) if own * other > 0 else 0.0
            limit = 3 * min(abs(before), abs(after)) + shared * abs(knots[gentle] - knots[i])
            slopes[i] = min(max(before + own * (knots[i] - knots[i - 1]) / 2, -limit), limit)


@jit
def _log_height(
    knots: Floats, logs: Floats, slopes: Floats, joined: Bools, i: int, x: float
) -> float:
    """Hermite's cubic between knots. Beyond the last of a run, its parabola if that is concave."""
    side = 1 if x > knots[i] else -1
    inside = 0 <= i + side < knots.size and joined[min(i, i + side)]
    other = i + side if inside else i - side
    if not (0 <= other < knots.size and joined[min(i, other)]):
        return logs[i]
    width, t = knots[other] - knots[i], x - knots[i]
    secant = (logs[other] - logs[i]) / width
    square = min((slopes[other] - secant) / width, 0.0)
    own = slopes[i]
    if not (0 < i < knots.size - 1 and joined[i - 1] and joined[i]):
        own = secant - square * width
    if not inside:
        return logs[i] + t * (own + t * square)
    cube = (own + slopes[other] - 2 * secant) / width**2
    return logs[i] + t * (own + t * ((secant - own) / width + cube * (t - width)))


@jit
def share_out(
    knots: Floats, joined: Bools, starts: Ints, middles: Floats, work: Floats, shares: Floats
) -> None:
    """Find each piece's share of its bin, under a smooth log density with the bins' masses.

    Bin i has the pieces from `starts[i]`. Row 0 of `work` holds the log of its mean density;
    the heights at the knots are adjusted in turn until each bin's mean is that.
    """
    wanted, logs, slopes, misses = work[0], work[1], work[2], work[3]
    for i in range(knots.size):
        logs[i] = wanted[i]
    for _ in range(40):
        _set_slopes(knots, logs, joined, slopes)
        worst = 0.0
        for i in range(knots.size):
            total = 0.0
            for piece in range(starts[i], starts[i + 1]):
                rise = _log_height(knots, logs, slopes, joined, i, middles[piece]) - logs[i]
                shares[piece] = math.exp(min(max(rise, -40.0), 40.0))
                total += shares[piece]
            for piece in range(starts[i], starts[i + 1]):
                shares[piece] /= total
            misses[i] = wanted[i] - logs[i] - math.log(total / (starts[i + 1] - starts[i]))
            worst = max(worst, abs(misses[i]))
        if worst < 1e-3:
            break
        for i in range(knots.size):
            logs[i] += 0.8 * misses[i]
