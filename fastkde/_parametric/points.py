"""A few hundred weighted points on which a smooth likelihood is almost that of all rows."""

import numpy as np

from .._data.summary import Summary
from .._engine.compile import Floats, Ints

#: Groups are this wide in the log-odds of rank, so the outermost rows each stand alone.
GROUP_WIDTH = 0.15
#: With more distinct rounded values than this, an interval is as good as its middle.
MOST_INTERVALS = 500


def group_starts(summary: Summary, width: float = GROUP_WIDTH) -> Ints:
    """Where each group of nodes starts. No group spans one of the widest gaps."""
    ranks = np.clip(summary.cumulative[1:] / 2 + summary.cumulative[:-1] / 2, 1e-15, 1 - 1e-15)
    breaks = np.diff(np.floor(np.log(ranks / (1 - ranks)) / width)) > 0
    breaks[np.argsort(summary.gaps)[-16:]] = breaks[:2] = breaks[-2:] = True
    return np.append(0, breaks.nonzero()[0] + 1)


def all_points(summary: Summary, step: float = 0.0) -> Summary:
    """The nodes as intervals `step` wide, with weights that sum to the effective size."""
    return as_points(summary.values, summary.shares * summary.effective_size, step)


def as_points(values: Floats, weights: Floats, step: float = 0.0) -> Summary:
    return Summary(values, values - step / 2, values + step / 2, weights, weights, weights)


def few_points(summary: Summary, step: float = 0.0, width: float = GROUP_WIDTH) -> Summary:
    """Each group becomes the two points that keep its mean, variance and skewness."""
    whole = all_points(summary, step)
    if summary.size <= (MOST_INTERVALS if step else 30 / width):
        return whole
    starts = group_starts(summary, width)
    sizes, weights = np.diff(starts, append=summary.size), np.add.reduceat(whole.weights, starts)
    firsts = whole.values[starts]

    def mean(terms: Floats) -> Floats:
        return np.add.reduceat(terms * whole.weights, starts) / weights

    centres = firsts + mean(whole.values - firsts.repeat(sizes))
    offsets = whole.values - centres.repeat(sizes)
    sds = np.sqrt(mean(offsets**2))
    half_skew = mean((offsets / np.where(sds > 0, sds, 1).repeat(sizes)) ** 3) / 2
    root = np.hypot(1, half_skew)
    values = centres[:, None] + sds[:, None] * np.column_stack([half_skew - root, half_skew + root])
    shares = np.column_stack([root + half_skew, root - half_skew]) / (2 * root[:, None])
    values = np.clip(values, firsts[:, None], whole.values[starts + sizes - 1, None])
    return as_points(values.ravel(), (weights[:, None] * shares).ravel())
