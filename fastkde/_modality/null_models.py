"""What the resampling tests share: a density with k modes that is close to the data's."""

import itertools
from collections.abc import Iterator

import numpy as np

from .._engine.compile import Floats
from .._engine.humps import hump_masses

#: Numbers in one batch of resamples, which bounds memory and the wait for Ctrl-C.
BATCH = 1 << 17


def monte_carlo_pvalue(extreme: float, resamples: int) -> float:
    """Counting the data as one of the resamples makes the p-value valid, and never 0."""
    return float(extreme + 1) / (resamples + 1)


def resampled_counts(
    size: int, probabilities: Floats, resamples: int, rng: np.random.Generator
) -> Iterator[Floats]:
    """Batches of bin counts; drawing these costs nothing per row."""
    batch, probabilities = max(BATCH // probabilities.size, 1), np.maximum(probabilities, 0)
    for done in range(0, resamples, batch):
        yield (
            rng.multinomial(size, probabilities / probabilities.sum(), min(batch, resamples - done))
            * 1.0
        )


def with_modes(masses: Floats, widths: Floats, modes: int) -> Floats:
    """The bin masses with all but the heaviest `modes` humps levelled by isotonic regression."""
    from scipy.optimize import isotonic_regression

    heights = masses / widths
    humps = hump_masses(heights, widths)
    tops = np.sort(np.argsort(-humps)[: min(modes, np.count_nonzero(humps))])
    valleys = [a + int(heights[a:b].argmin()) for a, b in itertools.pairwise(tops)]
    turns = [0, *np.sort(np.r_[tops, valleys]).astype(int), heights.size]
    for i, (start, stop) in enumerate(itertools.pairwise(turns)):
        if stop > start:
            part = slice(start, stop)
            heights[part] = isotonic_regression(
                heights[part], weights=widths[part], increasing=i % 2 == 0
            ).x
    return heights * widths
