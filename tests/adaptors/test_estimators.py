import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.utils.estimator_checks import check_estimator

from fastkde import sklearn as ours
from tests.parametric.test_advice import CASES

ESTIMATORS = [getattr(ours, name)() for name in ours.__all__] + [
    ours.DensityClassifier(d) for d in ("gaussian", "mixture")
]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
def test_scikit_learns_checks_pass(estimator):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


@pytest.mark.parametrize("density", ["kde", "mixture"])
def test_the_classifier_follows_curved_classes_and_is_sure_far_away(density, rng):
    labels, angles = rng.integers(2, size=2000), rng.uniform(0, 7, 2000)
    rows = (1 + 3 * labels[:, None]) * np.c_[np.cos(angles), np.sin(angles)] + rng.normal(
        0, 0.4, (2000, 2)
    )
    model = ours.DensityClassifier(density).fit(rows[:1000], labels[:1000])
    assert model.score(rows[1000:], labels[1000:]) > 0.99
    assert model.predict_proba([[1e4, 1e4]]).sum() == pytest.approx(1)


def test_gaussian_classes_with_priors_are_quadratic_discriminants(rng):
    labels = rng.integers(2, size=5000)
    rows = rng.normal(size=(5000, 2)) * (1 + labels[:, None]) + labels[:, None]
    found = (
        ours.DensityClassifier("gaussian", priors=[0.9, 0.1]).fit(rows, labels).predict_proba(rows)
    )
    assert_allclose(
        found,
        QuadraticDiscriminantAnalysis(priors=[0.9, 0.1]).fit(rows, labels).predict_proba(rows),
        atol=2e-3,
    )


@pytest.mark.parametrize(("output", "target"), [("uniform", "uniform"), ("normal", "norm")])
def test_the_quantile_transformer_reaches_its_target_and_returns(output, target, rng):
    rows = np.c_[rng.lognormal(size=3000), rng.normal(size=3000) + 5 * rng.integers(2, size=3000)]
    rows[0, 0] = np.nan
    model = ours.DensityQuantileTransformer(output).fit(rows)
    assert max(stats.kstest(x, target).statistic for x in model.transform(rows[1:]).T) < 0.02
    assert_allclose(model.inverse_transform(model.transform(rows)), rows, atol=1e-6)


def test_the_discretizer_cuts_at_antimodes(rng):
    labels = rng.integers(3, size=900)
    table = pd.DataFrame({"x": rng.normal(size=900) + 12 * labels})
    assert (
        ours.ModeDiscretizer().set_output(transform="pandas").fit_transform(table)["x"].tolist()
        == labels.tolist()
    )


def test_the_auto_transformer_applies_each_suggestion():
    table = pd.DataFrame(
        {
            name: draw(np.random.default_rng(0))[:5000][::-1]
            if name != "robust_scale"
            else draw(np.random.default_rng(0))[20:]
            for name, draw in CASES.items()
        }
    )
    model = ours.AutoTransformer(split=True).set_output(transform="pandas")
    result = model.fit_transform(table)
    assert [advice.name for advice in model.suggestions_] == list(CASES)
    assert list(result) == [*CASES, "split_by_mode_mode"]
    assert abs(result.drop(columns=["robust_scale", "split_by_mode_mode"]).skew()).max() < 0.25
    assert np.isfinite(model.transform(-table)).all(axis=None)


def test_a_flag_seen_in_one_class_only_does_no_harm(rng):
    labels = np.repeat([0, 1], 500)
    rows = np.c_[rng.normal(size=1000) + 4 * labels, (rng.random(1000) < 0.05) * labels]
    assert ours.DensityClassifier().fit(rows, labels).score(rows, labels) > 0.95
