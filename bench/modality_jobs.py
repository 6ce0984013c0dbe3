"""Tests of modality, beside the diptest package."""

import diptest
from sklearn.cluster import HDBSCAN

import fastkde

from .jobs import OURS, Job, column, power
from .joint_jobs import clustered


def _dips():
    contenders = {
        OURS: lambda x: fastkde.dip_test(x).statistic,
        "diptest": lambda x: diptest.diptest(x)[0],
    }
    for size, shape in (
        (1e7, "normal"),
        (1e7, "bimodal"),
        (1e7, "Cauchy"),
        (1e5, "normal"),
        (1e3, "normal"),
    ):
        name = f"`dip_test`, {shape}, n = {power(size)}"
        yield Job(
            name,
            column(size, shape),
            contenders,
            lambda x, dip: abs(dip - diptest.dipstat(x)),
        )


def _others():
    contenders = {OURS: fastkde.find_modes, "diptest": diptest.diptest}
    yield Job("`find_modes`, n = 1e7", column(1e7), contenders)
    contenders = {
        OURS: lambda x: fastkde.find_modes(x).label(x),
        "HDBSCAN": HDBSCAN(copy=True).fit_predict,
    }
    yield Job("`find_modes` and labels, d = 5, n = 2e4", clustered(2e4, 5), contenders)


JOBS = [*_dips(), *_others()]
