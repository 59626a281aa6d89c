"""Imports run one way. That holds for those inside functions, and those for types alone, too."""

import ast
from pathlib import Path

import qednet

# Each may import only from those after it.
LAYERS = [
    "cli",
    "estimator",
    "predictor",
    "chip_loader",
    "flow",
    "baselines",
    "learn",
    "verify.toolchain",
    "verify.proof",
    "backends",
    "targets",
    "circuit",
    "bounds",
    "data",
    "model",
    "_support",
]
PACKAGE = Path(qednet.__file__).parent


def layer_of(module):
    return next(i for i, layer in enumerate(LAYERS) if f"{module}.".startswith(f"qednet.{layer}."))


def imports_of(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def upward(module, source):
    ours = (name for name in imports_of(source) if name.startswith("qednet."))
    return [f"{module} imports {name}" for name in ours if layer_of(name) < layer_of(module)]


def test_no_module_imports_from_a_layer_above_its_own():
    paths = {*PACKAGE.rglob("*.py")} - {*PACKAGE.glob("__*.py")}
    modules = {".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path for path in paths}
    assert [fault for module, path in modules.items() for fault in upward(module, path.read_text())] == []


def test_the_check_sees_an_import_inside_a_function():
    assert upward("qednet.model.net", "def f():\n    from qednet.learn import fit") == [
        "qednet.model.net imports qednet.learn.fit"
    ]
