import numpy as np
import pandas as pd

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
    assert detector.predict(new.assign(group=None)).tolist() == [1, 1, -1, 1]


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


def test_copies_of_a_far_row_are_flagged(rng):
    rows = np.r_[np.full((10, 3), 8.0), rng.normal(size=(2000, 3))]
    assert (DensityOutlierDetector().fit_predict(rows)[:10] == -1).all()


def test_an_unseen_label_is_flagged_beside_many_numbers(rng):
    frame = (
        pd.DataFrame(rng.normal(size=(2000, 12)))
        .add_prefix("x")
        .assign(kind=rng.choice(list("abc"), 2000))
    )
    assert (DensityOutlierDetector().fit(frame).predict(frame[:200].assign(kind="z")) == -1).all()


def test_auto_flags_what_lies_far_out(rng):
    rows = np.r_[
        rng.uniform(6, 12, (60, 4)) * rng.choice([-1, 1], (60, 4)), rng.normal(size=(2000, 4))
    ]
    flagged = DensityOutlierDetector("auto").fit_predict(rows) < 0
    assert flagged[:60].all() and flagged[60:].mean() < 0.01
