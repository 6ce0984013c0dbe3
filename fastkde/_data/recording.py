"""How a column was recorded.

The model is a smooth density, seen through intervals, with counts that may scatter more than
chance, plus a few point masses. The estimate, the tests, the modes and the fits all start from it.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from .._engine.compile import Bools, Floats, dot, frozen
from .._engine.locks import cached_property
from .._engine.scatter import mark_grid, measure_excess
from .lattice import Heaps, common_step, find_heaps, rounded_to
from .noise import without_noise
from .summary import Summary, thinned

#: At most this many values, repeated this often on average, are discrete.
FEW_VALUES, WELL_REPEATED = 12, 3
#: The mean squared excess of Poisson counts over their mean; see tools/tune_recording.py.
POISSON_EXCESS = 0.73
#: Standard errors by which the scatter must pass chance before it is believed.
SURE = 3.0
#: Values on each side over which the scatter is averaged; see tools/tune_recording.py.
SCATTER_WINDOW = 12
#: A point mass has this many times the rows that its neighbours explain; and its share times
#: that ratio is at least this, so that a rare one must stand out more, up to the last ratio.
ATOM_RATIO, ATOM_WEIGHT, PLAIN_RATIO = 3.0, 0.03, 50.0
#: A spike with this share is a point mass however many others there are, since smoothing it would
#: move the cdf by half as much.
HEAVY_SHARE = 0.05
#: Fewer rows say too little about the density in a cell that holds several values.
FEWEST_IN_CELL = 8
#: Features with this share of the rows are few enough to be no comb.
BROAD_SHARE = 0.02
#: Multiples of the step that people prefer. Scatter has cancelled at one of them if the dispersion
#: is under this, over at least this many values.
PREFERRED_STEPS, CALM_DISPERSION, FEWEST_BLOCKS = (2, 5, 10), 1.5, 10
#: With more distinct values, light neighbours are merged.
MOST_VALUES = 1 << 16


@dataclass(frozen=True)
class Recording:
    """`values` are those recorded, less `noise`; their rows are shared by `atoms` and `bins`.

    A bin that is `rounded` reaches over its rounding interval. The bins' squared weights are raised
    by the dispersion of their counts, so their effective size is the evidence that they hold.
    """

    values: Summary
    atoms: Summary
    bins: Summary
    rounded: Bools
    #: The finest step between values, and the one to which most rows were rounded.
    step: float | None = None
    resolution: float | None = None
    noise: float = 0.0
    heap_step: float | None = None
    #: Whether that step only calms uneven counts, with no sure heaps on it.
    pooled: bool = False
    #: The share of the rows that the narrowest feature may span.
    least_share: float = 0.0
    #: The bins cut finely, if their source has done that.
    pieces: Summary | None = None

    @property
    def plain(self) -> bool:
        """Whether every row is an independent, exact observation."""
        return self.bins is self.values

    @cached_property
    def effective_size(self) -> float:
        parts = [part for part in (self.bins, self.atoms) if part.size]
        return self.values.total_weight**2 / sum(float(part.squares.sum()) for part in parts)

    @property
    def dispersion(self) -> float:
        """How many rows are worth one independent row."""
        return self.values.effective_size / self.effective_size

    def less_dispersed(self) -> "Recording":
        """The same with a quarter of the dispersion, but only for broad features."""
        bins = self.bins
        squares = np.maximum(bins.squares / 4, bins.weights**2 / bins.counts)
        return replace(self, bins=replace(bins, squares=squares), least_share=BROAD_SHARE)


def has_few_values(values: Summary) -> bool:
    return values.size <= FEW_VALUES and not values.widest and values.counts.mean() >= WELL_REPEATED


def describe(summary: Summary, find_atoms: bool = True) -> Recording:
    values, noise = without_noise(summary)
    values = thinned(values, MOST_VALUES)
    nothing = values.take(slice(0))
    if values.size < 2:
        return Recording(values, values, nothing, np.empty(0, np.bool_), noise=noise)
    if values.counts.max() <= 1:
        return Recording(values, nothing, values, np.zeros(values.size, np.bool_), noise=noise)
    step = common_step(values.gaps, values.counts) if values.tied.any() else None
    sparse = step is None or values.highs[-1] - values.lows[0] > 3 * step * values.size
    if find_atoms and sparse and has_few_values(values):
        return Recording(values, values, nothing, np.empty(0, np.bool_), noise=noise)

    grid = Grid(values, step)
    heaps = None if has_few_values(values) else find_heaps(values, grid.excess, step)
    atoms, rest = nothing, values
    if find_atoms:
        atoms, rest = _split_atoms(grid, heaps.step if heaps else step)
    if rest.size < 2:  # one value alone has no spread to smooth
        return Recording(values, values, nothing, np.empty(0, np.bool_), step, noise=noise)
    if heaps:
        grid = Grid(rounded_to(rest, heaps), heaps.step)
    elif atoms.size:
        grid = Grid(rest, step)
    bins = grid.bins()
    calm = _calm_step(rest, bins, step) if step and not heaps else None
    if calm:
        heaps, grid = calm
        bins = grid.bins()
    resolution = heaps.step if heaps and (heaps.share > 0.5 or not step) else step
    return Recording(
        values,
        atoms,
        bins,
        grid.rounded,
        step,
        resolution,
        noise,
        heaps.step if heaps else None,
        calm is not None,
    )


def _calm_step(nodes: Summary, bins: Summary, step: float) -> "tuple[Heaps, Grid] | None":
    """A coarser step at which the scatter cancels, as it does when people prefer some digits.

    Rounding to it loses little, and keeps the evidence for broad features.
    """
    if nodes.widest or nodes.effective_size < CALM_DISPERSION * bins.effective_size:
        return None
    for multiple in PREFERRED_STEPS:
        heaps = Heaps(float(nodes.values[nodes.counts.argmax()]), multiple * step, 0.0)
        grid = Grid(rounded_to(nodes, heaps), heaps.step)
        counts = grid.nodes.counts
        if np.count_nonzero(counts >= WELL_REPEATED) < FEWEST_BLOCKS:
            return None
        if dot(grid.excess, grid.excess) < CALM_DISPERSION * POISSON_EXCESS * counts.sum():
            return heaps, grid
    return None


class Grid:
    """The interval that each node stands for, and how far its count is out of line."""

    def __init__(self, nodes: Summary, step: float | None) -> None:
        self.nodes, gaps, counts = nodes, nodes.gaps, nodes.counts
        exact, joined = nodes.lows == nodes.highs, np.empty(gaps.size, np.bool_)
        votes = np.where(nodes.tied[1:] | nodes.tied[:-1], 2.0, 0.0)
        mark_grid(frozen(gaps), frozen(votes), step or 0.0, joined)
        # An interval reaches halfway to each neighbour on the grid, and mirrors a lone one.
        halves = padded(np.where(joined, gaps / 2, 0))
        usual = np.maximum(np.maximum(halves[:-1], halves[1:]), (step or 0) / 2)
        room = padded(gaps / 2, np.inf)
        below, above = (np.minimum(usual, side) for side in (room[:-1], room[1:]))
        self.rounded = exact & (usual > 0)
        self.lows = np.where(self.rounded, nodes.lows - below, nodes.lows)
        self.highs = np.where(self.rounded, nodes.highs + above, nodes.highs)

        # A cell of several values reaches halfway to any neighbour.
        joined |= ~exact[1:] | ~exact[:-1]
        room[[0, -1]] = room[[1, -2]]
        widths = (
            nodes.highs - nodes.lows + np.where(self.rounded, below + above, room[1:] + room[:-1])
        )
        excess, usual = measure(counts, widths, joined)
        alone = exact & ~self.rounded  # a value off any grid is one observation, however repeated
        self.excess, self.usual = np.where(alone, counts, excess), np.where(alone, 0, usual)
        self._unjudged = (counts <= 1) | (~exact & (counts < FEWEST_IN_CELL))

    def bins(self) -> Summary:
        nodes = self.nodes
        bins = replace(nodes, lows=self.lows, highs=self.highs)
        if not nodes.tied.any():
            bins = nodes
        if nodes.size <= FEW_VALUES and self.rounded.all():  # too few to tell scatter from shape
            return bins
        # Neighbours' excesses are correlated, so chance passes the usual margin in some samples of
        # a hundred. With no tie in sight, that must not cost a sort of all the rows.
        sure = SURE if nodes.tied.any() else 2 * SURE
        return with_dispersion(bins, self.excess, self._unjudged, self.usual == 0, sure)


def measure(counts: Floats, widths: Floats, joined: Bools) -> tuple[Floats, Floats]:
    """Each count's excess over its neighbours, and the most that they lead one to expect."""
    widths = np.maximum(widths, 1e-300)
    excess, usual = np.empty((2, counts.size))
    measure_excess(frozen(counts / widths), joined, excess, usual)
    return excess * widths, usual * widths


