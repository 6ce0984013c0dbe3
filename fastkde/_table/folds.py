"""Deals rows into folds by their values, so that a row is always scored by a fit without it."""

from collections.abc import Callable, Sequence

import numpy as np

from .._data.matrix import Matrix
from .._engine.compile import Floats, Ints

FOLDS = 5
#: A row with this many copies is in every fold's fit: a new copy would find the others there.
COMMON = 3


def _hashes(rows: Floats) -> Ints:
    """The finaliser of Steele, Lea and Flood's SplitMix64, applied after each column."""
    hashes = np.zeros(len(rows), np.uint64)
    for column in rows.T:
        hashes ^= (column + 0.0).view(np.uint64)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            hashes = (hashes ^ (hashes >> np.uint64(shift))) * np.uint64(factor)
    return hashes


def training_sets(data: Matrix) -> list[Matrix]:
    hashes = _hashes(data.rows)
    copies = np.unique(hashes, return_inverse=True)[1]
    common = np.bincount(copies, data.row_counts)[copies] >= COMMON
    masks = [common | (hashes % FOLDS != fold) for fold in range(FOLDS)]
    # A handful of rows may nearly all fall in one fold.
    return [data.subset(mask) if mask.sum() >= 3 else data for mask in masks]


def out_of_fold(scorers: Sequence[Callable[[Floats], Floats]], rows: Floats) -> Floats:
    """Each row's result from the scorer of its fold."""
    folds = _hashes(rows) % FOLDS
    members = [(folds == fold).nonzero()[0] for fold in range(FOLDS)]
    found = [score(rows[at]) for score, at in zip(scorers, members, strict=True) if at.size]
    return np.concatenate(found or [np.empty(0)])[np.argsort(np.concatenate(members))]
