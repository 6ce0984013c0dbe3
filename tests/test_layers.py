import ast
from pathlib import Path

import fastkde

LAYERS = [
    {"cli", "scipy", "sklearn"},
    {"profiling"},
    {"parametric"},
    {"modality"},
    {"estimate"},
    {"bandwidth"},
    {"sample"},
    {"plotting"},
    {"_engine"},
]


def test_imports_point_down_the_layers():
    root = Path(fastkde.__file__).parent
    depth = {name: level for level, names in enumerate(LAYERS) for name in names}
    for path in set(root.rglob("*.py")) - {root / "__init__.py"}:
        parts = path.relative_to(root).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.level == len(parts) and node.module:
                assert depth[node.module.split(".")[0]] >= depth[parts[0]], (path, node.module)


def test_every_public_name_loads():
    assert all(callable(getattr(fastkde, name)) for name in fastkde.__all__)
