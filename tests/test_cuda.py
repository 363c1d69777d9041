import boxed
import pytest
import tagged
import torch
import toy
from making import tree

import cleanlab_cs
from cleanlab_cs.methods.dividemix import mixmatch_epoch
from cleanlab_cs.methods.parts import selection_of
from cleanlab_cs.methods.table import METHODS

pytestmark = [pytest.mark.cuda, pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")]


@pytest.mark.parametrize("depth", ["frozen", "finetune", "scratch"])
@pytest.mark.parametrize("method", METHODS)
def test_an_audit_on_the_gpu_exports_what_it_reports(tmp_path, tiny, method, depth):
    misplaced = tree(tmp_path / "images", ("a", "b", "c"), each=40, wrong=3)
    flags = tiny | {"device": "auto", "method": method, "train": depth}
    if depth == "scratch":
        (tmp_path / "short.toml").write_text("warmup_epochs = 3\nrounds = 1\npasses = 1")
        flags |= {"weights": None, "recipe": tmp_path / "short.toml"}
    run = cleanlab_cs.audit(tmp_path / "images", out=tmp_path / "run", **flags)
    assert run.summary["embedding"]["precision"] in ("cuda-bfloat16", "cuda-float16")
    assert len(set(run.report["path"][:12]) & set(misplaced)) >= 7
    predicted = cleanlab_cs.predict(
        cleanlab_cs.export(tmp_path / "m.onnx", run=run), tmp_path / "images"
    )
    both = run.report.merge(predicted, on="path")
    assert (both["label"] == both["model_label"]).mean() >= 0.97


def test_tags_are_audited_on_the_gpu_and_exported(tmp_path, tag_flags):
    source, model = tagged.dataset(tmp_path), tmp_path / "m.onnx"
    flags = tag_flags | {"device": "auto", "run_dir": tmp_path / "run", "split": "val=0.2"}
    done = cleanlab_cs.clean(source, out=tmp_path / "clean.csv", model=model, **flags)
    assert done.run.summary["embedding"]["precision"].startswith("cuda")
    assert done.run.summary["tags"]["forgotten"] == len(tagged.FORGOTTEN) + 1
    assert done.model.scores[0].accuracy > 0.99
    said = cleanlab_cs.predict(cleanlab_cs.export(model, run=done.run), source)
    assert said["tags"][1] == "; ".join(sorted(tagged.truth(1)))


def test_boxes_are_embedded_on_the_gpu(tmp_path, box_flags):
    flags = box_flags | {"device": "auto"}
    run = cleanlab_cs.audit(boxed.coco(tmp_path), out=tmp_path / "run", **flags)
    assert run.summary["embedding"]["precision"].startswith("cuda")
    assert len(boxed.flagged(run, "loose", boxed.LOOSE)) > len(boxed.LOOSE) / 2


@pytest.mark.parametrize("method", list(METHODS)[:2])
def test_no_step_synchronises(tmp_path, method):
    trainer = toy.trainer(method, tmp_path, "cuda", cuda_graphs=False)  # recording one waits
    real_fit = trainer.fit

    def strict_fit(*arguments):
        torch.cuda.set_sync_debug_mode("error")
        try:
            real_fit(*arguments)
        finally:
            torch.cuda.set_sync_debug_mode("default")

    clean = (torch.arange(toy.IMAGES) % 2).float()
    mixmatch_epoch(trainer, *trainer.learners, clean, 3, strong_view=True)  # first-call set-up
    trainer.fit = strict_fit
    mixmatch_epoch(trainer, *trainer.learners, clean, 3, strong_view=True)
    assert all(o.defaults["fused"] and o.state for o in trainer.learners[0].optimisers)


@pytest.mark.parametrize("method", METHODS)
def test_replayed_steps_learn_as_eager_ones_do(tmp_path, monkeypatch, method):
    replays, replay = [], torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda g: replays.append(replay(g)))

    def history(cuda_graphs):
        trainer = toy.trainer(method, tmp_path, "cuda", cuda_graphs=cuda_graphs)
        selection_of(METHODS[method]).train(trainer)
        return trainer.history

    eager = history(False)
    assert not replays
    assert history(True) == [pytest.approx(epoch, rel=0.02, abs=1e-3) for epoch in eager]
    assert replays
