"""One rung of a ladder of mixtures: add parts, improve them all, and score the held-out rows."""

from typing import NamedTuple

from .compile import Floats, jit, subroutine
from .em import Prior, Room, copy_part, expect, maximise, split
from .lanes import TILE
from .mixtures import Parts, Tiles, fill_logs, prepare


class Fold(NamedTuple):
    """The tiles from `first` to `stop` are held out, and their `weights` are 0."""

    tiles: Tiles
    weights: Floats
    rows: float
    first: int
    stop: int


class Plan(NamedTuple):
    """EM takes `quick_steps` on `batch` tiles, with this `inertia`; then `full_steps` on all."""

    batch: int
    inertia: float
    quick_steps: int
    full_steps: int


@subroutine
def add_parts(
    lower: Parts, newborn: Parts, parts: Parts, prior: Prior, noise: Floats, step: Floats
) -> None:
    """Fill `parts` with the `lower` and the `newborn` ones, and then by splitting the heaviest."""
    count, born = lower.weights.size, newborn.weights.size
    for k in range(count):
        copy_part(lower, k, parts, k)
    for k in range(born):
        copy_part(newborn, k, parts, count + k)
    for place in range(count + born, parts.weights.size):
        heaviest = 0
        for k in range(count):
            heaviest = k if parts.weights[k] > parts.weights[heaviest] else heaviest
        split(parts, heaviest, place, prior, noise[(count + heaviest) % noise.shape[0]], step)


@subroutine
def improve(fold: Fold, parts: Parts, prior: Prior, plan: Plan, room: Room) -> None:
    training, done = fold.tiles.values.shape[0] - (fold.stop - fold.first), 0
    for step in range(plan.quick_steps + plan.full_steps):
        count = min(plan.batch, training) if step < plan.quick_steps else training
        done = done if done + count <= training else 0
        expect(fold.tiles, fold.weights, fold.stop + done, count, parts, prior, room)
        maximise(fold.rows, plan.inertia * (count < training), prior, parts, room)
        done += count


@jit
def climb(
    fold: Fold,
    lower: Parts,
    newborn: Parts,
    parts: Parts,
    prior: Prior,
    plan: Plan,
    noise: Floats,
    room: Room,
    widths: Floats,
    held_logs: Floats,
) -> None:
    """`held_logs` gets a row for each of the `widths`."""
    add_parts(lower, newborn, parts, prior, noise, room.matrices[0, 0])
    improve(fold, parts, prior, plan, room)
    prepare(parts, prior.relative_floor, room.matrices[0], room.ready)
    for j in range(widths.size):
        out = held_logs[j][fold.first * TILE :]
        fill_logs(fold.tiles, fold.first, fold.stop, room.ready, widths[j], room.terms, out)
