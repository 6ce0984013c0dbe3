"""The function that finds modes."""

from .._data.containers import name_of
from .._data.intake import as_source
from .._data.options import as_fraction, as_real, check_choice
from .._types import ArrayLike, Auto, Counts, Data, Duration, NanPolicy
from .modes import Modes
from .partition import MIN_DEPTH, Partition, shape_model
from .ruler import Scale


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
    """Find the modes that the data support, from left to right.

    Two modes are told apart only where a stretch is surely sparser than one on each side.
    Rounding makes no modes, and each point mass is one.

    Parameters
    ----------
    data : array-like of shape (n,)
        One column.
    alpha : float
        The greatest chance of reporting a mode that is not there.
    min_depth : float
        A valley must lie this share below the lower peak beside it. This drops the narrow gaps
        and shallow dents that large samples make significant; 0 keeps them all.
    scale : {"auto", "linear", "log"}
        The axis on which valleys are judged. "auto" takes logs for strongly skewed data that
        are not negative. Results are in the units of the data.
    weights, counts, censored, period, nan_policy, workers
        As for `KDE`. On a circle, an interval that crosses 0 has its ends in falling order.

    Returns
    -------
    Modes
        A sequence of `Mode`.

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
    source = as_source(
        data, weights, nan_policy, workers, copy=True, counts=counts, censored=censored
    )
    return Modes(Partition(shape_model(source, period), alpha, min_depth, scale), name_of(data))
