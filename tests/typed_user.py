"""User code for a type checker. It is never run."""

import datetime
from typing import assert_type

import dask.array as da
import numpy as np
import polars as pl
from numpy.typing import NDArray

import fastkde

Floats = NDArray[np.float64]


def right(data: NDArray[np.float64], frame: pl.DataFrame) -> None:
    kde = fastkde.KDE(data, bandwidth="sj", kernel="biweight", bounds=(0, None), weights=data)
    assert_type(kde.pdf(1), float)
    assert_type(kde.pdf(np.float64(1)), float)
    assert_type(kde.cdf([1.0, 2.0]), Floats)
    assert_type(kde.logpdf(data), Floats)
    print(round(kde.ppf(0.5)) + 1, kde.ppf([0.5]).shape, kde.pdf(da.ones(3)).compute())
    fastkde.KDE(frame, transform={"a": "log"}, period=[None, 360], bounds=[(0, 1), None])
    fastkde.KDE([[1, 2], [3, 5]], bandwidth=[[1, 0], [0, 1]]).conditional({0: 1}).marginal(0)
    fastkde.KDE([datetime.date.min], bandwidth=datetime.timedelta(1), atoms=None)
    fastkde.KDE(fastkde.Sketch().update(frame["a"]), atoms=[0])
    widths, sizes = [1.0, 2.0], [9, 9]
    fastkde.KDE(frame, bandwidth=widths).grid(sizes)
    fastkde.density(range(9), size=9, limits=(0, 1), bandwidth=0.5, nan_policy="omit")
    assert_type(fastkde.find_modes(data)[0], fastkde.Mode)
    assert_type(fastkde.find_modes(data).label(1.0), int)
    assert_type(fastkde.dip_test(data, ties="keep"), fastkde.DipResult)
    assert_type(fastkde.fit_families(data)["norm"], fastkde.FamilyFit)
    assert_type(fastkde.profile({"a": data, "b": ["x"]}, by="b")["a"], fastkde.ColumnProfile)


def wrong(data: NDArray[np.float64]) -> None:
    fastkde.no_such_name()  # type: ignore[attr-defined]
    fastkde.KDE(data, kernel="gausian")  # type: ignore[arg-type]
    fastkde.KDE(data, bandwidth="sheather")  # type: ignore[arg-type]
    fastkde.KDE(data, transform="probit")  # type: ignore[arg-type]
    fastkde.KDE(1.0)  # type: ignore[arg-type]
    fastkde.density(data, bandwith=1)  # type: ignore[call-arg]
    fastkde.KDE(data).pdf(1.0).sum()  # type: ignore[attr-defined]
    fastkde.KDE(data).ppf(0.5).upper()  # type: ignore[union-attr]
    fastkde.select_bandwidth(data, "auto")  # type: ignore[arg-type]
    fastkde.modality_test(data, "hartigan")  # type: ignore[arg-type]
    fastkde.dip_test(data, nan_policy="drop")  # type: ignore[arg-type]
    print(fastkde.find_modes(data)[0].height)  # type: ignore[attr-defined]
