"""The shape of a large dataset: its density, its bandwidth and its modes."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._bandwidth.api import score_bandwidths, select_bandwidth
    from ._data.sketch import Sketch
    from ._density.extrema import find_extrema
    from ._kde import KDE, density
    from ._modality.api import modality_test
    from ._modality.dip import dip_test
    from ._modality.modes import find_modes
    from ._modality.smooth import smooth
    from ._modality.unidip import unidip
    from ._parametric.advice import suggest_transform
    from ._parametric.fits import fit_families
    from ._parametric.gaussian import GaussianPrior, fit_gaussian
    from ._parametric.mixture import fit_mixture
    from ._profile.table import profile

__all__ = [
    "KDE",
    "GaussianPrior",
    "Sketch",
    "density",
    "dip_test",
    "find_extrema",
    "find_modes",
    "fit_families",
    "fit_gaussian",
    "fit_mixture",
    "modality_test",
    "profile",
    "score_bandwidths",
    "select_bandwidth",
    "smooth",
    "suggest_transform",
    "unidip",
]

# Each name is imported on first use, so that a program pays only for the features it calls.
_HOMES = {
    "GaussianPrior": "_parametric.gaussian",
    "KDE": "_kde",
    "Sketch": "_data.sketch",
    "density": "_kde",
    "dip_test": "_modality.dip",
    "find_extrema": "_density.extrema",
    "find_modes": "_modality.modes",
    "fit_families": "_parametric.fits",
    "fit_gaussian": "_parametric.gaussian",
    "fit_mixture": "_parametric.mixture",
    "modality_test": "_modality.api",
    "profile": "_profile.table",
    "score_bandwidths": "_bandwidth.api",
    "select_bandwidth": "_bandwidth.api",
    "smooth": "_modality.smooth",
    "suggest_transform": "_parametric.advice",
    "unidip": "_modality.unidip",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("fastkde-numba")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
