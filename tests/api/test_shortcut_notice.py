"""A shortcut, from the files to the terminal, the summary and the report."""

import shutil

import numpy as np
from making import flags, save, scene

import cleanlab_cs


def test_clean_names_a_shortcut_once_and_drops_nothing_for_it(tmp_path, tiny, cli, hurried):
    for seed in range(36):
        name, side = ("<b>", 48) if seed < 18 else ("large", 96)
        save(scene(seed, (96, 96)).resize((side, side)), tmp_path / f"images/{name}/{seed}.png")
    archive = shutil.make_archive(tmp_path / "set", "zip", tmp_path / "images")
    options = flags(tiny | {"recipe": hurried, "run_dir": tmp_path / "run"})
    done = cli("clean", archive, "--out", tmp_path / "clean", "--dry-run", *options)
    assert "'<b>', by size (AUC 1.00). Smaller: 100% of its images" in done.err
    assert done.err.count("by size") == 1
    assert "dropped 0" in done.out
    run = cleanlab_cs.Run(tmp_path / "run")
    small, large = run.summary["shortcuts"]
    assert (small["cue"], small["class"], small["auc"], large["class"]) == (
        "size",
        "<b>",
        1,
        "large",
    )
    assert {example["path"].split("/")[0] for example in small["examples"]} == {"<b>"}
    page = (run.folder / "report.html").read_text("utf-8")
    section = page.partition('id="shortcuts"')[2].partition("</section>")[0]
    assert (section.count("data:image/jpeg"), section.count("&lt;b&gt;</span>")) == (8, 1)


def test_copies_do_not_make_a_shortcut(tmp_path, tiny, hurried):
    """Half of one class is small, but those files all show one picture."""
    for number in range(48):
        image = scene(0, (32, 32)) if number < 16 else scene(number, (64, 64))
        save(image, tmp_path / f"images/{'ab'[number >= 32]}/{number}.png")
    np.save(file := tmp_path / "features.npy", np.random.default_rng(0).normal(size=(48, 8)))
    options = {"embeddings": file, "recipe": hurried, "cache_dir": tiny["cache_dir"]}
    run = cleanlab_cs.audit(tmp_path / "images", out=tmp_path / "run", epochs=2, **options)
    assert run.summary["shortcuts"] == []
    assert run.summary["style_factor"]["images"] == 33


def test_the_style_factor_holds_the_colour_of_the_classes(audited):
    style = audited.run.summary["style_factor"]
    assert style["chance"] == 0.25
    assert style["accuracy"] > 0.7
