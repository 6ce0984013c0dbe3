"""Other libraries' default estimates of one column. Each gives a density and its total mass."""

import functools
import shutil
import subprocess
import tempfile
from pathlib import Path

import arviz
import getdist
import numpy as np
import pyvinecopulib
from KDEpy import FFTKDE

import fastkde

getdist.chains.print_load_details = False
#: Reads a path from each line, and replaces that file's values by a curve.
LOGSPLINE_SERVER = """
input <- file("stdin", "r")
while (length(path <- readLines(input, 1))) {
  x <- readBin(path, "double", 1e7)
  at <- sort(c(quantile(x, 0:2000 / 2000), seq(min(x) - sd(x), max(x) + sd(x), length = 4000)))
  y <- NaN * at
  capture.output(try(y <- logspline::dlogspline(at, logspline::logspline(x)), silent = TRUE))
  writeBin(unname(c(at, y)), path)
  cat("done\\n")
}
"""


def _curve(x, y):
    return lambda points: np.interp(points, x, y, 0, 0), np.trapezoid(y, x)


def kde1d(data, low=-np.inf, high=np.inf):
    ends = {name: end for name, end in (("xmin", low), ("xmax", high)) if np.isfinite(end)}
    estimate = pyvinecopulib.core.Kde1d(**ends)
    estimate.fit(data)
    return estimate.pdf, 1


def _getdist(data):
    estimate = getdist.MCSamples(samples=data[:, None], names=["x"]).get1DDensity("x")
    return _curve(estimate.x, estimate.P / np.trapezoid(estimate.P, estimate.x))


@functools.cache
def _r_process():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    return subprocess.Popen(["Rscript", "-e", LOGSPLINE_SERVER], text=True, **pipes)


def _logspline(data):
    with tempfile.TemporaryDirectory() as folder:
        data.tofile(path := Path(folder, "values"))
        print(path, file=_r_process().stdin, flush=True)
        _r_process().stdout.readline()
        return _curve(*np.fromfile(path).reshape(2, -1))[0], 1


def _has_logspline():
    command = ["Rscript", "-e", "library(logspline)"]
    return shutil.which("Rscript") and not subprocess.run(command, capture_output=True).returncode


# SciPy's estimate is summed by our own exact code, since its own sums would take hours.
RIVALS = {
    "scipy": lambda x: (fastkde.KDE(x, bandwidth=x.std(ddof=1) * x.size**-0.2).pdf, 1),
    "arviz": lambda x: _curve(*arviz.kde(x)),
    "KDEpy ISJ": lambda x: _curve(*FFTKDE(bw="ISJ").fit(x).evaluate()),
    "kde1d": kde1d,
    "GetDist": _getdist,
} | ({"logspline": _logspline} if _has_logspline() else {})
