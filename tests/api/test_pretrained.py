"""With real weights, which are downloaded once."""

import pytest
from making import BRIEF, CHECKOUT, read_csv, write_csv

import cleanlab_cs

SAMPLE = CHECKOUT / "sample_data"


@pytest.mark.parametrize("method", ["cs-isolate-dm", "instancegm"])
def test_default_flags_find_the_errors_planted_in_the_sample(tmp_path, tutorial, method):
    run = tutorial.run
    if method != run.summary["settings"]["method"]:
        flags = {"method": method, "out": tmp_path / "run", "cache_dir": tutorial.cache}
        run = cleanlab_cs.audit(SAMPLE / "images", **flags)
    planted = {row["path"].removeprefix("images/") for row in read_csv(SAMPLE / "planted.csv")}
    flagged = set(run.report.query("is_label_issue")["path"])
    assert len(flagged & planted) >= 0.8 * len(planted)
    assert len(flagged - planted) <= 5


def test_finetuning_a_resnet_ends_in_a_model_that_says_what_the_report_does(tmp_path):
    """With no cross-fitting there is nothing to compare by, so the fine-tuned network is kept."""
    rows = [(file, file.parent.name) for file in sorted(SAMPLE.glob("images/*/0*"))[::7]]
    source = write_csv(tmp_path / "m.csv", [("path", "label"), *rows])
    flags = {"backbone": "resnet18.a1_in1k", "train": "finetune", "image_size": 64, "epochs": 1}
    (recipe := tmp_path / "brief.toml").write_text("cross_fit = false" + BRIEF)
    flags |= {"recipe": recipe, "cache_dir": tmp_path / "cache"}
    run = cleanlab_cs.audit(source, out=tmp_path / "run", **flags)
    assert run.summary["finetuning"]["kept"]
    predicted = cleanlab_cs.predict(cleanlab_cs.export(tmp_path / "m.onnx", run=run), source)
    both = run.report.merge(predicted, on="path")
    assert (both["label"] == both["model_label"]).mean() >= 0.97
    assert (both["label"] == both["given_label"]).mean() >= 0.7


def test_the_samples_junk_copies_and_defects_are_found(tutorial):
    run = tutorial.run
    report = run.report.set_index("images/" + run.report["path"])
    junk = {row["path"] for row in read_csv(SAMPLE / "planted.csv") if not row["true_label"]}
    found = set(report.index[report["is_off_topic"]])
    assert len(found & junk) >= 3
    assert len(found - junk) <= 1
    assert run.summary["trained_on"]["images"] == 358 - len(found) - 3
    mirrored, group = "images/sneaker/1356.png", report["duplicate_group"]
    assert group.isna()[mirrored]  # at 28 px, a mirror image is only a relative
    for row in read_csv(SAMPLE / "spoilt.csv"):
        if row["path"] == mirrored:
            continue
        assert (
            group[row["path"]] == group[row["copy_of"]]
            if row["copy_of"]
            else report["defects"][row["path"]]
        )
