"""The longest that Ctrl-C waits in long calls. Run `python -m bench.interrupts`."""

import contextlib
import signal
import time

import numpy as np

import fastkde as fk

from .pages import duration, publish, table
from .sweep_calls import fresh


def longest_wait(call, patience=6):
    """A timer's signal is handled exactly when that of Ctrl-C would be."""
    ticks = [time.perf_counter()]

    def tick(*_):
        ticks.append(time.perf_counter())
        if ticks[-1] > ticks[0] + patience:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    signal.signal(signal.SIGALRM, tick)
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    with contextlib.suppress(KeyboardInterrupt):
        call()
    signal.setitimer(signal.ITIMER_REAL, 0)
    return np.diff([*ticks, time.perf_counter()]).max()


def calls(size):
    x, rng = fresh(size), np.random.default_rng(0)
    rows, wide = x[: size // 2].reshape(-1, 2), rng.normal(size=(size // 100, 10))
    return {
        "`density`": lambda: fk.density(x),
        "`logpdf`, fixed bandwidth": lambda: fk.KDE(x, bandwidth=0.1).logpdf(9 * x),
        "`pdf`, compact, weighted": lambda: fk.KDE(
            x, bandwidth=0.1, kernel="biweight", weights=x
        ).pdf(x),
        "`pdf`, adaptive": lambda: fk.KDE(x, bandwidth=0.1, adaptive=True).pdf(x),
        "`sample`": lambda: fk.KDE(x[:999]).sample(size),
        "`pdf`, 2-D": lambda: fk.KDE(rows).pdf(rows),
        "`cdf`, 2-D": lambda: fk.KDE(rows).cdf(rows[:999]),
        "`pdf`, 10-D": lambda: fk.KDE(wide).pdf(wide),
        "`grid`, 3-D": lambda: fk.KDE(wide[:, :3]).grid(300),
        "`score_bandwidths`": lambda: fk.score_bandwidths(x, [0.01, 1]),
        "`unidip`": lambda: fk.unidip(x.round(2)),
        "`modality_test`, excess_mass": lambda: fk.modality_test(x, modes=9, resamples=10**6),
        "`modality_test`, runt": lambda: fk.modality_test(x, "runt", resamples=10**6),
        "`fit_mixture`, 10-D": lambda: fk.fit_mixture(wide, components=50),
        "`smooth`, Kalman": lambda: fk.smooth(x[: size // 100], "kalman", period=100),
        "`Sketch.update`": lambda: fk.Sketch().update(x),
        "`profile`": lambda: fk.profile({"x": x, "g": x > 5}, by="g"),
    }


if __name__ == "__main__":
    for warm_up in calls(40_000).values():  # so that nothing is left to compile
        longest_wait(warm_up, 10)
    waits = {name: longest_wait(call) for name, call in calls(50_000_000).items()}
    worst = sorted(waits, key=waits.get, reverse=True)
    publish(
        "speed.md",
        "interrupts",
        table(["Call", "Longest wait"], [[n, duration(waits[n])] for n in worst]),
    )
