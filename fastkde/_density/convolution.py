"""A kernel sum in any dimension, as the FFT grid sees it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._engine.compile import Floats


@dataclass(frozen=True)
class Convolution:
    """Transformed rows, their extremes, and a kernel whose covariance has the Cholesky `factor`.

    For a compact kernel, `log_kernel` gives the log density at squared distances in bandwidths.
    """

    rows: Floats
    weights: Floats
    total_weight: float
    lows: Floats
    highs: Floats
    factor: Floats
    radius: float
    log_kernel: Callable[[Floats], Floats]
    workers: int | None

    @property
    def sds(self) -> Floats:
        return np.sqrt((self.factor**2).sum(axis=1))

    @property
    def whitener(self) -> Floats:
        sds = self.sds
        return np.linalg.inv(self.factor / sds[:, None]) / sds
