import gzip
import io
import json
import sys

import numpy as np
import pandas as pd
import pytest

from fastkde._reading import files, formats
from fastkde.cli import main
from tests.datasets import FAITHFUL

_rng = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(_rng.integers(0, 300, 18), "D"),
        "amount": _rng.lognormal(7, 1, 18).round(2),
        "delta": _rng.normal(0, 3, 18).round(1),
        "city": ["Köln", "Oslo, N"] * 9,
    }
)
CLEAN = TABLE.to_csv(index=False)


def csv(**options):
    return TABLE.to_csv(index=False, **options)


def grouped(swap):
    amounts = TABLE["amount"].map("{:,.2f}".format).str.translate(str.maketrans(swap))
    return TABLE.assign(amount=amounts).to_csv(index=False, sep=";", decimal=swap.get(".", "."))


FORMS = {
    "tabs": csv(sep="\t"),
    "decimal commas": csv(sep=";", decimal=","),
    "quoted decimal commas": csv(decimal=","),
    "thousands": grouped({}),
    "thousands with dots": grouped({",": ".", ".": ","}),
    "thousands with spaces": grouped({",": "\u202f", ".": ","}),
    "byte-order mark": "\ufeff" + CLEAN,
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "blank rows": CLEAN.replace("\n", "\n\n,,,\n", 5),
    "title": "Sales, 2024\n\n" + CLEAN,
    "padded title": "Sales,,,\n,,,\n" + CLEAN,
    "no header": csv(header=False),
    "typographic minus": CLEAN.replace(",-", ",\u2212"),
    "day first": csv(date_format="%d/%m/%Y"),
    "month first": csv(date_format="%m/%d/%Y"),
    "month names": csv(date_format="%d %B %Y"),
}


def figures(result):
    return [(column["count"], column["missing"], column["modes"]) for column in result["columns"]]


@pytest.mark.parametrize("form", FORMS)
def test_files_as_people_save_them_give_the_clean_result(form, run):
    expected = figures(run(CLEAN))
    assert len(expected) == 3
    assert figures(run(FORMS[form])) == expected


def test_other_formats_give_the_same_result(run, tmp_path, capsys, monkeypatch):
    expected = figures(run(CLEAN))
    assert figures(run(gzip.compress(CLEAN.encode()), name="t.CSV.gz")) == expected
    assert figures(run(TABLE.to_parquet(), name="t.parquet")) == expected
    assert (
        figures(run(TABLE.to_json(orient="records", lines=True, date_format="iso"), name="t.jsonl"))
        == expected
    )
    TABLE.to_excel(tmp_path / "t.xlsx", index=False, startrow=2)
    assert figures(run(None, name="t.xlsx")) == expected
    np.save(tmp_path / "t.npy", TABLE[["amount", "delta"]])
    assert figures(run(None, name="t.npy")) == expected[1:]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert main(["-", "--json"]) == 0
    assert figures(json.loads(capsys.readouterr().out)) == expected


def test_bad_cells_and_short_rows_are_counted(run):
    (_, column) = run(
        "a,b\n" + "".join(f"{i},{i * i}\n" for i in range(15)) + "1,N/A\n2,#DIV/0!\n3,oops\n4\n"
    )["columns"]
    assert (column["count"], column["missing"], column["unreadable_examples"]) == (
        15,
        4,
        ["#DIV/0!", "oops"],
    )


def test_a_row_of_totals_is_left_out_and_named(run):
    result = run(CLEAN + "Total,99999,12,\n")
    assert figures(result) == figures(run(CLEAN))
    assert result["skipped"][-1] == {"name": "the last row", "reason": "it is labelled 'Total'"}


@pytest.mark.parametrize("cell", ["#DIV/0!", "about 2.5", "N/A"])
def test_a_bad_first_cell_is_not_taken_for_the_header(cell, run):
    (column,) = run(f"x\n{cell}\n1\n2\n4\n8\n")["columns"]
    assert (column["name"], column["count"], column["missing"]) == ("x", 4, 1)


def test_one_column_of_decimal_commas_is_not_two(run):
    assert figures(run("x\n1,5\n2,25\n3\n4,75\n")) == figures(run("x\n1.5\n2.25\n3\n4.75\n"))


