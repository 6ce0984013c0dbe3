"""The function that compares two samples."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from .._data.containers import is_frame, name_of
from .._data.frames import dimensions_of
from .._data.intake import as_source
from .._data.options import NotNumeric, as_fraction, as_generator, as_workers, check_choice
from .._data.sketch import Sketch
from .._types import ArrayLike, Counts, Data, NanPolicy, Seed
from .columns import comparison_of
from .result import Comparison
from .shared import side_of
from .tables import compare_tables

Read = TypeVar("Read")


def _pair(option: object, name: str) -> Sequence[Any]:
    if option is None or (name == "counts" and isinstance(option, numbers.Real)):
        return option, option
    if not isinstance(option, tuple | list) or len(option) != 2:
        raise ValueError(f"{name} must be a pair, one for each sample; either may be None")
    return option[0], option[1]


def _is_table(data: object) -> bool:
    return dimensions_of(data) > 1 and not isinstance(data, Sketch)


def _named(name: str, read: Callable[[], Read]) -> Read:
    try:
        return read()
    except (ValueError, TypeError) as error:
        raise (ValueError if isinstance(error, ValueError) else TypeError)(
            f"for sample {name}, {error}"
        ) from error


def _compare_columns(
    samples: list[Any],
    alpha: float,
    rng: np.random.Generator,
    nan_policy: NanPolicy,
    workers: int | None,
) -> Comparison:
    first, second = (
        _named(letter, partial(as_source, data, weights, nan_policy, workers, counts=counts))
        for letter, data, weights, counts in samples
    )
    result = comparison_of(first, second, alpha, 1, rng, "the second sample")
    return replace(result, _name=name_of(samples[0][1]))


def compare(
    a: Data,
    b: Data,
    *,
    alpha: float = 0.05,
    rng: Seed = 0,
    weights: tuple[ArrayLike | None, ArrayLike | None] | None = None,
    counts: tuple[Counts, Counts] | float | None = None,
    nan_policy: NanPolicy = "raise",
    workers: int | None = None,
) -> Comparison:
    """Test whether two samples of a column or of a table differ, and find where.

    It looks at intervals of every length, so it sees a narrow spike or a changed tail as well as a
    shift. A sample that is rounded more coarsely than the other is compared at its own step.
    Tables are compared column by column, and by the relation of each pair of columns.

    Parameters
    ----------
    a, b : array-like of shape (n,), Histogram or Sketch; or tables
        Two independent samples. The columns of frames are paired by name, and may hold text.
    alpha : float
        The chance allowed of reporting any false region.
    rng : int or numpy.random.Generator, optional
        The seed of the permutations, which serve for few rows or few different values.
    weights, counts : pair, optional
        As for `KDE`, for `a` and for `b`; either may be None. One number as `counts` serves both.
    nan_policy, workers
        As for `KDE`. Tables are compared by their missing cells too, unless it is "omit".

    Returns
    -------
    Comparison
        The p-value, the distance and the regions.

    References
    ----------
    .. [1] Walther and Perry (2022), Calibrating the scan statistic, Journal of the Royal
       Statistical Society B 84.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> today = np.append(rng.normal(size=5000), rng.normal(1, 0.01, 100))
    >>> (spike,) = [r for r in compare(today, rng.normal(size=5000)).regions if r.ratio > 1]
    >>> round(spike.low, 1), round(spike.high, 1)
    (1.0, 1.0)
    """
    level, generator = as_fraction(alpha, "alpha"), as_generator(rng)
    samples = list(
        zip("ab", (a, b), _pair(weights, "weights"), _pair(counts, "counts"), strict=True)
    )
    if not (_is_table(a) or _is_table(b)):
        try:
            return _compare_columns(samples, level, generator, nan_policy, workers)
        except TypeError as error:  # a frame of text is a table, even with one column
            if not (isinstance(error.__cause__, NotNumeric) and is_frame(a) and is_frame(b)):
                raise
    check_choice(nan_policy, "nan_policy", ("raise", "omit"))
    sides = [_named(letter, partial(side_of, *given)) for letter, *given in samples]
    return compare_tables(sides, level, nan_policy != "omit", generator, as_workers(workers))
