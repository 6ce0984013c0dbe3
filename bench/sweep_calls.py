"""Every public function, method, adaptor and command, with its fastest peer."""

import contextlib
import io
import math
import tempfile
from functools import cached_property  # noqa: TID251 (nothing here forks)
from typing import Any, NamedTuple

import arviz
import dask.array as da
import diptest
import numpy as np
import pandas as pd
import polars as pl
import seaborn
from KDEpy import FFTKDE
from KDEpy.bw_selection import improved_sheather_jones, silvermans_rule
from scipy import signal, stats
from sklearn import discriminant_analysis, ensemble, mixture, neighbors, preprocessing
from statsmodels.nonparametric.api import KDEMultivariate

import fastkde as fk
from fastkde import sklearn as ours
from fastkde.cli import main
from fastkde.scipy import gaussian_kde


def fresh(size, seed=0):
    """A skewed hump with a power tail beside a smaller, blunt one; nothing is tuned on this."""
    rng = np.random.default_rng(seed)
    second = rng.random(size) < 0.25
    return np.where(
        second, 9 + rng.triangular(0, 1, 4, size), 3 * np.exp(rng.logistic(0, 0.17, size))
    )


class Case(contextlib.ExitStack):
    """The data of one size, and what is built from it before the clock starts."""

    def __init__(self, size):
        super().__init__()
        self.size, self.x = size, fresh(size)
        self.column, self.h = self.x[:, None], size**-0.2
        self.levels = np.random.default_rng(1).random(size)
        self.folder = self.enter_context(tempfile.TemporaryDirectory())

    kde = cached_property(lambda c: fk.KDE(c.x))
    fixed = cached_property(lambda c: fk.KDE(c.x, bandwidth=c.h))
    rows = cached_property(lambda c: np.c_[c.x, fresh(c.size, 2) + c.x / 2])
    joint = cached_property(lambda c: fk.KDE(c.rows, bandwidth="scott"))
    scipy = cached_property(lambda c: stats.gaussian_kde(c.x))
    drop_in = cached_property(lambda c: gaussian_kde(c.x))
    modes = cached_property(lambda c: fk.find_modes(c.x))
    mixture = cached_property(lambda c: fk.fit_mixture(c.x, components=3))
    their_mixture = cached_property(lambda c: mixture.GaussianMixture(3).fit(c.column[:9999]))
    gaussian = cached_property(lambda c: fk.fit_gaussian(c.x))
    sketch = cached_property(lambda c: fk.Sketch().update(c.x))
    profile = cached_property(lambda c: fk.profile({"x": c.x}))
    curve = cached_property(lambda c: np.sin(np.arange(c.size) / 9) + c.levels / 9)
    labels = cached_property(lambda c: (c.x > 5) ^ (c.levels < 0.1))

    @cached_property
    def files(self):
        frame = pl.DataFrame({"x": self.x})
        frame.write_csv(f"{self.folder}/t.csv")
        frame.write_parquet(f"{self.folder}/t.parquet")
        return f"{self.folder}/t"


class Call(NamedTuple):
    """`peer_most` and `most` are the largest sizes at which the peer, and we, are timed."""

    name: str
    ours: Any
    peer_name: str = ""
    peer: Any = None
    peer_most: float = math.inf
    most: float = math.inf


def _command(*arguments):
    with contextlib.redirect_stdout(io.StringIO()):
        assert main(arguments) == 0


def _plot(draw):
    from matplotlib.figure import Figure

    draw(Figure().add_subplot())


def _saved(case):
    case.sketch.save(f"{case.folder}/s")
    return fk.Sketch.load(f"{case.folder}/s")


def _both(name, own, peer_name, theirs, use, **limits):
    return Call(name, lambda c: use(own, c), peer_name, lambda c: use(theirs, c), **limits)


def _transform(kind, c):
    return kind().fit_transform(c.column)


