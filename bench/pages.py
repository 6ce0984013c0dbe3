"""Writes measured tables into the docs, between markers."""

import os
import re
from pathlib import Path

import cpuinfo

DOCS = Path(__file__).parents[1] / "docs"


def machine():
    info = cpuinfo.get_cpu_info()
    vectors = "AVX-512" if "avx512f" in info.get("flags", []) else "no AVX-512"
    return f"{info.get('brand_raw', 'unknown CPU')}, {os.cpu_count()} cores, {vectors}"


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def ratio(value):
    return f"{value:,.0f}x" if value >= 100 else f"{value:.3g}x"


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def publish(page, marker, text):
    """Replace what stands between `<!-- marker -->` and `<!-- end -->`."""
    print(text)
    path, opening = DOCS / page, f"<!-- {marker} -->"
    pattern = re.compile(re.escape(opening) + ".*?<!-- end -->", re.S)
    path.write_text(pattern.sub(lambda _: f"{opening}\n{text}\n<!-- end -->", path.read_text()))
