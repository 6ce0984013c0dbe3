"""Makes an estimate, and the rows drawn from it, follow each two-way table that they surely miss.

Both are steps of iterative proportional fitting (Deming and Stephan, 1940).
"""

import itertools
from typing import Any, NamedTuple

import numpy as np
from scipy.special import rel_entr

from .._engine.compile import Bools, Floats, Ints
from .._engine.mixtures import Parts, joined
from .columns import Layout, Levels

#: In standard errors: a cell of two categories is surely missed.
SURE_MISS = 4.0
#: The most pairs of categories that are mended, and the most parts that this may lead to.
MOST_PAIRS, MOST_PARTS = 4, 4096
#: For drawn rows: the classes of a column, the most columns, and the sweeps over their pairs.
CLASSES, MOST_COLUMNS, SWEEPS = 8, 50, 4
#: In standard errors: a cell of drawn rows that is farther off is brought to half of this.
DRAWN_MISS = 3.0
#: A column of drawn rows whose cdf is farther than this from the data's is brought to it.
MOST_SHIFT = 0.04
#: A drawn row is kept with a chance of its factor over this quantile of all the factors.
TOP_FACTOR = 0.98


def _errors(seen: Floats, expected: Floats, rows: float) -> Floats:
    """Signed standard errors, on the scale of roots, where they are about normal."""
    return 2 * np.sqrt(rows) * (np.sqrt(seen) - np.sqrt(expected))


def _two_way(first: Ints, second: Ints, shape: tuple[int, int], weights: Floats | None) -> Floats:
    counts = np.bincount(first * shape[1] + second, weights, shape[0] * shape[1])
    return counts.reshape(shape) / max(counts.sum(), 1e-300)


def linked_levels(span: slice, layout: Layout, codes: Ints, weights: Floats) -> Bools:
    """The levels of the categories that are related to this one, by Akaike's criterion."""
    spans, linked = list(layout.spans.values()), np.zeros(layout.unseen + 1, np.bool_)
    own, count = codes[spans.index(span)], span.stop - span.start
    for other, theirs in zip(spans, codes, strict=True):
        both, shape = np.maximum(own, theirs) < layout.unseen, (count, other.stop - other.start)
        seen = _two_way(own[both] - span.start, theirs[both] - other.start, shape, weights[both])
        expected = np.outer(seen.sum(axis=1), seen.sum(axis=0)) / (seen.sum() + 1e-300)
        gain = weights[both].sum() * rel_entr(seen, expected).sum()
        linked[other] = gain > (len(seen) - 1) * (seen.shape[1] - 1)
    return linked


def follow_labels(
    mixtures: list[Parts], layout: Layout, codes: Ints, weights: Floats, rows: float
) -> list[Parts]:
    """Mixtures whose weights together add up to 1, with their worst pairs of categories mended."""
    spans, seen = list(layout.spans.values())[:MOST_COLUMNS], {}
    for (a, first), (b, second) in itertools.combinations(enumerate(spans), 2):
        present = (codes[a] != layout.unseen) & (codes[b] != layout.unseen)
        shape = first.stop - first.start, second.stop - second.start
        if present.all() and min(shape) > 1:
            seen[a, b] = _two_way(codes[a] - first.start, codes[b] - second.start, shape, weights)
    for _ in range(MOST_PAIRS if seen else 0):
        products: Any = sum(
            np.einsum("ka,kb->ab", parts.levels * parts.weights[:, None], parts.levels)
            for parts in mixtures
        )
        misses = {
            (a, b): abs(_errors(table, products[spans[a], spans[b]], rows))
            for (a, b), table in seen.items()
        }
        a, b = max(misses, key=lambda pair: misses[pair].max())
        if misses[a, b].max() < SURE_MISS:
            break
        ratios = (seen[a, b] + 0.5 / rows) / (products[spans[a], spans[b]] + 0.5 / rows)
        first, second = spans[a], spans[b]
        if len(ratios) > ratios.shape[1]:
            ratios, first, second = ratios.T, second, first
        mended = [_scaled(parts, first, second, ratios, rows) for parts in mixtures]
        if sum(parts.weights.size for parts in mended) > MOST_PARTS:
            break
        mixtures = mended
    return mixtures


