"""A summary of any number of rows that can be added to, merged and saved."""

from __future__ import annotations

import os
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np

from .._engine import digest, scan
from .._engine.compile import ABSENT, Floats, frozen
from .._engine.locks import fork_safe_lock
from .._pickling import Versioned
from .._types import Aggregate, ArrayLike, Counts, Lazy, NanPolicy
from . import sketch_file
from .containers import Column, is_lazy, zone_name
from .frames import dimensions_of
from .lazy import summarise_blocks
from .observations import read_table
from .options import MismatchedColumns, as_workers, check_choice
from .rows import checked_rows
from .sketch_file import Header
from .units import EXACT_INTEGERS

#: Rows added at a time, which bounds the memory that a large chunk needs.
SLAB = 1 << 23
#: Rows that may wait for cells of their own.
MOST_WAITING = 1 << 12
#: Sums of squared weights, and of weights times the offsets' powers, must stay finite.
HEAVIEST = 1e100


class Sketch(Aggregate, Versioned):
    """A small summary of one or two columns, which goes wherever data does.

    The result is the same, but for rounding, whatever the order of the chunks and the merges.
    One column takes under 4 MB, and is kept exactly while it has at most 46,000 distinct values.

    Attributes
    ----------
    count : int
        The number of rows added.
    shape : tuple
        The shape that those rows would have as an array.

    Examples
    --------
    >>> from fastkde import KDE
    >>> rng, sketch = np.random.default_rng(0), Sketch()
    >>> for _ in range(5):
    ...     sketch = sketch.update(rng.normal(size=100_000))
    >>> kde = KDE(sketch, bandwidth=0.1)
    >>> sketch.count, round(kde.pdf(0.0), 2), kde.error_bound < 1e-6
    (500000, 0.4, True)
    """

    def __init__(self) -> None:
        self._header: Header | None = None
        self._digest = digest.empty_digest(1)
        self._waiting: tuple[Floats, Floats] = np.empty((0, 1)), ABSENT
        self._lock = fork_safe_lock()

    @classmethod
    def _of(cls, header: Header | None, cells: digest.Digest) -> Sketch:
        sketch = cls()
        sketch._header, sketch._digest = header, cells
        sketch._waiting = np.empty((0, cells.dimensions)), ABSENT
        return sketch

    @property
    def count(self) -> int:
        """The rows added, but for those left out or of weight 0."""
        with self._lock:
            return round(self._digest.table[:, 4**self._digest.dimensions].sum()) + len(
                self._waiting[0]
            )

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape that the rows would have as an array."""
        return (self.count,) if self._digest.dimensions == 1 else (self.count, 2)

    def __repr__(self) -> str:
        return f"Sketch(n={self.count}, d={self._digest.dimensions})"

    def update(
        self,
        chunk: ArrayLike,
        *,
        weights: ArrayLike | None = None,
        counts: Counts = None,
        nan_policy: NanPolicy = "raise",
        workers: int | None = None,
    ) -> Self:
        """Add rows. A refused chunk adds nothing.

        Parameters
        ----------
        chunk : array-like of shape (n,) or (n, 2)
            The rows, in memory or in Dask.
        weights : array-like of shape (n,), optional
            They must be on one scale across chunks; a row without one has weight 1.
        counts : array-like of shape (n,), or a number, optional
            How many observations each row stands for.
        nan_policy, workers
            As for `KDE`.

        Returns
        -------
        Sketch
            This sketch.
        """
        check_choice(nan_policy, "nan_policy", ("raise", "omit"))
        workers = as_workers(workers)
        if not is_lazy(chunk):
            return self._add_chunk(chunk, weights, counts, nan_policy, workers, "chunk")
        other = sketch_of(chunk, weights, counts, nan_policy)
        with self._lock:
            both = self.merge(other)
            self._header, self._digest, self._waiting = both._header, both._digest, both._waiting
        return self

    def _add_chunk(
        self,
        chunk: object,
        weights: ArrayLike | None,
        counts: Counts,
        nan_policy: NanPolicy,
        workers: int | None,
        name: str,
    ) -> Self:
        given = read_table(chunk, weights, counts, name)
        names = given.names
        # Names must survive JSON.
        names = names and tuple(key if isinstance(key, str | int) else str(key) for key in names)
        if names and self._header and names[::-1] == self._header.names:
            names, given = names[::-1], given._replace(columns=given.columns[::-1])
        columns = given.columns
        if len(columns) > 2:
            raise ValueError(
                f"a sketch has one or two dimensions, but there are {len(columns):,} columns; "
                "pass one or two of them, or for all take a sample that fits in memory"
            )
        parts, row_counts, _, _ = checked_rows(given, nan_policy, workers, name=name, absolute=True)
        if not parts:
            return self
        values, row_weights = [part.values for part in parts], parts[0].weights
        if row_weights.max(initial=0) > HEAVIEST:
            raise ValueError(
                f"weights holds a value over {HEAVIEST:g}; scale all chunks' weights down"
            )
        rows: Floats = values[0][:, None] if len(values) == 1 else np.column_stack(values)
        kinds, zones, lossy = zip(*map(_describe, columns, rows.T), strict=True)
        names = names if len(columns) > 1 else None
        header = Header(kinds, zones, lossy, names, bool((row_weights != 1).any()))
        with self._lock:
            if self._header is None:
                self._digest, self._waiting = digest.empty_digest(len(columns)), (rows[:0], ABSENT)
            self._header = _joined(self._header, header, name)
            if row_counts.size:
                table = digest.of_counts(rows, row_weights, row_counts)
                self._digest = digest.merged([self._digest, table])
                return self
            while len(rows):  # few at first, since rows with no cell yet are read again
                size = SLAB if len(rows) <= SLAB // 8 or self.count > SLAB // 16 else SLAB // 8
                self._add(rows[:size], row_weights[:size], workers)
                rows, row_weights = rows[size:], row_weights[size:]
        return self

    def _add(self, rows: Floats, weights: Floats, workers: int | None) -> None:
        self._digest, rows, weights = digest.add_rows(
            self._digest, rows, weights, MOST_WAITING, workers
        )
        more = rows, weights if weights.size else np.ones(len(rows))
        self._waiting = np.vstack([self._waiting[0], more[0]]), np.append(self._waiting[1], more[1])
        if len(self._waiting[0]) > MOST_WAITING:
            self._settled()

    def _settled(self) -> digest.Digest:
        rows, weights = self._waiting
        self._digest, *_ = digest.add_rows(self._digest, rows, weights, 0, 1)
        self._waiting = np.empty((0, self._digest.dimensions)), ABSENT
        return self._digest

    def merge(self, other: Sketch) -> Sketch:
        """Combine two sketches; neither is changed.

        Parameters
        ----------
        other : Sketch
            A sketch of the same columns.

        Returns
        -------
        Sketch
            A new sketch of the rows of both.
        """
        if not isinstance(other, Sketch):
            raise TypeError(
                f"other must be a Sketch; got {type(other).__name__}. Use update for rows"
            )
        header, parts = None, []
        for sketch in (self, other):
            with sketch._lock:
                if sketch._header is not None:
                    header = _joined(header, sketch._header, "other")
                    parts.append(sketch._settled()._replace(table=sketch._digest.table.copy()))
        return Sketch._of(header, digest.merged(parts)) if parts else Sketch()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file that holds no pickle. An existing one is replaced whole or not at all.

        Parameters
        ----------
        path : str or path
            The file to write.
        """
        sketch_file.write(path, *snapshot(self))

    @staticmethod
    def load(path: str | os.PathLike[str]) -> Sketch:
        """Read a file that `save` wrote, in this release or an earlier one.

        Parameters
        ----------
        path : str or path
            The file to read.

        Returns
        -------
        Sketch
            The sketch as it was saved.
        """
        return _restore(*sketch_file.read(path))

    def __getstate__(self) -> tuple[Header | None, Floats]:
        return snapshot(self)

    def __setstate__(self, state: tuple[Header | None, Floats]) -> None:
        vars(self).update(vars(_restore(*state)))


