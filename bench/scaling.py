"""How time and memory grow with n. Run `python -m bench.scaling`."""

import timeit
import tracemalloc

import fastkde

from .jobs import column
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
}


def measure(call):
    times = []
    for size in (1e5, 1e6, 1e7):
        data = column(size)()
        times.append(min(timeit.repeat(lambda data=data: call(data), number=1, repeat=3)))
    tracemalloc.start()
    call(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{times[1] / times[0]:.1f}x", f"{times[2] / times[1]:.1f}x", f"{peak / data.nbytes:.1%}"


if __name__ == "__main__":
    header = ["Call", "Time, 1e5 to 1e6", "Time, 1e6 to 1e7", "Peak allocation over input, 1e7"]
    publish(
        "speed.md",
        "scaling",
        table(header, [[name, *measure(call)] for name, call in CALLS.items()]),
    )
