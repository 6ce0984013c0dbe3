"""Adds normal parts to a grid of up to three axes, each part only where it reaches."""

import numpy as np

from .compile import Floats, frozen, jit
from .lanes import TILE, exp, load, maximum, store
from .mixtures import Parts, Ready, aligned, prepared

#: In nats: a part of weight 1 reaches until it is this far below its own peak, 2e-7 of it.
REACH = 15.5
#: A lighter part stops where it has left out as much mass, but goes at least this far.
LEAST_REACH = 11.0
#: Single precision serves if no part changes by more nats than this over a unit of the last axis.
STEEPEST = 30.0


@jit
def _add_parts(x: Floats, y: Floats, z: Floats, ready: Ready, reaches: Floats, out: Floats) -> None:
    tiles = z.size // TILE
    for k in range(ready.heights.size):
        maps, reach = ready.maps[k], reaches[k]
        slope = maps[2, 3]
        for i in range(x.size):
            u = maps[0, 0] + maps[0, 1] * x[i]
            for j in range(y.size if u * u < reach else 0):
                v = maps[1, 0] + maps[1, 1] * x[i] + maps[1, 2] * y[j]
                used, offset = u * u + v * v, maps[2, 0] + maps[2, 1] * x[i] + maps[2, 2] * y[j]
                for tile in range(tiles if used < reach else 0):
                    low, high = (
                        offset + slope * z[tile * TILE],
                        offset + slope * z[tile * TILE + TILE - 1],
                    )
                    nearest = max(low, -high, 0.0)
                    if used + nearest * nearest < reach:
                        w, at = load(z, tile) * slope + offset, (i * y.size + j) * tiles + tile
                        logs = maximum((ready.heights[k] - used) - w * w, -80.0)
                        store(out, at, load(out, at) + exp(logs))


def parts_on_grid(parts: Parts, axes: list[Floats]) -> Floats:
    """The density on the grid of up to three rising axes, in single precision if that serves."""
    count, spare = parts.weights.size, 3 - len(axes)
    own = prepared(parts._replace(levels=np.ones((count, 0))))
    maps = np.zeros((count, 3, 4))
    maps[:, spare:, 0], maps[:, spare:, spare + 1 :] = own.maps[:, :, 0], own.maps[:, :, 1:]
    last = axes[-1].clip(-1e6, 1e6) if (maps[:, 2, 3] > 1e-3).all() else axes[-1]
    steepness = (maps[:, 2, 3] * (abs(parts.means[:, -1]) + 1)).max()
    single = steepness < STEEPEST and abs(own.heights).max() < 60 and abs(last).max() <= 1e6
    z = aligned((-(-last.size // TILE) * TILE,), np.float32 if single else np.float64)
    z[: last.size], z[last.size :] = last, last[-1]
    x, y = map(frozen, [np.zeros(1)] * spare + axes[:-1])
    out = aligned((x.size, y.size, z.size), z.dtype)
    reaches = np.maximum(REACH + np.log(np.minimum(parts.weights * count, 1) + 1e-300), LEAST_REACH)
    _add_parts(x, y, z, own._replace(maps=maps), reaches, out)
    return out[..., : last.size].reshape([axis.size for axis in axes])
