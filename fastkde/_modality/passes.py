"""Which passes of a mixture are sure, judged on points that the mixture has not seen.

The density at a place is estimated by a kernel of the mixture's local shape. The points that fitted
the mixture choose the places and the kernel's width, so the others make one test of each pass.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import betainc, expit

from .._engine.compile import Floats, Ints
from .._engine.mixtures import Parts, Tiles, no_codes, prepared, tile_logs, tiled
from .summits import Pass, Terrain

#: The variances of the kernels, over the local one. A wide one counts more rows, and blurs more.
VARIANCES = np.array([1.0, 0.4, 0.15])
#: The most places that are tried on one ridge.
FLOOR_PLACES = 5
#: Steps toward the crest of a ridge. The highest place on the way counts.
CREST_STEPS = 3
#: The mixture may rank the ridges between two sets of summits wrongly, so this many must all dip.
MOST_RIDGES = 4
#: A pass is tested only if the points that chose it give it at most this p-value.
PROMISING = 0.05
#: In squared sds: farther points add nothing to a kernel.
REACH = 100.0


class Tally(NamedTuple):
    """Kernel sums as Poisson counts: the density is about count / exposure.

    `efficiency` scales both, for points that are fewer than an even spread would give.
    """

    counts: Floats
    log_exposures: Floats
    efficiency: Floats


class Half:
    """Weighted points. None is taken for more than `worth` independent rows."""

    def __init__(self, points: Floats, weights: Floats, worth: float) -> None:
        self._tiles = Tiles(tiled(points.T, np.float64), tiled(no_codes(len(points)), np.int32))
        self._points, self._weights, self._worth = points, weights, worth

    def _logs(self, place: Floats, precision: Floats) -> Floats:
        """The log of a kernel with a height of 1, at each point."""
        covariance = np.linalg.inv(precision)
        kernel = prepared(Parts(np.ones(1), place[None], covariance[None], np.empty((1, 0))))
        return np.asarray(tile_logs(kernel, self._tiles)[: self._weights.size] - kernel.heights[0])

    def crest(self, place: Floats, precision: Floats, along: Floats) -> Floats:
        """Steps of mean shift across a ridge, since that of the mixture may miss the true one."""
        normal, places = precision @ along, [place]
        for _ in range(CREST_STEPS):
            terms = np.exp(np.maximum(self._logs(places[-1], precision), -REACH)) * self._weights
            # A row's worth of weight stays behind, so that a stray row cannot drag it away.
            step = np.einsum("n,na->a", terms, self._points - places[-1]) / (terms.sum() + 1)
            places.append(places[-1] + step - along * (step @ normal) / (along @ normal + 1e-300))
        return np.array(places)

    def tally(self, places: Floats, precisions: Floats) -> Tally:
        """With a row for each place, and a column for each width."""
        dimensions, sums = places.shape[1], []
        for place, precision in zip(places, precisions, strict=True):
            logs = self._logs(place, precision)
            near = logs > -REACH / 2
            terms = np.exp(logs[near] / VARIANCES[:, None]) * self._weights[near]
            sums.append([terms.sum(axis=1), (terms**2).sum(axis=1)])
        totals, squares = np.swapaxes(sums, 0, 1)
        counts = totals * 2 ** (dimensions / 2)
        volumes = dimensions * np.log(VARIANCES) - np.linalg.slogdet(precisions)[1][:, None]
        efficiency = np.minimum(totals / (squares + 1e-300) / 2 ** (dimensions / 2), 1)
        return Tally(counts, volumes / 2, self._worth * efficiency)


def _pvalues(tops: Tally, floors: Tally, min_depth: float) -> Floats:
    """Of each top being no higher than each floor, by the binomial test of two Poisson counts."""
    counts, exposures, efficiency = (own[:, None] for own in tops)
    share = expit(exposures - floors.log_exposures - math.log(max(1 - min_depth, 1e-9)))
    found = betainc(np.maximum(counts * efficiency, 1e-9), floors.counts * efficiency + 1, share)
    return np.asarray(found)


class Join(NamedTuple):
    """The group of summit `lesser` joins that of summit `across`, unless their pass is sure."""

    lesser: int
    across: int
    pvalue: float


class Massif:
    """The summits of a mixture that was fitted to the `own` half, and how they join."""

    def __init__(self, parts: Parts, own: Half, other: Half, min_depth: float) -> None:
        self.terrain = terrain = Terrain(parts)
        self.summits, self.owners = terrain.summits()
        self._halves, self._min_depth = (own, other), min_depth
        self._heights, self.tests = terrain.heights(self.summits), 0
        self._precisions = terrain.precisions(self.summits)
        self._tops = own.tally(self.summits, self._precisions)
        self.joins = self._joined() if len(self.summits) > 1 else []

    def _joined(self) -> list[Join]:
        """As the level falls, sets of summits meet. Each is known by its leader."""
        leaders, surest, joins = np.arange(len(self.summits)), np.ones(len(self.summits)), []
        passes = self.terrain.passes(self.summits, self.owners)
        ends = np.array([found.summits for found in passes])
        for found in passes:
            sides = leaders[list(found.summits)]
            if sides[0] == sides[1]:
                continue
            members = [np.flatnonzero(leaders == side) for side in sides]
            promise, pvalues = self._judged(found, members)
            self.tests += bool(promise.max() <= PROMISING)
            between = np.flatnonzero((np.sort(leaders[ends]) == np.sort(sides)).all(axis=1))
            for lower in between[1:MOST_RIDGES]:
                if pvalues.max() < 1:
                    pvalues = np.maximum(pvalues, self._judged(passes[lower], members)[1])
            # A side that surely stands above a higher pass of its own stands above this one.
            pvalues = np.minimum(pvalues, surest[sides])
            lesser = int(np.argmax(np.minimum(promise, surest[sides])))
            joins.append(Join(int(sides[lesser]), found.summits[1 - lesser], float(pvalues.max())))
            surest[sides[1 - lesser]] = min(*surest[sides], joins[-1].pvalue)
            leaders[leaders == sides[lesser]] = sides[1 - lesser]
        return joins

    def _judged(self, found: Pass, sides: Sequence[Ints]) -> tuple[Floats, Floats]:
        """The p-value of each side on the points that chose the test, and on the others."""
        floor, rims = found.heights.min(), np.array([self._heights[side].max() for side in sides])
        if -math.expm1(floor - rims.min()) <= self._min_depth:
            return 1 + expit(floor - rims), np.ones(2)
        low = np.flatnonzero(found.heights <= (floor + rims.min()) / 2)
        tried = np.union1d(low[:: 1 + low.size // FLOOR_PLACES], found.heights.argmin())
        places, (own, other) = found.ridge[tried], self._halves
        shapes = self.terrain.precisions(places)
        every = _pvalues(self._tops, own.tally(places, shapes), self._min_depth)
        promise = np.array([every[side].min(axis=0) for side in sides])
        place, width = np.unravel_index(promise.max(axis=0).argmin(), promise.shape[1:])
        if promise[:, place, width].max() > PROMISING:
            return promise[:, place, width], np.ones(2)
        tops = [side[every[side, place, width].argmin()] for side in sides]
        along = np.gradient(found.ridge, axis=0)[tried[place]]
        crest = other.crest(places[place], shapes[place], along)
        pvalues = _pvalues(
            other.tally(self.summits[tops], self._precisions[tops]),
            other.tally(crest, shapes[[place] * len(crest)]),
            self._min_depth,
        )
        return promise[:, place, width], pvalues[:, :, width].max(axis=1)

    def forget_points(self) -> None:
        del self._halves

    def groups(self, level: float) -> Ints:
        """For each summit, the leader of its group, if passes above this p-value do not count."""
        leaders = np.arange(len(self.summits))
        for lesser, across, pvalue in self.joins:
            if pvalue > level:
                leaders[leaders == lesser] = leaders[across]
        return leaders
