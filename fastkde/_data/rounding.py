"""Tells rounding from point masses, and spreads rounded values back over their intervals.

Real columns mix steps, such as 98% whole numbers and 2% tenths. So the rows are first split
into layers, each rounded in one way; then each layer gets its own step and point masses.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .._engine.compile import Bools, Floats, Ints, dot
from .summary import Summary, join, split_evenly

#: Gaps may miss a multiple of the step by this share of it: 1/60 is written 0.016 or 0.017.
STEP_TOLERANCE = 0.07
#: At most this many unevenly spaced values, well repeated, are all point masses.
FEW_VALUES = 12
#: A point mass holds this share of the rows and this many times its neighbours' count.
ATOM_RULES = ((0.01, 3.0), (0.0005, 50.0))
#: Points that stand for one spread value; no bandwidth near the step can tell them apart.
POINTS_PER_STEP = 8
#: Adjacent values over which the scatter of counts is measured.
DISPERSION_WINDOW = 101
#: The least bandwidth, in steps, at which a comb of Gaussians ripples by under 0.2%.
SMOOTH_STEPS = 0.6


class Layer(NamedTuple):
    """`counts` rows of each of the summary's `nodes`, rounded to `step` if that is regular."""

    nodes: Ints
    counts: Floats
    step: float | None


@dataclass(frozen=True)
class Rounding:
    """How a summary's tied rows were rounded: `counts` rows of `nodes` cover `widths`."""

    summary: Summary
    nodes: Ints
    counts: Floats
    widths: Floats
    resolution: float | None
    #: Whether the distinct values form a grid, even or gently stretched, and not just repeats.
    gridded: bool

    def spread(self, within: tuple[float, float] = (-math.inf, math.inf)) -> Summary:
        """The summary with each tie replaced by a few evenly spaced points, all `within` limits."""
        if not self.nodes.size:
            return self.summary
        source, sizes = self.summary, np.minimum(self.counts, POINTS_PER_STEP).astype(np.int64)
        centres = source.values[self.nodes]
        starts, stops = (np.clip(centres + side * self.widths, *within) for side in (-0.5, 0.5))
        box, values = split_evenly(starts, stops, sizes)
        points = source.take(self.nodes[box])
        points = replace(points, values=values, lows=values, highs=values)
        left = source.counts - np.bincount(self.nodes, self.counts, source.size)
        spread = with_counts(points, (self.counts / sizes)[box])
        return join(spread, with_counts(source, left).take(left > 0))

    @property
    def mixed(self) -> bool:
        """Whether different rows were rounded to very different steps."""
        finer = self.resolution is not None and self.summary.gaps.min() < 0.75 * self.resolution
        return self.nodes.size > 0 and (finer or np.unique(self.nodes).size < self.nodes.size)

    def evened(self) -> Summary:
        """Ties spread continuously, then cut into nodes at the ends of their intervals."""
        source = self.summary
        boxes = with_counts(source.take(self.nodes), self.counts)
        left = source.counts - np.bincount(self.nodes, self.counts, source.size)
        points = with_counts(source, left).take(left > 0)
        starts, stops = boxes.values - self.widths / 2, boxes.values + self.widths / 2
        edges = np.unique(
            np.r_[
                starts, stops, points.highs[:-1] + points.gaps / 2, source.lows[0], source.highs[-1]
            ]
        )
        first, last = edges.searchsorted(starts), edges.searchsorted(stops)
        home = np.clip(edges.searchsorted(points.values) - 1, 0, edges.size - 2)
        sums = []
        for boxed, loose in zip(boxes.arrays()[3:], points.arrays()[3:], strict=True):
            rates = boxed / self.widths
            steps = np.bincount(first, rates, edges.size) - np.bincount(last, rates, edges.size)
            sums.append(
                steps.cumsum()[:-1] * np.diff(edges) + np.bincount(home, loose, edges.size - 1)
            )
        even = Summary(edges[:-1] / 2 + edges[1:] / 2, edges[:-1], edges[1:], *sums)
        return even.take((even.counts > 1e-6) & (even.weights > 0) & (even.squares > 0))


def with_counts(summary: Summary, counts: Floats) -> Summary:
    """The same nodes, each with only `counts` of its rows."""
    share = counts / summary.counts
    return replace(
        summary, counts=counts, weights=summary.weights * share, squares=summary.squares * share
    )


