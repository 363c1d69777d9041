from dataclasses import asdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cleanlab_cs import InputError
from cleanlab_cs.methods.table import METHODS, Method
from cleanlab_cs.models.backbones import build_backbone
from cleanlab_cs.settings import Settings
from cleanlab_cs.training.recipe import ALIASES, KEY_TYPES, STAGES, Recipe
from cleanlab_cs.training.recipe_files import named_recipes, with_recipe
from cleanlab_cs.training.stage_recipes import (
    dino_recipe,
    finetune_recipe,
    frozen_recipe,
    scratch_recipe,
)


def own(tmp_path, text, **flags):
    (tmp_path / "own.toml").write_text(text, encoding="utf-8")
    return with_recipe(Settings(**flags), tmp_path / "own.toml")


@pytest.mark.parametrize("name", named_recipes())
def test_every_named_recipe_suits_every_method(name):
    for method in METHODS:
        settings = with_recipe(Settings(method=method), name)
        assert settings.train != "auto"
        assert Recipe().with_values(settings.tuning).optimisation.optimiser == "sgd"


@pytest.mark.parametrize(
    ("name", "method", "expected"),
    [
        ("CIFAR10", "dividemix", {"warmup_epochs": 10, "epochs": 290, "lr": 0.02}),
        ("cifar100", "cs-isolate-dm", {"warmup_epochs": 30, "unlabelled_weight": 100}),
        ("cifar100", "cs-isolate-co", {"content_size": 32, "lr": 0.01, "batch_size": 128}),
        ("animal10n", "instancegm", {"threshold": 0.08, "generative_batch": 128, "lr": 0.002}),
        ("fashion-mnist", "cs-isolate-dm", {"colour": False, "lr_drops": (0.8,)}),
    ],
)
def test_the_papers_values_arrive(name, method, expected):
    recipe = scratch_recipe(with_recipe(Settings(method=method), name), 100)
    assert {key: recipe.values()[key] for key in expected} == expected


def test_the_resnet_has_the_papers_size():
    # The stem, then each block's two norms, two 3 × 3 convolutions and any 1 × 1 skip.
    blocks = [
        (64, 64),
        (64, 64),
        (64, 128),
        (128, 128),
        (128, 256),
        (256, 256),
        (256, 512),
        (512, 512),
    ]
    by_hand = 29 * 64 + sum(2 * (a + b) + 9 * b * (a + b) + (a != b) * a * b for a, b in blocks)
    weights = sum(p.numel() for p in build_backbone("preact_resnet18", 32).parameters())
    assert weights == by_hand


def test_flags_beat_the_file_and_a_schedule_is_for_its_own_depth(tmp_path):
    text = '\ufefftrain = "finetune"\r\nImage-Size = 64\nepochs = 9\nrate = 0.5\nflips = false'
    settings = own(tmp_path, text, image_size=32, epochs=3)
    first = frozen_recipe(settings, 1000, 10)
    second = finetune_recipe(settings, 1000, 10, True)
    assert (settings.train, settings.image_size, settings.switched_off) == (
        "finetune",
        32,
        ("flips",),
    )
    assert (first.schedule.epochs, first.optimisation.lr, first.augmentation.flips) == (
        6,
        0.002,
        False,
    )
    assert (second.schedule.epochs, second.optimisation.lr) == (3, 0.5)


def test_a_stages_table_reaches_that_stage_alone(tmp_path):
    text = (
        "lr = 0.5\n[frozen]\nleast_steps = 3\n[finetune]\nlr = 0.1\nepochs = 9\n[dino]\nepochs = 4"
    )
    settings = own(tmp_path, text, train="finetune", epochs=2)
    stages = (
        dino_recipe(settings),
        frozen_recipe(settings, 1000, 10),
        finetune_recipe(settings, 1000, 10, True),
    )
    assert [(r.schedule.epochs, r.schedule.least_steps, r.optimisation.lr) for r in stages] == [
        (4, 20, 0.002),
        (6, 3, 0.002),
        (2, 1, 0.1),
    ]


def test_no_key_belongs_to_two_concerns():
    assert sum(map(len, asdict(Recipe()).values())) == len(KEY_TYPES)


def test_instancegm_without_dividemix(tmp_path):
    settings = own(tmp_path, "selection = 'coteaching'", method="instancegm")
    assert settings.algorithm == Method("coteaching", "instancegm")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("color = false", "Did you mean colour"),
        ("epochs = 0", "epochs = 0 does not fit.*greater than or equal to 1"),
        ("elbo_weight = nan", "does not fit"),
        ("elbo_weight = inf", "finite"),
        ("flips: false", "is not TOML"),
        ("base = 'mine'", "'mine' is not known. Choose from 'animal10n'"),
        ("[instancgm]\nrate = 1", "Did you mean instancegm"),
        ("[instancegm]\nrate = 'high'", "rate = 'high' does not fit"),
        ("[frozen]\nflips = false", "'flips' cannot differ between stages"),
        ("train = 'all'", "Choose from 'auto'"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        own(tmp_path, text)


VALUES = st.sampled_from(["0", "-1", "2", "0.5", "true", "'x'", "[]", "[0.5]", "{}", "1979-05-27"])


@given(
    st.dictionaries(
        st.sampled_from([*KEY_TYPES, *ALIASES, *STAGES, "base", "ce"]), VALUES, max_size=2
    )
)
def test_any_file_is_taken_whole_or_refused(tmp_path_factory, lines):
    try:
        settings = own(tmp_path_factory.getbasetemp(), "\n".join(map(" = ".join, lines.items())))
    except InputError as error:
        assert any(key in str(error) for key in lines)  # noqa: PT017
    else:
        assert set(settings.tuning) == {ALIASES.get(key, key) for key in lines} - {"ce", *STAGES}
