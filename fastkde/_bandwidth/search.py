"""The global maximum of a score over bandwidths: a scan of log h, then parabolas."""

import math
from collections.abc import Callable

import numpy as np

Score = Callable[[float], float]

#: Scores built from Gaussians have no peak much narrower than this step in log h.
SCAN_STEP = math.log(1.35)
#: Ranges of more than ten decades, which only wild outliers cause, are scanned in longer steps.
MOST_SCANNED = 80


def maximise(score: Score, low: float, high: float) -> float:
    """The bandwidth from `low` to `high` with the best score."""
    if high <= low * (1 + 1e-9):
        return low
    span = math.log(high / low)
    logs = np.linspace(0, span, min(math.ceil(span / SCAN_STEP) + 2, MOST_SCANNED))
    scores = np.array([score(low * math.exp(log)) for log in logs])
    padded = np.pad(scores, 1, mode="reflect")
    before, after = padded[:-2], padded[2:]
    # A peak between scanned points exceeds them by less than the drop to its lower neighbour.
    hopeful = scores + (scores - np.minimum(before, after)) / 2 >= scores.max()
    peaks = ((scores >= before) & (scores >= after) & hopeful).nonzero()[0]
    peaks = peaks[np.argsort(-scores[peaks])[:3]]
    climbed = [
        _climb(lambda t: score(low * math.exp(t)), logs[i], logs[1] / 2, span) for i in peaks
    ]
    return low * math.exp(max(climbed)[1])


def _climb(score: Score, at: float, step: float, end: float) -> tuple[float, float]:
    """Follow parabolas through ever closer triples; return the best score and its place."""
    for _ in range(12):
        before, middle, after = score(at - step), score(at), score(at + step)
        curvature = 2 * middle - before - after
        move = (
            (after - before) / (2 * curvature)
            if curvature > 0
            else math.copysign(2, after - before)
        )
        last, at = at, min(max(at + step * min(max(move, -2), 2), 0), end)
        if abs(at - last) < 1.5 * step:
            if step < 0.01:
                break
            step /= 24
    return middle, at
