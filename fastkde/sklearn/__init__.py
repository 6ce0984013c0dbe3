"""Estimators for scikit-learn."""

import importlib.util

if importlib.util.find_spec("sklearn") is None:
    raise ImportError('fastkde.sklearn needs an extra: pip install "fastkde-numba[sklearn]"')

from .classifier import DensityClassifier
from .kernel_density import KernelDensity
from .outliers import DensityOutlierDetector
from .transformers import AutoTransformer, DensityQuantileTransformer, ModeDiscretizer

__all__ = [
    "AutoTransformer",
    "DensityClassifier",
    "DensityOutlierDetector",
    "DensityQuantileTransformer",
    "KernelDensity",
    "ModeDiscretizer",
]
