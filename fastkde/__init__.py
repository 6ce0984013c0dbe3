"""The shape of a large dataset: its density, its bandwidth and its modes."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .bandwidth.api import score_bandwidths, select_bandwidth
    from .estimate.extrema import find_extrema
    from .estimate.kde import KDE, density
    from .modality.api import modality_test
    from .modality.dip import dip_test
    from .modality.modes import find_modes
    from .modality.smooth import smooth
    from .modality.unidip import unidip
    from .parametric.advice import suggest_transform
    from .parametric.fits import fit_families
    from .parametric.gaussian import GaussianPrior, fit_gaussian
    from .parametric.mixture import fit_mixture
    from .profiling.table import profile
    from .sample.sketch import Sketch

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
    "GaussianPrior": "parametric.gaussian",
    "KDE": "estimate.kde",
    "Sketch": "sample.sketch",
    "density": "estimate.kde",
    "dip_test": "modality.dip",
    "find_extrema": "estimate.extrema",
    "find_modes": "modality.modes",
    "fit_families": "parametric.fits",
    "fit_gaussian": "parametric.gaussian",
    "fit_mixture": "parametric.mixture",
    "modality_test": "modality.api",
    "profile": "profiling.table",
    "score_bandwidths": "bandwidth.api",
    "select_bandwidth": "bandwidth.api",
    "smooth": "modality.smooth",
    "suggest_transform": "parametric.advice",
    "unidip": "modality.unidip",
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
