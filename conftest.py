"""Set-up shared by the tests, the doctests and the benchmarks."""

import hashlib
import os
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parent

# Numba's cache misses edits to a callee in another file, and ignores bounds checking.
_sources = b"".join(path.read_bytes() for path in sorted(ROOT.glob("fastkde/_engine/*.py")))
_key = hashlib.sha256(_sources + os.environ.get("NUMBA_BOUNDSCHECK", "").encode()).hexdigest()
os.environ["NUMBA_CACHE_DIR"] = str(ROOT / ".cache" / "numba" / _key[:16])
os.environ["MPLBACKEND"] = "Agg"


@pytest.fixture(autouse=True)
def _numpy_in_doctests(doctest_namespace):
    doctest_namespace["np"] = np


@pytest.fixture
def rng():
    return np.random.default_rng(0)
