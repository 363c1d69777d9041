"""Where a message advises a flag, following that advice works.

A case is the refused command, its advice, and each way to follow it. A way is `+ WORDS` to add
them, `- WORDS` to leave them out, or a whole command. The last value of a repeated flag counts.
"""

import functools
import json
import re
import shlex
import shutil
import socket
import sys
from dataclasses import replace
from pathlib import Path

import crafted
import numpy as np
import pandas as pd
import pytest
import torch
import toy
import typer
from making import flags, picture, save, tree, write_csv

from cleanlab_cs import InputError, Run
from cleanlab_cs.commands.summary import print_next_steps
from cleanlab_cs.dataset.scanning import with_digests
from cleanlab_cs.dataset.source import read_source
from cleanlab_cs.embedding.thumbnails import thumbnail_cache
from cleanlab_cs.pipeline import audit as stages
from cleanlab_cs.pipeline.refit import refit
from cleanlab_cs.review.session import ReviewSession
from cleanlab_cs.settings import Settings
from cleanlab_cs.training.recipe_files import with_recipe
from cleanlab_cs.training.stage_recipes import dino_recipe, frozen_recipe

ROWS = [
    ("cat/wrong_a.png", "cat", "train"),
    ("cat/wrong9_a.png", "cat", "train"),
    ("cat/twin_a.png", "cat", "train"),
    ("dog/twin_b.png", "dog", "train"),
    ("dog/frame1_a.png", "dog", "train"),
    ("dog/frame2_a.png", "dog", "test"),
    ("dog/moving_a.gif", "dog", "train"),
]
APPLY, CLEAN, AUDIT = "apply --run run --drop defects", "clean data.csv", "audit data.csv"
TINY = "--backbone test_resnet --weights tiny.safetensors"
STARTED = "The audit would start now."
BUILT_ONCE = functools.cache(typer.main.get_command)  # or Typer would take a fifth of the time


