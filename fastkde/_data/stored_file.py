"""What the files of sketches and of fits share: a JSON header, float64 data and a checksum."""

import contextlib
import hashlib
import json
import os
import secrets
import struct
import zlib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._engine.compile import Floats

Contents = TypeVar("Contents")
_START = struct.Struct("<16sIIQ")  # magic, version, bytes of JSON, a count
_CHECKSUM = struct.Struct("<I")


class Format(NamedTuple):
    """`noun` and `writer` name the file and its source in a message."""

    magic: bytes
    version: int
    noun: str
    writer: str

    def write(
        self, path: str | os.PathLike[str], header: object, count: int, arrays: Iterable[Floats]
    ) -> None:
        """Write beside the file and then rename, so that it is never seen half written."""
        text = json.dumps(header, allow_nan=False).encode()
        pieces: list[Any] = [_START.pack(self.magic, self.version, len(text), count), text]
        pieces += [np.ascontiguousarray(array, "<f8").ravel().data for array in arrays]
        checksum = 0
        for piece in pieces:
            checksum = zlib.crc32(piece, checksum)
        pieces.append(_CHECKSUM.pack(checksum))
        target = _as_path(path).resolve()
        if not target.parent.is_dir():
            raise FileNotFoundError(
                f"path is in {target.parent}, which is no folder; create it first"
            )
        if target.is_dir() or os.fspath(path).endswith(("/", os.sep)):
            raise IsADirectoryError(f"path names the folder {target}; pass the name of a file")
        prefix = f".{hashlib.sha256(os.fsencode(target.name)).hexdigest()[:12]}-"
        for left in target.parent.glob(f"{prefix}*.tmp"):  # by saves that were killed
            with contextlib.suppress(OSError):
                left.unlink()
        while not _replace(target, target.with_name(f"{prefix}{secrets.token_hex(8)}.tmp"), pieces):
            pass

    def read(
        self, path: str | os.PathLike[str], decode: Callable[[Any, int, Floats], Contents]
    ) -> Contents:
        """`decode` takes the header, the count and all the data."""
        with open(_as_path(path), "rb") as file:
            start = file.read(_START.size)
            if not start or not self.magic.startswith(start[: len(self.magic)]):
                raise ValueError(
                    f"{path} is not a {self.noun} file; pass one that {self.writer} wrote"
                )
            _, version, length, count = _START.unpack(start.ljust(_START.size, b"\0"))
            if version > self.version:
                raise ValueError(
                    f"{path} has {self.noun} format version {version}, but this release reads "
                    f"up to {self.version}; upgrade to a newer fastkde"
                )
            rest = memoryview(file.read())
        try:
            content, checksum = rest[: -_CHECKSUM.size], rest[-_CHECKSUM.size :]
            if _CHECKSUM.pack(zlib.crc32(content, zlib.crc32(start))) != checksum:
                raise ValueError("its checksum is wrong")
            data = np.frombuffer(content[length:], "<f8").astype(np.float64)
            return decode(json.loads(bytes(content[:length])), count, data)
        except (ValueError, TypeError, AttributeError, LookupError, ArithmeticError) as error:
            message = f"{path} is truncated or damaged ({error}); copy or build it again"
            raise ValueError(message) from error


def _as_path(path: str | os.PathLike[str]) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path must be a string or a path; got {type(path).__name__}")
    return Path(path)


def _replace(target: Path, temporary: Path, pieces: Sequence[bytes]) -> bool:
    """False if another save to the same path cleared the temporary file away."""
    try:
        with open(temporary, "xb") as file:
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        with contextlib.suppress(FileNotFoundError):
            if target.is_file():
                temporary.chmod(target.stat().st_mode)
            temporary.replace(target)
            return True
        return False
    finally:
        temporary.unlink(missing_ok=True)
