"""The model of a written dataset, and what any exported model says that it learnt from."""

import hashlib
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from making import Notices

import cleanlab_cs
from cleanlab_cs import InputError
from cleanlab_cs.dataset.manifest import Manifest
from cleanlab_cs.evaluation.model_scores import ModelResult, lines
from cleanlab_cs.models import training_record
from cleanlab_cs.models.training_record import TrainingRecord
from cleanlab_cs.pipeline import model_file
from cleanlab_cs.pipeline.dataset_model import check_model, write_model


def dataset_of(run):
    """The run's source, unchanged and in its own order, and each row's row of the report."""
    order = run.files["source_row"].sort_values().index.to_numpy()
    rows = run.report.join(run.files["file"]).loc[order]
    listed = rows[["path", "file", "given_label", "split", "status", "note"]]
    dataset = Manifest.listing(
        run.root, run.root, list(listed.itertuples(index=False)), files=run.store.files
    )
    return dataset.assign(digest=rows["digest"].tolist()), order


def with_test_split(dataset):
    """Ten training images of each class move to a test split."""
    moved = dataset.rows["path"].str.contains(r" 2\d\.png")
    return dataset.assign(split=dataset.rows["split"].mask(moved, "test"))


class Tasks(Notices):
    def task(self, title, total):
        self.append(f"[{title}]")
        return super().task(title, total)


@pytest.fixture(scope="module")
def written(audited, tmp_path_factory):
    """With one class renamed in every split, as people's answers might do."""
    dataset, rows = dataset_of(audited.run)
    labels = dataset.rows["path"].map(audited.misplaced).fillna(dataset.rows["label"])
    is_val = dataset.rows["split"] == "val"
    dataset = with_test_split(dataset).assign(label=labels.replace("a&b", "new"))
    dataset = dataset.assign(
        original_label=dataset.rows["original_label"].mask(is_val, dataset.rows["label"])
    )
    file, told = tmp_path_factory.mktemp("model") / "model.onnx", Tasks()
    check_model(audited.run, dataset, rows, file, told)
    result = write_model(audited.run, dataset, rows, file, told)
    return SimpleNamespace(dataset=dataset, rows=rows, result=result, told=told)


def predicted(written, audited, split, observer):
    rows = written.dataset.rows.query(f"split == '{split}' and status != 'unreadable'")
    table = cleanlab_cs.predict(
        written.result.file, rows[["path"]], root=audited.images, observer=observer
    )
    return rows.assign(answer=table["label"].tolist())


def test_the_accuracy_is_that_of_the_files_own_answers(written, audited, notices):
    test, val = written.result.scores
    rows = predicted(written, audited, "test", notices)
    assert (test.split, test.images, test.changed) == ("test", 40, 10)
    assert test.accuracy == (rows["answer"] == rows["label"]).mean() > 0.8
    assert test.accuracy_on_source_labels == (rows["answer"] == rows["original_label"]).mean() < 0.8
    assert (val.split, val.changed, val.accuracy_on_source_labels) == ("val", 0, None)
    assert "learnt from 0 of the 40 images" in notices
    assert f"on test is {test.accuracy:.1%} (40 images). Against" in lines(written.result)[1]


def test_copies_count_once_and_features_come_from_the_cache(written):
    assert written.result.learnt_from == 4 * 20 + 1  # the rare class too, but not the larger copy
    assert "[Embedding]" not in written.told
    assert "[Scoring the model]" in written.told


def test_a_leak_is_named_and_predict_counts_it(written, audited, notices):
    assert "copies of 1 validation or test image" in written.told
    predicted(written, audited, "val", notices)
    assert "learnt from 1 of the 21 images" in notices
    predicted(written, audited, "train", notices)
    assert "learnt from 82 of the 83 images" in notices  # one has no label


def test_only_the_trunk_and_the_training_rows_shape_the_model(written, run, notices, monkeypatch):
    import torch

    graphs, stored = [], model_file.stored_classifier(run)
    with torch.no_grad():
        for name, tensor in stored.state_dict().items():
            tensor += not name.startswith("trunk.")
    monkeypatch.setattr("cleanlab_cs.pipeline.refit.stored_classifier", lambda _: stored)
    rows = written.dataset.rows
    other = written.dataset.assign(label=rows["label"].where(rows["split"] == "train", "007"))
    again = write_model(run, other, written.rows, run.folder / "again.onnx", notices)
    for result in (written.result, again):
        graph = onnx.load(result.file)
        graphs.append(([t.raw_data for t in graph.graph.initializer], list(graph.metadata_props)))
    assert graphs[0] == graphs[1]
    assert again.scores[0].accuracy < 0.5


@pytest.mark.parametrize(
    ("settings", "finetuning", "words"),
    [
        ({"train": "finetune"}, {"kept": True}, "fine-tuned on 40 images"),
        ({"train": "scratch"}, None, "from scratch on 40 images"),
        ({"pretrain": "dino"}, None, "DINO on 40 images"),
        ({"train": "finetune"}, {"kept": False}, None),
    ],
)
def test_a_trunk_that_learnt_from_held_out_images(run, notices, settings, finetuning, words):
    run.summary["settings"] |= settings
    run.summary["finetuning"] = finetuning
    dataset, rows = dataset_of(run)
    check_model(run, dataset, rows, Path("m.onnx"), notices)  # it never saw the source's own val
    if words:
        with pytest.raises(InputError, match=words):
            check_model(run, with_test_split(dataset), rows, Path("m.onnx"), notices)
    else:
        check_model(run, with_test_split(dataset), rows, Path("m.onnx"), notices)


def test_other_refusals(run, notices):
    dataset, rows = dataset_of(run)
    (run.folder / "folder.onnx").mkdir()
    for name, words in [
        ("model.pt", "does not end in .onnx"),
        ("s3://bucket/model.onnx", "is remote"),
        (run.folder / "folder.onnx", "is a folder"),
        (run.folder / "report.csv/model.onnx", "is a file"),
    ]:
        with pytest.raises(InputError, match=words):
            check_model(run, dataset, rows, Path(name), notices)
    one_class = dataset.assign(split=np.where(dataset.rows["label"] == "007", "train", "val"))
    with pytest.raises(InputError, match=r"training split has 1 \('007'\)"):
        check_model(run, one_class, rows, Path("m.onnx"), notices)
    run.summary["settings"]["embeddings"] = "mine.npy"
    with pytest.raises(InputError, match="--embeddings"):
        check_model(run, dataset, rows, Path("m.onnx"), notices)


def test_with_nothing_held_out_the_flag_for_a_split_is_named():
    assert "--split val=0.2" in lines(ModelResult(Path("m.onnx"), 10, []))[-1]


def test_an_older_file_claims_nothing(written, audited, tmp_path, notices):
    graph = onnx.load(written.result.file)
    kept = {p.key: p.value for p in graph.metadata_props if p.key != training_record.KEY}
    onnx.helper.set_model_props(graph, kept)
    onnx.save(graph, tmp_path / "old.onnx")
    old = SimpleNamespace(
        dataset=written.dataset, result=replace(written.result, file=tmp_path / "old.onnx")
    )
    predicted(old, audited, "val", notices)
    assert "does not record" in notices
    assert "The model learnt" not in notices


def test_the_record_is_small_and_exact():
    digests = [hashlib.sha256(b"%d" % number).hexdigest() for number in range(40_000)]
    text = TrainingRecord.of(digests[:30_000]).as_text()
    assert len(text) < 7 * 30_000
    assert TrainingRecord.from_text(text).count_among(digests[20_000:]) == 10_000
