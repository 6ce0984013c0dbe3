import ast
import graphlib
import re
from pathlib import Path

import fastkde

ROOT = Path(fastkde.__file__).parent
LAYERS = [
    {"cli", "scipy", "sklearn", "_precompile"},
    {"_profile"},
    {"_reading"},
    {"_plots"},
    {"_parametric", "_compare"},
    {"_modality"},
    {"_each"},
    {"_estimates"},
    {"_kde", "_scores"},
    {"_saving"},
    {"_auto", "_table"},
    {"_density"},
    {"_bandwidth"},
    {"_data"},
    {"_column"},
    {"_engine", "_types", "_pickling"},
]


def imports(of_plots=False):
    """Pairs of modules. A `plot` method may call up to `_plots`, so that it loads on demand."""
    for path in set(ROOT.rglob("*.py")) - {ROOT / "__init__.py"}:
        parts, tree = path.relative_to(ROOT).with_suffix("").parts, ast.parse(path.read_text())
        plots = [
            node
            for node in ast.walk(tree)
            if isinstance(node, ast.FunctionDef) and node.name.startswith("plot") and not of_plots
        ]
        exempt = {inner for node in plots for inner in ast.walk(node)}
        for node in set(ast.walk(tree)) - exempt:
            if isinstance(node, ast.ImportFrom) and node.level:
                for name in [node.module] if node.module else [alias.name for alias in node.names]:
                    yield parts, (*parts[: -node.level], *name.split("."))


def test_imports_point_down_the_layers():
    depth = {name: level for level, names in enumerate(LAYERS) for name in names}
    assert [pair for pair in imports() if depth[pair[1][0]] < depth[pair[0][0]]] == []


def test_no_modules_import_each_other():
    graph = {}
    for importer, imported in imports(of_plots=True):
        graph.setdefault(importer, set()).add(imported)
    assert list(graphlib.TopologicalSorter(graph).static_order())


def test_no_module_reaches_into_another_objects_private_attributes():
    for path in ROOT.rglob("*.py"):
        nodes = [n for n in ast.walk(ast.parse(path.read_text())) if isinstance(n, ast.Attribute)]
        own = {n.attr for n in nodes if getattr(n.value, "id", None) in ("self", "cls")}
        own |= set(re.findall(r"def (\w+)", path.read_text()))
        own |= set(re.findall(r"(?m)^    (_\w+): ", path.read_text()))  # fields
        own |= {"_replace", "_asdict", "_meta", "_parameter_constraints"}  # libraries' own
        own |= (
            {"_cache", "_rebuild", "_reduce"} if path.parent.name == "_engine" else set()
        )  # Numba's
        private = {n.attr for n in nodes if n.attr.startswith("_") and not n.attr.endswith("__")}
        assert private <= own, path
