"""The stored kinds that make up the estimate of one column."""

import contextlib
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._auto.band import band_curve
from .._column.table import KNOT
from .._data.categories import Category
from .._data.coarse import Coarse
from .._data.recording import Buckets, Recording
from .._data.source import Rows, Source
from .._data.summary import Summary
from .._data.tabulated import Tabulated
from .._density.atoms import PointMasses
from .._density.base import Density
from .._density.curve import Curve
from .._density.discrete import Discrete
from .._density.folded import Folded
from .._density.kernel_sum import KernelSum, kernel_sum
from .._density.kernels import KERNELS
from .._density.line_model import Fit, LineModel
from .._density.mixture import Mixture
from .._density.recorded import Recorded
from .._density.settings import DEFAULT_SETTINGS
from .._density.textbook import Adaptive
from .._density.transforms import Transformed
from .._engine.compile import Floats, Interval
from .._table.line import CategoryModel
from .graph import Kind

KNOT_FIELDS = "place log slope_before slope_after variance linear square cube below in_tail"


def require_finite(values: Floats, what: str) -> None:
    if not (values.size and np.isfinite(values).all()):
        raise ValueError(f"its {what} are not all finite")


def _rows(values: Floats, weights: Floats, **source: Any) -> Rows:
    require_finite(values, "rows")
    return Rows(values, weights, **source)


def _intervals(
    nodes: Summary,
    bins: Summary,
    atoms: Summary,
    bucketed: bool,
    limits: Interval,
    step: float | None,
    resolution: float | None,
    heap_step: float | None,
    **source: Any,
) -> Coarse:
    """With as much of the recording as `pmf` and a plot need."""
    recording = Recording(
        nodes,
        atoms,
        bins,
        np.ones(bins.size, np.bool_),
        step,
        resolution,
        heap_step=heap_step,
        pieces=nodes if bucketed else None,
        buckets=Buckets(bins, float(bins.counts.sum()), limits=limits),
    )
    return Coarse(nodes=nodes, described=recording, **source)


def _curve(periodic: bool, **fields: Floats) -> Curve:
    knots = np.zeros(fields["place"].size, KNOT)
    for name, values in fields.items():
        knots[name] = values
    if knots.size < 2 or not (np.diff(knots["place"]) >= 0).all():
        raise ValueError("its knots are out of order")
    return Curve(knots, periodic)


def _knot_field(name: str, curve: Curve) -> Floats:
    return curve.table[name]


def _same(density: Density) -> Density:
    return density


def _finished_fit(model: LineModel) -> Fit:
    """With the figures that would otherwise need the data to be fitted again."""
    fit = replace(model.fit, error=model.error_bound())
    with contextlib.suppress(ValueError):  # it has no band, and nor will the loaded one
        fit = replace(fit, curve=band_curve(model))
    return fit


def _rounding(model: LineModel) -> Recorded | None:
    return model.recorded if model.settings.automatic and not model.discrete else None


def _column(
    data: Source,
    fit: Fit,
    rounding: Recorded | None,
    kernel: str,
    automatic: bool,
    sliced: bool,
    count: int,
    **options: Any,
) -> LineModel:
    bandwidth = "auto" if automatic else fit.bandwidth
    settings = replace(DEFAULT_SETTINGS, bandwidth=bandwidth, kernel=KERNELS[kernel], **options)
    kind = CategoryModel if isinstance(data.units, Category) else LineModel
    model = kind(data, settings, fit, sliced=sliced)
    model.count = count
    vars(model).update({"recorded": rounding} if rounding else {})
    return model


DATA = [
    Kind("nodes", Summary, "values[n] lows[n] highs[n] counts[n] weights[n] squares[n]", Summary),
    Kind("rows", Rows, "values[n] weights[n?] low high units", _rows, threaded=True),
    Kind(
        "intervals",
        Coarse,
        "nodes observed bins atoms bucketed limits step resolution heap_step low high units",
        _intervals,
        {name: f"described.{name}" for name in ("bins", "atoms", "step", "resolution", "heap_step")}
        | {
            "bucketed": lambda source: source.described.pieces is not None,
            "limits": "described.buckets.limits",
        },
        threaded=True,
    ),
    Kind(
        "summary",
        Source,
        "nodes low high units",
        Tabulated,
        {"nodes": lambda source: source.distinct()},
        threaded=True,
    ),
]
DENSITIES = [
    Kind(
        "curve",
        Curve,
        "periodic " + " ".join(f"{name}[k]" for name in KNOT_FIELDS.split()),
        _curve,
        {name: partial(_knot_field, name) for name in KNOT_FIELDS.split()},
    ),
    Kind(
        "kernel_sum",
        KernelSum,
        "rows kernel bandwidth rtol",
        lambda rows, kernel, bandwidth, rtol: kernel_sum(rows, KERNELS[kernel], bandwidth, rtol),
        {"rows": "sample", "kernel": "kernel.name"},
    ),
    Kind("folded", Folded, "base axis", Folded),
    Kind("transformed", Transformed, "base transform bounds", Transformed),
    Kind("mixture", Mixture, "parts weights[k]", Mixture),
    Kind(
        "point_masses", PointMasses, "values[k] weights[k] spikes", PointMasses, {"values": "jumps"}
    ),
    Kind(
        "adaptive",
        Adaptive,
        "rough exact",
        lambda rough, exact: Adaptive(rough, partial(_same, exact)),
        {"rough": "base"},
    ),
]
COLUMN = [
    Kind("discrete", Discrete, "values smooth step noise anchor trust", Discrete),
    Kind("rounding", Recorded, "extent step levels[k] common[k] period", Recorded),
    Kind(
        "fit",
        Fit,
        "density bandwidth bounds transform resolution shares rest error discrete spike_width "
        "curve surplus",
        lambda surplus, **fields: Fit(**fields, surplus=dict(surplus)),
        {"surplus": lambda fit: list(fit.surplus.items())},
    ),
    Kind(
        "column",
        LineModel,
        "data fit rounding count kernel automatic adaptive sliced rtol period turn",
        _column,
        {name: f"settings.{name}" for name in ("automatic", "rtol", "period", "turn")}
        | {"data": "source", "fit": _finished_fit, "rounding": _rounding, "kernel": "kernel.name"},
    ),
]
