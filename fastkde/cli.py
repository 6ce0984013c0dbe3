"""The `fastkde` command."""

import argparse
import json
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import fastkde


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"fastkde: {message}; see fastkde --help\n")


if TYPE_CHECKING:
    from ._compare.shared import Side


def _parser() -> argparse.ArgumentParser:
    parser = _Parser("fastkde", description="Show the shape of each numeric column of a table.")
    add = parser.add_argument
    add(
        "files",
        nargs="*",
        metavar="FILE",
        help="CSV or TSV (gzipped too), Parquet, xlsx, JSON, .npy, or - for stdin; "
        "several files, or a pattern, are one table",
    )
    add("--column", action="append", metavar="NAME", help="only this column; may be repeated")
    add("--by", metavar="NAME", help="also compare each group of this column with the rest")
    add("--against", metavar="FILE", help="compare each column with that of another file")
    add("--counts", metavar="COLUMN", help="the column that says how often each row occurred")
    add("--json", action="store_true", help="print JSON instead of a table")
    add("--html", metavar="OUT.html", help="save a self-contained report")
    add("--plot", metavar="OUT.png", help="save a plot of each column")
    add("--separator", metavar="CHAR", help="the field separator, if it is not found")
    add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark, . or ,")
    add("--dates", choices=("dmy", "mdy"), help="whether 01/02/2024 has the day or month first")
    add("--encoding", metavar="NAME", help="the text encoding, if it is not found")
    add("--stream", action="store_true", help="read in blocks, as large files always are")
    add("--scheduler", metavar="ADDRESS", help="read the files on this Dask cluster")
    add("--precompile", action="store_true", help="compile every loop now, as for an image")
    add("--version", action="version", version=f"fastkde {fastkde.__version__}")
    return parser


def _profile(
    options: argparse.Namespace, names: Sequence[str], by: str | None
) -> tuple["fastkde.Profile", "Side | None"]:
    """Also the rows, if they are in memory and are to be compared."""
    try:
        from tqdm import tqdm

        from ._profile import streaming
        from ._reading import files
    except ImportError as error:
        raise ValueError('the command needs an extra: pip install "fastkde-numba[cli]"') from error
    from ._data.groups import Keys
    from ._profile.selection import Selection
    from ._profile.table import profile_columns, profile_tally
    from ._profile.tallies import TableTally

    separator = options.separator and options.separator.replace("\\t", "\t")
    if separator is not None and not (len(separator) == 1 and separator.isascii()):
        raise ValueError(f"--separator must be one plain character, or \\t; got {separator!r}")
    found = files.find_files(list(names))
    selection = Selection(options.column, by, options.counts)
    for output in filter(None, (options.html, options.plot)):
        if Path(output).resolve() in (Path(file.path).resolve() for file in found):
            raise ValueError(f"{output} is being read; choose another name for the output")
    pieces = [piece for file in found for piece in files.pieces_of(file)]
    spelling = files.Spelling(
        separator, options.decimal, options.dates, options.encoding, bool(options.counts)
    )
    progress = partial(tqdm, delay=1, leave=False, disable=None)

    def finish(tally: TableTally) -> "fastkde.Profile":
        if tally.names:  # only now is it known that no block has a column that was asked for
            selection.chosen(list(tally.names))
        return profile_tally(tally, by, None)

    if options.scheduler:
        with progress(total=len(pieces), unit="part") as bar:
            job = pieces, spelling, selection, bar.update
            return finish(streaming.tally_on_cluster(options.scheduler, *job)), None
    read = files.all_blocks if options.stream else files.read_table
    table = read(pieces, spelling, selection.wanted)
    if not isinstance(table, files.Table):
        known = all(piece.rows is not None for piece in pieces)
        total = sum(piece.rows or 0 for piece in pieces) if known else None
        with progress(total=total, unit="row", unit_scale=True) as bar:
            return finish(streaming.tally_blocks(table, selection, bar.update)), None
    chosen = progress(selection.chosen(list(table.columns)), unit="column")
    keys = Keys(table.cells(by), by, True) if by else None
    counts = selection.row_counts(table.parse)
    profile = profile_columns(chosen, table, keys, counts, None)
    profile.skipped.update(table.notes.items())
    if not options.against or len(profile) + len(profile.categories) < 2:
        return profile, None
    from ._compare.shared import side_of

    columns = {name: table.parse(str(name)).column() for name in profile}
    columns |= {name: table.cells(str(name)) for name in profile.categories}
    return profile, side_of(columns, None, counts)


def _title(names: Sequence[str]) -> str:
    first = "standard input" if names[0] == "-" else Path(names[0]).name
    return first if len(names) == 1 else f"{first} and {len(names) - 1:,} more"


def _run(options: argparse.Namespace) -> None:
    profile, rows = _profile(options, options.files, options.by)
    if not (profile or profile.categories):
        reasons = "; ".join(
            f"{name}: {reason}" for name, reason in list(profile.skipped.items())[:5]
        )
        raise ValueError(
            f"no column of {options.files[0]} can be profiled ({reasons or 'no rows'})"
        )
    profile.title = _title(options.files)
    if options.against:
        from ._profile.comparing import compare_profiles

        other, other_rows = _profile(options, [options.against], None)
        other.title = _title([options.against])
        compare_profiles(profile, other, rows and other_rows and (rows, other_rows))
    if options.html:
        profile.to_html(options.html)
    if options.plot:
        from ._profile.figures import figure_of, quiet_fonts

        with quiet_fonts():
            figure_of(profile).savefig(options.plot)
    shown = (
        json.dumps(profile.to_dict(), indent=1, allow_nan=False) if options.json else repr(profile)
    )
    encoding = sys.stdout.encoding or "utf-8"
    print(shown.encode(encoding, "replace").decode(encoding), flush=True)


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        options = _parser().parse_intermixed_args(arguments)
        if options.precompile:
            from ._precompile import precompile

            precompile()
        elif not options.files:
            _parser().error("name at least one FILE")
        if options.files:
            _run(options)
    except BrokenPipeError:  # the reader, such as head, has had enough
        return 0
    except Exception as error:
        from ._profile.text import printable

        foreseen = isinstance(error, OSError | ValueError | MemoryError)
        print(printable(f"fastkde: {error if foreseen else repr(error)}"), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
