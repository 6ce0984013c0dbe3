import numpy as np
import pandas as pd
import pytest

from fastkde import KDE

COUNTRIES = {"Lyon": "FR", "Nice": "FR", "Bonn": "DE", "Kiel": "DE", "Graz": "AT"}


def labelled(frame):
    return frame.assign(
        senior=frame["age"] >= 50,
        normal=np.where(frame["weight"].between(60, 80), "yes", "no"),
        country=frame["city"].map(COUNTRIES),
    )


@pytest.fixture
def people(rng):
    columns = {
        "age": rng.normal(40, 10, 900).round(),
        "weight": rng.normal(70, 10, 900).round(),
        "city": rng.choice(list(COUNTRIES), 900),
    }
    return labelled(pd.DataFrame(columns))


def test_synthetic_rows_obey_the_rules_that_every_real_row_obeys(people):
    made = KDE(people).sample_frame(5000, rng=0)
    assert (made == labelled(made)).all(axis=None)
    assert made["senior"].mean() == pytest.approx(people["senior"].mean(), abs=0.03)


def test_a_label_that_only_leans_on_a_column_stays_random(people, rng):
    people["senior"] = people["age"] + rng.normal(0, 5, len(people)) >= 50
    made = KDE(people).sample_frame(5000, rng=0)
    real, synthetic = (((t["age"] >= 50) != t["senior"]).mean() for t in (people, made))
    assert synthetic == pytest.approx(real, abs=0.04)


def test_missing_cells_are_reported_by_column(people):
    people.loc[:2, "weight"], people.loc[5, "city"] = np.nan, None
    with pytest.raises(ValueError, match=r"column 'weight' of data holds 3 NaN.*keep"):
        KDE(people)


def test_a_margin_of_whole_numbers_is_drawn_beyond_its_mean(rng):
    from matplotlib.figure import Figure

    rows = np.column_stack([rng.gamma(5, 6, 1000).round(), rng.normal(size=1000)])
    rows[:, 0] -= rows[:, 0].min()
    ax = KDE(rows).marginal([0]).plot(ax=Figure().add_subplot())
    assert ax.get_xlim()[1] > np.quantile(rows[:, 0], 0.95)
