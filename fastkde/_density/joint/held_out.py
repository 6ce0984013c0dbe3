"""Each row's log density under the kernel sum of all the other rows."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

from ..._data.matrix import Matrix
from ..._engine.compile import Floats, Ints
from ..._engine.threads import in_pieces, stream
from ..model import Model
from .density import JointDensity
from .sums import JointSum

#: Where the other rows give less than this share of a sum, subtracting would lose their digits.
LEAST_SHARE = 1e-4


def leave_one_out(model: Model, data: Matrix) -> Floats:
    """`model` must be the kernel sum of `data`, to nearly every digit."""
    moved = np.column_stack(
        [axis.forward(x) for axis, x in zip(model.axes, data.rows.T, strict=True)]
    )
    base = JointSum(data.with_rows(moved), model.covariance, model.kernel, 1e-13)
    density = JointDensity(base, model.axes, 0.0)
    log_slopes, white = density.forward(data.rows)[2], base.whiten(moved)
    images = [white, *(base.whiten(p + s * (moved - a)) for s, p, a in density.other_images())]
    shares = (data.weights if data.weights.size else np.ones(data.size)) / data.total_weight
    own = shares / np.maximum(data.row_counts, 1)  # one observation is left out
    own_logs = logsumexp(
        [base.log_kernel(((image - white) ** 2).sum(axis=1)) for image in images], axis=0
    )
    totals = in_pieces(model.logpdf, data.rows, data.workers, model.piece) - log_slopes
    left = 1 - own * np.exp(own_logs - totals)
    logs = totals + np.log(np.maximum(left, LEAST_SHARE))

    def directly(at: Ints) -> Floats:
        weights = np.tile(shares, (at.size, 1))
        weights[np.arange(at.size), at] -= own[at]
        with np.errstate(divide="ignore"):
            log_weights = np.log(weights)
        sums = []
        for image in images:
            terms = base.log_kernel(cdist(image[at], white, "sqeuclidean")) + log_weights
            sums.append(logsumexp(terms, axis=1))
        return logsumexp(sums, axis=0)

    lonely = (left < LEAST_SHARE).nonzero()[0]
    pieces = np.array_split(lonely, 1 + lonely.size * data.size // (1 << 18))
    for rows, found in zip(pieces, stream(directly, pieces, data.workers), strict=True):
        logs[rows] = found
    return logs + log_slopes - np.log1p(-own)
