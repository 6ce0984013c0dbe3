"""Merges values that differ only by arithmetic noise, such as `0.1 + 0.2` and `0.3`."""

import math

import numpy as np

from .._engine.compile import Floats, Ints, Records, jit, subroutine
from .nodes import add_rows, gap_after, median

#: Noise is at least this many times narrower than the usual gap between true values.
SEPARATION = 100.0
#: A few tight clusters may be real. With fewer groups than this, the separation needed grows as
#: the fourth power of the shortfall, unless the gaps show the grain of floating point.
MANY_GROUPS = 40
#: Noise spans at most this many units in the last place of what was subtracted. Units over the
#: limit are taken to be meant, as whole numbers and sixteenths are.
MOST_GRAINS, COARSEST_GRAIN = 64, 2.0**-6
#: The exponents of floats; and how many of them, all but empty, part noise from the true gaps.
OCTAVES, EMPTY_OCTAVES = 2048, 5
#: Rows are plain if no more than this share repeat, and none is seen this often.
CHANCE_TIES, MANY_COPIES = 0.02, 4


@subroutine
def _octave(length: float) -> int:
    return int(np.float64(length).view(np.int64) >> 52) & OCTAVES - 1


@subroutine
def _next_valley(octaves: Ints, above: int, fewest_below: float, fewest_above: int) -> int:
    """The highest octave under `above` after which the gaps pause and then go on; or 0."""
    total = higher = 0
    for octave in range(1, OCTAVES):
        total += octaves[octave]
    for octave in range(OCTAVES - 1, 0, -1):
        if octaves[octave] and higher >= fewest_above and octave < above:
            following = 0
            for other in range(octave + 1, min(octave + 1 + EMPTY_OCTAVES, OCTAVES)):
                following += octaves[other]
            below = total - higher
            if following <= min(0.02 * below, higher / 2) and below >= fewest_below:
                return octave
        higher += octaves[octave]
    return 0


@jit
def is_plain(rows: Floats, octaves: Ints) -> bool:
    """Whether sorted rows have next to no ties, exact or noisy, so that each is an observation."""
    copies = False
    for i in range(rows.size + 1 - MANY_COPIES):
        copies |= rows[i] == rows[i + MANY_COPIES - 1]
    if copies:
        return False
    octaves[:] = 0
    for i in range(rows.size - 1):
        octaves[np.uint64(_octave(rows[i + 1] - rows[i]))] += 1
    few = CHANCE_TIES * rows.size
    # Many rows with no ties are not all noise round a handful of values.
    return octaves[0] <= few and not _next_valley(octaves, OCTAVES, few, 1 if few < 5 else 4)


@subroutine
def _lowest_bit(length: float) -> float:
    bits = np.float64(length).view(np.int64)
    digits = bits & (1 << 52) - 1 | 1 << 52
    return (digits & -digits) / digits * length


@subroutine
def _in_grains(gaps: Floats, width: float) -> bool:
    grain = 0.0
    for i in range(gaps.size):
        grain = max(grain, _lowest_bit(gaps[i]))
    return width <= MOST_GRAINS * grain and grain <= COARSEST_GRAIN


@jit
def is_grain(gaps: Floats, width: float) -> bool:
    """Whether these gaps are a few of some small power of two, as rounding errors are."""
    return _in_grains(gaps, width)


@subroutine
def _noise_under(nodes: Records, limit: float, room: Floats) -> float:
    """The width of the noise, if the gaps under this limit are noise; otherwise 0."""
    first, groups, noisy, spread, noise = 0, 0, 0, 0, 0.0
    for i in range(nodes.size):
        room[groups] = gap_after(nodes, i) if i + 1 < nodes.size else math.inf
        if room[groups] >= limit:
            span = nodes[i].high - nodes[first].low
            spread += span > 0
            if 0 < span < MOST_GRAINS * limit:
                noisy, noise = noisy + 1, max(noise, span)
            first, groups = i + 1, groups + 1
    if groups < 2 or noisy == 0 or 2 * noisy < spread:
        return 0.0
    separation = median(room[: groups - 1]) / noise
    if separation <= SEPARATION:
        return 0.0
    common = noisy >= max(5, groups / 20)
    if common and separation > SEPARATION * max(MANY_GROUPS / noisy, 1.0) ** 4:
        return noise
    small = 0
    for i in range(nodes.size):
        for length in (nodes[i].high - nodes[i].low, gap_after(nodes, min(i, nodes.size - 2))):
            room[small] = length
            small += 0 < length < limit
    return noise if _in_grains(room[:small], noise) else 0.0


@subroutine
def _merge(nodes: Records, limit: float, noise: float) -> int:
    """Put each group at the short decimal that it stands for, if there is one."""
    scale = 10.0 ** min(np.floor(-math.log10(4 * noise)), 250.0)
    size, i = 0, 0
    while i < nodes.size:
        nodes[size] = nodes[i]
        group, i = nodes[size], i + 1
        offset = (group.value - group.low) * group.weight
        while i < nodes.size and nodes[i].low - group.high < limit:
            offset += (nodes[i].value - group.low) * nodes[i].weight
            group.high = nodes[i].high
            add_rows(group, nodes[i], 1.0)
            i += 1
        group.value = group.low + offset / group.weight
        if group.high - group.low < MOST_GRAINS * limit:
            short = np.rint(group.value * scale) / scale
            group.value = short if abs(short - group.value) <= noise else group.value
            group.low = group.high = group.value
        if size and group.low <= nodes[size - 1].high:
            add_rows(nodes[size - 1], group, 1.0)
        else:
            size += 1
    return size


@jit
def remove_noise(nodes: Records, octaves: Ints, room: Floats) -> tuple[int, float]:
    """Turn noisy copies into ties, in place. Returns the nodes left, and the width of the noise."""
    octaves[:] = 0
    for i in range(nodes.size):
        octaves[_octave(nodes[i].high - nodes[i].low)] += 1
        octaves[_octave(gap_after(nodes, i)) if i + 1 < nodes.size else 0] += 1
    octave = _next_valley(octaves, OCTAVES, 0.0, 1)
    while octave:
        limit = np.int64(octave + 1 << 52).view(np.float64)
        noise = _noise_under(nodes, limit, room)
        if noise:
            return _merge(nodes, limit, noise), noise
        octave = _next_valley(octaves, octave, 0.0, 1)
    return nodes.size, 0.0
