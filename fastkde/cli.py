"""The `fastkde` command."""

import argparse
import json
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NoReturn

import fastkde


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"fastkde: {message}; see fastkde --help\n")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser("fastkde", description="Show the shape of each numeric column of a table.")
    add = parser.add_argument
    add("file", help="CSV or TSV (gzipped too), Parquet, xlsx, JSON Lines, .npy, or - for stdin")
    add("--column", action="append", metavar="NAME", help="only this column; may be repeated")
    add("--by", metavar="NAME", help="also compare the groups that this column defines")
    add("--json", action="store_true", help="print JSON instead of a table")
    add("--html", metavar="OUT.html", help="save a self-contained report")
    add("--plot", metavar="OUT.png", help="save a plot of each column")
    add("--separator", metavar="CHAR", help="the field separator, if it is not found")
    add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark, . or ,")
    add("--dates", choices=("dmy", "mdy"), help="whether 01/02/2024 has the day or month first")
    add("--version", action="version", version=f"fastkde {fastkde.__version__}")
    return parser


def _run(options: argparse.Namespace) -> None:
    try:
        from tqdm import tqdm

        from .profiling.reading import read_table
    except ImportError as error:
        raise ValueError('the command needs an extra: pip install "fastkde-numba[cli]"') from error
    from .profiling.table import profile_columns

    separator = options.separator and options.separator.replace("\\t", "\t")
    if separator is not None and not (len(separator) == 1 and separator.isascii()):
        raise ValueError(f"--separator must be one plain character, or \\t; got {separator!r}")
    for output in filter(None, (options.html, options.plot)):
        if Path(output).resolve() == Path(options.file).resolve():
            raise ValueError(f"{output} is the file being read; choose another name for the output")
    table = read_table(options.file, separator, options.decimal, options.dates)
    progress = partial(tqdm, unit="column", delay=1, leave=False, disable=None)
    profile = profile_columns(
        list(table.columns), table.cells, table.parse, options.column, options.by, None, progress
    )
    if not profile:
        reasons = "; ".join(
            f"{name}: {reason}" for name, reason in list(profile.skipped.items())[:5]
        )
        raise ValueError(f"no column of {options.file} can be profiled ({reasons})")
    profile.skipped |= table.notes
    if options.html:
        profile.to_html(options.html)
    if options.plot:
        from .profiling.report import figure_of

        figure_of(profile).savefig(options.plot)
    shown = (
        json.dumps(profile.to_dict(), indent=1, allow_nan=False) if options.json else repr(profile)
    )
    encoding = sys.stdout.encoding or "utf-8"
    print(shown.encode(encoding, "replace").decode(encoding), flush=True)


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        _run(_parser().parse_args(arguments))
    except BrokenPipeError:  # the reader, such as head, has had enough
        return 0
    except (OSError, ValueError, MemoryError) as error:
        from .profiling.text import printable

        print(printable(f"fastkde: {error}"), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
