from math import e, log

import numpy as np
import pytest
import torch
import toy
from making import picture, save
from torch import nn

from cleanlab_cs.dataset.store import ImageStore
from cleanlab_cs.methods import coteaching, dividemix
from cleanlab_cs.methods.cross_entropy import warm_up
from cleanlab_cs.methods.cs_isolate import refinement_ramp
from cleanlab_cs.methods.parts import selection_of
from cleanlab_cs.methods.table import METHODS
from cleanlab_cs.models.backbones import build_backbone
from cleanlab_cs.settings import Settings
from cleanlab_cs.training.inputs import ImageInputs, Sample
from cleanlab_cs.training.learner import EpochContext
from cleanlab_cs.training.recipe_files import with_recipe
from cleanlab_cs.training.stage_recipes import finetune_recipe, frozen_recipe, scratch_recipe

MIXMATCH = {"labelled", "unlabelled", "prior"}
ELBO = {"reconstruction", "content_kl", "style_kl"}
TERMS = {
    "cs-isolate-dm": MIXMATCH | ELBO | {"refinement"},
    "cs-isolate-co": ELBO | {"cross_entropy"},
    "cs-isolate-me": ELBO | {"cross_entropy"},
    "coteaching": {"cross_entropy"},
    "me-momentum": {"cross_entropy"},
    "instancegm": MIXMATCH | {"reconstruction", "noisy_label", "label_kl", "latent_kl"},
    "dividemix": MIXMATCH,
    "ce": {"cross_entropy"},
}
HALF_CLEAN = (torch.arange(toy.IMAGES) % 2).float()


def trained(method, folder, **changes):
    trainer = toy.trainer(method, folder, **changes)
    selection_of(METHODS[method]).train(trainer)
    return trainer


@pytest.mark.parametrize("method", METHODS)
def test_a_method_learns_the_truth_with_all_its_terms(tmp_path, method):
    trainer = trained(method, tmp_path, generative_batch=8)
    _, logits = next(trainer.predict(trainer.learners[0], trainer.pool))
    assert (logits.argmax(1) == toy.TRUTH).float().mean() > 0.95
    assert set(trainer.history[-1]) - {"confident_images", "validation_accuracy"} == TERMS[method]
    if "reconstruction" in TERMS[method]:
        first, *_, last = (e["reconstruction"] for e in trainer.history if "reconstruction" in e)
        assert last < first - 0.1 * abs(first)


@pytest.mark.parametrize("method", METHODS)
def test_every_term_reaches_the_weights(tmp_path, monkeypatch, method):
    trainer, reached = toy.trainer(method, tmp_path, epochs=8, passes=1, refinement_from=3), {}

    def fit(learners, batches, losses):
        learner = learners[0]
        for name, loss in losses(list(batches)[-1])[0].items() if len(trainer.history) == 3 else ():
            learner.zero_grad()
            loss.backward(retain_graph=True)
            reached[name] = {
                n for n, p in learner.named_parameters() if p.grad is not None and p.grad.any()
            }

    trainer.fit = fit
    monkeypatch.setattr(dividemix, "co_divide", lambda *_: HALF_CLEAN)
    selection_of(METHODS[method]).train(trainer)
    assert set(reached) == TERMS[method]
    assert all(
        "model.content.weight" in names for term, names in reached.items() if term != "style_kl"
    )
    assert set().union(*reached.values()) >= {
        n for n, _ in trainer.learners[0].named_parameters() if "weight" in n
    }


def test_each_network_trains_on_the_others_split(tmp_path, monkeypatch):
    trainer, seen = toy.trainer("dividemix", tmp_path, warmup_epochs=0, epochs=1), []
    monkeypatch.setattr(dividemix, "co_divide", lambda _, learner: learner)
    monkeypatch.setattr(dividemix, "mixmatch_epoch", lambda _, *rest: seen.append(rest[:3]))
    dividemix.dividemix(trainer)
    first, second = trainer.learners
    assert seen == [(first, second, second), (second, first, first)]


