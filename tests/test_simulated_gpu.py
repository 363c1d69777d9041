"""The CUDA branches, on a simulated card. `test_cuda.py` has the tests for a real one."""

import copy

import batches
import numpy as np
import pytest
import timm
import torch
import torch.nn.functional as F
from making import STAGES, tree
from safetensors.torch import load_file, save_file
from simulated_gpu import CUDA, Fault, simulated

import cleanlab_cs
from cleanlab_cs.models.devices import send
from cleanlab_cs.pipeline.model_file import stored_classifier
from cleanlab_cs.training.trainer import Trainer

# Two steps, since an optimiser's first one only sets up its state.
SHORT = "copy_size = 16\ncross_fit = false\n" + "".join(
    f"[{stage}]\nwarmup_epochs = {int(stage in ('frozen', 'scratch'))}\nepochs = 1\n"
    "most_steps = 2\nbatch_size = 4\ngenerative_batch = 4\n"
    for stage in STAGES
)


@pytest.fixture
def audit(tmp_path, tiny, monkeypatch):
    """Audits a few images on a simulated card, and checks what holds at every depth."""

    def call(precision, **flags):
        tree(tmp_path / "images", each=8, wrong=1)
        (recipe := tmp_path / "short.toml").write_text(SHORT)
        own = {"device": "auto", "epochs": None, "recipe": recipe, "cache_dir": tmp_path / "cache"}
        with simulated(bf16=precision == "bfloat16") as card, monkeypatch.context() as patch:
            patch.setattr(Trainer, "fit", card.step()(Trainer.fit))
            run = cleanlab_cs.audit(tmp_path / "images", out=tmp_path / "run", **tiny | own | flags)
        assert run.summary["settings"]["device"] == "cuda"
        assert run.summary["embedding"]["precision"] == f"cuda-{precision}"
        assert card.convolutions == {(getattr(torch, precision), True)}
        assert card.stepped["convolution_backward"]
        assert run.report["error_probability"].between(0, 1).all()
        assert stored_classifier(run)(torch.rand(1, 3, 32, 32)).isfinite().all()
        return run, card

    return call


def test_a_batch_is_embedded_on_the_card_and_trains_nothing(tmp_path, tiny):
    old, flags = batches.old_set(tmp_path / "old"), {"device": "auto", "cache_dir": tmp_path / "c"}
    misplaced = tree(tmp_path / "new", batches.CLASSES, each=4, wrong=1, first=100)
    with simulated():
        run = cleanlab_cs.audit(tmp_path / "new", against=old, out=tmp_path / "run", **tiny | flags)
    assert run.summary["embedding"]["precision"] == "cuda-bfloat16"
    assert run.summary["settings"]["train"] == "frozen"
    assert set(run.report.query("is_label_issue")["path"]) == set(misplaced)


def test_a_frozen_transformer(audit, tmp_path):
    tree(tmp_path / "test", each=2, first=100)
    weights = tmp_path / "vit.safetensors"
    save_file(timm.create_model("test_vit").state_dict(), weights)
    flags = {"backbone": "test_vit", "weights": weights, "test": tmp_path / "test"}
    run, card = audit("bfloat16", method="instancegm", train="frozen", **flags)
    last = run.summary["epochs"][-1]
    assert {"labelled", "unlabelled", "noisy_label", "test_accuracy"} <= set(last)
    assert card.stepped["_fused_adamw_"]


def test_fine_tuning_on_a_set_too_large_for_the_card(audit, tiny, monkeypatch):
    monkeypatch.setattr("cleanlab_cs.training.inputs._DEVICE_BYTES", 0)
    monkeypatch.setattr("cleanlab_cs.training.inputs._DECODED_BYTES", 0)
    run, card = audit("bfloat16", method="cs-isolate-dm", train="finetune", device="cuda")
    last = run.summary["epochs"][-1]
    assert {"labelled", "unlabelled", "content_kl", "refinement"} <= set(last)
    assert card.stepped["_fused_adamw_"]
    before, after = load_file(tiny["weights"]), stored_classifier(run).trunk.net.state_dict()
    assert not torch.equal(before["conv1.0.weight"], after["conv1.0.weight"])


