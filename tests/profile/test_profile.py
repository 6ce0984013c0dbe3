import json
import os
import shutil
import subprocess

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from fastkde import profile

N = 3000
HOSTILE = '<script>document.title="ran"</script>$\\frac{$\x1b[31m' + "long" * 40


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    return {
        "income": rng.lognormal(10, 0.7, N),
        "visits": rng.poisson(3, N),
        "height": (rng.normal(160, 4, N) + 24 * (np.arange(N) % 2)).round(1),
        "spend": rng.gamma(9, size=N) * (rng.random(N) < 0.4),
        "dirty": np.r_[rng.normal(50, 5, N - 6), -999, -999, np.nan, np.nan, np.nan, np.inf],
        "when": np.datetime64("2024-01-01", "us") + rng.integers(0, 1e13, N).astype("m8[us]"),
        "wait": rng.exponential(1e8, N).astype("m8[us]"),
        "same": np.ones(N),
        "empty": np.full(N, np.nan),
        "sex": ["f", "m"] * (N // 2),
    }


def test_each_column_gets_the_right_verdict(table):
    result = profile(table)
    kinds = [
        "continuous",
        "count",
        "rounded",
        "continuous",
        "continuous",
        "time",
        "time",
        "constant",
    ]
    assert [column.kind for column in result.values()] == kinds
    assert list(result.skipped) == ["empty"]
    assert result.categories["sex"].shares == {"f": 0.5, "m": 0.5}
    families = [result[name].family.name for name in ("income", "visits", "dirty", "wait")]
    assert families == ["lognorm", "poisson", "norm", "expon"]
    assert (len(result["height"].modes), result["height"].resolution, result["height"].family) == (
        2,
        0.1,
        None,
    )
    assert result["spend"].atoms[0] == pytest.approx((0, 0.6), abs=0.02)
    dirty = result["dirty"]
    assert (dirty.count, dirty.missing, dirty.infinite, dirty.outliers) == (
        N - 4,
        3,
        1,
        (2, (-999,)),
    )
    assert "2 outliers, such as -999" in " ".join(repr(result).split())


@pytest.mark.parametrize(
    "draw", ["normal", "exponential", "lognormal", "standard_cauchy", "random"]
)
def test_ordinary_tails_hold_no_outliers(draw, rng):
    columns = profile({i: getattr(rng, draw)(size=[19, 60, 2000][i % 3]) for i in range(30)})
    assert sum(column.outliers.total > 0 for column in columns.values()) <= 2


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_every_kind_of_table_gives_the_same_strict_json(frame, table):
    text = json.dumps(profile(frame(table)).to_dict()["columns"], allow_nan=False)
    assert json.loads(text) == profile(table).to_dict()["columns"]


def test_arrays_are_named_by_position(rng):
    assert list(profile(rng.normal(size=(50, 2)))) == [0, 1]


def test_groups_are_compared(table):
    result = profile(table, "height", by="sex")
    assert {key: round(group["height"].modes[0].mean) for key, group in result.groups.items()} == {
        "f": 160,
        "m": 184,
    }
    assert result.to_frame()["count"].tolist() == [N, N / 2, N / 2]
    assert result.groups["m"]["height"].comparison.regions[-1].ratio > 100
    assert [group["value"] for group in result.to_dict()["groups"]] == ["f", "m"]


@pytest.mark.parametrize(
    ("options", "message"), [({"columns": ["x"]}, "no column 'x'"), ({"by": "id"}, "over 10,000")]
)
def test_bad_options_are_refused(options, message, table):
    with pytest.raises(ValueError, match=message):
        profile(table | {"id": np.arange(10_001)}, **options)


def test_names_stay_text(table):
    result = profile({HOSTILE: table["income"], HOSTILE + "!": table["sex"]})
    assert "\x1b" not in repr(result)
    assert "<script" not in result.to_html() + result._repr_html_()


def test_columns_that_need_attention_come_first(table):
    names = [line.split()[0] for line in repr(profile(table)).splitlines() if line[0] != " "]
    assert names[:4] == ["column", "dirty", "height", "spend"]


def test_equal_groups_seldom_differ_however_many_there_are(rng):
    table = {"x": rng.normal(size=9000), "k": rng.choice(list("abc"), 9000)}
    table["g"] = np.arange(9000) % 60
    table["x"][table["g"] == 7] += 1
    groups = profile(table, by="g").groups
    assert [key for key, group in groups.items() if group["x"].comparison.regions] == [7]
    assert not any(group.categories["k"].comparison.regions for group in groups.values())


def test_identifiers_are_skipped_and_flags_get_shares():
    result = profile(
        {"id": [f"row {i}" for i in range(400)], "flag": [True, False, False, False] * 100}
    )
    assert list(result.skipped) == ["id"] and "75% are 0 and 25% are 1" in repr(result)


def in_chromium(page, folder, *flags):
    flags += "--headless", "--disable-gpu", "--disable-background-networking", "--no-first-run"
    flags += "--disable-component-update", "--allow-file-access-from-files"
    flags += ("--no-sandbox",) * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", *flags, f"--user-data-dir={folder}/user", page.as_uri()]
    return subprocess.run(command, capture_output=True, text=True, timeout=90).stdout


@pytest.fixture(scope="module")
def report(table, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    assert "Not drawn" not in profile(table | {HOSTILE: table["income"]}).to_html(path)
    return path


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
@pytest.mark.parametrize(("width", "dark"), [(360, True), (1280, False)])
def test_the_report_fits_a_browser_and_runs_nothing(width, dark, report, tmp_path):
    # A frame, since a headless window cannot be as narrow as a phone.
    (tmp_path / "frame.html").write_text(
        f'<iframe width="{width}" src="{report.as_uri()}" '
        f'style="color-scheme: {"dark" if dark else "light"}" '
        'onload="const d = this.contentDocument, e = d.documentElement; '
        "document.title = [d.title, e.scrollWidth <= e.clientWidth, "
        "[...d.images].every(i => i.naturalWidth), d.querySelectorAll('svg').length, "
        "this.contentWindow.performance.getEntriesByType('resource').length, "
        'getComputedStyle(d.body).backgroundColor]"></iframe>'
    )
    flags = ["--dump-dom", f"--blink-settings=preferredColorScheme={int(not dark)}"]
    background = "rgb(21, 24, 28)" if dark else "rgb(255, 255, 255)"
    page = in_chromium(tmp_path / "frame.html", tmp_path, *flags)
    assert f"<title>Column profiles,true,true,10,0,{background}</title>" in page


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_report_prints_on_a_few_pages(report, tmp_path):
    in_chromium(report, tmp_path, f"--print-to-pdf={tmp_path}/report.pdf")
    assert 2 <= (tmp_path / "report.pdf").read_bytes().count(b"/Type /Page\n") <= 7
