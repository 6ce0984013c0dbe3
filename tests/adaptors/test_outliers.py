import numpy as np
import pandas as pd
import pytest

from fastkde.sklearn import DensityClassifier, DensityOutlierDetector


def test_the_threshold_holds_on_new_rows_in_many_dimensions(rng):
    mixing = rng.normal(size=(30, 30))
    detector = DensityOutlierDetector(0.05).fit(rng.normal(size=(500, 30)) @ mixing)
    assert 0.025 < np.mean(detector.predict(rng.normal(size=(2000, 30)) @ mixing) < 0) < 0.075


def test_a_mixed_frame_says_which_columns_are_odd(rng):
    adult = rng.random(800) < 0.6
    frame = pd.DataFrame(
        {
            "group": np.where(adult, "adult", "child"),
            "height": rng.normal(120 + 50 * adult, 6),
            "weight": rng.normal(25 + 45 * adult, 4),
            "fines": rng.lognormal(4, 0.3, 800) * (rng.random(800) < 0.2),
        }
    )
    new = pd.DataFrame(
        [
            ["adult", 170, 70, 55],
            ["child", 170, 70, 0],
            ["adult", 170, 25, 0],
            ["robot", 170, 70, 0],
        ],
        columns=frame.columns,
    )
    detector = DensityOutlierDetector(0.05).fit(frame)
    assert detector.predict(new)[:3].tolist() == [1, -1, -1]
    assert new.columns[detector.explain(new)[1:].argmax(axis=1)].tolist() == [
        "group",
        "weight",
        "group",
    ]
    with pytest.raises(ValueError, match="missing"):
        detector.predict(new.assign(group=None))


def test_common_patterns_of_flags_are_not_outliers(rng):
    flags = (rng.random((600, 3)) < 0.3) * 1.0
    assert DensityOutlierDetector(0.05).fit(flags).predict([[0, 0, 0], [0, 1, 0]]).tolist() == [
        1,
        1,
    ]


def test_columns_of_zeros_do_not_mislead_the_classifier(rng):
    labels = rng.integers(2, size=2000)
    rows = np.c_[
        rng.normal(3 * labels), rng.lognormal(size=(2000, 3)) * (rng.random((2000, 3)) < 0.03)
    ]
    assert (
        DensityClassifier().fit(rows[:1000], labels[:1000]).score(rows[1000:], labels[1000:])
        > 0.915
    )