def with_dispersion(
    bins: Summary, excess: Floats, unjudged: Bools, lone: Bools | bool = False, sure: float = SURE
) -> Summary:
    """Raise the squared weights by the quasi-Poisson dispersion, if it is surely above 1.

    Copies of a `lone` value, which has no neighbour on a grid, always count as one row.
    """
    counts = bins.counts
    # No count can be out of line by more than the largest of it and its neighbours.
    largest = moving_maximum(counts)
    variances = np.minimum(excess**2 / POISSON_EXCESS, np.where(excess > 0, counts, largest) ** 2)
    variances = np.where(unjudged, counts, variances)
    # One spike among its neighbours is a feature, not scatter.
    capped = np.minimum(variances, np.maximum(np.sort(variances)[-2:][0], counts))
    variances = np.where(lone, variances, capped)
    # A squared excess has an sd of about twice its mean.
    if variances.sum() <= counts.sum() + sure * 2 * math.sqrt(dot(counts, counts)):
        copies = lone & ~unjudged & (counts >= WELL_REPEATED)
        return replace(bins, squares=bins.squares * counts**copies) if copies.any() else bins
    dispersions = np.maximum(variances / counts, 1)
    for reach in (SCATTER_WINDOW, 8 * SCATTER_WINDOW):  # a short stretch may look calm by chance
        nearby = moving_total(variances, reach) / moving_total(counts, reach)
        dispersions = np.maximum(dispersions, nearby if reach == SCATTER_WINDOW else nearby * 0.8)
    return replace(bins, squares=bins.squares * dispersions)


