import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import fastkde.scipy
import fastkde.sklearn

ROOT = Path(__file__).parents[1]
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    if "```python" in page.read_text()
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in re.findall(r"```python\n(.*?)```", page.read_text(), re.S):
        exec(example, names)
    plt.close("all")
    assert any(
        name.startswith("fastkde")
        for name in [*names, *(getattr(v, "__module__", None) or "" for v in names.values())]
    )


def test_the_reference_lists_every_public_name():
    listed = re.findall(r"^::: (\S+)", (ROOT / "docs" / "reference.md").read_text(), re.M)
    modules = fastkde, fastkde.scipy, fastkde.sklearn
    assert sorted(listed) == sorted(f"{m.__name__}.{name}" for m in modules for name in m.__all__)
