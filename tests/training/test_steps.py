"""What a GPU needs of a step, shown on the CPU."""

import threading
from functools import partial

import pytest
import torch
import toy
from making import picture, save

from cleanlab_cs.dataset.store import ImageStore
from cleanlab_cs.methods.parts import selection_of
from cleanlab_cs.methods.table import METHODS
from cleanlab_cs.training import inputs


@pytest.mark.parametrize("method", ["cs-isolate-dm", "instancegm", "cs-isolate-co"])
def test_a_step_compiles_as_one_graph_with_the_same_losses(tmp_path, monkeypatch, method):
    graphs = []

    def backend(graph, _):
        graphs.append(graph)
        return graph

    def history(compile):
        # Every schedule moves within these epochs.
        changes = {"warmup_epochs": 1, "epochs": 3, "most_steps": 3, "refinement_from": 2}
        changes |= {"batch_size": 8, "unlabelled_above": 0, "forget_epochs": 3, "compile": compile}
        trainer = toy.trainer(method, tmp_path, **changes)
        selection_of(METHODS[method]).train(trainer)
        return trainer.history

    torch.compiler.reset()
    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend=backend, fullgraph=True))
    assert history(True) == [pytest.approx(epoch, rel=1e-4) for epoch in history(False)]
    assert len(graphs) == 2  # warm-up's and the method's, for both networks and every epoch


def test_a_large_set_is_decoded_ahead_of_its_use(tmp_path, monkeypatch):
    for number in range(6):
        save(picture(number % 3, number), tmp_path / f"{number}.png")
    images, cpu = ImageStore(tmp_path, [f"{n}.png" for n in range(6)]), torch.device("cpu")
    batches = torch.tensor([3, 0, 4, 4, 1, 5]).split(2)
    expected = list(inputs.ImageInputs(images, 16, cpu).views(batches, "plain"))
    last_decoded, square = threading.Event(), ImageStore.square

    def watched(store, row, size):
        if row == 5:
            last_decoded.set()
        return square(store, row, size)

    monkeypatch.setattr(ImageStore, "square", watched)
    monkeypatch.setattr(inputs, "_DECODED_BYTES", 0)
    views = inputs.ImageInputs(images, 16, cpu).views(batches, "plain")
    first = next(views)
    assert last_decoded.wait(60)
    torch.testing.assert_close([first, *views], expected)
