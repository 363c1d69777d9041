"""Every command that takes a source takes the flags for reading one."""

import inspect
import json

import pytest
import surface
from making import read_csv, tree

import cleanlab_cs

READING = {"--root", "--path-column", "--label-column", "--label-level", "--bands", "--cache-dir"}
READING |= {"--label-pattern", "--archive-encoding"}
OF_NO_USE = {
    "predict": {"--label-column", "--label-level", "--label-pattern"},  # it reads no labels
    "score": {"--bands"},  # it opens no image
}
COMMANDS = {
    name: set(words)
    for name, words in surface.commands().items()
    if {"source", "before", "truth"} & set(words)
}


def test_the_commands_are_found():
    assert set(COMMANDS) >= {"audit", "check", "compare", "corrupt", "predict", "score"}


@pytest.mark.parametrize("name", COMMANDS)
def test_the_command_and_its_function_take_them(name):
    arguments = inspect.signature(getattr(cleanlab_cs, name)).parameters
    wanted = READING - OF_NO_USE.get(name, set())
    assert wanted <= COMMANDS[name]
    assert wanted <= {f"--{argument.replace('_', '-')}" for argument in arguments}


def test_corrupt_and_score_read_a_tree_of_sites(tmp_path, tiny, hurried, cli):
    tree(tmp_path / "images/north")
    tree(tmp_path / "images/south", first=6)
    source, noisy = [tmp_path / "images", "--label-level", 2], tmp_path / "noisy.csv"
    said = cli("corrupt", *source, "--noise", "pair", "--rate", 0.1, "--out", noisy).out
    assert said.rstrip().endswith("--label-level 2")
    assert {row["label"] for row in read_csv(noisy)} == {"cat", "dog"}
    run = cleanlab_cs.audit(noisy, out=tmp_path / "run", method="ce", recipe=hurried, **tiny)
    assert json.loads(cli("score", *source, "--run", run.folder, "--json").out)["images"] == 24
