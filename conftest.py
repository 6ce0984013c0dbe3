"""Set-up shared by the tests, the doctests and the benchmarks."""

import os
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parent

os.environ["NUMBA_CACHE_DIR"] = str(ROOT / ".cache" / "numba")
os.environ["MPLBACKEND"] = "Agg"


@pytest.fixture(autouse=True)
def _numpy_in_doctests(doctest_namespace):
    doctest_namespace["np"] = np


@pytest.fixture
def rng():
    return np.random.default_rng(0)
