"""The names and units of the data's columns: how points get in, and results out."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._engine.compile import Floats, frozen
from .._types import Name, Values
from .categories import Category
from .containers import as_column, frame_columns, is_frame
from .frames import by_name
from .options import as_count, counted
from .units import PLAIN, Units


@dataclass(frozen=True)
class Space:
    """`names` are those of a data frame's columns, or None."""

    units: tuple[Units, ...]
    names: tuple[Name, ...] | None = None

    @property
    def dimensions(self) -> int:
        return len(self.units)

    @property
    def scales(self) -> Floats:
        """The user's units in one internal unit, along each axis."""
        return np.array([units.scale for units in self.units])

    def label(self, axis: int) -> str:
        return f"column {axis}" if self.names is None else f"column {self.names[axis]!r}"

    def axis(self, key: Name, name: str) -> int:
        """The position of an axis given by its name or its position."""
        if self.names is not None and key in self.names:
            return self.names.index(key)
        if isinstance(key, str):
            raise ValueError(f"{name} names {key!r}, but the columns are {self.names or 'unnamed'}")
        return (
            as_count(key, f"an axis in {name}", -self.dimensions, self.dimensions - 1)
            % self.dimensions
        )

    def take(self, axes: Sequence[int]) -> "Space":
        names = self.names and tuple(self.names[axis] for axis in axes)
        return Space(tuple(self.units[axis] for axis in axes), names)

    def per_axis(self, option: Any, name: str, default: object, pairs: bool = False) -> list[Any]:
        """An option for each axis, from one for all, one each, or a dict by name or position."""
        if self.dimensions == 1 or isinstance(option, str) or not np.iterable(option):
            return [option] * self.dimensions
        if isinstance(option := by_name(option, self.names, name), Mapping):
            chosen = {self.axis(key, name): value for key, value in option.items()}
            return [chosen.get(axis, default) for axis in range(self.dimensions)]
        items = list(option)
        one_pair = len(items) == 2 and not any(map(np.iterable, items)) and items != [None, None]
        if pairs and one_pair:
            return [option] * self.dimensions
        if len(items) != self.dimensions:
            raise ValueError(
                f"{name} has {len(items)} entries, but data has {self.dimensions} columns; "
                "pass one each"
            )
        return items

    def per_volume(self, densities: Floats) -> Floats:
        """Internal densities as densities in the user's units."""
        for units in self.units:  # one at a time, since the product of the scales may overflow
            if units.scale != 1:
                with np.errstate(over="ignore"):
                    densities = densities / units.scale
        return densities

    @property
    def log_volume(self) -> float:
        return math.fsum(math.log(units.scale) for units in self.units)

    def inward(self, points: object, name: str) -> tuple[Floats, tuple[int, ...]]:
        """Points as internal rows, and the shape of one result per point."""
        if self.dimensions == 1:
            values = self.units[0].inward(points, name)
            return frozen(values.reshape(-1, 1)), values.shape
        if (
            type(points) is np.ndarray
            and points.dtype.kind == "f"
            and points.shape[-1:] == (self.dimensions,)
            and all(units is PLAIN for units in self.units)
        ):
            return frozen(points.reshape(-1, self.dimensions)), points.shape[:-1]
        parts = self._columns_of(points, name)
        if len(parts) != self.dimensions:
            raise ValueError(
                f"{name} has {counted(len(parts), 'value')} per point, but the data have "
                f"{self.dimensions} columns; pass shape (m, {self.dimensions}), "
                "transposing if need be"
            )
        inner = [units.inward(part, name) for units, part in zip(self.units, parts, strict=True)]
        if len({part.shape for part in inner}) > 1:
            raise ValueError(
                f"the columns of {name} differ in length; pass a value of each per point"
            )
        return frozen(np.stack(inner, axis=-1).reshape(-1, self.dimensions)), inner[0].shape

    def inward_rows(self, points: object, name: str) -> tuple[Floats, tuple[int, ...]]:
        """The same, but a table of one column gives one result for each row."""
        rows, shape = self.inward(points, name)
        return rows, shape[:1] if self.dimensions == 1 and shape[1:] == (1,) else shape

    def _columns_of(self, points: object, name: str) -> list[object]:
        own = self.names
        points = frame_columns(points) if is_frame(points) else by_name(points, own, name)
        if (
            isinstance(points, list)
            and points
            and isinstance(by_name(points[0], own, name), Mapping)
        ):
            rows = [by_name(row, own, name) for row in points]
            points = {key: [row.get(key) for row in rows] for key in rows[0]}
        if isinstance(named := points, Mapping):
            if own is not None and set(own) <= set(named):
                return [named[key] for key in own]  # by name, in any order
            if own is not None and all(isinstance(key, str) for key in (*named, *own)):
                raise ValueError(f"{name} has columns {tuple(named)}, but the data have {own}")
            return list(named.values())
        if isinstance(points, np.ma.MaskedArray):
            array = np.ma.filled(points.astype(float), np.nan)
        elif len(set(map(type, self.units))) == 1 and not isinstance(self.units[0], Category):
            array = as_column(points, name).array
        else:  # times or text beside numbers
            array = np.array(points, object)
        if array.size == 0:
            array = array.reshape(0, self.dimensions)
        return list(np.moveaxis(array, -1, 0)) if array.ndim else []

    def outward(self, rows: Floats) -> Values:
        """Internal rows in the user's units. One column loses its axis; mixed ones are objects."""
        if self.dimensions == 1:
            return self.units[0].outward(rows[:, 0] if rows.ndim > 1 else float(rows[0]))
        parts = [units.outward(rows[..., axis]) for axis, units in enumerate(self.units)]
        if len({getattr(part, "dtype", None) for part in parts}) > 1 or not hasattr(parts[0], "T"):
            boxed = np.empty(rows.shape, object)
            for axis, part in enumerate(parts):
                boxed[..., axis] = list(part) if np.ndim(part) else part
            return boxed
        return np.stack(parts, axis=-1)