def test_the_elbo_alone_keeps_style_out_of_the_content_factor(tmp_path):
    def style_share(**weights):
        trainer = toy.trainer("cs-isolate-dm", tmp_path, epochs=12, refinement_weight=0, **weights)
        trainer.learners[1].term = None  # Only the first network is measured.
        selection_of(METHODS["cs-isolate-dm"]).train(trainer)
        classifier = trainer.learners[0].classifier
        unseen = [toy.styled(torch.full((toy.IMAGES,), style)) for style in range(500, 520)]
        content = torch.stack(
            [classifier.content(classifier.features(toy.features(v))) for v in unseen]
        )
        return content.var(0).mean() / content.mean(0).var(0).mean()

    without = style_share(elbo_weight=0)
    assert style_share() < 0.96 * without
    assert style_share(elbo_weight=0.01) < 0.75 * without


def test_l_ref_waits_for_the_authors_epochs_however_long_the_run():
    for name in ("cifar10", "fashion-mnist"):
        settings = with_recipe(Settings(), name)
        schedule = scratch_recipe(settings, 10).schedule
        weights = [refinement_ramp(epoch, schedule) for epoch in (39, 40, 99, 139, 140)]
        assert weights == pytest.approx([0, 40 / 140, 99 / 140, 139 / 140, 0.001])


def test_lambda_u_reaches_its_whole_weight_in_every_stage():
    settings, times = Settings(train="finetune"), np.array([0, 1, 4, 16])

    def ramp(recipe):
        return dividemix.unlabelled_ramp(times, recipe.schedule.unlabelled_ramp).tolist()

    assert ramp(frozen_recipe(settings, 1000, 10)) == [0, 0.5, 1, 1]
    assert ramp(finetune_recipe(settings, 1000, 10, True)) == [1, 1, 1, 1]
    assert ramp(scratch_recipe(with_recipe(Settings(), "cifar10"), 10)) == [0, 1 / 16, 0.25, 1]


@pytest.mark.parametrize(
    ("method", "selection", "twin"),
    [
        ("cs-isolate-dm", "dividemix", "cs-isolate-dm"),
        ("cs-isolate-dm", "coteaching", "cs-isolate-co"),
        ("cs-isolate-me", "dividemix", "cs-isolate-dm"),
        ("dividemix", "ce", "ce"),
    ],
)
def test_a_swapped_selection_brings_its_own_view_and_schedule(tmp_path, method, selection, twin):
    (file := tmp_path / "r.toml").write_text(f"base = 'cifar100'\nselection = '{selection}'")
    swapped = with_recipe(Settings(method=method), file)
    assert swapped.algorithm == METHODS[twin]
    wanted = scratch_recipe(with_recipe(Settings(method=twin), "cifar100"), 100)
    assert scratch_recipe(swapped, 100).schedule == wanted.schedule


def constant(layer, value):
    layer = layer[-1] if isinstance(layer, nn.Sequential) else layer
    nn.init.zeros_(layer.weight)
    nn.init.constant_(layer.bias, value)


def on_grey_images(trainer, level):
    class Grey:
        device = torch.device("cpu")

        def samples(self, pool, steps, count, size, styled):
            pixels = torch.full((count, 3, size, size), level)
            yield Sample(pool[:count], pool[:count], torch.rand(count, 48), pixels)

    everyone = torch.ones(toy.IMAGES, dtype=torch.bool)
    context = EpochContext(
        inputs=Grey(),
        recipe=trainer.recipe,
        pool=trainer.pool,
        labels=toy.TRUTH,
        confident=everyone,
        epoch=70,
    )
    (batch,) = trainer.learners[0].term_batches(context, 1)
    return {k: v.item() for k, v in trainer.learners[0].generative_losses(batch).items()}


