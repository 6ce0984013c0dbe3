import numpy as np
import pytest

from fastkde import suggest_transform

N = 5000
CASES = {
    "none": lambda rng: rng.normal(size=N),
    "standardise": lambda rng: rng.normal(50, 5, N),
    "robust_scale": lambda rng: np.r_[rng.normal(50, 5, N), rng.normal(500, 300, 20)],
    "log": lambda rng: rng.lognormal(3, 1, N),
    "signed_log": lambda rng: np.sinh(2 * rng.normal(size=N)),
    "box_cox": lambda rng: rng.exponential(size=N),
    "yeo_johnson": lambda rng: rng.gumbel(size=N),
    "quantile": lambda rng: 1e3 + np.sinh(2 * rng.normal(size=N)) / 9,
    "split_by_mode": lambda rng: rng.normal(size=N) + 7 * rng.integers(2, size=N),
}


@pytest.mark.parametrize("name", CASES)
def test_each_kind_of_column_gets_its_transform(name, rng):
    advice = suggest_transform(CASES[name](rng))
    assert advice.name == name
    assert advice.normality_after >= advice.normality_before
    assert advice.normality_after > 0.97 or name == "robust_scale"


def test_a_log_that_would_create_outliers_is_not_advised(rng):
    data = rng.lognormal(3, 0.8, N)
    assert suggest_transform(data).name == "log"
    assert suggest_transform(np.r_[data, 1e-12]).name != "log"


@pytest.mark.parametrize("data", [[1.0], [2, 2, 2], [0, 1], [0, 1, 1, 0] * 9, [1, 2, 50]])
def test_tiny_columns_get_finite_advice(data):
    advice = suggest_transform(data)
    assert 0 <= advice.normality_before <= 1 + 1e-9
    assert advice.name in ("none", "standardise", "robust_scale")


def test_a_point_mass_of_any_size_is_split_off(rng):
    advice = suggest_transform(rng.lognormal(3, 1, 3000) * (rng.random(3000) < 0.03))
    assert (advice.name, advice.parameters["atoms"]) == ("split_by_mode", [0])


@pytest.mark.parametrize("code", [-999, -200])
def test_a_code_for_missing_is_named(code, rng):
    advice = suggest_transform(np.where(rng.random(3000) < 0.04, code, rng.normal(18, 9, 3000)))
    assert advice.reason == f"{code} is likely a code for missing; the rest is normal"
