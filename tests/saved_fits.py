"""Estimates of every kind, and the answers that a saved one must keep."""

import numpy as np
import pandas as pd

from fastkde import KDE, Histogram, Sketch, each


def estimates(size=300):
    """By name, a function that makes each."""
    rng = np.random.default_rng(0)
    x, skewed, weights = rng.normal(size=size), rng.lognormal(size=size), rng.random(size)
    pair = np.column_stack([skewed, x + np.log(skewed)])
    times = pd.Timestamp("2024-06-01", tz="Asia/Tokyo") + pd.to_timedelta((1e5 * x).round(), "s")
    buckets = Histogram([0, 1, 2, 5, 10, np.inf], [500, 260, 190, 40, 90])
    frame = pd.DataFrame(
        {
            "price": skewed.round(2) * (x > -1),
            "when": times,
            "visits": rng.poisson(3 + 3 * (x > 0)),
            "shop": pd.Categorical(np.where(x > 0.5, "north", "south")),
            ("paid", 1): x > 0,
        }
    )
    return {
        "plain": lambda: KDE(skewed),
        "weighted": lambda: KDE(x, weights=weights, bounds=(-9, None)),
        "rounded": lambda: KDE(x.round(1)),
        "whole": lambda: KDE(frame.visits),
        "few": lambda: KDE(np.sign(x)),
        "point_mass": lambda: KDE(frame.price),
        "censored": lambda: KDE(np.minimum(skewed, 3), censored=skewed > 3),
        "buckets": lambda: KDE(buckets),
        "circle": lambda: KDE(x % 3, period=3),
        "times": lambda: KDE(times),
        "tiny": lambda: KDE(1e-30 * x),
        "wider": lambda: KDE(skewed, adjust=2),
        "batched": lambda: each(np.tile(x[:, None], 8))[3],
        "sketch": lambda: KDE(Sketch().update(x, weights=weights)),
        "textbook": lambda: KDE(x, bandwidth="sj"),
        "compact": lambda: KDE(x % 3, bandwidth=0.3, kernel="biweight", period=3),
        "adaptive": lambda: KDE(skewed, bandwidth=0.3, adaptive=True, transform="log"),
        "logit": lambda: KDE(weights, bandwidth=0.3, transform="logit", atoms=[weights[0]]),
        "asinh": lambda: KDE(x, bandwidth=0.2, transform="asinh", counts=2),
        "sqrt": lambda: KDE(skewed, bandwidth=0.2, transform="sqrt"),
        "textbook_buckets": lambda: KDE(buckets, bandwidth=0.5),
        "joint": lambda: KDE(pair, bandwidth="scott", bounds=[(0, None), None], counts=2),
        "joint_sketch": lambda: KDE(Sketch().update(pair, weights=weights), bandwidth=0.5),
        "joint_slice": lambda: KDE(pair, bandwidth=0.5).conditional({0: 1.0}),
        "table": lambda: KDE(frame),
        "table_gaps": lambda: KDE(
            frame.assign(price=frame.price.where(x < 1), later=frame.visits + 1), nan_policy="keep"
        ),
        "table_circle": lambda: KDE(pair % 3, period=[None, 3]),
        "table_margin": lambda: KDE(frame).marginal("price"),
        "table_labels": lambda: KDE(frame).conditional({"visits": 2}).marginal("shop"),
    }


def answers(kde, points):
    """Those that the stored numbers settle, with no random draw or search."""
    found = {"logpdf": kde.logpdf(points)}
    if points.shape[1] == 1:
        found |= {"cdf": kde.cdf(points), "pmf": kde.pmf(points)}
    return {name: np.ravel(values).tolist() for name, values in found.items()}
