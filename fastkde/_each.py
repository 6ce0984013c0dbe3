"""An estimate for every column, or for every group."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from ._auto.parts import Part, Whole, fit_parts
from ._data.column_types import column_type
from ._data.containers import as_column, is_a, is_frame, is_lazy, is_plottable
from ._data.frames import (
    MOST_PARTS,
    Frame,
    aligned,
    by_name,
    check_part_count,
    first_labelled,
    require_column,
)
from ._data.groups import Keys, codes_of, rows_by_value
from ._data.observations import PER_ROW, Observations, per_row, read_column
from ._data.options import NotNumeric, as_workers, check_choice
from ._data.rows import checked_counts, checked_flags, weight_range
from ._density.settings import DEFAULTS, Options, check_options
from ._estimates import Estimates
from ._types import (
    Aggregate,
    ArrayLike,
    Auto,
    ByColumn,
    Counts,
    Data,
    Duration,
    KernelName,
    Limits,
    Name,
    NanPolicy,
    Scalar,
    Selector,
    TransformName,
)

CHECKS: dict[str, Callable[[Any], object]] = {
    "weights": weight_range,
    "counts": checked_counts,
    "censored": checked_flags,
}


def each(
    data: ArrayLike | Mapping[Any, Data],
    by: Name | ArrayLike = None,
    *,
    bandwidth: ByColumn[Auto | Selector | Duration] = "auto",
    adjust: ByColumn[float] = 1.0,
    kernel: ByColumn[KernelName] = "gaussian",
    weights: ByColumn[str | ArrayLike | None] = None,
    counts: ByColumn[str | Counts] = None,
    censored: ByColumn[str | ArrayLike | None] = None,
    bounds: Auto | Limits | None = "auto",
    transform: ByColumn[Auto | TransformName | None] = "auto",
    atoms: ByColumn[Auto | Collection[Scalar] | Scalar | None] = "auto",
    period: ByColumn[Duration | None] = None,
    discrete: ByColumn[Auto | bool] = "auto",
    adaptive: ByColumn[bool] = False,
    rtol: ByColumn[float] = 1e-8,
    nan_policy: NanPolicy = "raise",
    workers: int | None = None,
) -> Estimates:
    """Estimate the density of every column, or of every group of rows.

    Each result is that of `KDE` on that part alone. A part that cannot be fitted, such as a
    constant one or a column of text, is listed in `skipped` with the reason.

    Each option but `nan_policy` and `workers` may be a dict by column, such as
    `bounds={"tau": (0, None)}`; other columns get the default. The name of an xarray variable
    stands for all its elements.

    Parameters
    ----------
    data : array of shape (n,) or (n, d), data frame, dict or list of columns, or xarray object
        Up to 100,000 parts. From xarray or ArviZ, every element of every variable is a part, and
        the dimensions "chain" and "draw", or "sample", hold its rows.
    by : column name, array-like of shape (n,), or a list or frame of those, optional
        A label for each row. Parts are then named by label, or by (column, label) if there are
        several columns.
    weights, counts, censored : as for `KDE`, or a column name
        A pandas or xarray object is paired with the rows by label, as `by` is.
    bandwidth, adjust, kernel, bounds, transform, atoms, period, discrete, adaptive
        As for `KDE`.
    rtol, nan_policy, workers
        As for `KDE`.

    Returns
    -------
    Estimates
        A `KDE` for each part, by name.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> table = {"wait": rng.normal([5] * 500 + [9] * 500), "shop": ["a"] * 500 + ["b"] * 500}
    >>> each(table, by="shop").ppf(0.5).round()
    array([5., 9.])
    """
    check_choice(nan_policy, "nan_policy", ("raise", "omit"))
    workers = as_workers(workers)
    if is_lazy(data):
        raise TypeError("data is a Dask collection; compute it first, or pass a dict of sketches")
    if is_a(data, "pandas.api.typing", "SeriesGroupBy", "DataFrameGroupBy"):
        raise TypeError("data is already grouped; pass the table itself, and its labels as by")
    frame = Frame(data)
    given: dict[str, Any] = {
        "bandwidth": bandwidth,
        "adjust": adjust,
        "kernel": kernel,
        "weights": weights,
        "counts": counts,
        "censored": censored,
        "bounds": bounds,
        "transform": transform,
        "atoms": atoms,
        "period": period,
        "discrete": discrete,
        "adaptive": adaptive,
        "rtol": rtol,
    }
    given = {option: _checked_keys(value, option, frame) for option, value in given.items()}
    keys, helpers = _keys(frame, by)
    for option in PER_ROW:
        values = given[option].values() if isinstance(given[option], dict) else [given[option]]
        helpers += [value for value in values if isinstance(value, str)]
    names = [name for name in frame if name not in helpers]
    if not names:
        raise ValueError("data has no column to estimate; pass at least one")
    wholes, skipped = _wholes(frame, names, given, keys is not None)
    parts = _parts(wholes, keys)
    models, errors = fit_parts(wholes, parts, nan_policy, workers)
    skipped |= {name: str(error) for name, error in errors.items()}
    if not models:
        name, reason = next(reversed(skipped.items()))
        raise ValueError(f"no part of data can be fitted; for {name!r}, {reason}")
    types = {name: (column_type(frame[name], name),) for name in wholes}
    by_part = {name: types[parts[name].whole] for name in models}
    return Estimates(models, by_part, skipped, keys and keys.name)


def _variable(name: Name) -> Name:
    """The xarray variable of which a column such as "theta[3]" is an element."""
    return name.partition("[")[0] if isinstance(name, str) else name


def _checked_keys(value: Any, option: str, frame: Frame) -> Any:
    """An option that is given by column becomes a dict."""
    if option not in PER_ROW:
        value = by_name(value, frame, option)
    if not isinstance(value, Mapping):
        return value
    known = frame | dict.fromkeys(map(_variable, frame))
    for key in value:
        require_column(key, known, option)
    return dict(value)


def _keys(frame: Frame, by: Any) -> tuple[Keys | None, list[Name]]:
    """The labels of the rows, and the columns that gave them."""
    if by is None:
        return None, []
    frame.pair_columns()
    if isinstance(by, str) or not np.iterable(by):
        return Keys(frame.column(by, "by"), by), [by]
    listed = isinstance(by, list) and 0 < len(by) < len(frame)
    if listed and all(isinstance(key, str) and key in frame for key in by):
        return _joint_keys([Keys(frame[key], key) for key in dict.fromkeys(by)]), list(by)
    several = is_frame(by) or (isinstance(by, list) and by and is_a(by[0], "pandas", "Series"))
    columns = list(Frame(by, "by").values()) if several else [by]
    frame.source = first_labelled(frame.source, *columns)
    keys = [Keys(aligned(own, frame.source, "by"), getattr(own, "name", None)) for own in columns]
    return _joint_keys(keys), []


def _joint_keys(keys: list[Keys]) -> Keys:
    if len(keys) == 1:
        return keys[0]
    coded = (codes_of(own, MOST_PARTS) for own in keys)
    labels = [[order[code] for code in codes.tolist()] for order, codes in coded]
    if len(set(map(len, labels))) > 1:
        raise ValueError("the columns of by differ in length; pass a label of each for every row")
    return Keys(list(zip(*labels, strict=True)), None)


def _wholes(
    frame: Frame, names: list[Name], given: dict[str, Any], grouped: bool
) -> tuple[dict[Name, Whole], dict[Name, str]]:
    """Each column with its own options; and why any other column cannot be read."""
    by_column = {option: value for option, value in given.items() if isinstance(value, dict)}
    shared = given | {option: getattr(DEFAULTS, option, None) for option in by_column}
    usual = _options(shared)
    wholes: dict[Name, Whole] = {}
    skipped: dict[Name, str] = {}
    for name in names:
        own = {
            option: values.get(name, values.get(_variable(name), shared[option]))
            for option, values in by_column.items()
        }
        chosen = shared | own if own else shared
        try:
            data = _read(frame, frame[name], chosen, grouped)
        except NotNumeric as error:
            if not error.cause.startswith("it "):  # an option is at fault
                raise
            skipped[name] = error.cause
            continue
        wholes[name] = Whole(data, _options(chosen) if own else usual)
    return wholes, skipped


def _options(given: dict[str, Any]) -> Options:
    options = Options(**{option: given[option] for option in given.keys() - PER_ROW})
    check_options(options)
    return options


def _read(frame: Frame, column: object, given: dict[str, Any], grouped: bool) -> object:
    options = {option: given[option] for option in PER_ROW if given[option] is not None}
    if isinstance(column, Aggregate) or is_plottable(column):
        if grouped or options:
            raise ValueError(
                f"{next(iter(options), 'by')} needs rows, but data holds a sketch or a histogram; "
                "leave it out"
            )
        return column
    data = read_column(as_column(column, "it"))
    labelled = first_labelled(column, frame.source) if options else None
    for option, value in options.items():
        value = frame.column(value, option) if isinstance(value, str) else value
        values: Any = per_row(value, option, labelled, data.size)
        if grouped and data.size:  # a fault in one group is still a fault of the call
            CHECKS[option](values)
        data = data._replace(**{option: values})
    return data


def _parts(wholes: dict[Name, Whole], keys: Keys | None) -> dict[Name, Part]:
    """Parts are named by column, by group, or if there are several of each by both."""
    if keys is None:
        check_part_count(len(wholes))
        return {name: Part(name, None) for name in wholes}
    groups = rows_by_value(keys, MOST_PARTS)
    size = sum(rows.size for rows in groups.values())
    for name, (data, _) in wholes.items():
        if not isinstance(data, Observations) or data.size != size:
            raise ValueError(f"by must have one label for each row of column {name!r}")
    check_part_count(len(groups) * len(wholes))
    return {
        (name, value) if len(wholes) > 1 else value: Part(name, rows)
        for name in wholes
        for value, rows in groups.items()
    }
