"""The types of the public arguments and results."""

import datetime
import decimal
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Literal, Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Selector = Literal["scott", "silverman", "sj", "isj", "lscv", "loo", "kfold"]
KernelName = Literal["gaussian", "uniform", "triangular", "epanechnikov", "biweight", "triweight"]
TransformName = Literal["log", "sqrt", "asinh", "logit"]
GridMethod = Literal["auto", "fft", "exact"]
NanPolicy = Literal["raise", "omit"]
#: The default estimate of a table can also keep rows that lack some cells.
TablePolicy = Literal["raise", "omit", "keep"]
Ties = Literal["spread", "keep"]
Auto = Literal["auto"]


class HasArray(Protocol):
    """NumPy, pandas, polars, Arrow and xarray containers all offer this."""

    def __array__(self) -> object: ...

    def __len__(self) -> int: ...


class Lazy(Protocol):
    """A Dask array, series or data frame."""

    def __dask_graph__(self) -> object: ...

    def to_delayed(self) -> object: ...


class Plottable(Protocol):
    """The PlottableHistogram protocol, as far as it is used here."""

    @property
    def axes(self) -> Sequence[Any]: ...

    def values(self) -> "Values": ...
    def variances(self) -> "Values | None": ...


class Aggregate:
    """Data that stand for rows without holding them."""


Number: TypeAlias = float | np.floating | np.integer
Duration: TypeAlias = Number | np.timedelta64 | datetime.timedelta
Scalar: TypeAlias = Duration | np.datetime64 | datetime.date
_Cell: TypeAlias = Scalar | decimal.Decimal | HasArray | None
_Nested: TypeAlias = Sequence["_Cell | _Nested"]
ArrayLike: TypeAlias = HasArray | _Nested
Data: TypeAlias = ArrayLike | Aggregate | Plottable
Counts: TypeAlias = Number | ArrayLike | None
Whole: TypeAlias = int | np.integer
_Generator: TypeAlias = np.random.Generator | np.random.BitGenerator | np.random.RandomState
Seed: TypeAlias = Whole | Sequence[int] | np.random.SeedSequence | _Generator | None
FloatArray: TypeAlias = NDArray[np.float64]

#: A result in the units of the data. It is checked as a float, which it is unless the data are
#: times; a plain union would make every user of numbers cast it.
Value: TypeAlias = float | Any
#: An array of such results.
Values: TypeAlias = NDArray[Any]
#: A result whose shape follows the number of columns, which a type checker cannot know.
ByColumns: TypeAlias = Any

_Option = TypeVar("_Option")
#: One option for all axes, one for each, or a dict by name or position.
PerAxis: TypeAlias = _Option | Sequence[_Option] | HasArray | Mapping[Any, _Option]
#: One option for all columns, or a dict by name.
ByColumn: TypeAlias = _Option | Mapping[Any, _Option]
_Ends: TypeAlias = Sequence[Scalar | None] | HasArray
Limits: TypeAlias = _Ends | Sequence[_Ends | Auto | None] | Mapping[Any, _Ends | Auto | None]
Bandwidth: TypeAlias = Auto | Selector | PerAxis[Duration] | Sequence[Sequence[Number]]
Name: TypeAlias = Hashable
