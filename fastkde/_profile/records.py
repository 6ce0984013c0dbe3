"""A profile as plain values."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np

from .._compare.result import Comparison
from .._data.censored import as_given
from .._data.coarse import Coarse
from . import text
from .categories import CategoryProfile
from .column import ColumnProfile, Profiled, shape_of
from .text import verdict


def plain(value: object) -> Any:
    """What strict JSON can hold: durations in seconds, times in ISO form, and no NaN."""
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, np.timedelta64):
        value = value / np.timedelta64(1, "s")
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, int | str):
        return value
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def _column_record(column: ColumnProfile) -> dict[str, object]:
    copied = (
        "name",
        "kind",
        "count",
        "missing",
        "infinite",
        "sketched",
        "unreadable",
        "unreadable_examples",
        "resolution",
        "bounds",
    )
    family = column.family
    return (
        {name: getattr(column, name) for name in copied}
        | {
            "bandwidth": column.kde.bandwidth,
            "transform": column.kde.transform,
            "atoms": [atom._asdict() for atom in column.atoms],
            "outliers": column.outliers._asdict(),
            "dip": column.dip and asdict(column.dip),
            "modes": [asdict(mode) for mode in column.modes],
            "family": family
            and {name: getattr(family, name) for name in ("name", "parameters", "bic", "distance")},
            "suggestion": asdict(column.suggestion),
            "verdict": verdict(column),
            "range": text.extremes(column),
            "median": text.median(column),
        }
        | _censoring_record(column)
        | _comparison_record(column.comparison)
    )


def _censoring_record(column: ColumnProfile) -> dict[str, object]:
    """A median that lies among the censored cells is not known."""
    if not isinstance(source := shape_of(column).model.source, Coarse):
        return {}
    (nodes, flags), (low, high) = as_given(source), text.extremes(column)
    counts = {
        "at_most": round(nodes.counts[flags < 0].sum()),
        "at_least": round(nodes.counts[flags > 0].sum()),
    }
    return {"censored": counts} | ({} if low <= text.median(column) <= high else {"median": None})


def _comparison_record(found: Comparison | None) -> dict[str, object]:
    if found is None:
        return {}
    regions = [asdict(region) for region in found.regions]
    regions = [{key: own[key] for key in own if key != "columns"} for own in regions]
    return {"comparison": {"pvalue": found.pvalue, "distance": found.distance, "regions": regions}}


def _category_record(column: CategoryProfile) -> dict[str, object]:
    shares = [{"value": value, "share": share} for value, share in column.shares.items()]
    record = {
        "name": column.name,
        "count": column.count,
        "missing": column.missing,
        "shares": shares,
    }
    return record | {"verdict": verdict(column)} | _comparison_record(column.comparison)


def table_record(profile: Profiled) -> dict[str, Any]:
    record = {
        "columns": [_column_record(column) for column in profile.values()],
        "categories": [_category_record(column) for column in profile.categories.values()],
        "skipped": [{"name": name, "reason": reason} for name, reason in profile.skipped.items()],
    }
    if profile.unmatched:
        record["unmatched"] = [
            {"name": name, "reason": why} for name, why in profile.unmatched.items()
        ]
    if profile.relations:
        record["relations"] = [asdict(region) for region, _ in profile.relations]
    if profile.missing_before:
        record["missing_before"] = [
            {"name": name, "share": share} for name, share in profile.missing_before.items()
        ]
    if profile.groups:
        record["groups"] = [
            {"value": value} | table_record(group) for value, group in profile.groups.items()
        ]
    return plain(record)


def flat_rows(profile: Profiled) -> list[dict[str, object]]:
    tables = [("(all)", profile), *profile.groups.items()]
    return (
        [
            ({"group": value} if profile.groups else {})
            | {
                name: getattr(column, name)
                for name in ("name", "kind", "count", "missing", "infinite", "resolution")
            }
            | {
                "outliers": column.outliers.total,
                "dip_pvalue": column.dip and column.dip.pvalue,
                "modes": len(column.modes),
                "family": column.family and column.family.name,
                "suggestion": column.suggestion.name,
                "verdict": verdict(column),
            }
            for value, table in tables
            for column in table.values()
        ]
        + [
            ({"group": value} if profile.groups else {})
            | {"name": name, "kind": "category", "count": column.count, "missing": column.missing}
            | {"verdict": verdict(column)}
            for value, table in tables
            for name, column in table.categories.items()
        ]
        + [
            {"name": name, "kind": "skipped", "verdict": reason}
            for name, reason in profile.skipped.items()
        ]
    )
