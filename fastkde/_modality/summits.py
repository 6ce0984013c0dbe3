"""The summits of a mixture of normals, and the highest passes between them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from .._engine.compile import Floats, Ints
from .._engine.mixtures import Parts, log_densities, no_codes, prepared

#: A climb ends after so many steps, or with one of under this many squared sds.
MOST_STEPS, LAST_STEP = 300, 1e-7
#: In squared sds: climbs that end this near each other have found one summit.
SAME_SUMMIT = 0.01
#: Ridges are followed from each place to this many of the nearest others.
NEIGHBOURS = 16
#: A ridge is a line through the points at these blends of its ends, with so many on each stretch.
BLENDS, STRETCH = np.array([0, *expit(np.linspace(-4.5, 4.5, 7)), 1]), 3
#: The most numbers in the matrices that are held at once.
MOST_NUMBERS = 1 << 22


class Pass(NamedTuple):
    """A ridge between the slopes of two summits, and the log density along it."""

    summits: tuple[int, int]
    ridge: Floats
    heights: Floats


class Terrain:
    """The log density of a mixture, as a landscape."""

    def __init__(self, parts: Parts) -> None:
        self.parts, self._ready = parts, prepared(parts)
        self._precisions = np.linalg.inv(parts.covariances)
        self._pulls = np.einsum("kab,kb->ka", self._precisions, parts.means)

    def heights(self, points: Floats) -> Floats:
        return log_densities(self._ready, points.T, no_codes(len(points)))

    def _shares(self, points: Floats) -> Floats:
        """How much each part adds to the density at each point."""
        maps = self._ready.maps
        white = np.tensordot(points, maps[:, :, 1:], (1, 2)) + maps[:, :, 0]
        return np.asarray(softmax(self._ready.heights - (white**2).sum(axis=2), axis=1))

    def precisions(self, points: Floats) -> Floats:
        """The local shape: that of the parts which cover each point."""
        return np.tensordot(self._shares(points), self._precisions, 1)

    def climbed(self, starts: Floats) -> Floats:
        """By the fixed-point steps of Carreira-Perpinan (2000), which never descend."""
        points, moving = starts.copy(), np.arange(len(starts))
        for _ in range(MOST_STEPS):
            shares = self._shares(points[moving])
            local = np.tensordot(shares, self._precisions, 1)
            steps = _solved(local, shares @ self._pulls) - points[moving]
            points[moving] += steps
            moving = moving[np.einsum("na,nab,nb->n", steps, local, steps) > LAST_STEP]
            if not moving.size:
                break
        return points

    def summits(self) -> tuple[Floats, Ints]:
        """The summits, and the one to which each part leads."""
        ends = self.climbed(self.parts.means)
        firsts = np.empty(len(ends), np.int64)
        for k, (end, local) in enumerate(zip(ends, self.precisions(ends), strict=True)):
            offsets = ends[: k + 1] - end
            same = int((((offsets @ local) * offsets).sum(axis=1) < SAME_SUMMIT).argmax())
            firsts[k] = k if same == k else firsts[same]
        distinct, owners = np.unique(firsts, return_inverse=True)
        return ends[distinct], owners

    def passes(self, summits: Floats, owners: Ints) -> list[Pass]:
        """The highest between each two summits that are neighbours, from the highest down."""
        places = np.vstack([self.parts.means, summits])
        precisions = np.concatenate([self._precisions, self.precisions(summits)])
        owners = np.append(owners, np.arange(len(summits)))
        pairs = _neighbours(places, precisions, owners)
        best: dict[tuple[int, int], Pass] = {}
        for some in _batches(pairs, BLENDS.size * STRETCH * precisions[0].size):
            ridges = _ridges(places[some], precisions[some])
            heights = self.heights(ridges.reshape(-1, places.shape[1])).reshape(len(some), -1)
            for ends, ridge, own in zip(owners[some].tolist(), ridges, heights, strict=True):
                key = min(ends), max(ends)
                if key not in best or own.min() > best[key].heights.min():
                    best[key] = Pass(key, ridge, own)
        return sorted(best.values(), key=lambda found: -found.heights.min())


def _solved(matrices: Floats, vectors: Floats) -> Floats:
    return np.linalg.solve(matrices, vectors[..., None])[..., 0]


def _batches(items: Ints, numbers_each: int) -> Iterator[Ints]:
    size = max(MOST_NUMBERS // numbers_each, 1)
    return (items[start : start + size] for start in range(0, len(items), size))


def _neighbours(places: Floats, precisions: Floats, owners: Ints) -> Ints:
    """Pairs of places on different summits: the nearest, and enough more to connect them all."""
    from scipy.sparse.csgraph import minimum_spanning_tree

    count, covariances = len(places), np.linalg.inv(precisions)
    distances = np.full((count, count), np.inf)
    for pairs in _batches(np.argwhere(owners[:, None] < owners), precisions[0].size):
        offsets = np.diff(places[pairs], axis=1)[:, 0]
        squares = (offsets * _solved(covariances[pairs].sum(axis=1), offsets)).sum(axis=1)
        distances[*pairs.T] = distances[*pairs.T[::-1]] = 1 + squares
    chosen = minimum_spanning_tree(np.nan_to_num(distances, posinf=0.5)).toarray() > 0
    np.put_along_axis(chosen, distances.argsort(axis=1)[:, :NEIGHBOURS], True, axis=1)
    return np.argwhere((chosen | chosen.T) & (owners[:, None] < owners))


def _ridges(ends: Floats, precisions: Floats) -> Floats:
    """Every summit and pass of two normals lies on this curve (Ray and Lindsay, 2005)."""
    blends = np.column_stack([1 - BLENDS, BLENDS])
    pulls = np.einsum("neab,neb->nea", precisions, ends)
    corners = _solved(np.einsum("je,neab->njab", blends, precisions), blends @ pulls)
    along = np.arange(STRETCH)[:, None] / STRETCH
    between = corners[:, :-1, None] + along * np.diff(corners, axis=1)[:, :, None]
    return np.concatenate([between.reshape(len(ends), -1, ends.shape[2]), corners[:, -1:]], axis=1)
