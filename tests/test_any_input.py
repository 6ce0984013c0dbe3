"""Every public entry point, on seeded awkward data: a sound answer, or an error of our own."""

import json
import os
import traceback

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import fastkde
from fastkde import sklearn as estimators
from fastkde.scipy import gaussian_kde

#: Set FASTKDE_SEEDS=start:stop to search further.
SEEDS = range(*map(int, os.environ.get("FASTKDE_SEEDS", "0:12").split(":")))
KERNELS = ["gaussian"] * 3 + ["uniform", "triangular", "epanechnikov", "triweight"]
SELECTORS = ["scott", "silverman", "sj", "isj", "lscv", "loo", "kfold"]
BASES = [
    lambda r, n: r.normal(size=n),
    lambda r, n: r.standard_cauchy(n),
    lambda r, n: r.lognormal(0, 3, n),
    lambda r, n: r.beta(0.3, 0.3, n),
    lambda r, n: r.poisson(r.choice([0.1, 3, 500]), n) * 1.0,
    lambda r, n: r.normal(size=n) + 10.0 ** r.integers(1, 8) * r.integers(3, size=n),
    lambda r, n: np.arange(n, dtype=float),
    lambda r, n: r.choice([0.0, 1.0, 7.5], n),
    lambda r, n: np.full(n, 2.5),
]
FLAWS = [
    lambda r, x: x,
    lambda r, x: x,
    lambda r, x: x.round(r.integers(3)),
    lambda r, x: np.where(r.random(x.size) < r.choice([0.1, 0.9]), r.choice([0, x[0]]), x),
    lambda r, x: np.r_[x[1:], r.choice([-1e9, 1e15])],
    lambda r, x: x * r.choice([-1, 1e-200, 1e200]),
    lambda r, x: x + r.choice([1e9, -1e13]),
    lambda r, x: x.astype(np.float32).astype(float),
]


def pick(rng, options):
    return options[rng.integers(len(options))]


def column(rng, size):
    return pick(rng, FLAWS)(rng, pick(rng, BASES)(rng, size))


def weights(rng, data):
    size = len(data)
    return pick(rng, [None, None, rng.lognormal(0, 3, size), rng.integers(3, size=size) + 0.0])


def sound(*results):
    for result in results:
        assert not np.isnan(np.asarray(result, float)).any()


def check_line(kde, rng):
    levels = np.array([0.01, 0.3, 0.5, 0.99])
    x = kde.ppf(levels)
    sound(x, kde.logpdf(x), kde.derivative(x), kde.sample(9, rng=rng), kde.error_bound)
    assert (np.diff(x) >= 0).all() and (
        kde.cdf(np.nextafter(x, np.inf) + 4 * np.spacing(abs(x))) >= levels - 1e-6
    ).all()
    grid, heights = kde.grid()
    assert (np.diff(grid) >= 0).all() and (heights >= 0).all()
    sound(kde.hdr(0.8), kde.level(0.5), [peak.density for peak in kde.peaks()])
    kde.plot(Figure().add_subplot(), histogram=True)


def estimate(rng, data):
    options = {
        "bandwidth": pick(rng, ["auto"] * 7 + SELECTORS + [np.ptp(data) / 30 or 1.0]),
        "kernel": pick(rng, KERNELS),
        "adaptive": rng.random() < 0.15,
    }
    extras = [{"bounds": (data.min(), None)}, {"period": np.ptp(data) / 2 or 1.0}]
    extras += [{"transform": pick(rng, ["log", "asinh", None])}, {"atoms": [data[0]]}]
    options |= pick(rng, [{}] * 4 + extras)
    check_line(fastkde.KDE(data, weights=weights(rng, data), **options), rng)


def sketch(rng, data):
    data, found = (
        np.r_[data, rng.choice(data, 60_000) * rng.normal(1, 0.01, 60_000)],
        fastkde.Sketch(),
    )
    for chunk in np.array_split(data, 3):
        found = found.merge(fastkde.Sketch().update(chunk))
    assert found.count == data.size
    assert sum(mode.share for mode in fastkde.find_modes(found)) == pytest.approx(1)
    assert 0 < fastkde.dip_test(found).pvalue <= 1
    check_line(fastkde.KDE(found, bandwidth=pick(rng, ["auto", "auto", "scott", "sj"])), rng)


def joint(rng, data):
    data = data[:2000]
    rows = np.column_stack([data, *(column(rng, data.size) for _ in range(pick(rng, [1, 1, 3])))])
    bandwidth = pick(rng, ["auto", "scott", "sj", "loo", np.ptp(rows, axis=0) / 9 + 1e-3])
    kde = fastkde.KDE(rows, bandwidth=bandwidth, weights=weights(rng, data))
    sound(
        kde.logpdf(rows), kde.gradient(rows[:9]), kde.sample(9, rng=rng), kde.marginal(0).ppf(0.5)
    )
    sound(kde.conditional({0: rows[0, 0]}).sample(3, rng=rng), kde.cdf(rows[0]), kde.grid(9)[1])


