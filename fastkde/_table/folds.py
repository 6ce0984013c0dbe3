"""Deals rows into folds by their values, so that a row is always scored by a fit without it."""

from collections.abc import Callable, Sequence

import numpy as np

from .._data.matrix import Matrix
from .._engine.compile import Floats, Ints
from .._engine.strata import Hasher
from .points import FOLDS, POINT_MASS

#: Copies are ordinary in a table where this share of the rows has at least so many.
COPIED_SHARE, COMMON = 0.1, 3


class Dealer:
    """Its columns are taken in an order of their own."""

    def __init__(self, data: Matrix, count: int = FOLDS) -> None:
        order, zeros = np.lexsort((data.highs, data.lows)), np.zeros(data.dimensions)
        self.count, self._hashes = count, Hasher(order, zeros, zeros)

    def training_sets(self, data: Matrix) -> list[Matrix]:
        """A point mass is in every fit, as are ordinary copies: a new one would find the others."""
        keys = self._hashes(data.rows, data.workers)
        which = np.unique(keys, return_inverse=True)[1]
        copies = np.bincount(which, data.row_counts)[which]
        ordinary = np.average(copies >= COMMON, weights=data.row_counts) > COPIED_SHARE
        common = copies >= (COMMON if ordinary else max(POINT_MASS * data.count, COMMON))
        folds = self._folds(keys)
        masks = [common | (folds != fold) for fold in range(self.count)]
        return [data.subset(mask) if _can_be_fitted(data, mask) else data for mask in masks]

    def _folds(self, keys: Ints) -> Ints:
        return (keys >> np.uint64(32)) % np.uint64(self.count)

    def out_of_fold(self, scorers: Sequence[Callable[[Floats], Floats]], rows: Floats) -> Floats:
        """Each row's result from the scorer of its fold."""
        folds = self._folds(self._hashes(rows))
        if len(rows) == 1:
            return scorers[folds[0]](rows)
        members = [(folds == fold).nonzero()[0] for fold in range(self.count)]
        found = [score(rows[at]) for score, at in zip(scorers, members, strict=True) if at.size]
        return np.concatenate(found or [np.empty(0)])[np.argsort(np.concatenate(members))]


def _can_be_fitted(data: Matrix, kept: np.ndarray) -> bool:
    """A handful of rows, or the few values of a column with gaps, may fall in one fold."""
    present = (~np.isnan(data.rows[kept, i]) for i in data.gappy)
    return kept.sum() >= 3 and all(cells.any() for cells in present)
