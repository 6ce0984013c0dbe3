"""From the arguments of `KDE` to a model, in any dimension."""

from .._data.frames import dimensions_of
from .._data.intake import as_matrix, as_source
from .._density.model import Model
from .._density.settings import Options, is_auto
from .._types import ArrayLike, Counts, NanPolicy
from .recipe import default_model


def fit_model(
    data: object,
    options: Options,
    *,
    weights: ArrayLike | None = None,
    counts: Counts = None,
    censored: ArrayLike | None = None,
    nan_policy: NanPolicy,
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
        matrix = as_matrix(
            data, weights, nan_policy, workers, copy and not stacked, counts, stacked
        )
        return fit_joint(matrix, options)
    copy = copy and not is_auto(options.bandwidth)
    source = as_source(data, weights, nan_policy, workers, copy, counts, censored)
    model = default_model(source, options)
    if lasting and is_auto(options.bandwidth):
        model.forget_rows()
    return model
