"""Every option of every public call changes its result. A new option needs a line here."""

import dataclasses
import inspect
from collections.abc import Mapping
from functools import cache, partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.axes import Axes
from scipy import stats

import fastkde
from fastkde import KDE, GaussianPrior, Sketch, sklearn

RNG = np.random.default_rng(0)
X = np.append(RNG.normal(5, 1, 260), RNG.normal(9.2, 1, 140))
ROUNDED = X.round()
PAIR, GROUPS = np.column_stack([X, X + RNG.normal(size=400)]), np.where(X > 7, "b", "a")
WEIGHTS, COUNTS = 1 + 3.0 * (X > 7), 1 + 2 * (X < 5)
FRAME = pd.DataFrame({"x": X, "y": PAIR[:, 1], "g": GROUPS, "w": WEIGHTS, "n": COUNTS})
CURVE = np.sin(np.arange(60) / 3) * np.arange(60) + RNG.normal(size=60)
#: These never change a result; tests/engine and tests/input check what they do change.
NEUTRAL = {"workers", "copy", "ax", "path", "input_features"}


def given(value, **others):
    """A value for an option, and other arguments that both calls need to show its effect."""
    return value, others


def gappy(data, name="data"):
    data = np.array(data)
    data[0] = np.nan
    return given("omit", **{name: data})


def of_rows(data=X, **more):
    return {"weights": WEIGHTS, "counts": COUNTS, "nan_policy": gappy(data)} | more


SMOOTHING = of_rows(
    bandwidth="scott",
    adjust=2.0,
    kernel="uniform",
    bounds=given((X.min(), None), bandwidth=1.0),
    transform=given("log", bandwidth=0.1),
    atoms=given([5.0], data=ROUNDED, bandwidth=1.0),
    period=8.0,
    adaptive=True,
    discrete=given(False, data=ROUNDED),
)
ESTIMATE = SMOOTHING | {"censored": X > 10, "rtol": given(1e-17)}
GRID = {"size": 50, "limits": (0, 9), "method": "fft"}
DRAWS = {"size": 3, "rng": 1}
LOGS = {"log_scale": True}


@cache
def fitted(function, which="X"):
    return function(globals()[which])


def method(function, name, which="X"):
    return lambda **options: getattr(fitted(function, which), name)(**options)


def by_group(data):
    return fastkde.each(data, GROUPS)


def transformed(kind, **options):
    return kind(**options).fit_transform(PAIR)


def classified(**options):
    return sklearn.DensityClassifier(**options).fit(PAIR, X > 6).predict_proba(PAIR)


