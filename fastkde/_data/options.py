"""Checks of plain options, and the errors that callers tell apart."""

import math
import numbers
from collections.abc import Collection

import numpy as np

from .._engine.compile import Floats
from .._types import Seed

ACCEPTED = (
    "real numbers, times or durations, in an array, a list or a pandas, polars or Arrow column"
)


class NotNumeric(TypeError):
    """A column of text or other objects. `cause` is the message without its remedy."""

    def __init__(self, cause: str, remedy: str = f"pass {ACCEPTED}") -> None:
        super().__init__(cause, remedy)
        self.cause, self.remedy = cause, remedy

    def __str__(self) -> str:
        return f"{self.cause}; {self.remedy}"


class MismatchedColumns(ValueError):
    """Rows whose columns are not those of the sketch that they are added to."""


class NeedsRows(ValueError):
    """A method that cannot work from a summary."""

    def __str__(self) -> str:
        return (
            f"{self.args[0]} needs the rows themselves, not a sketch, a histogram or Dask data; "
            "pass an array"
        )


def check_choice(value: object, name: str, choices: Collection[str | None]) -> None:
    if not (value is None or isinstance(value, str)) or value not in choices:
        accepted = ", ".join(repr(choice) for choice in choices)
        raise ValueError(f"{name} must be one of {accepted}; got {value!r}")


def check_flag(value: object, name: str) -> None:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False; got {value!r}")


def as_count(value: object, name: str, least: int, most: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise TypeError(f"{name} must be a whole number; got {value!r}")
    if value < least:
        raise ValueError(f"{name} must be at least {least}; got {value}")
    if value > most:
        raise ValueError(f"{name} must be at most {most:,}; got {value:,}")
    return int(value)


def as_workers(workers: object) -> int | None:
    return None if workers is None else as_count(workers, "workers", 1)


def as_real(value: object, name: str, low: float = -math.inf, high: float = math.inf) -> float:
    """A number from `low` to `high`, both included."""
    if type(value) is float and low <= value <= high:
        return value
    if isinstance(value, bool | np.timedelta64) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number; got {value!r}")
    if not low <= float(value) <= high:
        raise ValueError(f"{name} must be a number from {low:g} to {high:g}; got {value!r}")
    return float(value)


def as_fraction(value: object, name: str) -> float:
    """A number strictly between 0 and 1."""
    share = as_real(value, name, 0, 1)
    if share in (0, 1):
        raise ValueError(f"{name} must be above 0 and below 1; got {value!r}")
    return share


def as_pair(value: object, name: str) -> tuple[object, object]:
    if isinstance(value, str) or not isinstance(value, Collection) or len(value) != 2:
        raise ValueError(f"{name} must be a pair (low, high); got {value!r}")
    low, high = value
    return low, high


def as_generator(rng: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        message = f"rng must be None, a non-negative integer or a numpy Generator; got {rng!r}"
        raise TypeError(message) from error


def counted(count: int, noun: str) -> str:
    """Such as "1 row" and "8,255 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def brief(value: object) -> str:
    """A value as a `repr` or a message shows it."""
    if isinstance(value, tuple):
        items = [brief(item) for item in value[:3]] + ["..."] * (len(value) > 3)
        return f"({', '.join(items)}{',' * (len(value) == 1)})"
    if isinstance(value, np.timedelta64):
        return f"{value / np.timedelta64(1, 's'):.4g}s"
    if isinstance(value, float):
        return f"{value:.4g}"
    return repr(value) if isinstance(value, str) else str(value)


def check_covariance(matrix: Floats, name: str) -> Floats:
    """A square matrix, if it is a valid covariance."""
    if np.isfinite(matrix).all() and (np.diag(matrix) > 0).all():
        sds = np.sqrt(np.diag(matrix))
        correlations = matrix / sds / sds[:, None]
        if (
            abs(correlations - correlations.T).max() < 1e-8
            and np.linalg.eigvalsh(correlations)[0] > 1e-15
        ):
            return (matrix + matrix.T) / 2
    raise ValueError(
        f"{name} is not a symmetric, positive definite matrix; pass a valid covariance"
    )
