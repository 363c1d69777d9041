"""The rules of docs/development.md, read off the source."""

import ast
import re

import pytest
from making import CHECKOUT

import cleanlab_cs

PACKAGE = CHECKOUT / "cleanlab_cs"
LAYERS = ["commands", "api", "pipeline", "methods", "training", "embedding", "models", "dataset"]
WITHOUT_NETWORKS = ["dataset", "verdicts", "cleaning", "reports", "review", "evaluation"]
LISTS_METHODS = "cleanlab_cs.methods.table"  # names only
QUESTIONS = {
    "labels": "judge_labels",
    "off_topic": "judge_topics",
    "copies": "judge_copies",
    "defects": "judge_defects",
    "shortcuts": "judge_shortcuts",
    "novelty": "judge_novelty",
    "tags": "judge_tags",
    "boxes": "judge_boxes",
}


def imported_by(source, package):
    """The full name of everything that `source`, a module of `package`, imports."""
    names = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            above = package.rsplit(".", node.level - 1)[0] if node.level else None
            module = ".".join(filter(None, [above, node.module]))
            names |= {f"{module}.{alias.name}" for alias in node.names}
    # The package hands out its public functions lazily, from `api`.
    functions = [name for name in cleanlab_cs.__all__ if (PACKAGE / f"api/{name}.py").exists()]
    homes = {f"cleanlab_cs.{name}": f"cleanlab_cs.api.{name}" for name in functions}
    return {homes.get(name, name) for name in names}


def imports(folder):
    files = list((PACKAGE / folder).rglob("*.py"))
    assert files
    packages = (".".join(file.parent.relative_to(CHECKOUT).parts) for file in files)
    return set().union(*map(imported_by, (file.read_bytes() for file in files), packages))


def within(names, folders):
    prefixes = tuple(f"cleanlab_cs.{folder}." for folder in folders)
    names = {name for name in names if not f"{name}.".startswith(f"{LISTS_METHODS}.")}
    return {name for name in names if f"{name}.".startswith(prefixes)}


@pytest.mark.parametrize(
    "line",
    [
        "import cleanlab_cs.api.audit",
        "from cleanlab_cs.api.audit import audit",
        "from cleanlab_cs.api import audit",
        "from cleanlab_cs import api",
        "from cleanlab_cs import audit",
        "from .. import api",
        "def late():\n    from ..api.audit import audit",
    ],
)
def test_every_spelling_of_an_import_is_seen(line):
    assert within(imported_by(line, "cleanlab_cs.dataset"), ["api"])


@pytest.mark.parametrize("layer", LAYERS[1:])
def test_imports_point_one_way(layer):
    assert not within(imports(layer), LAYERS[: LAYERS.index(layer)])


@pytest.mark.parametrize("folder", WITHOUT_NETWORKS)
def test_some_folders_never_see_a_network(folder):
    names = imports(folder)
    assert not within(names, LAYERS[:-1])
    assert not {name for name in names if name.split(".")[0] in ("torch", "timm")}


def test_each_question_is_a_folder_with_one_entry_point():
    found = {
        file.parent.name: re.findall(r"^def (judge_\w+)", file.read_text("utf-8"), re.MULTILINE)
        for file in PACKAGE.glob("verdicts/*/judge.py")
    }
    assert found == {folder: [function] for folder, function in QUESTIONS.items()}
    assert not within(imports("verdicts/features"), [f"verdicts.{name}" for name in QUESTIONS])


def test_the_manual_names_the_stages_that_an_audit_runs():
    source = (PACKAGE / "pipeline/audit.py").read_text("utf-8")
    modules = "|".join(file.stem for file in PACKAGE.glob("pipeline/*.py"))
    called = re.findall(rf"\b(?:{modules})\.\w+(?=\()", source.partition("def _stages")[2])
    manual = (CHECKOUT / "docs/development.md").read_text("utf-8")
    table = manual.partition("## The stages of an audit")[2].partition("\n## ")[0]
    named = re.findall(r"`(\w+\.\w+)`", "".join(re.findall(r"^\|[^|]+", table, re.MULTILINE)))
    assert named == [
        "read.read",
        "setup.resolve",
        "read_once.hash_and_embed",
        *dict.fromkeys(called),
    ]
