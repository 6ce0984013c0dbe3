"""The valleys between modes: found by the test of slopes, placed and judged on the estimate."""

import itertools
from typing import NamedTuple

import numpy as np

from .._data.summary import Summary
from .._engine.compile import Floats
from .slopes import Slopes, alternation, as_blocks, find_slopes, score_for

#: With fewer rows than this in a mode, any valley sure enough to be found is also deep.
FEW_ROWS = 500
#: A mode's cap may hold this many times less than its valley must lack: spikes are narrow.
CAP_LENIENCE = 5


class Profile(NamedTuple):
    """A density sampled finely enough for trapezoid sums."""

    x: Floats
    y: Floats

    def between(self, low: float, high: float) -> "Profile":
        first = min(int(self.x.searchsorted(low)), self.x.size - 1)
        rows = slice(first, max(int(self.x.searchsorted(high, "right")), first + 1))
        return Profile(self.x[rows], self.y[rows])

    def top(self) -> tuple[float, float]:
        return float(self.x[self.y.argmax()]), float(self.y.max())


def find_valleys(
    summary: Summary, curve: Profile, alpha: float, min_depth: float, circular: bool
) -> tuple[list[float], list[float]]:
    """The places of the valleys, and the score of each."""
    slopes = find_slopes(as_blocks(summary), score_for(alpha))
    # A line rises from its first row and falls after its last for free; a circle must show both.
    chain = alternation(slopes, 1)[1:-1] if circular else alternation(slopes, -1)
    places: list[float] = []
    for fall, rise in zip(chain[::2], chain[1::2], strict=False):
        stretch = curve.between(max([slopes.starts[fall], *places[-1:]]), slopes.stops[rise])
        lowest = int(stretch.y.argmin())
        # The estimate may have smoothed over a valley that the test can only just show.
        seen = 0 < lowest < stretch.x.size - 1
        place = stretch.x[lowest] if seen else (slopes.stops[fall] + slopes.starts[rise]) / 2
        places.append(_between_nodes(summary, float(place)))
    nodes = summary.values.searchsorted(places)
    places = [
        places[i] for i in np.unique(nodes, return_index=True)[1] if 0 < nodes[i] < summary.size
    ]

    def sides(i: int) -> tuple[float, float, float]:
        return (
            places[i - 1] if i else -np.inf,
            places[i],
            places[i + 1] if i + 1 < len(places) else np.inf,
        )

    depths = [_depth(summary, curve, *sides(i)) for i in range(len(places))]
    while depths and min(depths) < min_depth:
        weakest = int(np.argmin(depths))
        del places[weakest], depths[weakest]
        for i in range(max(weakest - 1, 0), min(weakest + 1, len(places))):
            depths[i] = _depth(summary, curve, *sides(i))
    return places, [max(_score(slopes, *sides(i)), score_for(alpha)) for i in range(len(places))]


def _between_nodes(summary: Summary, place: float) -> float:
    """Move a cut out of any node, so that each mode's count is exact."""
    node = int(summary.highs.searchsorted(place))
    inside = node < summary.size - 1 and summary.lows[node] <= place
    return float(summary.highs[node] + summary.gaps[node] / 2) if inside else place


def _depth(summary: Summary, curve: Profile, low: float, place: float, high: float) -> float:
    """The mass that would fill the valley to its lower rim, over the lighter mode's mass.

    So a narrow hole or a shallow dent is small, whatever the height of peaks elsewhere.
    """
    below = summary.cumulative[summary.values.searchsorted([low, place, high])]
    side = int(np.diff(below).argmin())
    lighter = below[side + 1] - below[side]
    if lighter * summary.effective_size < FEW_ROWS:
        return np.inf
    halves = [curve.between(*ends) for ends in itertools.pairwise((low, place, high))]
    (left, left_height), (right, right_height) = (half.top() for half in halves)
    valley = curve.between(left, right)
    lacking = np.maximum(min(left_height, right_height) - valley.y, 0)
    fill = np.trapezoid(lacking, valley.x)
    # A slit much narrower than the mode is a flaw in the recording, however deep.
    levels = below[side] + lighter * np.array([0.25, 0.75])
    body = np.ptp(np.interp(levels, summary.cumulative[1:], summary.values))
    if 0 < fill < lacking.max() * body:
        fill *= np.sqrt(fill / lacking.max() / body)
    cap = min(np.trapezoid(np.maximum(y - valley.y.min(), 0), x) for x, y in halves)
    return float(min(fill, CAP_LENIENCE * cap) / lighter)


def _score(slopes: Slopes, low: float, place: float, high: float) -> float:
    """The lesser of the surest fall into a valley and the surest rise out of it."""
    middles = slopes.starts / 2 + slopes.stops / 2
    falls = (slopes.signs < 0) & (slopes.starts >= low) & (slopes.starts < place) & (middles < high)
    rises = (slopes.signs > 0) & (slopes.stops <= high) & (slopes.stops > place) & (middles > low)
    return float(min(slopes.scores[side].max(initial=-np.inf) for side in (falls, rises)))