@pytest.fixture(autouse=True)
def here(crafted_run, tmp_path, monkeypatch):
    """A folder with `data.csv`, its `images` and its `run`, in which no audit gets to its work."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NLCLEAN_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(typer.main, "get_command", BUILT_ONCE)
    for command in ("audit", "clean"):
        monkeypatch.setattr(f"cleanlab_cs.api.{command}.run_audit", stop)
    crafted_run("advice", ROWS)


def stop(*_):
    print(STARTED)
    sys.exit(0)


@pytest.fixture
def works(cli):
    def call(line):
        done = cli(*shlex.split(line))
        assert done.status == 0, f"{line}: {done.err}"
        return done.err + done.out

    return call


@pytest.fixture
def follow(cli, works):
    """Returns what the last way printed."""

    def call(line, advice, *ways):
        refused = cli(*shlex.split(line))
        assert refused.status == 2
        assert advice in refused.err.rpartition("Error: ")[2]
        said = ""
        for way in ways:
            sign, _, words = way.partition(" ")
            way = {"+": f"{line} {words}", "-": line.replace(words, "")}.get(sign, way)
            said = works(way)
            if way.startswith(("audit", "clean")):
                assert STARTED in said
            elif "--out" in way and "--dry-run" not in way:
                assert Path(re.findall(r"--out (\S+)", way)[-1]).exists()
        return said

    return call


def cases(*table):
    return pytest.mark.parametrize("case", table, ids=[case[0] for case in table])


@cases(
    ("--out s3://bucket/clean", "Write to this disk", "+ --out new"),
    ("--out new.zip", "Give a .csv, .jsonl or .parquet file, or a folder", "+ --out new.parquet"),
    ("--out new.csv --link", "--link is for a folder, not for one file. Leave it out", "- --link"),
    ("--out new.csv --link --convert", "Leave them out", "- --link --convert"),
    ("--out run", "Give --out another name", "+ --out new"),
    ("--out data.csv", "--out data.csv is one of the inputs. Give another name", "+ --out new.csv"),
    ("--out run/report.csv", "a run's own files. Give another name", "+ --out run/new.csv"),
    ("--out new --model new/m.onnx", "Give --model a place outside it", "+ --model m.onnx"),
    ("--out new --split 0.2", "such as val=0.2,test=0.1", "+ --split val=0.2,test=0.1"),
)
def test_where_the_dataset_goes(follow, case):
    """`apply` has the same flags, and the same code checks them."""
    follow(f"{CLEAN} {case[0]}", *case[1:])


def listing(*kinds):
    """Five images for each pair of a label and a split."""
    rows = [
        (save(picture(0, 10 * at + n, 16), Path(f"more/{at}/p{at}{n}_.png")), *kind, n)
        for at, kind in enumerate(kinds)
        for n in range(5)
    ]
    return write_csv(Path("odd.csv"), [("path", "label", "split", "site"), *rows])


@cases(
    ("--out new", "Give --out a .csv file, which keeps any label", "+ --out new.csv"),
    ("--out new.csv --group-column site", "Add --split val=0.2", "+ --split val=0.2"),
)
def test_a_source_with_a_slash_in_a_label_and_no_split(follow, case):
    follow(f"clean {listing(('a/b', ''), ('dog', ''))} {case[0]}", *case[1:])


@cases(
    ("as a mask", ("masks", ""), ("images", "")),
    ("as the class", ("val", "train"), ("test", "fold"), ("dog", "train")),
)
def test_a_tree_that_would_read_back_wrongly(cli, works, case):
    crafted.audit(listing(*case[1:]), Path("odd"))
    line = "apply --run odd --drop defects --dry-run --out new"
    refused = cli(*line.split())
    assert refused.status == 2
    assert re.search(f"{case[0]}.*Give --out a .csv file", refused.err)
    assert f"has {5 * len(case[1:])} images" in works(f"{line}.csv")


@cases(
    ("apply --run run --out new.csv", "or add --auto", "+ --auto --dry-run"),
    ("handoff cvat --out new", "or pass --run", "+ --run run"),
    ("handoff cvat --run run --out images", "Give --out a new or an empty folder", "+ --out new"),
    ("handoff cvat --run run --out new --url x", "Leave it out for cvat", "- --url x"),
    ("handoff cvat --run run --out new --kind off-topic", "Try --top 100", "+ --top 100"),
    (
        "handoff cvat --run run --out new --kind defects",
        "Try --kind labels,copies,leaks.",
        "+ --kind labels,copies,leaks",
    ),
    ("check images --out new.png", "Use .csv", "+ --out new.csv"),
    ("check images --out images/notes.txt", "Give another name", "+ --out images/new.csv"),
    ("corrupt images --rate 0.1 --out new.csv --noise junk", "Give both", "+ --junk junk"),
    (
        "corrupt images --rate 0.1 --out new.csv --noise pair --junk junk",
        "or neither",
        "- --junk junk",
    ),
    (
        "corrupt images --rate 0.5 --out new.csv --noise junk --junk junk",
        "--rate 0.5 needs 17 images of junk, and",
        "+ --rate 0.1",
    ),
)
def test_the_lighter_commands(follow, case):
    Path("images/notes.txt").touch()
    tree(Path("junk"), each=1)
    follow(*case)


@cases(
    (f"{AUDIT} --out run", "Give --out a new folder", "+ --out new"),
    (f"{AUDIT} --out images", "Give --out a new or an empty folder", "+ --out new"),
    (f"{CLEAN} --out a --run-dir images", "Give --run-dir a new or an empty", "+ --run-dir new"),
    (f"{CLEAN} --out a --run-dir a/run", "Give --run-dir a place outside it", "+ --run-dir new"),
    (
        f"{CLEAN} --out a --run-dir run",
        "Give --run-dir a new folder, or use that run with nlclean apply --auto --run run and",
        "+ --run-dir new",
        "apply --auto --run run --out a --dry-run",
    ),
    (f"{CLEAN} --out .", "--out . holds", "+ --out new"),
    ("clean images --out images/clean", "Give a folder outside it", "+ --out new"),
    (
        f"{CLEAN} --out a --model m.onnx --no-labels",
        "Leave one",
        "- --model m.onnx",
        "- --no-labels",
    ),
    (
        f"{AUDIT} --train scratch --weights data.csv",
        "Leave one of them out",
        "- --train scratch",
        "- --weights data.csv",
    ),
    (f"{AUDIT} --thorough --train scratch", "Leave one", "- --thorough", "- --train scratch"),
    (f"{AUDIT} --thorough --pretrain dino", "Leave one", "- --thorough", "- --pretrain dino"),
    (f"{CLEAN} --out a --thorough --no-labels", "Leave one", "- --thorough", "- --no-labels"),
    (f"{AUDIT} --use-names --train scratch", "Leave one", "- --use-names", "- --train scratch"),
    (f"{AUDIT} --no-labels --test images", "Leave one out", "- --no-labels", "- --test images"),
    (
        f"{AUDIT} --no-labels --use-names --train finetune --pretrain dino",
        "--use-names, --train and --pretrain do not apply. Leave them out",
        "- --use-names --train finetune --pretrain dino",
    ),
    (f"{AUDIT} --pretrain-epochs 3", "Add --pretrain dino", "+ --pretrain dino"),
    (f"{AUDIT} --pretrain-epochs 3 --no-labels", "or leave it out", "- --pretrain-epochs 3"),
    (
        f"{AUDIT} --no-labels --recipe cifar10",
        "--recipe cifar10 counts as --train scratch",
        "- --recipe cifar10",
    ),
    (f"{AUDIT} --recipe cifar", "'cifar10'", "+ --recipe cifar10"),
    (f"{AUDIT} --names data.csv", "Give it the header label,name", "+ --names names.csv"),
)
def test_flags_of_an_audit_that_do_not_go_together(follow, case):
    write_csv(Path("names.csv"), [("label", "name"), ("cat", "a cat"), ("dog", "a dog")])
    follow(*case)


@cases(
    (
        f"{AUDIT} {TINY} --device cuda:99",
        "Use --device cpu, or leave the flag out",
        "+ --device cpu",
    ),
    (f"{AUDIT} {TINY} --device mps", "Use --device cpu", "+ --device cpu"),
    (f"{AUDIT} --backbone test_resnet", "pass --weights FILE", "+ --weights tiny.safetensors"),
    (
        f"{AUDIT} {TINY} --backbone test_resnt",
        "mean 'test_resnet.",
        "+ --backbone test_resnet.r160_in1k",
    ),
    (
        f"{AUDIT} --backbone test_resnet --weights data.csv",
        "Give this backbone's own .safetensors file",
        "+ --weights tiny.safetensors",
    ),
    (
        f"{AUDIT} --backbone preact_resnet18_narrow --weights tiny.safetensors",
        "Choose another, or audit with --train scratch and no --weights",
        "+ --backbone test_resnet",
        f"{AUDIT} --backbone preact_resnet18_narrow --train scratch",
    ),
    (f"{AUDIT} --backbone test_vit4", "or audit with --train scratch", "+ --train scratch"),
    (
        f"{AUDIT} --backbone test_convnext2 --recipe small.toml",
        "Give --image-size 160",
        "+ --image-size 160",
    ),
)
def test_the_backbone_and_its_device(follow, tiny, monkeypatch, case):
    def offline(*_, **__):
        raise ConnectionError("no route")

    monkeypatch.setattr("cleanlab_cs.api.audit.run_audit", stages.run_audit)
    monkeypatch.setattr(stages, "_stages", stop)
    monkeypatch.setattr("timm.models._hub.hf_hub_download", offline)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    shutil.copy(tiny["weights"], "tiny.safetensors")
    Path("small.toml").write_text("train = 'scratch'\nimage_size = 16")
    follow(*case)


@cases(
    ("clean . --out ../new", "Give --run-dir a folder outside", "+ --run-dir ../kept"),
    ("audit .", "Give --out a folder outside the dataset", "+ --out ../kept"),
)
def test_a_command_typed_inside_the_dataset(follow, monkeypatch, case):
    monkeypatch.chdir("images")
    follow(*case)


def test_a_folder_that_was_written_before(follow, works):
    first = works(f"{APPLY} --out tree --split val=0.2")
    follow(f"{CLEAN} --out tree", "Add --overwrite, or give --out a new", "+ --overwrite")
    added = re.search("Add (.*) to fix", first)[1]
    said = works(line := f"{APPLY} --out tree --dry-run {added}")
    assert "Relabelled 0 images" in first
    assert "Relabelled 1 image" in said
    assert "repeat the command with --split" in said
    assert "had the splits" not in works(f"{line} --split val=0.2")


def test_overwrite_is_not_advised_for_a_folder_that_holds_the_source(follow, works):
    works(f"{APPLY} --out tree")
    follow("clean tree --out tree", "Give a folder outside it", "+ --out new")
    rows = [(file, file.parent.name) for file in Path("tree").glob("*/*/*")]
    crafted.audit(write_csv(Path("listed.csv"), [("path", "label"), *rows]), Path("again"))
    line = "apply --run again --drop defects --dry-run --out tree"
    follow(line, "an input. Give another name", "+ --out new")


def test_images_in_an_archive_cannot_be_linked(follow):
    shutil.make_archive("packed", "zip", "images")
    follow("clean packed.zip --out new --link", "--link needs files on this disk", "- --link")


def test_answers_typed_into_the_report(follow):
    line = f"{AUDIT} --decisions run"
    follow(line, "or fill the report's decision column")
    report = pd.read_csv("run/report.csv", dtype=str)
    report.loc[0, "decision"] = "bird"
    report.to_csv("run/report.csv", index=False)
    assert "decisions on 1 image" in follow(line, "or pass --new-classes", "+ --new-classes")


def test_answers_that_the_log_would_replace(follow):
    write_csv(Path("a.changes.csv"), [("path", "decision"), ("images/cat/wrong9_a.png", "dog")])
    line = "apply a.changes.csv --run run --out a.csv --dry-run"
    assert "Relabelled 1 image" in follow(line, "or give --out another", "+ --out b.csv")


def test_a_notice_goes_once_its_flag_is_given(works):
    line = f"{APPLY} --out new --dry-run"
    before, after = works(line), works(f"{line} --drop copies --drop leaks --convert")
    for notice in ("use apply --drop copies", "apply --drop leaks leaves", "--convert writes"):
        assert notice in before
        assert notice not in after


@pytest.mark.parametrize(
    ("words", "advice"),
    [("--run-dir kept", r"clean command, and add:\n(.*)"), ("", r"To keep them, add (.*)\.")],
)
def test_clean_is_repeated_with_the_flags_that_bring_in_the_answers(
    works, monkeypatch, words, advice
):
    def audit(datasets, settings, place, *_):
        run = Run(shutil.copytree("run", place.folder or "other"))
        run.summary["counts"]["doubts"] = 10
        return run

    ReviewSession(Run("run")).decide([{"row": 0, "action": "drop"}])
    shutil.copytree("run", "nlclean-runs/earlier")
    line = f"{CLEAN} --out tree {words}"
    with monkeypatch.context() as patch:
        patch.setattr("cleanlab_cs.api.clean.run_audit", audit)
        added = re.search(advice, works(line))[1]
    said = works(f"{line} {added}")
    assert "decisions on 1 image" in said
    assert STARTED in said


def test_an_audit_into_a_named_folder_is_repeated_into_a_new_one(works, capsys):
    ReviewSession(run := Run("run")).decide([{"row": 0, "action": "drop"}])
    run.summary["counts"]["doubts"] = 10
    print_next_steps(run.summary, run.folder, ["--run", run.folder])
    added = re.search(r"audit command, and add:\n(.*)", capsys.readouterr().out)[1]
    assert STARTED in works(f"{AUDIT} --out run {added}")


def test_a_model_of_a_new_split_from_a_backbone_that_trains(follow):
    line = f"{CLEAN} --out new --split val=0.2 --model m.onnx --train finetune"
    follow(
        line, "Clean with --split first", "- --model m.onnx --train finetune", "- --split val=0.2"
    )


def change_summary(folder, **values):
    file = Path(folder, "summary.json")
    file.write_text(json.dumps(json.loads(file.read_text()) | values))


def test_a_model_that_would_score_too_well(follow, works):
    Path("run/model.safetensors").touch()
    change_summary("run", settings={"train": "finetune"}, trained_on={"held_out_labels": False})
    line = f"{APPLY} --out new.csv --split val=0.2 --model m.onnx --dry-run"
    follow(line, "Audit with --train frozen and no --pretrain")
    change_summary("run", settings={"train": "frozen"})
    assert "val (" in works(line)


def test_a_port_that_is_taken(follow, monkeypatch):
    monkeypatch.setattr("waitress.server.BaseWSGIServer.run", lambda server: server.close())
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = f"--port {taken.getsockname()[1]}"
        said = follow(f"review --run run --no-browser {port}", "or leave it out", f"- {port}")
    assert "Reviewing at" in said


def test_compare_with_classes_that_are_spelt_differently(follow, audited, tiny):
    for name, classes in {"a": ("cat", "dog"), "b": ("Cats", "Dogs")}.items():
        tree(Path(name), classes, each=3)
    for name, classes in {"odd": ("x", "y"), "fresh": ("cat", "dog")}.items():
        tree(Path(name), classes, each=10, first=50)
    line = shlex.join(["compare", "a", "b", *flags({k: tiny[k] for k in tiny if k != "epochs"})])
    follow(line, "or give --test")
    said = follow(f"{line} --test odd", "spelt as the datasets spell them", "+ --test fresh")
    assert "20 pictures" in said


def test_apply_has_no_cache_dir_and_does_without_a_broken_cache(
    works, audited, tiny, tmp_path, notices
):
    cache = tmp_path / "broken"
    thumbnail_cache(cache).file.mkdir()  # which SQLite cannot open
    change_summary("run", cache_dir=str(cache))
    assert "Wrote new.csv" in works(f"{APPLY} --out new.csv")

    for file in tiny["cache_dir"].glob("embeddings-*.sqlite"):
        (cache / file.name).mkdir(exist_ok=True)
    training = with_digests(read_source("images", cache_dir=cache), notices)
    labels = np.array(training.rows["label"] == "dog", int)
    classifier = refit(audited.run, training, labels, False, notices)
    assert "the model is made without it" in notices
    assert classifier(torch.rand(1, 3, 32, 32)).shape == (1, 2)


@pytest.mark.parametrize("stage", ["frozen", "dino"])
def test_the_rates_of_a_stage_that_diverged_can_be_lowered(stage):
    def recipe(file=None):
        settings = with_recipe(Settings(train="finetune", pretrain="dino"), file)
        return frozen_recipe(settings, 100, 2) if stage == "frozen" else dino_recipe(settings)

    trainer = replace(toy.trainer("ce", Path()), recipe=recipe(), stage=stage)
    with pytest.raises(InputError, match="--recipe file") as refusal, trainer.epoch():
        trainer.log("loss", float("nan"))
    table, keys = (re.findall(each, str(refusal.value)) for each in (r"\[\w+]", r"(\w+) = "))
    Path("slow.toml").write_text("\n".join([*table, *(f"{key} = 1e-9" for key in keys)]))
    lowered = recipe("slow.toml").optimisation
    assert {lowered.lr, lowered.trunk_lr or lowered.lr} == {1e-9}
