"""Tests of modality, beside the diptest package."""

import diptest

import fastkde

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


JOBS = [*_dips()]
