"""Times every job. `conftest.py` turns the results into the table and chart of the docs."""

import time

import pytest

from . import adaptor_jobs, density_jobs, joint_jobs, modality_jobs, parametric_jobs, profile_jobs
from .jobs import OURS

JOBS = [
    job
    for module in (
        density_jobs,
        modality_jobs,
        joint_jobs,
        parametric_jobs,
        adaptor_jobs,
        profile_jobs,
    )
    for job in module.JOBS
]
CASES = [(job, name) for job in JOBS for name in job.contenders]
SECONDS_EACH = 1.0


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("job", "name"), CASES, ids=[f"{job.name}: {name}" for job, name in CASES])
def test_speed(benchmark, job, name):
    data, call = job.data(), job.contenders[name]
    time.sleep(0.15)  # lets the previous contender's BLAS threads stop spinning
    start = time.perf_counter()
    result = call(data)  # warm-up
    elapsed = time.perf_counter() - start
    if name != OURS and elapsed > 2 * SECONDS_EACH:  # a slow peer gains nothing from warming up
        benchmark.pedantic(lambda: None, rounds=1)
    else:
        benchmark.pedantic(call, (data,), rounds=min(max(int(SECONDS_EACH / elapsed), 3), 300))
        elapsed = benchmark.stats.stats.median
    error = job.error and float(job.error(data, result))
    benchmark.extra_info.update(job=job.name, contender=name, time=elapsed, error=error)