#: For each call: how to make it, its usual arguments, and a value for each option.
CALLS = {
    "KDE": (KDE, {"data": X}, ESTIMATE),
    "density": (fastkde.density, {"data": X}, ESTIMATE | GRID | {"discrete": "neither"}),
    "each": (fastkde.each, {"data": X}, ESTIMATE | {"by": GROUPS}),
    "score_rows": (fastkde.score_rows, {"data": X}, SMOOTHING | {"discrete": "neither"}),
    "KDE.derivative": (method(KDE, "derivative"), {"x": 5.0}, {"order": 2}),
    "KDE.band": (method(KDE, "band"), {"x": 5.0}, {"level": 0.5}),
    "KDE.sample": (method(KDE, "sample"), {"rng": 0}, DRAWS),
    "KDE.sample_frame": (method(KDE, "sample_frame"), {"rng": 0}, DRAWS),
    "KDE.grid": (method(KDE, "grid"), {}, GRID),
    "KDE.hdr": (method(KDE, "hdr"), {}, {"mass": 0.5}),
    "KDE.level": (method(KDE, "level"), {}, {"mass": 0.5}),
    "KDE.plot": (
        lambda which="X", **options: fitted(KDE, which).plot(**options),
        {},
        LOGS
        | {"histogram": True, "peaks": False, "band": True}
        | {"kind": given("heatmap", which="PAIR"), "masses": given([0.3], which="PAIR")}
        | {"scatter": given(True, which="PAIR", kind="contour")},
    ),
    "Estimates.grid": (method(by_group, "grid"), {}, GRID),
    "Estimates.hdr": (method(by_group, "hdr"), {}, {"mass": 0.5}),
    "Estimates.plot": (method(by_group, "plot"), {}, LOGS | {"kind": "violin", "band": True}),
    "Sketch.update": (
        lambda **options: KDE(Sketch().update(**options)),
        {"chunk": X},
        of_rows(nan_policy=gappy(X, "chunk")),
    ),
    "compare": (
        fastkde.compare,
        {"a": X, "b": X[::2] + 0.4},
        {"alpha": 1e-9, "rng": given(1, b=X[::10] + 0.2), "weights": (WEIGHTS, None), "counts": 3}
        | {"nan_policy": gappy(X, "a")},
    ),
    "Comparison.plot": (
        method(partial(fastkde.compare, X + 1), "plot"),
        {},
        LOGS | {"labels": ("new", "old")},
    ),
    "dip_test": (
        fastkde.dip_test,
        {"data": X},
        {"ties": given("keep", data=ROUNDED), "counts": COUNTS, "nan_policy": gappy(X)},
    ),
    "modality_test": (
        fastkde.modality_test,
        {"data": X[:260], "resamples": 39, "rng": 0},
        {"method": "dip", "modes": 2, "resamples": 19, "rng": 1, "nan_policy": gappy(X[:260])}
        | {"ties": given("keep", data=ROUNDED), "null": given("bootstrap", method="silverman")},
    ),
    "unidip": (
        fastkde.unidip,
        {"data": X},
        {"alpha": 1e-12, "ties": given("keep", data=ROUNDED), "nan_policy": gappy(X)},
    ),
    "find_modes": (
        fastkde.find_modes,
        {"data": X},
        of_rows(
            alpha=given(0.9, data=X[::9]),
            min_depth=0.95,
            scale="log",
            censored=X > 10,
            period=8.0,
        ),
    ),
    "Modes.plot": (method(fastkde.find_modes, "plot"), {"histogram": False}, {"histogram": True}),
    "find_extrema": (
        fastkde.find_extrema,
        {"y": CURVE},
        {"x": np.arange(60) / 2, "kind": "min", "height": 20, "prominence": 30, "largest": 1}
        | {"ends": given(True, y=np.arange(9.0), ends=False)},
    ),
    "smooth": (
        fastkde.smooth,
        {"y": CURVE},
        {"method": "kalman", "window": 21, "period": given(19, method="kalman")},
    ),
    "fit_families": (
        fastkde.fit_families,
        {"data": X},
        of_rows(families=["norm"], extra=[stats.rayleigh], censored=X > 10),
    ),
    "Fits.plot": (
        method(fastkde.fit_families, "plot"),
        {},
        {"top": 1, "histogram": given(True, histogram=False)},
    ),
    "Fits.plot_qq": (method(fastkde.fit_families, "plot_qq"), {}, {"name": "expon"}),
    "fit_gaussian": (
        fastkde.fit_gaussian,
        {"data": X},
        of_rows(ddof=given(1, ddof=0), prior=GaussianPrior(0, 1)),
    ),
    "GaussianPrior": (
        lambda **options: fastkde.fit_gaussian(X[:9], prior=GaussianPrior(0, 1, **options)),
        {},
        {"strength": 9, "dof": 9, "mean_covariance": 0.1},
    ),
    "Gaussian.sample": (method(fastkde.fit_gaussian, "sample"), {"rng": 0}, DRAWS),
    "fit_mixture": (fastkde.fit_mixture, {"data": X}, of_rows(components=3)),
    "GaussianMixture.sample": (method(fastkde.fit_mixture, "sample"), {"rng": 0}, DRAWS),
    "GaussianMixture.plot": (
        method(fastkde.fit_mixture, "plot"),
        {"histogram": False},
        {"histogram": True},
    ),
    "suggest_transform": (fastkde.suggest_transform, {"data": X}, of_rows()),
    "select_bandwidth": (fastkde.select_bandwidth, {"data": X}, of_rows(method="scott")),
    "score_bandwidths": (
        fastkde.score_bandwidths,
        {"data": X, "bandwidths": [0.5]},
        of_rows(folds=3),
    ),
    "profile": (fastkde.profile, {"table": FRAME}, {"columns": "x", "by": "g", "counts": "n"}),
    "kdeplot": (
        fastkde.kdeplot,
        {"data": FRAME, "x": "x"},
        LOGS
        | {"data": FRAME[:99], "x": "y", "y": "y", "hue": "g", "weights": "w", "color": "red"}
        | {"fill": True, "bw_adjust": 2, "clip": (4, 8), "levels": given(3, y="y")}
        | {"thresh": given(0.4, y="y"), "palette": given("viridis", hue="g")}
        | {"hue_order": given(["b", "a"], hue="g"), "multiple": given("stack", hue="g")}
        | {"common_norm": given(False, hue="g"), "legend": given(False, hue="g")},
    ),
    "AutoTransformer": (
        partial(transformed, sklearn.AutoTransformer),
        {"split": False},
        {"split": True},
    ),
    "ModeDiscretizer": (
        partial(transformed, sklearn.ModeDiscretizer),
        {},
        {"alpha": 1e-9, "min_depth": 0.95},
    ),
    "DensityQuantileTransformer": (
        partial(transformed, sklearn.DensityQuantileTransformer),
        {"output_distribution": "uniform"},
        {"output_distribution": "normal", "bandwidth": 2.0},
    ),
    "DensityClassifier": (
        classified,
        {},
        {"density": "gaussian", "priors": [0.9, 0.1], "bandwidth": 2.0}
        | {"components": given(3, density="mixture")},
    ),
    "DensityOutlierDetector": (
        lambda **options: sklearn.DensityOutlierDetector(**options).fit_predict(PAIR),
        {},
        {"contamination": 0.2},
    ),
}


