"""Calls past a limit are refused before they allocate."""

import subprocess
import sys

import pytest

PAST_LIMITS = """
import resource, numpy as np, fastkde as f
rng = np.random.default_rng(0)
x, rows = rng.normal(size=999), rng.normal(size=(999, 4))
line, plane, space = f.KDE(x), f.KDE(rows[:, :2]), f.KDE(rows)
wide = np.broadcast_to(1.0, (10**6, 10**6))
calls = [
    lambda: line.grid(10**10),
    lambda: plane.grid(10**5),
    lambda: space.grid(),
    lambda: f.KDE(rng.random((30_000, 2)), bandwidth=1e-7).grid(),
    lambda: line.sample(10**11),
    lambda: plane.sample(10**9),
    lambda: f.fit_gaussian(x).sample(10**11),
    lambda: f.KDE(wide),
    lambda: f.profile(wide),
    lambda: f.Sketch().update(wide),
    lambda: f.Sketch().update(wide[:, :999]),
    lambda: f.profile({"x": np.arange(10_001), "g": np.arange(10_001)}, by="g"),
    lambda: f.modality_test(x, resamples=10**9),
    lambda: f.modality_test(x, modes=10**6),
    lambda: f.fit_mixture(x, components=10**6),
    lambda: f.score_bandwidths(x, [1], folds=10**9),
    lambda: f.smooth(np.zeros(10**6), "kalman", period=10**5),
    lambda: f.KDE(x, bandwidth=1e9, period=1),
    lambda: line.derivative(0, order=10**9),
]
[getattr(f, name) for name in f.__all__]
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**30, -1))
for call in calls:
    try:
        call()
    except ValueError as error:
        print("refused", "; " in str(error))
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="caps memory through /proc")
def test_calls_past_a_limit_are_refused_under_a_cap_on_memory():
    printed = subprocess.check_output([sys.executable, "-c", PAST_LIMITS], text=True)
    assert printed == "refused True\n" * PAST_LIMITS.count("lambda:")