def test_training_from_scratch_after_dino_on_a_card_without_bf16(audit):
    flags = {"weights": None, "pretrain": "dino"}
    run, card = audit("float16", method="instancegm", train="scratch", **flags)
    assert [epoch["stage"] for epoch in run.summary["epochs"]] == ["dino", "scratch", "scratch"]
    assert {"labelled", "unlabelled", "noisy_label"} <= set(run.summary["epochs"][-1])
    assert card.stepped["_fused_sgd_"]
    assert card.stepped["_amp_update_scale_"] == 10


@pytest.fixture
def card():
    with simulated() as card:
        yield card


def each_of(cases):
    return pytest.mark.parametrize("use", cases.values(), ids=list(cases))


@each_of(
    {
        "arithmetic": lambda x: x + torch.ones(3),
        "a result": lambda x: x.exp()[1:] * torch.ones(2),
        "a stacked scalar": lambda x: torch.stack([x.sum(), torch.tensor(1.0)]),
        "a scalar changed in place": lambda x: torch.tensor(1.0).add_(x.sum()),
        "a module left behind": lambda x: torch.nn.Linear(3, 1)(x),
        "labels left behind": lambda x: F.cross_entropy(x[None], torch.tensor([0])),
        "index_select": lambda x: x.index_select(0, torch.tensor([0])),
        "indices for a CPU tensor": lambda x: torch.ones(3)[x.long()],
        "numpy": lambda x: x.numpy(),
        "asarray": np.asarray,
        "pin_memory": lambda x: x.pin_memory(),
    }
)
def test_the_card_refuses_what_cuda_refuses(card, use):
    with pytest.raises(Fault, match=r"both the GPU and the CPU|numpy|pinned"):
        use(torch.ones(3, device="cuda"))


@each_of(
    {
        "item": lambda x: x.sum().item(),
        "bool": lambda x: bool(x.any()),
        "float": lambda x: float(x[0]),
        "equal": lambda x: torch.equal(x, x),
        "tolist": lambda x: x.tolist(),
        "cpu": lambda x: x.cpu().numpy(),
        "copy_ to the host": lambda x: torch.ones(3).copy_(x),
        "nonzero": lambda x: x.nonzero(),
        "unique": lambda x: x.unique(),
        "one_hot of unknown width": lambda x: F.one_hot(x.long()),
        "a mask": lambda x: x[x > 0],
        "CPU indices": lambda x: x[torch.tensor([0, 1])],
        "a list of indices": lambda x: x[[0, 1]],
        "a blocking copy": lambda x: torch.ones(3).pin_memory().to(x.device),
        "an unpinned copy": lambda x: torch.ones(3).to(x.device, non_blocking=True),
        "copy_ from the host": lambda x: x.copy_(torch.ones(3)),
        "a constant": lambda x: torch.tensor([1.0], device=x.device),
        "synchronize": lambda x: torch.cuda.synchronize(),
    }
)
def test_a_wait_is_a_fault_only_inside_a_step(card, use):
    x = torch.ones(3, device="cuda")
    use(x)
    with card.step(), pytest.raises(Fault, match="waits"):
        use(x)


@each_of(
    {
        "a CPU scalar": lambda x: torch.tensor(2.0) * x,
        "send": lambda x: x + send(torch.ones(3), x.device),
        "indices on the GPU": lambda x: x[x.long()],
        "a new tensor": lambda x: torch.arange(3, device=x.device),
        "one_hot": lambda x: F.one_hot(x.long(), 2),
        "a deep copy": copy.deepcopy,
        "a gradient": lambda x: torch.autograd.grad(x.requires_grad_()[1:].sum(), x)[0],
    }
)
def test_a_step_may_do_what_cuda_does_without_waiting(card, use):
    x = torch.ones(3, device="cuda")
    with card.step():
        result = use(x)
    assert (result.device, result.is_cuda, result.cpu().is_cuda) == (CUDA, True, False)


def test_a_fault_leaves_nothing_behind():
    def state():
        return dict(vars(torch.cuda)), torch.is_autocast_enabled("cuda")

    before = state()
    with pytest.raises(Fault), simulated() as card, card.step(), torch.autocast("cuda"):
        (x := torch.ones(1, device="cuda")).item()
    assert state() == before
    assert (x.device.type, x.item()) == ("cpu", 1)
