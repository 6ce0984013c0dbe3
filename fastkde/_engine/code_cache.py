"""Keeps compiled loops on disk. A cache that is damaged or cannot be written only costs time."""

import contextlib
import hashlib
import os
import pickle
import secrets
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np

from .._pickling import VERSION

ENGINE = Path(__file__).parent
#: The folders that hold compiled code.
COMPILED = ENGINE, ENGINE.parent / "_column"
CHECKSUM_BYTES = 32


def _current_key() -> str:
    """Machine code holds its callees and their constants, so it depends on all their files."""
    versions = VERSION, numba.__version__, llvmlite.__version__, np.__version__, sys.version
    digest = hashlib.sha256(repr((versions, numba.config.BOUNDSCHECK, numba.config.OPT)).encode())
    for path in sorted(path for folder in COMPILED for path in folder.glob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


#: Taken at import: the files may be replaced later, while the old code runs on.
KEY = _current_key()


def folders() -> list[Path]:
    """Code is read from any of these, and written to the first that allows it."""
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    home = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or "~/.cache"
    roots = [chosen] if chosen else []
    roots += [str(ENGINE / "__pycache__"), os.path.expanduser(home)]
    return [Path(root, f"fastkde-{KEY}") for root in roots if not root.startswith("~")]


class CodeCache:
    """Stands in for a Numba dispatcher's own cache, with one file for each signature and CPU."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"
        self.cache_path = None

    def _file(self, signature: object, codegen: Any) -> str:
        target = repr((str(signature), codegen.magic_tuple())).encode()
        return f"{self._name}-{hashlib.sha256(target).hexdigest()[:16]}"

    def load_overload(self, signature: object, context: Any) -> object:
        from numba.core.compiler import CompileResult

        context.refresh()
        for folder in folders():
            with contextlib.suppress(OSError):
                content = (folder / self._file(signature, context.codegen())).read_bytes()
                checksum, code = content[:CHECKSUM_BYTES], content[CHECKSUM_BYTES:]
                if hashlib.sha256(code).digest() == checksum:
                    return CompileResult._rebuild(context, *pickle.loads(code))
        return None

    def save_overload(self, signature: object, result: Any) -> None:
        from numba.core.serialize import dumps

        if result.library.has_dynamic_globals:  # it holds addresses that only this process has
            return
        if _current_key() != KEY:  # a module that was imported since may be from the new files
            return
        code = dumps(result._reduce())
        for folder in folders():
            temporary = folder / f".{secrets.token_hex(8)}"
            try:
                folder.mkdir(parents=True, exist_ok=True)
                temporary.write_bytes(hashlib.sha256(code).digest() + code)
                temporary.replace(folder / self._file(signature, result.codegen))
                return
            except OSError:
                with contextlib.suppress(OSError):
                    temporary.unlink()

    def flush(self) -> None:
        """Numba calls this before compiling again. The files stay right, so they are kept."""
