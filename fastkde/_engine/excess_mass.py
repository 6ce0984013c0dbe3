"""The excess mass statistic of Müller and Sawitzki (1991).

E_k(level) is the most that k disjoint intervals can hold, less `level` times their length.
The statistic is the largest E_(k+1) - E_k over all levels.
"""

import numpy as np

from .compile import Floats, jit

#: Pending ranges of levels. The search goes depth first, and is never near this deep.
STACK = 512


@jit
def _best_intervals(
    masses: Floats, widths: Floats, gaps: Floats, level: float, state: Floats
) -> None:
    """Row j of `state` is the gain and length of the best j intervals: still open, then any."""
    for j in range(state.shape[0]):
        state[j, 0] = state[j, 1] = state[j, 2] = state[j, 3] = 0.0
    for i in range(masses.size):
        gain, toll = masses[i] - level * widths[i], level * gaps[i]
        for j in range(state.shape[0] - 1, 0, -1):
            going_on, fresh = state[j, 0] - toll, state[j - 1, 2]
            total = gain + (going_on if going_on > fresh else fresh)
            length = widths[i] + (state[j, 1] + gaps[i] if going_on > fresh else state[j - 1, 3])
            state[j, 0], state[j, 1] = total, length
            if total > state[j, 2]:
                state[j, 2], state[j, 3] = total, length


@jit
def _search(
    masses: Floats,
    widths: Floats,
    gaps: Floats,
    stop: float,
    state: Floats,
    stack: Floats,
    progress: Floats,
) -> bool:
    """Go on from `progress`, whose first entry is the best so far; False if paused for Ctrl-C."""
    # Both functions are convex, so their difference peaks at a corner of E_k, and is at most
    # the chord of E_(k+1) less the tangents of E_k. A stack row: level, E_k, its length, E_(k+1).
    k, best, size, level = state.shape[0] - 2, progress[0], int(progress[1]), progress[2]
    lowest, left_gain, left_length, left_more = progress[3], progress[4], progress[5], progress[6]
    for _ in range(1 + (1 << 24) // (masses.size * state.shape[0])):
        _best_intervals(masses, widths, gaps, level, state)
        best = max(best, state[k + 1, 2] - state[k, 2])
        stack[size, 0], stack[size, 1] = level, state[k, 2]
        stack[size, 2], stack[size, 3] = state[k, 3], state[k + 1, 2]
        size += 1
        while size > 0:
            highest, gain, length = stack[size - 1, 0], stack[size - 1, 1], stack[size - 1, 2]
            step = (left_gain - gain - length * (highest - lowest)) / (left_length - length)
            level = lowest + step
            if lowest * (1 + 1e-13) < level < highest * (1 - 1e-13) and size < STACK:
                chord = left_more + (stack[size - 1, 3] - left_more) * step / (highest - lowest)
                bound = chord - (left_gain - left_length * step)
                if bound > best + 1e-14 and bound >= stop:
                    break
            size -= 1
            lowest, left_gain, left_length, left_more = highest, gain, length, stack[size, 3]
        if size == 0 or best >= stop > 0.0:
            progress[0] = best
            return True
    for i, value in enumerate(
        (best, float(size), level, lowest, left_gain, left_length, left_more)
    ):
        progress[i] = value
    return False


def excess_mass(
    masses: Floats, widths: Floats, gaps: Floats, modes: int, stop: float = 0.0
) -> float:
    """For blocks of these masses and widths, each after a gap.

    With `stop`, the result only tells whether the statistic reaches it, which is much quicker.
    """
    lengths = np.append(widths, gaps)
    total = masses.sum()
    top = 2 * total / lengths[lengths > 0].min()  # no interval of any length pays beyond it
    state, stack = np.empty((modes + 2, 4)), np.empty((STACK, 4))
    progress = np.array([0, 0, min(top, 1e290), 0, total, lengths.sum(), total])
    while not _search(masses, widths, gaps, stop, state, stack, progress):
        pass
    return float(progress[0])
