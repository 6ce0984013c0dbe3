"""From the arguments of `KDE` to a model, in any dimension."""

from typing import cast

from .._data.frames import dimensions_of
from .._data.intake import as_matrix, as_source, is_keep
from .._density.model import Model
from .._density.settings import Options, is_auto
from .._types import ArrayLike, Counts, NanPolicy, TablePolicy
from .recipe import default_model


def fit_model(
    data: object,
    options: Options,
    *,
    weights: ArrayLike | None = None,
    counts: Counts = None,
    censored: ArrayLike | None = None,
    nan_policy: TablePolicy,
    workers: int | None,
    copy: bool,
    lasting: bool = True,
) -> Model:
    """A model that is not `lasting` may hold on to the rows."""
    if dimensions_of(data) > 1:
        if censored is not None:
            raise ValueError("censored needs one column, but data has several; fit each alone")
        from .joint import fit_joint, wants_stack  # one column need not wait for SciPy to load

        stacked = wants_stack(options)
        if is_keep(nan_policy) and not stacked:
            raise ValueError(
                'nan_policy="keep" needs the default bandwidth and kernel; '
                'leave those out, or pass "omit"'
            )
        matrix = as_matrix(
            data, weights, nan_policy, workers, copy and not stacked, counts, stacked
        )
        model: Model = fit_joint(matrix, options)
        model.takes_gaps = is_keep(nan_policy)
        return model
    copy = copy and not is_auto(options.bandwidth)
    policy = cast(
        NanPolicy, "omit" if is_keep(nan_policy) else nan_policy
    )  # an empty row says nothing
    source = as_source(data, weights, policy, workers, copy, counts, censored)
    line = default_model(source, options)
    if lasting and is_auto(options.bandwidth):
        line.forget_rows()
    return line