def plain(result):
    """What a user can see of a result, in a form that can be compared."""
    if isinstance(result, Axes):
        result.figure.set_dpi(40)
        result.figure.canvas.draw()
        return bytes(result.figure.canvas.buffer_rgba())
    if isinstance(result, KDE):
        return result.cdf([4.2, 6.1, 10.5]).tolist()
    if isinstance(result, fastkde.Gaussian | fastkde.GaussianMixture):
        return result.logpdf(6.0)
    if isinstance(result, fastkde.Profile):
        return result.to_dict()
    if isinstance(result, fastkde.Modes):
        return result.scale, list(result)
    if isinstance(result, fastkde.Fits):
        return [fit.bic for fit in result]
    if isinstance(result, pd.DataFrame | np.ndarray):
        return np.asarray(result).tobytes()
    if dataclasses.is_dataclass(result):
        return [
            plain(getattr(result, own.name))
            for own in dataclasses.fields(result)
            if own.name[0] != "_"
        ]
    if isinstance(result, Mapping):
        return {name: plain(value) for name, value in result.items()}
    return list(map(plain, result)) if isinstance(result, tuple | list) else result


def outcome(call, arguments):
    try:
        return plain(call(**arguments))
    except (ValueError, TypeError) as error:
        return error
    finally:
        plt.close("all")


def is_refusal_expected(name, option):
    """Some options show only by a refusal: of an unsuitable value, or of a NaN without them."""
    return option in ("nan_policy", "rtol") or (option, name) in REFUSED


REFUSED = {("method", name) for name in ("density", "KDE.grid", "Estimates.grid")}
REFUSED |= {("discrete", "density"), ("discrete", "score_rows")}


@pytest.mark.parametrize(
    ("name", "option"), [(name, option) for name in CALLS for option in CALLS[name][2]]
)
def test_an_option_changes_the_result(name, option):
    call, usual, options = CALLS[name]
    entry = options[option]
    value, others = entry if type(entry) is tuple and isinstance(entry[1], dict) else (entry, {})
    before, after = (outcome(call, usual | others | more) for more in ({}, {option: value}))
    errors = [str(result) for result in (before, after) if isinstance(result, Exception)]
    assert len(errors) == is_refusal_expected(name, option), errors
    assert option in errors[0] if errors else before != after


def test_the_table_has_every_option():
    calls = {
        name: getattr(module, name) for module in (fastkde, sklearn) for name in module.__all__
    }
    del calls["KernelDensity"]  # scikit-learn's own tests cover it
    for name, kind in list(calls.items()):
        if inspect.isclass(kind):
            calls |= {
                f"{name}.{key}": own
                for key, own in vars(kind).items()
                if inspect.isfunction(own) and not key.startswith(("_", "fit", "set_"))
            }
    for name, call in calls.items():
        if "Parameters\n" in (call.__doc__ or ""):
            parameters = inspect.signature(call).parameters.values()
            options = {own.name for own in parameters if own.default is not own.empty}
            assert options - NEUTRAL == set(CALLS[name][2] if name in CALLS else ()), name


def test_one_number_as_counts_serves_both_samples():
    once, each = (fastkde.compare(X, X[::2] + 0.2, counts=counts) for counts in (5, (5, 5)))
    assert once.pvalue == each.pvalue < fastkde.compare(X, X[::2] + 0.2).pvalue / 10


@pytest.mark.parametrize("data", [X, PAIR], ids=["column", "table"])
@pytest.mark.parametrize("bandwidth", ["auto", "scott"])
def test_weights_count_beside_counts(data, bandwidth):
    kde = KDE(data, weights=WEIGHTS, counts=COUNTS, bandwidth=bandwidth).marginal(0)
    assert kde.cdf(7) == pytest.approx(np.average(X < 7, weights=WEIGHTS * COUNTS), abs=0.03)


def test_counts_add_evidence_in_a_table():
    counted, repeated = (
        KDE(PAIR, counts=64, bandwidth="scott"),
        KDE(PAIR.repeat(64, 0), bandwidth="scott"),
    )
    assert counted.bandwidth == pytest.approx(repeated.bandwidth)
    assert counted.bandwidth == pytest.approx(KDE(PAIR, bandwidth="scott").bandwidth / 2, rel=0.01)


@pytest.mark.parametrize("parts", [2, 10], ids=["one by one", "batched"])
def test_each_adjusts_and_names_its_quantiles(parts):
    columns = np.tile(X[:, None], parts)
    assert fastkde.each(columns, adjust=2)[1].pdf(7) == KDE(X, adjust=2).pdf(7)
    row = fastkde.each(columns).to_frame().loc[1, ["2.5%", "median", "97.5%"]]
    assert KDE(X).cdf(row.to_numpy(float)) == pytest.approx([0.025, 0.5, 0.975])
