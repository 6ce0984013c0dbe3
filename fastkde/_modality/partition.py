"""A column cut into its modes, in internal units. `Modes`, profiles and advice all read it."""

import itertools
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._auto.recipe import fit_line
from .._data.source import Source
from .._data.summary import Summary, join
from .._density.axis import emptiest_cut, wrap
from .._density.base import Density
from .._density.line_model import LineModel
from .._density.peaks import climb
from .._density.settings import Options, check_settings, stated_axis
from .._engine.compile import Floats, Interval, Ints
from .._types import Duration
from .slopes import pvalue_of
from .valleys import Profile, find_valleys

#: Keeps the faintest Marron-Wand modes, and drops a hole a few percent of a mode wide.
MIN_DEPTH = 0.06


class Part(NamedTuple):
    """One mode: where it peaks, where it `ends`, and its rows."""

    location: float
    ends: Interval
    rows: Summary
    pvalue: float | None
    atom: bool = False


class Partition:
    """`parts` are in order from left to right, and `cuts` lie between those that are not atoms."""

    def __init__(self, model: LineModel, alpha: float = 0.05, min_depth: float = MIN_DEPTH) -> None:
        self.model, self.alpha = model, alpha
        summary, atoms = model.source.recording.values, model.density.jumps
        self.cuts: Floats = np.empty(0)
        self._turn: Interval | None = None
        parts = []
        if (smooth := model.fit.smooth_part) is not None:
            parts = self._split(model.source.recording.bins, smooth, min_depth)
        for atom in atoms.tolist():
            parts.append(Part(atom, (atom, atom), summary.take(summary.values == atom), None, True))
        order = np.argsort([self.shown(part.location) for part in parts], kind="stable")
        self.parts = tuple(parts[i] for i in order)
        self._labels = np.argsort(order)

    def _split(self, rest: Summary, smooth: Density, min_depth: float) -> list[Part]:
        x, ends = smooth.knots, rest.extent
        if smooth.periodic:  # unroll the circle from its emptiest place
            period = smooth.support[1] - smooth.support[0]
            cut = float(wrap(np.array(emptiest_cut(rest, period)), smooth.support))
            ends = self._turn = cut, cut + period
            rest = join(rest.mapped(lambda values: wrap(values, ends)))
            x = np.unique(wrap(x, ends))
        x = np.union1d(x[(x > rest.lows[0]) & (x < rest.highs[-1])], rest.extent)
        curve = Profile(x, smooth.pdf(x))
        cuts, scores = find_valleys(rest, curve, self.alpha, min_depth, smooth.periodic)
        self.cuts, parts = np.array(cuts), []
        for i, (low, high) in enumerate(itertools.pairwise([ends[0], *cuts, ends[1]])):
            rows = rest.take((rest.values >= low) & (rest.values <= high))
            near = curve.between(*rows.extent)
            top, last = int(near.y.argmax()), near.x.size - 1
            bracket = (near.x[[at]] for at in (max(top - 1, 0), top, min(top + 1, last)))
            location = float(np.clip(climb(smooth, *bracket)[0][0], *rows.extent))
            beside = scores[max(i - 1, 0) : i + 1]
            parts.append(
                Part(location, (low, high), rows, pvalue_of(min(beside)) if beside else None)
            )
        return parts

    def shown(self, value: float) -> float:
        density = self.model.density
        return float(wrap(np.array(value), density.support) if density.periodic else value)

    def labels(self, values: Floats) -> Ints:
        density, unknown = self.model.density, np.isnan(values)
        atoms, smooth_count = density.jumps, len(self.parts) - density.jumps.size
        if density.periodic:
            unknown = ~np.isfinite(values)
            values = wrap(np.where(unknown, 0, values), density.support)
        groups = self.cuts.searchsorted(wrap(values, self._turn) if self._turn else values)
        if atoms.size:
            nearest = (atoms[1:] / 2 + atoms[:-1] / 2).searchsorted(values)
            on_atom = (values == atoms[nearest]) | (smooth_count == 0)
            groups = np.where(on_atom, smooth_count + nearest, groups)
        return np.where(unknown, -1, self._labels[groups])


def shape_model(source: Source, period: Duration | None = None) -> LineModel:
    """The default model, which here also serves a constant column."""
    settings = check_settings(source, Options(period=period))
    source = stated_axis(source, settings).applied(source)
    if source.constant:  # one point mass; the width of its spike is immaterial
        source = source.mapped(lambda values: np.full(values.size, source.summary.mean))
        width = source.units.length_outward(max(abs(source.low), 1.0))
        settings = check_settings(source, Options(period=period, bandwidth=period or width))
        settings = replace(settings, atoms=np.array([source.low]))
    return fit_line(source, settings)