def snapshot(sketch: Sketch) -> tuple[Header | None, Floats]:
    """What a sketch holds, as its file stores it."""
    with sketch._lock:
        return sketch._header, digest.as_lines(sketch._settled())


def header_of(sketch: Sketch) -> Header | None:
    return sketch._header


def _sketch_block(
    rows: ArrayLike, weights: ArrayLike | None, counts: Counts, nan_policy: NanPolicy
) -> Sketch:
    return Sketch()._add_chunk(rows, weights, counts, nan_policy, 1, "one block of data")


def sketch_of(
    data: Lazy, weights: ArrayLike | None, counts: Counts, nan_policy: NanPolicy
) -> Sketch:
    """Sketch each block where it lies."""
    Sketch().update(np.empty((0, dimensions_of(data))), nan_policy=nan_policy)  # refuses at once
    return summarise_blocks(
        data, {"weights": weights, "counts": counts}, partial(_sketch_block, nan_policy=nan_policy)
    )


def _restore(header: Header | None, lines: Floats) -> Sketch:
    return Sketch._of(header, digest.from_lines(lines, len(header.kinds))) if header else Sketch()


def _joined(header: Header | None, new: Header, name: str) -> Header:
    if header is None:
        return new
    if header.kinds != new.kinds or (header.names and new.names and header.names != new.names):
        own, theirs = (
            " and ".join(h.kinds) + (f" in columns {h.names}" if h.names else "")
            for h in (header, new)
        )
        raise MismatchedColumns(
            f"{name} holds {theirs}, but the sketch holds {own}; pass the same columns throughout"
        )
    zones = zip(header.zones, new.zones, strict=True)
    if any((a is None) != (b is None) for a, b in zones):
        raise ValueError(f"{name} and the sketch differ in having a time zone; give both one")
    return replace(
        header,
        zones=header.zones if header.zones == new.zones else tuple(z and "UTC" for z in new.zones),
        lossy=tuple(a or b for a, b in zip(header.lossy, new.lossy, strict=True)),
        names=header.names or new.names,
        weighted=header.weighted or new.weighted,
    )


def _describe(column: Column, values: Floats) -> tuple[str, str | None, bool]:
    """A column's kind, its time zone, and whether floats lose some of its digits."""
    array, zone = column.array, zone_name(column.zone)
    if array.dtype.kind in "mM":
        fine = array.astype(f"{array.dtype.kind}8[us]") < array
        return "times" if array.dtype.kind == "M" else "durations", zone, bool(fine.any())
    wide = array.dtype.kind in "iu" and array.itemsize == 8
    return (
        "numbers",
        None,
        bool(wide and max(map(abs, scan.extremes(frozen(values), 1))) > EXACT_INTEGERS),
    )