def bandwidths(rng, data):
    chosen = fastkde.select_bandwidth(data, pick(rng, SELECTORS), weights=weights(rng, data))
    assert 0 < chosen <= 4 * np.ptp(data)
    sound(fastkde.score_bandwidths(data, [chosen], folds=pick(rng, [None, 2])))


def modes(rng, data):
    found = fastkde.find_modes(data, weights=weights(rng, data))
    assert sum(mode.share for mode in found) == pytest.approx(1)
    assert 0 <= found.label(data).min() <= found.label(data).max() < len(found)
    sound([[m.location, m.density, m.mean, m.sd, *m.interval, *m.quartiles] for m in found])
    found.plot(Figure().add_subplot())


def modality(rng, data):
    assert 0 < fastkde.dip_test(data).statistic <= 0.25 + 1e-9
    assert all(data.min() <= low <= high <= data.max() for low, high in fastkde.unidip(data))
    method = pick(rng, ["excess_mass", "silverman", "hall_york", "mode_existence", "runt"])
    assert 0 < fastkde.modality_test(data, method, resamples=9, rng=rng).pvalue <= 1


def curves(rng, data):
    smoothed = fastkde.smooth(data, pick(rng, ["flat", "hann", "kalman"]))
    slack = 1e-9 * abs(data).max()
    assert data.min() - slack <= smoothed.min() <= smoothed.max() <= data.max() + slack
    assert all(e.value == data[e.index] for e in fastkde.find_extrema(data, kind="both"))


def fits(rng, data):
    advice = fastkde.suggest_transform(data)
    sound(advice.normality_before, advice.normality_after)
    sound(fastkde.fit_gaussian(data).logpdf(data))
    mixture = fastkde.fit_mixture(data, components=pick(rng, [None, 2]), weights=weights(rng, data))
    assert_allclose(mixture.responsibilities(data).sum(axis=1), 1)
    sound(mixture.logpdf(data), mixture.bic, mixture.sample(9, rng=rng))
    found = fastkde.fit_families(data)
    sound(*([fit.bic, fit.distance, *fit.parameters.values()] for fit in found))
    assert len(found) > 0


def profile(rng, data):
    result = fastkde.profile({"x": data})
    assert not result.skipped and result["x"].count == data.size
    assert "nan" not in repr(result) + json.dumps(result.to_dict(), allow_nan=False)


def adaptors(rng, data):
    rows = data[:, None]
    if abs(data).max() > 1e100 or np.ptp(data) < 1e-100:
        rows = rng.normal(size=rows.shape)  # SciPy's and scikit-learn's own steps would overflow
    for kind in ("AutoTransformer", "DensityQuantileTransformer", "ModeDiscretizer"):
        assert np.isfinite(getattr(estimators, kind)().fit_transform(rows)).all()
    sound(estimators.KernelDensity(bandwidth=0.3).fit(rows).score_samples(rows))
    if len(rows) > 3:
        sound(gaussian_kde(rows.T).logpdf(rows.T))
        model = estimators.DensityClassifier(pick(rng, ["kde", "gaussian", "mixture"]))
        assert_allclose(model.fit(rows, np.arange(len(rows)) % 2).predict_proba(rows).sum(1), 1)


#: Why a call may refuse a column that varies: its other columns, its options or a stated limit.
OTHER_CAUSES = {
    estimate: ("needs values above 0", "out of all proportion"),
    sketch: ("finer than the sketch's cells", "too narrow"),
    joint: ("is constant", "collinear", "does not work in 4", "at most 3 dimensions", "over 1e100"),
}


def refusal(call, data, rng):
    """The message of a clear error of our own, or None if there is an answer."""
    before, message = data.copy(), None
    try:
        call(rng, data)
    except ValueError as error:
        last, message = traceback.extract_tb(error.__traceback__)[-1], str(error)
        if not ("fastkde" in last.filename and last.line.startswith("raise") and "; " in message):
            raise
    assert (data == before).all()
    return message


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    "call",
    [estimate, sketch, joint, bandwidths, modes, modality, curves, fits, profile, adaptors],
)
def test_an_answer_or_a_clear_error_with_a_true_cause(call, seed):
    rng = np.random.default_rng([seed, *call.__name__.encode()])
    data = column(rng, pick(rng, [1, 2, 3, 5, 12, 40, 40, 300, 300, 300, 5000, 40_000]))
    message = refusal(call, data, rng)
    if message is not None and np.unique(data).size > 5:
        assert any(cause in message for cause in OTHER_CAUSES.get(call, ())), message
