"""Each script in tools/ still runs, on a sliver of its work."""

import importlib
from pathlib import Path

import numpy as np
import pytest

from fastkde._compare import scan
from tools import (
    calibrate_compare,
    calibrate_fits,
    calibrate_modes,
    draw_pictures,
    simulate_dip_table,
    tune_defaults,
    tune_recording,
    tune_stack,
)

pytestmark = pytest.mark.slow


def test_every_script_is_tested():
    scripts = Path(calibrate_fits.__file__).parent.glob("*.py")
    assert all(f"test_{path.stem}" in globals() for path in scripts)


def test_calibrate_fits(capsys):
    calibrate_fits.main(repeats=3)
    assert capsys.readouterr().out.count("98%") == 7


def test_calibrate_modes():
    assert all(hasattr(calibrate_modes.resampling, name) for name in calibrate_modes.CHANGES)
    assert np.isfinite(calibrate_modes.score_quantiles(50, repeats=20)).all()
    assert calibrate_modes.level_and_power(("PLATEAU_MARGIN", 2), repeats=1)[1] > 0.2
    assert calibrate_modes.coverage("normal", 0, 500, repeats=5) > 0.5


def test_draw_pictures(tmp_path):
    page = tmp_path / "page.md"
    code = "```python\nimport fastkde\nprint(fastkde.KDE([1, 2, 4]).plot() and 7)\n```\n"
    page.write_text(f"{code}\n```text\nold\n```\n\n![A curve](curve.png)")
    draw_pictures.redraw(page)
    draw_pictures.front_picture(tmp_path / "front.png")
    assert "```text\n7\n" in page.read_text()
    assert len(list(tmp_path.glob("*.png"))) == 2


def test_simulate_dip_table(tmp_path):
    simulate_dip_table.main(tmp_path / "table.csv", effort=2e-4)
    made, used = (
        np.loadtxt(path, delimiter=",")
        for path in (tmp_path / "table.csv", simulate_dip_table.TABLE)
    )
    middle = np.argmin(abs(used[0] - 0.5))
    assert made[:, middle] == pytest.approx(used[:, middle], rel=0.2)


def test_tune_defaults(monkeypatch):
    monkeypatch.setattr(tune_defaults, "DIVERGENCE_WEIGHTS", {100: 0.3})
    assert -0.5 < tune_defaults.loss(np.zeros(len(tune_defaults.NAMES))) < 0.1


def test_tune_recording(monkeypatch):
    assert 0.3 < tune_recording.poisson_excess(100, size=5000) < 3
    for home, names in tune_recording.TUNED.items():
        assert set(names.split()) <= set(vars(importlib.import_module(f"fastkde._column.{home}")))
    show = "from fastkde._column.point_masses import ATOM_RATIO; print(ATOM_RATIO)"
    monkeypatch.setattr(tune_recording, "SURVEY", show)
    usual = importlib.import_module("fastkde._column.point_masses").ATOM_RATIO
    assert float(tune_recording.faults_with("point_masses", "ATOM_RATIO", 2)) == 2 * usual


def test_tune_stack():
    for home, names in tune_stack.TUNED.items():
        assert set(names.split()) <= set(vars(tune_stack.module_of(home)))
    assert 0 < tune_stack.divergences(tune_stack.CASES[0], [tune_stack.ours])[0] < 0.5


def test_calibrate_compare():
    found = calibrate_compare.null_quantiles(300, 300, 0, resamples=2000)
    assert found[2:] == pytest.approx(scan.NULL_BOUNDS[2:], rel=0.5)