def find_rounding(summary: Summary, keep: Floats | None = None) -> Rounding:
    """How to spread the ties of a summary, except at the values in `keep`."""
    movable = summary.tied if keep is None else summary.tied & ~np.isin(summary.values, keep)
    layers = _layers(summary)
    if not layers:
        return Rounding(summary, np.empty(0, np.int64), np.empty(0), np.empty(0), None, False)
    widths = [_widths(summary, layer) for layer in layers]
    nodes = np.concatenate([layer.nodes for layer in layers])
    counts = np.concatenate([layer.counts for layer in layers])
    width = np.concatenate(widths)
    main = max(layers, key=lambda layer: layer.counts.sum())
    chosen = movable[nodes] & (width > 0)
    gridded = any(layer.step for layer in layers) or _gently_stretched(summary, main.nodes)
    return Rounding(summary, nodes[chosen], counts[chosen], width[chosen], main.step, gridded)


def _gently_stretched(summary: Summary, nodes: Ints) -> bool:
    """Logs of counts or three significant digits: unlike random gaps, neighbours are alike."""
    gaps = summary.lows[nodes[1:]] - summary.highs[nodes[:-1]]
    return gaps.size >= 6 and bool(np.median(abs(np.diff(np.log(gaps)))) < 0.3)


def as_single_rows(summary: Summary, nodes: Bools) -> Summary:
    """Count each of these nodes as one heavy row, so that its copies are held out together."""
    squares = np.where(nodes, summary.weights**2, summary.squares)
    return replace(summary, counts=np.where(nodes, 1.0, summary.counts), squares=squares)


def discount_repeats(summary: Summary) -> Summary:
    """Lower the effective sample size where adjacent values' counts vary more than by chance.

    Catalogue prices, say, come in batches of copies. Each batch is evidence only once.
    """
    pure = summary.lows == summary.highs
    inner = (pure[:-2] & pure[1:-1] & pure[2:]).nonzero()[0] + 1
    if inner.size < 10 * DISPERSION_WINDOW:
        return summary
    counts, window = summary.counts, np.ones(DISPERSION_WINDOW)
    # For Poisson counts the squared second difference has a mean of six times the count.
    curvatures = (counts[inner - 1] - 2 * counts[inner] + counts[inner + 1]) ** 2
    ratios = np.convolve(curvatures, window, "same") / np.convolve(
        6 * counts[inner], window, "same"
    )
    if np.average(ratios > 2, weights=counts[inner]) < 0.3:
        return summary
    factors = np.maximum(np.interp(np.arange(summary.size), inner, ratios), 1)
    return replace(summary, squares=summary.squares * factors)


def find_atoms(summary: Summary) -> Floats:
    """The values that hold far more rows than rounding explains."""
    if not summary.tied.any():
        return np.empty(0)
    total, found = summary.counts.sum(), np.zeros(summary.size, np.bool_)
    for nodes, counts, step in _layers(summary):
        if step is None and nodes.size <= FEW_VALUES and np.median(counts) >= 3:
            found[nodes[counts >= ATOM_RULES[-1][0] * total]] = True
        usual, values = _usual_counts(counts), summary.values[nodes]
        for offset in (-step, step) if step else ():  # finer values may lie in between
            beside = np.minimum(
                values.searchsorted(values + offset - 0.01 * abs(offset)), nodes.size - 1
            )
            usual = np.maximum(
                usual, counts[beside] * (abs(values[beside] - values - offset) < 0.01 * abs(offset))
            )
        for share, ratio in ATOM_RULES:
            stands_out = counts >= ratio * usual + 4 * np.sqrt(usual)
            found[nodes[stands_out & (counts >= share * total)]] = True
    return summary.values[found & summary.tied]


def without_atoms(summary: Summary, atoms: Floats) -> tuple[Summary, Floats]:
    """The rest of the summary, and the weight of each atom.

    Between two rounded neighbours an atom leaves their usual count behind, not a hole.
    """
    nodes = summary.values.searchsorted(atoms)
    left = summary.counts.copy()
    left[nodes] = 0
    rounded = np.pad(summary.tied & (left > 0), 1)
    inner = nodes[rounded[nodes] & rounded[nodes + 2]]
    left[inner] = np.floor(np.minimum(left[inner - 1], left[inner + 1]))
    left[inner] *= left[inner] < summary.counts[inner]
    rest = with_counts(summary, left)
    return rest.take(left > 0), (summary.weights - rest.weights)[nodes]