def padded(terms: Floats, end: float = 0.0) -> Floats:
    return np.concatenate([[end], terms, [end]])


def moving_maximum(terms: Floats) -> Floats:
    wider = padded(terms)
    return np.maximum(np.maximum(wider[:-2], wider[2:]), terms)


def moving_total(terms: Floats, reach: int) -> Floats:
    return np.convolve(terms, np.ones(2 * reach + 1))[reach:-reach]


def _split_atoms(grid: Grid, step: float | None) -> tuple[Summary, Summary]:
    """The point masses and the rest. Between two neighbours an atom leaves no hole."""
    nodes, counts = grid.nodes, grid.nodes.counts
    if not nodes.tied.any():
        return nodes.take(slice(0)), nodes
    total, left = counts.sum(), counts.copy()
    suspects = (nodes.tied & _stands_out(counts, np.maximum(grid.usual, 1), total)).nonzero()[0]
    below = counts.cumsum()
    for node in suspects[np.argsort(-counts[suspects])[:64]]:
        count, beside = counts[node], _beside(nodes, node, step)
        # The scatter near it is shown by the third largest other spike: two may be atoms too.
        first, last = below.searchsorted(below[node] + count * np.array([-51, 50]))
        near = np.r_[
            max(min(first, node - 8), 0) : node, node + 1 : min(max(last, node + 8) + 1, nodes.size)
        ]
        beyond_chance = grid.excess[near] - SURE * np.sqrt(grid.usual[near])
        scatter = np.sort(beyond_chance)[-3] if near.size >= 3 else 0
        # Small counts are noisy, so two neighbours may both be low by chance.
        nearby = min(float(np.median(counts[max(node - 8, 0) : node + 9])), WELL_REPEATED)
        if count >= max(HEAVY_SHARE * total, 2 * math.sqrt(total)):
            scatter = 0
        if _stands_out(count, max(grid.usual[node], beside.max(), scatter, nearby, 1), total):
            left[node] = math.floor(beside.min())
    atoms = nodes.with_counts(counts - left).take(left < counts)
    return atoms, nodes.with_counts(left).take(left > 0)


def _stands_out(counts: Floats | float, usual: Floats | float, total: float) -> Bools:
    sure = counts >= ATOM_RATIO * usual + 4 * np.sqrt(usual)
    return sure & (counts / usual >= np.minimum(ATOM_WEIGHT * total / counts, PLAIN_RATIO))


def _beside(nodes: Summary, node: int, step: float | None) -> Floats:
    """The counts of the values one step below and one step above."""
    if not step:
        return np.zeros(2)
    places = nodes.values[node] + step * np.array([[-1.2, -0.8], [0.8, 1.2]])
    return np.array(
        [nodes.counts[slice(*ends)].max(initial=0) for ends in nodes.values.searchsorted(places)]
    )
