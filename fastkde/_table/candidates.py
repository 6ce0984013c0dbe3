"""Every candidate for a stack, fitted once without each fold."""

import itertools
import math

import numpy as np

from .._engine.compile import Floats, Ints
from .._engine.locks import cached_property
from .._engine.mixtures import Parts
from .._engine.stacking import stacking_weights
from .._engine.threads import run
from .cutting import cut_to_limits
from .describe import Table
from .folds import FOLDS
from .growth import SCORE_WIDTHS, WIDTHS, Coordinates, Points, Rung, ladder, prior_for, refit
from .neighbours import candidate_covariances, centre_count, kernel_parts
from .scales import Scale, open_limits

#: In rows for each dimension: how hard each part is shrunk to the pooled shape.
STRENGTHS = (1.0, 0.01)
#: With this many rows the prior matters less, so each fold tries only one of them.
MANY_ROWS = 6000
#: Sizes are chosen on this many rows; any others then refine the chosen mixtures.
SEARCH_ROWS, REFINING_STEPS = 24_000, 2
#: Folds are run until this many rows have been held out, and at least two.
HELD_ROWS = 6000
#: In robust sds: the mixtures leave a few rows this far out to the margins' tails.
STRAY = 1e3
#: Kernel sums must earn this weight on this many held-out rows to be scored on the rest.
TRIAL_WEIGHT, TRIAL_ROWS = 0.1, 600


def coordinates(
    table: Table, name: str, scales: list[Scale], widths: tuple[float, ...]
) -> Coordinates:
    columns, log_slopes = table.coordinates(scales)
    strays = abs(columns).max(axis=0, initial=0) > STRAY
    weights = np.where(strays & (strays.mean() < 0.01), 0, table.weights)
    points = Points(columns, table.layout.codes(table.rows), weights, log_slopes)
    return Coordinates(name, scales, [open_limits(scale) for scale in scales], widths, points)


class Search:
    def __init__(self, table: Table) -> None:
        self.table, self.layout, columns = table, table.layout, table.layout.numeric.values()
        self.own = coordinates(table, "mixtures", [column.own for column in columns], WIDTHS)
        scores = [column.own if column.axis.periodic else column.scores for column in columns]
        self.spaces = [self.own]
        if scores:
            self.spaces.append(coordinates(table, "copulas", scores, SCORE_WIDTHS))
        folds = table.folds[:SEARCH_ROWS]
        count = max(min(FOLDS, math.ceil(FOLDS * HELD_ROWS / folds.size)), 2)
        present = [fold for fold in range(count) if 0 < (folds == fold).sum() < folds.size]
        self.splits = [
            ((folds != fold).nonzero()[0], (folds == fold).nonzero()[0]) for fold in present
        ]
        self.held = np.concatenate([held for _, held in self.splits])
        strengths = [[each] for each in STRENGTHS] if folds.size < MANY_ROWS else [list(STRENGTHS)]
        self.kinds = list(itertools.product(self.spaces, strengths))
        jobs = list(itertools.product(range(len(self.kinds)), range(len(self.splits))))
        found = run(self._grow, jobs, table.workers)
        self.ladders = [found[at : at + len(present)] for at in range(0, len(jobs), len(present))]

    def _grow(self, job: tuple[int, int]) -> list[Rung]:
        (space, strengths), rows = self.kinds[job[0]], self.splits[job[1]]
        strength = strengths[job[1] % len(strengths)]
        train, held = map(space.points.take, rows)
        prior, rng = prior_for(self.layout, strength), np.random.default_rng(job)
        return ladder(self.layout, train, held, space, prior, rng)

    def rungs(self) -> list[tuple[int, list[Rung]]]:
        """For each kind and size, its mixture on each fold; a fold that stopped keeps its last."""
        return [
            (kind, [rungs[min(height, len(rungs) - 1)] for rungs in folds])
            for kind, folds in enumerate(self.ladders)
            for height in range(max(map(len, folds)))
        ]

    @cached_property
    def shape(self) -> Floats:
        """The usual shape of a cluster, in the data's own coordinates."""
        rungs = self.ladders[0][0]
        scores = np.array(
            [np.quantile(rung.held_logs[0], np.linspace(0.02, 0.98, 25)).mean() for rung in rungs]
        )
        parts = rungs[np.argmax(scores > scores.max() - 0.05)].parts  # the least that does well
        sizes = np.exp(np.linalg.slogdet(parts.covariances)[1] / parts.means.shape[1])
        return np.einsum("k,kab->ab", parts.weights / sizes, parts.covariances)

    def kernels(self, rows: Ints, covariance: Floats | None = None) -> list[Parts]:
        """The candidate kernel sums over some rows, or else one with this covariance."""
        rows = rows[self.own.points.weights[rows] > 0][: centre_count(self.layout)]
        points = self.own.points.take(rows)
        covariances = (
            candidate_covariances(points, self.shape) if covariance is None else [covariance]
        )
        return [
            cut_to_limits(kernel_parts(self.layout, points, each), self.own.limits)
            for each in covariances
        ]

    def kernel_logs(self, split: tuple[Ints, Ints]) -> Floats:
        held = self.own.points.take(split[1])
        return np.array([held.logs(parts) for parts in self.kernels(split[0])])

    def kernels_may_help(self, logs: Floats) -> bool:
        """They are slow to score, so a large table first tries them on a few held-out rows."""
        train, held = self.splits[0]
        if held.size <= TRIAL_ROWS:
            return True
        trial = np.vstack([self.kernel_logs((train, held[:TRIAL_ROWS])), logs[:, :TRIAL_ROWS]])
        weights = stacking_weights(trial, self.table.weights[held[:TRIAL_ROWS]])
        return bool(weights[: -len(logs)].sum() > TRIAL_WEIGHT)

    def finished(self, kind: int, rung: Rung) -> Parts:
        if len(self.splits) == FOLDS:
            return rung.parts
        return refit(
            rung.parts.take(slice(None)), self.kinds[kind][0].points, rung.prior, REFINING_STEPS
        )
