"""Likelihood cross-validation: leave-one-out and k-fold."""

import math
from collections.abc import Sequence

import numpy as np

from .._data.summary import Summary
from .._engine.compile import Floats, dot, frozen
from .._engine.expansion import FINE, MEDIUM, Precision
from .._engine.gaussian import GaussianSums, direct_scores, held_out_log_sums
from .search import maximise

#: The weighted, sorted values that an estimate is built on, then those that score it.
Split = tuple[Floats, Floats, Floats, Floats]
#: Up to this many pairs of rows are quicker to sum directly.
MOST_PAIRS = 200_000


def loo_score(
    values: Floats,
    weights: Floats,
    own: Floats,
    bandwidth: float,
    workers: int | None,
    precision: Precision = FINE,
) -> float:
    """The weighted log-likelihood of sorted values, each scored without `own` of its weight."""
    logs = held_out_log_sums(values, weights, own, bandwidth, precision, workers)
    total = weights.sum()
    logs -= np.log(np.maximum(total - own, 1e-16 * total))
    return float(dot(logs, weights) - total * math.log(bandwidth))


def split_scores(
    splits: Sequence[Split], bandwidths: Sequence[float], workers: int | None
) -> Floats:
    """For each bandwidth, the weighted log-likelihood of every test set under its training set."""
    widths, scores = frozen(np.array(bandwidths)), np.zeros(len(bandwidths))
    for train, train_weights, test, test_weights in splits:
        if train.size * test.size <= MOST_PAIRS:
            direct_scores(
                train, train_weights, test, test_weights, widths, np.empty(train.size), scores
            )
        else:
            for i, bandwidth in enumerate(bandwidths):
                sums = GaussianSums(train, train_weights, (train[0], train[-1]), bandwidth, workers)
                scores[i] += dot(sums.log_sums(test, 1e-8), test_weights)
        scores -= test_weights.sum() * np.log(train_weights.sum() * widths)
    return scores


def search_range(points: Summary, least: float) -> tuple[float, float]:
    """Bounds on any optimum, where h ** 2 is a mean of squared distances to other rows."""
    gaps = np.concatenate([[np.inf], points.gaps, [np.inf]])
    nearest = np.where(points.counts > 1, 0, np.minimum(gaps[1:], gaps[:-1]))
    low = max(math.sqrt(dot(nearest**2, points.weights) / points.total_weight), least)
    return low, min(2 * points.sd, points.highs[-1] - points.lows[0])


def leave_one_out(points: Summary, least: float, workers: int | None) -> float:
    own = np.where(points.counts > 1, points.squares / points.weights, points.weights)
    values, weights, own = frozen(points.values), frozen(points.weights), frozen(own)
    return maximise(
        lambda bandwidth: loo_score(values, weights, own, bandwidth, workers, MEDIUM),
        *search_range(points, least),
    )


def deal_folds(points: Summary, folds: int) -> list[Split]:
    """Deal the rows of each node to the folds, by a shuffle that is the same every time."""
    rng = np.random.default_rng(0)
    if points.counts.max() == 1:
        dealt = (rng.permutation(points.size) % folds)[:, None] == np.arange(folds)
    else:
        rows = np.maximum(np.rint(points.counts), 1).astype(np.int64)
        dealt = rng.multinomial(rows, np.full(folds, 1 / folds)) / rows[:, None]
    splits = []
    for share in dealt.T:
        tested, trained = share > 0, share < 1
        if tested.any() and trained.any():
            parts = (
                points.values[trained], (points.weights * (1 - share))[trained],
                points.values[tested], (points.weights * share)[tested],
            )  # fmt: skip
            splits.append(tuple(map(frozen, parts)))
    return splits  # type: ignore[return-value]


#: Five folds train on 80% of the rows, which widens the bandwidth by under 5%.
FOLDS = 5


def k_fold(points: Summary, least: float, workers: int | None) -> float:
    splits = deal_folds(points, FOLDS)
    return maximise(lambda h: split_scores(splits, [h], workers)[0], *search_range(points, least))
