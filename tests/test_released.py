"""Everything that a release offered is still offered. Only ever add to `released.json`."""

import json
from pathlib import Path

import pytest
import surface
from making import read_csv

import cleanlab_cs
from cleanlab_cs.methods.table import METHODS
from cleanlab_cs.review.server import create_app
from cleanlab_cs.review.session import ReviewSession
from cleanlab_cs.settings import Settings
from cleanlab_cs.training.recipe import Recipe, with_aliases
from cleanlab_cs.training.recipe_files import named_recipes, with_recipe

RELEASED = json.loads((Path(__file__).parent / "fixtures/released.json").read_bytes())


@pytest.mark.parametrize("part", ["commands", "arguments", "results"])
def test_commands_flags_and_functions(part):
    now = getattr(surface, part)()
    for name, released in RELEASED[part].items():
        assert set(released) <= set(now[name]), name


def test_names():
    assert set(RELEASED["all"]) <= set(cleanlab_cs.__all__)
    assert set(RELEASED["methods"]) <= set(METHODS)
    assert set(RELEASED["recipes"]) <= set(named_recipes())


def test_a_recipe_file_with_every_released_key(tmp_path):
    values = RELEASED["recipe_values"]
    (tmp_path / "r.toml").write_text("\n".join(f"{k} = {json.dumps(v)}" for k, v in values.items()))
    recipe = Recipe().with_values(with_recipe(Settings(), tmp_path / "r.toml").tuning)
    assert json.loads(json.dumps(with_aliases(recipe.values()))).items() >= values.items()


def test_a_runs_files_columns_and_summary(audited):
    run, columns = audited.run, RELEASED["report_columns"]
    assert set(RELEASED["run_files"]) <= {file.name for file in run.folder.iterdir()}
    assert list(read_csv(run.folder / "report.csv")[0])[: len(columns)] == columns
    assert set(RELEASED["summary_keys"]) <= set(surface.summary_keys(run.summary))


def test_the_pages_routes(run):
    client = create_app(ReviewSession(run), lambda *_: b"").test_client()
    for route, (body, keys) in RELEASED["routes"].items():
        with client.get(route) if body is None else client.post(route, json=body) as response:
            assert response.status_code == 200, route
            assert set(keys) <= set(response.json or ()), route
