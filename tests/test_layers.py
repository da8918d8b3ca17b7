import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parent.parent / "sparkid3"
# A layer may import only those on later lines.
LAYERS = [
    {"cli"},
    {"analysis"},
    {"ml", "mlflow"},
    {"tree"},
    {"io", "pandas_frames"},
    {"spark"},
    {"render"},
    {"formats"},
    {"core"},
    {"version"},
]
LEVEL = {layer: level for level, layers in enumerate(LAYERS) for layer in layers}


def imports_of(layer):
    """Each file of a layer with each module that it imports, wherever in the file."""
    for file in [*PACKAGE.glob(f"{layer}.py"), *PACKAGE.glob(f"{layer}/**/*.py")]:
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((file, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{file} has a relative import"
                yield from ((file, f"{node.module}.{alias.name}") for alias in node.names)


def test_every_module_belongs_to_a_layer():
    tops = {file.relative_to(PACKAGE).parts[0] for file in PACKAGE.rglob("*.py")}
    assert {top.removesuffix(".py") for top in tops} == {*LEVEL, "__init__", "__main__"}


@pytest.mark.parametrize("layer", sorted(LEVEL))
def test_imports_point_one_way(layer):
    allowed = {layer, *(other for other in LEVEL if LEVEL[other] > LEVEL[layer])}
    wrong = [
        f"{file.name} imports {module}"
        for file, module in imports_of(layer)
        if module.startswith("sparkid3.") and module.split(".")[1] not in allowed
    ]
    assert wrong == []


@pytest.mark.parametrize("layer", ["core", "render", "formats"])
def test_the_spark_free_layers_never_import_it(layer):
    packages = {module.partition(".")[0] for _, module in imports_of(layer)}
    assert packages and not packages & {"pyspark", "py4j"}


@pytest.mark.parametrize("layer", ["core", "spark", "io"])
def test_code_that_may_travel_to_executors_keeps_its_annotations_as_text(layer):
    texts = {file: file.read_text(encoding="utf-8") for file in PACKAGE.glob(f"{layer}/**/*.py")}
    evaluated = [
        file.name
        for file, text in texts.items()
        if "def " in text and "from __future__ import annotations" not in text
    ]
    assert texts and evaluated == []
