"""Rules of thumb, as statsmodels defines them."""

import numpy as np

from .._data.rows import Sample
from .._data.summary import Summary

FACTORS = {"scott": 1.059, "silverman": 0.9}
QUARTILES = np.array([0.25, 0.75])
#: The interquartile range of the standard normal distribution.
NORMAL_IQR = 1.349


def robust_scale(data: Sample | Summary) -> float:
    """The lesser of the sd and the scaled IQR; the sd alone when the IQR is 0."""
    low, high = data.quantiles(QUARTILES)
    return min(data.sd, float(high - low) / NORMAL_IQR) or data.sd


def rule_of_thumb(sample: Sample, name: str) -> float:
    return FACTORS[name] * robust_scale(sample) * sample.summary.effective_size**-0.2
