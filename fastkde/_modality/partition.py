"""A column cut into its modes, in internal units. `Modes`, profiles and advice all read it."""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from .._auto.recipe import fit_line
from .._data.source import Source
from .._data.summary import Summary
from .._density.axis import wrap
from .._density.base import Density
from .._density.line_model import LineModel
from .._density.peaks import climb
from .._density.settings import Options, check_settings, stated_axis
from .._engine.compile import Floats, Interval, Ints
from .._engine.locks import cached_property
from .._types import Auto, Duration
from .ruler import Ruler, Scale, ruler_for
from .valleys import Cut, Search

#: The shallowest valley of the Marron-Wand mixtures is deeper than this.
MIN_DEPTH = 0.06
#: Smaller p-values lie beyond the calibration, and are reported as this.
LEAST_PVALUE = 0.001
#: Candidates are listed up to this p-value.
CANDIDATE_PVALUE = 0.5
#: In a column of a few values, one with fewer rows or a smaller share joins the nearest mode.
FEWEST_ROWS, LEAST_SHARE = 7, 0.01
#: A curve cannot place the peak of a group with fewer rows than this.
FEW_TO_PLACE = 20
#: The mode may lie wherever the density is within this many standard errors of its peak.
#: tools/calibrate_modes.py prints how often that interval holds the true mode.
LOCATION_ERRORS = 2.0
#: A column is flat if its cdf is within Kolmogorov's 5% band of a straight line, and within this.
MOST_BEND = 0.1


class Part(NamedTuple):
    """One mode: where it peaks and may peak, where it `ends`, and its rows."""

    location: float
    uncertainty: Interval
    ends: Interval
    rows: Summary
    pvalue: float | None
    atom: bool = False


def _off_the_slope(part: Part, candidate: bool) -> Part:
    """A curve that all but smooths a group away is highest at its edge; its rows then place it."""
    rows, few = part.rows, part.rows.counts.sum() < FEW_TO_PLACE
    if not (few or candidate) or part.location in part.ends:
        return part
    low, middle, high = rows.quantiles(np.array([0.25, 0.5, 0.75])).tolist()
    first, last = (low, high) if few else rows.values[[0, -1]]
    if first < part.location < last:
        return part
    return part._replace(
        location=min(max(rows.mean, low), high) if few else middle, uncertainty=(low, high)
    )


