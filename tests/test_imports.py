"""Imports point one way, and only some layers may need TensorFlow."""

import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "shapednet_tf"
# Each may import those before it.
LIGHT = (
    "errors wording progress files parallel runtime schema config presets tables images cohort twins stats "
    "report page formats ready.location evaluation.training_subjects run.folder"
)
LAYERS = [
    *LIGHT.split(),
    "network",
    "graph",
    "encoders",
    "estimator",
    "checks",
    "inference",
    "prediction",
    "cohort.label",
    "evaluation",
    "export",
    "training",
    "assembly",
    "run",
    "ready",
    "studies",
    "gallery",
    "app",
    "commands",
    "cli",
    "fit",
    "__main__",
]
WITH_TENSORFLOW = (
    "runtime",
    "network",
    "graph",
    "encoders",
    "estimator",
    "checks",
    "inference",
    "export",
    "training",
)


def layer_of(module):
    return max((layer for layer in LAYERS if f"{module}.".startswith(f"{layer}.")), key=len, default=None)


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_those_below_it(layer):
    modules = {
        path: ".".join(path.relative_to(PACKAGE).with_suffix("").parts) for path in PACKAGE.rglob("*.py")
    }
    assert [name for name in modules.values() if layer_of(name) is None] == ["__init__"]
    imported = {
        name for path, module in modules.items() if layer_of(module) == layer for name in imports_of(path)
    }
    ours = {
        layer_of(name.removeprefix("shapednet_tf.")) for name in imported if name.startswith("shapednet_tf.")
    }
    # One import points up: whoever first asks for `ready` has it built.
    allowed = {None, "ready"} if layer == "ready.location" else {None}
    assert ours - allowed <= set(LAYERS[: LAYERS.index(layer) + 1])
    assert layer in WITH_TENSORFLOW or not {name.partition(".")[0] for name in imported} & {
        "tensorflow",
        "keras",
    }