# fmt: off
CALLS = [
    Call("`density`, defaults", lambda c: fk.density(c.x), "arviz", lambda c: arviz.kde(c.x)),
    Call("`density`, fixed", lambda c: fk.density(c.x, bandwidth=c.h, size=1024),
         "arviz", lambda c: arviz.kde(c.x, bw=c.h, grid_len=1024)),
    Call("`density`, biweight", lambda c: fk.density(c.x, bandwidth=c.h, kernel="biweight", size=1024),
         "KDEpy", lambda c: FFTKDE("biweight", bw=c.h).fit(c.x).evaluate(1024)),
    Call("`density`, adaptive", lambda c: fk.density(c.x, bandwidth=c.h, adaptive=True),
         "arviz", lambda c: arviz.kde(c.x, bw=c.h, adaptive=True)),
    Call("`density`, 2-D", lambda c: fk.density(c.rows, bandwidth=2 * c.h**0.8, size=256),
         "KDEpy", lambda c: FFTKDE(bw=2 * c.h**0.8).fit(c.rows).evaluate(256)),
    Call("`density`, 2-D defaults", lambda c: fk.density(c.rows)),
    Call("`density`, Dask", lambda c: fk.density(da.from_array(c.x, 5_000_000, name=False))),
    Call("`KDE`", lambda c: fk.KDE(c.x)),
    Call("`pdf`", lambda c: c.kde.pdf(c.x), "scipy", lambda c: c.scipy(c.x), 1e4),
    Call("`logpdf`", lambda c: c.kde.logpdf(c.x), "scipy", lambda c: c.scipy.logpdf(c.x), 1e4),
    Call("`pdf`, fixed", lambda c: c.fixed.pdf(c.x), "scipy", lambda c: c.scipy(c.x), 1e4),
    Call("`cdf`", lambda c: c.kde.cdf(c.x),
         "statsmodels", lambda c: KDEMultivariate(c.x, "c", [c.h]).cdf(), 1e4),
    Call("`ppf`", lambda c: c.kde.ppf(c.levels)),
    Call("`ppf`, fixed", lambda c: c.fixed.ppf(c.levels)),
    Call("`sample`", lambda c: c.kde.sample(c.size), "scipy", lambda c: c.scipy.resample(c.size)),
    Call("`sample`, fixed", lambda c: c.fixed.sample(c.size), "scipy", lambda c: c.scipy.resample(c.size)),
    Call("`derivative`, `gradient`", lambda c: c.kde.derivative(c.x)),
    Call("`band`, first call", lambda c: fk.KDE(c.x).band(c.x[:100])),
    Call("`each`, 10 columns", lambda c: fk.each(c.x.reshape(10, -1).T).grid(),
         "arviz", lambda c: [arviz.kde(part) for part in c.x.reshape(10, -1)]),
    Call("`compare`", lambda c: fk.compare(c.x, c.rows[:, 1]), "scipy KS", lambda c: stats.ks_2samp(c.x, c.rows[:, 1])),
    Call("`kdeplot`", lambda c: _plot(lambda ax: fk.kdeplot(x=c.x, hue=c.labels, ax=ax)),
         "seaborn", lambda c: _plot(lambda ax: seaborn.kdeplot(x=c.x, hue=c.labels, ax=ax)), 1e6),
    Call("`score_rows`", lambda c: fk.score_rows(c.x), most=1e6),
    Call("`sample_frame`", lambda c: c.kde.sample_frame(c.size)),
    Call("`Histogram` to a grid", lambda c: fk.density(fk.Histogram(*np.histogram(c.x, 50, (0, 20))[::-1]))),
    Call("`DensityOutlierDetector`", lambda c: ours.DensityOutlierDetector().fit(c.rows).predict(c.rows),
         "IsolationForest", lambda c: ensemble.IsolationForest().fit(c.rows).predict(c.rows), 1e6, 1e6),
    Call("`grid`", lambda c: c.kde.grid()),
    Call("`peaks`", lambda c: c.kde.peaks()),
    Call("`hdr`, `level`", lambda c: c.kde.hdr(), "arviz", lambda c: arviz.hdi(c.x, multimodal=True)),
    Call("`plot`", lambda c: _plot(lambda ax: c.kde.plot(ax, histogram=True))),
    Call("`pdf`, 2-D", lambda c: c.joint.pdf(c.rows), "scipy", lambda c: stats.gaussian_kde(c.rows.T)(c.rows.T), 1e4),
    Call("`gradient`, 2-D, 100 points", lambda c: c.joint.gradient(c.rows[:100])),
    Call("`cdf`, 2-D", lambda c: c.joint.cdf(c.rows), most=1e6),
    Call("`sample`, 2-D", lambda c: c.joint.sample(c.size), "scipy", lambda c: stats.gaussian_kde(c.rows.T).resample()),
    Call("`peaks`, 2-D", lambda c: c.joint.peaks()),
    Call("`level`, 2-D", lambda c: c.joint.level()),
    Call("`marginal`", lambda c: c.joint.marginal(0)),
    Call("`conditional`", lambda c: c.joint.conditional({0: 3})),
    Call("`plot`, 2-D", lambda c: _plot(c.joint.plot)),
    Call("`select_bandwidth`, silverman", lambda c: fk.select_bandwidth(c.x, "silverman"),
         "KDEpy", lambda c: silvermans_rule(c.column)),
    Call("`select_bandwidth`, isj", lambda c: fk.select_bandwidth(c.x, "isj"),
         "KDEpy", lambda c: improved_sheather_jones(c.column)),
    Call("`select_bandwidth`, sj", lambda c: fk.select_bandwidth(c.x, "sj")),
    Call("`select_bandwidth`, lscv", lambda c: fk.select_bandwidth(c.x, "lscv"),
         "statsmodels", lambda c: KDEMultivariate(c.x, "c", "cv_ls"), 1e2),
    Call("`select_bandwidth`, loo", lambda c: fk.select_bandwidth(c.x),
         "statsmodels", lambda c: KDEMultivariate(c.x, "c", "cv_ml"), 1e2),
    Call("`select_bandwidth`, kfold", lambda c: fk.select_bandwidth(c.x, "kfold")),
    Call("`select_bandwidth`, 2-D sj", lambda c: fk.select_bandwidth(c.rows, "sj")),
    Call("`select_bandwidth`, 2-D loo", lambda c: fk.select_bandwidth(c.rows),
         "statsmodels", lambda c: KDEMultivariate(c.rows, "cc", "cv_ml"), 1e2),
    Call("`score_bandwidths`, 3", lambda c: fk.score_bandwidths(c.x, [0.05, 0.2, 1])),
    Call("`dip_test`", lambda c: fk.dip_test(c.x), "diptest", lambda c: diptest.diptest(c.x)),
    *(Call(f"`modality_test`, {method}", lambda c, m=method: fk.modality_test(c.x, m, rng=0))
      for method in ("excess_mass", "silverman", "hall_york", "mode_existence", "runt")),
    Call("`unidip`", lambda c: fk.unidip(c.x)),
    Call("`find_modes`", lambda c: fk.find_modes(c.x)),
    Call("`Modes.label`", lambda c: c.modes.label(c.x)),
    Call("`Modes.plot`, `plot_slopes`", lambda c: (_plot(c.modes.plot), _plot(c.modes.plot_slopes))),
    Call("`find_extrema`", lambda c: fk.find_extrema(c.curve, prominence=0.5),
         "scipy", lambda c: signal.find_peaks(c.curve, prominence=0.5)),
    Call("`smooth`", lambda c: fk.smooth(c.curve, window=21),
         "NumPy", lambda c: np.convolve(c.curve, np.hanning(21), "same")),
    Call("`smooth`, Kalman", lambda c: fk.smooth(c.curve, "kalman")),
    Call("`fit_families`", lambda c: fk.fit_families(c.x), "scipy, 5 families",
         lambda c: [f.fit(c.x) for f in (stats.gamma, stats.lognorm, stats.t, stats.beta, stats.weibull_min)], 1e4),
    Call("`fit_mixture`, 3", lambda c: fk.fit_mixture(c.x, components=3),
         "scikit-learn", lambda c: mixture.GaussianMixture(3).fit(c.column), 1e6),
    Call("`fit_mixture`, by BIC", lambda c: fk.fit_mixture(c.x)),
    Call("`fit_mixture`, 2-D, 4", lambda c: fk.fit_mixture(c.rows, components=4),
         "scikit-learn", lambda c: mixture.GaussianMixture(4).fit(c.rows), 1e6),
    Call("Mixture `pdf`, `logpdf`", lambda c: c.mixture.logpdf(c.x),
         "scikit-learn", lambda c: c.their_mixture.score_samples(c.column)),
    Call("Mixture `responsibilities`", lambda c: c.mixture.responsibilities(c.x),
         "scikit-learn", lambda c: c.their_mixture.predict_proba(c.column)),
    Call("Mixture `sample`", lambda c: c.mixture.sample(c.size), "scikit-learn", lambda c: c.their_mixture.sample(c.size)),
    Call("`fit_gaussian`", lambda c: fk.fit_gaussian(c.x), "scipy", lambda c: stats.norm.fit(c.x)),
    Call("Gaussian `pdf`, `logpdf`", lambda c: c.gaussian.logpdf(c.x), "scipy", lambda c: stats.norm.logpdf(c.x, 4, 3)),
    Call("`suggest_transform`", lambda c: fk.suggest_transform(c.x),
         "scipy Box-Cox", lambda c: stats.boxcox_normmax(c.x, method="mle"), 1e6),
    Call("`profile`", lambda c: fk.profile({"x": c.x})),
    Call("`profile`, by", lambda c: fk.profile({"x": c.x, "g": c.labels}, by="g")),
    Call("`Profile.to_html`", lambda c: c.profile.to_html()),
    Call("`Profile.to_dict`, `to_frame`", lambda c: (c.profile.to_dict(), c.profile.to_frame())),
    Call("`Sketch.update`", lambda c: fk.Sketch().update(c.x).count),
    Call("`Sketch.update`, 2-D", lambda c: fk.Sketch().update(c.rows).count),
    Call("`Sketch.merge`", lambda c: c.sketch.merge(c.sketch)),
    Call("`Sketch.save`, `load`", _saved),
    _both("`gaussian_kde`", gaussian_kde, "scipy", stats.gaussian_kde, lambda k, c: k(c.x)(c.x), peer_most=1e4),
    Call("`gaussian_kde.integrate_kde`", lambda c: c.drop_in.integrate_kde(c.drop_in),
         "scipy", lambda c: c.scipy.integrate_kde(c.scipy), 1e4),
    _both("`KernelDensity`", ours.KernelDensity, "scikit-learn", neighbors.KernelDensity,
          lambda k, c: k(bandwidth=c.h).fit(c.column).score_samples(c.column), peer_most=1e4),
    _both("`DensityClassifier`, Gaussian", lambda: ours.DensityClassifier("gaussian"), "scikit-learn QDA",
          discriminant_analysis.QuadraticDiscriminantAnalysis, lambda k, c: k().fit(c.rows, c.labels).predict(c.rows)),
    Call("`DensityClassifier`", lambda c: ours.DensityClassifier().fit(c.column, c.labels).predict(c.column)),
    _both("`DensityQuantileTransformer`", ours.DensityQuantileTransformer, "scikit-learn",
          preprocessing.QuantileTransformer, _transform),
    _both("`ModeDiscretizer`", ours.ModeDiscretizer, "scikit-learn",
          lambda: preprocessing.KBinsDiscretizer(2, encode="ordinal", strategy="kmeans"), _transform),
    _both("`AutoTransformer`", ours.AutoTransformer, "scikit-learn", preprocessing.PowerTransformer, _transform, peer_most=1e6),
    Call("Command, CSV", lambda c: _command(c.files + ".csv")),
    Call("Command, CSV, `--stream`", lambda c: _command(c.files + ".csv", "--stream")),
    Call("Command, Parquet, `--against`", lambda c: _command(c.files + ".parquet", "--against", c.files + ".parquet")),
    Call("Command, Parquet", lambda c: _command(c.files + ".parquet")),
]
# fmt: on

