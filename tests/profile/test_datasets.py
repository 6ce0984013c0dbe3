"""Files mean what the programs that wrote them mean."""

import json

import numpy as np
import pandas as pd
import pytest
from pyarrow import dataset

from fastkde.cli import main


@pytest.fixture
def read(capsys):
    def columns(*arguments):
        assert main([*map(str, arguments), "--json"]) == 0, capsys.readouterr().err
        found = json.loads(capsys.readouterr().out)
        return {column["name"]: column for column in found["columns"] + found["categories"]}

    return columns


def test_a_folder_is_what_pyarrow_reads(read, tmp_path, rng):
    root = tmp_path / "lr=0.01" / "table"
    names = [
        "a.parquet",
        "b.pq",
        "000000_0",
        "_temporary/c.parquet",
        "_delta_log/0.parquet",
        ".d.parquet",
    ]
    for shop, name in ((shop, name) for shop in ("north", "a%2Fb") for name in names):
        (path := root / f"shop={shop}" / name).parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame({"x": rng.normal(size=50)}).to_parquet(path)
    theirs = dataset.dataset(root, partitioning="hive").to_table()
    (root / "README.md").write_text("Sales")
    found = read(root)
    assert sorted(found) == sorted(theirs.column_names) == ["shop", "x"]
    assert found["x"]["count"] == theirs.num_rows == 300
    assert {share["value"] for share in found["shop"]["shares"]} == set(theirs["shop"].to_pylist())
    assert (
        sorted(read(root / "*" / "a.parquet"))
        == sorted(read(*root.glob("*/b.pq")))
        == ["shop", "x"]
    )
    assert list(read(root / "shop=north" / "000000_0")) == ["x"]


def test_a_damaged_part_is_an_error(tmp_path, capsys):
    pd.DataFrame({"x": [1.0, 2, 4]}).to_parquet(tmp_path / "a.parquet")
    (tmp_path / "b").write_bytes((tmp_path / "a.parquet").read_bytes()[:-9])
    assert main([str(tmp_path)]) == 1
    assert "cannot read" in capsys.readouterr().err


@pytest.mark.parametrize(
    "step", ["W", "W-WED", "Q", "Q-MAR", "Y", "Y-JUN", "M", "2D", "15min", "ms"]
)
def test_a_period_is_its_start(step, read, tmp_path):
    periods = pd.period_range("2001-03-07", periods=30, freq=step)
    pd.DataFrame({"t": periods}).to_parquet(tmp_path / "t.parquet")
    found = pd.to_datetime(read(tmp_path / "t.parquet")["t"]["range"], format="ISO8601")
    assert list(found) == list(periods.start_time[[0, -1]])


@pytest.mark.parametrize("more", [[], ["--stream"]])
def test_parquet_has_its_own_missing_values(read, tmp_path, more):
    pd.DataFrame({"country": ["NA", "ZA", None] * 20}).to_parquet(tmp_path / "t.parquet")
    found = read(tmp_path / "t.parquet", *more)["country"]
    assert (found["missing"], {share["value"] for share in found["shares"]}) == (20, {"NA", "ZA"})


@pytest.mark.parametrize("encoding", ["utf-16-be", "utf-16-le", "utf-8"])
def test_long_text_is_read_in_any_byte_order(encoding, read, tmp_path, monkeypatch):
    monkeypatch.setattr("fastkde._reading.formats.BLOCK_SIZE", 1 << 12)
    rows = "".join(f"{i % 97 / 7:.3f},café\n" for i in range(3000))
    (tmp_path / "t.csv").write_bytes(f"\ufeffx,y\n{rows}".encode(encoding))
    assert read(tmp_path / "t.csv")["x"]["count"] == 3000


def test_the_values_of_a_table_of_counts_may_be_a_run(read, tmp_path, rng):
    ages = pd.Series(rng.integers(0, 60, 5000), name="age").value_counts().sort_index()
    ages.to_csv(tmp_path / "t.csv")
    assert read(tmp_path / "t.csv", "--counts", "count")["age"]["count"] == 5000


@pytest.mark.parametrize("more", [[], ["--stream"]])
def test_limits_are_censored_values(read, tmp_path, rng, more):
    lead, children = rng.lognormal(0.7, 1, 4000), rng.poisson(3, 4000)
    cells = {
        "lead": np.select([lead < 1.5, lead > 20], ["<1.5", "> 20"], lead.round(3).astype(str)),
        "children": np.where(children >= 5, "5+", children.astype(str)),
        "class": np.where(children > 2, "<18", "18+"),
    }
    pd.DataFrame(cells).to_csv(tmp_path / "t.csv", index=False)
    found = read(tmp_path / "t.csv", *more)
    assert (found["lead"]["count"], found["lead"]["range"]) == (4000, [1.5, 20])
    assert found["lead"]["median"] == pytest.approx(np.median(lead), rel=0.02)
    assert found["lead"]["family"]["name"] == "lognorm"
    assert f"{(children >= 5).sum()} censored values" in found["children"]["verdict"]
    assert (found["children"]["kind"], found["children"]["median"]) == ("count", 3)
    assert found["lead"]["censored"] == {
        "at_most": (lead < 1.5).sum(),
        "at_least": (lead > 20).sum(),
    }
    assert len(found["class"]["shares"]) == 2


def test_eight_digits_may_be_a_date(read, tmp_path, rng):
    days = pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(1095, size=5000), "D")
    amounts = rng.integers(20220101, 20241231, 5000)
    pd.DataFrame({"day": days.strftime("%Y%m%d"), "amount": amounts}).to_csv(
        tmp_path / "t.csv", index=False
    )
    found = read(tmp_path / "t.csv")
    assert (found["day"]["kind"], len(found["day"]["modes"])) == ("time", 1)
    assert found["day"]["range"][0].startswith("2022-01-01") and found["amount"]["kind"] != "time"


def test_a_code_among_dates_is_unreadable_and_a_limit_is_no_count(read, tmp_path, capsys):
    rows = "".join(f"{202401 + i % 12}15,9\n" for i in range(50))
    (tmp_path / "t.csv").write_text(f"day,n\n{rows}0,<5\n20240301,7\n")
    found = read(tmp_path / "t.csv")["day"]
    assert (found["kind"], found["unreadable_examples"]) == ("time", ["0"])
    assert main([str(tmp_path / "t.csv"), "--counts", "n"]) == 1
    assert "holds limits" in capsys.readouterr().err


def test_a_lone_column_of_text_keeps_its_rows(read, tmp_path):
    (tmp_path / "t.csv").write_text("shop\n" + "north\nsouth\n" * 20)
    assert read(tmp_path / "t.csv")["shop"]["count"] == 40


@pytest.mark.parametrize("spell", [str, str.upper])
def test_flags_are_compared_across_formats(spell, read, tmp_path, rng):
    pd.DataFrame({"paid": rng.random(2000) < 0.5}).to_parquet(tmp_path / "old.parquet")
    paid = [spell(str(flag)) for flag in rng.random(2000) < 0.7]
    pd.DataFrame({"paid": paid}).to_csv(tmp_path / "new.csv", index=False)
    found = read(tmp_path / "new.csv", "--against", tmp_path / "old.parquet")["paid"]
    assert found["comparison"]["distance"] == pytest.approx(0.2, abs=0.04)
