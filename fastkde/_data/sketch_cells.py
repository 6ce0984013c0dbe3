"""A sketch's cells along one axis, as points for kernel sums and as the nodes of a summary."""

from dataclasses import dataclass, fields, replace

import numpy as np

from .._engine.compile import Bools, Floats, Index
from .._engine.octaves import as_keys
from .summarise import CROWDED_SHARE, LEAST_SPIKE
from .summary import Summary, join

#: The moments of rows spread evenly from 0 to 1.
EVEN = np.array([[1 / 2], [1 / 3], [1 / 4]])
#: Nodes that stand for a crowded cell.
PIECES = 32
#: Cells examined for a repeated value, the fullest first.
MOST_ATOMS = 2000


@dataclass(frozen=True)
class Spans:
    """Cells from `lows` to `highs`, whose rows' places from 0 to 1 have these first 3 `moments`.

    Where a cell was split round a repeated value, `doubts` bounds the share of its weight that
    went to the wrong part, and `misfits` how far that moves its mean.
    """

    lows: Floats
    highs: Floats
    counts: Floats
    weights: Floats
    squares: Floats
    moments: Floats
    misfits: Floats
    doubts: Floats

    def take(self, index: Index) -> "Spans":
        return Spans(*(getattr(self, field.name).T[index].T for field in fields(self)))

    def at(self, places: Floats) -> Floats:
        return np.minimum(self.lows + places * (self.highs - self.lows), self.highs)

    def even(self) -> Bools:
        """The cells whose rows could be spread evenly, but for a gentle slope."""
        mean, second, _ = self.moments
        slack = 0.01 + 1.5 * np.sqrt(self.squares) / self.weights
        return (abs(mean - 0.5) < slack) & (4 * abs(second - mean + 1 / 6) < slack)

    def hides_a_spike(self) -> bool:
        heavy = self.take((self.weights > 0.1 * self.weights.sum()) & (self.lows < self.highs))
        narrow = heavy.moments[1] - heavy.moments[0] ** 2 < 0.05**2
        return bool(
            ((narrow | (heavy.weights > 0.6 * self.weights.sum())) & (heavy.counts > 99)).any()
        )

    def nodes(self) -> Summary:
        sums = self.counts, self.weights, self.squares
        return Summary(self.at(self.moments[0]), self.lows, self.highs, *sums)

    def gauss_rule(self) -> tuple[Floats, Floats]:
        """The two places in each cell that keep its three moments, and the share of the second."""
        mean, second, third = self.moments
        variance = np.maximum(second - mean * mean, 1e-24)
        half_skew = (third - mean * (3 * variance + mean * mean)) / (2 * variance)
        root = np.sqrt(half_skew * half_skew + variance)
        places = np.clip([mean + half_skew - root, mean + half_skew + root], 0, 1)
        share = (mean - places[0]) / np.maximum(places[1] - places[0], 1e-300)
        return places, np.where(places[1] > places[0], np.clip(share, 1e-15, 1 - 1e-15), 0.5)


def offsets_across(lows: Floats, highs: Floats) -> Floats:
    """A cell's width in the units of its sums, or infinity if it has none."""
    steps = (as_keys(highs) - as_keys(lows)).astype(np.float64)
    return np.where(steps > 0, steps, np.inf)


def spans_of(sums: Floats, counts: Floats, squares: Floats, lows: Floats, highs: Floats) -> Spans:
    """`sums` has a row for each power of the offsets."""
    inverse, moments = 1 / offsets_across(lows, highs), sums[1:] / sums[0]
    for power in range(3):
        moments[power:] *= inverse
    moments.clip(0, 1, out=moments)
    return Spans(lows, highs, counts, sums[0], squares, moments, *np.zeros((2, lows.size)))


def with_atoms_apart(spans: Spans) -> Spans:
    """Split each cell that is an even background plus one repeated value into those parts."""
    lows, highs, counts = spans.lows, spans.highs, spans.counts
    padded = np.concatenate([[0], counts, [0]])
    heavy = ((counts > LEAST_SPIKE + padded[:-2] + padded[2:]) & (lows < highs)).nonzero()[0]
    heavy = heavy[np.argsort(-counts[heavy], kind="stable")[:MOST_ATOMS]]
    sides = np.clip([heavy - 1, heavy + 1], 0, lows.size - 1)
    with np.errstate(all="ignore"):  # a cell at an end has one neighbour
        lengths = np.array([lows[heavy] - lows[sides[0]], highs[sides[1]] - highs[heavy]])
        rates = np.where(lengths > 0, counts[sides] / lengths, 0)
        usual = rates.sum(axis=0) / np.maximum((lengths > 0).sum(axis=0), 1) * (highs - lows)[heavy]
    parts, kept = [], np.ones(lows.size, np.bool_)
    spiked = counts[heavy] > LEAST_SPIKE + 3 * usual
    for cell, background in zip(heavy[spiked], usual[spiked], strict=True):
        if part := _split_atom(spans.take(cell), background, (cell == 0, cell == lows.size - 1)):
            kept[cell] = False
            parts.append(part)
    if not parts:
        return spans
    parts.append(spans.take(kept))
    spans = Spans(*(np.hstack([getattr(p, f.name) for p in parts]) for f in fields(Spans)))
    return spans.take(np.argsort(spans.lows))