def test_cs_isolates_terms_by_hand(tmp_path):
    trainer = toy.trainer("cs-isolate-dm", tmp_path, refinement_from=40, refinement_until=140)
    term, classifier = trainer.learners[0].term, trainer.learners[0].classifier
    for layer, value in (
        *((classifier.content, 3), (term.content_log_variance, 0), (term.content_prior, 1)),
        *((term.style_mean, 1), (term.style_log_variance, 1), (term.style_prior, 0)),
        *((term.decoder, 3), (classifier.head, 0)),
    ):
        constant(layer, value)
    # A grey of 0.67 is 1 when standardised, and both factors have 32 dimensions.
    assert on_grey_images(trainer, 0.67) == pytest.approx(
        {
            "reconstruction": 0.001 * (3 - 1) ** 2,
            "content_kl": 0.001 * 16 * (3 - 1) ** 2,
            "style_kl": 0.001 * 0.005 * 16 * (e + 1 - 1 - 1),
            "refinement": 0.5 * log(3),
        },
        rel=1e-4,
    )


def test_instancegms_terms_by_hand(tmp_path):
    trainer = toy.trainer("instancegm", tmp_path)
    term, head = trainer.learners[0].term, trainer.learners[0].classifier.head
    for layer, value in (
        (term.latent_mean, 2),
        (term.latent_log_variance, 0),
        (term.decoder, 1),
        (term.noisy_head, 0),
        (head, 0),
    ):
        constant(layer, value)
    head[-1].bias.data[0] = log(2)  # q = (1/2, 1/4, 1/4)
    assert on_grey_images(trainer, 0.25) == pytest.approx(
        {
            "reconstruction": log(e - 1) - 0.25,
            "noisy_label": log(3),
            "label_kl": 1e-5 * (log(3) - 1.5 * log(2)),
            "latent_kl": 0.0768 * 25 * 2**2 / 2,
        },
        rel=1e-4,
    )


def test_instancegms_ablations_by_hand(tmp_path):
    changes = {"reconstruction": "squared-error", "noisy_label_weight": 0, "latent_size": 4}
    trainer = toy.trainer("instancegm", tmp_path, **changes)
    constant(trainer.learners[0].term.decoder, log(3))  # 3/4 through the sigmoid
    terms = on_grey_images(trainer, 0.25)
    assert (terms["reconstruction"], terms["noisy_label"]) == pytest.approx((0.25, 0))


def test_rates_drop_tenfold_at_the_recipes_shares(tmp_path):
    changes = {"lr_drops": (0.5, 0.8), "generative_lr_drops": False, "optimiser": "sgd"}
    trainer = toy.trainer("instancegm", tmp_path, warmup_epochs=1, lr=1.0, **changes)
    optimisers = trainer.learners[0].optimisers
    rates = [[each.param_groups[0]["lr"] for each in optimisers] for _ in trainer.epochs()]
    assert np.allclose(rates, [[rate, 0.001] for rate in (1, 1, 1, 0.1, 0.01)])


def test_half_precision_still_gives_every_weight_a_gradient(tmp_path):
    trainer = toy.trainer("dividemix", tmp_path, most_steps=1)
    trainer.inputs.dtype = torch.bfloat16
    dividemix.mixmatch_epoch(trainer, *trainer.learners, HALF_CLEAN, 3, strong_view=False)
    assert all(weight.grad.any() for weight in trainer.learners[0].parameters())


@pytest.mark.parametrize("depth", ["frozen", "finetune"])
@pytest.mark.parametrize("method", list(METHODS)[:2])
def test_a_step_never_waits_for_the_device(tmp_path, method, depth):
    """The meta device has no values, so reading one back fails."""
    trainer = toy.trainer(method, tmp_path, "meta", most_steps=1)
    if depth == "finetune":
        save(picture(0, 0), tmp_path / "a.png")
        images = ImageStore(tmp_path, ["a.png"] * toy.IMAGES)
        trainer.inputs = ImageInputs(images, 32, torch.device("meta"))
        for learner in trainer.learners:
            learner.classifier.trunk = nn.Sequential(
                backbone := build_backbone("test_resnet", 32), nn.Linear(backbone.width, 48)
            ).to("meta")
    learner, peer = trainer.learners
    warm_up(trainer)
    coteaching.teaching_epoch(trainer, np.ones((2, toy.IMAGES)), 0.3)
    dividemix.mixmatch_epoch(trainer, learner, peer, HALF_CLEAN, 3, strong_view=True)
    assert all(optimiser.state for optimiser in learner.optimisers)
    with pytest.raises(RuntimeError):
        learner.classifier.content.bias.sum().item()
