"""The library behaves inside other people's threads, processes and installs."""

import multiprocessing
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastkde
from fastkde._engine import compile, threads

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
    assert not list(tmp_path.rglob("fastkde-*"))


@pytest.mark.slow
def test_a_density_imports_nothing_slow():
    script = "import sys, fastkde; fastkde.density(range(99)); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"matplotlib", "scipy.stats", "scipy.optimize", "scipy.signal", "pandas"} & set(
        modules
    )


def run_python(script, folder, **variables):
    places = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(folder / "home"))
    environment = os.environ | places | {"NUMBA_CACHE_DIR": ""} | variables
    command = [sys.executable, "-c", script]
    return subprocess.check_output(command, cwd=folder, env=environment, text=True, timeout=200)


@pytest.mark.slow
def test_the_cache_is_used_mended_and_renewed(tmp_path):
    engine = tmp_path / "fastkde" / "_engine"
    shutil.copytree(
        Path(fastkde.__file__).parent, engine.parent, ignore=shutil.ignore_patterns("__pycache__")
    )
    (engine / "inner.py").write_text("from .compile import jit\n@jit\ndef inner(): return 1")
    (engine / "outer.py").write_text("from .inner import *\n@jit\ndef outer(): return inner()")
    script = "from fastkde._engine.outer import outer; print(outer(), len(outer.stats.cache_hits))"
    assert [run_python(script, tmp_path).split() for _ in range(2)] == [["1", "0"], ["1", "1"]]
    # It is read where it was written, though new code would now go elsewhere.
    assert run_python(script, tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "new")).split() == ["1", "1"]
    for path in engine.glob("__pycache__/fastkde-*/*"):
        path.write_bytes(path.read_bytes()[:999])
    assert run_python(script, tmp_path).split() == ["1", "0"]
    (engine / "inner.py").write_text("from .compile import jit\n@jit\ndef inner(): return 22")
    assert run_python(script, tmp_path).split() == ["22", "0"]
    # The files are upgraded between the import and the first call.
    (engine / "inner.py").write_text("from .compile import jit\n@jit\ndef inner(): return 333")
    upgrade = f"import pathlib; p = pathlib.Path({str(engine / 'inner.py')!r})"
    upgrade += "; p.write_text(p.read_text().replace('333', '4444'))"
    assert run_python(script.replace("; ", f"; {upgrade}; "), tmp_path).split() == ["333", "0"]
    assert run_python(script, tmp_path).split() == ["4444", "0"]


TOUR = """
import warnings, numpy as np, fastkde
warnings.simplefilter("ignore")
x = np.random.default_rng(0).normal(size=(120, 2))
line, sketch = fastkde.KDE(x[:, 0]), fastkde.Sketch().update(x[:, 0])
print(line.pdf(0), line.ppf(0.3), fastkde.KDE(sketch, bandwidth=0.5).pdf(0))
print(len(fastkde.find_modes(x[:, 1])))
print(fastkde.density(x, bandwidth=0.5, size=20)[1].max(), fastkde.dip_test(x[:, 0]).statistic)
print(fastkde.density(x[:, 0].repeat(30), bandwidth=0.5)[1].max(), fastkde.KDE(x[:20]).pdf([0, 0]))
"""


@pytest.mark.slow
def test_the_plain_loops_agree_with_the_compiled_ones():
    plain, compiled = (
        subprocess.check_output(
            [sys.executable, "-c", TOUR], env=os.environ | {"NUMBA_DISABLE_JIT": off}, text=True
        ).split()
        for off in "10"
    )
    np.testing.assert_allclose(np.array(plain, float), np.array(compiled, float), rtol=1e-6)


def test_numba_still_takes_our_private_option():
    with pytest.raises(Exception, match="NRT required"):
        numba.njit(**compile._OPTIONS)(lambda: np.empty(3).size)()


@pytest.mark.slow
def test_precompiling_leaves_little_to_compile():
    script = """
import sys, numba
from fastkde.cli import main
assert main(["--precompile"]) == 0
from numba.core.event import install_recorder
import numpy as np, fastkde
rng = np.random.default_rng(1)
with install_recorder("numba:compile") as events:
    for size in (50, 9000, 2_000_000):
        fastkde.profile({"a": rng.lognormal(size=size), "b": rng.poisson(4, size)})
        fastkde.density(rng.random(size), bandwidth="sj")
    fastkde.KDE(rng.random((500, 3))).sample(9)
print(*{event.data["dispatcher"].__name__ for _, event in events.buffer})
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_fork_beside_a_busy_thread_does_not_hang():
    stop = threading.Event()

    def busy():
        while not stop.is_set():
            quantile()
            numba.njit(lambda: 1)()

    with ThreadPoolExecutor(1) as helpers:
        helpers.submit(busy)
        try:
            for _ in range(4):
                with multiprocessing.get_context("fork").Pool(1) as pool:
                    assert pool.apply_async(quantile).get(60) == quantile()
        finally:
            stop.set()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fork_waits_for_the_package_to_load():
    script = """
import os, signal, sys, threading, fastkde
threading.Thread(target=lambda: fastkde.KDE).start()
while "fastkde._kde" not in sys.modules:
    pass
if not os.fork():
    signal.alarm(30)
    os._exit(fastkde.KDE is None)
sys.exit(os.wait()[1] != 0)
"""
    subprocess.run([sys.executable, "-W", "ignore", "-c", script], check=True)


def quantile():
    return fastkde.KDE(DATA[:9999], bandwidth=0.01).ppf(0.3) + numba.njit(lambda: 0)()


def test_a_task_runs_once_when_no_thread_can_start(monkeypatch):
    class Full:
        def submit(self, work):
            queued.append(work)
            raise RuntimeError("can't start new thread")

    queued, done = [], []
    monkeypatch.setattr(threads, "_pool", Full())
    threads.run(done.append, range(4), 2)
    for work in queued:
        work()
    assert (done, len(queued)) == ([0, 1, 2, 3], 2)


@pytest.mark.parametrize(("limit", "count"), [("150000 100000", 2), ("max 100000", 32)])
def test_a_containers_quota_is_kept(limit, count, tmp_path):
    (tmp_path / "cpu.max").write_text(limit)
    assert threads._cpu_quota(tmp_path) == count