N = 2_000_000
VARIANTS = {
    "plain": lambda x, r: (x, {}),
    "float32": lambda x, r: (x.astype(np.float32), {}),
    "integers": lambda x, r: ((x * 100).astype(np.int64), {}),
    "strided": lambda x, r: (np.c_[x, x][:, 0], {}),
    "sorted": lambda x, r: (np.sort(x), {}),
    "pandas": lambda x, r: (pd.Series(x), {}),
    "polars": lambda x, r: (pl.Series(x), {}),
    "Cauchy": lambda x, r: (r.standard_cauchy(N), {}),
    "a far outlier": lambda x, r: (np.append(x, 1e9), {}),
    "a point mass": lambda x, r: (np.where(r.random(N) < 0.3, 0.5, x), {}),
    "weights": lambda x, r: (x, {"weights": r.exponential(size=N)}),
    "bounds": lambda x, r: (abs(x), {"bounds": (0, None)}),
    "a period": lambda x, r: (x % 5, {"period": 5}),
    "a compact kernel": lambda x, r: (x, {"kernel": "epanechnikov"}),
}


def variant_calls(name):
    """Each from the raw data: a grid, `logpdf` at every row, and `ppf` at as many levels."""
    rng = np.random.default_rng(0)
    (data, given), levels = VARIANTS[name](rng.normal(size=N), rng), rng.random(N)
    for options in (given, given | {"bandwidth": 5 if name == "integers" else 0.05}):
        yield lambda o=options: fk.density(data, **o)
        yield lambda o=options: fk.KDE(data, **o).logpdf(data)
        yield lambda o=options: fk.KDE(data, **o).ppf(levels)
