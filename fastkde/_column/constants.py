"""Every tuned constant of the estimate. `python -m tools.tune_defaults` searches for them."""

import numpy as np

from .._engine.compile import Record, record_type

#: A constant whose name ends in `_growth` is the power of n / 1000 that multiplies its namesake.
TUNED = {
    # How far the cells reach past an end, in mean spacings of the outermost rows.
    "padding": 1.3,
    # Where the variances of the drift start: the global one, and the local ones.
    "global_start": 0.38,
    "global_start_growth": 0.49,
    "local_start": 0.9,
    "local_start_growth": 0.49,
    # How much more roughness than chance each variance must see in order to grow; and what
    # multiplies that in the bold lane, and in a valley.
    "global_doubt": 3.5,
    "local_doubt": 2.0,
    "local_doubt_growth": 0.064,
    "bold_doubt": 0.4,
    "valley_doubt": 0.58,
    # In degrees of freedom: how far the evidence for a local variance is pooled.
    "pooling": 0.66,
    # The most that a local variance may be, over the span of a cell.
    "roughest": 13.0,
    # In nats: the price of a degree of freedom, and the softness of the average of the lanes.
    "freedom_cost": 3.0,
    "temperature": 2.1,
    # In nats: the price of each kind of lane. A scale from a bound or from 0 is `natural`.
    "bold_cost": -1.1,
    "flat_cost": -0.73,
    "scale_cost": 7.4,
    "natural_cost": -1.5,
    "logit_cost": 13.0,
    "heavy_cost": 2.2,
    # What multiplies the most normal distance, in the stiff lane for heavy tails.
    "heavy_widening": 2.0,
    # The least distance to an origin, as a share of the outermost cell.
    "nearest": 0.18,
    # The rows expected beyond an end: their weight, the most that count, and their highest price.
    "end_pull": 1.3,
    "end_rows": 2.5,
    "cliff_cost": 8.2,
    # A tail: the most rows in it, how its shape grows with Hill's estimate, and from where;
    # and its least fall over the range of the rows.
    "tail_rows": 1.4,
    "tail_gain": 4.8,
    "tail_onset": 0.33,
    "tail_fall": 2.7,
    # The share of its variance that is added to the log density, as for a predictive mean.
    "lift": 0.13,
    # For the band: what multiplies the variance, and the bold lane's least weight in it.
    # The search leaves these alone; `python -m bench.bands` prints their effect.
    "inflation": 1.4,
    "inflation_growth": -0.08,
    "bold_share": 0.45,
}


def as_record(constants: dict[str, float]) -> Record:
    return np.array([tuple(constants.values())], record_type(" ".join(constants)))[0]


CONSTANTS = as_record(TUNED)