def _scaled(parts: Parts, first: slice, second: slice, ratios: Floats, rows: float) -> Parts:
    """Multiply the density by a ratio for each pair of levels: a part splits by its first level.

    Levels at which a part has well under a row stay together, with the mean of their ratios.
    """
    chances = parts.levels[:, first]
    apart = (chances * parts.weights[:, None] * rows > 0.1) & (chances > 0.02 / chances.shape[1])
    owners, levels = apart.nonzero()
    groups = np.vstack([np.eye(chances.shape[1])[levels] * chances[owners], chances * ~apart])
    pieces = joined([parts.take(owners), parts]).take(kept := groups.sum(axis=1) > 0)
    groups = groups[kept]
    masses = groups.sum(axis=1, keepdims=True)
    scaled = pieces.levels[:, second] * np.einsum("ka,ab->kb", groups / masses, ratios)
    totals = scaled.sum(axis=1, keepdims=True)
    pieces.levels[:, first], pieces.levels[:, second] = groups / masses, scaled / totals
    return pieces._replace(weights=pieces.weights * (masses * totals)[:, 0])


class Raking(NamedTuple):
    """Column i falls in classes at its `cuts[i]`; each pair of classes has a factor."""

    cuts: list[Floats]
    factors: dict[tuple[int, int], Floats]
    top: float

    def chances(self, rows: Floats) -> Floats:
        """Of keeping each drawn row."""
        classes, product = _classes(rows, self.cuts), np.ones(len(rows))
        for (a, b), factors in self.factors.items():
            product *= factors[classes[a], classes[b]]
        return product / self.top


def _classes(rows: Floats, cuts: list[Floats]) -> list[Ints]:
    """A missing cell has a class of its own, since NaN comes after infinity."""
    return [own.searchsorted(column) for own, column in zip(cuts, rows.T, strict=False)]


def _cuts(values: Floats, is_levels: bool) -> Floats:
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    middles = distinct[1:] / 2 + distinct[:-1] / 2
    if distinct.size > (3 * CLASSES if is_levels else CLASSES):
        ranks = counts.cumsum().searchsorted(np.arange(1, CLASSES) / CLASSES * counts.sum())
        middles = middles[np.unique(ranks.clip(max=middles.size - 1))]
    return np.append(middles, np.inf)


def raking_of(real: Floats, drawn: Floats, layout: Layout, rows: float) -> Raking | None:
    """None if the drawn rows miss no table of the real ones, which are worth so many `rows`."""
    columns = zip(real.T[:MOST_COLUMNS], layout.columns, strict=False)
    cuts = [_cuts(values, isinstance(column, Levels)) for values, column in columns]
    theirs, ours, weights = _classes(real, cuts), _classes(drawn, cuts), np.ones(len(drawn))
    factors: dict[tuple[int, int], Floats] = {}
    rows = 1 / (1 / rows + 1 / len(drawn))
    for _ in range(SWEEPS):
        for a, b in itertools.combinations(range(len(cuts)), 2):
            shape = cuts[a].size + 1, cuts[b].size + 1
            seen, made = (
                _two_way(theirs[a], theirs[b], shape, None),
                _two_way(ours[a], ours[b], shape, weights),
            )
            errors = _errors(seen, made, rows)
            if (missed := (abs(errors) > DRAWN_MISS) & (made > 0)).any():
                wanted = (np.sqrt(seen) - np.sign(errors) * DRAWN_MISS / 4 / np.sqrt(rows)).clip(
                    0
                ) ** 2
                step = np.where(missed, wanted / np.where(missed, made, 1), 1).clip(0.05, 4)
                weights *= step[ours[a], ours[b]]
                factors[a, b] = factors.get((a, b), 1) * step
        for a, own in enumerate(cuts):  # rejection, for an order or a table, shifts the margins
            seen, made = (
                np.bincount(classes[a], amounts, own.size + 1) / total
                for classes, amounts, total in (
                    (theirs, None, len(real)),
                    (ours, weights, weights.sum()),
                )
            )
            if abs((seen - made).cumsum()).max() > MOST_SHIFT + 1 / np.sqrt(2 * len(drawn)):
                step = ((seen + 1e-3) / (made + 1e-3)).clip(0.05, 4)
                weights *= step[ours[a]]
                factors[a, a] = factors.get((a, a), 1) * np.diag(step)
        if not factors:
            return None
    return Raking(
        cuts, factors, min(float(np.quantile(weights, TOP_FACTOR)), 8 * float(weights.mean()))
    )
