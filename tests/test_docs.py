import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import fastkde.scipy
import fastkde.sklearn
from tools.draw_pictures import EXAMPLE

ROOT = Path(__file__).parents[1]
NUMBER = re.compile(r"(\d+\.?\d*)")
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    if "```python" in page.read_text()
]


def assert_same_text(printed, shown):
    """Another CPU may round differently, so a number may be off in its last digit, or by 0.1%."""
    ours, theirs = (NUMBER.split(" ".join(text.split())) for text in (printed, shown))
    assert ours[::2] == theirs[::2], "run tools/draw_pictures.py"
    for found, expected in zip(ours[1::2], theirs[1::2], strict=True):
        last_digit = 10.0 ** -len(expected.partition(".")[2]) * ("." in expected)
        assert float(found) == pytest.approx(float(expected), rel=1e-3, abs=1.01 * last_digit)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "120")
    names = {}
    for example in EXAMPLE.finditer(page.read_text()):
        exec(example["source"], names)
        printed = capsys.readouterr().out
        if example["printed"]:
            assert_same_text(f"\n```text\n{printed}```\n", example["printed"])
    plt.close("all")
    assert any(
        name.startswith("fastkde")
        for name in [*names, *(getattr(v, "__module__", None) or "" for v in names.values())]
    )


def test_the_reference_lists_every_public_name():
    listed = re.findall(r"^::: (\S+)", (ROOT / "docs" / "reference.md").read_text(), re.M)
    modules = fastkde, fastkde.scipy, fastkde.sklearn
    assert sorted(listed) == sorted(f"{m.__name__}.{name}" for m in modules for name in m.__all__)
