"""A profile as plain values."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np

from .column import ColumnProfile, Profiled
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
    return {name: getattr(column, name) for name in copied} | {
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
    }


def table_record(profile: Profiled) -> dict[str, Any]:
    record = {
        "columns": [_column_record(column) for column in profile.values()],
        "skipped": [{"name": name, "reason": reason} for name, reason in profile.skipped.items()],
    }
    if profile.groups:
        record["groups"] = [
            {"value": value} | table_record(group) for value, group in profile.groups.items()
        ]
    return plain(record)


def flat_rows(profile: Profiled) -> list[dict[str, object]]:
    tables = [("(all)", profile), *profile.groups.items()]
    return [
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
    ] + [
        {"name": name, "kind": "skipped", "verdict": reason}
        for name, reason in profile.skipped.items()
    ]