@pytest.mark.parametrize(
    ("text", "option", "choice"),
    [
        ("x;y\n1,250;a\n2,500;b\n", "--decimal", ","),
        ("x\n01/02/2024\n03/04/2024\n", "--dates", "dmy"),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(text, option, choice, run):
    assert option in run(text)
    assert run(text, option, choice)["columns"][0]["count"] == 2


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (None, [], "No such file"),
        ("", [], "empty"),
        ("a,b\n", [], "no rows"),
        (b"\0\1\2", [], "not text"),
        ("a,b\n1,2\n3,4\n5,6,7\n8,9\n1,2\n", [], "has 3 fields"),
        (CLEAN, ["--column", "size"], "no column 'size'"),
        (CLEAN.replace("Köln", "{}").format(*"abcdefghi"), ["--column", "city"], "holds text"),
    ],
)
def test_errors_are_one_line(content, options, message, run):
    assert message in run(content, *options)


def test_old_faithful_gets_a_table_a_plot_and_a_report(tmp_path, capsys):
    assert (
        main([str(FAITHFUL), "--plot", str(tmp_path / "p.png"), "--html", str(tmp_path / "r.html")])
        == 0
    )
    assert "2 modes, at 53 (36%), 80 (64%)" in capsys.readouterr().out
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "r.html").read_text().count("<img") == 2


@pytest.mark.parametrize("form", [*FORMS, "line ends in cells", "total"])
def test_streaming_in_small_blocks_gives_the_whole_files_result(form, run, monkeypatch):
    odd = {
        "line ends in cells": CLEAN.replace("Oslo, N", "Oslo,\n\n N"),
        "total": CLEAN + "Sum,9,9,",
    }
    expected = figures(run(CLEAN, "--stream"))
    assert expected[1:] == figures(run(CLEAN))[1:]
    monkeypatch.setattr(formats, "BLOCK_SIZE", 700 if form == "utf-16" else 350)
    assert figures(run((FORMS | odd)[form], "--stream")) == expected


def test_large_files_and_patterns_are_streamed_and_say_so(run, tmp_path, capsys, monkeypatch, rng):
    table = pd.DataFrame({"x": rng.gamma(3, size=100_000), "g": rng.integers(0, 2, 100_000)})
    table.loc[:30_000, "x"] = np.nan
    monkeypatch.setattr(files, "MOST_TEXT", 1 << 19)
    monkeypatch.setattr(files, "MOST_ROWS", 1 << 15)
    monkeypatch.setattr(formats, "BLOCK_SIZE", 1 << 17)
    np.save(tmp_path / "t.npy", table.to_records(index=False))
    table[:60_000].to_parquet(tmp_path / "part1.parquet")
    table[60_000:].to_json(tmp_path / "part2.jsonl", orient="records", lines=True)
    for content, name in (
        (table.to_csv(index=False), "t.csv"),
        (table.to_parquet(row_group_size=9000), "t.parquet"),
        (None, "t.npy"),
        (None, "part*"),
    ):
        result = run(content, "--by", "g", name=name)
        (x,) = result["columns"]
        assert (x["count"], x["missing"], x["sketched"]) == (69_999, 30_001, True)
        assert x["modes"][0]["mean"] == pytest.approx(table["x"].mean(), abs=1e-3)
        counts = [group["columns"][0]["count"] for group in result["groups"]]
        assert counts == table.groupby("g")["x"].count().tolist()
    piped = io.BytesIO((tmp_path / "t.csv").read_bytes())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(piped))
    assert main(["-"]) == 0
    assert "x come from a sketch" in capsys.readouterr().out


def test_a_quote_that_never_closes_swallows_no_rows(run):
    assert "never ends" in run('a,b\n1,x\n2,x\n3,x\n4,"x\n5,x\n6,x\n')


def counts(result):
    return {column["name"]: (column["count"], column["missing"]) for column in result["columns"]}


def lines(form, numbers=range(1, 31)):
    return "".join(form.format(i, i * i / 7) + "\n" for i in numbers)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (",x\n0,\n" + lines("{},{}"), {"x": (30, 1)}),
        (
            "5.1,,\n" * 9 + lines("{0},{1},{1}"),
            {"column 1": (39, 0), "column 2": (30, 9), "column 3": (30, 9)},
        ),
        ("0,1\n" + lines("{1},{1}"), {"0": (30, 0), "1": (30, 0)}),
        ("k,2023\n" + lines("a,{1}"), {"2023": (30, 0)}),
        ("t,k\n" + lines("2024-01-{:02} 10:00:00.5,a") + "unknown,a\n", {"t": (30, 1)}),
        ("t,k\n" + lines("2024-01-{:02}T10:00:00Z,a") + "unknown,a\n", {"t": (30, 1)}),
        ("x\n" + "1700000000000000001\n" * 30, {"x": (30, 0)}),
    ],
)
def test_no_row_is_lost_to_the_header_or_to_one_bad_cell(text, expected, run):
    assert counts(run(text)) == expected


