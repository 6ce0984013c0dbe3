"""Members with a part on each point: for detail too fine for a mixture, and tables of labels."""

from itertools import pairwise

import numpy as np

from .._engine.compile import Floats, Ints
from .._engine.mixtures import Parts, log_densities, prepared
from .columns import Layout
from .coordinates import Coordinates
from .growth import FLOOR

#: A kernel's rms radius is half the distance from its point to the neighbour of this rank.
NEIGHBOUR = 4
#: The most kernels, and the most numbers that their levels may take.
MOST_CENTRES, MOST_NUMBERS = 8192, 1 << 17
#: The chance that a row near a kernel's centre does not share its level of a category. Without
#: any numbers, a row's neighbours are its copies, which share nearly all.
OTHER_LEVEL, OTHER_PATTERN = 0.1, 1e-3


def usual_shape(parts: Parts) -> Floats:
    """The mean of the covariances at one size, scaled to their geometric mean size."""
    logs = np.linalg.slogdet(parts.covariances)[1] / parts.means.shape[1]
    shape = np.einsum(
        "k,kab->ab", parts.weights * np.exp(parts.weights @ logs - logs), parts.covariances
    )
    return shape * np.exp(parts.weights @ logs - np.linalg.slogdet(shape)[1] / len(shape))


def silverman_factor(dimensions: int, rows: float) -> float:
    return 0.85 * (4 / (dimensions + 2) / rows) ** (1 / (dimensions + 4))


def kernel_parts(layout: Layout, space: Coordinates, points: Ints, shape: Floats) -> Parts:
    most, dimensions = min(MOST_CENTRES, MOST_NUMBERS // (layout.unseen + 1)), len(shape)
    if dimensions:
        from scipy.spatial import KDTree

        points = points[(space.weights[points] > 0) & ~space.gaps[:, points].any(axis=0)][:most]
        weights, centres = space.weights[points], space.columns[:, points].T.copy()
        white = np.einsum("ab,nb->na", np.linalg.inv(np.linalg.cholesky(shape)), centres)
        radii = KDTree(white).query(white, [min(NEIGHBOUR + 1, len(white))])[0] / 2
        covariances = shape * (radii[:, :, None] ** 2 / dimensions) + FLOOR * np.eye(dimensions)
    else:
        _, firsts, patterns = np.unique(space.codes[:, points], True, True, axis=1)
        weights = np.bincount(patterns.ravel(), space.weights[points]) * 1.0
        commonest = np.argsort(-weights, kind="stable")[:most]
        points, weights = points[firsts[commonest]], weights[commonest]
        centres, covariances = np.empty((points.size, 0)), np.empty((points.size, 0, 0))
    other = OTHER_LEVEL if dimensions else OTHER_PATTERN
    levels = np.tile(np.append(other * layout.shares, 1), (points.size, 1))
    for codes, span in zip(space.codes[:, points], layout.spans.values(), strict=True):
        seen = codes != layout.unseen
        levels[seen.nonzero()[0], codes[seen]] += 1 - other
        levels[~seen, span] /= other
    return Parts(weights / weights.sum(), centres, covariances, levels)


def held_out_logs(layout: Layout, space: Coordinates, shape: Floats) -> Floats:
    """With a row for each width."""
    starts, every, found = space.folds.starts, np.arange(space.weights.size), []
    for start, stop in pairwise(starts[: space.folds.count + 1]):
        parts = kernel_parts(
            layout, space, np.roll(every, -stop)[: every.size - stop + start], shape
        )
        held = space.columns[:, start:stop], space.codes[:, start:stop]
        wide = (parts._replace(covariances=parts.covariances * width) for width in space.widths)
        found.append([log_densities(prepared(each, space.dtype), *held, None) for each in wide])
    return np.hstack(found)