class Partition:
    """`parts` are in order from left to right, and `cuts` lie between those that are not atoms."""

    def __init__(
        self,
        model: LineModel,
        alpha: float = 0.05,
        min_depth: float = MIN_DEPTH,
        scale: Auto | Scale = "auto",
    ) -> None:
        self.model, self.alpha, self.min_depth = model, alpha, min_depth
        self.ruler, values = ruler_for(model, scale), model.source.recording.values
        self._atoms = self._sure_atoms(values)
        rest = values.take(~np.isin(values.values, self._atoms))
        self._sure: list[Cut] = []
        self._deep: list[Cut] = []
        smooth = model.fit.smooth_part
        self._has_smooth = (
            smooth is not None
            and rest.size > 0
            and (not self._atoms.size or rest.counts.sum() >= FEWEST_ROWS)
        )
        parts, self._spiked = [], False
        if self._has_smooth:
            self._rest = self.ruler.opened_out(rest)
            self._sure = self._search.cuts(alpha)
            self._deep = self._search.deep(self._sure)
            parts = self._parts(self._deep)
            parts = [_off_the_slope(part, False) for part in parts] if self._deep else parts
            if (spike := self._spike_on_plateau(parts)) is not None:
                self._atoms, self._rest, self._spiked = self._atoms[:0], values, True
                parts = [self._parts([])[0]._replace(location=spike, uncertainty=(spike, spike))]
        self.cuts = np.array([part.ends[1] for part in parts[:-1]])
        owners = self._nearest_atom(values.values)
        for i, atom in enumerate(self._atoms.tolist()):
            rows = values.take(values.values == atom if self._has_smooth else owners == i)
            parts.append(Part(atom, (atom, atom), rows.extent, rows, None, True))
        order = np.argsort([self.ruler.shown(part.location) for part in parts], kind="stable")
        self.parts = tuple(parts[i] for i in order)
        self._labels = np.argsort(order)

    def _sure_atoms(self, values: Summary) -> Floats:
        atoms = values.take(np.isin(values.values, self.model.density.jumps))
        if self.model.fit.smooth_part is not None or atoms.size < 3:
            return atoms.values
        sure = (atoms.counts >= FEWEST_ROWS) & (atoms.weights >= LEAST_SHARE * values.total_weight)
        return atoms.values[sure | (atoms.counts >= atoms.counts.max() / 2)]

    def _spike_on_plateau(self, parts: list[Part]) -> float | None:
        """Rounding turns a narrow peak into a point mass. A plateau under it is no second mode."""
        if (
            len(parts) > 1
            or self._atoms.size > 1
            or self.ruler.turn
            or not self.model.fit.resolution
        ):
            return None
        low, high = parts[0].rows.extent
        inner = self._atoms[(self._atoms > low) & (self._atoms < high)]
        return float(inner[0]) if inner.size and self._bins_are_level else None

    def _nearest_atom(self, values: Floats) -> Ints:
        return (self._atoms[1:] / 2 + self._atoms[:-1] / 2).searchsorted(values)

    @cached_property
    def _search(self) -> Search:
        smooth = cast(Density, self.model.fit.smooth_part)
        return Search(self.model.source.recording.closed_bins, self.ruler, smooth, self.min_depth)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_search"}

    def _parts(self, cuts: list[Cut]) -> list[Part]:
        rest, kept = self._rest, {}
        for cut in cuts:  # a cut lies between two nodes, so that each mode's count is exact
            place = float(self.ruler.inverse(np.array(cut.place)))
            node = int(rest.values.searchsorted(place))
            if 0 < node < rest.size:
                between = rest.highs[node - 1] < place < rest.lows[node]
                kept[node] = (
                    place if between else float(rest.highs[node - 1] + rest.lows[node]) / 2,
                    cut.pvalue,
                )
        first, last = self.ruler.opened or rest.extent
        nodes, places = [0, *kept, rest.size], [first, *(place for place, _ in kept.values()), last]
        pvalues, parts = [max(pvalue, LEAST_PVALUE) for _, pvalue in kept.values()], []
        several = bool(kept or self._atoms.size)
        for i in range(len(kept) + 1):
            rows = rest.take(slice(nodes[i], nodes[i + 1]))
            # One mode lies where the density peaks; several, where they do on the ruler.
            peak = self._peak(rows, self.ruler if several else replace(self.ruler, log=None))
            pvalue = max(pvalues[max(i - 1, 0) : i + 1], default=None)
            parts.append(Part(*peak, (places[i], places[i + 1]), rows, pvalue))
        return parts

    def _peak(self, rows: Summary, ruler: Ruler) -> tuple[float, Interval]:
        """The highest point among these rows, and the stretch that is not surely lower."""
        smooth = cast(Density, self.model.fit.smooth_part)
        x = self.ruler.inverse(self._search.curve.x)
        ends, source = rows.values[[0, -1]], self.model.source
        ends = ends.clip(*source.known_extent) if source.censored else ends
        x = np.union1d(x[(x > rows.lows[0]) & (x < rows.highs[-1])], ends)
        t = ruler.forward(x)
        y = ruler.heights(smooth, t)
        top = int(y.argmax())
        before, best, after = (t[[at]] for at in (max(top - 1, 0), top, min(top + 1, t.size - 1)))
        peak = climb(partial(ruler.heights, smooth), before, best, after, 6)[0]
        location = float(ruler.inverse(peak)[0])
        # Lower the level until the drop to it is sure, given the rows above it.
        order = np.argsort(-y)
        shares = (y * np.gradient(t))[order].cumsum() if t.size > 1 else np.ones(1)
        above = shares * self._search.bins.effective_size
        sure = (1 - y[order] / max(y[top], 1e-300)) * np.sqrt(above) >= LOCATION_ERRORS
        near = order[: sure.argmax() + 1 if sure.any() else None]
        return location, (min(float(x[near].min()), location), max(float(x[near].max()), location))

    @property
    def peak_of_the_logs(self) -> float:
        """For one mode on a log scale, whose own location is on the linear one."""
        return self._peak(self.parts[0].rows, self.ruler)[0]

    @cached_property
    def candidates(self) -> tuple[Part, ...]:
        """The peaks that a larger `alpha` would add, the surest first."""
        if not self._has_smooth or self.alpha >= CANDIDATE_PVALUE:
            return ()
        cuts = self._search.deep(self._search.cuts(CANDIDATE_PVALUE))
        taken, found = [part.location for part in self.parts if not part.atom], []
        for pvalue in sorted({cut.pvalue for cut in cuts if cut.pvalue > self.alpha}):
            for part in self._parts([cut for cut in cuts if cut.pvalue <= pvalue]):
                if not any(part.ends[0] <= place <= part.ends[1] for place in taken):
                    taken.append(part.location)
                    found.append(_off_the_slope(part, True)._replace(pvalue=pvalue))
        return tuple(found)

    @property
    def ignored(self) -> Floats:
        """The places of sure valleys that are too slight to count."""
        places = [cut.place for cut in self._sure if cut not in self._deep]
        return self.ruler.inverse(np.array(places))

    @cached_property
    def broad_parts(self) -> list[Part]:
        return self._parts(self._search.broad_cuts(self.alpha)) if self._has_smooth else []

    @cached_property
    def flat(self) -> bool:
        return (
            len(self.parts) == 1 and self._has_smooth and not self._spiked and self._bins_are_level
        )

    @property
    def _bins_are_level(self) -> bool:
        bins = self.model.source.recording.bins
        size, ranks = bins.effective_size, bins.cumulative[1:] / 2 + bins.cumulative[:-1] / 2
        # Rounding may leave the two outer intervals full, or half full.
        middles = float(bins.values[0]), float(bins.values[-1])
        spans = [self.ruler.turn] if self.ruler.turn else [bins.extent, middles]
        bend = min(
            abs(ranks - (bins.values - low) / (high - low)).max()
            for low, high in spans
            if low < high
        )
        return bool(bend <= min(1.36 / math.sqrt(size) + 0.005, MOST_BEND, size / 500 + 0.5 / size))

    def labels(self, values: Floats) -> Ints:
        unknown, smooth_count = np.isnan(values), len(self.parts) - self._atoms.size
        if self.ruler.turn is not None:
            unknown = ~np.isfinite(values)
            values = wrap(np.where(unknown, 0, values), self.ruler.turn)
        groups = self.cuts.searchsorted(self.ruler.unrolled(values))
        if self._atoms.size:
            nearest = self._nearest_atom(values)
            on_atom = abs(values - self._atoms[nearest]) <= 2 * self.model.source.recording.noise
            groups = np.where(on_atom | (smooth_count == 0), smooth_count + nearest, groups)
        return np.where(unknown, -1, self._labels[groups])


def shape_model(source: Source, period: Duration | None = None) -> LineModel:
    """The default model, which here also serves a constant column."""
    settings = check_settings(source, Options(period=period))
    source = stated_axis(source, settings).applied(source)
    if source.constant:  # one point mass; the width of its spike is immaterial
        value, noise = source.summary.mean, source.high - source.low
        value = round(value, -math.ceil(math.log10(4 * noise))) if noise else source.low
        source = source.mapped(lambda values: np.full(values.size, value))
        width = source.units.length_outward(max(abs(source.low), 1.0))
        settings = check_settings(source, Options(period=period, bandwidth=period or width))
        settings = replace(settings, atoms=np.array([source.low]))
    return fit_line(source, settings)
