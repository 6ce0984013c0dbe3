"""Which mixtures of the weighted candidates go into a compact fit."""

import math
from typing import NamedTuple

import numpy as np

from .._engine.compile import Floats
from .._engine.mixtures import Parts, joined
from .coordinates import Coordinates

#: A member takes the mixture of one more fold for each so much of its weight.
FOLD_WEIGHT = 0.06


class Candidate(NamedTuple):
    """A mixture from each fold, or one from all; and held-out logs with a row for each width."""

    name: str
    space: Coordinates
    mixtures: list[Parts]
    held_logs: Floats


class Entry(NamedTuple):
    """A candidate at one width, with its weight and the mixtures of the folds that stand for it."""

    name: str
    space: Coordinates
    width: float
    weight: float
    mixtures: list[Parts]

    @property
    def size(self) -> int:
        return sum(parts.weights.size for parts in self.mixtures)

    def parts(self, rows: float) -> Parts:
        """Less those of under half a row."""
        parts = joined(self.mixtures)
        shares = parts.weights * (parts.weights >= min(0.5 / rows, parts.weights.max()))
        parts = parts._replace(
            weights=shares * (self.weight / shares.sum()),
            covariances=parts.covariances * self.width,
        )
        return parts if shares.all() else parts.take(shares > 0)


def entries_of(candidates: list[Candidate], weights: Floats, most_parts: float) -> list[Entry]:
    """A light one takes only some folds, by turns. Those that least repay their parts may go."""
    entries: list[Entry] = []
    shares, turn = iter(weights.tolist()), 0
    for name, space, mixtures, logs in candidates:
        for width, weight in zip(space.widths[: len(logs)].tolist(), shares, strict=False):
            if not weight:
                continue
            if mixtures[0].weights.size == 1:  # single normals differ little, so their mean will do
                used = [Parts(*(np.mean(arrays, axis=0) for arrays in zip(*mixtures, strict=True)))]
            else:
                affordable = weight * most_parts / mixtures[0].weights.size
                count = min(math.ceil(min(weight / FOLD_WEIGHT, affordable)), len(mixtures))
                used = [mixtures[(turn + i) % len(mixtures)] for i in range(count)]
                turn += count
            entries.append(Entry(name, space, width, weight, used))
    while sum(entry.size for entry in entries) > most_parts:
        heaviest = max(entries, key=lambda entry: entry.weight)
        dear = [i for i, entry in enumerate(entries) if entry.size > 1 and entry is not heaviest]
        if not dear:
            break
        del entries[min(dear, key=lambda i: entries[i].weight / entries[i].size)]
    total = sum(entry.weight for entry in entries)
    return [entry._replace(weight=entry.weight / total) for entry in entries]
