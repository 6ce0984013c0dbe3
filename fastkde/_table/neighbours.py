"""The kernel members of a stack, which follow detail that is too fine for a mixture."""

import numpy as np

from .._engine.compile import Floats
from .._engine.mixtures import Parts
from .columns import Layout
from .growth import FLOOR, Points

#: A local kernel's rms radius is the distance from its row to the neighbour of this rank.
NEIGHBOURS = [3, 12]
#: The most kernels in up to three dimensions, and in more, where they seldom help.
MOST_CENTRES, MOST_CENTRES_HIGH = 8192, 2048
#: The most numbers that the kernels of one member hold.
MOST_NUMBERS = 1 << 17
#: The chance that a row near a kernel's centre does not share its level of a category.
OTHER_LEVEL = 0.1


def centre_count(layout: Layout) -> int:
    width = len(layout.numeric)
    most = MOST_CENTRES if width <= 3 else MOST_CENTRES_HIGH
    return max(min(most, MOST_NUMBERS // (width * (width + 1) + layout.unseen + 1)), 32)


def silverman_matrix(points: Points, size: float) -> Floats:
    """The rule of that name, with a ridge so that collinear columns have one too."""
    width, shares = len(points.columns), points.weights / points.weights.sum()
    offsets = points.columns - np.einsum("an,n->a", points.columns, shares)[:, None]
    covariance = np.einsum("an,bn->ab", offsets * shares, offsets)
    covariance += np.diag(1e-9 * np.diag(covariance) + FLOOR)
    return covariance * _silverman_factor(width, size) ** 2


def _neighbour_distances(rows: Floats, shape: Floats, ranks: list[int]) -> Floats:
    from scipy.spatial import KDTree

    white = np.einsum("ab,nb->na", np.linalg.inv(np.linalg.cholesky(shape)), rows)
    return KDTree(white).query(white, [min(rank + 1, len(rows)) for rank in ranks])[0]


def typical_kernel(points: Points, shape: Floats) -> Floats:
    """Silverman's rule, for a normal of this shape whose rows are as near each other as these."""
    rows, width = points.columns.T[:1024], len(points.columns)
    rank, normal = min(12, len(rows) // 2), np.random.default_rng(0).normal(size=rows.shape)
    found = np.median(_neighbour_distances(rows, shape, [rank]))
    usual = np.median(_neighbour_distances(normal, np.eye(width), [rank]))
    return shape * (
        found / usual * _silverman_factor(width, points.weights.sum())
    ) ** 2 + FLOOR * np.eye(width)


def _silverman_factor(width: int, size: float) -> float:
    return 0.85 * (4 / (width + 2) / size) ** (1 / (width + 4))


def candidate_covariances(points: Points, shape: Floats) -> list[Floats]:
    """Kernels of this shape whose size follows the local density, and then Silverman's."""
    width, distances = len(shape), _neighbour_distances(points.columns.T, shape, NEIGHBOURS)
    local = [
        shape * (radii[:, None, None] ** 2 / width) + FLOOR * np.eye(width) for radii in distances.T
    ]
    return [*local, silverman_matrix(points, points.weights.sum())]


def kernel_parts(layout: Layout, points: Points, covariances: Floats) -> Parts:
    width, size = points.columns.shape
    levels = np.tile(np.append(OTHER_LEVEL * layout.shares, 1), (size, 1))
    levels[np.arange(size), points.codes] += 1 - OTHER_LEVEL
    covariances = np.broadcast_to(covariances, (size, width, width))
    return Parts(
        points.weights / points.weights.sum(), points.columns.T.copy(), covariances, levels
    )
