"""The shape of a large dataset: its density, its bandwidth and its modes."""

import importlib
from typing import TYPE_CHECKING

from ._engine.locks import IMPORTING
from ._pickling import VERSION

__version__ = VERSION

__all__ = [
    "KDE",
    "Atom",
    "CategoryProfile",
    "ColumnProfile",
    "Comparison",
    "DipResult",
    "Estimates",
    "Extremum",
    "FamilyFit",
    "Fits",
    "Gaussian",
    "GaussianMixture",
    "GaussianPrior",
    "Histogram",
    "ModalityResult",
    "Mode",
    "ModeEvidence",
    "Modes",
    "Outliers",
    "Peak",
    "Profile",
    "Region",
    "Sketch",
    "Suggestion",
    "compare",
    "density",
    "dip_test",
    "each",
    "find_extrema",
    "find_modes",
    "fit_families",
    "fit_gaussian",
    "fit_mixture",
    "kdeplot",
    "modality_test",
    "profile",
    "score_bandwidths",
    "score_rows",
    "select_bandwidth",
    "smooth",
    "suggest_transform",
    "unidip",
]

_HOMES = {
    "_data.histogram": ("Histogram",),
    "_bandwidth.api": ("score_bandwidths", "select_bandwidth"),
    "_data.sketch": ("Sketch",),
    "_density.extrema": ("Extremum", "find_extrema"),
    "_density.model": ("Atom", "Peak"),
    "_each": ("each",),
    "_estimates": ("Estimates",),
    "_compare.api": ("compare",),
    "_compare.result": ("Comparison", "Region"),
    "_kde": ("KDE", "density"),
    "_scores": ("score_rows",),
    "_modality.api": ("ModalityResult", "ModeEvidence", "modality_test"),
    "_modality.dip": ("DipResult", "dip_test"),
    "_modality.find": ("find_modes",),
    "_modality.modes": ("Mode", "Modes"),
    "_modality.smooth": ("smooth",),
    "_modality.unidip": ("unidip",),
    "_parametric.advice": ("Suggestion", "suggest_transform"),
    "_parametric.family_fit": ("FamilyFit",),
    "_parametric.fits": ("Fits", "fit_families"),
    "_parametric.gaussian": ("Gaussian", "GaussianPrior", "fit_gaussian"),
    "_parametric.mixture": ("GaussianMixture", "fit_mixture"),
    "_plots.kdeplot": ("kdeplot",),
    "_profile.categories": ("CategoryProfile",),
    "_profile.column": ("ColumnProfile", "Outliers"),
    "_profile.result": ("Profile",),
    "_profile.table": ("profile",),
}

if TYPE_CHECKING:
    from ._bandwidth.api import score_bandwidths, select_bandwidth
    from ._compare.api import compare
    from ._compare.result import Comparison, Region
    from ._data.histogram import Histogram
    from ._data.sketch import Sketch
    from ._density.extrema import Extremum, find_extrema
    from ._density.model import Atom, Peak
    from ._each import each
    from ._estimates import Estimates
    from ._kde import KDE, density
    from ._modality.api import ModalityResult, ModeEvidence, modality_test
    from ._modality.dip import DipResult, dip_test
    from ._modality.find import find_modes
    from ._modality.modes import Mode, Modes
    from ._modality.smooth import smooth
    from ._modality.unidip import unidip
    from ._parametric.advice import Suggestion, suggest_transform
    from ._parametric.family_fit import FamilyFit
    from ._parametric.fits import Fits, fit_families
    from ._parametric.gaussian import Gaussian, GaussianPrior, fit_gaussian
    from ._parametric.mixture import GaussianMixture, fit_mixture
    from ._plots.kdeplot import kdeplot
    from ._profile.categories import CategoryProfile
    from ._profile.column import ColumnProfile, Outliers
    from ._profile.result import Profile
    from ._profile.table import profile
    from ._scores import score_rows
else:

    def __getattr__(name: str) -> object:
        """Import each name on first use, so that a program pays only for what it calls."""
        for home, names in _HOMES.items():
            if name in names:
                with IMPORTING:
                    globals()[name] = getattr(importlib.import_module(f".{home}", __name__), name)
                return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
