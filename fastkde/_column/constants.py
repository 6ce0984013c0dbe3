"""Every tuned constant of the estimate. `python -m tools.tune_defaults` searches for them."""

import numpy as np

from .._engine.compile import Record, record_type

#: A constant whose name ends in `_growth` is the power of n / 1000 that multiplies its namesake.
TUNED = {
    # How far the cells reach past an end, in mean spacings of the outermost rows.
    "padding": 0.58,
    # Where the variances of the drift start: the global one, and the local ones.
    "global_start": 0.11,
    "global_start_growth": 0.4,
    "local_start": 1.8,
    "local_start_growth": 0.22,
    # How much more roughness than chance each variance must see in order to grow; and what
    # multiplies that in the bold lane, and in a valley.
    "global_doubt": 3.4,
    "local_doubt": 1.9,
    "local_doubt_growth": 0.071,
    "bold_doubt": 0.46,
    "valley_doubt": 0.74,
    # In degrees of freedom: how far the evidence for a local variance is pooled.
    "pooling": 0.77,
    # The most that a local variance may be, over the span of a cell.
    "roughest": 7.7,
    # In nats: the price of a degree of freedom, and the softness of the average of the lanes.
    "freedom_cost": 3.1,
    "temperature": 1.8,
    # In nats: the price of each kind of lane. A scale from a bound or from 0 is `natural`.
    "bold_cost": -0.53,
    "flat_cost": 0.33,
    "scale_cost": 6.4,
    "natural_cost": -1.6,
    "logit_cost": 11.0,
    "heavy_cost": 3.3,
    # What multiplies the most normal distance, in the stiff lane for heavy tails.
    "heavy_widening": 2.0,
    # The least distance to an origin, as a share of the outermost cell.
    "nearest": 0.084,
    # The rows expected beyond an end: their weight, the most that count, and their highest price.
    "end_pull": 1.8,
    "end_rows": 1.6,
    "cliff_cost": 9.4,
    # A tail: the most rows in it, its least shape, and its least fall over the range of the rows.
    "tail_rows": 1.3,
    "tail_shape": 0.28,
    "tail_fall": 2.9,
    # For the band: what multiplies the variance, and the bold lane's least weight in it.
    "inflation": 1.0,
    "bold_share": 0.3,
}


def as_record(constants: dict[str, float]) -> Record:
    return np.array([tuple(constants.values())], record_type(" ".join(constants)))[0]


CONSTANTS = as_record(TUNED)
