"""One rung of a ladder of mixtures: add parts, improve them all, and score the held-out rows."""

from typing import NamedTuple

from .compile import Floats, jit
from .em import Prior, Room, copy_part, expect, maximise, split
from .kd_cells import Cells, add_births
from .lanes import TILE
from .mixtures import Parts, Ready, Tiles, fill_logs, prepare


class Fold(NamedTuple):
    """The tiles from `first` to `stop` are held out, and their `weights` are 0."""

    tiles: Tiles
    weights: Floats
    rows: float
    first: int
    stop: int
    cells: Cells
    #: The log density of each row's levels if they were independent.
    level_logs: Floats
    logs: Floats


class Plan(NamedTuple):
    """EM takes `quick_steps` on `batch` tiles each, and then `full_steps` on all."""

    most_births: int
    birth_price: float
    batch: int
    quick_steps: int
    full_steps: int


@jit
def add_parts(
    fold: Fold, lower: Parts, parts: Parts, prior: Prior, plan: Plan, noise: Floats, room: Room
) -> int:
    """Fill the places beyond the `lower` parts with births, and then by splitting the heaviest."""
    count, born = lower.weights.size, 0
    for k in range(count):
        copy_part(lower, k, parts, k)
    if plan.most_births:
        ready = room.ready
        ready = Ready(ready.heights[:count], ready.maps[:count], ready.levels[:count])
        prepare(lower, prior.relative_floor, room.matrices[0], ready)
        fill_logs(fold.tiles, 0, fold.tiles.values.shape[0], ready, 1.0, room.terms, fold.logs)
        for i in range(fold.level_logs.size):
            fold.logs[i] -= fold.level_logs[i]
        born = add_births(
            fold.cells, fold.weights, fold.logs, plan.birth_price, parts, count, plan.most_births
        )
    for place in range(count, count + born):
        for level in range(prior.shares.size):
            parts.levels[place, level] = prior.shares[level]
    for place in range(count + born, parts.weights.size):
        heaviest = 0
        for k in range(count):
            heaviest = k if parts.weights[k] > parts.weights[heaviest] else heaviest
        split(parts, heaviest, place, prior, noise[place % noise.shape[0]], room.matrices[0, 0])
    return born


@jit
def improve(fold: Fold, parts: Parts, prior: Prior, plan: Plan, room: Room) -> None:
    training, done = fold.tiles.values.shape[0] - (fold.stop - fold.first), 0
    for step in range(plan.quick_steps + plan.full_steps):
        count = min(plan.batch, training) if step < plan.quick_steps else training
        done = done if done + count <= training else 0
        expect(fold.tiles, fold.weights, fold.stop + done, count, parts, prior, room)
        maximise(fold.rows, prior, parts, room)
        done += count


@jit
def climb(
    fold: Fold,
    lower: Parts,
    parts: Parts,
    prior: Prior,
    plan: Plan,
    noise: Floats,
    room: Room,
    widths: Floats,
    held_logs: Floats,
) -> int:
    """`held_logs` gets a row for each of the `widths`. Returns the number of births."""
    born = add_parts(fold, lower, parts, prior, plan, noise, room)
    improve(fold, parts, prior, plan, room)
    prepare(parts, prior.relative_floor, room.matrices[0], room.ready)
    for j in range(widths.size):
        out = held_logs[j][fold.first * TILE :]
        fill_logs(fold.tiles, fold.first, fold.stop, room.ready, widths[j], room.terms, out)
    return born
