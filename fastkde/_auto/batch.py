"""The default estimates of many parts, fitted side by side and kept as one table."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._column.batch import OUTCOME, fit_columns
from .._column.constants import CONSTANTS
from .._column.estimate import Estimate
from .._column.fit import MOST_KNOTS, workspace
from .._column.plan import JOB, Request
from .._column.recording import room_for
from .._column.table import KNOT
from .._data.source import KEPT_VALUES, Rows
from .._data.units import PLAIN
from .._density.line_model import LineModel
from .._density.settings import DEFAULT_SETTINGS
from .._engine.compile import ABSENT, Floats, Ints, Records
from .._engine.threads import run
from .._types import Name, Values
from .automatic import AutomaticModel
from .recipe import fit_line
from .smoothing import Smoothed

Answer = TypeVar("Answer")

#: A longer column spends its time in compiled code anyway, and is kept as a summary.
LONGEST_PART = KEPT_VALUES
#: The parts in one task, and the knots that each is expected to have.
PARTS_IN_TASK, USUAL_KNOTS = 50, 180
USUAL = Request(finds_bound=1.0)


class Batch(NamedTuple):
    """Part i has the sorted rows from `row_starts[i]`, and the table from `starts[i]`."""

    rows: Floats
    row_starts: Ints
    knots: Records
    starts: Ints
    jobs: Records
    outcomes: Records

    def model(self, i: int, workers: int | None) -> LineModel:
        rows = self.rows[self.row_starts[i] : self.row_starts[i + 1]]
        source = Rows.of(rows, ABSENT, PLAIN, workers)
        estimate = Estimate(self.knots[self.starts[i] : self.starts[i + 1]], self.jobs[i])
        found = Smoothed(estimate, None if self.outcomes[i]["plain"] else source.recording)
        return AutomaticModel(source, DEFAULT_SETTINGS, fit_line, found)


def fit_batch(parts: Sequence[Values]) -> Batch:
    """A part with no knots is left for the caller to fit."""
    sizes = [part.size for part in parts]
    rows, row_starts = np.concatenate(parts, dtype=np.float64), np.cumsum([0, *sizes])
    if min(sizes) == max(sizes):
        rows.reshape(len(parts), -1).sort()
    else:
        for start, stop in pairwise(row_starts.tolist()):
            rows[start:stop].sort()
    room, columns = room_for(max(sizes)), np.empty((4, max(sizes) + 2))
    outcomes, jobs, tables, done = np.zeros(len(parts), OUTCOME), np.zeros(len(parts), JOB), [], 0
    while done < len(parts):
        knots = np.empty(MOST_KNOTS + USUAL_KNOTS * len(parts), KNOT)
        out = outcomes[done:], jobs[done:], knots
        count = fit_columns(
            rows, row_starts[done:], USUAL, CONSTANTS, workspace(), room, columns, *out
        )
        tables.append(knots[: outcomes["knots"][done : done + count].sum()].view(np.uint8))
        done += count
    knots = np.concatenate(tables).view(KNOT)
    return Batch(rows, row_starts, knots, np.append(0, outcomes["knots"].cumsum()), jobs, outcomes)


class Models(Mapping[Name, LineModel]):
    """Each part is a model, or a place in a batch, which becomes a model when it is asked for."""

    def __init__(
        self,
        parts: dict[Name, Any],
        batches: list[Batch],
        workers: int | None,
    ) -> None:
        self._parts, self._batches, self._workers = parts, batches, workers
        self._built: dict[Name, LineModel] = {}

    def __getitem__(self, name: Name) -> LineModel:
        if name not in self._built:
            self._built[name] = self._model(name)
        return self._built[name]

    def _model(self, name: Name) -> LineModel:
        part = self._built.get(name) or self._parts[name]
        if not isinstance(part, tuple):
            return part
        return self._batches[part[0]].model(part[1], self._workers)

    def __iter__(self) -> Iterator[Name]:
        return iter(self._parts)

    def __len__(self) -> int:
        return len(self._parts)

    def answers(
        self,
        of_batch: Callable[[Batch], Sequence[Answer | None]],
        of_model: Callable[[LineModel], Answer],
        by_curve: bool = False,
    ) -> list[Answer]:
        """An answer for each part. A batch gives it, unless the part may be discrete or gets None.

        An answer `by_curve` is the same for discrete data.
        """

        def batched(batch: Batch) -> list[Answer | None]:
            fitted = batch.outcomes["knots"] > 0
            usable = (batch.outcomes["continuous"] | by_curve) & fitted
            if not usable.any():
                return [None] * usable.size
            found = iter(
                of_batch(batch._replace(starts=np.unique(batch.starts), jobs=batch.jobs[fitted]))
            )
            every = [next(found) if has else None for has in fitted.tolist()]
            return [
                answer if good else None
                for answer, good in zip(every, usable.tolist(), strict=True)
            ]

        found, answers = run(batched, self._batches, self._workers), []
        for name, part in self._parts.items():
            answer = found[part[0]][part[1]] if isinstance(part, tuple) else None
            answers.append(of_model(self._model(name)) if answer is None else answer)
        return answers
