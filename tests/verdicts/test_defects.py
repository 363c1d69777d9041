import numpy as np
import pytest
from drawing import product
from making import scene
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter

from cleanlab_cs.dataset.measures import measure
from cleanlab_cs.verdicts.defects.judge import judge_defects

SPOILT = {
    "blurry": lambda image: image.filter(ImageFilter.GaussianBlur(4)),
    "dark": lambda image: ImageEnhance.Brightness(image).enhance(0.1),
    "bright": lambda image: ImageEnhance.Brightness(image).enhance(6),
    "blank": lambda image: Image.new("RGB", image.size, "grey"),
    "tiny": lambda image: image.resize((16, 12)),
    "odd_shape": lambda image: image.resize((700, 100)),
}


def measures(images):
    return np.stack([measure(image, *image.size) for image in images])


@pytest.fixture(scope="module")
def good():
    return [scene(seed) for seed in range(25)]


def verdicts(good, images):
    """The defects of `images` among good pictures, and which of them are useless."""
    every = measures([*good, *images])
    return [each[len(good) :].tolist() for each in judge_defects(every, np.zeros(len(every), int))]


def on_white(box, **style):
    ImageDraw.Draw(image := Image.new("RGB", (200, 150), "white")).rectangle(box, **style)
    return image


@pytest.mark.parametrize("defect", SPOILT)
def test_a_defect_is_one_only_where_it_is_unusual(good, defect):
    spoilt, labels = list(map(SPOILT[defect], good)), np.zeros(26, int)
    assert judge_defects(measures([*good, spoilt[0]]), labels).names.tolist() == [""] * 25 + [
        defect
    ]
    assert not judge_defects(measures(spoilt), labels[:25]).names.any()
    assert not judge_defects(measures(good * 3 + spoilt), np.arange(100) // 75).names.any()


def test_a_white_backdrop_a_white_object_and_coloured_light_are_no_defects(good):
    jar = on_white((70, 20, 130, 130), fill=(246, 246, 246), outline=(120, 120, 120), width=2)
    ring = on_white((97, 72, 102, 77), fill=(90, 90, 90))
    paper = Image.fromarray(232 + np.asarray(scene(0).convert("L")) // 11).convert("RGB")
    blue = Image.fromarray((np.asarray(scene(0)) * (0.05, 0.12, 1)).astype(np.uint8))
    assert verdicts(good, [product(), jar, ring, paper, blue])[0] == [""] * 5


def test_only_a_file_that_shows_nothing_is_useless(good):
    black = ImageEnhance.Brightness(good[0]).enhance(0.015)
    nothing = [SPOILT["blank"](good[0]), black, good[0].resize((4, 3))]
    poor = [SPOILT[name](good[0]) for name in ("blurry", "dark", "bright", "tiny", "odd_shape")]
    defects, useless = verdicts(good, nothing + poor)
    assert all(defects)
    assert useless == [True] * 3 + [False] * 5


def test_held_out_labels_set_no_standard(good):
    every = measures(good * 3 + list(map(SPOILT["dark"], good)))
    labels, train_mask = np.arange(100) // 75, np.arange(100) <= 75
    assert judge_defects(every, labels).names[75] == ""
    assert judge_defects(every, labels, train_mask).names[75] == "dark"