def test_one_mixed_json_field_leaves_the_others_alone(run):
    text = (
        lines('{{"x": {1}, "n": {{"y": {0}}}, "g": 1}}') + '{"x": "N/A", "n": {"y": 2}, "g": 1}\n'
    )
    assert counts(run(text, "--by", "g", name="t.jsonl")) == {"x": (30, 1), "n.y": (31, 0)}


def test_files_share_their_spelling_their_groups_and_their_columns(run, tmp_path):
    (tmp_path / "p0.csv").touch()
    (tmp_path / "p1.csv").write_text("x;t;g\n" + lines("5.0{0:02},34;{0:02}/01/2024;1"))
    (tmp_path / "p2.csv").write_text(
        "x;t;g;z\n" + lines("4.9{0:02};0{0}/02/2024;1.0;{0}", range(1, 10))
    )
    result = run(None, "--by", "g", name="p*")
    assert counts(result) == {"x": (39, 0), "t": (39, 0), "z": (9, 30)}
    assert min(mode["interval"][0] for mode in result["columns"][0]["modes"]) == 4901
    assert [group["value"] for group in result["groups"]] == [1]
    assert counts(run(None, "--column", "z", name="p*")) == {"z": (9, 30)}
    (tmp_path / "p3.csv").write_text("t;x\n" + lines("01/{:02}/2024;5"))
    assert "different ways" in run(None, name="p*")["skipped"][0]["reason"]


@pytest.mark.parametrize("options", [[], ["--stream"]])
def test_a_file_is_compared_with_another(options, run, tmp_path, rng):
    def table(shift, share, **more):
        kinds = rng.choice(["a", "b", ""], 3000, p=[share, 0.9 - share, 0.1])
        columns = {"same": rng.normal(size=3000), "moved": rng.normal(shift, 1, 3000), "k": kinds}
        return pd.DataFrame(columns | more).to_csv(index=False)

    (tmp_path / "old.csv").write_text(table(0, 0.5, gone=0.5))
    result = run(table(0.4, 0.7), "--against", str(tmp_path / "old.csv"), *options)
    (same, moved), (kinds,) = result["columns"], result["categories"]
    assert same["comparison"]["regions"] == [] and moved["comparison"]["pvalue"] < 1e-6
    assert moved["verdict"].startswith("Differs from old.csv")
    assert kinds["count"] + kinds["missing"] == 3000 and 250 < kinds["missing"] < 350
    assert kinds["comparison"]["distance"] == pytest.approx(0.2 / 0.9, abs=0.04)
    assert [entry["name"] for entry in result["unmatched"]] == ["gone"]


@pytest.mark.parametrize("options", [[], ["--stream"]])
def test_each_group_is_compared_with_the_rest(options, run, rng):
    groups = np.arange(3000) % 3
    table = pd.DataFrame({"x": rng.normal(3 * (groups == 2)), "k": np.where(groups, "u", "v")})
    result = run(table.assign(g=groups).to_csv(index=False), "--by", "g", *options)
    distances = [group["columns"][0]["comparison"]["distance"] for group in result["groups"]]
    assert distances == pytest.approx([0.43, 0.43, 0.87], abs=0.05)
    assert result["groups"][0]["categories"][0]["comparison"]["distance"] > 0.99


@pytest.mark.parametrize("options", [[], ["--stream"]])
def test_none_is_an_answer_among_words_and_missing_among_numbers(options, run):
    rows = "none,None\n" * 300 + "airbag,2.5\n" * 100 + "NA,3.5\n" * 100
    result = run("kind,size\n" + rows, "--by", "kind", *options)
    assert [group["value"] for group in result["groups"]] == ["airbag", "none", None]
    result = run("kind,size\n" + rows, *options)
    assert (result["categories"][0]["count"], result["categories"][0]["missing"]) == (400, 100)
    assert (result["columns"][0]["count"], result["columns"][0]["missing"]) == (200, 300)


@pytest.mark.parametrize("options", [[], ["--stream"]])
def test_a_change_in_the_share_of_missing_cells_is_reported(options, run, tmp_path, rng):
    def table(share):
        gaps = np.where(rng.random((2000, 2)) < [share, 0.2], np.nan, 0)
        return pd.DataFrame(rng.normal(size=(2000, 2)) + gaps).assign(k=1).add_prefix("c")

    table(0).to_csv(tmp_path / "old.csv", index=False)
    result = run(table(0.1).to_csv(index=False), "--against", str(tmp_path / "old.csv"), *options)
    assert result["missing_before"] == [{"name": "c0", "share": 0}]
