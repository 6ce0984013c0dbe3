"""The stretch of an axis that is worth showing, and whether it is shown in logs."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from .._data.categories import Category
from .._data.recording import has_few_values
from .._data.units import Units
from .._density.axis import UNBOUNDED
from .._density.grid import evenly
from .._density.line_model import LineModel
from .._density.quantiles import ppf
from .._engine.compile import Bools, Floats, Interval
from .._modality.partition import Partition
from .._modality.ruler import SKEW_LEVELS, strongly_skewed
from .._types import Values

#: Discrete data get a bar for each value, if this many hold all but this share.
MOST_BARS, BEYOND_BARS = 32, 0.005
#: So do other data with at most this many values, if those have this many rows on average.
FEW_VALUES, WELL_FILLED = 24, 10
#: The share of a tail that is always left out, and the one that is never.
UNSHOWN, SHOWN = 5e-4, 0.02
#: In widths of the bulk: how far a tail may stretch the view, and how far a point mass may.
TAIL_REACH, ATOM_REACH = 0.5, 1.5
#: How far a curve is shown beyond the rows: as a share of their range, or in powers of ten.
BEYOND_ROWS = 0.08
#: And beyond the limit of censored rows.
BEYOND_LIMIT = 0.2
#: If point masses hold all but this share, a curve through the rest would mislead.
SLIGHT_REST = 0.02

#: True or False; None to choose; or the place, in the user's units, from which logs are taken.
LogScale = bool | float | None


def drawable(x: Values) -> Values:
    """Matplotlib draws times, but not durations: those become seconds."""
    return x / np.timedelta64(1, "s") if getattr(x.dtype, "kind", "") == "m" else x


@dataclass(frozen=True)
class View:
    """From `low` to `high` in internal units; with an `edge`, in logs of the distance to that."""

    units: Units
    low: float
    high: float
    edge: float | None = None
    #: Whether these are times of day.
    clock: bool = False
    base: float = 10.0

    def forward(self, x: Floats) -> Floats:
        return x if self.edge is None else np.log(x - self.edge) / math.log(self.base)

    def inverse(self, t: Floats) -> Floats:
        return t if self.edge is None else self.edge + self.base**t

    @property
    def ends(self) -> Interval:
        low, high = self.forward(np.array([self.low, self.high])).tolist()
        return low, high

    def points(self, size: int) -> Floats:
        """Evenly spaced as they are drawn."""
        return self.inverse(evenly(self.ends, size)).clip(self.low, self.high)

    def widths(self, edges: Floats) -> Floats:
        """In the units of the density that is drawn."""
        return np.diff(self.forward(edges)) * (self.units.scale if self.edge is None else 1)

    def stretch(self, x: Floats) -> Floats:
        """From an internal density to the one that is drawn."""
        if self.edge is None:
            return np.full(x.shape, 1 / self.units.scale)
        return (x - self.edge) * math.log(self.base)

    def shown(self, x: Floats) -> Values:
        return drawable(self.units.outward(x))

    def holds(self, x: Floats) -> Bools:
        return (x >= self.low) & (x <= self.high)

    def widened(self, places: Floats, reach: float = math.inf) -> "View":
        """To take in those places that lie within this many widths."""
        (low, high), t = (
            self.ends,
            self.forward(places if self.edge is None else places[places > self.edge]),
        )
        t = t[abs(t - (low + high) / 2) <= (0.5 + reach) * (high - low)]
        margin = 0.03 * (t.max(initial=high) - t.min(initial=low))
        ends = np.array([(t - margin).min(initial=low), (t + margin).max(initial=high)])
        low, high = self.inverse(ends).tolist()
        return replace(self, low=low, high=high)


class Spread(NamedTuple):
    """What a view needs of a column: the quantiles of its curve, and the range of its rows."""

    quantiles: Callable[[Floats], Floats]
    extent: Interval
    atoms: Floats
    #: Whether its curve is smooth in logs, as a plain sum with one bandwidth is not.
    suits_logs: bool
    support: Interval = (-math.inf, math.inf)
    step: float = 0.0


def spread_of(model: LineModel, units: Units) -> Spread:
    fit, adopted = model.fit, partial(units.adopted, other=model.units)
    curve = fit.smooth_part or fit.density

    def pair(ends: Interval) -> Interval:
        low, high = adopted(np.array(ends)).tolist()
        return low, high

    logged = fit.transform is not None and fit.transform.name == "log"
    shown, (low, high) = UNBOUNDED, model.source.known_extent
    if model.source.censored:  # past a limit the curve is only continued
        shown = low - BEYOND_LIMIT * (high - low), high + BEYOND_LIMIT * (high - low)
    return Spread(
        lambda levels: adopted(ppf(curve, levels, 1e-3).clip(*shown)),
        pair(curve.support if curve.periodic else (low, high)),
        adopted(fit.density.jumps),
        (model.settings.automatic or logged) and not curve.periodic and fit.smooth_part is not None,
        pair(curve.support),
        (fit.resolution or 0.0) * model.units.scale / units.scale,
    )


def _edge(spreads: Sequence[Spread], units: Units, log_scale: LogScale) -> float | None:
    """Where logs start: at 0, or if rows lie there, a little below it as for log1p."""
    lowest = min(spread.extent[0] for spread in spreads)
    if log_scale is None:
        if units.dated or not all(spread.suits_logs for spread in spreads):
            return None
        quantiles = np.array([spread.quantiles(SKEW_LEVELS) for spread in spreads])
        if lowest < units.zero and quantiles[:, 0].min() < units.zero:  # a few may be left out
            return None
        medians = quantiles[:, 1] - units.zero
        apart = medians.max() > 30 * medians.min() > 0
        log_scale = bool(apart or 3 * sum(map(strongly_skewed, quantiles)) >= len(spreads))
    elif log_scale is True and (units.dated or lowest < units.zero):
        raise ValueError(
            "log_scale needs numbers or durations that are not negative; pass log_scale=False"
        )
    if log_scale is False:
        return None
    if log_scale is not True:
        return units.zero + log_scale / units.scale
    if lowest > units.zero:
        return units.zero
    lifts = [max(s.step, float(s.quantiles(np.array([0.05]))[0]) - units.zero) for s in spreads]
    lift = min((lift for lift in lifts if lift > 0), default=1.0) * units.scale
    return units.zero - 10 ** round(math.log10(lift)) / units.scale


def view_of(spreads: Sequence[Spread], units: Units, log_scale: LogScale = None) -> View:
    """Tails and outliers may not squeeze the bulk into a sliver."""
    view, ends = View(units, 0.0, 1.0, _edge(spreads, units, log_scale)), []
    floor = -math.inf if view.edge is None else np.nextafter(view.edge, math.inf)
    for spread in spreads:
        quantiles = spread.quantiles(np.array([UNSHOWN, SHOWN, 1 - SHOWN, 1 - UNSHOWN]))
        if view.edge is not None:  # a curve may reach below its rows, where logs run away
            least = view.edge + max(max(spread.extent[0], units.zero) - view.edge, 0) / 1.5
            quantiles = np.maximum(
                quantiles, least if least > floor else (quantiles[-1] - floor) / 1e3 + floor
            )
        first, low, high, last = view.forward(quantiles).tolist()
        reach = TAIL_REACH * (high - low)
        first, last = max(first, low - reach), min(last, high + reach)
        if (
            view.edge is None
            and (span := spread.extent[1] - spread.extent[0])
            and spread.suits_logs
        ):
            first = max(first, min(low, spread.extent[0] - BEYOND_ROWS * span))
            last = min(last, max(high, spread.extent[1] + BEYOND_ROWS * span))
        elif spread.suits_logs and view.edge is not None:
            last = min(
                last, max(high, float(view.forward(np.array(spread.extent[1]))) + BEYOND_ROWS)
            )
        margin = 0.02 * (last - first)
        low, high = view.inverse(np.array([first - margin, last + margin])).tolist()
        ends.append((max(low, spread.support[0]), min(high, spread.support[1])))
    low, high = min(low for low, _ in ends), max(high for _, high in ends)
    if not high - low > 1e-12 * abs(low):
        low, high = (low + side * max(abs(low - (view.edge or 0)) / 2, 1e-300) for side in (-1, 1))
    atoms = np.concatenate([spread.atoms for spread in spreads])
    return replace(view, low=low, high=high).widened(atoms, ATOM_REACH)


def view_of_models(models: Sequence[LineModel], log_scale: LogScale = None) -> View:
    units = models[0].units
    if len(kinds := {model.units.kind for model in models}) > 1:
        raise ValueError(
            f"one axis cannot show both {' and '.join(sorted(kinds))}; plot them apart"
        )
    if log_scale is None and all(few_masses(model) is not None for model in models):
        log_scale = False
    view = view_of([spread_of(model, units) for model in models], units, log_scale)
    if all(model.fit.smooth_part is None for model in models):
        view = view.widened(
            np.concatenate([units.adopted(m.density.jumps, m.units) for m in models])
        )
    return replace(view, clock=units.kind == "durations" and models[0].axis.period == 86400)


def heights(model: LineModel, view: View, x: Floats) -> Floats:
    """The curve that is drawn: the density without its point masses."""
    if (smooth := model.fit.smooth_part) is None:
        return np.zeros(x.size)
    own = model.units.adopted(x, view.units)
    values = smooth.pdf(own) if smooth.plain_sum is None else smooth.rough_pdf(own)
    return (
        values
        * (1 - sum(model.fit.shares))
        * (view.units.scale / model.units.scale)
        * view.stretch(x)
    )


def curve(model: LineModel, view: View, size: int = 1024) -> tuple[Floats, Floats]:
    """Points that resolve the curve."""
    knots = (model.fit.smooth_part or model.density).knots
    knots = view.units.adopted(knots[:: 1 + knots.size // 4000], model.units)
    x = np.union1d(view.points(size), knots[view.holds(knots)])
    return x, heights(model, view, x)


def ceiling(model: LineModel, view: View, drawn: Floats) -> float:
    """The height to show. Beside an infinite peak nothing else would be seen."""
    if (smooth := model.fit.smooth_part) is None:
        return 0.0
    bulk = view.units.adopted(ppf(smooth, np.linspace(0.03, 0.97, 48), 1e-3), model.units)
    usual = heights(model, view, bulk.clip(view.low, view.high)).max()
    return float(2 * usual if drawn.max() > 4 * usual > 0 else drawn.max())


def few_masses(model: LineModel) -> tuple[Floats, Floats] | None:
    """The values of discrete data and their probabilities, if bars can show them."""
    discrete, fit = model.fit.discrete, model.fit
    if discrete is not None and isinstance(model.units, Category):
        return discrete.values.values, discrete.values.shares
    if sum(fit.shares) > 1 - SLIGHT_REST and len(fit.shares) <= MOST_BARS:
        return fit.density.jumps, np.array(fit.shares)
    counted = discrete is not None and (
        discrete.values.lows[0] in (0, 1) or has_few_values(discrete.values) or model.sliced
    )
    if discrete is None or not counted:
        values = model.source.summary
        few = (
            values.size <= FEW_VALUES and not values.widest and values.counts.mean() >= WELL_FILLED
        )
        return (
            (values.values, values.shares)
            if few and model.settings.automatic and not model.sliced
            else None
        )
    values, step = discrete.values, discrete.step
    low, high = values.extent
    if not step or high - low > MOST_BARS * step:
        high = float(discrete.ppf(np.array([1 - BEYOND_BARS]))[0])
    if not step or high - low > MOST_BARS * step:
        return (
            (values.values, values.shares)
            if values.size <= FEW_VALUES and not values.widest
            else None
        )
    high = min(max(high, low + MOST_BARS / 2 * step), values.extent[1])
    places = low + step * np.arange(round((high - low) / step) + 1)
    return places, discrete.pmf(places)


def view_of_modes(partition: Partition, log_scale: LogScale = None) -> View:
    """The axis on which the valleys were judged. A small mode far out must show."""
    model, ruler = partition.model, partition.ruler
    if log_scale is None and (ruler.log is not None or partition.cuts.size):
        log_scale = ruler.log is not None and few_masses(model) is None
    view = view_of_models([model], log_scale)
    if partition.cuts.size and ruler.turn is None:
        middles = [
            part.rows.quantiles(np.array([0.05, 0.95])) for part in partition.parts if not part.atom
        ]
        view = view.widened(np.concatenate(middles))
    return view


def bars_on(model: LineModel, view: View) -> tuple[Floats, Floats] | None:
    """Bars need a linear axis."""
    return few_masses(model) if view.edge is None else None
