"""One front for every test of the number of modes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np

from .._data.frames import dimensions_of
from .._data.intake import as_matrix, as_source
from .._data.options import as_count, as_generator, check_choice
from .._data.recording import describe
from .._data.summary import of_sorted
from .._engine.compile import ABSENT, Floats
from .._types import Data, NanPolicy, Seed, Ties, Value
from .dip import dip_of, require_testable
from .excess_mass import excess_mass_test
from .kernel_tests import hall_york_test, mode_existence_test, silverman_test
from .runt import runt_test_in_space, runt_test_on_line
from .spread import spread_rows, spread_steps

TestName = Literal["dip", "excess_mass", "silverman", "hall_york", "mode_existence", "runt"]
METHODS = get_args(TestName)
OTHER_NULLS = {"runt": ("normal",), "silverman": ("bootstrap",)}
ONE_MODE_ONLY = ("dip", "hall_york", "runt")
MOST_MODES, MOST_RESAMPLES = 100, 1_000_000


class ModeEvidence(NamedTuple):
    """One mode in the mode existence test.

    Attributes
    ----------
    location : value
        Where it is.
    mass : float
        The mass that it holds above its higher antimode.
    pvalue : float
        The chance of a false mode this heavy anywhere.
    """

    location: Value
    mass: float
    pvalue: float


@dataclass(frozen=True)
class ModalityResult:
    """A test of the number of modes.

    Attributes
    ----------
    method : str
        The name of the test.
    modes : int
        The greatest number of modes under the null hypothesis.
    statistic : float
        The test's statistic; a critical bandwidth is in the units of the data.
    pvalue : float
        Small if there are more modes.
    each_mode : tuple of ModeEvidence
        From left to right; only "mode_existence" fills it.
    """

    method: TestName
    modes: int
    statistic: Value
    pvalue: float
    each_mode: tuple[ModeEvidence, ...] = ()


def modality_test(
    data: Data,
    method: TestName = "excess_mass",
    *,
    modes: int = 1,
    ties: Ties = "spread",
    resamples: int = 999,
    null: Literal["uniform", "normal", "bootstrap"] | None = None,
    rng: Seed = None,
    nan_policy: NanPolicy = "raise",
    workers: int | None = None,
) -> ModalityResult:
    """Test whether a sample has at most `modes` modes; a small p-value says it has more.

    Parameters
    ----------
    data : array-like of shape (n,), or (n, d) for "runt"
        At least four rows.
    method : {"excess_mass", "dip", "silverman", "hall_york", "mode_existence", "runt"}
        "dip", "hall_york" and "runt" test only for one mode.
    modes : int
        The greatest number of modes under the null hypothesis.
    ties : {"spread", "keep"}
        As for `dip_test`.
    resamples : int
        The least p-value is ``1 / (resamples + 1)``. "dip" needs none.
    null : {"uniform", "normal", "bootstrap"}, optional
        For "runt", the null distribution: by default uniform; a normal one has more power, but
        rejects flat data. For "silverman", "bootstrap" gives the published calibration, which
        rejects most data with heavy tails; by default resamples come from our own estimate.
    rng : seed or numpy Generator
        For the same resamples every time.
    nan_policy, workers
        As for `KDE`.

    Returns
    -------
    ModalityResult
        The statistic and its p-value.

    References
    ----------
    .. [1] Müller and Sawitzki (1991), Excess mass estimates and tests for multimodality, JASA
       86.
    .. [2] Silverman (1981), Using kernel density estimates to investigate multimodality, JRSS B
       43.
    .. [3] Hall and York (2001), On the calibration of Silverman's test for multimodality,
       Statistica Sinica 11.
    .. [4] Minnotte (1997), Nonparametric testing of the existence of modes, Annals of
       Statistics 25.
    .. [5] Hartigan and Mohanty (1992), The runt test for multimodality, Journal of
       Classification 9.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> data = np.r_[rng.normal(0, 1, 200), rng.normal(6, 1, 200)]
    >>> modality_test(data, rng=0).pvalue, modality_test(data, modes=2, rng=0).pvalue > 0.05
    (0.001, True)
    """
    check_choice(method, "method", METHODS)
    check_choice(ties, "ties", ("spread", "keep"))
    check_choice(null, "null", (None, "uniform", *OTHER_NULLS.get(method, ())))
    modes = as_count(modes, "modes", 1, MOST_MODES)
    resamples, rng = as_count(resamples, "resamples", 1, MOST_RESAMPLES), as_generator(rng)
    if modes > 1 and method in ONE_MODE_ONLY:
        raise ValueError(f"method={method!r} tests only modes=1; use 'excess_mass' or 'silverman'")
    if method == "runt" and dimensions_of(data) > 1:
        matrix = as_matrix(data, None, nan_policy, workers)
        rows = matrix.as_rows("method='runt'")
        columns = [matrix.column(axis) for axis in range(matrix.dimensions)]
        require_testable(max(columns, key=lambda column: column.low < column.high))
        rows = np.column_stack([_unrounded(column, ties, rng) for column in rows.T])
        return ModalityResult(
            method, modes, *runt_test_in_space(rows, null or "uniform", resamples, rng, workers)
        )

    source = as_source(data, None, nan_policy, workers)
    if method == "dip":
        result = dip_of(source, ties)
        return ModalityResult(method, modes, result.statistic, result.pvalue)
    sample = source.as_rows(f"method={method!r}")
    require_testable(sample)
    units = sample.units
    sample = sample.with_values(
        spread_rows(sample) if ties == "spread" else sample.ordered[0], ABSENT
    )
    if method == "runt":
        return ModalityResult(
            method, modes, *runt_test_on_line(sample.values, null or "uniform", resamples, rng)
        )
    if method == "excess_mass":
        return ModalityResult(method, modes, *excess_mass_test(sample, modes, resamples, rng))
    if method == "mode_existence":
        found = np.transpose(mode_existence_test(sample, modes, resamples, rng)).tolist()
        _, mass, pvalue = found[modes] if len(found) > modes else (0, 0.0, 1.0)
        each = tuple(ModeEvidence(units.outward(place), *rest) for place, *rest in sorted(found))
        return ModalityResult(method, modes, mass, pvalue, each)
    if method == "silverman":
        bandwidth, pvalue = silverman_test(sample, modes, resamples, rng, null)
    else:
        bandwidth, pvalue = hall_york_test(sample, modes, resamples, rng)
    return ModalityResult(method, modes, units.length_outward(bandwidth), pvalue)


def _unrounded(values: Floats, ties: Ties, rng: np.random.Generator) -> Floats:
    """One column with its ties spread in random order, so that columns stay independent."""
    if ties == "keep":
        return values
    recording = describe(of_sorted(np.sort(values)))
    steps, ranks = spread_steps(recording)
    order = np.lexsort((rng.random(values.size), values))
    spread = np.empty(values.size)
    spread[order] = np.interp(np.arange(values.size), ranks, steps)
    return spread
