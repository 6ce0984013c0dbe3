"""How time and memory grow with n. Run `python -m bench.scaling`."""

import itertools
import resource
import subprocess
import sys
import tempfile
import timeit
import tracemalloc

import numpy as np
import pyarrow as pa
from pyarrow import parquet

import fastkde

from .jobs import column
from .joint_jobs import clustered
from .pages import publish, table

CALLS = {
    "`density`, fixed bandwidth": lambda x: fastkde.density(x, bandwidth=0.1),
    "`density`, defaults": fastkde.density,
    "`density`, Epanechnikov": lambda x: fastkde.density(x, bandwidth=0.1, kernel="epanechnikov"),
    "`pdf` at the data": lambda x: fastkde.KDE(x, bandwidth=0.1).pdf(x),
    "`pdf` at the data, Epanechnikov": lambda x: fastkde.KDE(
        x, bandwidth=0.1, kernel="epanechnikov"
    ).pdf(x),
    "`select_bandwidth`": fastkde.select_bandwidth,
    "`dip_test`": fastkde.dip_test,
    "`find_modes`": fastkde.find_modes,
    "`fit_families`": fastkde.fit_families,
    "`Sketch.update`": lambda x: fastkde.Sketch().update(x),
}


def measure(call):
    times, peaks = [], []
    for size in (1e5, 1e6, 1e7, 1e8):
        data = column(size)()
        repeats = 2 if size > 1e7 else 5
        times.append(min(timeit.repeat(lambda data=data: call(data), number=1, repeat=repeats)))
        if size > 1e6:
            tracemalloc.start()
            call(data)
            peaks.append(f"{tracemalloc.get_traced_memory()[1] / data.nbytes:.1%}")
            tracemalloc.stop()
    return *(f"{later / earlier:.1f}x" for earlier, later in itertools.pairwise(times)), *peaks


def plane():
    times = []
    for size in (1e5, 1e6):
        rows = clustered(size, 2)()
        times.append(
            min(
                timeit.repeat(
                    lambda x=rows: fastkde.KDE(x, bandwidth="scott").pdf(x), number=1, repeat=3
                )
            )
        )
    return f"In two dimensions, `pdf` at 1e6 rows takes {times[1] / times[0]:.1f}x its time at 1e5."


def command():
    """Run this before the parent grows, since a child's peak includes its parent's."""
    rng, names = np.random.default_rng(0), list("abcdefghij")
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/table.parquet"
        with parquet.ParquetWriter(path, pa.schema(dict.fromkeys(names, pa.float64()))) as file:
            for _ in range(10):
                file.write_table(
                    pa.table({name: rng.gamma(k + 1, size=10**6) for k, name in enumerate(names)})
                )
        script = f"from fastkde.cli import main; main([{path!r}])"
        seconds = min(
            timeit.repeat(
                lambda: subprocess.check_output([sys.executable, "-c", script]), number=1, repeat=2
            )
        )
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 8e8
    return (
        f"The command profiles 1e7 rows by 10 columns of Parquet in {seconds:.0f} s, with a peak "
        + f"memory of {peak:.2f}x the columns' size."
    )


if __name__ == "__main__":
    notes = f"\n\n{command()}\n{plane()}"
    header = [
        "Call",
        "Time, 1e5 to 1e6",
        "1e6 to 1e7",
        "1e7 to 1e8",
        "Peak allocation over input, 1e7",
        "1e8",
    ]
    publish(
        "speed.md",
        "scaling",
        table(header, [[name, *measure(call)] for name, call in CALLS.items()]) + notes,
    )
