"""Files from other programs give the values that they hold, or a message with the cause."""

import datetime
import json
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xlsxwriter
from pyarrow import parquet

import fastkde
from fastkde._data.printing import exactly, roughly
from fastkde._profile import figures as pictures
from fastkde._reading import cells
from fastkde.cli import main
from tests.profile.test_cli import CLEAN, TABLE, figures

ROWS = np.random.default_rng(0).normal(0, [1, 300], (40, 2)).round(2)
PLAIN = "a,b\n" + "".join(f"{a},{b}\n" for a, b in ROWS)


def named(result):
    return {column["name"]: column for column in result["columns"]}


def lines(form):
    return "".join(form.format(*row, i + 1) + "\n" for i, row in enumerate(ROWS))


FORMS = {
    "aligned": "       a        b\n" + lines("{:8} {:8}"),
    "aligned, with a comment": "# a b\n" + lines("{:<8}  {:<8}"),
    "header in the last comment": "# made today\n# a,b\n" + lines("{},{}"),
    "header after a hash": "#a,b\n" + lines("{},{}"),
    "fenced": "```csv\n" + PLAIN + "```\n",
    "units": "a,b\n(m),kg/s\n" + lines("{},{}"),
    "row names": "a,b\n" + lines('"{2}",{0},{1}'),
    "row names, by spaces": "a b\n" + lines('"r{2}" {0} {1}'),
    "a row number": "n,a,b\n" + lines("{2},{0},{1}"),
    "postal codes": "zip,a,b\n" + lines("{2:05},{0},{1}"),
    "euros": ("a;b\n" + lines("{} €;{}\xa0€")).replace(".", ",").encode("cp1252"),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_give_the_clean_result(form, run):
    assert named(run(FORMS[form])) == named(run(PLAIN))


def test_options_overrule(run):
    assert named(run(FORMS["aligned"], "--separator", " ")) == named(run(PLAIN))
    assert "цена" in named(run(PLAIN.replace("a", "цена").encode("cp1251"), "--encoding", "cp1251"))
    assert "zip" in named(run(FORMS["postal codes"], "--column", "zip"))
    assert "codes" in run(FORMS["postal codes"])["skipped"][0]["reason"]
    assert "klingon" in run(PLAIN, "--encoding", "klingon")


def test_a_short_header_is_refused(run):
    assert "2 names, but its rows have 3" in run("a,b\n" + lines("{0},{1},{0}"))


def test_one_long_line_is_refused(run):
    assert "one row to a line" in run("1.5," * 2_000_000)


def test_missing_values_of_a_lone_column_are_counted(run):
    (column,) = run(pd.DataFrame({"x": [1.5, None, 2, 7, None]}).to_csv(index=False))["columns"]
    assert (column["count"], column["missing"]) == (3, 2)


@pytest.mark.parametrize("name", ["t.json", "t.jsonl"])
def test_a_json_array(name, run):
    assert figures(
        run(TABLE.to_json(orient="records", date_format="iso", indent=1), name=name)
    ) == figures(run(CLEAN))
    assert "one JSON object" in run(TABLE.to_json(date_format="iso"), name=name)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            ["12.09.2024 00:00:00.250", "13.09.2024 10:00:01.000"],
            ["2024-09-12T00:00:00.25", "2024-09-13T10:00:01"],
        ),
        (["0001-01-01T00:00:00Z", "2024-09-13T10:00:01Z"], ["0001-01-01", "2024-09-13T10:00:01"]),
        (["31/02/2024", *["13/02/2024"] * 3], ["NaT", *["2024-02-13"] * 3]),
    ],
)
def test_times(text, expected):
    parsed = cells.parse(pa.array(text), None, None, None, False).values
    np.testing.assert_array_equal(
        parsed.to_numpy(zero_copy_only=False), np.array(expected, "M8[us]")
    )


@pytest.mark.parametrize("options", [[], ["--stream"]])
@pytest.mark.parametrize("form", ["%H:%M", "%I:%M:%S %p"])
def test_times_of_day_lie_on_a_circle(form, options, rng, tmp_path, capsys):
    times = pd.Timestamp("2024-01-01 23:45") + pd.to_timedelta(
        rng.normal(0, 60, 900).round(), "min"
    )
    (path := tmp_path / "t.csv").write_text("at\n" + "\n".join(times.strftime(form)))
    assert main([str(path), "--html", str(tmp_path / "r.html"), *options]) == 0
    assert re.search(r"One peak, at 23:[345]\d", capsys.readouterr().out)
    assert "Not drawn" not in (tmp_path / "r.html").read_text()


