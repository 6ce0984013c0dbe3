"""What a benchmark is: one job, done by us and by each peer, from the raw array to the answer."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np

OURS = "fastkde"


@dataclass(frozen=True)
class Job:
    """`error(data, result)` scores any contender's result."""

    name: str
    data: Callable[[], Any]
    contenders: dict[str, Callable[[Any], Any]]
    error: Callable[[Any, Any], float] | None = None


def power(size):
    mantissa, exponent = f"{size:.0e}".split("e")
    return f"{mantissa}e{int(exponent)}"


SHAPES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "bimodal": lambda rng, n: rng.normal(size=n) + 4 * (rng.random(n) < 0.3),
    "gamma": lambda rng, n: rng.gamma(3, size=n),
    "Cauchy": lambda rng, n: rng.standard_cauchy(n),
    "rounded": lambda rng, n: rng.normal(size=n).round(1),
}


@lru_cache(maxsize=4)
def _draw(shape, size):
    return SHAPES[shape](np.random.default_rng(size), size)


@cache
def column(size, shape="bimodal"):
    return lambda: _draw(shape, int(size))
