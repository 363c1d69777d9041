import json

import numpy as np
import onnxruntime
import pytest
import torch
from making import CHECKOUT, nlclean, read_csv

import cleanlab_cs
from cleanlab_cs import InputError
from cleanlab_cs.models import onnx_graph


@pytest.fixture(scope="module")
def model(audited, tmp_path_factory):
    return cleanlab_cs.export(tmp_path_factory.mktemp("export") / "model.onnx", run=audited.run)


def test_the_file_stands_alone_and_takes_any_batch(model, audited):
    run, session = audited.run, onnxruntime.InferenceSession(model)
    batch = np.stack([run.store.square(row, 32) for row in range(5)]).astype("f") / 255
    _, chances, content = session.run(["logits", "probabilities", "content"], {"image": batch})
    assert list(model.parent.iterdir()) == [model]
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == run.classes
    assert np.allclose(chances.sum(1), 1)
    assert np.allclose(
        content, run.embeddings[run.report["embedding_row"][:5].to_numpy(int)], atol=1e-3
    )
    assert str(CHECKOUT).encode() not in model.read_bytes()


def test_predict_agrees_with_the_report_and_needs_no_torch(model, audited, tmp_path):
    result = nlclean(
        "predict",
        model,
        audited.images,
        "--out",
        tmp_path / "p.csv",
        env={"PYTHONPROFILEIMPORTTIME": "1"},
    )
    assert "onnxruntime" in result.stderr
    assert " torch\n" not in result.stderr
    assert "No label for 1 image" in result.stderr
    # All that is in train, less the class of one image, and the copy that leaked into val.
    assert "The model learnt from 123 of the 144 images" in result.stderr
    predicted = {row["path"]: row["label"] for row in read_csv(tmp_path / "p.csv")}
    assert predicted == audited.run.report.set_index("path")["model_label"].to_dict()


def test_an_export_that_differs_from_torch_is_not_kept(audited, model, tmp_path, monkeypatch):
    import onnx

    graph = onnx.load(model)
    weight = next(t for t in graph.graph.initializer if "kernel_weights" in t.name)
    weight.raw_data = torch.ones(tuple(weight.dims)).numpy().tobytes()
    monkeypatch.setattr(onnx_graph, "trace", lambda *_, **__: graph)
    with pytest.raises(RuntimeError, match="differs from torch"):
        cleanlab_cs.export(tmp_path / "model.onnx", run=audited.run)
    assert not list(tmp_path.iterdir())


def test_a_model_too_large_for_one_file_is_refused(audited, tmp_path, monkeypatch):
    monkeypatch.setattr("cleanlab_cs.models.export._MOST_BYTES", 1000)
    with pytest.raises(InputError, match="smaller --backbone"):
        cleanlab_cs.export(tmp_path / "model.onnx", run=audited.run)


def test_a_file_that_is_no_model_is_refused(audited):
    with pytest.raises(InputError, match="not a model from nlclean"):
        cleanlab_cs.predict(audited.run.folder / "report.csv", audited.images)