def test_a_workbook_keeps_its_types(run, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet("Notes").write_column(0, 0, ["About", "Made by the finance team"])
        sheet = book.add_worksheet("Sales")
        sheet.write_row(0, 0, ["region", 2023, 2024, "wait"])
        sheet.merge_range(1, 0, 6, 0, "north")
        sheet.merge_range(7, 0, 12, 0, "south")
        sheet.write_column(
            1, 1, [1.125] * 6 + ["1,125", "1,125", "1,1250", "1,1250", "1,1250", "1,1250"]
        )
        sheet.write_column(1, 2, np.arange(11.0) ** 2)
        sheet.write_formula(12, 2, "=1/0", None, "#DIV/0!")
        sheet.write_column(1, 3, np.arange(12) / 5, book.add_format({"num_format": "[h]:mm"}))
        sheet.write_row(13, 0, ["Total", 13.5, 385])
    result = run(None, "--by", "region", name="t.xlsx")
    columns = named(result)
    assert [(mode["location"], mode["count"]) for mode in columns["2023"]["modes"]] == [(1.125, 12)]
    assert (columns["2024"]["count"], columns["2024"]["unreadable_examples"]) == (11, ["#DIV/0!"])
    assert columns["wait"]["kind"] == "time"
    assert [group["columns"][0]["count"] for group in result["groups"]] == [6, 6]


def test_totals_on_sheets_of_unequal_length(run, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        for size in (5, 9):
            sheet = book.add_worksheet()
            sheet.write_column(0, 0, ["item", *"abcdefghi"[:size], "Total"])
            sheet.write_column(0, 1, ["cost", *ROWS[:size, 0], 99])
    assert [column["count"] for column in run(None, name="t.xlsx")["columns"]] == [5, 9]


@pytest.mark.parametrize("options", [[], ["--stream"]])
def test_parquet_from_pandas_and_spark(options, run, tmp_path):
    frame = pd.DataFrame({"month": pd.PeriodIndex(["2024-03"] * 3, freq="M")}, index=[5, 9, 7])
    result = run(frame.to_parquet(), *options, name="t.parquet")
    assert [column["modes"][0]["location"][:10] for column in result["columns"]] == ["2024-03-01"]
    ends = pa.table({"end": [datetime.datetime(9999, 12, 31)] * 3})
    parquet.write_table(
        ends, tmp_path / "s.parquet", use_deprecated_int96_timestamps=True, store_schema=False
    )
    assert (
        run(None, *options, name="s.parquet")["columns"][0]["modes"][0]["location"][:10]
        == "9999-12-31"
    )


def test_hive_keys_can_group(run, tmp_path):
    TABLE.to_parquet(tmp_path / "t", partition_cols=["city"])
    result = run(None, "--by", "city", "--column", "amount", name="t")
    assert sorted(
        json.dumps(result["groups"], ensure_ascii=False).count(city) for city in ("Köln", "Oslo, N")
    ) == [1, 1]


@pytest.mark.parametrize("odd", ["2024-06-01", "9999-12-31", "0001-01-01"])
def test_dates_with_a_point_mass_are_drawn(odd, rng):
    days = np.datetime64("2024-01-01", "s") + rng.integers(0, 3e7, 500).astype("m8[s]")
    days[:100] = odd
    assert "Not drawn" not in fastkde.profile({"day": days}).to_html()


def test_a_report_survives_a_column_that_cannot_be_drawn(monkeypatch):
    monkeypatch.setattr(pictures, "draw_column", lambda *_: 1 / 0)
    figure = pictures.figure_of(fastkde.profile({"a": ROWS[:, 0]}))
    assert figure.axes[0].texts[0].get_text() == "Not drawn: division by zero"


def test_printed_numbers_read_back(rng):
    for value in rng.normal(size=500) * 10.0 ** rng.integers(-12, 16, 500):
        value, tolerance = float(value), abs(value) * 10 ** rng.uniform(-12, 2)
        low, high = value - tolerance * rng.random(), value + tolerance * rng.random()
        assert float(exactly(value).replace(",", "")) == value
        assert low <= float(roughly(value, tolerance, (low, high)).replace(",", "")) <= high


def test_constants_point_masses_and_modes_print_as_they_are(rng):
    skewed = rng.lognormal(9, 2, 3000)
    said = repr(
        fastkde.profile(
            {"year": np.full(3000, 2017), "fee": np.where(rng.random(3000) < 0.2, 240, skewed)}
        )
    )
    assert "Always 2017." in said
    assert "exactly 240 " in " ".join(said.split())
    modes = fastkde.find_modes(np.r_[rng.normal(156, 3, 500), rng.normal(9e6, 1e6, 500)])
    assert re.search(r"at 15[56]", modes.verdict)


def test_a_pivot_table_from_pandas(run):
    columns = named(run("day,5,6\n" + lines("{2},{0},{1}") + "All,99,99\n"))
    assert {name: column["count"] for name, column in columns.items()} == {"5": 40, "6": 40}
