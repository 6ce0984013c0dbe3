"""The `fastkde` command."""

import argparse
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

import fastkde


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"fastkde: {message}; see fastkde --help\n")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser("fastkde", description="Show the shape of each numeric column of a table.")
    add = parser.add_argument
    add("file", help="CSV or TSV (gzipped too), Parquet, xlsx, JSON Lines, .npy, or - for stdin")
    add("--column", action="append", metavar="NAME", help="only this column; may be repeated")
    add("--plot", metavar="OUT.png", help="save a plot of each column")
    add("--separator", metavar="CHAR", help="the field separator, if it is not found")
    add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark, . or ,")
    add("--dates", choices=("dmy", "mdy"), help="whether 01/02/2024 has the day or month first")
    add("--version", action="version", version=f"fastkde {fastkde.__version__}")
    return parser


def _printable(text: str) -> str:
    """Names and cells come from the file, and must not steer the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def _number(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _describe(name: str, parsed: Any) -> fastkde.KDE:
    kde = fastkde.KDE(parsed.values, nan_policy="omit")
    lines = [name, f"  estimate   {kde!r}", f"  bandwidth  {_number(kde.bandwidth)}"]
    if len(parsed.values) >= 4:
        dip = fastkde.dip_test(parsed.values, nan_policy="omit")
        lines.append(f"  dip test   {dip.statistic:.4f}, p = {dip.pvalue:.2g}")
    lines.append(f"  peaks      {', '.join(_number(peak.location) for peak in kde.peaks())}")
    if missing := int(np.isnan(kde.cdf(parsed.values)).sum()):
        lines.append(f"  missing    {missing:,}")
    if parsed.bad_count:
        lines.append(f"  unreadable {parsed.bad_count:,}, such as {parsed.bad_cells}")
    print(*map(_printable, lines), sep="\n")
    return kde


def _run(options: argparse.Namespace) -> None:
    try:
        from .profiling.reading import read_table
    except ImportError as error:
        raise ValueError('the command needs an extra: pip install "fastkde-numba[cli]"') from error
    separator = options.separator and options.separator.replace("\\t", "\t")
    table = read_table(options.file, separator, options.decimal, options.dates)
    estimates = {}
    for name in options.column or table.columns:
        if name not in table.columns:
            raise ValueError(f"there is no column {name!r}; the file has {list(table.columns)}")
        try:
            estimates[name] = _describe(name, table.parse(name))
        except (TypeError, ValueError) as error:
            if options.column:
                raise ValueError(f"column {name!r}: {error}") from error
            print(_printable(f"{name}: skipped, {error}"))
    if not estimates:
        raise ValueError(f"{options.file} has no numeric column")
    if options.plot:
        from matplotlib.figure import Figure

        figure = Figure((7, 2.6 * len(estimates)), layout="constrained")
        for row, (name, kde) in enumerate(estimates.items(), 1):
            ax = kde.plot(figure.add_subplot(len(estimates), 1, row), histogram=True)
            ax.set_title(_printable(name), parse_math=False)
        figure.savefig(options.plot)


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        _run(_parser().parse_args(arguments))
    except (OSError, ValueError) as error:
        print(_printable(f"fastkde: {error}"), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
