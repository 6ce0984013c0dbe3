"""Every tuned constant of the estimate. `python -m tools.tune_defaults` searches for them."""

import numpy as np

from .._engine.compile import Record, record_type

#: A constant whose name ends in `_growth` is the power of n / 1000 that multiplies its namesake.
TUNED = {
    # The cells, and the rows' mean spacing by which they reach past an end.
    "cells": 50.0,
    "padding": 1.2,
    # Where the variances start: the global one, the local ones, and those of the bold lane.
    "global_start": 0.068,
    "global_start_growth": 0.24,
    "local_start": 2.4,
    "bold_start": 2.1,
    # How much more roughness than chance each variance must see in order to grow.
    "global_doubt": 2.8,
    "local_doubt": 1.7,
    "bold_doubt": 0.81,
    "doubt_growth": 0.051,
    # In degrees of freedom: how far the evidence for a local variance is pooled.
    "pooling": 0.65,
    # The prior sd of the curvature, on a scale with an sd of 1.
    "curvature_sd": 16.0,
    # In nats: the prices of a degree of freedom and of a scale, and the softness of the average.
    "freedom_cost": 3.3,
    "freedom_cost_growth": 0.061,
    "scale_cost": 4.5,
    "natural_cost": -0.6,
    "flat_cost": 0.93,
    "bold_cost": 0.69,
    "temperature": 1.1,
    # The most rows in a tail, and the least shape of its generalised Pareto law.
    "tail_rows": 1.2,
    "tail_shape": 0.39,
    "tail_fall": 3.6,
    "end_pull": 1.8,
    "end_rows": 2.1,
    "cliff_cost": 4.4,
    "nearest": 0.2,
    "which": 3.0,
    "steps": 10.0,
    "logit_cost": 4.0,
    "asinh_cost": -0.54,
    "root_cost": -1.1,
    "pooling_growth": 0.066,
    "local_start_growth": -0.028,
    # The share of the variance of the log density that is added to it, as for a predictive mean.
    "lift": 0.0046,
    # For the band: what multiplies the variance, and the bold lane's least weight in it.
    "inflation": 1.0,
    "bold_share": 0.3,
}


def as_record(constants: dict[str, float]) -> Record:
    return np.array([tuple(constants.values())], record_type(" ".join(constants)))[0]


CONSTANTS = as_record(TUNED)
