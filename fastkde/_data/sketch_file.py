"""The file that holds a sketch. docs/large-data.md describes the format."""

import contextlib
import hashlib
import json
import os
import secrets
import struct
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .._engine.compile import Floats
from .._types import Name

MAGIC, VERSION = b"fastkde sketch\r\n", 1
_START = struct.Struct("<16sIIQ")  # magic, version, bytes of JSON, cells
KINDS = ("numbers", "times", "durations")


@dataclass(frozen=True)
class Header:
    """What the cells' floats stand for, with an entry for each axis.

    `lossy` marks integers or times that had more digits than a float keeps.
    """

    kinds: tuple[str, ...]
    zones: tuple[str | None, ...]
    lossy: tuple[bool, ...]
    names: tuple[Name, ...] | None
    weighted: bool


def write(path: str | os.PathLike[str], header: Header | None, lines: Floats) -> None:
    """Write beside the file and then rename, so that it is never seen half written."""
    text = json.dumps(header and asdict(header)).encode()
    content = _START.pack(MAGIC, VERSION, len(text), len(lines)) + text
    content += lines.astype("<f8").tobytes()
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"path is in {target.parent}, which is no folder; create it first")
    content += struct.pack("<I", zlib.crc32(content))
    prefix = f".{hashlib.sha256(os.fsencode(target.name)).hexdigest()[:12]}-"
    for left in target.parent.glob(f"{prefix}*.tmp"):  # by saves that were killed
        with contextlib.suppress(OSError):
            left.unlink()
    while not _replace(target, target.with_name(f"{prefix}{secrets.token_hex(8)}.tmp"), content):
        pass


def _replace(target: Path, temporary: Path, content: bytes) -> bool:
    """False if another save to the same path cleared the temporary file away."""
    try:
        with open(temporary, "xb") as file:
            file.write(content)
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


def read(path: str | os.PathLike[str]) -> tuple[Header | None, Floats]:
    with open(Path(path), "rb") as file:
        start = file.read(_START.size)
        if not start or not MAGIC.startswith(start[: len(MAGIC)]):
            raise ValueError(f"{path} is not a sketch file; pass one that Sketch.save wrote")
        _, version, length, cells = _START.unpack(start.ljust(_START.size, b"\0"))
        if version > VERSION:
            raise ValueError(
                f"{path} has sketch format version {version}, but this release reads up to "
                f"{VERSION}; upgrade to a newer fastkde"
            )
        content = start + file.read()
    try:
        if struct.pack("<I", zlib.crc32(content[:-4])) != content[-4:]:
            raise ValueError("its checksum is wrong")
        header = _header(json.loads(content[_START.size : _START.size + length]))
        dimensions = len(header.kinds) if header else 1
        lines = np.frombuffer(content[_START.size + length : -4], "<f8").astype(np.float64)
        return header, _checked(
            lines.reshape(cells, 4**dimensions + 2 + 2 * dimensions), dimensions
        )
    except (ValueError, TypeError, AttributeError) as error:
        message = f"{path} is truncated or damaged ({error}); copy or build it again"
        raise ValueError(message) from error


def _header(fields: dict[str, Any] | None) -> Header | None:
    if fields is None:
        return None
    fields = {key: tuple(v) if isinstance(v, list) else v for key, v in fields.items()}
    header = Header(**fields)
    lengths = set(
        map(len, (header.kinds, header.zones, header.lossy, header.names or header.kinds))
    )
    if lengths not in ({1}, {2}) or not set(header.kinds) <= set(KINDS):
        raise ValueError("its header is invalid")
    return header


def _checked(lines: Floats, dimensions: int) -> Floats:
    lows, highs = lines[:, 4**dimensions + 2 :: 2], lines[:, 4**dimensions + 3 :: 2]
    one_octave = lows.view(np.int64) >> 52 == highs.view(np.int64) >> 52
    filled = lines[:, [0, 4**dimensions]] > 0
    if not (np.isfinite(lines).all() and (one_octave & (lows <= highs)).all() and filled.all()):
        raise ValueError("its cells are invalid")
    return lines
