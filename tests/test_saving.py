import json
import os
import pickle
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_equal

from fastkde import KDE, Sketch
from fastkde._saving.fit_file import KINDS

from .saved_fits import answers, estimates

STORED = Path(__file__).parent / "data" / "fits-v1"
ATTRIBUTES = (
    "bandwidth covariance kernel bounds transform atoms discrete resolution names error_bound"
)


def outcome(call):
    try:
        return call()
    except (ValueError, TypeError) as error:
        return str(error)


def drawn(kde):
    has_band = not isinstance(outcome(lambda: kde.band(kde.ppf(0.5))), str)
    ax = kde.plot(plt.figure().gca(), histogram=True, band=has_band)
    plt.close("all")
    shapes = [path.vertices for part in ax.collections for path in part.get_paths()]
    return [line.get_xydata() for line in ax.lines], [p.get_verts() for p in ax.patches], shapes


def everything(kde, points):
    calls = [
        lambda: repr(kde),
        *(lambda name=name: getattr(kde, name) for name in ATTRIBUTES.split()),
        *(
            lambda name=name: getattr(kde, name)(points)
            for name in ["logpdf", "cdf", "pmf", "band", "gradient"]
        ),
        lambda: np.array(kde.ppf([0.01, 0.5, 0.9])),
        lambda: np.array(kde.sample(9, rng=1)),
        lambda: kde.sample_frame(9, rng=1).to_dict(),
        lambda: [np.array(part) for part in kde.grid(9)],
        lambda: repr(kde.peaks()),
        kde.hdr,
        lambda: kde.marginal(0).ppf(0.3),
        lambda: kde.conditional({0: 1.0}).sample_frame(5, rng=0).to_dict(),
        lambda: points.shape[1] == 1 and drawn(kde),
    ]
    return list(map(outcome, calls))


@pytest.mark.parametrize(
    ("name", "size"),
    [(name, 300) for name in estimates()]
    + [
        pytest.param(name, 70_000, marks=pytest.mark.slow)
        for name in ["plain", "rounded", "point_mass", "censored", "sketch", "adaptive"]
    ],
)
def test_a_loaded_fit_gives_the_same_answers(name, size, tmp_path):
    kde = estimates(size)[name]()
    kde.save(tmp_path / "first")
    KDE.load(tmp_path / "first").save(tmp_path / "second")
    loaded, points = KDE.load(tmp_path / "second"), kde.sample_frame(20, rng=0)
    assert_equal(everything(pickle.loads(pickle.dumps(loaded)), points), everything(kde, points))


@pytest.mark.parametrize("path", sorted(STORED.glob("*.fit")), ids=lambda path: path.stem)
def test_files_of_version_1_open(path):
    kde, kept = KDE.load(path), json.loads(path.with_suffix(".json").read_text())
    points = pd.DataFrame(kept["points"])
    for place, dtype in enumerate(kde.sample_frame(1).dtypes):
        points.isetitem(place, points.iloc[:, place].astype(dtype))
    for name, values in answers(kde, points).items():
        assert_allclose(values, kept[name], rtol=1e-5, atol=1e-9)


def test_the_manual_describes_every_kind_and_field():
    rows = (Path(__file__).parents[1] / "docs" / "files.md").read_text().splitlines()
    for kind in KINDS:
        (row,) = [row for row in rows if row.startswith(f"| `{kind.name}` |")]
        assert set(kind.shapes) <= set(row.replace("`", " ").split()), kind.name


@pytest.fixture
def saved(tmp_path, rng):
    KDE(rng.normal(size=50), bandwidth=1).save(tmp_path / "fit")
    return tmp_path / "fit"


def test_any_damage_is_a_clear_error(saved):
    whole = saved.read_bytes()
    for place in range(0, len(whole), 97):
        flipped = whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]
        for damaged in (whole[:place], flipped):
            saved.write_bytes(damaged)
            with pytest.raises(ValueError, match=r"damaged|is not a fit file"):
                KDE.load(saved)


def rewritten(path, change, version=1):
    whole = path.read_bytes()
    magic, _, length, count = struct.unpack("<16sIIQ", whole[:32])
    header = json.loads(whole[32 : 32 + length])
    change(header)
    text = json.dumps(header).encode()
    content = (
        struct.pack("<16sIIQ", magic, version, len(text), count) + text + whole[32 + length : -4]
    )
    path.write_bytes(content + struct.pack("<I", zlib.crc32(content)))
    return path


def test_a_file_can_name_only_the_known_kinds(saved):
    with pytest.raises(ValueError, match=r"damaged.*os\.getcwd"):
        KDE.load(rewritten(saved, lambda header: header["objects"][0].update(kind="os.getcwd")))


def test_arrays_of_the_wrong_shape_are_refused(saved):
    def mismatch(header):
        kinds = {record["kind"]: record for record in header["objects"]}
        kinds["rows"]["weights"] = kinds["curve"]["place"]

    with pytest.raises(ValueError, match="wrong shape"):
        KDE.load(rewritten(saved, mismatch))


def test_a_later_version_and_another_file_are_named(saved):
    with pytest.raises(ValueError, match="not a sketch file"):
        Sketch.load(saved)
    with pytest.raises(ValueError, match=r"version 2.*upgrade"):
        KDE.load(rewritten(saved, len, version=2))


def test_a_failed_save_leaves_the_old_file_whole(saved, monkeypatch, rng):
    before = saved.read_bytes()
    with pytest.raises(TypeError, match="frozenset cannot be saved"):
        KDE(pd.DataFrame({frozenset("a"): rng.normal(size=9)})).save(saved)

    def full(_):
        raise OSError("no space left")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="no space"):
        KDE(rng.normal(size=9)).save(saved)
    assert [path.read_bytes() for path in saved.parent.iterdir()] == [before]


def test_load_takes_a_subclass_and_workers(saved):
    class Mine(KDE):
        pass

    kde = Mine.load(saved, workers=1)
    assert (type(kde), kde._model.workers) == (Mine, 1)


@pytest.mark.slow
def test_a_fit_of_a_frame_is_served_without_pandas():
    program = f"""
import sys, fastkde
print(fastkde.KDE.load({str(STORED / "table_margin.fit")!r}).cdf(1e9), "pandas" in sys.modules)"""
    found = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert found == ["1.0", "False"]
