"""Turns a graph of objects into JSON and flat arrays, and back, by a fixed table of kinds.

A file can name only those kinds, so reading one runs no code but theirs.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from .._engine.compile import Floats, frozen


class Kind(NamedTuple):
    """How one sort of object is stored.

    `fields` lists the stored names. That of an array ends in its shape, such as `means[k,d]`, in
    which equal letters are equal lengths; a length `n?` may also be 0. Each field is the attribute
    of that name unless `sources` has a path or a function for it. `build` takes the fields by name,
    and `workers` too if the kind is `threaded`.
    """

    name: str
    holds: type | Callable[[object], bool]
    fields: str
    build: Callable[..., object]
    sources: Mapping[str, str | Callable[[Any], object]] = {}
    threaded: bool = False

    @property
    def shapes(self) -> dict[str, list[str]]:
        """By field; empty for one that is no array."""
        pairs = (field.removesuffix("]").partition("[") for field in self.fields.split())
        return {name: shape.split(",") if shape else [] for name, _, shape in pairs}

    def matches(self, item: object) -> bool:
        return isinstance(item, self.holds) if isinstance(self.holds, type) else self.holds(item)

    def field_of(self, item: object, name: str) -> object:
        source = self.sources.get(name, name)
        return attrgetter(source)(item) if isinstance(source, str) else source(item)


class Writer:
    """Each object follows those that it refers to, and one that is shared is stored once."""

    def __init__(self, kinds: Sequence[Kind]) -> None:
        self.objects: list[dict[str, object]] = []
        self.arrays: list[Floats] = []
        self._kinds = kinds
        # The items are kept, so that no id is used again.
        self._seen: dict[int, tuple[object, object]] = {}

    def encoded(self, item: object) -> object:
        if isinstance(item, np.bool_ | np.number) and not isinstance(item, np.timedelta64):
            item = item.item()
        if isinstance(item, float) and not math.isfinite(item):
            return {"float": str(item)}
        if item is None or isinstance(item, str | int | float):
            return item
        if type(item) in (tuple, list):
            return [self.encoded(part) for part in item]  # type: ignore[attr-defined]
        if id(item) not in self._seen:
            self._seen[id(item)] = item, self._reference(item)
        return self._seen[id(item)][1]

    def _reference(self, item: object) -> object:
        if isinstance(item, np.ndarray):
            self.arrays.append(item)
            return {"array": len(self.arrays) - 1}
        kind = next((kind for kind in self._kinds if kind.matches(item)), None)
        if kind is None:
            raise TypeError(
                f"a name or label of type {type(item).__name__} cannot be saved; "
                "turn it into text or a number before fitting"
            )
        fields = {name: self.encoded(kind.field_of(item, name)) for name in kind.shapes}
        self.objects.append({"kind": kind.name} | fields)
        return {"object": len(self.objects) - 1}


def last_object(header: Any, data: Floats, kinds: Sequence[Kind], workers: int | None) -> object:
    """Build every object of a header, in order."""
    stops = np.cumsum([math.prod(shape) for shape in header["arrays"]]).tolist()
    if stops[-1] != data.size:
        raise ValueError("its arrays do not fill it")
    pieces = zip(np.split(data, stops[:-1]), header["arrays"], strict=True)
    known: dict[str, Any] = {"array": [frozen(piece.reshape(shape)) for piece, shape in pieces]}
    known["object"] = built = []
    by_name = {kind.name: kind for kind in kinds}

    def decoded(value: object) -> object:
        if isinstance(value, dict):
            ((tag, content),) = value.items()
            return float(content) if tag == "float" else known[tag][content]
        return tuple(map(decoded, value)) if isinstance(value, list) else value

    for record in header["objects"]:
        kind = by_name[record["kind"]]
        fields = {name: decoded(record[name]) for name in kind.shapes}
        _check_shapes(kind, fields)
        built.append(kind.build(**fields, **{"workers": workers} if kind.threaded else {}))
    return built[-1]


def _check_shapes(kind: Kind, fields: dict[str, Any]) -> None:
    """Compiled loops trust the lengths of their arrays."""
    lengths: dict[str, int] = {}
    for name, letters in kind.shapes.items():
        if not letters or (letters[0].endswith("?") and not np.size(fields[name])):
            continue
        for letter, length in zip(letters, fields[name].shape, strict=True):
            if lengths.setdefault(letter.removesuffix("?"), length) != length:
                raise ValueError(f"the {name} of a {kind.name} have the wrong shape")
