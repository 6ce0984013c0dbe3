"""Sketches and Dask on more rows than memory holds. Run `python -m bench.large`."""

import subprocess
import sys
import time

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

import fastkde

from .pages import machine, publish, table

STREAM = """
import resource, time, numpy as np, fastkde
rng, sketch, seconds = np.random.default_rng(0), fastkde.Sketch(), 0
for _ in range(200):
    chunk = rng.normal(size=5_000_000)
    start = time.perf_counter()
    sketch.update(chunk)
    seconds += time.perf_counter() - start
fastkde.density(sketch)
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(seconds, int(peak.split()[1]) / 1e3)
"""
N = 4_000_000
SHAPES = {
    "normal": lambda r: r.normal(size=N),
    "normal + 1e9": lambda r: r.normal(1e9, 1, N),
    "Cauchy": lambda r: r.standard_cauchy(N),
    "Cauchy + 1e9": lambda r: 1e9 + r.standard_cauchy(N),
    "N(0, 100) and N(0, 0.01)": lambda r: r.normal(0, r.choice([100, 0.01], N)),
    "N(0, 1) and N(5, 0.01)": lambda r: np.r_[r.normal(size=N), r.normal(5, 0.01, N)],
    "N(0, 1) and N(2.1, 0.001)": lambda r: np.r_[r.normal(size=N), r.normal(2.1, 0.001, N)],
    "lognormal, σ = 3": lambda r: r.lognormal(0, 3, N),  # noqa: RUF001
    "beta(0.5, 0.5)": lambda r: r.beta(0.5, 0.5, N),
}


def errors(data):
    sketch, x = fastkde.Sketch().update(data), np.quantile(data, np.linspace(0.002, 0.998, 999))
    for bandwidth in ("auto", "silverman", "sj"):
        try:
            kde = fastkde.KDE(sketch, bandwidth=bandwidth)
        except ValueError:
            yield "refused"
            continue
        exact = fastkde.KDE(data, bandwidth=bandwidth).pdf(x)
        yield f"{abs(kde.pdf(x) - exact).max() / exact.max():.0e} ({kde.error_bound:.0e})"


def rows_a_second(workers):
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=workers, **options) as cluster, Client(cluster):
        for size in (10**8, 10**9):  # the first warms the workers up
            data = da.random.default_rng(0).normal(size=size, chunks=10**7)
            start = time.perf_counter()
            fastkde.density(data)
    return size / (time.perf_counter() - start)


if __name__ == "__main__":
    seconds, peak = map(float, subprocess.check_output([sys.executable, "-c", STREAM]).split())
    one, two = rows_a_second(1), rows_a_second(2)
    rows = [
        ["`update`, 1e9 values in chunks of 5e6", f"{1e3 / seconds:.0f} million rows a second"],
        ["Peak memory of that process", f"{peak:.0f} MB"],
        ["One Dask worker, drawing the values too", f"{one / 1e6:.0f} million rows a second"],
        ["Two Dask workers", f"{two / 1e6:.0f} million rows a second, {two / one:.2f}x"],
    ]
    hours = 1e12 / (two / 2) / 3600
    estimate = (
        f"So 1e12 rows take 1e12 / {two / 2e6:.0f}e6 seconds, or {hours:.1f} core-hours: "
        f"{hours * 60 / 64:.0f} minutes on 64 cores, if storage can feed them "
        f"{64 * 8 * two / 2e9:.0f} GB a second."
    )
    text = f"{table(['Job', 'Result'], rows)}\n\n{machine()}.\n\n{estimate}"
    publish("speed.md", "throughput", text)
    rows = [[name, *errors(draw(np.random.default_rng(0)))] for name, draw in SHAPES.items()]
    publish("accuracy.md", "sketches", table(["Data", '`"auto"`', "`silverman`", "`sj`"], rows))
