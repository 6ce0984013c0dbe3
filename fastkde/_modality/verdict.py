"""One sentence on a column's modes, for `find_modes`, profiles and the command alike."""

from collections.abc import Sequence

import numpy as np

from .._data.options import counted
from .._data.printing import clock_text, exactly, length_text, roughly, share_text
from .._data.recording import WELL_REPEATED
from .._data.summary import Summary
from .._density.axis import UNBOUNDED
from .partition import Part, Partition

#: More modes than this are summed up.
MOST_NAMED = 4
#: A candidate is worth a mention up to this p-value.
MENTIONED_PVALUE = 0.2


def place_text(partition: Partition, value: float, rows: Summary) -> str:
    """An internal value, to within a fiftieth of the spread of the rows that it describes."""
    units = partition.model.units
    shown = units.outward(partition.ruler.shown(value))
    if isinstance(shown, np.timedelta64) and partition.model.axis.period == 86400:
        return clock_text(shown)
    low, high = rows.values[rows.cumulative[1:-1].searchsorted([0.1, 0.9])]
    spread = (high - low or rows.highs[-1] - rows.lows[0]) * units.scale
    if not spread:
        return exactly(shown)
    plain = isinstance(shown, float) and partition.ruler.turn is None
    within = (units.outward(min(rows.extent[0], value)), units.outward(max(rows.extent[1], value)))
    return roughly(shown, spread / 50, within if plain else UNBOUNDED)


def _are_counted(rows: Summary) -> bool:
    """Whether the values repeat so often that a peak is best named by one of them."""
    return not rows.widest and rows.counts.mean() >= WELL_REPEATED


def location_text(partition: Partition, part: Part) -> str:
    if part.atom:
        return exactly(partition.model.units.outward(part.location))
    if (discrete := partition.model.fit.discrete) is not None and _are_counted(part.rows):
        nearest = discrete.values.values[abs(discrete.values.values - part.location).argmin()]
        return exactly(partition.model.units.outward(float(nearest)))
    return place_text(partition, part.location, part.rows)


def _listed(partition: Partition, parts: Sequence[Part]) -> str:
    # Rare values join the nearest point mass, but its words speak of that value alone.
    own = (
        p.rows.weights[abs(p.rows.values - p.location).argmin()] if p.atom else p.rows.total_weight
        for p in parts
    )
    shares = np.fromiter(own, np.float64)
    shares /= partition.model.source.recording.values.total_weight
    places = []
    for i in np.sort(np.argsort(-shares, kind="stable")[:MOST_NAMED]):
        place = location_text(partition, parts[i])
        if parts[i].atom:
            place = f"{partition.model.surplus.get(parts[i].location, 'exactly')} {place}"
        places.append(f"{place} ({share_text(shares[i])})")
    return f"{'the largest ' * (len(parts) > MOST_NAMED)}at {', '.join(places)}".replace(
        "at at", "at"
    )


def _one_mode(partition: Partition) -> str:
    (part,) = partition.parts
    place = location_text(partition, part)
    if part.atom:
        return f"Always {place}" if part.rows.size == 1 else f"Nearly always {place}"
    if partition.flat:
        return "Flat"
    if partition.ruler.log is not None and not (
        partition.model.discrete and _are_counted(part.rows)
    ):
        in_logs = place_text(partition, partition.peak_of_the_logs, part.rows)
        place += f" (a log axis moves it to {in_logs})" * (in_logs != place)
    said = f"One peak, at {place}; no sure sign of a second mode"
    for other in partition.candidates[:1]:
        if other.pvalue is not None and other.pvalue <= MENTIONED_PVALUE:
            said += (
                f"; a possible one at {location_text(partition, other)} (p = {other.pvalue:.2g})"
            )
    return said


def _several_modes(partition: Partition) -> str:
    parts, valleys = partition.parts, partition.cuts.size
    said = f"{len(parts)} modes"
    if partition.ruler.log is not None and not all(part.atom for part in parts):
        said += " on a log scale"
    if valleys < MOST_NAMED or len(broad := partition.broad_parts) > valleys:
        return f"{said}, {_listed(partition, parts)}"
    atoms = [part for part in parts if part.atom]
    said += f", in {counted(len(broad), 'broad group')}"
    if atoms:
        said += f" and {counted(len(atoms), 'exact value')}"
    return f"{said}, {_listed(partition, sorted(broad + atoms, key=lambda part: part.location))}"


def _heaping(partition: Partition) -> str | None:
    recording, units = partition.model.source.recording, partition.model.units
    if recording.heap_step:
        step = length_text(units.length_outward(recording.heap_step))
        if recording.pooled:
            return f"Neighbouring counts are uneven, so values are pooled in steps of {step}"
        return f"Values heap on a step of {step}, which makes no modes"
    if recording.dispersion > 2:
        size = roughly(recording.effective_size, recording.effective_size / 20)
        return f"Values heap or repeat, so the rows count as about {size} independent ones"
    return None


def _beside_the_dip(partition: Partition, dip_pvalue: float | None) -> str | None:
    """What explains a dip test that disagrees. With none at hand, only what was ignored."""
    several, rejects = (
        len(partition.parts) > 1,
        dip_pvalue is not None and dip_pvalue <= partition.alpha,
    )
    if several:
        return None if rejects or dip_pvalue is None else "The dip test is too weak to see this"
    if partition.ignored.size:
        place = place_text(partition, float(partition.ignored[0]), partition.parts[0].rows)
        seen = "The dip test sees" if rejects else "There is"
        return f"{seen} a gap at {place} that is too narrow or shallow to count"
    if rejects and partition.ruler.log is not None:
        return "The dip test, which takes no logs, finds a valley"
    return "The dip test does find a valley, so one may be there" if rejects else None


def modes_verdict(partition: Partition, dip_pvalue: float | None = None) -> str:
    count = _one_mode(partition) if len(partition.parts) == 1 else _several_modes(partition)
    sentences = count, _beside_the_dip(partition, dip_pvalue), _heaping(partition)
    return ". ".join(filter(None, sentences)) + "."
