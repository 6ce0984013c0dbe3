"""Rules of thumb, as statsmodels defines them."""

import numpy as np

from .._data.source import Source
from .._data.summary import Summary

#: (4 / 3) ** (1 / 5) is best for normal data; 0.9 is Silverman's (1986, equation 3.31).
FACTORS = {"scott": 1.059, "silverman": 0.9}
QUARTILES = np.array([0.25, 0.75])
#: The interquartile range of the standard normal distribution.
NORMAL_IQR = 1.349


def robust_scale(data: Source | Summary) -> float:
    """The lesser of the sd and the scaled IQR; the sd alone when the IQR is 0."""
    low, high = data.quantiles(QUARTILES)
    return min(data.sd, float(high - low) / NORMAL_IQR) or data.sd


def rule_of_thumb(source: Source, name: str) -> float:
    return FACTORS[name] * robust_scale(source) * source.summary.effective_size**-0.2
