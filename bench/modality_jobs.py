"""Tests of modality, beside the diptest package."""

import diptest

import fastkde
from fastkde._modality.api import METHODS

from .jobs import OURS, Job, column, power


def _dips():
    contenders = {
        OURS: lambda x: fastkde.dip_test(x).statistic,
        "diptest": lambda x: diptest.diptest(x)[0],
    }
    for size, target in ((1e7, 3), (1e5, 2), (1e3, 0.5)):
        name = f"`dip_test`, n = {power(size)}"
        yield Job(
            name,
            column(size, "normal"),
            contenders,
            target,
            lambda x, dip: abs(dip - diptest.dipstat(x)),
        )


def _others():
    contenders = {OURS: fastkde.find_modes, "diptest": diptest.diptest}
    yield Job("`find_modes`, n = 1e7", column(1e7), contenders, 2)
    for method in METHODS[1:]:
        contenders = {
            OURS: lambda x, m=method: fastkde.modality_test(x, m, rng=0),
            "diptest": diptest.diptest,
        }
        yield Job(f"`{method}`, 999 resamples, n = 1e6", column(1e6, "normal"), contenders, 1 / 20)


JOBS = [*_dips(), *_others()]
