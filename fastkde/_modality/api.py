"""One front for every test of the number of modes."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._data.containers import width_of
from .._data.intake import as_matrix, as_sample
from .._data.options import as_count, as_generator, check_choice
from .._data.rows import NanPolicy
from .dip import Ties, dip_of_sample, require_testable, spread_ties
from .excess_mass import excess_mass_test
from .kernel_tests import hall_york_test, mode_existence_test, silverman_test
from .runt import runt_test_in_space, runt_test_on_line

METHODS = ("dip", "excess_mass", "silverman", "hall_york", "mode_existence", "runt")
ONE_MODE_ONLY = ("dip", "hall_york", "runt")
MOST_MODES, MOST_RESAMPLES = 100, 1_000_000


class ModeEvidence(NamedTuple):
    location: Any
    mass: float
    pvalue: float


@dataclass(frozen=True)
class ModalityResult:
    """A test of at most `modes` modes. Only "mode_existence" fills `each_mode`, left to right."""

    method: str
    modes: int
    statistic: Any
    pvalue: float
    each_mode: tuple[ModeEvidence, ...] = ()


def modality_test(
    data: Any,
    method: str = "excess_mass",
    *,
    modes: int = 1,
    ties: Ties = "spread",
    resamples: int = 999,
    null: str = "uniform",
    rng: Any = None,
    nan_policy: NanPolicy = "raise",
    workers: int | None = None,
) -> ModalityResult:
    """Test whether a sample has at most `modes` modes; a small p-value says it has more.

    Parameters
    ----------
    data : array-like of shape (n,), or (n, d) for "runt"
    method : {"excess_mass", "dip", "silverman", "hall_york", "mode_existence", "runt"}
        "dip", "hall_york" and "runt" test only for one mode.
    modes : int
    ties : {"spread", "keep"}
        As for `dip_test`.
    resamples : int
        The least p-value is ``1 / (resamples + 1)``. "dip" needs none.
    null : {"uniform", "normal"}
        The null distribution of "runt". A normal one has more power, but rejects flat data.
    rng : seed or numpy Generator
    nan_policy, workers
        As for `KDE`.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> data = np.r_[rng.normal(0, 1, 200), rng.normal(6, 1, 200)]
    >>> modality_test(data, rng=0).pvalue, modality_test(data, modes=2, rng=0).pvalue > 0.05
    (0.001, True)
    """
    check_choice(method, "method", METHODS)
    check_choice(ties, "ties", ("spread", "keep"))
    check_choice(null, "null", ("uniform", "normal") if method == "runt" else ("uniform",))
    modes = as_count(modes, "modes", 1, MOST_MODES)
    resamples, rng = as_count(resamples, "resamples", 1, MOST_RESAMPLES), as_generator(rng)
    if modes > 1 and method in ONE_MODE_ONLY:
        raise ValueError(f"method={method!r} tests only modes=1; use 'excess_mass' or 'silverman'")
    if method == "runt" and width_of(data) > 1:
        matrix = as_matrix(data, None, nan_policy, workers)
        matrix.require_rows("method='runt'")
        columns = [matrix.column(axis) for axis in range(matrix.width)]
        require_testable(max(columns, key=lambda column: column.low < column.high))
        rows = np.column_stack([_unrounded(column.values, ties, rng) for column in columns])
        return ModalityResult(
            method, modes, *runt_test_in_space(rows, null, resamples, rng, workers)
        )

    sample = as_sample(data, None, nan_policy, workers)
    if method == "dip":
        result = dip_of_sample(sample, ties)
        return ModalityResult(method, modes, result.statistic, result.pvalue)
    sample.require_rows(f"method={method!r}")
    require_testable(sample)
    values, units = sample.ordered[0], sample.units
    sample = sample.with_values(
        spread_ties(values, every_row=True)[0] if ties == "spread" else values
    )
    if method == "runt":
        return ModalityResult(
            method, modes, *runt_test_on_line(sample.values, null, resamples, rng)
        )
    if method == "excess_mass":
        return ModalityResult(method, modes, *excess_mass_test(sample, modes, resamples, rng))
    if method == "mode_existence":
        found = list(
            zip(
                *(a.tolist() for a in mode_existence_test(sample, modes, resamples, rng)),
                strict=True,
            )
        )
        _, mass, pvalue = found[modes] if len(found) > modes else (0, 0.0, 1.0)
        each = tuple(ModeEvidence(units.outward(place), *rest) for place, *rest in sorted(found))
        return ModalityResult(method, modes, mass, pvalue, each)
    test = silverman_test if method == "silverman" else hall_york_test
    bandwidth, pvalue = test(sample, modes, resamples, rng)
    return ModalityResult(method, modes, units.length_outward(bandwidth), pvalue)


def _unrounded(values: Any, ties: Ties, rng: np.random.Generator) -> Any:
    """One column with its ties spread in random order, so that columns stay independent."""
    if ties == "keep":
        return values
    spread = np.empty(values.size)
    order = np.lexsort((rng.random(values.size), values))
    spread[order] = spread_ties(values[order], every_row=True)[0]
    return spread
