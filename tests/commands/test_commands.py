import os
import resource
import shlex
import shutil

import pytest
import torch
from making import flags, nlclean, picture, read_csv, save, tree
from PIL import Image

from cleanlab_cs.commands.summary import print_doubts


@pytest.fixture
def images(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tree(tmp_path / "images")
    return tmp_path / "images"


def only_message(printed):
    """Apart from the line that says how the source was read."""
    (message,) = (line for line in printed.splitlines() if not line.startswith("The label is"))
    return message


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["audit", "nowhere"], "nowhere does not exist"),
        (["audit", "images/cat"], "no class folders"),
        (["audit", "one"], "only one class, 'cat'"),
        (
            ["audit", "images", "--backbone", "resnet81"],
            "'resnet81' is not a timm model. Did you mean",
        ),
        (["audit", "images", "--method", "magic"], "Choose from 'cs-isolate-dm'"),
        (["audit", "images", "--epochs", "0"], "--epochs 0 is out of range"),
        (["audit", "images", "--weights", "images/cat/cat 0.png"], "does not load"),
        (["audit", "images", "--out", "images"], "images already exists"),
        (["audit", "images", "--test", "nowhere"], "nowhere does not exist"),
        pytest.param(
            ["audit", "images", "--device", "cuda"],
            "no such CUDA GPU",
            marks=pytest.mark.skipif(torch.cuda.is_available(), reason="has a GPU"),
        ),
        (["export", "model.onnx"], "No finished run"),
        (["corrupt", "images", "--noise", "pair", "--rate", "20", "--out", "x.csv"], "from 0 to 1"),
        (["check", "images", "--out", "images/cat/cat 0.png/x.csv"], "Check the path"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(images, cli, words, message):
    tree(images.parent / "one", ("cat",))
    result = cli(*words)
    assert result.status == 2
    assert message in only_message(result.err)
    assert not (images.parent / "nlclean-runs").exists()


def test_thorough_says_what_it_could_not_download(images, tiny, cli, monkeypatch):
    def offline(*_, **__):
        raise ConnectionError("no route")

    monkeypatch.setattr("cleanlab_cs.models.backbones.hf_hub_download", offline)
    result = cli("audit", images, "--thorough", *flags(tiny))
    assert result.status == 2
    assert (
        "--thorough needs facebook/dinov2-base, which could not be downloaded (no route)"
        in result.err
    )
    assert not list(images.parent.glob("nlclean-runs/*"))


def test_a_failed_download_names_the_way_round_it(images, tmp_path):
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub")}
    result = nlclean("audit", images, env=offline)
    assert result.returncode == 2
    assert "could not be downloaded" in only_message(result.stderr)
    assert "--weights" in result.stderr


def test_an_audit_says_what_it_found_and_what_to_type(audited, tiny, cli, tmp_path):
    result = cli("audit", audited.images, "--out", tmp_path / "my run", "--method=ce", *flags(tiny))
    assert result.status == 0
    assert "12 of 142 labels look wrong" in result.out
    assert "3  007 -> a&b" in result.out
    assert "1 unreadable" in result.out
    assert f"nlclean review --run '{tmp_path / 'my run'}'" in result.out


def test_check_lists_every_problem(images, cli):
    shutil.copy(images / "cat/cat 0.png", images / "dog/copy.png")
    (images / "cat/empty.jpg").touch()
    save(picture(0, 98, 600), images / "cat/large.bmp")
    save(picture(0, 99, 20), images / "Cat/\x1b[31m.png")
    result = cli("check", "images", "--out", "problems.csv")
    assert "16 images in 3 classes" in result.out
    assert "smallest 20 x 20, median 48 x 48, largest 600 x 600" in result.out
    assert "█" in result.out
    assert "\x1b" not in result.out
    assert {
        (row["path"] or row["label"], row["problem"])
        for row in read_csv(images.parent / "problems.csv")
    } == {
        ("cat/empty.jpg", "unreadable"),
        ("Cat/\x1b[31m.png", "too_few"),
        ("dog/copy.png", "duplicate"),
        ("Cat", "class_name"),
        ("cat", "class_name"),
    }


def test_a_bomb_and_an_endless_line_are_refused_in_little_memory(images, tmp_path):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))

    Image.new("1", (30_000, 30_000)).save(images / "cat/bomb.png", compress_level=1)
    with (tmp_path / "line.csv").open("wb") as file:
        file.truncate(1 << 30)
    options = {"preexec_fn": cap, "env": os.environ | {"OMP_NUM_THREADS": "1"}}
    assert "larger than the limit" in nlclean("check", images, **options).stdout
    for verb in ("check", "audit"):
        result = nlclean(verb, tmp_path / "line.csv", **options)
        assert result.returncode == 2
        assert "line longer than the limit" in result.stderr


def test_cache_clears_only_its_own_files(audited, tiny, cli, tmp_path):
    # Other tests leave downloads there, and another worker may be writing.
    others = shutil.ignore_patterns("nlclean-downloads", "*-journal", ".partial-*")
    folder = shutil.copytree(tiny["cache_dir"], tmp_path / "cache", ignore=others)
    (folder / "mine.txt").touch()
    size = sum(file.stat().st_size for file in folder.iterdir())
    assert f"{folder} holds {size / 1e6:.1f} MB" in cli("cache", "--cache-dir", folder).out
    cli("cache", "--clear", "--cache-dir", folder)
    assert [file.name for file in folder.iterdir()] == ["mine.txt"]


@pytest.mark.parametrize(
    "words",
    [
        ["--help"],
        ["check", "images"],
        ["handoff", "cvat", "--run=run", "--out=o"],
        ["apply", "--run=run", "--accept-above=0.5", "--out=o"],
    ],
)
def test_light_commands_start_without_torch(images, run, words):
    result = nlclean(*words, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert result.returncode == 0
    assert "typer" in imported
    assert "torch" not in imported


def test_help_shows_the_few_flags_that_matter_before_the_sections(cli):
    first, *sections = cli("clean", "--help").out.split("\nOptions:\n")[1].split("\n\n")
    assert "--out" in first
    assert "--method" not in first
    assert sections[-1].startswith("Training")
    assert "--method" in sections[-1]


def test_onnx_runtime_is_loaded_only_after_its_telemetry_is_turned_off(cli, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    cli("--version")
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
    result = nlclean("--version", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "typer" in result.stderr
    assert "onnxruntime" not in result.stderr


def test_many_doubts_come_with_flags_that_can_be_pasted(tmp_path, capsys):
    folder = tmp_path / "my run"
    for counts in ({}, {"doubts": 9}, {"doubts": 10}):  # an earlier release counted none
        print_doubts({"counts": counts}, folder, "clean", "--overwrite", folder_flag=None)
    printed = capsys.readouterr().out
    assert printed.count("Doubts") == 1
    assert shlex.split(printed.splitlines()[-1]) == ["--overwrite", "--decisions", str(folder)]
