"""The library behaves inside other people's threads, processes and installs."""

import multiprocessing
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastkde

DATA = np.random.default_rng(0).standard_t(3, 1_100_000)


def answers(workers):
    kde = fastkde.KDE(DATA, bandwidth="silverman", workers=workers)
    dip = fastkde.dip_test(DATA, workers=workers).statistic
    return np.r_[
        kde.grid(99)[1],
        kde.logpdf(3 * DATA[:70_000]),
        fastkde.density(DATA, workers=workers)[1],
        dip,
    ]


def test_threads_and_worker_counts_give_identical_results():
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(answers, [None, 2, 3, 5]):
            assert_array_equal(result, answers(1))


def test_one_estimate_can_be_shared_between_threads():
    kde = fastkde.KDE(DATA, bandwidth=0.1)
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(kde.logpdf, [9 * DATA[:999]] * 4):
            assert_array_equal(result, kde.logpdf(9 * DATA[:999]))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_gives_identical_results():
    expected = answers(2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(answers, [2]).get(60), expected)


@pytest.mark.slow
def test_an_install_with_nowhere_to_cache_works(tmp_path):
    package = tmp_path / "fastkde"
    shutil.copytree(
        Path(fastkde.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__")
    )
    # Files where the folders would go stop even root from writing.
    blocked = package / "_engine" / "__pycache__"
    blocked.touch()
    places = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked / "no"))
    script = "import fastkde; print(fastkde.__file__, fastkde.KDE([0], bandwidth=1).cdf(0))"
    printed = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path, env=os.environ | places, text=True
    )
    assert printed.startswith(str(package))
    assert float(printed.split()[-1]) == pytest.approx(0.5)
    assert not list(tmp_path.rglob("*.nbi"))


@pytest.mark.slow
def test_a_density_imports_nothing_slow():
    script = "import sys, fastkde; fastkde.density(range(99)); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"matplotlib", "scipy.stats", "scipy.optimize", "scipy.signal", "pandas"} & set(
        modules
    )
