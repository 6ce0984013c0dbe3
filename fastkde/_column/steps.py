"""The last resort: where no smooth curve keeps the counts, the fit takes a histogram's steps."""

import numpy as np

from .._engine.compile import Record, Records
from .average import FAINT_ROWS
from .table import connect

#: The share of the narrower cell over which a step rises.
RISER = 1e-4
#: A smooth curve is kept while it is within this many times a histogram's precision.
LENIENCE = 2.0


def with_steps(knots: Records, edges: Records, job: Record) -> Records:
    """Level the buckets that miss their counts most, until the cdf is near enough at each edge."""
    inner = np.flatnonzero(knots["in_tail"] == 0)
    known = np.flatnonzero(~edges["shared"])
    counts = np.diff(edges["weight"][known]) / edges["weight"][-1]
    fitted = np.maximum(np.diff(knots["below"][inner[known]]), 1e-300)
    size, ranks = job["worth"], counts.cumsum()
    allowed = np.maximum(
        edges["allowed"][known[1:]], LENIENCE * job["precision"] * 4 * ranks * (1 - ranks)
    )
    allowed[-1] = 1.0
    level, factor = np.zeros(counts.size, np.bool_), 1.0
    while not level.all():
        factor = max(counts[~level].sum(), FAINT_ROWS / size) / fitted[~level].sum()
        misses = np.where(level, 0.0, factor * fitted - counts)
        excess = abs(misses.cumsum()) / allowed
        if (excess <= 1).all():
            break
        # A miss in a tail is mended in that tail, whose buckets are too light to stand out.
        edge = excess.argmax()
        beyond = min(ranks[edge], 1 - ranks[edge]) + abs(misses[: edge + 1].sum())
        near = np.maximum(ranks - counts - ranks[edge], ranks[edge] - ranks) <= 2 * beyond
        candidates = near & ~level if (near & ~level).any() else ~level
        worst = np.where(candidates, abs(fitted - counts), -1.0)
        level |= ~(worst < worst.max() / 2)

    if not level.any():
        return knots

    # The log density and its slope just before each knot, and just after.
    places, stepped = knots["place"], np.zeros((2, knots.size), np.bool_)
    logs = np.tile(knots["log"] + np.log(factor), (2, 1))
    slopes = np.array([knots["slope_before"], knots["slope_after"]])
    heights = np.maximum(
        np.diff(edges["weight"]) / edges["weight"][-1], FAINT_ROWS / size
    ) / np.diff(edges["place"])
    cells = level.repeat(np.diff(known))
    for side, rows in enumerate((inner[1:][cells], inner[:-1][cells])):
        logs[side, rows] = np.log(heights[cells])
        slopes[side, rows], stepped[side, rows] = 0.0, True
    for end, side in ((0, 0), (-1, 1)):  # a tail is no higher than the cell that it leaves
        tail = np.s_[: inner[0] + 1] if side == 0 else np.s_[inner[-1] :]
        drop = min(logs[1 - side, inner[end]] - logs[side, inner[end]], 0.0)
        logs[:, tail] += drop * ~stepped[:, tail]
    widths = np.diff(places)
    risers = np.pad(np.minimum(widths[1:], widths[:-1]), 1) * RISER
    doubled = stepped.any(axis=0) & (risers > 0)
    before = knots[doubled]
    before["place"] = np.nextafter(places - risers, -np.inf)[doubled]
    before["log"], before["slope_after"] = logs[0, doubled], 0.0
    after = knots.copy()
    after["slope_before"], after["slope_after"] = slopes
    before["slope_before"], after["slope_before"][doubled] = slopes[0, doubled], 0.0
    after["log"] = np.append(logs[1, :-1], logs[0, -1])
    knots = np.insert(after, np.flatnonzero(doubled), before)
    connect(knots)
    return knots
