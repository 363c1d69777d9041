import pytest
from hypothesis import given
from hypothesis import strategies as st

from cleanlab_cs import InputError
from cleanlab_cs.methods.table import TABLE, method_for
from cleanlab_cs.models.backbones import build_backbone
from cleanlab_cs.settings import METHODS, Settings
from cleanlab_cs.training.recipe import Recipe, finetune_recipe, frozen_recipe, scratch_recipe
from cleanlab_cs.training.recipe_files import named_recipes, with_recipe


def own(tmp_path, text, **flags):
    (tmp_path / "own.toml").write_text(text, encoding="utf-8")
    return with_recipe(Settings(**flags), tmp_path / "own.toml")


@pytest.mark.parametrize("name", named_recipes())
def test_every_named_recipe_suits_every_method(name):
    for method in METHODS:
        settings = with_recipe(Settings(method=method), name)
        assert settings.train != "auto"
        assert Recipe(**settings.tuning).optimiser == "sgd"


@pytest.mark.parametrize(
    ("name", "method", "expected"),
    [
        ("CIFAR10", "dividemix", {"warmup_epochs": 10, "epochs": 290, "rate": 0.02}),
        ("cifar100", "cs-isolate-dm", {"warmup_epochs": 30, "unlabelled_weight": 100}),
        ("cifar100", "cs-isolate-co", {"content_size": 32, "rate": 0.01, "batch_size": 128}),
        ("animal10n", "instancegm", {"threshold": 0.08, "generative_batch": 128, "rate": 0.002}),
        ("fashion-mnist", "cs-isolate-dm", {"colour": False, "rate_drops": (0.8,)}),
    ],
)
def test_the_papers_values_arrive(name, method, expected):
    recipe = scratch_recipe(with_recipe(Settings(method=method), name), 100)
    assert {key: getattr(recipe, key) for key in expected} == expected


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
    second = finetune_recipe(first, settings, True)
    assert (settings.train, settings.image_size, settings.switched_off) == (
        "finetune",
        32,
        ("flips",),
    )
    assert (first.epochs, first.rate, first.flips) == (6, 0.002, False)
    assert (second.epochs, second.rate) == (3, 0.5)


def test_instancegm_without_dividemix(tmp_path):
    recipe = Recipe(**own(tmp_path, "selection = 'coteaching'").tuning)
    assert method_for("instancegm", recipe) == (
        TABLE["coteaching"].selection,
        TABLE["instancegm"].term,
    )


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
        ("train = 'all'", "Choose from 'auto'"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        own(tmp_path, text)


VALUES = st.sampled_from(["0", "-1", "2", "0.5", "true", "'x'", "[]", "[0.5]", "{}", "1979-05-27"])


@given(
    st.dictionaries(
        st.sampled_from([*Recipe.__dataclass_fields__, "base", "ce"]), VALUES, max_size=2
    )
)
def test_any_file_is_taken_whole_or_refused(tmp_path_factory, lines):
    try:
        settings = own(tmp_path_factory.getbasetemp(), "\n".join(map(" = ".join, lines.items())))
    except InputError as error:
        assert any(key in str(error) for key in lines)  # noqa: PT017
    else:
        assert set(settings.tuning) == set(lines) - {"ce"}