def _split_atom(cell: Spans, background: float, outermost: tuple[bool, bool]) -> Spans | None:
    low, high, count = float(cell.lows), float(cell.highs), float(cell.counts)
    share, width = max(background, 1.0) / count, high - low
    noise = 2 * np.sqrt(share * count + 4) / count * np.sqrt(count * cell.squares) / cell.weights
    place, second, _ = (cell.moments - share * EVEN[:, 0]) / (1 - share)
    if abs(second - place * place) > noise:
        return None
    # Repeated values are mostly round numbers, or a limit to which the rows were clipped.
    centre, ends = low + min(max(place, 0), 1) * width, zip((low, high), outermost, strict=True)
    guesses = [end for end, outer in ends if outer] + [float(f"{centre:.{k}e}") for k in range(17)]
    value = next(g for g in guesses if abs(g - centre) <= noise * width and low <= g <= high)
    lows = np.array([low, value, np.nextafter(value, np.inf)])
    highs = np.array([np.nextafter(value, -np.inf), value, high])
    counts = np.maximum(np.rint(share * count * (highs - lows) / width), 1) * (lows <= highs)
    counts[1] += count - counts.sum()
    # A lone row beside the atom is the cell's own end.
    highs[0], lows[2] = (low, high) * (counts[::2] == 1) + (highs[0], lows[2]) * (counts[::2] != 1)
    sums = counts * (cell.weights / count), counts * (cell.squares / count)
    errors = np.full(3, 2 * noise * width), np.full(3, 2 * noise)
    return Spans(lows, highs, counts, *sums, EVEN.repeat(3, axis=1), *errors).take(counts > 0)


def summary_of(spans: Spans) -> Summary:
    """A node for each cell, and several for one that is crowded."""
    nodes = spans.nodes()
    crowded = (spans.counts > CROWDED_SHARE * spans.counts.sum()) & (spans.counts > 100 * PIECES)
    steps = offsets_across(spans.lows[crowded], spans.highs[crowded])
    crowded[crowded] = (steps > 1000 * PIECES) & (steps < np.inf)
    return join(nodes.take(~crowded), _pieces(spans.take(crowded))) if crowded.any() else nodes


def _pieces(spans: Spans) -> Summary:
    """Even pieces, filled by the density of greatest entropy that has the cell's moments."""
    places, share = spans.gauss_rule()
    mean = spans.moments[0]
    sd = np.maximum((places[1] - places[0]) * np.sqrt(share * (1 - share)), 1e-6)
    start, stop = np.maximum(mean - 6 * sd, 0), np.minimum(mean + 6 * sd, 1)
    edges = start + (stop - start) * np.linspace(0, 1, PIECES + 1)[:, None]
    middles = (edges[1:] + edges[:-1]) / 2
    z = (middles - mean) / sd
    skew = np.clip((1 - 2 * share) / np.sqrt(share * (1 - share)), -2, 2)
    # A piece's own spread adds a twelfth of its squared width to the variance.
    terms = np.array([z, z * z - 1 + (z[1] - z[0]) ** 2 / 12, z**3 - skew])
    powers = np.zeros((3, mean.size))
    for _ in range(40):  # Newton's method, damped
        logs = np.einsum("kc,kpc->pc", powers, terms)
        shares = np.exp(logs - logs.max(axis=0))
        shares /= shares.sum(axis=0)
        slope = np.einsum("pc,kpc->ck", shares, terms)
        curvature = np.einsum("pc,jpc,kpc->cjk", shares, terms, terms) + 1e-9 * np.eye(3)
        step = np.linalg.solve(curvature, slope[..., None])[..., 0].T
        powers -= step / np.maximum(abs(step).max(axis=0) * 4, 1)
    bounds = spans.at(edges)
    sums = (shares * total for total in (spans.counts, spans.weights, spans.squares))
    arrays = spans.at(middles), bounds[:-1], bounds[1:], *sums
    pieces = Summary(*(array.T.ravel() for array in arrays))
    return with_natural_gaps(pieces.take(pieces.counts > 1e-3))


def with_natural_gaps(nodes: Summary) -> Summary:
    """Part adjoining nodes by uneven gaps, as rows would; even ones would pass for rounding."""
    inset = (
        (nodes.highs - nodes.lows)
        / (nodes.counts + 2)
        * np.random.default_rng(0).random(nodes.size)
    )
    return replace(nodes, lows=nodes.lows + inset / 2, highs=nodes.highs - inset / 2)
