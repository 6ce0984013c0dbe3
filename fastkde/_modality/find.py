"""The function that finds modes."""

from .._data.containers import name_of
from .._data.frames import dimensions_of
from .._data.intake import as_matrix, as_source
from .._data.options import NotNumeric, as_fraction, as_real, check_choice
from .._types import ArrayLike, Auto, Counts, Data, Duration, NanPolicy
from .modes import Modes
from .partition import MIN_DEPTH, Partition, shape_model
from .populations import MOST_COLUMNS, Populations
from .ruler import Scale
from .table_modes import TableModes


def find_modes(
    data: Data,
    *,
    alpha: float = 0.05,
    min_depth: float = MIN_DEPTH,
    scale: Auto | Scale = "auto",
    weights: ArrayLike | None = None,
    counts: Counts = None,
    censored: ArrayLike | None = None,
    period: Duration | None = None,
    nan_policy: NanPolicy = "raise",
    workers: int | None = None,
) -> Modes:
    """Find the modes that the data support, in one column or in a table.

    Two modes are told apart only where a stretch is surely sparser than one on each side.
    Rounding makes no modes, and each point mass is one. In a table, two modes are told apart where
    the highest ridge between them surely dips.

    Parameters
    ----------
    data : array-like of shape (n,) or (n, d)
        One column, or from 2 to 20 columns of numbers or times.
    alpha : float
        The greatest chance of reporting a mode that is not there.
    min_depth : float
        A valley must lie this share below the lower peak beside it. This drops the narrow gaps
        and shallow dents that large samples make significant; 0 keeps them all.
    scale : {"auto", "linear", "log"}
        The axis on which valleys are judged. "auto" takes logs for strongly skewed data that
        are not negative. Results are in the units of the data.
    weights, counts, censored, period, nan_policy, workers
        As for `KDE`; `censored` and `period` are for one column. On a circle,
        an interval that crosses 0 has its ends in falling order.

    Returns
    -------
    Modes
        A sequence of `Mode`: from left to right, or for a table from the largest down.

    References
    ----------
    .. [1] Dümbgen and Walther (2008), Multiscale inference about a density, Annals of
       Statistics 36.
    .. [2] Minnotte (1997), Nonparametric testing of the existence of modes, Annals of
       Statistics 25.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> modes = find_modes(np.r_[rng.normal(0, 1, 700), rng.normal(8, 1, 300)])
    >>> [(round(mode.location), mode.count) for mode in modes]
    [(0, 700), (8, 300)]
    >>> modes.label([1.0, 7.0])
    array([0, 1])
    """
    alpha, min_depth = as_fraction(alpha, "alpha"), as_real(min_depth, "min_depth", 0, 1)
    check_choice(scale, "scale", ("auto", "linear", "log"))
    if (columns := dimensions_of(data)) > 1:
        if columns > MOST_COLUMNS:
            raise ValueError(
                f"data has {columns:,} columns, but find_modes takes at most {MOST_COLUMNS}; "
                "choose some, or pass their principal components"
            )
        if censored is not None or period is not None:
            raise ValueError("censored and period apply only to one column; leave them out")
        try:
            table = as_matrix(data, weights, nan_policy, workers, counts=counts)
        except NotNumeric as error:
            raise TypeError(f"{error}, or drop that column: text has no modes") from error
        return TableModes(Populations(table, alpha, min_depth, scale), table)
    source = as_source(
        data, weights, nan_policy, workers, copy=True, counts=counts, censored=censored
    )
    return Modes(Partition(shape_model(source, period), alpha, min_depth, scale), name_of(data))
