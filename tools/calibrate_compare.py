"""Prints the null quantiles of the scan's bound, for `fastkde/_compare/scan.py`."""

import numpy as np

from fastkde._compare.cells import shared_cells
from fastkde._compare.scan import NULL_LEVELS, Sample, Scan
from fastkde._data.intake import as_source

#: The sizes of the two samples, and the step to which they are rounded, in sds.
DESIGNS = [(50, 50, 0), (1000, 1000, 0), (100_000, 100_000, 0), (50, 5000, 0), (1000, 1000, 0.1)]


def null_quantiles(first, second, step, resamples):
    rng = np.random.default_rng(0)
    samples = [rng.normal(size=size) for size in (first, second)]
    sources = [as_source((x / step).round() if step else x) for x in samples]
    cells = shared_cells(sources)
    scan = Scan(*(Sample.of(cells.sums(source)) for source in sources), True, rng)
    return np.exp(np.quantile(scan.null(resamples), NULL_LEVELS))


def main(resamples=50_000):
    found = np.array([null_quantiles(*design, resamples) for design in DESIGNS])
    for name, quantiles in [*zip(DESIGNS, found, strict=True), ("least", found.min(axis=0))]:
        print(name, ", ".join(f"{bound:.3g}" for bound in quantiles))


if __name__ == "__main__":
    main()
