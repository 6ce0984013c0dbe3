"""The comparison of two tables: each column, its missing cells, and each pair of columns."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._data.categories import Category
from .._data.options import counted
from .._data.printing import column_text
from .._data.space import Space
from .._types import Name
from .columns import LEAST_PVALUE
from .relations import (
    MISSING,
    Relation,
    relations,
)
from .result import MOST_NAMED, Comparison, Region, Scatter, against, pvalue_text
from .shared import Shared, Side

#: The rows of each table that are kept for a plot.
SHOWN_ROWS = 50_000


def _joint_region(found: Relation, shared: Sequence[Shared]) -> tuple[Region, str]:
    pair = [shared[i] for i in found.columns]
    lows, highs, places = zip(
        *(column.span(*run) for column, run in zip(pair, found.runs, strict=True)), strict=True
    )
    first, second = found.shares
    names = tuple(column.name for column in pair)
    region = Region(lows, highs, first / second if second else np.inf, found.shares, names)
    phrases = [f"{column_text(name)} {place}" for name, place in zip(names, places, strict=True)]
    given = int(np.ptp(found.given, axis=1).argmax())
    return region, (
        f"The relation of {' and '.join(map(column_text, names))} differs: of the rows with "
        f"{phrases[given]}, {against(*found.given[given])} have {phrases[1 - given]}."
    )


def _scatter(pair: Sequence[Shared], sides: Sequence[Side]) -> Scatter | None:
    """None unless both columns have an order, and both tables some rows with both."""
    if any(isinstance(column.cells.units, Category) for column in pair):
        return None
    rows, weights = [], []
    for i, side in enumerate(sides):
        some = np.random.default_rng(0).choice(side.size, min(SHOWN_ROWS, side.size), replace=False)
        own = np.column_stack([column.values(i)[some] for column in pair])
        whole = ~np.isnan(own).any(axis=1)
        rows.append(own[whole])
        weights.append(
            (side.amounts.sums[some] if side.amounts.sums.size else np.ones(some.size))[whole]
        )
    space = Space(tuple(c.cells.units for c in pair), tuple(column_text(c.name) for c in pair))
    return (
        Scatter(space, tuple(c.name for c in pair), rows, weights)
        if all(map(np.any, weights))
        else None
    )


def _shared_columns(
    sides: Sequence[Side], workers: int | None
) -> tuple[list[Shared], dict[Name, str]]:
    shared, unmatched = [], {}
    for name in {**sides[0].columns, **sides[1].columns}:
        if not all(has := [name in side.columns for side in sides]):
            unmatched[name] = f"only the {'first' if has[0] else 'second'} table has it"
            continue
        try:
            shared.append(Shared(name, sides, workers))
        except (ValueError, TypeError) as error:
            unmatched[name] = str(error)
    return shared, unmatched


def _listed(names: Sequence[Name]) -> str:
    more = f" and {len(names) - 2 * MOST_NAMED} more" * (len(names) > 2 * MOST_NAMED)
    return ", ".join(map(column_text, names[: 2 * MOST_NAMED])) + more


def _pairs(
    shared: Sequence[Shared], sides: Sequence[Side], with_gaps: bool, workers: int | None
) -> list[Relation]:
    """The surest first."""
    classed = [own.classed if with_gaps else own.classed.without_gaps() for own in shared]
    found = relations(classed, [side.amounts for side in sides], workers)
    return sorted(found, key=lambda pair: pair.pvalue)


def changed_relations(sides: Sequence[Side], alpha: float) -> list[tuple[Region, str]]:
    """The pairs alone, each with its sentence."""
    shared = _shared_columns(sides, None)[0]
    pairs = _pairs(shared, sides, True, None) if shared else []
    return [_joint_region(pair, shared) for pair in pairs if pair.pvalue <= alpha]


def compare_tables(
    sides: Sequence[Side],
    alpha: float,
    with_gaps: bool,
    rng: np.random.Generator,
    workers: int | None,
) -> Comparison:
    """Half of `alpha` goes to the columns, and half to their pairs."""
    shared, unmatched = _shared_columns(sides, workers)
    if not shared:
        reasons = "; ".join(
            f"{column_text(name)}: {why}" for name, why in list(unmatched.items())[:4]
        )
        raise ValueError(
            f"no column of a can be compared with b ({reasons}); give their columns the same names"
        )
    halves = 1 + (len(shared) > 1)
    tests = halves * sum(1 + (with_gaps and column.gappy) for column in shared)
    columns = {c.name: c.compared(sides if with_gaps else None, alpha, tests, rng) for c in shared}
    changed = [name for name, found in columns.items() if found.regions]
    changed.sort(key=lambda name: -columns[name].distance)
    pairs = _pairs(shared, sides, with_gaps, workers)
    sure = [pair for pair in pairs if halves * pair.pvalue <= alpha]
    joint = [_joint_region(pair, shared) for pair in sure]
    regions = [
        replace(region, low=(region.low,), high=(region.high,), columns=(name,))
        for name in changed
        for region in columns[name].regions
    ]
    regions += [region for region, _ in joint]
    pvalues = [found.pvalue for found in columns.values()] + [halves * p.pvalue for p in pairs[:1]]
    pvalue = max(min(pvalues), LEAST_PVALUE)
    distances = [found.distance for found in columns.values()]
    distance = max(distances + [abs(pair.shares[0] - pair.shares[1]) for pair in sure])
    words = [f"{'Differs' if regions else 'No sure difference'} from the second table"]
    words[0] += f" ({pvalue_text(pvalue)})" + f" in {_listed(changed)}" * bool(changed) + "."
    words += [sentence for _, sentence in joint[: MOST_NAMED - 1]]
    if (left := len(joint) - MOST_NAMED + 1) > 0:
        words.append(
            f"So {'does that' if left == 1 else 'do those'} of {counted(left, 'more pair')}."
        )
    words += [f"Not compared: {_listed(list(unmatched))}."] * bool(unmatched)
    with_values = [pair for pair in sure if all(start != MISSING for start, _ in pair.runs)]
    drawn = [shared[i] for i in with_values[0].columns] if with_values else shared
    drawn = drawn if len(drawn) == 2 else []
    first = changed[0] if changed else (drawn or shared)[0].name
    return Comparison(
        pvalue,
        distance,
        tuple(regions),
        " ".join(words),
        (drawn and _scatter(drawn, sides)) or (),
        first,
        columns,
        unmatched,
    )
