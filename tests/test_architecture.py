"""The rules of docs/development.md, read off the imports."""

import ast

import pytest
from making import CHECKOUT

LAYERS = ["commands", "api", "pipeline", "methods", "training", "embedding", "models", "dataset"]
WITHOUT_NETWORKS = ["dataset", "verdicts", "cleaning", "reports", "review", "evaluation"]
LISTS_METHODS = "cleanlab_cs.methods.table"  # names only


def imports(folder):
    files = list((CHECKOUT / "cleanlab_cs" / folder).rglob("*.py"))
    nodes = [node for file in files for node in ast.walk(ast.parse(file.read_bytes()))]
    plain = {alias.name for n in nodes if isinstance(n, ast.Import) for alias in n.names}
    assert files
    return plain | {node.module for node in nodes if isinstance(node, ast.ImportFrom)}


def within(modules, folders):
    prefixes = tuple(f"cleanlab_cs.{folder}" for folder in folders)
    return {name for name in modules - {LISTS_METHODS} if name.startswith(prefixes)}


@pytest.mark.parametrize("layer", LAYERS[1:])
def test_imports_point_one_way(layer):
    assert not within(imports(layer), LAYERS[: LAYERS.index(layer)])


@pytest.mark.parametrize("folder", WITHOUT_NETWORKS)
def test_some_folders_never_see_a_network(folder):
    modules = imports(folder)
    assert not within(modules, LAYERS[:-1])
    assert not {name for name in modules if name.split(".")[0] in ("torch", "timm")}