def _usual_counts(counts: Floats) -> Floats:
    """The most that a value's neighbours lead one to expect, if counts vary smoothly."""
    padded = np.pad(counts, 2, constant_values=1.0)
    usual = np.ones(counts.size)
    for near, far in ((padded[1:-3], padded[:-4]), (padded[3:-1], padded[4:])):
        usual = np.maximum(usual, near * np.clip(near / far, 1, 10))  # steep tails rise on
    # Counts of a handful are too noisy to judge by two neighbours.
    heavy = (counts >= 7).nonzero()[0]
    around = np.pad(counts, 8, constant_values=1.0)[heavy[:, None] + np.arange(17)]
    usual[heavy] = np.maximum(usual[heavy], np.minimum(np.sort(around, axis=1)[:, 13], 5))
    return usual


def _layers(summary: Summary) -> list[Layer]:
    if summary.size < 2 or summary.counts.max() <= 1:
        return []
    layers: list[Layer] = []
    pending = [(np.arange(summary.size), summary.counts)]
    while pending:
        nodes, counts = pending.pop()
        tied, values = summary.tied[nodes], summary.values[nodes]
        heaped = _heaped_counts(values, counts, tied) if len(layers) + len(pending) < 6 else None
        if heaped is None:
            gaps = summary.lows[nodes[1:]] - summary.highs[nodes[:-1]]
            layers.append(Layer(nodes, counts, _common_step(gaps, counts)))
        else:
            pending += [(nodes[part > 0], part[part > 0]) for part in (heaped, counts - heaped)]
    return layers


def _common_step(gaps: Floats, counts: Floats) -> float | None:
    """The step of which nearly all gaps between well-filled values are multiples."""
    if gaps.size < 2:
        return None
    order = np.argsort(gaps)
    gaps, votes = gaps[order], np.minimum(counts[1:], counts[:-1])[order]
    tally = votes.cumsum()
    for guess in gaps[tally.searchsorted(tally[-1] * np.array([0.2, 0.02]))]:
        single = np.abs(gaps - guess) <= STEP_TOLERANCE * guess
        step = gaps[single].mean()
        near = gaps < 12.5 * step  # farther on, the error in the step itself adds up
        multiples = np.rint(gaps[near] / step)
        fits = (np.abs(gaps[near] / step - multiples) <= STEP_TOLERANCE) & (multiples > 0)
        if (
            single.sum() >= 2
            and dot(votes[near], fits) >= 0.85 * votes[near].sum() >= 0.2 * tally[-1]
        ):
            return dot(gaps[near], fits) / dot(multiples, fits)
    return None


def _heaped_counts(values: Floats, counts: Floats, tied: Bools) -> Floats | None:
    """The rows of each value that were rounded to a coarser step than its neighbours."""
    padded = np.concatenate([[0], counts, [0]])
    before, after = padded[:-2], padded[2:]
    larger = np.maximum(before, after)
    heaps = (tied & (counts > 1.25 * larger + 3 * np.sqrt(larger))).nonzero()[0]
    if heaps.size < 4 or not (step := _common_step(np.diff(values[heaps]), counts[heaps])):
        return None
    turns = (values - values[heaps[np.argmax(counts[heaps])]]) / step
    phase = np.abs(turns - np.rint(turns))
    on_step = tied & (phase < 0.002)
    # Narrow clusters, evenly spaced, also stand out, but they thin out midway; rounding does not.
    between = ~on_step & (values > values[heaps[0]]) & (values < values[heaps[-1]])
    midway, beside = counts[between & (phase > 0.24)], counts[between & (phase <= 0.24)]
    if on_step[heaps].sum() < 4 or midway.sum() <= 0.2 * beside.sum():
        return None
    if (
        beside.size
        and midway.mean() + 2 * np.sqrt(midway.mean() / midway.size) < 0.7 * beside.mean()
    ):
        return None
    usual = np.rint((before * ~np.roll(on_step, 1) + after * ~np.roll(on_step, -1)) / 2)
    return np.where(on_step, np.maximum(counts - usual, 0), 0.0)


def _widths(summary: Summary, layer: Layer) -> Floats:
    """The rounding interval of each value: the step, or else the gaps usual around it."""
    if layer.step is not None or layer.nodes.size < 3:
        return np.full(layer.nodes.size, layer.step or 0.0)
    gaps = summary.lows[layer.nodes[1:]] - summary.highs[layer.nodes[:-1]]
    around = np.sort(sliding_window_view(np.pad(gaps, 2, mode="symmetric"), 4), axis=1)
    return np.sqrt(around[:, 1]) * np.sqrt(around[:, 2])
