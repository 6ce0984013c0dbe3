"""Pickles carry the version that wrote them. These names must stay, for later versions to read."""

from collections.abc import Callable

VERSION = "0.2.0"


def check_version(version: str) -> None:
    if version != VERSION:
        raise ValueError(
            f"this pickle was written by fastkde {version}, but this is {VERSION}; fit it again, "
            "and store it with KDE.save or Sketch.save, which every later version reads"
        )


class _Stamp:
    """Checks the version as it is unpickled, before any class that may have moved is looked up."""

    def __reduce__(self) -> tuple[Callable[[str], None], tuple[str]]:
        return check_version, (VERSION,)


def rebuild(_checked: None, kind: type) -> object:
    return object.__new__(kind)


class Versioned:
    """A base for public classes whose pickles hold private ones."""

    __slots__ = ()

    def __reduce__(self) -> tuple[object, ...]:
        return rebuild, (_Stamp(), type(self)), self.__getstate__()
