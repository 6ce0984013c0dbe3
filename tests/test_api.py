"""The public names: their types, docstrings and pickles."""

import dataclasses
import inspect
import pickle
import re
from pathlib import Path

import mypy.api
import numpy as np
import pytest

import fastkde
import fastkde.scipy
import fastkde.sklearn
from fastkde import _pickling

PUBLIC = {
    name: getattr(module, name)
    for module in (fastkde, fastkde.scipy, fastkde.sklearn)
    for name in module.__all__
}
METHODS = {
    f"{name}.{key}": getattr(kind, key)
    for name, kind in PUBLIC.items()
    if inspect.isclass(kind)
    for key, member in vars(kind).items()
    if not key.startswith(("_", "set_")) and isinstance(member, staticmethod | type(lambda: 0))
}


def documented(item, section):
    found = re.search(rf"^{section}\n-+\n(.*?)(\n\n|\Z)", inspect.getdoc(item), re.S | re.M)
    heads = re.findall(r"^(\S[^:\n]*)", found[1], re.M) if found else []
    return {name.strip(" *") for head in heads for name in head.split(",")}


@pytest.mark.parametrize("name", PUBLIC | METHODS)
def test_docstrings_are_whole(name):
    item = (PUBLIC | METHODS)[name]
    if inspect.isfunction(item):
        signature = inspect.signature(item)
        assert documented(item, "Parameters") == set(signature.parameters) - {"self"}
        assert documented(item, "Returns") or signature.return_annotation == "None"
        return
    names = {key for key, member in vars(item).items() if isinstance(member, property)}
    if dataclasses.is_dataclass(item) or issubclass(item, tuple):
        names |= set(item.__annotations__)
    if documented(item, "Parameters"):
        names |= set(inspect.signature(item).parameters)
    public = {key for key in names if not key.startswith("_")}
    assert public <= documented(item, "Attributes") | documented(item, "Parameters")


@pytest.mark.slow
def test_a_type_checker_passes_right_code_and_refuses_wrong_code():
    """Each wrong line is marked to be ignored, and a mark that is not needed is an error."""
    root = Path(__file__).parents[1]
    options = ["--config-file", str(root / "pyproject.toml"), "--warn-unused-ignores"]
    report, _, status = mypy.api.run([*options, str(root / "tests" / "typed_user.py")])
    assert status == 0, report


class Mine(fastkde.KDE):
    pass


def test_a_subclass_takes_any_number_of_columns(rng):
    for shape in [(50,), (50, 2)]:
        kde = Mine(rng.normal(size=shape), bandwidth=1)
        kde.note = "kept"
        copy = pickle.loads(pickle.dumps(kde))
        assert (type(copy), copy.note, copy.sample(3).shape) == (Mine, "kept", (3, *shape[1:]))
    assert "bandwidth" in inspect.signature(fastkde.KDE).parameters


@pytest.mark.parametrize(
    "make",
    [
        fastkde.KDE,
        fastkde.find_modes,
        fastkde.fit_families,
        fastkde.fit_gaussian,
        fastkde.fit_mixture,
        fastkde.profile,
        lambda data: fastkde.profile(data)[0],
        lambda data: fastkde.sklearn.KernelDensity().fit(data[:, None]),
        lambda data: fastkde.sklearn.ModeDiscretizer().fit(data[:, None]),
        lambda data: fastkde.sklearn.DensityOutlierDetector().fit(data[:, None]),
        lambda data: fastkde.sklearn.DensityClassifier().fit(data[:, None], data > 0),
        lambda data: fastkde.Sketch().update(data),
    ],
)
def test_only_the_version_that_wrote_a_pickle_reads_it(make, monkeypatch):
    result = make(np.random.default_rng(0).normal(size=99))
    written = pickle.dumps(result)
    assert repr(pickle.loads(written)) == repr(result)
    monkeypatch.setattr(_pickling, "VERSION", "9.9")
    moved = written.replace(b"fastkde._d", b"fastkde._x")  # as if that version had other insides
    with pytest.raises(ValueError, match=r"written by fastkde 0.*but this is 9\.9; fit it again"):
        pickle.loads(moved)
